"""The programs on which `report` is measured. Each runs for two seconds or more."""

import argparse
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from common import ROOT, Word, compile_c, need_program, run

PROGRAMS = Path(__file__).parent / "programs"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
POLYBENCH_KERNELS = ("gemm", "jacobi-2d", "covariance", "heat-3d", "seidel-2d")


@dataclass(frozen=True)
class Targets:
    cost: float
    function_error: float


NUMERICAL = Targets(1.3, 0.10)
INTEGER = Targets(1.6, 0.20)
INTERPRETED = Targets(2.2, 0.35)


@dataclass(frozen=True)
class Program:
    name: str
    argv: Sequence[Word]
    targets: Targets
    launcher: Sequence[Word] = ()
    env: Mapping[str, str] = field(default_factory=lambda: ONE_THREAD)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--polybench", type=Path, help="a folder of built PolyBench/C kernels")
    parser.add_argument("--lulesh", type=Path, help="LULESH 2.0, built with OpenMP")
    parser.add_argument("--hpcg", type=Path, help="HPCG 3.1, built with Open MPI")


def numerical(options: argparse.Namespace, folder: Path) -> list[Program]:
    dgemm = compile_c(ROOT / "tests/programs/translate/dgemm.c", folder, "-O2", "-lopenblas")
    programs = [
        Program("dgemm", (dgemm, 2500, 6), NUMERICAL),
        Program("NumPy", (need_program("python3"), PROGRAMS / "arrays.py"), NUMERICAL),
    ]
    if options.polybench:
        for name in POLYBENCH_KERNELS:
            programs.append(Program(name, (options.polybench / name,), NUMERICAL))
    if options.lulesh:
        argv: tuple[Word, ...] = (options.lulesh, "-q", "-s", 30, "-i", 200)
        programs.append(Program("LULESH", argv, NUMERICAL))
        programs.append(Program("LULESH-threads", argv, NUMERICAL, env={"OMP_NUM_THREADS": "2"}))
    if options.hpcg:
        launcher = (need_program("mpirun.openmpi"), "--allow-run-as-root", "-n", 2)
        argv = (options.hpcg, "--nx=56", "--ny=56", "--nz=56", "--rt=0")
        programs.append(Program("HPCG", argv, NUMERICAL, launcher))
    return programs


def other(folder: Path) -> list[Program]:
    python = need_program("python3")
    shutil.copy(python, folder / "input")
    run(need_program("javac"), "-d", folder, PROGRAMS / "Graphs.java")
    java = (need_program("java"), "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit")
    return [
        Program("zstd", (need_program("zstd"), "-19", "-T1", "-qf", folder / "input"), INTEGER),
        Program(
            "sqlite3",
            (need_program("sqlite3"), ":memory:", f".read {PROGRAMS}/orders.sql"),
            INTEGER,
        ),
        Program("Python", (python, PROGRAMS / "words.py", 60), INTERPRETED),
        Program("Java", (*java, "-cp", folder, "Graphs"), INTERPRETED),
    ]


def all_programs(options: argparse.Namespace, folder: Path) -> list[Program]:
    return numerical(options, folder) + other(folder)
