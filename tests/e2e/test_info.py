"""`info`: the CPUs, and the OpenCL drivers that are there, broken or missing."""

import os
from pathlib import Path

import pytest

from fake_devices import DEVICE_1_2, PLATFORM, TAHITI
from fake_opencl import CRASH, REFUSE, Drivers, need_pocl
from harness import HWASSAY, assert_refused, cpu_flags, hwassay, need_program, run


@pytest.fixture
def drivers(tmp_path):
    return Drivers(tmp_path / "vendors")


def value(found, device, name):
    return found.row("properties", device=device, name=name)["value"]


def test_the_cpu_is_described_as_the_kernel_sees_it_and_no_driver_is_loaded(result, drivers):
    found = result("info", "-d", "cpu", env=drivers.add("bad", crashes_at_once=1).env)
    assert found.findings == []
    assert value(found, "cpu", "threads") == len(os.sched_getaffinity(0))
    assert set(value(found, "cpu", "instruction_sets").split()) - {"neon"} <= cpu_flags()
    line = Path("/sys/devices/system/cpu/cpu0/cache/index0/coherency_line_size")
    if line.exists():
        assert found.row("cpu_caches", device="cpu", level="L1")["line_bytes"] == int(
            line.read_text()
        )
    clocks = found.rows("cpu_clocks", device="cpu")
    assert [row["clock"] for row in clocks] == ["nominal", "maximum", "current", "measured"]
    for row in clocks:
        assert row["note"] if row["hertz"] is None else 1e8 < row["hertz"] < 1e10


def test_only_the_allowed_cpus_count(result):
    first = min(os.sched_getaffinity(0))
    found = result("info", "-d", "cpu", wrapper=[need_program("taskset"), "-c", first])
    assert (value(found, "cpu", "cores"), value(found, "cpu", "allowed_cpus")) == (1, str(first))


def test_the_overview_is_short_and_all_shows_everything(result, drivers):
    drivers.add("amd", [PLATFORM, {**TAHITI, "MAX_SAMPLERS": REFUSE}])
    brief = result("info", env=drivers.env)
    assert "3.94 GiB free, 3.69 GiB in the largest free block" in brief.process.stdout
    assert "GCN 1, Tahiti" in brief.process.stdout
    assert "CL_DEVICE_PRINTF_BUFFER_SIZE" not in brief.process.stdout
    assert "CL_DEVICE_PRINTF_BUFFER_SIZE" in hwassay("info", "--all", env=drivers.env).stdout
    assert value(brief, "0", "CL_PLATFORM_NAME") == "Fake Platform"
    assert value(brief, "0:0", "CL_DEVICE_LOCAL_MEM_SIZE") == 32768
    assert value(brief, "0:0", "CL_DEVICE_LINKER_AVAILABLE") is True
    assert value(brief, "0:0", "CL_DEVICE_GLOBAL_FREE_MEMORY_AMD") == "4128768 3866624"
    refused = brief.row("properties", device="0:0", name="CL_DEVICE_MAX_SAMPLERS")
    assert refused["value"] is None and "CL_INVALID_VALUE" in refused["note"]


def test_a_listing_creates_no_context_unless_it_is_asked_to(result, drivers):
    drivers.add("touchy", [PLATFORM, DEVICE_1_2], crashes_in_context=1)
    for command in (["info"], ["info", "--all"], ["check"], ["peak"]):
        assert result(*command, env=drivers.env).findings == []
    assert result("info", "--kernel", env=drivers.env).finding_ids() == ["driver-crashed"]


def test_a_driver_that_crashes_keeps_what_it_had_answered(result, drivers):
    found = result(
        "info", env=drivers.add("bad", [PLATFORM, {**TAHITI, "LOCAL_MEM_TYPE": CRASH}]).env
    )
    assert value(found, "0:0", "CL_DEVICE_MAX_COMPUTE_UNITS") == 32
    assert "CL_DEVICE_LOCAL_MEM_TYPE" in found.findings[0]["message"]


def test_no_platforms_comes_with_the_reason(result, drivers):
    assert result("info", env=drivers.env).finding_ids() == ["no-driver"]
    (drivers.folder / "dangling.icd").write_text("libgone.so.1\r\n")
    (drivers.folder / "empty.icd").write_text("\n")
    drivers.add("idle")
    found = result("info", env=drivers.env)
    assert sorted(found.finding_ids()) == [
        "driver-not-loadable",
        "driver-without-platform",
        "icd-file-unreadable",
    ]
    assert "dangling.icd names libgone.so.1" in found.process.stdout
    assert_refused(hwassay("info", "-d", "gpu", env=drivers.env), 3, "no GPU", "libgone.so.1")


def test_a_vendor_library_that_is_not_registered_is_used_anyway(result, drivers):
    if any("nvidia" in path.read_text() for path in Path("/etc/OpenCL/vendors").glob("*.icd")):
        pytest.skip("this machine has NVIDIA's driver registered")
    drivers.add("nvidia-opencl", [PLATFORM, {**DEVICE_1_2, "NAME": "Unregistered"}])
    for suffix in ("", ".script"):
        (drivers.folder / f"libnvidia-opencl.so{suffix}").rename(
            drivers.folder / f"libnvidia-opencl.so.1{suffix}"
        )
    found = result("info", env={"LD_LIBRARY_PATH": drivers.folder, "OCL_ICD_VENDORS": ""})
    assert found.rows("properties", name="CL_DEVICE_NAME", value="Unregistered")
    (finding,) = (f for f in found.findings if "libnvidia-opencl" in f["message"])
    assert finding["id"] == "driver-not-registered"
    assert "echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd" in finding["remedy"]


def test_a_library_that_is_registered_under_two_names_is_one_driver(result, drivers):
    drivers.add("twice", [PLATFORM, DEVICE_1_2])
    (drivers.folder / "again.icd").write_text("libtwice.so\n")
    env = {**drivers.env, "LD_LIBRARY_PATH": drivers.folder, "OCL_ICD_FILENAMES": "libother.so"}
    found = result("info", env=env)
    assert len(found.rows("properties", name="CL_DEVICE_NAME")) == 1
    assert found.findings == []


def test_platforms_keep_the_order_of_ocl_icd_filenames(result, drivers):
    for kind in ("CPU", "GPU"):
        drivers.add(kind, [PLATFORM, DEVICE_1_2 | {"NAME": kind, "TYPE": kind}])
    listed = f"{drivers.folder}/libCPU.so:{drivers.folder}/libGPU.so"
    in_order = {"OCL_ICD_VENDORS": "", "OCL_ICD_FILENAMES": listed}
    for env, first in ((drivers.env, "GPU"), (in_order, "CPU")):
        name = result("info", env=env).row("properties", device="0:0", name="CL_DEVICE_NAME")
        assert name["value"] == first


def test_a_saved_result_is_read_back_whole(result, tmp_path):
    path = tmp_path / "machine.json"
    run(HWASSAY, "info", "-o", path, env={"OCL_ICD_VENDORS": need_pocl()})
    again = result("info", path)
    first = type(again)(path)
    for table in ("properties", "opencl", "cpus", "cpu_clocks"):
        assert again.rows(table) == first.rows(table)
