"""LIKWID's tools use the CPUs that were asked for, or say which they use instead."""

import os

import pytest

import fake_pmu
from fake_pmu import figures, needs_cpus_0_and_1
from harness import BUILD, HWASSAY, need_program, needs_x86, run

pytestmark = needs_cpus_0_and_1

ADDS = 100_000_000
WHERE = ("grep", "Cpus_allowed_list", "/proc/self/status")
TOOLS = {"likwid-pin": ("-c",), "likwid-perfctr": ("--engine", "translate", "-g", "FLOPS_DP", "-C")}


def confined(cpu, tool, cpus, *argv, **env):
    taskset = (need_program("taskset"), "-c", cpu)
    return run(*taskset, HWASSAY, "as", tool, *TOOLS[tool], cpus, *argv, env=env)


@pytest.mark.parametrize("tool", ["likwid-pin", pytest.param("likwid-perfctr", marks=needs_x86)])
def test_a_number_outside_the_cpuset_is_reported_or_with_the_variable_obeyed(tool):
    wrapped = confined("0", tool, "1", *WHERE, LIKWID_SILENT=1)
    assert "list:\t0\n" in wrapped.stdout
    assert "CPU list '1' gives CPU 0" in wrapped.stderr
    obeyed = confined("0", tool, "1", *WHERE, LIKWID_IGNORE_CPUSET=1)
    assert "list:\t1\n" in obeyed.stdout
    assert "CPU list" not in obeyed.stderr
    absent = confined("0", tool, "9999", "true", LIKWID_IGNORE_CPUSET=1)
    assert absent.returncode == 1 and "CPU 9999 is not available" in absent.stderr


def test_a_place_in_the_cpuset_is_reported_unless_that_is_unwanted():
    assert "gives CPU 1" in confined("1", "likwid-pin", "0", "true").stderr
    assert confined("1", "likwid-pin", "0", "-q", "true").stderr == ""
    assert confined("0", "likwid-pin", "0", "true").stderr == ""


def test_a_list_that_is_cut_or_wraps_says_so():
    count = os.cpu_count()
    cut = run(HWASSAY, "as", "likwid-pin", "-c", f"E:N:{4 * count}", "true")
    assert f"asks for {4 * count} threads" in cut.stderr and f"machine's {count}" in cut.stderr
    for cpus in ("E:N:2", "N:0-1", "N:scatter:2"):
        assert "gives CPUs 0,0" in confined("0", "likwid-pin", cpus, "true").stderr


def test_stat_warns_of_a_list_that_wraps(result):
    taskset = (need_program("taskset"), "-c", "0")
    saved = result("stat", "-C", "E:N:2", "--", "true", wrapper=taskset)
    assert "cpus-wrap" in saved.finding_ids()


@pytest.fixture
def flops(program):
    """Each column's FLOPs, for adds.c with those CPUs and counts."""
    adds = program("counters/adds.c", "-O1", "-pthread", "-D_GNU_SOURCE")

    def columns(options, *work):
        argv = ("as", "likwid-perfctr", "--engine", "translate", "-g", "FLOPS_DP", *options.split())
        shown = figures(run(HWASSAY, *argv, adds, *work).stdout)
        seconds = map(float, shown["Runtime (RDTSC) [s]"])
        return [1e6 * float(rate) * time for rate, time in zip(shown["DP [MFLOP/s]"], seconds)]

    return columns


@needs_x86
@pytest.mark.parametrize(
    ("options", "work", "expected"),
    [
        ("-c 0", (1, ADDS), [0]),
        ("-C 0", (1, ADDS), [0]),
        ("-c 1", (1, ADDS), [ADDS]),
        ("-c 0,1", (1, ADDS), [0, ADDS]),
        ("-C 0,1", (0, 0, 1, ADDS), [0, ADDS]),
    ],
)
def test_a_cpu_is_credited_only_with_its_own_work(flops, options, work, expected):
    assert flops(options, *work) == pytest.approx(expected, rel=0.01)


@needs_x86
def test_threads_in_one_loop_share_its_exact_count(flops):
    first, second = flops("-C 0,1", 0, ADDS, 1, 8 * ADDS)
    assert first + second == pytest.approx(9 * ADDS, rel=0.01)
    assert 0 < first < second


@pytest.fixture
def mover(program):
    return program("markers/mover.c", "-O1", "-D_GNU_SOURCE", str(BUILD / "lib" / "libhwassay.a"))


@needs_x86
@pytest.mark.parametrize(
    ("work", "calls", "expected"),
    [
        ("1 5e7 0 1e7 1 5e7 0 1e7 0 1e7", ["3", "2"], [3e7, 10e7]),
        ("1 5e7 0 1e7 reset 1 5e7 0 3e7", ["1", "1"], [3e7, 5e7]),
        ("1 5e7 0 2e7 fork 1 5e7 0 2e7", ["2", "2"], [4e7, 10e7]),
    ],
)
def test_each_pass_of_a_moving_thread_counts_for_its_own_cpu(mover, work, calls, expected):
    argv = ("as", "likwid-perfctr", "--engine", "translate", "-g", "FLOPS_DP", "-c", "0,1", "-m")
    shown = figures(run(HWASSAY, *argv, mover, *work.split()).stdout)
    rates = zip(shown["DP [MFLOP/s]"], shown["Runtime (RDTSC) [s]"])
    assert shown["call count"] == calls
    flops = [1e6 * float(rate) * float(seconds) for rate, seconds in rates]
    assert flops == pytest.approx(expected, rel=0.02)


def test_counters_follow_a_moving_thread_too(mover, tmp_path):
    argv = ("-c", "0,1", "-g", "CPI", "-m", mover, 1, 9, 0, 9, 1, 9)
    shown = figures(fake_pmu.perfctr(fake_pmu.zen3(tmp_path), *argv).stdout)
    assert shown["call count"] == ["1", "2"]
