"""top: what it reads in real programs, what it costs them, and what it takes itself.

Usage: top.py [--everything] [readings | slowdown | switching | crowd | churn]...

It watches only the processes that it starts. With --everything, `crowd` and `churn` leave out -p,
so run them in a PID namespace of their own: unshare --pid --fork --mount-proc.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from common import (
    HWASSAY,
    ROOT,
    Row,
    Scoreboard,
    Word,
    alternate,
    compile_c,
    cpu_name,
    hwassay,
    need_program,
    run_with_peak,
    running,
)

# The kernel, the flag that it needs, the share that it should fill, and whether it is fused.
LIKWID_KERNELS = [
    ("stream", "sse2", "scalar_share", False),
    ("stream_sse", "sse2", "simd128_share", False),
    ("stream_avx", "avx", "simd256_share", False),
    ("stream_avx_fma", "fma", "simd256_share", True),
    ("stream_avx512_fma", "avx512f", "simd512_share", True),
]
FLOAT_SHARES = ["scalar_share", "simd128_share", "simd256_share", "simd512_share", "amx_share"]
INTEGER_LOOP = "x = 0\nwhile True: x = (x * 31 + 7) % 1000003"
INTERVAL_SECONDS = 2
MEGABYTE = 1e6


@dataclass
class Bench:
    board: Scoreboard
    folder: Path
    work: Path
    everything: bool

    def choose(self, pids: Sequence[int]) -> list[str]:
        return [] if self.everything else ["-p", ",".join(map(str, pids))]

    def perf_record(self, pid: int) -> list[Word]:
        perf = [need_program("perf"), "record", "-F99", "-ecpu-clock:u", "--no-buildid-cache"]
        return [*perf, "-o", self.folder / "perf.data", "-p", pid]


def reading(*argv: Word, settle_seconds: float = 0.3) -> Row:
    with running(*argv) as process:
        time.sleep(settle_seconds)
        return hwassay("top", "-p", process.pid, "--duration", "3s").row("processes")


def readings(bench: Bench) -> None:
    flags = Path("/proc/cpuinfo").read_text().split()
    likwid = need_program("likwid-bench")
    for kernel, _, share, fused in (each for each in LIKWID_KERNELS if each[1] in flags):
        row = reading(likwid, "-t", kernel, "-w", "N:20kB:1", "-i", 10**9, settle_seconds=1.5)
        right = row[share] * (row["fma_share"] if fused else 1 - row["fma_share"])
        detail = f"widest {row['widest']}, {row['samples']} samples"
        bench.board.figure(f"{kernel}: read rightly", right, at_least=0.9, detail=detail)
    without_arithmetic: dict[str, list[Word]] = {
        "gzip": ["sh", "-c", f"exec {need_program('gzip')} </dev/urandom"],
        "memcpy": [bench.work, "memcpy"],
    }
    for name, argv in without_arithmetic.items():
        row = reading(*argv)
        detail = f"widest {row['widest']}, moves {row['simd_move_share']:.2f}"
        floats = sum(row[share] for share in FLOAT_SHARES)
        bench.board.figure(f"{name}: floating point", floats, at_most=0, detail=detail)
    row = reading(need_program("python3"), "-c", INTEGER_LOOP)
    simd = sum(row[share] for share in [*FLOAT_SHARES, "integer_simd_share", "simd_move_share"])
    bench.board.figure("Python integer loop: any SIMD", simd, at_most=0.02)


def slowdown(bench: Bench, rounds: int = 5) -> None:
    """Each turn lasts an interval, and so holds one probe of the target's CPU."""
    program = compile_c(ROOT / "benchmarks/programs/interrupted.c", bench.folder, "-O2")
    with running(program, output=subprocess.PIPE) as target:
        os.sched_setaffinity(target.pid, {max(os.sched_getaffinity(0))})
        watchers: dict[str, list[Word]] = {
            "alone": ["cat"],
            "top": [HWASSAY, "top", "-p", target.pid],
            "top --ptrace": [HWASSAY, "top", "-p", target.pid, "--ptrace"],
            "perf record -F 99": bench.perf_record(target.pid),
        }
        lost: dict[str, list[float]] = {name: [] for name in watchers}
        assert target.stdin and target.stdout
        for name, argv in [*watchers.items()] * rounds:
            with running(*argv):
                time.sleep(0.3)
                print(INTERVAL_SECONDS, file=target.stdin, flush=True)
                lost[name].append(float(target.stdout.readline()))
    alone = statistics.median(lost.pop("alone"))
    if alone > 0.05:
        sys.exit(f"too busy to tell: even alone, the target loses {alone:.0%} of its time")
    for name, shares in lost.items():
        bench.board.figure(
            f"percent slower under {name}",
            100 * ((1 - alone) / (1 - statistics.median(shares)) - 1),
            at_most=0.5 if name == "top" else None,
            detail=f"it loses {100 * alone:.2f}% alone",
        )


def status_number(path: Path, field: str) -> int:
    return int(path.read_text().split(f"\n{field}:")[1].split()[0])


def switching(bench: Bench) -> None:
    """The worst case: two threads on one CPU that do nothing but wake each other."""
    pinned: list[Word] = [need_program("taskset"), "-c", max(os.sched_getaffinity(0))]
    with running(*pinned, need_program("perf"), "bench", "sched", "pipe", "-Tl", 2**31 - 1) as pair:

        def switches() -> int:
            paths = Path(f"/proc/{pair.pid}/task").glob("*/status")
            fields = ("voluntary_ctxt_switches", "nonvoluntary_ctxt_switches")
            return sum(status_number(path, field) for path in paths for field in fields)

        def microseconds_beside(*argv: Word) -> float:
            with running(*argv):
                time.sleep(0.3)
                before = switches()
                time.sleep(1)
                return 1e6 / (switches() - before)

        peers: dict[str, list[Word]] = {"alone": ["cat"], "perf": bench.perf_record(pair.pid)}
        for name, argv in peers.items():
            ours, peer = alternate(
                partial(microseconds_beside, HWASSAY, "top", "-p", pair.pid),
                partial(microseconds_beside, *argv),
            )
            bench.board.ratio(f"a context switch, under top over {name}", ours, peer, "us")


def crowd(bench: Bench, seconds: int = 20) -> None:
    """All but two sleep, since a CPU gives only so many samples. Starting up is counted."""
    for name, processes, threads in [("threads", 10, 100), ("processes", 1000, 1)]:
        with ExitStack() as stack:
            argvs = [["+input"] * (threads - 1) + ["input"]] * processes + [["sse"], ["scalar"]]
            pids = [stack.enter_context(running(bench.work, *argv)).pid for argv in argvs]
            time.sleep(1)
            times = ["--duration", str(seconds), "--interval", str(INTERVAL_SECONDS)]
            used, megabytes = run_with_peak(HWASSAY, "top", *bench.choose(pids), *times)
        percent = 100 * used.cpu_seconds / used.seconds
        bench.board.figure(f"1,000 {name}: percent of a core", percent, at_most=2)
        bench.board.figure(f"1,000 {name}: MB", megabytes, at_most=50)


def churn(bench: Bench, seconds: int = 40) -> None:
    """Every process runs a new file, and threads come and go in it."""
    script = f"""cd {bench.folder}; read _; while :; do i=$((i + 1))
        cp {bench.work} w$i; ./w$i +sse:0.011 +scalar:0; rm w$i; echo $i >count; done"""
    with running("sh", "-c", script) as shell:
        watch = [str(HWASSAY), "top", *bench.choose([shell.pid]), "--functions", "--interval=0.5"]
        with running(*watch) as top:
            time.sleep(0.5)
            print(file=shell.stdin, flush=True)
            sizes = []
            for _ in range(4):
                time.sleep(seconds / 4)
                sizes.append(
                    1024 * status_number(Path(f"/proc/{top.pid}/status"), "VmRSS") / MEGABYTE
                )
    started = 3 * int((bench.folder / "count").read_text() or 0)
    detail = f"{', '.join(f'{size:.1f}' for size in sizes)} MB over {started} processes"
    bench.board.figure(
        "memory, end over half-way", sizes[3] / sizes[1], at_most=1.05, detail=detail
    )


def main() -> int:
    parts = {part.__name__: part for part in (readings, slowdown, switching, crowd, churn)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--everything", action="store_true")
    parser.add_argument("parts", nargs="*", default=list(parts))
    options = parser.parse_args()
    print(f"{cpu_name()}, user {os.geteuid()}")
    with tempfile.TemporaryDirectory() as folder:
        work = compile_c(ROOT / "tests/programs/sample/work.c", Path(folder), "-O2", "-pthread")
        bench = Bench(Scoreboard(), Path(folder), work, options.everything)
        for name in options.parts:
            parts[name](bench)
    return bench.board.status()


if __name__ == "__main__":
    sys.exit(main())
