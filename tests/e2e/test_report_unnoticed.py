"""`report` samples a program from inside, and the program can't tell."""

import sys

import pytest

from harness import need_program, needs_x86, run
from translated import WORK_FLOPS, function

pytestmark = needs_x86


@pytest.mark.parametrize(
    "case",
    [
        "sleeps_in_every_way",
        "waits_for_every_signal",
        "writes_to_a_slow_pipe",
        "keeps_its_masks",
        "keeps_its_signal_stack",
        "runs_on_a_tiny_stack",
        "handles_every_signal",
        "has_no_children_and_no_timers",
        "ignores_a_rare_signal",
        "has_no_quota_for_signals",
    ],
)
def test_no_call_returns_anything_else(report, program, case):
    path = program("report/unnoticed.c")
    assert run(path, case).returncode == 0
    sampled = report(path, case)
    assert sampled.conditions["sampler"] == "translator" and sampled.metric("seconds") > 0


@pytest.mark.parametrize("case", ["uses_every_signal", "forbids_the_time_stamp"])
def test_a_program_that_needs_what_the_sampler_does_gets_it_and_has_no_time(report, program, case):
    path = program("report/unnoticed.c")
    assert run(path, case).returncode == 0
    sampled = report(path, case)
    assert "not-sampled" in sampled.finding_ids() and sampled.metric("seconds") is None


@pytest.mark.parametrize(
    ("source", "case", "calls"),
    [
        ("processes", "threads", 400),
        ("processes", "cancels", 1),
        ("processes", "outlives_main", 1),
        ("processes", "forks_from_threads", 84),
        ("processes", "vforks", 2),
        ("processes", "spawns", 3),
        ("processes", "shares_memory", 2),
        ("processes", "limits_address_space", 2),
        ("signals", "shows_its_own_addresses", 1),
        ("signals", "overflows_its_stack", 1),
        ("signals", "takes_three_at_once", 3),
        ("signals", "interrupts_a_read", 1),
        ("signals", "switches_context", 1),
    ],
)
def test_counts_stay_exact(report, program, source, case, calls):
    work = function(report(program(f"translate/{source}.c"), case), "work")
    assert (work["calls"], work["flops_dp"]) == (calls, calls * WORK_FLOPS)


def test_long_writes_arrive_whole_where_perf_events_are_denied(report, program):
    writer = f"{sys.executable} -u -c 'for _ in range(100): print(999_999 * \"x\")' | wc -c"
    sampled = report("sh", "-c", writer, wrapper=[program("sample/deny.c"), "perf"])
    assert sampled.process.stdout == "100000000\n"
    assert sampled.conditions["sampler"] == "translator"


def test_segments_in_another_namespace_are_left_alone(report, program):
    """With little System V memory, the translator reaches into other namespaces."""
    scarce = [need_program("unshare"), "-Uri", "sh", "-c"]
    scarce += ['echo 2097152 >/proc/sys/kernel/shmall && exec "$@"', "sh"]
    if run(*scarce, "true").returncode:
        pytest.skip("this machine allows no user namespaces")
    report(
        "unshare", "-i", program("report/unnoticed.c"), "owns_the_first_segments", wrapper=scarce
    )
