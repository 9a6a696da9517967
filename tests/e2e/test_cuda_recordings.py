"""What is made of real recordings: kernels.cu and cures.cu of benchmarks/programs/cuda on an H200.

To record again, keep the log and the cubin that the collector leaves, without the records mapping,
site, frame and origin, which name that machine's files. Never keep a library's cubin.
"""

import json
import lzma
import re
import shutil

import pytest

from cuda_support import RECORDINGS, fake_machine, need_nvdisasm, replay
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


@pytest.fixture(scope="module")
def cures(result, machine):
    return result("stat", "-d", "gpu", "--", *replay("cures"), env=machine)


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


@pytest.mark.parametrize(
    ("slow", "cause", "cured"),
    [
        ("field<8>", "uncoalesced", {"kernel": "field<1>"}),
        ("window<8>", "bank-conflicts", {"kernel": "window<9>"}),
        ("four_ways<1>", "divergence", {"kernel": "four_ways<32>"}),
        ("decay<double>", "fp64", {"kernel": "decay<float>"}),
        ("few_busy", "few-blocks", {"kernel": "many_busy"}),
        ("tail_busy", "tail-wave", {"kernel": "even_busy"}),
        ("tail_waiting", "tail-wave", {"kernel": "even_waiting"}),
        ("product_tiled", "tensor-cores", {"call": "cublasSgemm_v2"}),
    ],
)
def test_a_gain_is_near_what_the_cure_gave(cures, slow, cause, cured):
    after = cures.row("gpu_kernels", **cured)
    gain = cures.row("gpu_kernels", kernel=slow)["seconds"] / after["seconds"]
    assert gain / 2 < cures.row("gpu_causes", kernel=slow, cause=cause)["gain"] < gain * 2
    assert not cures.rows("gpu_causes", kernel=after["kernel"])


def test_a_last_block_that_runs_beside_the_others_is_no_tail(cures):
    assert cures.row("gpu_kernels", kernel="harmless_tail")["flops"]
    assert not cures.rows("gpu_causes", kernel="harmless_tail")


def test_more_blocks_also_hide_latency(saved):
    few, many = (saved.row("gpu_kernels", kernel=f"grid_stride<{n}>") for n in (8, 2048))
    gain = saved.row("gpu_causes", cause="few-blocks")["gain"]
    assert gain == pytest.approx(few["seconds"] / many["seconds"], rel=0.3)


def with_namesake(folder, content):
    """The recording, and another cubin under the checksum of its own."""
    shutil.copytree(RECORDINGS / "kernels", folder, dirs_exist_ok=True)
    (folder / "f2cceea2-0000000000000001.cubin.xz").write_bytes(lzma.compress(content))
    return replay(folder)


def cubin_of(recording):
    return lzma.decompress(next((RECORDINGS / recording).glob("*.cubin.xz")).read_bytes())


def test_code_is_found_among_cubins_with_one_checksum(result, machine, tmp_path):
    argv = with_namesake(tmp_path, cubin_of("cures"))
    found = result("stat", "-d", "gpu", "--", *argv, env=machine)
    assert found.row("gpu_kernels", kernel="triad")["flops"] == LAUNCHES * 2 * N


def test_code_that_cant_be_told_from_a_namesake_gives_no_flops(result, machine, tmp_path):
    swapped = (
        cubin_of("kernels").replace(b"5triad", b"5other").replace(b"5daxpyPdPKd", b"5triadPfPKf")
    )
    found = result("stat", "-d", "gpu", "--", *with_namesake(tmp_path, swapped), env=machine)
    row = found.row("gpu_kernels", kernel="triad")
    assert row["flops"] is None and "the same checksum" in row["note"]


def test_small_kernels_with_short_gaps_are_bound_by_launches(result, machine, tmp_path):
    log = lzma.decompress((RECORDINGS / "kernels" / "1-1.log.xz").read_bytes()).decode()
    lines = [line for line in log.splitlines() if re.match(r"(process|start|device)\t", line)]
    lines.append("variant\t1\t1\t1\t1\t1\t32\t1\t1\t16\t0\t0\t0\t0\tsmall")
    first = int(lines[1].split("\t")[1])
    for start in range(first, first + 10_000_000, 10_000):
        lines.append(f"kernel\t0\t7\t{start}\t{start + 2000}\t1\t0")
    (tmp_path / "1-1.log.xz").write_bytes(lzma.compress("\n".join([*lines, "end\t0\n"]).encode()))
    found = result("stat", "-d", "gpu", "--", *replay(tmp_path), env=machine)
    assert "gpu-launch-bound" in found.finding_ids()
    assert "80.0% of the time. A kernel takes 2.00 µs" in found.json["summary"][1]


def test_banks_names_the_line_that_conflicts(machine):
    process = hwassay("banks", "--", *replay("kernels"), env=machine)
    assert re.search(r"transpose_tiled<0> +68 +load +32\.0 +1\.00", process.stderr)
    assert "Shared-memory" in process.stderr and "Local-memory" not in process.stderr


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


def test_diff_leaves_out_the_samples_of_the_host(result, machine, saved, tmp_path):
    again = result("stat", "-d", "gpu", "--", *replay("kernels"), env=machine)
    paths = tmp_path / "before.json", tmp_path / "after.json"
    for path, each in zip(paths, (saved, again), strict=True):
        path.write_text(json.dumps(each.json))
    assert {row["table"] for row in result("diff", *paths).rows("changes")} <= {
        "metrics",
        "gpu_time",
    }
