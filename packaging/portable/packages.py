"""What goes into each package. `tree` is an installation, and `folder` gets the package."""

from __future__ import annotations

import tarfile
from pathlib import Path

from .project import HELPERS, LICENCES, ROOT, VERSION, PackagingError
from .toolchain import Toolchain
from .wheel import Wheel

LARGEST_WHEEL_BYTES = 25_000_000

METADATA = """\
Summary: What CPUs and GPUs claim, what they deliver, and what a program gets from them
License: MIT; the libraries that it carries have their own licences, the LGPL among them
Requires-Python: >=3.9
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Description-Content-Type: text/markdown

"""

CUPTI_METADATA = f"""\
Summary: A CUPTI for hwassay, kept apart from the one that PyTorch pins
License: NVIDIA's; see License.txt
Classifier: Private :: Do Not Upload
Requires-Dist: hwassay=={VERSION}

NVIDIA's licence does not list the libnvperf libraries among those that may be redistributed. Use
this wheel on your own machines, and do not publish it.
"""
CUPTI_LIBRARIES = ("libcupti.so.*", "libnvperf_*.so")


def tarball(tree: Path, folder: Path) -> Path:
    def for_anyone(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid = entry.gid = 0
        entry.uname = entry.gname = ""
        entry.mode = 0o755 if entry.mode & 0o100 else 0o644
        return entry

    name = f"hwassay-{VERSION}-linux-x86_64"
    path = folder / f"{name}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(tree, name, filter=for_anyone)
    return path


def wheel(tree: Path, folder: Path) -> Path:
    package = Wheel("hwassay", METADATA + (ROOT / "README.md").read_text(encoding="utf-8"))
    package.add_folder("hwassay", ROOT / "python/hwassay")
    package.files["hwassay/libhwassay.so.0"] = next(tree.glob("lib*/**/libhwassay.so.0"))
    package.add_installation(tree)
    package.add_folder(f"{package.info}/licenses", tree / LICENCES)
    path = package.write(folder)
    if path.stat().st_size >= LARGEST_WHEEL_BYTES:
        raise PackagingError(f"{path} must stay under {LARGEST_WHEEL_BYTES:,} bytes.")
    return path


def cupti_wheel(toolchain: Toolchain, folder: Path) -> Path:
    """Its libraries go where cuda_tools_find() looks first."""
    package = Wheel("hwassay-cupti", CUPTI_METADATA)
    for pattern in CUPTI_LIBRARIES:
        for library in toolchain.cuda.glob(f"lib/{pattern}"):
            package.files[f"{package.stem}.data/data/{HELPERS}/cuda/lib/{library.name}"] = library
    (licences,) = toolchain.nvidia.glob("nvidia_cuda_cupti-*.dist-info/licenses")
    package.add_folder(f"{package.info}/licenses", licences)
    return package.write(folder)
