"""The translator against the processor itself: the same state, and single-stepped counts."""

import pytest

from harness import cpu_flags, need_program, needs_x86, run
from random_code import random_program
from translated import COUNT, MODEL

pytestmark = needs_x86

# Each takes another way to reach RIP-relative data; the last has its code in writable memory.
LAYOUTS = [
    ("-static-pie",),
    ("-static",),
    ("-static", "-Wl,-Ttext-segment=0x200000000000"),
    ("-static", "-Wl,-N,--no-warn-rwx-segments"),
]
MODES = [COUNT, MODEL, (*COUNT, "-g", "L2"), ("--unsampled",)]
EXACT = ("calls", "instructions", "flops", "load_bytes", "store_bytes")


def seeds(quick, slow):
    return [*range(quick), *(pytest.param(n, marks=pytest.mark.slow) for n in range(quick, slow))]


def build(folder, seed, **shape):
    (folder / "random.S").write_text(random_program(seed, cpu_flags(), **shape))
    layout = LAYOUTS[seed % len(LAYOUTS)]
    built = run(need_program("cc"), "-nostdlib", *layout, "random.S", "-o", "random", cwd=folder)
    assert built.returncode == 0, built.stderr
    return folder / "random"


def stepped(program, *argv):
    process = run(program("translate/single_step.c"), *argv)
    if process.stdout == "0\n":
        pytest.skip("this machine allows no ptrace")
    assert process.returncode == 0
    return int(process.stdout)


def own_work(counted):
    return {
        row["function"]: [row[name] for name in EXACT]
        for row in counted.rows("functions")
        if row["function"].startswith(("body", "function"))
    }


@pytest.mark.parametrize("seed", seeds(8, 200))
def test_random_code_ends_in_the_same_state_after_the_stepped_count(
    result, program, tmp_path, seed
):
    path = build(tmp_path, seed, passes=2)
    native = run(path, text=False)
    instructions = stepped(program, path)
    assert native.returncode == 0
    for mode in MODES:
        counted = result("stat", *mode, "--", path, text=False)
        assert counted.process.stdout == native.stdout
        assert counted.metric("instructions") == instructions


@pytest.mark.parametrize("seed", seeds(4, 64))
def test_signals_at_any_instruction_change_neither_state_nor_counts(result, tmp_path, seed):
    path = build(tmp_path, seed, passes=20000)
    native = run(path, text=False)
    undisturbed = own_work(result("stat", "--", path, text=False))
    for mode in MODES[:3]:
        counted = result("stat", *mode, "--", path, "with signals", text=False)
        assert counted.row("functions", function="handler")["calls"] > 20
        assert counted.process.stdout == native.stdout
        assert own_work(counted) == undisturbed


@pytest.mark.parametrize("seed", seeds(4, 32))
def test_samples_and_bursts_change_neither_state_nor_counts(result, report, tmp_path, seed):
    path = build(tmp_path, seed, passes=30000)
    undisturbed = result("stat", "--", path, text=False)
    for argv in ([], ["with signals"]):
        sampled = report(path, *argv, text=False)
        assert sampled.process.stdout == undisturbed.process.stdout
        assert own_work(sampled) == own_work(undisturbed)


def test_work_in_libc_takes_the_stepped_count(result, program):
    """The difference leaves out start-up, which depends on where the environment lies."""
    path = program("translate/library_calls.c", "-static")
    fixed = (need_program("setarch"), "-R")
    if run(*fixed, "true").returncode:
        pytest.skip("this machine allows no fixed addresses")
    stepper = program("translate/single_step.c")
    idle, busy = (int(run(*fixed, stepper, path, n).stdout) for n in (0, 1))
    counted = [result("stat", "--", path, n, wrapper=fixed).metric("instructions") for n in (0, 1)]
    if not idle:
        pytest.skip("this machine allows no ptrace")
    assert counted[1] - counted[0] == busy - idle > 5000
