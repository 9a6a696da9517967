#!/usr/bin/python3
"""How often `compare` and `diff` see a change that is not there, and one that is; and the page."""

import argparse
import importlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from common import (
    HWASSAY,
    ROOT,
    Row,
    Scoreboard,
    Word,
    compile_c,
    cpu_name,
    hwassay,
    need_program,
    run,
    running,
)

SWEEPS = 1000
MORE_SWEEPS = 1054  # 5% more time, since starting the process takes some too
REPEATS = 5

# Of the trials: 1 and 36 in 40.
MOST_FALSE = 1 / 40
FEWEST_FOUND = 36 / 40

# Copies memory in bursts of up to half a second, with shorter rests, until it is ended.
NEIGHBOUR = """
import random, time
block = bytearray(32 << 20)
while True:
    end = time.monotonic() + random.uniform(0, 0.5)
    while time.monotonic() < end:
        bytes(block)
    time.sleep(random.uniform(0, 0.25))
"""

# The loop over k moves outside that over j, so that both walk along rows.
COLUMN_WALK = re.compile(
    r"for \(j = i; j < _PB_M; j\+\+\)\s*\{(.*?;)\s*(for .*?\))(.*?;)(.*?)\}", re.S
)
ROW_WALK = r"{ OVER_J \1\n \2\n OVER_J \3\n OVER_J {\4} }".replace(
    "OVER_J", "for (j = i; j < _PB_M; j++)"
)

# How long the page took, from the start of loading to the first frame after its scripts.
READY_SCRIPT = """<script>requestAnimationFrame(() => setTimeout(() => {
document.title = performance.now(); }));</script>"""


def judged(command: str, *argv: Word) -> list[Row]:
    """The changes that a command calls real. Its status is 1 if one is a regression."""
    words = [str(word) for word in (HWASSAY, command, "-o", "judged.json", *argv)]
    process = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if process.returncode > 1:
        sys.exit(process.stderr.decode())
    tables = {t["id"]: t["rows"] for t in json.loads(Path("judged.json").read_text())["tables"]}
    rows = tables["speedup"] if command == "compare" else tables["changes"]
    return [row for row in rows if row["verdict"] in ("regression", "improvement")]


def diff_of_repeats(command: str, program: Path) -> list[Row]:
    for name in ("before.json", "after.json"):
        run(HWASSAY, command, f"--repeat={REPEATS}", "-o", name, "--", program, SWEEPS)
    return judged("diff", "before.json", "after.json")


def count_false(board: Scoreboard, name: str, trial: Callable[[], list[Row]], count: int) -> None:
    with running(sys.executable, "-c", NEIGHBOUR):
        alarms = [rows for rows in (trial() for _ in range(count)) if rows]
    figures = sorted({row.get("figure") or "seconds" for rows in alarms for row in rows})
    board.figure(
        f"{name}: unchanged, but called changed",
        len(alarms),
        at_most=MOST_FALSE * count,
        detail=f"of {count} {' '.join(figures)}",
    )


def count_found(board: Scoreboard, trial: Callable[[], list[Row]], count: int) -> None:
    slowdowns = [1 / row["speedup"] - 1 for _ in range(count) for row in trial()]
    found = [slowdown for slowdown in slowdowns if slowdown > 0]
    board.figure(
        "compare: 5% slower, and called so",
        len(found),
        at_least=FEWEST_FOUND * count,
        detail=f"of {count}, by {statistics.median(found or [0]):.1%}",
    )


def build_covariance(polybench: Path, name: str, source: str) -> Path:
    folder = Path(f"{name}-source")
    folder.mkdir()
    (folder / "covariance.c").write_text(source)
    includes = [f"-I{polybench / part}" for part in ("utilities", "datamining/covariance")]
    sources = folder / "covariance.c", polybench / "utilities/polybench.c"
    run(need_program("gcc"), "-O3", "-march=native", "-g", *includes, *sources, "-o", name)
    return Path.cwd() / name


def covariance(board: Scoreboard, polybench: Path) -> None:
    source = (polybench / "datamining/covariance/covariance.c").read_text()
    interchanged = COLUMN_WALK.sub(ROW_WALK, source)
    old = build_covariance(polybench, "old", source)
    new = build_covariance(polybench, "new", interchanged)
    result = hwassay("compare", "--", old, "--", new)
    first = result.rows("code_changes")[0]
    nearby = interchanged.splitlines()[(first["line"] or 1) - 1 :][:2]
    headline = result.document["summary"][0]
    board.figure(
        "covariance: speed-up first", headline.startswith("Faster"), at_least=1, detail=headline
    )
    board.figure(
        "covariance: its loop first",
        first["kind"] == "loop" and "data[k][i] * data[k][j]" in "".join(nearby),
        at_least=1,
        detail=f"{first['place']}: {first['why']}",
    )


def ready_seconds(path: Path) -> float:
    """The median of five loads, in the browser of the page's tests."""
    sys.path.append(str(ROOT / "tests/e2e"))
    times = []
    with importlib.import_module("browser").chromium() as browser:
        for _ in range(5):
            browser.open(path)
            while not (title := browser.driver.title)[0].isdigit():
                time.sleep(0.05)
            times.append(float(title) / 1000)
    return statistics.median(times)


def page(board: Scoreboard, lulesh: Path) -> None:
    path = Path.cwd() / "report.html"
    run(HWASSAY, "report", "-o", path, "--", lulesh, "-s", 30, "-i", 100)
    board.figure("LULESH's page: MB", path.stat().st_size / 1e6, at_most=3)
    path.write_bytes(path.read_bytes() + READY_SCRIPT.encode())
    board.figure("LULESH's page: seconds until it is ready", ready_seconds(path), at_most=1)


def main() -> int:
    parts = ("compare", "stat", "report", "found")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=f"{', '.join(parts)} or none")
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--option", action="append", default=[], help="one more for compare")
    parser.add_argument("--polybench", type=Path, help="the sources of PolyBench/C 4.2")
    parser.add_argument("--lulesh", type=Path, help="LULESH, built with -g")
    options = parser.parse_args()
    polybench = options.polybench and options.polybench.resolve()
    lulesh = options.lulesh and options.lulesh.resolve()
    board = Scoreboard()
    print(cpu_name())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if lulesh:
            page(board, lulesh)
        # The neighbour must share the programs' CPU.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        if polybench:
            covariance(board, polybench)
        program = compile_c(ROOT / "benchmarks/programs/sweeps.c", Path(folder), "-O2", "-g")

        def compare(sweeps: int) -> list[Row]:
            return judged("compare", *options.option, "--", program, SWEEPS, "--", program, sweeps)

        trials: dict[str, Callable[[], list[Row]]] = {
            "compare": lambda: compare(SWEEPS),
            "stat": lambda: diff_of_repeats("stat", program),
            "report": lambda: diff_of_repeats("report", program),
        }
        for name in (name for name in trials if name in options.parts):
            count_false(board, name, trials[name], options.trials)
        if "found" in options.parts:
            count_found(board, lambda: compare(MORE_SWEEPS), options.trials)
    return board.status()


if __name__ == "__main__":
    sys.exit(main())
