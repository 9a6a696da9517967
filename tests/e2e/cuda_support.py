"""The fake CUDA driver, and recordings from a real GPU."""

import shutil
from pathlib import Path

import pytest

from harness import BUILD, FIXTURES, PROGRAMS, ROOT

FAKES = BUILD / "tests" / "fakes" / "cuda"
RECORDINGS = FIXTURES / "cuda"
HEADERS = Path("/usr/local/cuda/include")
BUILD_FLAGS = (f"-I{ROOT / 'tests'}", f"-isystem{HEADERS}", f"{FAKES}/libcuda.so.1")


def need_fake():
    if not (HEADERS / "cupti.h").exists():
        pytest.skip("this machine has no CUDA toolkit")
    if not (FAKES / "libcuda.so.1").exists():
        pytest.skip("hwassay was built without CUDA's headers")


def need_nvdisasm():
    """`./dev test` puts one in the build folder."""
    path = shutil.which("nvdisasm") or next(BUILD.glob("cuda-tools/nvidia/*/bin/nvdisasm"), None)
    if not path:
        pytest.skip("nvdisasm is not installed")
    return path


def fake_machine(folder, nvdisasm=None):
    """An environment whose driver and first CUPTI are the fakes, and which has no OpenCL."""
    need_fake()
    tools = folder / "hwassay" / "cuda"
    (tools / "lib").mkdir(parents=True)
    (tools / "lib" / "libcupti.so.13").symlink_to(FAKES / "libcupti.so.13")
    if nvdisasm:
        (tools / "bin").mkdir()
        (tools / "bin" / "nvdisasm").symlink_to(nvdisasm)
    (folder / "vendors").mkdir()
    return {
        "LD_LIBRARY_PATH": FAKES,
        "XDG_DATA_HOME": folder,
        "OCL_ICD_VENDORS": folder / "vendors",
    }


def replay(name):
    """A program that leaves a recording where the collector would have written it."""
    return "/usr/bin/python3", PROGRAMS / "cuda" / "replay.py", RECORDINGS / name
