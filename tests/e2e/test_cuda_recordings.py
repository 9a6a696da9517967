"""What is made of a real recording: benchmarks/programs/cuda/kernels.cu on an H200.

To record again, keep the log and the cubin that the collector leaves, without the records mapping,
site, frame and origin, which name that machine's files. Never keep a library's cubin.
"""

import json
import re

import pytest

from cuda_support import fake_machine, need_nvdisasm, replay
from harness import hwassay

N = 1 << 26
CUBE = 2048**3
STEPS = 256
LAUNCHES = 4


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machine")
    return fake_machine(folder, need_nvdisasm()) | {"XDG_CACHE_HOME": folder / "cache"}


@pytest.fixture(scope="module")
def saved(result, machine):
    return result("stat", "-d", "gpu", "--", *replay("kernels"), env=machine)


@pytest.mark.parametrize(
    ("kernel", "flops"),
    [
        ("triad", 2 * N),
        ("daxpy", N),
        ("copy_wide", 0),
        ("half_chain", 4 * N * STEPS),
        ("branches<1>", 2 * N * STEPS),
        ("product_plain", 2 * CUBE),
        ("product_tensor", 2 * CUBE),
    ],
)
def test_flops_are_those_of_arithmetic(saved, kernel, flops):
    row = saved.row("gpu_kernels", kernel=kernel)
    assert row["launches"] == LAUNCHES
    assert row["flops"] == pytest.approx(LAUNCHES * flops, rel=0.01)


def test_a_stream_moves_its_arrays_and_is_bound_by_dram(saved):
    row = saved.row("gpu_kernels", kernel="triad")
    assert (row["load_bytes"], row["store_bytes"]) == (LAUNCHES * 8 * N, LAUNCHES * 4 * N)
    assert row["bound"] == "DRAM"


@pytest.mark.parametrize(
    ("slow", "cause", "line", "cured"),
    [
        ("transpose_plain", "uncoalesced", 58, "transpose_tiled<1>"),
        ("transpose_tiled<0>", "bank-conflicts", 68, "transpose_tiled<1>"),
        ("polynomial_double", "fp64", 78, "polynomial_float"),
        ("branches<1>", "divergence", 104, "branches<32>"),
        ("spilling", "spills", 121, "roomy"),
        ("product_plain", "tensor-cores", 141, "product_tensor"),
    ],
)
def test_a_cause_has_its_line_and_its_cure_lacks_it(saved, slow, cause, line, cured):
    row = saved.row("gpu_causes", kernel=slow, cause=cause)
    assert row["line"].endswith(f"kernels.cu:{line}")
    assert row["gain"] > 1.1
    assert not saved.rows("gpu_causes", kernel=cured, cause=cause)


def test_a_small_grid_is_told(saved):
    (row,) = saved.rows("gpu_causes", cause="few-blocks")
    assert row["kernel"] == "grid_stride<8>"


def test_banks_names_the_line_that_conflicts(machine):
    process = hwassay("banks", "--", *replay("kernels"), env=machine)
    assert re.search(r"transpose_tiled<0> +68 +load +32\.0 +1\.00", process.stderr)


def test_a_second_run_takes_the_decoding_from_the_cache(result, machine, saved):
    cached = {path: path.stat().st_ino for path in machine["XDG_CACHE_HOME"].rglob("*.sass")}
    again = result("stat", "-d", "gpu", "--", *replay("kernels"), env=machine)
    assert cached and cached == {path: path.stat().st_ino for path in cached}
    assert again.metric("gpu_flops") == saved.metric("gpu_flops")


def test_a_result_can_be_shown_and_does_not_differ_from_itself(saved, tmp_path):
    path = tmp_path / "saved.json"
    path.write_text(json.dumps(saved.json))
    assert "bank-conflicts" in hwassay("show", path).stdout
    hwassay("diff", path, path)
