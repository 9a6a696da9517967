"""The cache model against arithmetic, against its unsampled self, and against cachegrind."""

import pytest

from harness import need_cpu, need_program, needs_x86, run
from translated import function

pytestmark = needs_x86

CACHES = ("--cache", "L2=512KiB, l3 = 2MiB")
ELEMENTS = 2_000_000


@pytest.fixture
def traffic(result, program):
    def modelled(case, size, repeats, *options):
        path = program("translate/traffic.c", "-O3")
        counted = result("stat", *CACHES, *options, "--", path, case, size, repeats)
        return counted, function(counted, f"{case}_pass")

    return modelled


def per_element(row, count):
    names = ("dram_load_bytes", "dram_write_allocate_bytes", "dram_write_bytes")
    return [row[name] / count for name in names]


@pytest.mark.parametrize("options", [(), ("--cache", "L1=32KiB")], ids=["sparse", "dense"])
@pytest.mark.parametrize(
    ("case", "split"),
    [("triad", [16, 8, 8]), ("streaming", [16, 0, 8]), ("copy", [8, 8, 8]), ("gather", [8, 0, 0])],
)
def test_streams_move_what_arithmetic_says(traffic, case, split, options):
    need_cpu(*["avx2"] * (case == "gather"))
    _, row = traffic(case, ELEMENTS, 2, *options)
    assert per_element(row, 2 * ELEMENTS) == pytest.approx(split, rel=0.01, abs=0.01)
    assert row["calls"] == 2


def test_a_triad_does_exactly_two_flops_an_element(traffic):
    _, row = traffic("triad", ELEMENTS + 1, 3)
    assert row["flops"] == 2 * 3 * (ELEMENTS + 1)


def test_a_stencil_reads_each_row_once(traffic):
    _, row = traffic("jacobi", 1500, 2)
    assert per_element(row, 2 * 1500**2) == pytest.approx([8, 8, 8], rel=0.01)


@pytest.mark.parametrize(
    ("elements", "moves"),
    [(500, [0, 0, 0]), (8000, [32, 0, 0]), (60_000, [32, 32, 0]), (400_000, [32, 32, 32])],
    ids=["L1", "L2", "L3", "DRAM"],
)
def test_traffic_ends_at_the_level_that_holds_the_data(traffic, elements, moves):
    _, row = traffic("triad", elements, 50, "--cache", "L1=32KiB")
    found = [row[name] / (50 * elements) for name in ("l2_bytes", "l3_bytes", "dram_bytes")]
    assert found == pytest.approx(moves, rel=0.05, abs=1)


@pytest.mark.parametrize("options", [(), ("--cache", "L1=32KiB")], ids=["sparse", "dense"])
def test_data_that_nearly_fills_the_l3_stays_there(traffic, options):
    _, row = traffic("triad", 52_000, 20, *options)
    assert row["dram_bytes"] < 0.01 * 32 * 20 * 52_000


def test_the_busiest_function_leads_even_with_no_traffic(traffic):
    counted, row = traffic("triad", 10_000, 1000)
    assert counted.rows("functions")[0] == row


def test_random_updates_agree_with_the_unsampled_model(traffic):
    sampled, unsampled = (traffic("update", ELEMENTS, 1, *o)[1] for o in ((), ("--unsampled",)))
    assert sampled["dram_bytes"] == pytest.approx(unsampled["dram_bytes"], rel=0.1)


@pytest.mark.parametrize("l2", ["512KiB", "640KiB", "768KiB"])
def test_only_the_unsampled_model_sees_conflict_misses(traffic, l2):
    sampled, unsampled = (
        traffic("transpose", 1024, 1, "--cache", f"L2={l2}", *o)[1] for o in ((), ("--unsampled",))
    )
    assert unsampled["l3_bytes"] > 64 * 1024**2 > 1.5 * sampled["l3_bytes"]


@pytest.mark.parametrize(("case", "size"), [("update", 1_000_000), ("jacobi", 1000)])
def test_reads_agree_with_cachegrind(traffic, program, tmp_path, case, size):
    profile = tmp_path / "profile"
    peer = (need_program("valgrind"), "--tool=cachegrind", "--cache-sim=yes", "--LL=2097152,16,64")
    path = program("translate/traffic.c", "-O3")
    assert run(*peer, f"--cachegrind-out-file={profile}", path, case, size, 2).returncode == 0
    misses, inside = 0, False
    for line in profile.read_text().splitlines():
        if line.startswith("events:"):
            events = line.split()
        elif line.startswith("fn="):
            inside = line == f"fn={case}_pass"
        elif inside and line[0].isdigit():
            misses += sum(int(line.split()[events.index(name)]) for name in ("DLmr", "DLmw"))
    assert traffic(case, size, 2)[1]["dram_read_bytes"] == pytest.approx(64 * misses, rel=0.05)


def test_an_answer_that_needs_the_whole_l3_is_flagged(traffic):
    assert "depends-on-l3-share" in traffic("triad", 70_000, 50)[0].finding_ids()
    assert "depends-on-l3-share" not in traffic("triad", ELEMENTS, 2)[0].finding_ids()


def causes(counted):
    rows = {row["cause"]: row["bytes"] for row in counted.rows("traffic_explanation")}
    total = rows.pop("total")
    assert sum(rows.values()) == pytest.approx(total) == counted.metric("dram_bytes")
    return rows


def test_repeats_write_allocate_and_set_up_explain_the_founding_case(traffic):
    counted, _ = traffic("triad", ELEMENTS, 10, "--expect", "48MB")
    expected = {"expected": 48e6, "repeats": 432e6, "write-allocate": 160e6}
    expected |= {"other functions": 96e6, "rest": 0}
    assert {"rest": 0} | causes(counted) == pytest.approx(expected, abs=2e6)
    for words in ("triad_pass is called 10 times", "write-allocate in triad_pass", "set_up"):
        assert words in " ".join(counted.json["summary"])


def test_data_that_stays_in_cache_explains_too_little_traffic(traffic):
    counted, _ = traffic("triad", 10_000, 1000, "--expect", "240MB")
    assert causes(counted)["cached"] == pytest.approx(-240e6, rel=0.01)
    assert "stayed in cache" in " ".join(counted.json["summary"])


def test_a_right_expectation_is_confirmed(traffic):
    counted, _ = traffic("triad", ELEMENTS, 10, "--expect", "736MB")
    assert set(causes(counted)) == {"expected", "rest"}
    assert "agrees" in counted.json["summary"][0]
