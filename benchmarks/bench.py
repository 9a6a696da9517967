"""CPU bandwidth and arithmetic against likwid-bench and a plain loop, and the time that they take.

Usage: bench.py [--rounds N] [--cpu N] [--plain PROGRAM] [PART...]

The parts are L1, L2, DRAM, fma, plain, time and limits. Each comparison first tries every kernel of
likwid-bench that could win, and then alternates the best with hwassay on one CPU. likwid-bench
averages over whatever disturbs it, so its runs are kept short and each tool's best round counts.
Run it on an idle machine: load flatters hwassay, which filters disturbances out.
"""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from common import HWASSAY, Scoreboard, compile_c, cpu_name, hwassay, need_program, run

PARTS = ("L1", "L2", "DRAM", "fma", "plain", "time", "limits")
LEVEL = 0.98
PEER_SECONDS = 0.1
FEWEST_PASSES = 5

# {} is the instruction set. Non-temporal stores can only win in DRAM.
PEER_KERNELS = {
    "load": ["load_{}"],
    "copy": ["copy_{}", "copy_mem_{}"],
    "triad": ["stream_{}_fma", "stream_mem_{}_fma", "stream_mem_avx512"],
}


@dataclass(frozen=True)
class Setting:
    likwid: str
    known: frozenset[str]
    isas: tuple[str, ...]
    sizes: dict[str, int]
    cpu: int
    rounds: int

    def peer(
        self, kernel: str, size: int, rate: float, label: str = "MByte/s", *, imitated: bool = False
    ) -> float:
        """`rate` is about the bytes a second to expect, and sets the length of the run."""
        passes = max(FEWEST_PASSES, round(PEER_SECONDS * rate / size))
        tool = (HWASSAY, "as", "likwid-bench") if imitated else (self.likwid,)
        output = run(*tool, "-t", kernel, "-w", f"N:{size}B:1", "-i", passes).stdout
        found = re.search(rf"^{label}:\s+(\S+)", output, re.MULTILINE)
        if not found:
            sys.exit(f"likwid-bench printed no {label}:\n{output}")
        return 1e6 * float(found[1])

    def candidates(self, patterns: list[str]) -> list[str]:
        return sorted(
            {pattern.format(isa) for pattern in patterns for isa in self.isas} & self.known
        )


def survey(cpu: int, rounds: int) -> Setting:
    likwid = need_program("likwid-bench")
    known = {line.partition(" ")[0] for line in run(likwid, "-a").stdout.splitlines()}
    runnable = {row["isa"] for row in hwassay("bench", "--list").rows("isas", runs_here=True)}
    if "avx2" not in runnable:
        sys.exit("this benchmark needs AVX2")
    if "avx512" not in runnable:
        known = {name for name in known if "avx512" not in name}
    sweep = hwassay("bench", "sweep", "--size", "4k")
    caches = {row["level"]: row["working_set"] for row in sweep.rows("cache_sizes")}
    sizes = {
        "L1": caches["L1"] // 2,
        "L2": caches["L2"] // 4,
        "DRAM": max(10**9, 5 * caches.get("L3", 0)),
    }
    return Setting(likwid, frozenset(known), ("avx", "avx512"), sizes, cpu, rounds)


def contest(
    setting: Setting, ours: Callable[[], float], peer: Callable[[str], float], names: list[str]
) -> tuple[float, float, str]:
    """Our best, the peer's best, and its kernel. Its second kernel gets one more chance."""
    rates = {name: peer(name) for name in names}
    best = 0.0
    for turn in range(setting.rounds):
        best = max(best, ours())
        ranked = sorted(rates, key=lambda name: -rates[name])
        name = ranked[min(len(ranked) - 1, 1 if turn == 0 else 0)]
        rates[name] = max(rates[name], peer(name))
    winner = max(rates, key=lambda name: rates[name])
    return best, rates[winner], winner


def our_bandwidth(kernel: str, size: int) -> float:
    result = hwassay("bench", kernel, "--size", size, "--threads", 1)
    return float(result.row("bandwidth", winner=True)["bytes_per_second"])


def compare_bandwidth(setting: Setting, level: str, kernel: str, board: Scoreboard) -> None:
    size = setting.sizes[level]
    names = setting.candidates(PEER_KERNELS[kernel])
    if level != "DRAM":
        names = [name for name in names if "_mem" not in name]
    elif kernel != "load":
        names = [name for name in names if "_mem" in name or "512" in name or len(names) < 3]
    rate = our_bandwidth(kernel, size)
    ours, peer, name = contest(
        setting,
        lambda: our_bandwidth(kernel, size),
        lambda name: setting.peer(name, size, rate),
        names,
    )
    board.ratio(f"{level} {kernel} / {name}", ours / 1e9, peer / 1e9, "GB/s", at_least=LEVEL)
    unfiltered = max(setting.peer(name, size, rate, imitated=True) for _ in range(setting.rounds))
    board.ratio("  the same kernel by `as likwid-bench`", unfiltered / 1e9, peer / 1e9, "GB/s")


def compare_fma(setting: Setting, board: Scoreboard) -> None:
    def ours() -> float:
        result = hwassay("bench", "flops", "--threads", 1, "--precision", "fp64")
        return float(max(row["flops_per_second"] for row in result.rows("flops", kernel="fma")))

    bytes_per_second = ours() * 8 / 30
    best, peer, name = contest(
        setting,
        ours,
        lambda name: setting.peer(name, setting.sizes["L1"], bytes_per_second, "MFlops/s"),
        setting.candidates(["peakflops_{}_fma"]),
    )
    board.ratio(f"FMA / {name}", best / 1e9, peer / 1e9, "GFLOP/s", at_least=LEVEL)


def compare_plain(setting: Setting, program: Path | None, board: Scoreboard) -> None:
    size = setting.sizes["DRAM"]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).with_name("plain_triad.c")
        plain = program or compile_c(source, Path(folder), "-O3")
        ours, peer, _ = contest(
            setting,
            lambda: our_bandwidth("triad", size),
            lambda _: float(run(plain, size).stdout),
            ["plain"],
        )
    target = 1.25 if "AMD" in cpu_name() else None
    board.ratio("DRAM triad / gcc -O3", ours / 1e9, peer / 1e9, "GB/s", at_least=target)


def compare_time(setting: Setting, board: Scoreboard) -> None:
    """Both tools with their default length of run. hwassay's time is its median."""
    for level, most in (("L1", 0.1), ("DRAM", 0.5)):
        size = setting.sizes[level]
        peer = run(setting.likwid, "-t", "stream_avx_fma", "-w", f"N:{size}B:1").seconds
        times = [hwassay("bench", "triad", "-s", size, "-t", 1).run.seconds for _ in range(3)]
        board.ratio(f"wall time of {level} triad", sorted(times)[1], peer, "s", at_most=most)


def check_limits(allowed: set[int], board: Scoreboard) -> None:
    os.sched_setaffinity(0, sorted(allowed)[:2])
    result = hwassay("bench")
    fma = result.rows("flops", kernel="fma", threads=1)
    load = result.row("bandwidth", kernel="load", level="L1", threads=1)
    widest = max(fma, key=lambda row: row["flops_per_second"])
    rows = result.rows("flops") + result.rows("bandwidth")
    above = [row for row in rows if "above the known" in (row.get("share_of_peak_note") or "")]
    board.figure("FMA, share of the peak a cycle", widest["share_of_peak"] or 0, at_least=0.97)
    board.figure("L1 load, share of the peak a cycle", load["share_of_peak"] or 0, at_least=0.95)
    board.figure("figures above the peak", len(above), at_most=0)
    marked = sum(row["disturbed"] for row in rows)
    board.figure("rows that are marked as disturbed", marked, detail=f"of {len(rows)}")
    board.figure("seconds for the limits, on 1 and 2 CPUs", result.run.seconds, at_most=20)


def main() -> int:
    allowed = os.sched_getaffinity(0)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cpu", type=int, default=max(allowed), choices=sorted(allowed))
    parser.add_argument("--plain", type=Path, help="plain_triad.c, built where there is a gcc")
    arguments = parser.parse_args()
    if set(arguments.parts) - set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")

    print(f"{cpu_name()}; load average {os.getloadavg()[0]:.1f}", flush=True)
    setting = survey(arguments.cpu, arguments.rounds)
    board = Scoreboard()
    for part in arguments.parts or PARTS:
        os.sched_setaffinity(0, {setting.cpu})
        if part in setting.sizes:
            for kernel in PEER_KERNELS:
                compare_bandwidth(setting, part, kernel, board)
        elif part == "fma":
            compare_fma(setting, board)
        elif part == "plain":
            compare_plain(setting, arguments.plain, board)
        elif part == "time":
            compare_time(setting, board)
        else:
            check_limits(allowed, board)
    return board.status()


if __name__ == "__main__":
    sys.exit(main())
