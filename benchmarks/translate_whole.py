"""Programs that are hard on a translator, for the wall time of all of `stat` over theirs."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from common import ROOT, Word, compile_c, need_program
from report_programs import PROGRAMS, other

SHORT_PROCESSES = 400
SMALL_FILES = 40

# The project's own sources stand in for a user's.
SMALL_SOURCES = ("base", "result", "platform/host")
LARGE_SOURCES = ("expression.c", "expression_value.c", "units.c", "statistics.c", "text.c")
GENERATED_HEADER = re.compile(r'#include "(config\.h|src/)')
FLAGS = ("-O2", "-D_GNU_SOURCE", f"-I{ROOT / 'src'}")


@dataclass(frozen=True)
class Case:
    name: str
    make_argv: Callable[[], Sequence[Word]]
    target: float


def short_processes() -> Sequence[Word]:
    return "sh", "-c", f"for i in $(seq {SHORT_PROCESSES}); do /bin/true; done"


def small_build(folder: Path) -> Sequence[Word]:
    sources = [path for name in SMALL_SOURCES for path in (ROOT / "src" / name).glob("*.c")]
    plain = [path for path in sources if not GENERATED_HEADER.search(path.read_text())]
    chosen = sorted(plain, key=lambda path: path.stat().st_size)[:SMALL_FILES]
    command = " ".join((need_program("gcc"), *FLAGS, "-c"))
    rules = [f"all: {' '.join(map(str, range(len(chosen))))}"]
    rules += [f"{n}:\n\t{command} {path} -o {n}.o" for n, path in enumerate(chosen)]
    (folder / "Makefile").write_text("\n".join(rules) + "\n")
    return need_program("make"), "-s", "-j2", "-C", folder


def one_compilation(folder: Path) -> Sequence[Word]:
    source = folder / "large.c"
    source.write_text("".join(f'#include "base/{name}"\n' for name in LARGE_SOURCES))
    return need_program("clang"), *FLAGS, "-c", source, "-o", folder / "large.o"


def cases(folder: Path, torch_python: Path | None) -> list[Case]:
    def of_report(name: str) -> Callable[[], Sequence[Word]]:
        return lambda: next(program.argv for program in other(folder) if program.name == name)

    every = [
        Case("make", lambda: small_build(folder), 4),
        Case("clang", lambda: one_compilation(folder), 3),
        Case("dlopen", lambda: [compile_c(PROGRAMS / "reload.c", folder, "-O2", "-ldl")], 5),
        Case("zstd", of_report("zstd"), 1.6),
        Case("sqlite3", of_report("sqlite3"), 1.6),
        Case("Python", of_report("Python"), 1.7),
        Case("Java", of_report("Java"), 2.2),
    ]
    if torch_python:
        every.append(Case("PyTorch", lambda: (torch_python, PROGRAMS / "training.py"), 2.5))
    return every
