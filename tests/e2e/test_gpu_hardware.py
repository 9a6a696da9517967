"""What must hold on a real, idle GPU: `./dev test --gpu`. Every GPU of the machine is measured."""

import re
from itertools import pairwise

import pytest

from gpu_support import need_nvidia, warnings
from harness import hwassay

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module", autouse=True)
def needs_a_gpu():
    """These tests were asked for by name, so skipping them all would pass for success."""
    process = hwassay("bench", "launch", "-d", "gpu")
    if process.returncode:
        pytest.exit(process.stderr.strip(), returncode=process.returncode)


@pytest.fixture(scope="module")
def bench(result):
    return result("bench", "-d", "gpu", timeout=900)


@pytest.fixture(scope="module")
def insn(result):
    return result("insn", "-d", "gpu", timeout=1800)


def devices(saved, counts_cycles=False):
    """Only NVIDIA's have a cycle counter. The peaks of the others are as good as their claims."""
    rows = saved.rows("gpu_devices")
    if counts_cycles:
        need_nvidia()
        rows = [row for row in rows if re.match("NVIDIA|Tesla|Quadro|GeForce", row["name"])]
        assert all(row["hertz"] for row in rows), rows
    assert rows
    return [row["device"] for row in rows]


def test_every_result_verifies(bench, insn):
    for saved in (bench, insn):
        assert [found for found in warnings(saved) if found["id"] != "above-peak"] == []


def test_nothing_passes_its_physical_limit(bench, insn):
    counted = devices(bench, counts_cycles=True)
    for saved in (bench, insn):
        assert [found for found in warnings(saved) if found["subject"] in counted] == []


def test_arithmetic_comes_near_its_peak(bench):
    for device in devices(bench, counts_cycles=True):
        for precision in ("fp32", "fp64"):
            row = bench.row("flops", device=device, kernel="fma", precision=precision)
            assert row["share_of_peak"] is not None and row["share_of_peak"] > 0.95, row


def test_each_level_is_slower_than_the_one_before(bench):
    for device in devices(bench):
        levels = [row["level"] for row in bench.rows("cache_levels", device=device)]
        assert levels[0] == "L1"
        assert levels[-1] == "DRAM"
        rates = [
            max(row["bytes_per_second"] for row in bench.rows("bandwidth", device=device, level=at))
            for at in levels
        ]
        assert all(near > 1.2 * far for near, far in pairwise(rates)), rates


def test_copies_are_measured_each_way(bench):
    for device in devices(bench):
        for memory in ("pageable", "pinned"):
            rows = bench.rows("transfers", device=device, memory=memory)
            assert [row["bytes_per_second"] > 0 for row in rows] == [True, True]


def test_the_table_has_sixty_operations(insn):
    for device in devices(insn):
        rows = insn.rows("instructions", device=device)
        assert sum(row["latency_cycles"] is not None for row in rows) >= 60
        assert all(row["note"] for row in rows if row["latency_cycles"] is None)


def test_an_fma_takes_whole_cycles(insn):
    """Four on NVIDIA since Volta, and six before."""
    for device in devices(insn, counts_cycles=True):
        cycles = insn.row("instructions", device=device, form="fma fp32")["latency_cycles"]
        assert min(abs(cycles - 4), abs(cycles - 6)) < 0.1


def test_rates_match_the_vendors_table(insn):
    for device in devices(insn, counts_cycles=True):
        rows = insn.rows("instructions", device=device)
        published = [row for row in rows if row["vendor_results_per_cycle"]]
        assert {"fma fp32", "fma fp64"} <= {row["form"] for row in published}
        for row in published:
            assert row["share_of_peak"] == pytest.approx(1, abs=0.03), row


def test_the_units_that_are_found_are_those_claimed(result, bench):
    counted = devices(bench, counts_cycles=True)
    saved = result("bench", "units", "-d", "gpu")
    for device in counted:
        row = saved.row("compute_units", device=device)
        assert row["measured_units"] == row["reported_units"]
