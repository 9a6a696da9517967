"""The model behind `report`'s causes, on loops that are built to have one. No speed is asserted."""

import os
import re
import time

import pytest

from harness import need_program, needs_x86, run
from translated import WORK_FLOPS, function

pytestmark = needs_x86

MEASURED_CAUSES = {"page-faults", "system-calls", "waiting", "unexplained"}


@pytest.fixture
def loops(program):
    return program("report/causes.c")


def top_cause(reported, name):
    rows = reported.rows("causes", function=name, loop=None)
    return max(
        (row for row in rows if row["cause"] not in MEASURED_CAUSES), key=lambda row: row["seconds"]
    )


def remedies(reported, name):
    return {row["remedy"] for row in reported.rows("remedies", function=name)}


@pytest.mark.parametrize(
    ("case", "name", "cause", "evidence", "remedy"),
    [
        ("multiplies", "multiplies", "dependency", r"causes\.c:\d+: imul, xor$", None),
        (
            "sums_in_memory",
            "sums_in_memory",
            "dependency",
            r"through memory .*: movsd, addsd, movsd$",
            "more-accumulators",
        ),
        ("divides", "divides", "divider", r"`divsd xmm0, xmm\d+`", "reciprocal"),
        ("tosses", "tosses", "branch-misses", r"missed (4[5-9]|5[0-5])% of", "branch-free"),
        ("chases", "chases", "memory-latency", r"the load at causes\.c:\d+ misses", None),
        (
            "clashes",
            "clashes",
            "scattered-access",
            r"strides 4096 .*12%.* clash in 1 of",
            "padding",
        ),
        ("locks", "tally", "atomics", r"`lock ", None),
    ],
)
def test_a_loop_gets_its_cause_and_evidence(report, loops, case, name, cause, evidence, remedy):
    reported = report(loops, case)
    top = top_cause(reported, name)
    assert top["cause"] == cause and top["gain"] > 1
    assert re.search(evidence, top["evidence"]), top["evidence"]
    if remedy and not reported.rows("causes", function=name, cause="unexplained"):
        assert remedy in remedies(reported, name)
    if not remedy:
        assert not remedies(reported, name)


def test_an_address_in_the_evidence_is_that_of_the_symbol_table(report, program):
    fixed = program("report/causes.c", "-g0", "-no-pie")
    symbols = run(need_program("nm"), "-S", fixed).stdout
    start, size = re.findall(r"(?m)^(\w+) (\w+) [tT] multiplies$", symbols)[0]
    evidence = top_cause(report(fixed, "multiplies"), "multiplies")["evidence"]
    address = re.findall(r" at (0x\w+)", evidence)[0]
    assert 0 <= int(address, 16) - int(start, 16) < int(size, 16), evidence


def has_two_idle_cpus():
    def idle_ticks():
        with open("/proc/stat") as lines:
            fields = [line.split() for line in lines if re.match(r"cpu\d", line)]
        return {int(field[0][3:]): int(field[4]) for field in fields}

    before = idle_ticks()
    time.sleep(0.2)
    after = idle_ticks()
    first_two = sorted(os.sched_getaffinity(0))[:2]
    return len(first_two) == 2 and all(after[cpu] - before[cpu] >= 17 for cpu in first_two)


def test_false_sharing_names_the_line_and_both_offsets(report, loops):
    was_idle = has_two_idle_cpus()
    rows = report(loops, "shares_falsely").rows("causes", function="tally", cause="sharing")
    if not rows and not (was_idle and has_two_idle_cpus()):
        pytest.skip("needs two CPUs that are idle, or the threads never run at once")
    assert re.search(r"false .* offsets (8 and 24|24 and 8) .* in tallies", rows[0]["evidence"])


def test_code_is_modelled_without_address_randomisation(report, loops):
    fixed = [need_program("setarch"), "-R"]
    if run(*fixed, "true").returncode:
        pytest.skip("this machine allows no fixed addresses")
    assert top_cause(report(loops, "chases", wrapper=fixed), "chases")["cause"] == "memory-latency"


@pytest.mark.parametrize("case", ["counts_in_view", "faults_ahead", "has_idle_children"])
def test_a_traced_program_cannot_tell(report, loops, case):
    assert run(loops, case).returncode == 0
    assert any(row["modelled_seconds"] for row in report(loops, case).rows("loops", function=case))


def test_a_wait_for_every_kind_of_child_finds_no_tracer(report, loops):
    assert run(loops, "waits_for_all").returncode == 0
    assert report(loops, "waits_for_all").metric("seconds") > 0


def test_a_search_is_not_called_independent(report, loops):
    reported = report(loops, "searches")
    hottest = reported.rows("loops", function="searches")[0]
    assert hottest["modelled_seconds"] and "is not known" in hottest["why_scalar"]
    assert "vectors" not in remedies(reported, "searches")


def test_a_dot_product_is_independent_but_for_its_sum(report, loops):
    rows = report(loops, "multiplies_matrices").rows("loops", function="multiplies_matrices")
    assert "independent but for an ordered sum, which `omp simd" in rows[0]["why_scalar"]


def test_many_streams_are_not_called_scattered(report, loops):
    rows = report(loops, "has_many_streams").rows("causes", function="has_many_streams")
    causes = {row["cause"] for row in rows if row["share"] > 0.1}
    assert causes - MEASURED_CAUSES and "scattered-access" not in causes


def test_code_that_overflows_l1_is_said_to_wait_for_fetching(report, loops):
    top = top_cause(report(loops, "has_much_code"), "has_much_code")
    assert top["cause"] == "throughput"
    assert re.search(r"goes to fetching them, since 12\d kB", top["evidence"]), top["evidence"]


def test_tracing_changes_neither_counts_nor_output(report, loops):
    reported = report(loops, "works_and_prints")
    dots, calls = reported.process.stdout.split()
    assert len(dots) * 100 == int(calls)
    assert function(reported, "work")["flops_dp"] == int(calls) * WORK_FLOPS
    assert top_cause(reported, "work")["cause"] == "dependency"
