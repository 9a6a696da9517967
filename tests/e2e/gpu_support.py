"""PoCL as the only OpenCL device, as it is or altered by programs/gpu/altered_driver.c."""

import shutil
from pathlib import Path

import pytest

from harness import need_opencl, run

POCL_ICD = Path("/etc/OpenCL/vendors/pocl.icd")


class Pocl:
    """pocl("bench", "flops", FAULT="crash") runs on it. Upper-case arguments alter the driver."""

    def __init__(self, result, program, folder):
        need_opencl()
        if not POCL_ICD.exists() or not Path("/usr/include/CL/cl_icd.h").exists():
            pytest.skip("PoCL or the OpenCL headers are not installed")
        driver = program("gpu/altered_driver.c", "-shared", "-fPIC", "-ldl")
        (folder / "altered.icd").write_text(f"{driver}\n")
        self.result = result
        self.env = {
            "OCL_ICD_VENDORS": folder,
            "POCL_LIBRARY": POCL_ICD.read_text().strip(),
            "POCL_MAX_PTHREAD_COUNT": 2,
            "MEMORY_MIB": 32,
        }

    def __call__(self, command, *argv, device="0:0", status=0, **changes):
        env = {name: value for name, value in {**self.env, **changes}.items() if value is not None}
        return self.result(command, "-d", device, *argv, status=status, env=env, timeout=300)


def nvidia_capabilities():
    """The compute capability of each NVIDIA GPU, as "9.0", by NVIDIA's own tool."""
    tool = shutil.which("nvidia-smi")
    listed = tool and run(tool, "--query-gpu=compute_cap", "--format=csv,noheader")
    return listed.stdout.split() if listed and listed.returncode == 0 else []


def need_nvidia():
    if not nvidia_capabilities():
        pytest.skip("this machine has no NVIDIA GPU")


def need_hopper():
    if "9.0" not in nvidia_capabilities():
        pytest.skip("this machine has no Hopper GPU")


def warnings(saved):
    return [finding for finding in saved.findings if finding["level"] != "note"]


def assert_failed(saved, row, column, reason):
    """No number, the reason beside the gap, and a warning."""
    assert row[column] is None
    assert reason in row["note"]
    assert any(
        finding["id"] == "gpu-test-failed" and reason in finding["message"]
        for finding in saved.findings
    )
