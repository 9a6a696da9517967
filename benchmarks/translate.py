#!/usr/bin/python3
"""What counting costs, against the native run and against cachegrind, and how good the model is.

Usage: benchmarks/translate.py [--torch PYTHON] [PART...] [PROGRAM...]
The parts are speed, whole, cachegrind, start, memory and traffic.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from common import HWASSAY, ROOT, Scoreboard, Word, compile_c, cpu_name, hwassay, need_program, run
from translate_whole import SHORT_PROCESSES, cases, short_processes

SOURCES = ROOT / "tests" / "programs" / "translate"
COUNT = ("--engine", "translate")
MODEL = (*COUNT, "-g", "MEM")
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
ROUNDS = 3
DRAM_ELEMENTS = 30_000_000

INTERPRETED = """
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
for _ in range({rounds}):
    counts = {{}}
    for i in range(200_000):
        key = str(i % 1000)
        counts[key] = counts.get(key, 0) + i
    fibonacci(26), sorted(counts.items())
"""

# Prints the peak of the process that runs it, and of that one's parent, in kB.
PEAKS = """
import os
for pid in os.getpid(), os.getppid():
    print(next(line.split()[1] for line in open(f"/proc/{pid}/status") if "VmHWM" in line))
"""


@dataclass(frozen=True)
class Workload:
    name: str
    argv: Sequence[Word]
    counting_target: float
    model_target: float
    short_argv: Sequence[Word]  # for cachegrind, which would take hours over the other


def workloads(folder: Path) -> list[Workload]:
    flags = ("-O3", "-march=native", "-mprefer-vector-width=512")
    loops = compile_c(SOURCES / "traffic.c", folder, *flags)
    (folder / "avx2").mkdir()
    narrow = compile_c(SOURCES / "traffic.c", folder / "avx2", "-O3", "-mavx2", "-mfma")
    dgemm = compile_c(SOURCES / "dgemm.c", folder, "-O2", "-lopenblas")
    python = need_program("python3")
    gzip = (need_program("gzip"), "-9", "-k", "-f", folder / "input")
    (folder / "input").write_bytes(Path(python).read_bytes())
    return [
        Workload("dgemm", (dgemm, 2000, 6), 1.1, 2.5, (dgemm, 600, 1)),
        Workload(
            "triad",
            (loops, "triad", DRAM_ELEMENTS, 60),
            1.05,
            1.25,
            (narrow, "triad", DRAM_ELEMENTS, 10),
        ),
        Workload("gzip", gzip, 1.25, 2.2, gzip),
        Workload(
            "L1", (loops, "triad", 1000, 10_000_000), 1.5, 6, (narrow, "triad", 1000, 1_000_000)
        ),
        Workload(
            "python3",
            (python, "-c", INTERPRETED.format(rounds=40)),
            1.7,
            5,
            (python, "-c", INTERPRETED.format(rounds=10)),
        ),
    ]


def cpu_seconds(*commands: Sequence[Word], rounds: int = ROUNDS) -> list[float]:
    """The least of each, taken in turn: a neighbour can only add time."""
    times = [[run(*argv, env=ONE_THREAD).cpu_seconds for argv in commands] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def stat(mode: Sequence[Word], argv: Sequence[Word]) -> list[Word]:
    return [HWASSAY, "stat", *mode, "--", *argv]


def speed(board: Scoreboard, chosen: list[Workload], folder: Path) -> None:
    for work in chosen:
        native, counting, model = cpu_seconds(
            work.argv, stat(COUNT, work.argv), stat(MODEL, work.argv)
        )
        board.ratio(f"{work.name}: counting", counting, native, "s", at_most=work.counting_target)
        board.ratio(f"{work.name}: cache model", model, native, "s", at_most=work.model_target)


def whole(board: Scoreboard, options: argparse.Namespace, folder: Path) -> None:
    def wall_seconds(argv: Sequence[Word]) -> tuple[float, float]:
        commands = argv, stat((), argv)
        times = [[run(*words).seconds for words in commands] for _ in range(options.rounds)]
        return min(native for native, _ in times), min(counted for _, counted in times)

    every = cases(folder, options.torch)
    named = [case for case in every if case.name in options.names]
    if "true" in options.names or not named:
        native, counted = wall_seconds(short_processes())
        added = 1e3 * (counted - native) / SHORT_PROCESSES
        board.figure("added to each short process, ms", added, at_most=5)
    for case in named if named or "true" in options.names else every:
        native, counted = wall_seconds(case.make_argv())
        board.ratio(f"{case.name}: all of stat", counted, native, "s", at_most=case.target)


def cachegrind(board: Scoreboard, chosen: list[Workload], folder: Path) -> None:
    peer: list[Word] = [need_program("valgrind"), "--tool=cachegrind", "--cache-sim=yes"]
    peer.append(f"--cachegrind-out-file={folder / 'profile'}")
    for work in chosen:
        theirs, ours = cpu_seconds(
            [*peer, *work.short_argv], stat(MODEL, work.short_argv), rounds=1
        )
        board.ratio(f"{work.name}: cachegrind over the model", theirs, ours, "s", at_least=5)


def start(board: Scoreboard, chosen: list[Workload], folder: Path) -> None:
    def milliseconds(argv: Sequence[Word]) -> float:
        return 1e3 * statistics.median(run(*argv).seconds for _ in range(30))

    for name, mode in (("counting", COUNT), ("cache model", MODEL)):
        total = milliseconds(stat(mode, ["/bin/true"]))
        board.figure(f"all of `stat -- true`, {name}, ms", total, at_most=20)
    if perf := shutil.which("perf"):
        board.figure("all of `perf stat -- true`, ms", milliseconds([perf, "stat", "/bin/true"]))


def memory(board: Scoreboard, chosen: list[Workload], folder: Path) -> None:
    def extra_mb(script: str) -> float:
        argv = (need_program("python3"), "-c", script + PEAKS)
        own = int(run(*argv).stdout.split()[0])
        return (sum(int(peak) for peak in run(*stat(MODEL, argv)).stdout.split()) - own) / 1e3

    threads = """
import threading
barrier = threading.Barrier(101)
for _ in range(100):
    threading.Thread(target=barrier.wait).start()
barrier.wait()
"""
    short, long = (extra_mb(INTERPRETED.format(rounds=rounds)) for rounds in (2, 20))
    board.figure("memory beyond python3's own, MB", short, at_most=64)
    board.ratio("the same over a run ten times as long", long, short, "MB", at_most=1.05)
    board.figure("for each live thread, MB", (extra_mb(threads) - extra_mb("")) / 100, at_most=2)


def traffic(board: Scoreboard, chosen: list[Workload], folder: Path) -> None:
    def dram_bytes(options: Sequence[Word], argv: Sequence[Word], function: str | None) -> float:
        result = hwassay("stat", *MODEL, *options, "--", *argv, env=ONE_THREAD)
        if function:
            return float(result.row("functions", function=function)["dram_bytes"])
        return float(result.row("metrics", metric="dram_bytes")["value"])

    loops = folder / "traffic"
    for case, size, expected in (
        ("triad", DRAM_ELEMENTS, 32 * DRAM_ELEMENTS),
        ("streaming", DRAM_ELEMENTS, 24 * DRAM_ELEMENTS),
        ("jacobi", 5000, 24 * 5000**2),
    ):
        found = dram_bytes((), (loops, case, size, 3), f"{case}_pass")
        board.ratio(
            f"{case}: over arithmetic", found, 3 * expected, "B", at_least=0.99, at_most=1.01
        )
    for name, argv, function in (
        ("dgemm", (folder / "dgemm", 2500, 1), None),
        ("random updates", (loops, "update", DRAM_ELEMENTS, 1), "update_pass"),
    ):
        sampled, unsampled = (dram_bytes(o, argv, function) for o in ((), ("--unsampled",)))
        board.ratio(f"{name}: over unsampled", sampled, unsampled, "B", at_least=0.9, at_most=1.1)


def main() -> int:
    parts: list[Callable[[Scoreboard, list[Workload], Path], None]]
    parts = [speed, cachegrind, start, memory, traffic]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch", type=Path, help="a Python that has PyTorch")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="of the part `whole`")
    parser.add_argument("names", nargs="*", help="parts and programs; all by default")
    options = parser.parse_args()
    named = [part for part in parts if part.__name__ in options.names]
    board = Scoreboard()
    print(cpu_name())
    with tempfile.TemporaryDirectory() as folder:
        if "whole" in options.names or not named:
            whole(board, options, Path(folder))
        if named or "whole" not in options.names:
            every = workloads(Path(folder))
            chosen = [work for work in every if work.name in options.names] or every
            for part in named or parts:
                part(board, chosen, Path(folder))
    return board.status()


if __name__ == "__main__":
    sys.exit(main())
