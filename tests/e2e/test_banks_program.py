"""`banks -- PROGRAM`: unmodified OpenCL programs on PoCL."""

import sys
from pathlib import Path

import pytest

from banks_support import (
    EXAMPLES,
    KERNELS,
    finding,
    marked_line,
    needs_pocl,
    needs_replay,
    pocl_environment,
)
from gpu_support import Pocl
from harness import assert_refused, hwassay, need_program, run

pytestmark = [needs_replay, needs_pocl]

TRANSPOSE = (
    EXAMPLES / "transpose.cl",
    "transpose",
    "64x16",
    "32x8",
    "floats:4096",
    "floats:4096",
    "int:64",
)
REDUCE = (EXAMPLES / "reduce.cl", "reduce", 4096, 256, "floats:4096", "floats:16")
MATMUL = (EXAMPLES / "matmul.cl", "matmul", "64x64", "16x16", *["floats:4096"] * 3, "int:64")
STRIDED = """
kernel void strided(global uint *in, global uint *alias, global int *absent, local int *a, int step)
{
	alias[get_global_id(0)] *= SCALE;
	if (!absent)
		a[in[get_global_id(0)] * (step + 1) % 1024] = 0;
}
kernel void plain(global uint *out) { out[0] = 1; }
"""


@pytest.fixture(scope="module")
def host(program):
    return program("banks/host.c", "-lOpenCL")


@pytest.fixture
def banks(result, tmp_path):
    """Also checks that the saved launches are gone."""

    def analyse(*argv, options=(), **more):
        folder = tmp_path / "temporary"
        folder.mkdir(exist_ok=True)
        env = {**pocl_environment(), "TMPDIR": folder}
        answer = result("banks", "--arch", "hopper", *options, "--", *argv, env=env, **more)
        assert not list(folder.glob("hwassay*"))
        return answer

    return analyse


@pytest.fixture
def strided(host, tmp_path):
    """The host's words. Each launch doubles the values, which are indices."""
    path = tmp_path / "strided.cl"
    path.write_text(STRIDED)

    def words(*options, local=32, step="int:0"):
        arguments = ("ints:64", "same", "null", "local:4096", step)
        return (
            host,
            "-b",
            "-cl-mad-enable -D SCALE=2",
            *options,
            path,
            "strided",
            64,
            local,
            *arguments,
        )

    return words


def output_hash(process):
    assert process.returncode == 0, process.stderr
    return process.stdout.split()[0]


@pytest.mark.parametrize(
    ("argv", "passes", "ideal"),
    [
        (TRANSPOSE, 4224, 256),
        pytest.param(REDUCE, 2400, 720, marks=pytest.mark.slow),
        pytest.param(MATMUL, 74752, 17408, marks=pytest.mark.slow),
    ],
    ids=["transpose", "reduce", "matmul"],
)
def test_a_program_is_analysed_and_its_patched_kernel_gives_the_same_output(
    banks, host, tmp_path, argv, passes, ideal
):
    diff, patched = tmp_path / "fix.diff", tmp_path / "patched.cl"
    answer = banks(host, *argv, options=("--patch", diff))
    row = answer.row("kernels")
    assert (row["launches"], row["total_passes"], row["total_ideal_passes"]) == (1, passes, ideal)
    assert diff.read_text().startswith(f"--- {argv[0]}")
    assert run(need_program("patch"), "-o", patched, argv[0], diff).returncode == 0
    alone = output_hash(run(host, *argv, env=pocl_environment()))
    assert output_hash(answer.process) == alone
    assert output_hash(run(host, patched, *argv[1:], env=pocl_environment())) == alone


@pytest.mark.parametrize("options", [(), ("-w",), ("-h",)], ids=["plain", "waiting", "hidden"])
def test_buffers_are_saved_as_the_launch_finds_them(banks, strided, options):
    assert banks(*strided(*options)).row("accesses")["passes"] == 2


def test_launches_are_counted_and_different_ones_replayed(banks, strided):
    alike = banks(*strided("-r", 50)).row("kernels")
    assert (alike["launches"], alike["replayed_launches"], alike["total_passes"]) == (50, 1, 200)
    varied = banks(*strided("-r", 6, step="launch"), options=("--launches", 2)).row("kernels")
    assert (varied["launches"], varied["replayed_launches"]) == (6, 2)
    # The first two have strides of 2 and 8, in two waves each.
    assert varied["total_passes"] == (2 + 8) * 2 * 3
    assert "--launches" in varied["total_passes_note"]


@pytest.mark.slow
def test_children_and_other_builds_are_told_apart_and_the_status_is_the_programs(banks, strided):
    script = '"$@" && "$@" && shift 3 && "$0" -b -DSCALE=4 "$@"; exit 7'
    answer = banks("sh", "-c", script, strided()[0], *strided(), status=7)
    rows = {row["kernel"]: (row["launches"], row["total_passes"]) for row in answer.rows("kernels")}
    assert rows == {"strided": (2, 8), "strided#2": (1, 8)}


def test_a_size_left_to_the_driver_is_guessed_aloud(banks, strided):
    assert "64x1x1" in finding(banks(*strided(local="any")), "group-guessed")


def test_what_cannot_be_replayed_does_not_fail_the_program(banks, host):
    binary = banks(host, "-x", *TRANSPOSE)
    assert "binary" in finding(binary, "not-replayed")
    assert binary.row("kernels")["total_passes"] is None


def test_a_limit_on_file_size_costs_the_analysis_and_not_the_program(banks, host):
    large = (*TRANSPOSE[:4], "floats:4000000", *TRANSPOSE[5:])
    answer = banks("sh", "-c", 'ulimit -f 8192; exec "$@"', "sh", host, *large)
    assert "file size" in finding(answer, "not-replayed")


def test_programs_without_local_memory_or_kernels_are_said_to_have_none(banks, host, strided):
    plain = banks(*strided()[:4], "plain", 1, 1, "ints:1")
    assert "no local memory" in plain.row("kernels")["note"]
    assert "no-launches" in banks("true").finding_ids()
    assert "other" in finding(banks(host, *TRANSPOSE, options=("--kernel", "other")), "no-launches")


def test_bad_usage_is_found_before_the_program_runs():
    process = hwassay("banks", "--arch", "voodoo", "--", "echo", "ran")
    assert_refused(process, 125, "voodoo")
    assert not process.stdout


def test_a_loader_that_is_opened_at_run_time_is_caught_as_a_layer(banks):
    argv = (sys.executable, KERNELS / "opened.py")
    if run(*argv, env=pocl_environment()).stdout == "no layers\n":
        pytest.skip("this machine has no OpenCL loader with layers")
    answer = banks(*argv)
    assert answer.row("accesses")["passes"] == 8


def test_built_in_functions_agree_with_the_driver(banks, host):
    source = KERNELS / "builtins.cl"
    launch = (source, "builtins", 32, 32, "ints:32768", "ints:32", "launch")
    lines = source.read_text().splitlines()
    checks = {n for n, line in enumerate(lines, 1) if line.startswith(("\tSAME", "\tNEAR"))}
    answer = banks(host, "-r", 3, *launch)
    assert answer.findings == []
    stores = {row["line"]: row["instructions"] for row in answer.rows("accesses")}
    # The last launch must make every check fail, and the one before it none.
    assert set(stores) == checks | {marked_line(source, "runs")}
    assert [lines[number - 1] for number in checks if stores[number] > 1] == []


@pytest.mark.slow
def test_clblast_runs_unmodified(banks, program):
    if not Path("/usr/include/clblast_c.h").exists():
        pytest.skip("CLBlast is not installed")
    path = program("banks/clblast.c", "-lclblast", "-lOpenCL")
    answer = banks(path, timeout=600)
    assert answer.process.stdout == run(path, env=pocl_environment(), timeout=600).stdout
    assert "not-replayed" not in answer.finding_ids()
    assert "out-of-bounds" not in answer.finding_ids()
    for prefix in ("Xgemm", "Transpose", "Xdot"):
        assert any(
            row["kernel"].startswith(prefix) and row["text"] for row in answer.rows("accesses")
        )
    plain = answer.row("fixes", kernel="TransposeMatrixFast", fix="none")
    fix = answer.rows("fixes", kernel="TransposeMatrixFast", verified=True)[0]
    assert fix["passes"] == fix["ideal_passes"] < plain["passes"]


@pytest.mark.parametrize(
    ("device", "arch"),
    [({"AS_GPU": "Tahiti"}, "gcn1"), ({"NAMED": "12th Gen Intel(R) Core(TM) i7"}, "hopper")],
)
def test_only_a_gpus_name_chooses_the_architecture(result, program, host, tmp_path, device, arch):
    env = {**pocl_environment(), **Pocl(result, program, tmp_path).env, **device}
    answer = result("banks", "--", host, *REDUCE, env=env)
    assert answer.row("kernels")["arch"] == arch
    assert ("architecture-assumed" in answer.finding_ids()) == (arch == "hopper")
