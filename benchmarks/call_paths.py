"""Call paths: what native sampling costs, how many paths are whole, and whether memory stays flat.

Usage: call_paths.py [cost | wholeness | memory]...
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from common import (
    ROOT,
    Result,
    Scoreboard,
    Word,
    alternate,
    compile_c,
    cpu_name,
    hwassay,
    need_program,
    run,
)

SAMPLES = ROOT / "tests" / "programs" / "sample"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
BROKEN = ("[stack cut]", "[unknown callers]", "[unknown path]", "[unknown]", "[jit]")
QUERY = (
    "with recursive c(x) as (select 1 union all select x+1 from c where x<{}) select sum(x) from c"
)
NUMPY = "import numpy\na = numpy.ones((1500, 1500))\nfor _ in range(8): a @ a"
INTERPRETED = "def f(n): return n if n < 2 else f(n - 1) + f(n - 2)\nf(35)"
MEGABYTE = 1e6


def programs(folder: Path) -> dict[str, list[Word]]:
    run(need_program("javac"), "-d", folder, SAMPLES / "Crunch.java")
    return {
        "sqlite3": [need_program("sqlite3"), ":memory:", QUERY.format(6000000)],
        "Python": [need_program("python3"), "-c", INTERPRETED],
        "NumPy": [need_program("python3"), "-c", NUMPY],
        "Java": [need_program("java"), "-cp", folder, "Crunch"],
        "g++": [need_program("g++"), "-O2", "-c", SAMPLES / "solver.cpp", "-o", folder / "o"],
    }


def time_only(*argv: Word) -> Result:
    return hwassay("report", "--time-only", "--", *argv, env=ONE_THREAD)


def perf_seconds(folder: Path, argv: list[Word]) -> float:
    perf, data = need_program("perf"), folder / "perf.data"
    options = ("-F499", "-ecpu-clock", "--call-graph=dwarf,49152", "--no-buildid-cache")
    recorded = run(perf, "record", *options, "-o", data, *argv, env=ONE_THREAD)
    return recorded.seconds + run(perf, "report", "-i", data, "--stdio", "--no-inline").seconds


def own_share(argv: list[Word]) -> float:
    """Of a core, while the program runs. A machine's changing pace hardly moves it."""
    result = time_only("sh", "-c", '"$@" >/dev/null; cat /proc/$PPID/schedstat', "sh", *argv)
    return int(result.run.stdout.split()[0]) * 1e-9 / result.run.seconds


def cost_of(board: Scoreboard, folder: Path, name: str, argv: list[Word]) -> None:
    ours, alone = alternate(
        lambda: time_only(*argv).run.seconds, lambda: run(*argv, env=ONE_THREAD).seconds
    )
    board.ratio(f"{name}: --time-only over native", ours, alone, "s")
    board.ratio(f"{name}: over perf record and report", ours, perf_seconds(folder, argv), "s")
    board.figure(f"{name}: hwassay's own share of a core", own_share(argv))


def cost(board: Scoreboard, folder: Path) -> None:
    for name, argv in programs(folder).items():
        if name in ("sqlite3", "Python", "NumPy"):
            cost_of(board, folder, name, argv)


def whole_share(result: Result) -> float:
    rows = [row for row in result.rows("call_paths") if "[waiting" not in row["path"]]
    whole = [row for row in rows if not any(mark in row["path"] for mark in BROKEN)]
    return float(sum(row["seconds"] for row in whole) / sum(row["seconds"] for row in rows))


def wholeness(board: Scoreboard, folder: Path) -> None:
    for name, argv in programs(folder).items():
        board.figure(f"{name}: CPU time on whole, named paths", whole_share(time_only(*argv)))


def peak_megabytes(paths: Path, rounds: int) -> float:
    """Asked of /proc, since a child's own figure starts at the size of this script."""
    scenes = "recursion dozes touches inlining " * rounds
    result = time_only("sh", "-c", f"{paths} {scenes}; grep VmHWM /proc/$PPID/status")
    return int(result.run.stdout.split()[1]) * 1024 / MEGABYTE


def memory(board: Scoreboard, folder: Path) -> None:
    paths = compile_c(SAMPLES / "paths.c", folder, "-O2", "-g", "-pthread")
    short, long = (peak_megabytes(paths, rounds) for rounds in (6, 60))
    board.ratio("memory of a run ten times as long", long, short, "MB", at_most=1.1)


def main() -> int:
    parts: dict[str, Callable[[Scoreboard, Path], None]] = {
        "cost": cost,
        "wholeness": wholeness,
        "memory": memory,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=" | ".join(parts))
    board = Scoreboard()
    print(cpu_name())
    with tempfile.TemporaryDirectory() as folder:
        for name in parser.parse_args().parts or parts:
            parts[name](board, Path(folder))
    return board.status()


if __name__ == "__main__":
    sys.exit(main())
