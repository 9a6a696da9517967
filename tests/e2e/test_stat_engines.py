"""One interface over both engines: which is chosen, and what the translator gives of a group."""

import pytest

import fake_pmu
from fake_pmu import figures, needs_cpus_0_and_1, perfctr
from harness import BUILD, assert_refused, cpu_flags, hwassay, need_program, needs_x86

pytestmark = needs_x86

AMOUNT = 2**24
KNOWN_WORK = BUILD / "hwassay-known-work"
WORK = (KNOWN_WORK, "fp64-128", AMOUNT, 4096)
MARKER_LIBRARY = str(BUILD / "lib" / "libhwassay.a")


@pytest.fixture
def guest(tmp_path):
    return fake_pmu.guest(tmp_path)


def stat(result, machine, *argv):
    return result("stat", *machine.options, *argv, env=machine.env)


def test_a_group_is_translated_in_a_guest_and_says_so(result, guest):
    counted = stat(result, guest, "-g", "FLOPS_DP", "--", *WORK)
    assert counted.conditions["engine"] == "translate"
    assert "translated" in counted.finding_ids()
    assert counted.metric("flops_dp") == AMOUNT
    assert counted.metric("flops_dp_vector_share") == 1
    assert counted.metric("seconds") is None
    assert "lower bound" in counted.row("metrics", metric="flops_dp_per_second")["note"]


@pytest.mark.parametrize(
    ("options", "engine"),
    [
        ("", "translate"),
        ("-g FLOPS_DP", "pmu"),
        ("-g FLOPS_DP --engine translate", "translate"),
        ("-g FLOPS_DP --mix", "translate"),
        ("--engine pmu", "pmu"),
    ],
)
def test_where_there_are_counters_plain_stat_stays_exact(result, tmp_path, options, engine):
    counted = stat(result, fake_pmu.zen5(tmp_path), *options.split(), "--", "true")
    assert counted.conditions["engine"] == engine


def test_a_user_who_may_not_read_the_dram_counters_gets_the_model(result, tmp_path):
    counted = stat(result, fake_pmu.zen3(tmp_path).script("paranoid", 2), "-g", "MEM", "--", "true")
    assert counted.row("metrics", metric="dram_bytes")["source"] == "modelled"


def test_a_hybrid_translates_flops_unless_pinned(result, tmp_path):
    counted = stat(result, fake_pmu.alder_lake(tmp_path), "-g", "FLOPS_DP", "--", *WORK)
    assert counted.metric("flops_dp") == AMOUNT


def test_a_group_beyond_the_translator_is_null_beside_the_others(result, guest):
    counted = stat(result, guest, "-g", "FLOPS_DP,BRANCH", "--", *WORK)
    assert counted.metric("flops_dp") == AMOUNT
    assert counted.metric("branch_miss_share") is None
    assert "group-unavailable" in counted.finding_ids()


def test_options_of_different_engines_are_refused():
    assert_refused(hwassay("stat", "--mix", "-e", "cycles", "--", "true"), 125, "--mix", "-e")
    assert_refused(hwassay("stat", "--engine=translate", "-g", "TLB", "--", "true"), 125, "TLB")


def test_the_intervals_of_a_translated_timeline_add_up(result, guest):
    work = (KNOWN_WORK, "fp64-scalar", 8 * AMOUNT, 4096)
    counted = stat(result, guest, "-g", "FLOPS_DP", "-t", "2ms", "--", *work)
    assert sum(row["value"] for row in counted.rows("timeline", metric="flops_dp")) == 8 * AMOUNT


@pytest.mark.parametrize("precision", ["fp64", "fp32"])
@pytest.mark.parametrize("width", ["scalar", "128", "256", "512"])
def test_the_kernels_of_check_counters_do_the_flops_they_claim(result, precision, width):
    if {"256": "fma", "512": "avx512f"}.get(width, "sse2") not in cpu_flags():
        pytest.skip("this CPU lacks that width")
    counted = result("stat", "-m", "--", KNOWN_WORK, f"{precision}-{width}", AMOUNT, 4096)
    metric = f"flops_{'dp' if precision == 'fp64' else 'sp'}_{width}"
    assert counted.metric(metric, "kernel") == counted.metric("flops", "kernel") == AMOUNT


@pytest.mark.parametrize(
    ("kernel", "metric", "each"),
    [
        ("nops", "instructions", 1),
        ("chain", "instructions", 1),
        ("branches", "instructions", 2),
        ("loads", "load_bytes", 8),
        ("stores", "store_bytes", 8),
        ("read", "dram_bytes", 1),
        ("update", "dram_bytes", 1),
        ("triad", "dram_bytes", 1),
    ],
)
def test_its_other_kernels_do_their_work_too(result, kernel, metric, each):
    amount = 4 * AMOUNT
    options = ("-m", "--cache", "L2=256KiB,L3=1MiB") if metric == "dram_bytes" else ("-m",)
    counted = result("stat", *options, "--", KNOWN_WORK, kernel, amount, AMOUNT)
    assert counted.metric(metric, "kernel") == pytest.approx(each * amount, rel=0.03)


def test_the_terminal_shows_regions_without_their_threads(program):
    argv = ("stat", "-m", "--", program("markers/regions.c", MARKER_LIBRARY))
    lines = [line.split() for line in hwassay(*argv).stderr.splitlines()]
    assert [line[2] for line in lines if line[:2] == ["work", "calls"]] == ["6"]
    assert not any("flops_fp16" in line for line in lines)


def test_the_dram_counters_of_a_native_run_stand_beside_the_model(result, tmp_path):
    machine = fake_pmu.founding_counts(fake_pmu.zen3(tmp_path))
    counted = result("stat", "-g", "MEM", "--native-time", "--", "true", env=machine.env)
    assert round(counted.metric("socket_dram_bytes") / 1e9, 1) == 1624.6
    assert "dram-counters" in counted.finding_ids()


@pytest.mark.parametrize("bench", ["likwid's", "ours"])
def test_the_founding_command_works_in_a_guest(guest, bench):
    ours = (BUILD / "hwassay", "as", "likwid-bench")
    command = ours if bench == "ours" else (need_program("likwid-bench"),)
    work = (*command, "-t", "stream", "-W", "N:960kB", "-i", "10")
    process = perfctr(guest, "-C", "0", "-g", "MEM1", "-g", "FLOPS_DP", "-m", *work)
    assert "Region bench, Group 1: MEM1" in process.stdout
    assert "whole of MEM" in process.stderr
    assert "rates are lower bounds" in process.stdout
    assert float(figures(process.stdout)["Memory data volume [GBytes]"][0]) >= 0
    assert int(figures(process.stdout)["FLOPS_DP"][1]) == pytest.approx(800_000, rel=0.001)


@needs_cpus_0_and_1
def test_translated_regions_have_a_column_for_each_cpu(guest, program):
    regions = program("markers/regions.c", MARKER_LIBRARY)
    shown = figures(perfctr(guest, "-C", "0,1", "-g", "FLOPS_DP", "-m", regions).stdout)
    assert shown["call count"] == ["3", "3"]
    assert shown["FLOPS_DP"][1:] == ["60000", "60000"]
    assert shown["CPI"] == ["-", "-"]


@needs_cpus_0_and_1
def test_a_count_of_all_threads_together_has_only_a_sum(guest):
    shown = figures(perfctr(guest, "-C", "0,1", "-g", "FLOPS_DP", "true").stdout)
    assert shown["INSTRUCTIONS STAT"][-4:] == [shown["INSTRUCTIONS"][-2], "-", "-", "-"]
    assert "-" not in shown["Runtime (RDTSC) [s] STAT"]


def test_likwids_flop_events_are_served_by_the_translator(tmp_path):
    guest = fake_pmu.guest(tmp_path, "GenuineIntel-6-6a-6")
    events = "FP_ARITH_INST_RETIRED_128B_PACKED_DOUBLE:PMC0,L1D_REPLACEMENT:PMC1"
    shown = figures(perfctr(guest, "-C", "0", "-g", events, *WORK).stdout)
    assert shown["FP_ARITH_INST_RETIRED_128B_PACKED_DOUBLE"] == ["PMC0", str(AMOUNT // 2)]
    assert shown["L1D_REPLACEMENT"] == ["PMC1", "-"]


def test_events_that_a_guest_lacks_point_to_the_translator(guest):
    process = hwassay("stat", *guest.options, "-e", "instructions", "--", "true", env=guest.env)
    assert process.returncode == 0 and "without -e" in process.stderr


def test_a_script_with_windows_line_ends_is_explained_by_the_counters_too(tmp_path):
    script = tmp_path / "script"
    script.write_bytes(b"#!/bin/sh\r\n")
    script.chmod(0o755)
    process = hwassay("stat", "-e", "page-faults", "--", script)
    assert process.returncode == 126 and "carriage return" in process.stderr
