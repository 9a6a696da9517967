"""The fixes that `banks` proposes for kernels, and their patches."""

import pytest

from banks_support import EXAMPLES, needs_replay
from harness import assert_refused, hwassay, need_program, run

pytestmark = needs_replay


@pytest.fixture
def fix(result, tmp_path):
    """Analyses a source, applies the patch, and returns both answers and the patched source."""

    def apply(text, *launch):
        path, diff = tmp_path / "my kernel.cl", tmp_path / "fix.diff"
        path.write_bytes(text.encode())
        before = result("banks", path.name, *launch, "--patch", diff, cwd=tmp_path)
        if not diff.read_bytes():
            assert "no-patch" in before.finding_ids()
            return before, None, text
        patched = run(need_program("patch"), "--binary", "-p0", "-F0", "-i", diff, cwd=tmp_path)
        assert patched.returncode == 0, patched.stdout
        return before, result("banks", path, *launch), path.read_bytes().decode()

    return apply


def kernel(body, before="", parameters="global float *out"):
    return (
        f"{before}kernel void k({parameters})\n{{\n"
        f"int x = get_local_id(0), y = get_local_id(1);\n{body}\n}}"
    )


@pytest.mark.parametrize(
    ("name", "launch", "passes", "ideal"),
    [
        ("transpose", ("--group", "32x8", "--global", "64x16", "--arg", "n=64"), 4224, 256),
        ("reduce", ("--group", 256, "--global", 4096), 2400, 720),
        ("matmul", ("--group", "16x16", "--global", "64x64", "--arg", "n=64"), 74752, 17408),
    ],
)
def test_the_patch_takes_each_example_to_the_ideal(fix, name, launch, passes, ideal):
    before, after, _ = fix((EXAMPLES / f"{name}.cl").read_text(), *launch, "--arch", "hopper")
    assert before.row("kernels")["total_passes"] == passes
    assert before.row("kernels")["total_ideal_passes"] == ideal
    assert after.row("kernels")["total_passes"] == ideal
    grown = after.row("kernels")["local_bytes"] - before.row("kernels")["local_bytes"]
    assert grown == before.row("fixes", verified=True)["extra_bytes"]


@pytest.mark.parametrize(("stride", "pad_count"), [(1, 0), (32, 1)])
def test_no_fix_is_fitted_to_the_accidents_of_random_data(fix, stride, pad_count):
    body = f"local uint bins[256 * {stride}];\natomic_inc(&bins[in[get_global_id(0)] * {stride}]);"
    before, _, _ = fix(kernel(body, parameters="global uchar *in"), "--group", 64, "--global", 512)
    assert before.row("accesses")["passes"] > 2
    pads = before.rows("fixes", fix="pad") if "fixes" in before.tables else []
    assert len(pads) == pad_count
    assert all(row["verified"] and row["passes"] < 4 for row in pads)


def test_cuda_is_told_to_give_its_indices(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k() {}\n")
    assert_refused(hwassay("banks", tmp_path / "k.cu", "--group", 32), 2, "only OpenCL C")


def test_a_patch_keeps_line_ends_comments_and_other_names(fix):
    body = (
        "local float a[64], aa[64];\nstruct { float a[2]; } s = { { 1, 2 } };\n"
        "a[x << 1] = s.a[x & 1]; // a[x]\naa[x] = 0;\n\n\n\n\n\n\n\n"
        "barrier(CLK_LOCAL_MEM_FENCE);\nout[x] = a[ x\n* 2 ] + aa[x] + a[0];"
    )
    _, after, text = fix(kernel(body).replace("\n", "\r\n"), "--group", 32)
    assert after.row("kernels")["total_passes"] == after.row("kernels")["total_ideal_passes"]
    assert "a[(x << 1) + (x << 1) / 32] = s.a[x & 1]; // a[x]\r\naa[x] = 0;" in text
    assert "a[65], aa[64]" in text
    assert "+ a[0];" in text
    assert text.count("\n") == text.count("\r\n")


def test_a_longer_row_also_serves_macros_and_two_arrays(fix):
    body = (
        "local float a[32][32], b[2][32][N];\nA(y, x) = b[1][y][x] = out[x];\n"
        "barrier(CLK_LOCAL_MEM_FENCE);\nout[y * 32 + x] = A(x, y) + b[1][x][y];"
    )
    _, after, text = fix(kernel(body, "#define A(i, j) a[i][j]\n"), "--group", "32x32", "-DN=32")
    assert "a[32][33], b[2][32][N + 1];" in text
    assert {row["passes"] for row in after.rows("accesses")} == {1}


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("local float a[32][32];\n((local float *)a)[x * 32] = 1;", "pointer"),
        ("local float a[64];\nint i = x * 2;\na[i++] = 1;", "side effects"),
        ("local float a[64];\na[x * 2] = 1;\nif (out[0] < 0) vstore2((float2)0, x, a);", "escapes"),
        ("local float a[64];\na[x * 2] = 1;\nout[x] = sizeof(a);", None),
        ("DECLARE;\na[x * 2] = 1;", "declaration"),
    ],
)
def test_an_edit_that_would_be_wrong_is_not_offered(fix, body, reason):
    before, after, text = fix(kernel(body, "#define DECLARE local float a[64]\n"), "--group", 32)
    pad = before.row("fixes", fix="pad")
    assert pad["verified"] is False
    assert (reason or "changed the kernel's output") in pad["verified_note"]
    if reason:
        assert after is None
    else:
        assert "a[(x * 2) ^ ((x * 2) / 32 % 2)]" in text


def test_an_argument_gets_a_formula_and_no_patch(fix):
    source = kernel("a[x * 16] = 1;", parameters="local float *a")
    before, after, _ = fix(source, "--group", 32, "--arg", "a=2048")
    pad = before.row("fixes", fix="pad")
    assert (pad["change"], pad["passes"], pad["extra_bytes"]) == ("use a[i + i / 32]", 1, 60)
    assert "host" in pad["verified_note"]
    assert after is None


def test_padding_is_scored_as_written_and_as_fused(result):
    launch = ("--group", "16x16", "--arg", "n=16", "--arch", "hopper")
    answer = result("banks", EXAMPLES / "matmul.cl", *launch)
    assert [row["may_fuse"] for row in answer.rows("accesses", op="load")] == [True, True]
    plain = answer.row("fixes", fix="none")
    # Sixteen loads of 8 passes become four of 16, beside one store.
    assert (plain["passes"], plain["fused_passes"]) == pytest.approx((129 / 17, 65 / 17))


def test_a_patch_replaces_only_an_earlier_patch(tmp_path):
    diff = tmp_path / "fix.diff"
    command = ("banks", EXAMPLES / "reduce.cl", "--group", 256, "--patch", diff)
    diff.write_text(mine := "--- a.c\n+++ a.c\n@@ -1 +1 @@\n-old\n+new\n")
    assert_refused(hwassay(*command), 2, "fix.diff", "--force")
    assert diff.read_text() == mine
    assert hwassay(*command, "--force").returncode == 0 and "reduce.cl" in diff.read_text()
    assert hwassay(*command).returncode == 0
