#!/usr/bin/env python3
"""`report -d gpu` against Nsight Compute and arithmetic. Needs a Hopper GPU, nvcc, ncu, and a
python3 with PyTorch, torchvision, Triton, CuPy and JAX. It takes about six minutes."""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import cuda_oracle as oracle
from common import ROOT, Result, Row, Run, Scoreboard, Word, hwassay, need_program, run

PROGRAMS = ROOT / "benchmarks" / "programs" / "cuda"
STEPS = 100
STREAMING = "triad saxpy_in_place copy_wide daxpy stencil fill add softmax transpose".split()

# Each slow kernel, its cause, and the kernel that follows the advice.
CUBLAS = "cublasSgemm_v2"
CURES = [
    ("transpose_plain", "uncoalesced", "transpose_tiled<1>"),
    ("field<8>", "uncoalesced", "field<1>"),
    ("transpose_tiled<0>", "bank-conflicts", "transpose_tiled<1>"),
    ("window<8>", "bank-conflicts", "window<9>"),
    ("branches<1>", "divergence", "branches<32>"),
    ("four_ways<1>", "divergence", "four_ways<32>"),
    ("spilling", "spills", "roomy"),
    ("grid_stride<8>", "few-blocks", "grid_stride<2048>"),
    ("few_busy", "few-blocks", "many_busy"),
    ("tail_busy", "tail-wave", "even_busy"),
    ("tail_waiting", "tail-wave", "even_waiting"),
    ("polynomial_double", "fp64", "polynomial_float"),
    ("decay<double>", "fp64", "decay<float>"),
    ("product_plain", "tensor-cores", CUBLAS),
    ("product_tiled", "tensor-cores", CUBLAS),
]
HARMLESS = "harmless_tail"

# What holds a small model back, with these options.
OBSTACLES = {
    "gpu-launch-bound": ["--steps", "500"],
    "gpu-host-bound": ["--loader-seconds", "0.02"],
    "gpu-copy-bound": ["--copied-bytes", "200000000"],
}


@dataclass
class Bench:
    """Runs things, and keeps what they gave in `folder`. What is there is not run again."""

    folder: Path
    board: Scoreboard

    def peer(self, name: str, *argv: Word) -> Run:
        path = self.folder / f"{name}.run.json"
        if not path.exists():
            path.write_text(json.dumps(asdict(run(*argv))))
        return Run(**json.loads(path.read_text()))

    def ncu(self, name: str, metrics: Sequence[str], options: str, *argv: Word) -> Run:
        is_kept = (self.folder / f"{name}-ncu.run.json").exists()
        return self.peer(
            f"{name}-ncu", *([] if is_kept else oracle.command(metrics, options, *argv))
        )

    def report(self, name: str, *argv: Word, command: str = "report") -> Result:
        path = self.folder / f"{name}.result.json"
        if not path.exists():
            path.write_text(json.dumps(asdict(hwassay(command, "-d", "gpu", "--", *argv))))
        saved = json.loads(path.read_text())
        return Result(saved["document"], Run(**saved["run"]))

    def build(self, name: str) -> Path:
        program = self.folder / name
        if not program.exists():
            flags = "-O2 -g -lineinfo -arch=native -lcublas".split()
            run(need_program("nvcc"), *flags, PROGRAMS / f"{name}.cu", "-o", program)
        return program


def python(script: str, *argv: Word) -> list[Word]:
    return [sys.executable, PROGRAMS / script, *argv]


def error(ours: float | None, truth: float) -> float:
    return 1 if ours is None else abs(ours - truth) / truth if truth else float(ours != 0)


def a_launch(row: Row, column: str) -> float | None:
    return None if row[column] is None else row[column] / row["launches"]


def compare_counts(bench: Bench, name: str, *argv: Word) -> list[dict[str, float]]:
    """For each kernel, the error of each figure: against arithmetic, or else against ncu."""
    result = bench.report(name, *argv)
    metrics = [*oracle.HARDWARE, oracle.SPECIAL_BUSY, *oracle.SOURCE_LEVEL]
    third_launches = "--kernel-name-base mangled --kernel-id :::3"
    theirs = oracle.launches_by_symbol(bench.ncu(name, metrics, third_launches, *argv).stdout)
    errors = []
    for known in map(json.loads, result.run.stdout.splitlines()):
        row = result.row("gpu_kernels", kernel=known["kernel"])
        launches = theirs[row["symbol"]]
        counted = {
            "flops": oracle.plain_flops(launches[0]),
            "sectors": launches[0][oracle.SECTORS],
            "shared_passes": launches[0][oracle.PASSES],
        }
        errors.append(
            {
                column: error(a_launch(row, column), known[column] if known[column] >= 0 else truth)
                for column, truth in counted.items()
            }
            | {"bound": not oracle.agrees(row["bound"], launches)}
        )
        if known["kernel"] in STREAMING:
            errors[-1]["dram"] = error(a_launch(row, "dram_bytes"), oracle.dram_bytes(launches))
    return errors


def counts(bench: Bench) -> None:
    errors = compare_counts(bench, "kernels", bench.build("kernels"))
    errors += compare_counts(bench, "triton", *python("triton_kernels.py"))
    bench.board.figure("kernels compared", len(errors), at_least=15)
    for column in "flops", "sectors", "shared_passes":
        bench.board.figure(f"{column}, worst error", max(e[column] for e in errors), at_most=0.01)
    worst = max(each.get("dram", 0) for each in errors)
    bench.board.figure("DRAM traffic of streams, worst error", worst, at_most=0.15)
    bench.board.figure("of those kernels, with another bound", sum(e["bound"] for e in errors))


def blames_its_line(row: Row) -> bool:
    found = re.search(r"(\w+\.cu):(\d+)", row["line"] or "")
    lines = (PROGRAMS / found[1]).read_text().splitlines() if found else []
    return bool(found and f"cause: {row['cause']}" in lines[int(found[2]) - 1])


def causes(bench: Bench) -> None:
    results = [bench.report(name, bench.build(name)) for name in ("kernels", "cures")]
    kernels = [row for result in results for row in result.rows("gpu_kernels")]
    seconds = {row["call"] or row["kernel"]: row["seconds"] for row in kernels}
    worst = {row["kernel"]: row for each in results for row in each.rows("gpu_causes")[::-1]}
    named, misses = 0, []
    for slow, cause, cured in CURES:
        row = worst.get(slow, {"cause": None, "gain": 1})
        named += row["cause"] == cause and blames_its_line(row)
        gain = seconds[slow] / seconds[cured]
        misses.append(max(gain / row["gain"], row["gain"] / gain))
        detail = f"estimated {row['gain']:.1f}"
        bench.board.figure(f"{slow} without {cause}", gain, at_least=1.1, detail=detail)
    bench.board.figure("slow kernels with their cause and line", named, at_least=len(CURES))
    bench.board.figure("estimated gains are off by a factor of", max(misses), at_most=2)
    bench.board.figure("harmless tails that are blamed", HARMLESS in worst, at_most=0)
    simple = seconds["product_plain"] / seconds["product_tensor"]
    bench.board.figure("product_plain as a simple wmma kernel", simple)


def obstacles(bench: Bench) -> None:
    named = 0
    for finding, options in OBSTACLES.items():
        result = bench.report(finding, *python("models.py", "tiny", *options), command="stat")
        named += any(each["id"] == finding for each in result.document["findings"])
    bench.board.figure("programs told what holds them back", named, at_least=len(OBSTACLES))
    argv = python("models.py", "tiny", *OBSTACLES["gpu-launch-bound"])
    runs = bench.report("gpu-launch-bound", *argv).run, bench.peer("tiny", *argv)
    ours, native = (last_json(each)["step_seconds"] for each in runs)
    bench.board.ratio("a steady step that is bound by launches", ours, native, "s")


def last_json(finished: Run) -> Row:
    return dict(json.loads(finished.stdout.splitlines()[-1]))


def arithmetic_of(native: Run) -> float:
    """PyTorch counts all of a causal attention, of which half is masked and never computed."""
    counted = last_json(native)["flops"]
    return float(sum(n / (2 if "attention" in name else 1) for name, n in counted.items()))


def judge_bounds(bench: Bench, model: str, kernels: Sequence[Row]) -> None:
    last_step = "--profile-from-start off --replay-mode application"
    step = bench.ncu(model, oracle.HARDWARE, last_step, *python("models.py", model, "--steps", 3))
    theirs = oracle.launches_by_symbol(step.stdout)
    agreeing = [row for row in kernels if row["symbol"] in theirs]
    agreeing = [row for row in agreeing if oracle.agrees(row["bound"], theirs[row["symbol"]])]
    share = sum(row["time_share"] for row in agreeing)
    bench.board.figure(f"{model}: time whose bound is ncu's", share, at_least=0.9)
    modelled = [row for row in kernels if row["dram_bytes"] and row["symbol"] in theirs]
    errors = [
        error(a_launch(row, "dram_bytes"), oracle.dram_bytes(theirs[row["symbol"]]))
        for row in modelled
    ]
    mean = sum(e * row["seconds"] for e, row in zip(errors, modelled, strict=True))
    mean /= sum(row["seconds"] for row in modelled)
    bench.board.figure(f"{model}: modelled DRAM traffic, mean error", mean)


def training(bench: Bench) -> None:
    for model in "transformer", "resnet":
        argv = python("models.py", model, "--steps", STEPS)
        native = bench.peer(model, *argv, "--arithmetic")
        result = bench.report(model, *argv)
        kernels = result.rows("gpu_kernels")
        judged = [row for row in kernels if row["flops"] is not None and row["bound"]]
        share = sum(row["time_share"] for row in judged)
        bench.board.figure(f"{model}: time with FLOPs and a verdict", share, at_least=0.95)
        flops = result.row("metrics", region="total", metric="gpu_flops")["value"] / STEPS
        bench.board.figure(
            f"{model}: FLOPs, error", error(flops, arithmetic_of(native)), at_most=0.03
        )
        steps = [last_json(each)["step_seconds"] for each in (result.run, native)]
        bench.board.ratio(f"{model}: a steady step", steps[0], steps[1], "s", at_most=1.1)
        judge_bounds(bench, model, kernels)


def cost(bench: Bench) -> None:
    """ncu profiles one launch of each configuration, as hwassay does."""
    argv = python("models.py", "transformer", "--steps", STEPS)
    bench.report("kernels", bench.build("kernels"))
    for listing in (Path(os.environ["XDG_CACHE_HOME"]) / "hwassay").glob("kernel-*.sass"):
        listing.unlink()
    cold, warm = (bench.report(name, *argv).run.seconds for name in ("transformer", "again"))
    metrics = [*oracle.HARDWARE, oracle.TENSOR_FLOPS, *oracle.SOURCE_LEVEL]
    peer = bench.ncu("whole", metrics, "--filter-mode per-launch-config -c 1", *argv).seconds
    bench.board.ratio("the program alone over ncu", bench.peer("alone", *argv).seconds, peer, "s")
    bench.board.ratio("the whole command over ncu", warm, peer, "s", at_most=1 / 3)
    bench.board.ratio("the same with nothing decoded yet", cold, peer, "s", at_most=2 / 3)


def sameness(bench: Bench) -> None:
    names = "cupy jax torch_libraries torch_graph torch_profiler torch_processes torch_compiled"
    programs = {name: python("frameworks.py", name) for name in names.split()}
    programs |= {name: [bench.build(name)] for name in ("concurrent", "kernels")}
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    with ThreadPoolExecutor(2 * len(programs)) as pool:
        pairs = {
            name: (
                pool.submit(bench.peer, f"same-{name}", *argv),
                pool.submit(bench.report, f"same-{name}", *argv, command="stat"),
            )
            for name, argv in programs.items()
        }
    differing = [
        name
        for name, (native, watched) in pairs.items()
        if native.result().stdout != watched.result().run.stdout
        or not watched.result().rows("gpu_kernels")
    ]
    name = f"of {len(programs)} programs, with other output"
    bench.board.figure(name, len(differing), at_most=0, detail=" ".join(differing))


def main() -> int:
    parts = {part.__name__: part for part in (counts, causes, obstacles, cost, training, sameness)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--keep", type=Path, help="a folder for every run's output, to use again")
    options = parser.parse_args()
    bench = Bench(options.keep or Path(tempfile.mkdtemp()), Scoreboard())
    bench.folder.mkdir(exist_ok=True)
    os.environ["XDG_CACHE_HOME"] = str(bench.folder.resolve() / "cache")
    for name in options.parts or parts:
        parts[name](bench)
    if not options.keep:
        shutil.rmtree(bench.folder)
    return bench.board.status()


if __name__ == "__main__":
    sys.exit(main())
