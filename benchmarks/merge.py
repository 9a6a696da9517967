"""What `show` takes to merge many results, against Python's json, and to refuse a huge file.

Usage: merge.py
Each file is a real run of `stat`, with a few hundred functions, relabelled as a rank.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

from common import HWASSAY, Scoreboard, alternate, cpu_name, run, run_with_peak

DISTINCT_RUNS = 50
HUGE_BYTES = 100_000_000
BAD_INPUT = 2  # the exit status


def write_ranks(folder: Path, count: int, *options: str) -> list[Path]:
    texts = []
    for _ in range(DISTINCT_RUNS):
        run(HWASSAY, "stat", *options, "-o", folder / "one.json", "--", "ls", "/")
        texts.append((folder / "one.json").read_text())
    paths = [folder / f"{rank}.json" for rank in range(count)]
    for rank, path in enumerate(paths):
        path.write_text(texts[rank % DISTINCT_RUNS].replace('"rank": null', f'"rank": {rank}', 1))
    return paths


def parse_seconds(paths: list[Path]) -> float:
    started = time.perf_counter()
    for path in paths:
        json.loads(path.read_bytes())
    return time.perf_counter() - started


def merging(board: Scoreboard, name: str, paths: list[Path]) -> None:
    def seconds(count: int) -> float:
        return run(HWASSAY, "show", *paths[:count]).seconds

    small, large = alternate(lambda: seconds(1000), lambda: seconds(2000))
    size = f"{paths[0].stat().st_size / 1000:.0f} kB each"
    board.figure(f"{name}: seconds for 1,000 files", small, at_most=2, detail=size)
    board.ratio(f"{name}: 2,000 against 1,000", large, small, "s", at_most=2.3)
    board.ratio(f"{name}: against json.loads", small, parse_seconds(paths[:1000]), "s")
    few, many = (run_with_peak(HWASSAY, "show", *paths[:count])[1] for count in (500, 2000))
    board.ratio(f"{name}: memory, 2,000 against 500", many, few, "MB")


def refusing(board: Scoreboard, path: Path) -> None:
    path.write_text(f"[{'0,' * (HUGE_BYTES // 2)}0]")
    refused, megabytes = run_with_peak(HWASSAY, "show", path, status=BAD_INPUT)
    board.figure("refusing 100 MB of [0,0,...]: seconds", refused.seconds, at_most=2)
    board.figure("the same: MB", megabytes, at_most=500)


def main() -> int:
    board = Scoreboard()
    print(cpu_name())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        refusing(board, folder / "huge.json")
        for group in ((), ("-g", "MEM")):
            paths = write_ranks(folder, 2000, "--engine", "translate", *group)
            os.sync()  # or the kernel would write the files back while they are being merged
            merging(board, " ".join(["stat", *group]), paths)
    return board.status()


if __name__ == "__main__":
    sys.exit(main())
