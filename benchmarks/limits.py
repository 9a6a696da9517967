"""What the limits cost a report: when they are kept, and when some must be measured first."""

import statistics
import sys
import tempfile
from pathlib import Path

from common import ROOT, Scoreboard, Word, compile_c, cpu_name, hwassay

TRIAD_ELEMENTS = (192 << 20) // 24
KEPT_ROUNDS = 15


def report_seconds(cache: str, argv: list[Word], rounds: int) -> float:
    environment = {"XDG_CACHE_HOME": cache}
    return statistics.median(
        hwassay("report", "--", *argv, env=environment).run.seconds for _ in range(rounds)
    )


def measuring_seconds(argv: list[Word]) -> float:
    """What the first report takes beyond later ones, if only L1's limit was kept before."""
    with tempfile.TemporaryDirectory() as cache:
        report_seconds(cache, ["true"], 1)
        return report_seconds(cache, argv, 1) - report_seconds(cache, argv, 3)


def main() -> int:
    board = Scoreboard()
    print(cpu_name())
    with tempfile.TemporaryDirectory() as folder:
        report_seconds(folder, ["true"], 1)
        kept_seconds = report_seconds(folder, ["true"], KEPT_ROUNDS)
        board.figure("ms for `report -- true`, limits kept", 1e3 * kept_seconds)
        traffic = compile_c(ROOT / "tests/programs/translate/traffic.c", Path(folder), "-O2")
        in_l1: list[Word] = [traffic, "triad", 500, 10**6]
        in_dram: list[Word] = [traffic, "triad", TRIAD_ELEMENTS, 30]
        board.figure("s more at first, for a triad in L1", measuring_seconds(in_l1))
        board.figure("s more at first, for a triad over 192 MiB", measuring_seconds(in_dram))
    return board.status()


if __name__ == "__main__":
    sys.exit(main())
