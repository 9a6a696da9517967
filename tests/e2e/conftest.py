"""The fixtures that all end-to-end tests share."""

import itertools
import os
import signal

import pytest

from documents import limits, save
from harness import HWASSAY, PROGRAMS, ROOT, Result, need_program, run
from skips import pytest_make_collect_report, pytest_runtest_makereport  # noqa: F401


@pytest.fixture(scope="session", autouse=True)
def private_cache_folder(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def interruptible_children():
    """A shell's background job ignores SIGINT, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def result(tmp_path_factory):
    """result("stat", "--", ...) runs a command, checks its status and returns what it saved."""
    folder = tmp_path_factory.mktemp("results")
    numbers = itertools.count()

    def saved(command, *argv, status=0, wrapper=(), **options):
        path = folder / f"{next(numbers)}.json"
        process = run(*wrapper, HWASSAY, command, "-o", path, *argv, **options)
        assert process.returncode == status, process.stderr
        return Result(path, process)

    return saved


@pytest.fixture(scope="session")
def known(tmp_path_factory):
    """The option that gives `report` made-up limits, so that it measures none."""
    threads = range(1, len(os.sched_getaffinity(0)) + 1)
    path = save(tmp_path_factory.mktemp("limits") / "limits.json", limits(*threads))
    return f"--limits-from={path}"


@pytest.fixture(scope="session")
def report(result, known):
    """report(path, "its argument") is the default report on a program, under those limits."""
    return lambda *argv, **options: result("report", known, "--", *argv, **options)


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """program("x/triad.c", "-static") builds a source under tests/programs, once."""
    compilers = {".c": "cc", ".S": "cc", ".cpp": "c++", ".f90": "gfortran"}
    built = {}

    def build(name, *flags):
        if (name, flags) not in built:
            source = PROGRAMS / name
            folder = tmp_path_factory.mktemp("program")
            compiler = need_program(compilers[source.suffix])
            command = [compiler, "-O2", "-g", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT / 'lib'}"]
            process = run(*command, source, "-o", source.stem, *flags, "-lm", cwd=folder)
            assert process.returncode == 0, process.stderr
            built[name, flags] = folder / source.stem
        return built[name, flags]

    return build
