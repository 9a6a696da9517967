"""top where a seccomp filter denies perf events, as in a default container."""

import signal
import sys
from pathlib import Path

import pytest

from harness import HWASSAY, assert_refused, needs_x86, run
from watching import Processes, need_sampler, wait_for

pytestmark = needs_x86


@pytest.fixture(scope="module")
def work(program):
    need_sampler("--ptrace")
    return program("sample/work.c")


@pytest.fixture(scope="module")
def deny(program):
    return program("sample/deny.c")


@pytest.fixture
def processes():
    with Processes() as started:
        yield started


@pytest.fixture
def trace(processes, deny):
    return lambda target, *argv: processes.top(
        "--ptrace", "-p", target.pid, *argv, wrapper=[deny, "perf"]
    )


def status_of(process):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return dict(line.split(":\t", 1) for line in lines)


def cpu_ticks_of(process):
    return int(Path(f"/proc/{process.pid}/stat").read_text().split()[13])


def test_denied_perf_events_offer_ptrace(work, deny, processes):
    watch = (HWASSAY, "top", "-p", processes.work(work, "input").pid)
    assert_refused(run(deny, "perf", *watch), 3, "seccomp", "--ptrace")
    assert_refused(run(deny, "ptrace", *watch, "--ptrace"), 3, "ptrace")


def test_stops_tell_threads_and_functions_apart(work, processes, trace):
    target = processes.work(work, "input:0", "+sse", "jit_scalar")
    top = trace(target, "--threads", "--functions")
    target.stdin.write(b"\n")
    top.row("threads", command="sse", widest="128")
    top.row("process_functions", function="run_sse")
    top.row("process_functions", function="[jit]", widest="scalar")
    assert top.latest["run"]["conditions"]["sampler"] == "ptrace"


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP, signal.SIGINT])
def test_the_process_runs_on_whatever_happens_to_hwassay(work, processes, trace, fate):
    target = processes.work(work, "sse")
    top = trace(target, "--rate", "10000")
    top.row(widest="128")
    top.process.send_signal(fate)
    goal = cpu_ticks_of(target) + 20
    wait_for(lambda: cpu_ticks_of(target) > goal, "it run on")


def test_job_control_is_left_alone(work, processes, trace):
    target = processes.work(work, "sse")
    top = trace(target, "--rate", "10000")
    target.send_signal(signal.SIGSTOP)
    top.row(samples=0)
    top.process.terminate()
    top.process.stdout.read()
    wait_for(lambda: status_of(target)["State"].startswith("T"), "it stopped")
    assert status_of(target)["TracerPid"] == "0"


def test_no_signal_is_lost_and_no_call_fails(work, program, processes, trace):
    target = processes.work(program("sample/fragile.c"))
    top = trace(target, "--rate", "10000")
    target.stdin.write(b"\n")
    wait_for(lambda: top.row()["samples"], "a sample")
    assert target.wait(60) == 0, target.stdout.read()


def test_a_program_that_another_traces_is_refused(work, processes):
    target = processes.work(work, "input")
    seize = f"import ctypes; print(ctypes.CDLL(None).ptrace(0x4206, {target.pid}, 0, 0)); input()"
    processes.work(sys.executable, "-uc", seize)
    assert_refused(run(HWASSAY, "top", "--ptrace", "-p", target.pid), 3, "already traces")
