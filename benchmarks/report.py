#!/usr/bin/python3
"""What `report` costs over the native run, and how true its times and its traffic are."""

import argparse
import bisect
import functools
import json
import os
import re
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from common import HWASSAY, Result, Row, Scoreboard, Word, cpu_name, hwassay, need_program, run
from report_programs import PROGRAMS, Program, add_options, all_programs

PERF_HERTZ = 1999
NOTABLE_SHARE = 0.05
UNNAMED = "unnamed@"

# A ratio of traffic means nothing where there is next to none.
NOTABLE_BYTES_PER_SECOND = 1e9

# Prints the peaks of the process that runs it and of that one's parent, in kB.
PEAKS = """
import os, runpy, sys
sys.argv.pop(0)
runpy.run_path(sys.argv[0])
for pid in os.getpid(), os.getppid():
    print(next(line.split()[1] for line in open(f"/proc/{pid}/status") if "VmHWM" in line))
"""


@dataclass(frozen=True)
class Round:
    native_seconds: float
    native_samples: Counter[tuple[str, str]]
    report: Result


def first_rank(program: Program, command: str, *options: Word) -> Result:
    argv: tuple[Word, ...] = (HWASSAY, command, *options, "-o", "rank-%r.json", "--", *program.argv)
    finished = run(*program.launcher, *argv, env=program.env)
    return Result(json.loads(Path("rank-0.json").read_text()), finished)


@functools.cache
def link_address(path: Path) -> int:
    """What turns perf's offsets in a file into its addresses."""
    segments = run(need_program("readelf"), "-lW", path).stdout
    return int(re.findall(r"LOAD +\S+ +(\S+)", segments)[0], 16)


def perf_samples(program: Program) -> Counter[tuple[str, str]]:
    """By object and symbol, or by address where perf knows no symbol. Of the first rank."""
    perf = need_program("perf")
    record = f'{perf} record -qN -e cpu-clock:u -F {PERF_HERTZ} -o "perf-${{PMIX_RANK:-0}}" "$@"'
    run(*program.launcher, "sh", "-c", record, "sh", *program.argv, env=program.env)
    listing = run(perf, "report", "-i", "perf-0", "-q", "-F", "sample,dso,sym", "-t", "\t").stdout
    executable = Path(str(program.argv[0])).resolve()
    samples: Counter[tuple[str, str]] = Counter()
    for count, name, symbol in re.findall(
        r"^ *(\d+) *\t(.*?) *\t.*?\[\.\] (.*?) *$", listing, re.M
    ):
        if symbol.startswith("0x") and name == executable.name:
            symbol = hex(int(symbol, 16) + link_address(executable))
        samples[name, symbol] += int(count)
    return samples


def short_name(function: str) -> str:
    """Without what perf and hwassay spell differently: parameters, versions, types and aliases."""
    words = re.split(r"[(@]", function)[0].split() or [function]
    return words[-1].replace("memmove", "memcpy")


def native_times(samples: Counter[tuple[str, str]], functions: Sequence[Row]) -> Counter[str]:
    """Stripped code is known to perf by address, and to hwassay by the start of its function."""
    starts: dict[str, list[int]] = {}
    for row in functions:
        if row["function"].startswith(UNNAMED):
            bisect.insort(starts.setdefault(row["object"], []), int(row["function"][8:], 16))
    times: Counter[str] = Counter()
    for (name, symbol), count in samples.items():
        key = short_name(symbol)
        if symbol.startswith("0x") and name in starts:
            start = starts[name][bisect.bisect(starts[name], int(symbol, 16)) - 1]
            key = f"{name}+{start:#x}"
        times[key] += count
    return times


def key_of(row: Row) -> str:
    name: str = row["function"]
    return f"{row['object']}+{name[8:]}" if name.startswith(UNNAMED) else short_name(name)


def measure(program: Program) -> Round:
    native = run(*program.launcher, *program.argv, env=program.env)
    return Round(native.seconds, perf_samples(program), first_rank(program, "report"))


def judge_cost(board: Scoreboard, program: Program, rounds: Sequence[Round]) -> None:
    """Finding the causes has a budget of its own, and says what it took."""
    ours = min(
        each.report.run.seconds
        - each.report.document["run"]["conditions"].get("modelling_seconds", 0)
        for each in rounds
    )
    native = min(each.native_seconds for each in rounds)
    board.ratio(f"{program.name}: cost", ours, native, "s", at_most=program.targets.cost)


def judge_total(board: Scoreboard, program: Program, rounds: Sequence[Round]) -> None:
    rows = [
        each.report.row("metrics", region="total", pid=None, metric="seconds") for each in rounds
    ]
    ours = min(row["value"] for row in rows)
    native = min(each.native_seconds for each in rounds)
    spread = statistics.median(row["value_spread"] for row in rows)
    if not program.launcher:
        name = f"{program.name}: whole time"
        board.ratio(name, ours, native, "s", at_least=1 - spread, at_most=1 + spread)


def undisturbed(runs: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Each function's share of all the runs, of the fastest run's time. A host only slows a run."""
    totals = [sum(times.values()) for times in runs]
    scale = min(totals) / sum(totals)
    return {key: scale * sum(times.get(key, 0) for times in runs) for key in set().union(*runs)}


def derived_times(report: Result) -> dict[str, float]:
    times: dict[str, float] = defaultdict(float)
    for row in report.rows("profile"):
        if row["object"]:
            times[key_of(row)] += row["cpu_seconds"] or 0
    return times


def stated_spread(key: str, rounds: Sequence[Round]) -> float:
    spreads = [
        row.get("seconds_spread") or 0
        for each in rounds
        for row in [row for row in each.report.rows("profile") if key_of(row) == key][:1]
    ]
    return float(statistics.median(spreads or [0]))


def judge_functions(board: Scoreboard, program: Program, rounds: Sequence[Round]) -> None:
    native = undisturbed(
        [native_times(each.native_samples, each.report.rows("functions")) for each in rounds]
    )
    derived = undisturbed([derived_times(each.report) for each in rounds])
    allowed = program.targets.function_error
    notable = [key for key in native if native[key] >= NOTABLE_SHARE * sum(native.values())]
    covered = 0
    for key in sorted(notable, key=lambda key: -native[key]):
        ours, theirs = derived.get(key, 0), native[key] / PERF_HERTZ
        board.ratio(f"  {key[:40]}", ours, theirs, "s", at_least=1 - allowed, at_most=1 + allowed)
        covered += abs(ours - theirs) <= ours * stated_spread(key, rounds)
    board.ratio("  those within their spread", covered, len(notable), "functions", at_least=1)


def judge_traffic(board: Scoreboard, program: Program, report: Result) -> None:
    """On the functions that hold a notable share of the time."""
    whole = first_rank(program, "stat", "--engine=translate", "-g", "L2")
    total = sum(row["seconds"] for row in report.rows("profile"))
    for timed in report.rows("profile"):
        if timed["seconds"] < NOTABLE_SHARE * total or not timed["object"]:
            continue
        place = {"function": timed["function"], "object": timed["object"]}
        for ours, theirs in zip(
            report.rows("functions", **place), whole.rows("functions", **place), strict=False
        ):
            for level in ("l2_bytes", "l3_bytes", "dram_bytes"):
                if theirs[level] > NOTABLE_BYTES_PER_SECOND * timed["seconds"]:
                    name = f"  {key_of(timed)[:28]} {level}"
                    board.ratio(
                        name, ours[level] or 0, theirs[level], "B", at_least=0.95, at_most=1.05
                    )


def judge_memory(board: Scoreboard) -> None:
    def peaks_mb(rounds: int) -> float:
        argv = (need_program("python3"), "-c", PEAKS, PROGRAMS / "words.py", rounds)
        return sum(map(int, hwassay("report", "--", *argv).run.stdout.split())) / 1e3

    board.ratio(
        "memory over a run ten times as long", peaks_mb(400), peaks_mb(40), "MB", at_most=1.1
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of programs, or 'memory'; all by default")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--traffic", action="store_true", help="also run the full-time model")
    add_options(parser)
    options = parser.parse_args()
    board = Scoreboard()
    print(cpu_name())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for program in all_programs(options, Path(folder)):
            if options.names and program.name not in options.names:
                continue
            rounds = [measure(program) for _ in range(options.rounds)]
            judge_cost(board, program, rounds)
            judge_total(board, program, rounds)
            judge_functions(board, program, rounds)
            if options.traffic:
                judge_traffic(board, program, rounds[-1].report)
        if not options.names or "memory" in options.names:
            judge_memory(board)
    return board.status()


if __name__ == "__main__":
    sys.exit(main())
