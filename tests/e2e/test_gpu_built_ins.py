"""Kernels that use the built-ins of later OpenCL C versions build with a GPU's kind of compiler."""

import pytest

from gpu_support import Pocl, warnings
from harness import need_program, run

# PoCL has none of them, so it is given stand-ins. clang gets the source as it was.
STAND_INS = """
#define dot_4x8packed_uu_uint(a, b) ((a) * (b))
#define sub_group_shuffle(a, b) (a)
#define get_sub_group_local_id() 0
#define HAS_PTX"""


@pytest.fixture(scope="module")
def pocl(result, program, tmp_path_factory):
    return Pocl(result, program, tmp_path_factory.mktemp("vendors"))


@pytest.mark.parametrize(
    ("extension", "built_in", "argv"),
    [
        ("cl_khr_integer_dot_product", "dot_4x8packed_uu_uint", ["bench", "integer"]),
        ("cl_khr_subgroup_shuffle", "sub_group_shuffle(", ["insn", "shuffle int32"]),
    ],
)
def test_clang_takes_them_for_spir64(pocl, tmp_path, extension, built_in, argv):
    clang = need_program("clang")
    altered = {"AS_GPU": "Other", "EXTENSION": extension, "REPLACE": "#define HAS_PTX"}
    pocl(*argv, **altered, WITH=STAND_INS, BUILDS=tmp_path)
    sources = [path for path in tmp_path.glob("*.cl") if built_in in path.read_text()]
    assert any("define STEP" in path.read_text() for path in sources)
    for path in sources:
        options = path.with_suffix(".options").read_text().split()
        built = run(clang, "-target", "spir64", "-fsyntax-only", *options, path)
        assert built.returncode == 0, built.stderr


def test_a_listed_dot_product_that_does_not_compile_is_written_out(pocl):
    saved = pocl("bench", "integer", AS_GPU="Other", EXTENSION="cl_khr_integer_dot_product")
    row = saved.row("integer_ops", kernel="dot")
    assert row["ops_per_second"] > 0 and "written out" in row["note"]
    assert not warnings(saved)
