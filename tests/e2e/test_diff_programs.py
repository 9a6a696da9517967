"""`diff` of two programs: the change in time, and the code that made it."""

import re
import shutil

import pytest

from documents import bandwidth, document, key, metrics, save, table, value
from harness import hwassay


def label(name):
    return {"name": name, "role": "label"}


def rows_of(table_id, keys, labels, rows):
    """A table whose other columns are values."""
    names = {name: None for row in rows for name in row if name not in keys + labels}
    values = [value(name, better="lower") for name in names]
    return table(table_id, [*map(key, keys), *map(label, labels), *values], rows)


def program_result(functions, loops=(), causes=(), runs=(), executable="a.out", more=()):
    """Each function is a name with its figures; each run is its seconds, or a whole row."""
    rows = [{"function": name, "object": executable} | row for name, row in functions.items()]
    times = [{name: row[name] for name in ("function", "object", "seconds")} for row in rows]
    total = metrics(
        seconds=sum(row["seconds"] for row in rows),
        instructions=sum(row.get("instructions", 0) for row in rows),
    )
    runs = [run if isinstance(run, dict) else {"seconds": run} for run in runs]
    if runs:
        total["rows"][0]["value_spread"] = 0.001
    here = {"object": executable}
    return document(
        total,
        rows_of("functions", ["function", "object"], [], rows),
        rows_of("profile", ["function", "object"], [], times),
        rows_of(
            "loops",
            ["function", "object", "offset"],
            ["file", "line", "widest", "vectorised"],
            [here | {"file": "/src/a.c"} | loop for loop in loops],
        ),
        rows_of("causes", ["function", "object", "loop", "cause"], [], [here | c for c in causes]),
        rows_of("repeats", ["run"], [], [{"run": i} | run for i, run in enumerate(runs)]),
        *more,
    )


def taking(seconds, **more):
    return program_result({"main": {"seconds": seconds, "instructions": 10**9}}, **more)


@pytest.fixture
def diff(result, tmp_path):
    def compared(before, after, *options, status=0):
        paths = save(tmp_path / "before.json", before), save(tmp_path / "after.json", after)
        return result("diff", *paths, *options, status=status)

    return compared


def test_one_run_gives_no_verdict_on_time(diff):
    changes = diff(taking(1.0), taking(2.0))
    assert changes.row("changes", table="metrics")["verdict"] == "changed"
    assert changes.row("speedup")["speedup_low"] is None
    assert changes.json["summary"][0].startswith("No verdict on time: 2.00 times as long")
    assert changes.json["summary"][1] == "No regression beyond 5%, but time was not judged."


def test_the_error_within_one_run_is_no_spread_between_runs(diff):
    results = taking(1.0), taking(2.0)
    for content in results:
        content["tables"][0]["rows"][0] |= {"source": "derived", "value_spread": 0.03}
    assert diff(*results).row("speedup")["verdict"] == "changed"


@pytest.mark.parametrize(
    ("runs", "verdict", "status"),
    [
        ([1.19, 1.2, 1.2, 1.2, 1.21], "regression", 1),
        ([1.19, 1.2, 1.2, 1.21, 9.0], "regression", 1),
        ([0.9, 1.0, 1.2, 1.5, 1.6], "noise", 0),
        ([0.49, 0.5, 0.5, 0.5, 0.51], "improvement", 0),
    ],
)
def test_repeats_give_time_a_verdict(diff, runs, verdict, status):
    before = taking(1.0, runs=[0.99, 1.0, 1.0, 1.0, 1.01])
    row = diff(before, taking(runs[2], runs=runs), status=status).row("speedup")
    assert row["verdict"] == verdict
    assert row["speedup_low"] < row["speedup"] == pytest.approx(1 / runs[2])
    assert (row["speedup_low"] < 1 < row["speedup_high"]) == (verdict == "noise")


def test_both_ends_of_an_interval_have_the_digits_of_its_factor(diff):
    before = taking(1.51, runs=[1.45, 1.48, 1.51, 1.54, 1.57])
    after = taking(1.0, runs=[0.96, 0.98, 1.0, 1.02, 1.04])
    headline = diff(before, after).json["summary"][0]
    assert re.match(r"Faster: 1\.51 times as fast \(1\.[34]\d to 1\.[567]\d\)", headline)


@pytest.mark.parametrize(("cpu_seconds", "verdict"), [(1.02, "noise"), (2.0, "regression")])
@pytest.mark.parametrize("sign", [{"preemptions": 300}, {"queued_seconds": 0.9}])
def test_runs_that_a_neighbour_crowded_out_are_no_regression(diff, sign, cpu_seconds, verdict):
    alone = [{"seconds": 1.0, "cpu_seconds": 1.0, "preemptions": 3}] * 5
    crowded = [{"seconds": 2.0, "cpu_seconds": cpu_seconds} | sign] * 5
    status = int(verdict == "regression")
    changes = diff(taking(1.0, runs=alone), taking(2.0, runs=crowded), status=status)
    assert changes.row("speedup")["verdict"] == verdict


@pytest.mark.parametrize(
    ("probe_seconds", "busy_share", "verdict"),
    [(1.8, 1.0, "noise"), (1.0, 1.0, "regression"), (1.8, 0.01, "regression")],
)
def test_a_core_that_slowed_between_the_series_is_no_regression(
    diff, probe_seconds, busy_share, verdict
):
    def series(seconds, probe_seconds):
        run = {"seconds": seconds, "cpu_seconds": seconds * busy_share}
        return taking(seconds, runs=[run | {"probe_seconds": probe_seconds}] * 5)

    status = int(verdict == "regression")
    changes = diff(series(1.0, 1.0), series(1.7, probe_seconds), status=status)
    assert changes.row("speedup")["verdict"] == verdict


def test_merged_repeats_give_time_a_verdict(result, tmp_path):
    for name, seconds in (("before", 1.0), ("after", 2.0)):
        runs = [save(tmp_path / f"{name}{i}.json", taking(seconds + i / 100)) for i in range(5)]
        hwassay("show", *runs, "-o", tmp_path / f"{name}.json")
    changes = result("diff", tmp_path / "before.json", tmp_path / "after.json", status=1)
    assert changes.row("speedup")["runs_after"] == 5


def test_code_is_ranked_by_seconds_and_the_small_is_summed(diff):
    small = {f"small{i}": {"seconds": 0.001 * i, "instructions": 10 + i} for i in range(5)}
    before = {"gains": (3.0, 9000), "loses": (1.0, 2000), "stays": (5.0, 7000)}
    after = {"gains": (1.0, 3000), "loses": (1.5, 3000), "stays": (5.0, 7000)}
    results = [
        program_result(small | {n: {"seconds": s, "instructions": i} for n, (s, i) in f.items()})
        for f in (before, after)
    ]
    rows = diff(*results).rows("code_changes")
    assert [(row["function"], row["seconds_gained"], row["why"]) for row in rows] == [
        ("gains", pytest.approx(2.0), "3.0 times fewer instructions"),
        ("loses", pytest.approx(-0.5), "50% more instructions"),
        ("[the rest]", pytest.approx(0), None),
    ]
    assert rows[-1]["seconds_before"] == pytest.approx(5.01)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("solve.constprop.0", "solve.isra.0.part.3"),
        ("ns::solve(int) [clone .constprop.0]", "ns::solve(long)"),
        ("solve", "renamed"),
        ("unnamed@0x1100", "unnamed@0x1240"),
    ],
)
def test_a_function_is_joined_whatever_it_and_its_file_are_called(diff, before, after):
    def made(name, executable, seconds):
        work = {"seconds": seconds, "instructions": int(seconds * 1e6), "flops": 5000}
        return program_result({name: work, "main": {"seconds": 0}}, executable=executable)

    changes = diff(made(before, "old", 4.0), made(after, "new", 1.0))
    row = changes.rows("code_changes")[0]
    assert (row["object"], row["seconds_before"], row["seconds_after"]) == ("new", 4.0, 1.0)
    assert not {"added", "removed"} & {row["verdict"] for row in changes.rows("changes")}


def loop(function, line, seconds, instructions, **more):
    figures = {"seconds": seconds, "instructions": instructions}
    return {"function": function, "offset": hex(line * 16), "line": line} | figures | more


def test_a_loop_is_joined_after_its_lines_have_moved(diff):
    def made(*loops):
        totals = {name: sum(loop[name] for loop in loops) for name in ("seconds", "instructions")}
        return program_result({"f": totals}, loops)

    before = made(loop("f", 10, 8.0, 80000), loop("f", 13, 1.0, 10000))
    after = made(loop("f", 13, 4.0, 40000), loop("f", 16, 1.0, 10100))
    row = diff(before, after).rows("code_changes")[0]
    assert (row["line_before"], row["line"], row["seconds_gained"]) == (10, 13, 4.0)


def test_an_inlined_loop_is_joined_and_has_its_reasons(diff):
    work = {"flops": 50000, "load_bytes": 10**6, "widest": "scalar", "vectorised": False}
    slow = loop("kernel", 10, 6.0, 80000, l2_bytes=8 * 10**6, **work)
    fast = loop("main", 20, 1.0, 80000, l2_bytes=10**6, **work | {"widest": "256"})
    cause = {"function": "kernel", "loop": slow["offset"], "cause": "scattered-access"}
    before = program_result(
        {"kernel": {"seconds": 6.0, "instructions": 80000}, "main": {"seconds": 0}},
        [slow],
        [cause | {"seconds": 5.0}],
    )
    after = program_result(
        {"main": {"seconds": 1.0, "instructions": 80001}}, [fast | {"vectorised": True}]
    )
    row = diff(before, after).rows("code_changes")[0]
    assert (row["kind"], row["seconds_gained"]) == ("loop", 5.0)
    assert row["why"] == "scattered-access gone, vectorised (256 bits), 8.0 times less L2 traffic"


@pytest.mark.parametrize(("seconds", "is_named"), [(0.008, False), (0.8, True)])
def test_a_few_samples_name_no_cause(diff, seconds, is_named):
    cause = {"function": "main", "loop": None, "cause": "dependency", "seconds": seconds}
    changes = diff(taking(seconds, causes=[cause]), taking(seconds / 8))
    assert ("dependency" in changes.process.stdout) == is_named


def test_gpu_kernels_are_ranked_with_the_rest(diff):
    def made(seconds, passes):
        row = {"device": "0", "kernel": "transpose", "launches": 9, "seconds": seconds}
        kernels = rows_of(
            "gpu_kernels", ["device", "kernel"], [], [row | {"shared_passes": passes}]
        )
        conflicts = [row | {"cause": "bank-conflicts", "seconds": seconds - 1}]
        causes = rows_of("gpu_causes", ["device", "kernel", "cause"], [], conflicts)
        host = {"spin": {"object": "libcuda.so.1", "seconds": seconds}}
        return program_result(host, more=[kernels, causes])

    row = diff(made(3.0, 3200), made(1.0, 100)).rows("code_changes")[0]
    assert (row["function"], row["kind"]) == ("transpose", "kernel")
    assert row["why"] == "the cause bank-conflicts gone, 32 times fewer shared-memory passes"


def test_the_machines_figures_are_no_change_in_the_program(diff):
    results = [taking(1.0, more=[bandwidth(DRAM=rate)]) for rate in (100.0, 50.0)]
    assert not diff(*results).rows("changes")
    assert diff(*results, "--only", "bandwidth", status=1).row("changes")["verdict"] == "regression"


def test_real_counts_are_joined_across_names_without_any_time(result, program, tmp_path):
    for name, passes in (("old", 8), ("new", 2)):
        path = shutil.copy(program("compare/products.c"), tmp_path / name)
        hwassay("stat", "--engine=translate", "-o", tmp_path / f"{name}.json", "--", path, passes)
    changes = result("diff", tmp_path / "old.json", tmp_path / "new.json")
    row = changes.rows("code_changes")[0]
    assert row["function"] == "multiply"
    assert row["instructions_before"] == 4 * row["instructions_after"]
    assert changes.json["summary"][0].startswith("Instructions: from")
