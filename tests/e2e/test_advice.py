"""What `report` says of loops, of time in the kernel and of waiting, and how it reads."""

import re
from pathlib import Path

import pytest

from harness import need_program, needs_x86
from translated import COUNT

pytestmark = needs_x86


@pytest.fixture(scope="module")
def kernel_time(report, program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    return lambda way: report(program("report/kernel_time.c"), way, cwd=folder)


def remedies(report):
    return [row["remedy"] for row in report.rows("remedies", function="total")]


def test_small_writes_are_told_to_buffer_and_large_ones_are_not(kernel_time):
    small = kernel_time("small-writes")
    assert "buffer its small writes, which move about 10 bytes" in small.json["summary"][0]
    evidence = small.row("causes", function="total", cause="system-calls")["evidence"]
    assert "pwrite64(), called from write_pieces" in evidence
    assert small.row("roofline", function="total")["bound"] == "none"
    assert remedies(kernel_time("large-writes")) == []


def test_reads_and_writes_are_each_the_evidence_for_their_own_buffering(report):
    pieces = ("if=/dev/zero", "of=/dev/null", "bs=64", "count=1000000", "status=none")
    summary = " ".join(report(need_program("dd"), *pieces).json["summary"])
    pairs = re.findall(r"buffer its small (\w+)s, .*? in (\w+)\(\)", summary)
    assert sorted(pairs) == [("read", "read"), ("write", "write")], summary


def test_memory_that_faults_again_is_told_to_stay(kernel_time):
    if "[always]" in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text():
        pytest.skip("this machine has huge pages, which hide the faults")
    again = kernel_time("refault")
    assert "MALLOC_TRIM_THRESHOLD_" in again.json["summary"][0]
    assert again.row("causes", function="touch", loop=None, cause="page-faults")["seconds"] > 0
    assert remedies(kernel_time("first-touch")) == []


def test_waiting_is_a_cause_and_never_a_bound(kernel_time):
    asleep = kernel_time("sleep")
    waiting = asleep.row("causes", function="total", cause="waiting")
    assert waiting["seconds"] > 0.15 and "nanosleep" in waiting["evidence"]
    total = asleep.row("roofline", function="total")
    assert (total["bound"], total["flops_per_second"]) == ("none", None)


@pytest.fixture(scope="module", params=["-O1", "-O3"])
def triad(request, report, program):
    command = (program("report/triad.c", request.param), 1, 2500)
    return request.param, command, report(*command)


def test_a_loop_has_its_time_work_traffic_and_first_line(result, triad):
    level, command, reported = triad
    loop = reported.rows("loops")[0]
    assert re.match(r"\s*for \(", Path(loop["file"]).read_text().splitlines()[loop["line"] - 1])
    assert (loop["function"], loop["flops"]) == ("triad", 2 * 2500 << 17)
    assert 0 < loop["seconds"] <= reported.row("roofline", function="triad")["seconds"] * 1.001
    assert loop["l2_bytes"] == pytest.approx(32 * 2500 << 17, rel=0.2)
    counted = result("stat", *COUNT, "--loops", *command).rows("loops")[0]
    for column in ("offset", "iterations", "vectorised", "widest"):
        assert loop[column] == counted[column]
    arithmetic = reported.row("roofline", function="triad")["arithmetic"]
    assert loop["vectorised"] == ("scalar" not in arithmetic) == (level == "-O3")
    assert loop["vectorised"] or "-O1" in loop["why_scalar"]


def test_the_causes_of_each_part_add_up_to_its_time(triad):
    _, _, reported = triad
    shares = {}
    for row in reported.rows("causes"):
        part = (row["function"], row["loop"])
        shares[part] = shares.get(part, 0) + row["share"]
    assert {
        ("total", None),
        ("triad", None),
        ("triad", reported.rows("loops")[0]["offset"]),
    } <= set(shares)
    assert all(share == pytest.approx(1, abs=0.04) for share in shares.values())
    seconds = sum(row["seconds"] for row in reported.rows("causes", function="total"))
    assert seconds == pytest.approx(reported.metric("seconds"), rel=0.04)
