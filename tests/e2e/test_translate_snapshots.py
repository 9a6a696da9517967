"""A program that runs again starts with the translations of its last run, and only if they hold."""

import resource
import shutil
import time
from pathlib import Path

import pytest

from harness import PROGRAMS, cpu_flags, need_program, needs_x86, run
from random_code import random_program
from translated import WORK_FLOPS, both_modes, function

pytestmark = needs_x86

SETTLING_SECONDS = 3.1
LAYOUTS = {"pie": ("-pie", "-fPIE"), "fixed": ("-no-pie", "-fno-pie")}
WARM_UP = "./pie runs; ./pie runs; ./pie runs"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Files old enough to be trusted. A folder's library returns its number."""
    path = tmp_path_factory.mktemp("again")
    sources = PROGRAMS / "translate"

    def build(source, *flags):
        built = run(need_program("cc"), "-O2", "-D_GNU_SOURCE", sources / source, *flags, cwd=path)
        assert built.returncode == 0, built.stderr

    for name in "1", "2":
        (path / name).mkdir()
        build("library.c", "-shared", "-fPIC", f"-DNUMBER={name}", "-o", f"{name}/libnumber.so")
    shutil.copytree(path / "1", path / "rewritten")
    for name, flags in LAYOUTS.items():
        build("again.c", *flags, "-L1", "-lnumber", "-o", name)
    for seed, layout in enumerate(("-static-pie", "-static")):
        (path / "random.S").write_text(random_program(seed, cpu_flags(), passes=3000))
        build(path / "random.S", "-nostdlib", layout, "-o", f"random{seed}")
    time.sleep(SETTLING_SECONDS)
    return path


def counted(result, folder, script, *options):
    """The result, and the words of each line that the programs printed."""
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        pytest.skip("this machine has a limit on address space, so nothing is shared")
    script = f"export LD_LIBRARY_PATH=1; {script}"
    saved = result("stat", *options, "--", "sh", "-ec", script, cwd=folder)
    return saved, [line.split() for line in saved.process.stdout.splitlines()]


@both_modes
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_run_is_counted_alike(result, folder, mode, layout):
    saved, lines = counted(result, folder, f"for i in 1 2 3 4 5 6; do ./{layout} runs; done", *mode)
    assert [line[:3] for line in lines] == [["1", "5", "0"]] * 2 + [["1", "5", "1"]] * 4
    assert function(saved, "work")["calls"] == 12
    assert saved.metric("flops") == 6 * (2 * WORK_FLOPS + 2)


@both_modes
@pytest.mark.parametrize("name", ["./random0", "./random1"])
def test_signals_in_shared_code_change_neither_state_nor_counts(result, folder, mode, name):
    once = result("stat", "--", name, cwd=folder, text=False)
    script = f"for i in 1 2 3 4; do {name} with-signals; done"
    again = result("stat", *mode, "--", "sh", "-c", script, cwd=folder, text=False)
    assert again.process.stdout == 4 * once.process.stdout
    assert function(again, "body")["instructions"] == 4 * function(once, "body")["instructions"]


def test_addresses_stay_random(result, folder):
    if Path("/proc/sys/kernel/randomize_va_space").read_text().strip() == "0":
        pytest.skip("this machine has no random addresses")
    _, lines = counted(result, folder, f"{WARM_UP}; {WARM_UP}")
    assert len({line[3] for line in lines}) == 6


def test_another_library_at_the_same_place_runs_its_own_code(result, folder):
    script = f"{WARM_UP}; LD_LIBRARY_PATH=2 ./pie runs; ./pie runs"
    _, lines = counted(result, folder, script)
    assert [line[:3] for line in lines[-2:]] == [["2", "5", "1"], ["1", "5", "1"]]


def test_a_library_rewritten_with_its_old_size_and_time_runs_its_new_code(result, folder):
    library = "rewritten/libnumber.so"
    rewrite = f"touch -r {library} time; cat 2/libnumber.so > {library}; touch -r time {library}"
    _, lines = counted(
        result, folder, f"LD_LIBRARY_PATH=rewritten; {WARM_UP}; {rewrite}; ./pie runs"
    )
    assert [line[:3] for line in lines[-2:]] == [["1", "5", "1"], ["2", "5", "1"]]


@pytest.mark.parametrize("first", ["runs", "patches_itself"])
def test_a_patch_stays_in_its_own_process(result, folder, first):
    cases = [first] * 3 + ["runs", "patches_itself", "runs"]
    _, lines = counted(result, folder, "; ".join(f"./pie {case}" for case in cases))
    assert [line[1] for line in lines] == ["5" if case == "runs" else "6" for case in cases]


def test_a_build_makes_the_same_files(result, tmp_path):
    sources = [PROGRAMS / "translate" / f"{name}.c" for name in ("again", "identity", "signals")]
    compile_all = (need_program("cc"), "-D_GNU_SOURCE", "-O1", "-c", *sources, *sources)
    for name in "native", "counted":
        (tmp_path / name).mkdir()
    assert run(*compile_all, cwd=tmp_path / "native").returncode == 0
    result("stat", "--", *compile_all, cwd=tmp_path / "counted")
    for made in (tmp_path / "native").iterdir():
        assert made.read_bytes() == (tmp_path / "counted" / made.name).read_bytes()
