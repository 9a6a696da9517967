"""Names and callers for the code that a program generates."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

from call_paths import SAMPLES, assert_mostly, own, sampled  # noqa: F401
from harness import need_program, needs_x86, run
from watching import need_sampler

pytestmark = needs_x86

LOOP_OFFSET = 9
SECOND_OFFSET = 256


@pytest.fixture(scope="module")
def generate(program):
    return program("sample/generate.c")


def remove_perf_map(saved):
    Path(f"/tmp/perf-{saved.process.stdout.split()[0]}.map").unlink(missing_ok=True)


@pytest.mark.parametrize("how", ["map", "dump", "gdb"])
def test_published_names_are_used(sampled, generate, how, tmp_path):  # noqa: F811
    saved = sampled(generate, how, cwd=tmp_path)
    remove_perf_map(saved)
    assert own(saved, r"^_start;.*;main;call;first\\x3bone$") > 0.005
    assert own(saved, "^_start;.*;main;call;second$") > 0.005
    assert "nameless-code" not in saved.finding_ids()


def test_code_that_shares_its_address_with_other_code_says_so(sampled, generate):  # noqa: F811
    saved = sampled(generate, "reuse")
    remove_perf_map(saved)
    assert own(saved, ";call;new or old$") > 0.005 and own(saved, ";call;old$") > 0.005
    assert not own(saved, "never_run|;new$|loop@")


def test_nameless_code_is_split_into_its_loops(sampled, generate):  # noqa: F811
    saved = sampled(generate)
    start = int(saved.process.stdout.split()[1], 16) + LOOP_OFFSET
    for address in (start, start + SECOND_OFFSET):
        assert own(saved, f";main;call;loop@{address:#x}$") > 0.005
    assert "nameless-code" in saved.finding_ids()


def test_counts_take_the_same_names(report, generate):
    saved = report(generate, "map")
    remove_perf_map(saved)
    assert saved.row("functions", function="second", object="[jit]")["instructions"] > 1e6
    assert saved.row("roofline", function="second")["seconds"] > 0


def test_the_time_of_code_that_is_checked_for_changes_may_be_half(report, generate):
    """A neighbour makes the code wait for its CPU, which must not narrow the spread."""
    cpus = [min(os.sched_getaffinity(0))]
    pinned = {"preexec_fn": lambda: os.sched_setaffinity(0, cpus)}
    with subprocess.Popen(["sh", "-c", "while :; do :; done"], **pinned) as neighbour:
        try:
            rows = report(generate, "writable", **pinned).rows("profile", object="[jit]")
        finally:
            neighbour.kill()
    assert rows and min(row["seconds_spread"] for row in rows) >= 0.5


@pytest.mark.parametrize("how", ["map", "dump", "gdb"])
def test_stat_takes_the_same_names(result, generate, how, tmp_path):
    saved = result("stat", "--engine", "translate", "--", generate, how, cwd=tmp_path)
    remove_perf_map(saved)
    assert saved.row("functions", function="second", object="[jit]")["instructions"] > 1e6


def test_nameless_loops_share_the_time_of_a_native_run(result, known, generate):
    need_sampler()
    saved = result("report", known, "--native-time", generate)
    native, joined = (
        [row["seconds"] for row in saved.rows(table, object="[jit]") if row["seconds"]]
        for table in ("profile", "roofline")
    )
    assert len(joined) >= 2 and sum(joined) == pytest.approx(sum(native), rel=0.2)


def test_an_earlier_process_s_map_is_not_believed(sampled, generate):  # noqa: F811
    stale = "echo 1000 7fffffffffff stale >/tmp/perf-$$.map; touch -d '1 hour ago' /tmp/perf-$$.map"
    saved = sampled("sh", "-c", f"{stale}; exec {generate}")
    remove_perf_map(saved)
    assert own(saved, "loop@") > 0.1 and not own(saved, "stale")


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [[], ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]]
)
def test_java_has_the_same_names_with_a_perf_map_or_none(sampled, tmp_path, options):  # noqa: F811
    assert run(need_program("javac"), "-d", tmp_path, SAMPLES / "Crunch.java").returncode == 0
    saved = sampled(need_program("java"), *options, "-cp", tmp_path, "Crunch")
    assert_mostly(saved, r"Crunch\.mix", r"JavaMain;.*;Crunch\.main;Crunch\.drive;Crunch\.mix")


@pytest.mark.slow
def test_node_s_functions_come_from_its_jitdump(sampled, tmp_path):  # noqa: F811
    saved = sampled(need_program("node"), "--perf-prof", SAMPLES / "crunch.js", cwd=tmp_path)
    assert own(saved, r";node::Start.*;[^;]*(mix|drive) [^;]*crunch.js[^;]*$") > 0.005


@pytest.mark.slow
def test_numba_s_functions_come_below_python_s(sampled):  # noqa: F811
    if not importlib.util.find_spec("numba"):
        pytest.skip("Numba is not installed")
    script = (
        "import numba\n@numba.njit\ndef roots(n):\n    s = 0.0\n"
        "    for i in range(n): s += i ** 0.5\n    return s\nroots(300000000)"
    )
    saved = sampled(sys.executable, "-c", script)
    assert own(saved, r"^<module> \(<string>:7\);.*;__main__::roots\([^;]*$") > 0.1
