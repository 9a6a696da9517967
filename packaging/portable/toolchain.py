"""A compiler and libraries for the oldest glibc, from conda-forge, kept in the user's cache."""

from __future__ import annotations

import fcntl
import hashlib
import os
import platform
import re
import shutil
import sys
from pathlib import Path

from . import notices, sources
from .project import GLIBC, PackagingError, run, say

TARGET = "x86_64-conda-linux-gnu"
CONDA_PACKAGES = (
    f"sysroot_linux-64={GLIBC}",
    "gcc_impl_linux-64=12",
    *("meson", "ninja", "make", "pkgconf", "patchelf", "pip"),
    *("elfutils=0.194", "jansson=2", "ncurses=6", "zlib=1", "opencl-headers"),
    "libhwloc=2.15",
    "libxml2-16=2.15.4=hbdfff7e_1",  # for hwloc; its other build brings 30 MB of ICU
)

# These give the headers of the CUDA collector, which may not be copied into the project.
NVIDIA_VERSION = "13.4.92"
NVIDIA_WHEELS = ("nvidia-cuda-cupti", "nvidia-cuda-runtime", "nvidia-cuda-crt", "nvidia-nvtx")

# What would lead a tool to this machine's own headers, libraries or Python modules.
LEAKING_VARIABLES = (
    *("CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH", "LD_RUN_PATH", "CPPFLAGS"),
    *("CC_LD", "PKG_CONFIG_PATH", "PYTHONPATH", "PYTHONHOME", "PIP_USER", "PIP_REQUIRE_VIRTUALENV"),
)


class Toolchain:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.conda = folder / "conda"
        self.built = folder / "built"  # what conda-forge lacks: include/, lib/ and licences/
        self.nvidia = folder / "nvidia"
        self.cuda = self.nvidia / "nvidia/cu13"

    def environment(self) -> dict[str, str]:
        prefixes = (self.built, self.conda)
        return {
            **{name: text for name, text in os.environ.items() if name not in LEAKING_VARIABLES},
            "PATH": f"{self.conda}/bin:{os.environ['PATH']}",
            "CC": f"{'ccache ' if shutil.which('ccache') else ''}{TARGET}-gcc",
            "AR": f"{TARGET}-gcc-ar",
            "NM": f"{TARGET}-nm",
            "STRIP": f"{TARGET}-strip",
            "CFLAGS": " ".join(f"-isystem {prefix}/include" for prefix in prefixes),
            "LDFLAGS": " ".join(f"-L{prefix}/lib" for prefix in prefixes),
            "PKG_CONFIG": "pkgconf",
            "PKG_CONFIG_LIBDIR": f"{self.conda}/lib/pkgconfig:{self.conda}/share/pkgconfig",
        }

    def run(self, *argv: object, cwd: Path | None = None) -> str:
        return run(*argv, cwd=cwd, env=self.environment())

    def binutil(self, name: str) -> Path:
        return self.conda / "bin" / f"{TARGET}-{name}"


def cache_folder() -> Path:
    """Its name changes with the recipe, so that a stale toolchain is never used."""
    recipe = f"{CONDA_PACKAGES} {NVIDIA_WHEELS} {NVIDIA_VERSION}".encode()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "hwassay-toolchain" / hashlib.sha256(recipe).hexdigest()[:12]


def conda_client() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def obstacle() -> str | None:
    """Why this machine can't make the packages, if it can't."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return "The tarball and the wheel are built only on x86-64 Linux."
    if " " in str(cache_folder()):
        return f"Compilers can't live in '{cache_folder()}': give XDG_CACHE_HOME no space."
    if not conda_client() and not Toolchain(cache_folder()).conda.exists():
        return (
            "The tarball and the wheel need micromamba, mamba or conda on the PATH, to fetch a "
            f"compiler for glibc {GLIBC}. micromamba is one file and needs no root."
        )
    return None


def fetch_conda(toolchain: Toolchain) -> None:
    say(f"Fetching from conda-forge into {toolchain.conda}: {' '.join(CONDA_PACKAGES)}")
    channel = ("--override-channels", "--channel", "conda-forge")
    run(conda_client(), "create", "--yes", "--prefix", toolchain.conda, *channel, *CONDA_PACKAGES)
    notices.keep(toolchain.conda)
    # pkg-config insists on what only a static link needs, and conda leaves that out.
    for path in toolchain.conda.glob("lib/pkgconfig/*.pc"):
        text = re.sub(r"(?m)^Requires\.private:.*", "", path.read_text())
        path.unlink()  # it may be a hard link into conda's cache
        path.write_text(text)


def fetch_nvidia(toolchain: Toolchain) -> None:
    wheels = [f"{name}=={NVIDIA_VERSION}" for name in NVIDIA_WHEELS]
    say(f"Fetching NVIDIA's wheels, for their headers: {' '.join(wheels)}")
    toolchain.run("python", "-m", "pip", "install", "--no-deps", "-t", toolchain.nvidia, *wheels)


def prepare() -> Toolchain:
    """Does the steps that have not been finished before."""
    problem = obstacle()
    if problem:
        raise PackagingError(problem)
    toolchain = Toolchain(cache_folder())
    toolchain.folder.mkdir(parents=True, exist_ok=True)
    steps = {
        toolchain.conda: fetch_conda,
        toolchain.nvidia: fetch_nvidia,
        toolchain.built: sources.build,
    }
    with (toolchain.folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for folder, step in steps.items():
            if not (folder / ".finished").exists():
                shutil.rmtree(folder, ignore_errors=True)
                step(toolchain)
                (folder / ".finished").touch()
    return toolchain
