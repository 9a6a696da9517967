"""`peak`: described cards, dumps and the devices present."""

import re
from pathlib import Path

import pytest

from fake_devices import DEVICE_1_2, PLATFORM, TAHITI, extended
from fake_opencl import Drivers
from harness import FIXTURES, assert_refused, hwassay, need_shared


def teraflops(found, precision, **cells):
    return found.row("peaks", precision=precision, **cells)["flops_per_second"] / 1e12


def test_the_hd_7970_is_worked_out_in_full(result):
    found = result("peak", "--arch", "Tahiti", "--units", "32", "--clock", "925MHz")
    assert teraflops(found, "fp32") == pytest.approx(3.7888)
    assert teraflops(found, "fp64") == pytest.approx(0.9472)
    assert "32 CUs × 64 lanes × 1/4 a cycle × 2 FLOPs × 925 MHz = 947 GFLOP/s" in " ".join(
        found.process.stdout.split()
    )
    levels = ("per_lane", "per_simd", "per_unit", "per_device")
    rates = {row["operation"]: [row[level] for level in levels] for row in found.rows("peak_rates")}
    assert rates["fp32 fma"] == rates["int32 add"] == rates["mul24"] == [1, 16, 64, 2048]
    assert rates["int32 mul"] == rates["transcendental"] == [0.25, 4, 16, 512]
    assert rates["int32 mad"][2] == pytest.approx(12.8)
    half = found.row("peaks", precision="fp16")
    assert half["flops_per_second"] is None and "no hardware" in half["note"]


# The vendors' figures in TFLOP/s: ROCm's documentation for the MI100 and MI300X, the rest recalled.
@pytest.mark.parametrize(
    ("card", "fp32", "fp64"),
    [
        ("--arch gfx908 --units 120 --clock 1502MHz", 23.1, 11.5),
        ("--arch cdna2 --units 220 --clock 1.7GHz", 47.9, 47.9),
        ("--arch gfx942 --units 304 --clock 2100MHz", 163.4, 81.7),
        ("--arch rdna3 --units 48 --clock 2500MHz", 61.4, 0.96),
        ("--arch navi31 --cus 96 --clock 2500MHz", 61.4, 0.96),
        ("--arch 7.0 --units 80 --clock 1530MHz", 15.7, 7.8),
        ("--arch sm_80 --units 108 --clock 1410MHz", 19.5, 9.7),
        ("--arch 9.0 --units 132 --clock 1980MHz", 66.9, 33.5),
        ("--arch 8.9 --units 128 --clock 2520MHz", 82.6, 1.29),
        ("--arch H100 --units 132 --clock 1980MHz", 66.9, 33.5),
        ("--arch A100-SXM4-80GB --units 108 --clock 1410MHz", 19.5, 9.7),
        ("--arch rtx-4090 --units 128 --clock 2520MHz", 82.6, 1.29),
    ],
)
def test_described_cards_give_their_published_peaks(result, card, fp32, fp64):
    found = result("peak", *card.split())
    assert teraflops(found, "fp32") == pytest.approx(fp32, rel=0.006)
    assert teraflops(found, "fp64") == pytest.approx(fp64, rel=0.006)


def test_a_card_has_one_peak_whether_its_driver_counts_wgps_or_cus(result, tmp_path):
    amd = {**TAHITI, "NAME": "gfx1012:xnack-", "SIMD_WIDTH_AMD": 32, "MAX_COMPUTE_UNITS": 11}
    in_cus = {**amd, "SIMD_PER_COMPUTE_UNIT_AMD": 2, "MAX_COMPUTE_UNITS": 22}
    mesa = {**DEVICE_1_2, "NAME": "RX 5500 XT (navi14, LLVM 15)", "MAX_COMPUTE_UNITS": 22}
    drivers = Drivers(tmp_path).add("rdna", [PLATFORM, amd, in_cus, mesa])
    found = result("peak", "-d", "gpu", env=drivers.env)
    for device in ("0:0", "0:1", "0:2"):
        assert teraflops(found, "fp32", device=device) == pytest.approx(1408 * 2 * 925e-6)
    rate = found.row("peak_rates", device="0:0", operation="transcendental")
    assert rate["confirmed"] is False and "(unconfirmed)" in found.process.stdout


def test_what_is_unknown_is_null_with_the_remedy_which_works(result, tmp_path):
    hopper = extended(
        DEVICE_1_2,
        "cl_nv_device_attribute_query",
        COMPUTE_CAPABILITY_MAJOR_NV=9,
        COMPUTE_CAPABILITY_MINOR_NV=0,
    )
    devices = [
        DEVICE_1_2,
        {**hopper, "MAX_COMPUTE_UNITS": 9999},
        {**hopper, "MAX_CLOCK_FREQUENCY": 0},
    ]
    env = Drivers(tmp_path).add("vague", [PLATFORM, *devices]).env
    found = result("peak", env=env)
    for device, remedy in (("0:0", "--arch=9.0"), ("0:1", "--units=32"), ("0:2", "--clock=925MHz")):
        row = found.row("peaks", device=device, precision="fp32")
        assert row["flops_per_second"] is None and remedy.split("=")[0] in row["note"]
        corrected = result("peak", "-d", device, remedy, env=env)
        assert teraflops(corrected, "fp32") == pytest.approx(32 * 128 * 2 * 925e-6)


def test_a_dump_without_the_compute_capability_goes_by_the_cards_name(result, tmp_path):
    (tmp_path / "dump").write_text(
        "Device Name  NVIDIA GeForce RTX 3050 Laptop GPU\nMax compute units  16\n"
        "Max clock frequency  1500MHz\nDevice Extensions  cl_nv_device_attribute_query\n\n"
    )
    assert teraflops(result("peak", tmp_path / "dump"), "fp32") == pytest.approx(6.144)


def test_a_dump_gives_the_peaks_of_its_gpus(result):
    found = result("peak", FIXTURES / "opencl" / "amd-sdk.txt")
    assert teraflops(found, "fp32") == pytest.approx(3.7888)
    assert found.finding_ids() == ["cpu-in-dump"]


@pytest.mark.parametrize(
    ("name", "fp32"),
    [
        ("local-nvidia-h200.json", 66.91),
        ("amd-rocm-rx6800xt.txt", 23.73),
        ("mesa-clover-navi14.txt", 5.35),
    ],
)
def test_public_dumps_give_their_peaks(result, name, fp32):
    found = result("peak", need_shared(f"data/clinfo/{name}"))
    assert teraflops(found, "fp32") == pytest.approx(fp32, rel=0.001)


def is_a_common_server():
    """AMD's from Zen to Zen 5, or Intel's from Haswell to Granite Rapids."""
    fields = dict(re.findall(r"^(\w[\w ]*)\t*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M))
    vendor, family, model = (fields.get(name) for name in ("vendor_id", "cpu family", "model"))
    if vendor == "AuthenticAMD":
        return family in ("23", "25") or (family == "26" and int(model) < 0x30)
    xeons = (0x3F, 0x4F, 0x55, 0x6A, 0x8F, 0xCF, 0xAD)
    return vendor == "GenuineIntel" and family == "6" and int(model) in xeons


def test_the_cpus_peak_is_its_cores_times_a_whole_rate_times_the_clock(result):
    if not is_a_common_server():
        pytest.skip("this CPU is not one that hwassay must know")
    found = result("peak", "-d", "cpu", "--clock", "1GHz")
    double = found.row("peaks", device="cpu", precision="fp64")
    assert double["flops_per_second"] / double["units"] / 1e9 in (4, 8, 16, 32)
    assert teraflops(found, "fp32", device="cpu") == 2 * teraflops(found, "fp64", device="cpu")


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ("--arch tahity --units 32 --clock 925MHz", "did you mean tahiti"),
        ("--arch ampere --units 32 --clock 1GHz", "sm_80 (Ampere, A100) or sm_86"),
        ("--arch cdna4 --units 32 --clock 1GHz", "'cdna4'; 'hwassay peak --list'"),
        ("--arch tahiti --units 32", "in full"),
        ("--arch tahiti --units 0 --clock 1GHz", "compute units"),
        ("--arch tahiti --units 32 --clock 925", "MHz"),
        ("--arch tahiti --units 32 --clock 925GHz", "10GHz"),
        ("-d cpu --units 4", "describe a GPU"),
        ("--measure dump.txt", "--measure"),
    ],
)
def test_bad_descriptions_are_refused(arguments, word):
    assert_refused(hwassay("peak", *arguments.split()), 2, word)


def test_a_card_is_found_by_its_name_unless_that_is_ambiguous(result):
    sizes = ("--units", 32, "--clock", "925MHz")
    found = result("peak", "--arch", "AMD Radeon HD 7970", *sizes)
    assert teraflops(found, "fp64") == pytest.approx(0.947, rel=0.001)
    for name in ("Ampere", "RTX A1000", "Radeon HD 7970M", "Intel Arc Pro A40"):
        assert_refused(hwassay("peak", "--arch", name, *sizes), 2, "--list")


def test_the_peaks_come_first_also_where_the_best_rate_is_quoted():
    process = hwassay("peak", "--arch", "rdna3", "--cus", 96, "--clock", "2.5GHz")
    assert process.stdout.startswith("Theoretical peaks")
