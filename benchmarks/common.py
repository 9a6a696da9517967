"""What the benchmarks share: running hwassay and a peer in turn, and judging the ratio."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]

Word = str | int | Path
Row = dict[str, Any]


def _find_hwassay() -> Path:
    """In a bundle it lies at the top; in a checkout, in the build folder."""
    if "HWASSAY_BUILD" not in os.environ and (ROOT / "hwassay").is_file():
        return ROOT / "hwassay"
    return Path(os.environ.get("HWASSAY_BUILD", ROOT / "build")).resolve() / "hwassay"


HWASSAY = _find_hwassay()


@dataclass(frozen=True)
class Run:
    stdout: str
    stderr: str
    seconds: float
    cpu_seconds: float


def run(*argv: Word, env: Mapping[str, str] | None = None, status: int = 0) -> Run:
    """Runs a command to its end and exits if its status is another. `env` adds to ours."""
    words = [str(word) for word in argv]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = subprocess.Popen(
            words,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
        )
        _, wait_status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        out.seek(0)
        err.seek(0)
        if process.returncode != status:
            sys.exit(f"{' '.join(words)}: status {process.returncode}\n{err.read()}")
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Run(out.read(), err.read(), seconds, cpu_seconds)


def run_with_peak(*argv: Word, status: int = 0) -> tuple[Run, float]:
    """Also its peak memory in MB, from GNU time: a child of this script starts at our size."""
    finished = run(need_program("time"), "--format=%M", *argv, status=status)
    return finished, int(finished.stderr.split()[-1]) * 1024 / 1e6


@contextmanager
def running(*argv: Word, output: int = subprocess.DEVNULL) -> Iterator[subprocess.Popen[str]]:
    """A command in the background. It ends with the block, or with us if we are killed."""
    words = ["setpriv", "--pdeathsig", "KILL", *map(str, argv)]
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=output, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@dataclass(frozen=True)
class Result:
    """A result document, and the run that made it."""

    document: dict[str, Any]
    run: Run

    def rows(self, table: str, /, **cells: object) -> list[Row]:
        return [
            row
            for candidate in self.document["tables"]
            if candidate["id"] == table
            for row in candidate["rows"]
            if all(row.get(name) == value for name, value in cells.items())
        ]

    def row(self, table: str, /, **cells: object) -> Row:
        (only,) = self.rows(table, **cells)
        return only


def hwassay(command: str, *argv: Word, env: Mapping[str, str] | None = None) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "result.json"
        finished = run(HWASSAY, command, "-o", path, *argv, env=env)
        return Result(json.loads(path.read_text()), finished)


def need_program(name: str) -> str:
    """The distribution's program before any other of that name; exits if there is none."""
    path = shutil.which(name, path="/usr/bin:/bin") or shutil.which(name)
    if not path:
        sys.exit(f"this benchmark needs {name}")
    return path


def compile_c(source: Path, folder: Path, *flags: str) -> Path:
    program = folder / source.stem
    run(need_program("gcc"), "-D_GNU_SOURCE", source, "-o", program, *flags)
    return program


def cpu_name() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return os.uname().machine


def alternate(
    ours: Callable[[], float], peer: Callable[[], float], rounds: int = 3
) -> tuple[float, float]:
    """The median of each, taken in turn so that both meet the same noise."""
    pairs = [(ours(), peer()) for _ in range(rounds)]
    return statistics.median(a for a, _ in pairs), statistics.median(b for _, b in pairs)


@dataclass
class Scoreboard:
    """Prints each figure as it arrives, with its target if it has one."""

    missed: list[str] = field(default_factory=list)

    def figure(
        self,
        name: str,
        value: float,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        detail: str = "",
    ) -> None:
        targets: Sequence[tuple[str, float | None, bool]] = (
            (">=", at_least, at_least is None or value >= at_least),
            ("<=", at_most, at_most is None or value <= at_most),
        )
        wanted = " ".join(f"{sign} {bound:g}" for sign, bound, _ in targets if bound is not None)
        met = all(holds for _, _, holds in targets)
        if not met:
            self.missed.append(name)
        verdict = "" if not wanted else "met" if met else "MISSED"
        print(f"{name:<44} {value:>9.4g}  {wanted:<9} {verdict:<6} {detail}".rstrip(), flush=True)

    def ratio(
        self,
        name: str,
        ours: float,
        peer: float,
        unit: str,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        detail = f"{ours:.4g} against {peer:.4g} {unit}"
        self.figure(name, ours / peer, at_least=at_least, at_most=at_most, detail=detail)

    def status(self) -> int:
        """For sys.exit(): 1 if a target was missed."""
        return 1 if self.missed else 0
