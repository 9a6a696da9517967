"""`diff`: what counts as a regression."""

import pytest

from documents import bandwidth, document, key, metrics, save, table, value
from harness import assert_refused, hwassay


@pytest.fixture
def files(tmp_path):
    def saved(*contents):
        documents = [c if "schema" in c else document(c) for c in contents]
        return [save(tmp_path / f"{i}.json", content) for i, content in enumerate(documents)]

    return saved


@pytest.mark.parametrize(
    ("after", "spread", "verdict", "status"),
    [
        (80.0, 0.01, "regression", 1),
        (80.0, 0.10, "noise", 0),
        (95.0, 0.001, "tolerated", 0),
        (130.0, 0.01, "improvement", 0),
        (None, 0.01, "lost", 0),
    ],
)
def test_a_change_must_pass_the_tolerance_and_the_noise(
    result, files, after, spread, verdict, status
):
    paths = files(bandwidth(spread, L1=9.0, DRAM=100.0), bandwidth(spread, DRAM=after, L1=9.0))
    row = result("diff", *paths, status=status).row("changes")
    assert (row["verdict"], row["before"], row["after"]) == (verdict, 100, after)
    assert row["row"].startswith("DRAM load")


def test_one_more_instruction_fails_a_gate_with_no_tolerance(result, files):
    paths = files(
        metrics(instructions=2**60, seconds=1.0), metrics(instructions=2**60 + 1, seconds=2.0)
    )
    gate = result("diff", *paths, "--only", "instr*", "--tolerance", "0", status=1)
    assert gate.row("changes")["figure"] == "instructions"
    result("diff", *paths, "--only", "instructions", "--tolerance", "0.1 %")


def test_work_that_appears_from_nothing_is_a_regression(result, files):
    changes = result("diff", *files(metrics(flops=0), metrics(flops=9)), status=1)
    assert changes.row("changes")["change"] is None


def test_a_lower_bound_is_not_judged_against_a_true_rate(result, files):
    bound = metrics(flops_per_second=1e6)
    bound["rows"][0]["better"] = None
    paths = files(bound, metrics(flops_per_second=1e9))
    for order in (paths, paths[::-1]):
        assert result("diff", *order).row("changes")["verdict"] == "changed"


def test_a_disturbed_measurement_is_no_regression(result, files):
    disturbed = bandwidth(DRAM=50.0)
    disturbed["rows"][0]["disturbed"] = True
    changes = result("diff", *files(bandwidth(DRAM=100.0), disturbed))
    assert changes.row("changes")["verdict"] == "noise"


def test_work_that_moves_between_functions_is_shown_but_passes(result, files):
    def functions(**flops):
        rows = [{"function": name, "flops": count} for name, count in flops.items()]
        return table("functions", [key("function"), value("flops", "FLOP", "lower")], rows)

    changes = result("diff", *files(functions(main=1, inlined=9), functions(main=10)))
    verdicts = {row["row"]: row["verdict"] for row in changes.rows("changes")}
    assert verdicts == {"main": "worse", "inlined": "removed"}


def test_rows_are_matched_whichever_variant_won(result, files):
    def won_by(isa, rate):
        content = bandwidth(DRAM=rate)
        content["columns"].append(key("isa"))
        content["rows"][0]["isa"] = isa
        return content

    result("diff", *files(won_by("avx2", 100.0), won_by("sse2", 50.0)), status=1)


def test_different_machines_get_a_warning(result, files):
    paths = files(
        document(metrics(flops=1), host="a", conditions={"cpu": "Zen"}),
        document(metrics(flops=1), host="b", conditions={"cpu": "Xeon"}),
    )
    assert result("diff", *paths).finding_ids() == ["machines-differ", "cpus-differ"]


def test_a_gate_that_would_compare_nothing_is_refused(files):
    counts, rates = files(metrics(flops=1), bandwidth(L1=1.0))
    assert_refused(hwassay("diff", counts, rates), 2, "no figure in common")
    assert_refused(hwassay("diff", counts, counts, "--only", "flops,flosp"), 2, "'flosp'")
    assert_refused(hwassay("diff", counts), 2, "two results")


@pytest.mark.parametrize("text", ["0.05", "-1%", "5,5%", "much", "nan"])
def test_an_unclear_tolerance_is_refused(files, text):
    paths = files(metrics(flops=1), metrics(flops=1))
    assert_refused(hwassay("diff", *paths, f"--tolerance={text}"), 2, "%")


@pytest.mark.parametrize(
    ("seconds", "verdict", "status"), [(0.8, "changed", 0), (1.5, "regression", 1)]
)
def test_a_falling_rate_regresses_only_if_the_time_does(result, files, seconds, verdict, status):
    before = metrics(seconds=1.0, flops_per_second=100.0)
    after = metrics(seconds=seconds, flops_per_second=50 / seconds)
    before["rows"][0]["value_spread"] = after["rows"][0]["value_spread"] = 0.01
    paths = files(before, after)
    changes = result("diff", *paths, status=status)
    assert changes.row("changes", figure="flops_per_second")["verdict"] == verdict


@pytest.mark.parametrize("ending", ["exit 3", "kill -SEGV $$"])
def test_a_program_that_begins_to_fail_does_not_pass_the_gate(result, tmp_path, ending):
    good, bad = tmp_path / "good.json", tmp_path / "bad.json"
    hwassay("stat", "-o", good, "--", "sh", "-c", "exit 0")
    hwassay("stat", "-o", bad, "--", "sh", "-c", ending)
    loose = "--tolerance=1000000%"
    assert "second program failed" in result("diff", good, bad, loose, status=1).json["summary"][0]
    assert "first-program-failed" in result("diff", bad, good, loose).finding_ids()
    result("diff", bad, bad)


@pytest.mark.parametrize(
    ("command", "status"), [(["diff"], 2), (["show"], 2), (["stat", "cat"], 125)]
)
def test_no_output_replaces_an_input(files, command, status):
    first, second = files(metrics(flops=1), metrics(flops=2))
    content = second.read_text()
    process = hwassay(command[0], "-o", second, *command[1:], first, second)
    assert_refused(process, status, "would replace the input")
    assert second.read_text() == content
