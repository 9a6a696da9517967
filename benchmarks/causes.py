"""The model of causes against measured times, built-in causes, real changes and llvm-mca."""

import argparse
import fnmatch
import math
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from common import ROOT, Result, Row, Scoreboard, Word, hwassay, need_program, run

SOURCES = ROOT / "benchmarks" / "loops"
FLAGS = (
    *("-O2", "-g", "-march=native", "-mprefer-vector-width=512", "-fopenmp-simd"),
    *("-fno-math-errno", "-D_GNU_SOURCE", "-pthread", "-lz", "-lm"),
)

# The method was tuned on these kernels, LULESH and benchmarks/loops/*.c, and then frozen.
TUNED_POLYBENCH = (
    *("2mm", "adi", "covariance", "doitgen", "durbin", "fdtd-2d", "floyd-warshall", "gemm"),
    *("gramschmidt", "heat-3d", "jacobi-2d", "nussinov", "seidel-2d", "symm", "syrk", "trmm"),
)
LULESH_ARGUMENTS = ("-s", "30", "-i", "60", "-q")
LULESH_FUNCTIONS = 4
RUN_SECONDS = 0.2
PAIR_ROUNDS = 3
ONE_THREAD = {"OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Case:
    name: str
    command: tuple[Word, ...]
    held_out: bool
    function: str  # or "hottest", or "total" for time in the kernel
    has_passes: bool = False
    cause: str = ""
    remedy: str = ""
    after: str = ""
    rank: int = 0  # among the hottest functions


@dataclass
class Outcome:
    """Seconds are for one pass."""

    case: Case
    passes: int = 1
    measured: float = math.inf  # the quietest of the native runs
    modelled: list[float] = field(default_factory=list)
    peer: float = math.nan
    top_causes: list[str] = field(default_factory=list)
    unqualified: list[float] = field(default_factory=list)  # modelled, with no `unexplained`
    gains: list[float] = field(default_factory=list)
    measured_gain: float = math.nan
    is_advised: bool = False
    cost_seconds: float = 0
    hot_loops: int = 1

    def command(self) -> tuple[Word, ...]:
        return (*self.case.command, self.passes) if self.case.has_passes else self.case.command

    def ratio(self) -> float:
        return statistics.median(self.modelled) / self.measured

    def error(self) -> float:
        """No figure is as bad as a figure of zero."""
        return abs(self.ratio() - 1)

    def is_silently_off(self) -> bool:
        return any(not 0.5 <= seconds / self.measured <= 2 for seconds in self.unqualified)

    def gain(self) -> float:
        return statistics.median(self.gains)


def own_cases(folder: Path, sources: Path, *, held_out: bool) -> list[Case]:
    program = folder / sources.name
    files = sorted({*sources.glob("*.c"), SOURCES / "main.c"})
    run(need_program("gcc"), *files, "-o", program, *FLAGS)
    return [
        Case(name, (program, name), held_out, function, True, cause, remedy, after)
        for line in run(program).stdout.splitlines()
        for name, cause, remedy, after, function in [line.split("\t")]
    ]


def fetched_cases(polybench: Path | None, lulesh: Path | None) -> list[Case]:
    kernels = sorted(polybench.iterdir()) if polybench else []
    return [
        Case(f"polybench/{path.name}", (path,), path.name not in TUNED_POLYBENCH, "hottest")
        for path in kernels
    ] + [
        Case(f"lulesh/{rank + 1}", (lulesh, *LULESH_ARGUMENTS), False, "hottest", rank=rank)
        for rank in range(LULESH_FUNCTIONS)
        if lulesh
    ]


def time_natively(outcome: Outcome) -> str:
    """Returns the function. A pass that is all one function times itself; others are sampled."""
    case = outcome.case
    pass_seconds = float(run(*case.command).stdout) if case.has_passes else math.inf
    if case.has_passes and not outcome.modelled:
        outcome.passes = math.ceil(RUN_SECONDS / pass_seconds)
    if case.function in (case.name, "total"):
        outcome.measured = min(outcome.measured, pass_seconds)
        return case.function
    timed = hwassay("report", "--time-only", "--", *outcome.command(), env=ONE_THREAD)
    rows = [row for row in timed.rows("profile") if row["object"]]
    if case.function != "hottest":
        rows = [row for row in rows if row["function"] == case.function]
    outcome.measured = min(outcome.measured, rows[case.rank]["seconds"] / outcome.passes)
    return str(rows[case.rank]["function"])


def loop_body(loop: Row, program: Word) -> str:
    """Up to the last branch back to its head, as AT&T assembly with no branch targets."""
    libraries = re.findall(r"=> (\S+)", run("ldd", program).stdout)
    paths = [Path(path).resolve() for path in (str(program), *libraries)]
    path = next(path for path in paths if path.name == loop["object"])
    head = int(loop["offset"], 16)
    listing = run(
        *(need_program("objdump"), "-D", "-b", "binary", "-m", "i386:x86-64", "--no-show-raw-insn"),
        *(f"--start-address={head}", f"--stop-address={head + 8192}", path),
    ).stdout
    lines = [line.partition("#")[0] for line in re.findall(r"^ *\w+:\t(.*)$", listing, re.M)]
    ends = [i for i, line in enumerate(lines) if re.match(rf"j\w+ +{head:#x}\s*$", line)]
    body = (line for line in lines[: max(ends, default=0) + 1] if "nop" not in line)
    return "\n".join(re.sub(r"^(j\w+|call) +0x\w+", r"\1 .", line) for line in body)


def peer_seconds(report: Result, row: Row, program: Word, mca: list[str]) -> float:
    """llvm-mca's pace for the hottest loop, over all the function's instructions."""
    loops = report.rows("loops", function=row["function"])
    hertz = report.document["run"]["conditions"].get("model_hertz")
    if not loops or not hertz:
        return math.nan
    body = loop_body(loops[0], program)
    printed = subprocess.run(mca, input=body, capture_output=True, text=True, check=False).stdout
    found = re.search(r"Instructions: +(\d+)\nTotal Cycles: +(\d+)", printed)
    return row["instructions"] * int(found[2]) / int(found[1]) / hertz if found else math.nan


def read_gain(outcome: Outcome, report: Result, function: str) -> None:
    """A change that is not advised is predicted to gain nothing."""
    advised = report.rows("remedies", function=function, remedy=outcome.case.remedy)
    outcome.is_advised |= bool(advised)
    outcome.gains.append((advised[0]["gain"] or math.inf) if advised else 1)


def read_cost(outcome: Outcome, report: Result) -> None:
    outcome.cost_seconds = report.document["run"]["conditions"].get("modelling_seconds", 0)
    hot = {(row["function"], row["loop"]) for row in report.rows("causes") if row["loop"]}
    outcome.hot_loops = max(len(hot), 1)


def examine(case: Case, runs: int, mca: list[str]) -> Outcome:
    outcome = Outcome(case)
    function = time_natively(outcome)
    for index in range(runs if case.cause else 1):
        report = hwassay("report", "--", *outcome.command(), env=ONE_THREAD)
        row = next(iter(report.rows("roofline", function=function, region=None)), {})
        causes = [cause["cause"] for cause in report.rows("causes", function=function, loop=None)]
        outcome.modelled.append((row.get("modelled_seconds") or 0) / outcome.passes)
        outcome.top_causes.append(causes[0] if causes else "none")
        if "unexplained" not in causes:
            outcome.unqualified.append(outcome.modelled[-1])
        read_gain(outcome, report, function)
        if index == 0 and row:
            outcome.peer = peer_seconds(report, row, case.command[0], mca) / outcome.passes
            read_cost(outcome, report)
    if case.function == case.name:  # again, since a neighbour can slow one moment by half
        time_natively(outcome)
    is_wrong = case.cause and set(outcome.top_causes) != {case.cause}
    print(
        f"  {case.name:<26} model {outcome.ratio():5.2f}"
        f"  llvm-mca {outcome.peer / outcome.measured:5.2f}  {' '.join(outcome.top_causes)}"
        f"{f'  NOT {case.cause}' if is_wrong else ''}",
        flush=True,
    )
    if case.after:
        examine_pair(outcome)
    return outcome


def judge_times(board: Scoreboard, label: str, outcomes: list[Outcome]) -> None:
    timed = [outcome for outcome in outcomes if outcome.case.function != "total"]
    if not timed:
        return
    errors = [outcome.error() for outcome in timed]
    silent = [o.case.name for o in timed if o.is_silently_off()]
    count = f"{len(timed)} loops"
    board.figure(f"{label}: median error", statistics.median(errors), at_most=0.1, detail=count)
    board.figure(f"{label}: within 25%", statistics.mean(e <= 0.25 for e in errors), at_least=0.85)
    board.figure(f"{label}: off by 2, unsaid", len(silent), at_most=0, detail=" ".join(silent))
    if both := [outcome for outcome in timed if outcome.peer > 0]:
        board.ratio(
            f"{label}: error over llvm-mca's",
            statistics.median(outcome.error() for outcome in both),
            statistics.median(abs(outcome.peer / outcome.measured - 1) for outcome in both),
            f"on {len(both)} loops",
            at_most=1 / 3,
        )


def judge_causes(board: Scoreboard, label: str, outcomes: list[Outcome]) -> None:
    if built := [outcome for outcome in outcomes if outcome.case.cause]:
        right = sum(set(outcome.top_causes) == {outcome.case.cause} for outcome in built)
        detail = f"{right} of {len(built)}"
        board.figure(
            f"{label}: top cause, every run", right / len(built), at_least=0.95, detail=detail
        )


def measure_gain(before: Outcome) -> float:
    """The quietest of runs in turn. A gain of the whole program includes its start."""
    program = before.case.command[0]

    def seconds(name: str) -> float:
        if before.case.function == "total":
            return run(program, name, before.passes).seconds
        return float(run(program, name).stdout)

    times = [(seconds(before.case.name), seconds(before.case.after)) for _ in range(PAIR_ROUNDS)]
    return min(old for old, _ in times) / min(new for _, new in times)


def examine_pair(before: Outcome) -> None:
    before.measured_gain = measure_gain(before)
    print(
        f"  {before.case.name:<26} gain  {before.gain():5.2f}  measured {before.measured_gain:5.2f}"
        f"  {before.case.remedy}, {'advised' if before.is_advised else 'not advised'}",
        flush=True,
    )


def judge_gains(board: Scoreboard, label: str, outcomes: list[Outcome]) -> None:
    if pairs := [outcome for outcome in outcomes if outcome.case.after]:
        near = sum(abs(pair.gain() / pair.measured_gain - 1) <= 0.3 for pair in pairs)
        slower = [pair.case.name for pair in pairs if pair.is_advised and pair.measured_gain < 1]
        detail = f"{near} of {len(pairs)}"
        board.figure(f"{label}: gains within 30%", near / len(pairs), at_least=0.8, detail=detail)
        board.figure(
            f"{label}: advised, but slower", len(slower), at_most=0, detail=" ".join(slower)
        )


def judge_cost(board: Scoreboard, outcomes: list[Outcome]) -> None:
    each = [outcome.cost_seconds / outcome.hot_loops for outcome in outcomes]
    longest = max(outcome.cost_seconds for outcome in outcomes)
    detail = f"at most {max(each):.2f}"
    board.figure("seconds a hot loop, median", statistics.median(each), at_most=0.15, detail=detail)
    board.figure("seconds in a run, at most", longest, at_most=1)


def judge(board: Scoreboard, outcomes: list[Outcome]) -> None:
    for label, wanted in (("tuned", [False]), ("held out", [True]), ("all", [False, True])):
        chosen = [outcome for outcome in outcomes if outcome.case.held_out in wanted]
        judge_times(board, label, chosen)
        judge_causes(board, label, chosen)
        judge_gains(board, label, chosen)
    judge_cost(board, outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["*"], help="shell patterns for the loops")
    parser.add_argument("--set", choices=("tuned", "held-out"), help="only these loops")
    parser.add_argument("--runs", type=int, default=3, help="of each kernel with a built-in cause")
    parser.add_argument("--polybench", type=Path, help="a folder of built kernels, with symbols")
    parser.add_argument("--lulesh", type=Path, help="the built program")
    parser.add_argument("--mca", default="llvm-mca -mcpu=native", help="the peer's command")
    parser.add_argument("--jobs", type=int, default=1, help="loops at once, on a large machine")
    options = parser.parse_args()
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        cases = [
            *own_cases(Path(folder), SOURCES, held_out=False),
            *own_cases(Path(folder), SOURCES / "held_out", held_out=True),
            *fetched_cases(options.polybench, options.lulesh),
        ]
        pending = [
            pool.submit(examine, case, options.runs, options.mca.split())
            for case in cases
            if any(fnmatch.fnmatch(case.name, pattern) for pattern in options.names)
            and options.set in (None, "held-out" if case.held_out else "tuned")
        ]
    judge(board, [each.result() for each in pending])
    return board.status()


if __name__ == "__main__":
    sys.exit(main())
