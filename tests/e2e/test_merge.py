"""`show` with several files: ranks, repeats and fleets."""

import pytest

from documents import bandwidth, document, key, metrics, save, table, value
from harness import assert_refused, hwassay


@pytest.fixture
def merge(result, tmp_path):
    def merged(*documents, options=()):
        paths = [save(tmp_path / f"{i}.json", content) for i, content in enumerate(documents)]
        return result("show", *options, *paths)

    return merged


def rank(number, *tables, **more):
    return document(*tables, rank=number, argv=("stat",), **more)


def functions(**flops):
    rows = [{"function": name, "flops": count} for name, count in flops.items()]
    return table("functions", [key("function"), value("flops", "FLOP")], rows)


def test_ranks_sum_exactly_and_take_the_longest_time(merge):
    big = 2**60 + 1
    merged = merge(
        rank(0, metrics(flops=big, seconds=2.0)), rank(1, metrics(flops=3 * big, seconds=3.0))
    )
    assert (merged.metric("flops"), merged.metric("seconds")) == (4 * big, 3.0)
    across = merged.row("metrics_across", metric="flops")
    assert (across["sum"], across["minimum"], across["maximum"]) == (4 * big, big, 3 * big)
    assert (across["imbalance"], across["highest"]) == (0.5, "rank 1")
    assert merged.row("runs", rank=1)["flops"] == 3 * big
    assert "rank 1 does 50% more than the mean" in merged.process.stdout
    assert merged.findings == []


def test_a_function_that_a_rank_never_entered_counts_as_no_work(merge):
    merged = merge(rank(0, functions(solve=10, output=4)), rank(1, functions(solve=10)))
    across = merged.row("functions_across", function="output")
    assert (across["sum"], across["minimum"], across["imbalance"]) == (4, 0, 1)


def test_the_merged_summary_leads_with_the_largest_sum(merge):
    first, second = functions(a=3, b=2), functions(c=9, b=2)
    merged = merge(rank(0, first | {"summary_rows": 1}), rank(1, second))
    assert [row["function"] for row in merged.rows("functions")] == ["c", "b", "a"]


def test_rows_that_repeat_between_ranks_each_count(merge):
    work = [(5, 1), (5, 1), (5, None), (5, None), (5, 9), (8, 1), (5, 1)]
    ranks = [rank(i, functions(**{'a"}': a, "b": b})) for i, (a, b) in enumerate(work)]
    merged = merge(*ranks)
    across = merged.row("functions_across", function='a"}')
    assert (across["sum"], across["median"], across["highest"]) == (38, 5, "rank 5")
    assert merged.row("functions_across", function="b")["runs"] == 5


@pytest.mark.parametrize("lacking", [{"flops": 1}, {"flops": 1, "dram_bytes": None}])
def test_there_is_no_sum_of_what_a_rank_did_not_measure(merge, lacking):
    merged = merge(rank(0, metrics(flops=1, dram_bytes=64)), rank(1, metrics(**lacking)))
    row = merged.row("metrics", metric="dram_bytes")
    assert row["value"] is None and "some ranks lack" in row["note"]
    assert merged.metric("flops") == 2


def test_ranks_of_one_host_do_not_sum_their_sockets_counters(merge):
    counted = metrics(dram_bytes=64)
    counted["rows"][0]["source"] = "pmu"
    assert merge(rank(0, counted), rank(1, counted)).metric("dram_bytes") is None
    assert merge(rank(0, counted), rank(1, counted, host="other")).metric("dram_bytes") == 128


@pytest.mark.parametrize("name", ["socket_dram_bytes", "l3_misses"])
def test_nor_do_they_sum_any_other_shared_counter(merge, name):
    counted = metrics(dram_bytes=64)
    note = "shared counters: other processes are included"
    counted["rows"][0] |= {"metric": name, "source": "pmu", "note": note}
    assert merge(rank(0, counted), rank(1, counted)).metric(name) is None


def test_hardware_figures_of_ranks_are_not_summed(merge):
    merged = merge(rank(0, bandwidth(DRAM=4e10)), rank(1, bandwidth(DRAM=4e10)))
    assert merged.row("bandwidth")["bytes_per_second"] == 4e10


def test_missing_repeated_and_stale_ranks_are_told(merge):
    work = metrics(flops=5)
    partial = merge(*(rank(i, work, conditions={"ranks": 3}) for i in (0, 1)))
    assert partial.finding_ids() == ["ranks-missing"]
    twice = merge(*(rank(i, work) for i in (0, 1, 1)))
    assert (twice.finding_ids(), twice.metric("flops")) == (["not-one-launch"], 5)
    stale = merge(*(rank(i, work, conditions={"job": str(i)}) for i in (0, 1)))
    assert stale.finding_ids() == ["jobs-differ"]


def test_repeats_give_a_median_with_a_spread(merge):
    merged = merge(*(document(metrics(seconds=s, flops=7)) for s in (1.0, 2.0, 9.0, 1.8, 2.2)))
    row = merged.row("metrics", metric="seconds")
    assert (row["value"], row["value_spread"]) == (2.0, pytest.approx(0.1))
    assert merged.metric("flops") == 7


def fleet(slow_spread=0.01):
    nodes = [document(bandwidth(L1=4e11, DRAM=1e11 + i % 3), host=f"node{i}") for i in range(17)]
    slow = bandwidth(slow_spread, L1=5e11, DRAM=6.9e10)
    return [*nodes, document(slow, host="node17")]


def test_a_slow_node_stands_out_and_a_fast_one_does_not(merge):
    merged = merge(*fleet())
    assert merged.json["summary"] == ["node17: DRAM load 1 GiB 1 thread 31% below the median."]
    assert merged.row("outliers", host="node17")["deviation"] == pytest.approx(0.31)


def test_a_noisy_measurement_is_no_outlier(merge):
    assert "outliers" not in merge(*fleet(slow_spread=0.2)).tables


def test_nodes_are_matched_whichever_variant_won(merge):
    nodes = fleet()
    for number, node in enumerate(nodes):
        node["tables"][0]["columns"].append(key("isa"))
        for row in node["tables"][0]["rows"]:
            row["isa"] = f"isa{number}"
    merged = merge(*nodes)
    assert [row["isa"] for row in merged.rows("bandwidth")] == [None, None]
    assert merged.row("outliers")["host"] == "node17"


def test_a_node_with_another_driver_stands_out(merge):
    def node(number, version):
        rows = [{"device": "0:0", "name": "driver", "value": version, "source": "reported"}]
        claims = table("properties", [key("device"), key("name"), value("value")], rows)
        return document(claims, host=f"node{number}")

    merged = merge(node(0, "535"), node(1, "550"), node(2, "550"))
    assert merged.row("properties")["value"] == "550"
    assert merged.row("outliers", host="node0")["value"] == "535"


def test_findings_stand_once_and_say_whose_they_are(merge):
    finding = {"id": "hot", "level": "warning", "message": "Too hot."}
    nodes = [document(host=name, findings=[finding] * (name != "b")) for name in "abc"]
    assert [found["message"] for found in merge(*nodes).findings] == ["Too hot. (In a, c.)"]


def test_results_of_different_commands_are_put_together(merge):
    merged = merge(
        document(bandwidth(L1=4e11), summary=["First."]),
        document(metrics(flops=3), argv=("stat",), summary=["Second."]),
    )
    assert merged.json["summary"] == ["First.", "Second."]
    assert merged.row("bandwidth")["bytes_per_second_spread"] == 0.01
    assert merged.metric("flops") == 3


def test_runs_of_different_programs_are_not_passed_off_as_repeats(merge):
    def ran(*program):
        paths = {"id": "hot_paths", "title": "Paths", "text": " ".join(program)}
        content = document(metrics(seconds=1.0), argv=("report", "--"))
        content["run"]["argv"] += program
        return content | {"listings": [paths]}

    mixed, repeated = merge(ran("python", "a.py"), ran("python", "b.py")), merge(ran("a"), ran("a"))
    assert mixed.finding_ids() == ["programs-differ"] and not repeated.findings
    assert "of the first run alone" in mixed.process.stdout
    assert "first run" not in repeated.process.stdout


def test_each_keeps_every_row(merge):
    merged = merge(*fleet(), options=["--each"])
    assert len(merged.rows("bandwidth_by_run")) == 36
    assert merged.row("bandwidth_by_run", host="node17", level="L1")["bytes_per_second"] == 5e11


def test_a_merge_is_not_merged_again(tmp_path):
    one = save(tmp_path / "one.json", document(metrics(flops=3)))
    assert hwassay("show", one, one, "-o", tmp_path / "both.json").returncode == 0
    assert_refused(hwassay("show", one, tmp_path / "both.json"), 2, "both.json", "merge")
