"""Builds the two libraries that conda-forge lacks, Zydis and libpfm4, from their sources."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from .project import PackagingError, run, say

if TYPE_CHECKING:
    from .toolchain import Toolchain

APT = Path("/etc/apt")
ZYCORE = "dependencies/zycore"  # where Zydis keeps it; only its headers are used
REMEDY = (
    "The sources of Zydis 4 and libpfm4 are needed. Debian 12, Ubuntu 24.04 and later have them. "
    f"Elsewhere, unpack their makers' releases into one folder (Zydis with its {ZYCORE}), "
    "and name that folder in HWASSAY_SOURCES."
)


def private_apt(folder: Path) -> list[str]:
    """An apt-get that knows the source packages of the system's archives, and needs no root."""
    for part in ("parts", "lists/partial", "cache"):
        (folder / part).mkdir(parents=True)
    for path in [*APT.glob("sources.list"), *APT.glob("sources.list.d/*")]:
        text = re.sub(r"(?m)^deb(\s.*)$", r"deb\1\ndeb-src\1", path.read_text())
        (folder / "parts" / path.name).write_text(
            re.sub(r"(?m)^Types:.*", "Types: deb deb-src", text)
        )
    return [
        "apt-get",
        "-oDir::Etc::SourceList=/dev/null",
        f"-oDir::Etc::SourceParts={folder}/parts",
        f"-oDir::State::Lists={folder}/lists",
        f"-oDir::Cache={folder}/cache",
    ]


def find(folder: Path, pattern: str) -> Path:
    found = sorted(path for path in folder.glob(pattern) if path.is_dir())
    if not found:
        raise PackagingError(f"{folder} has no folder {pattern}. {REMEDY}")
    return found[-1]


def fetch_from_distribution(folder: Path) -> None:
    if not shutil.which("apt-get"):
        raise PackagingError(REMEDY)
    say("Fetching the distribution's sources of zydis and libpfm4, and libzycore-dev")
    apt, downloads = private_apt(folder / "apt"), folder / "apt"
    try:
        run(*apt, "update")
        run(*apt, "source", "--download-only", "zydis", "libpfm4", cwd=downloads)
        run(*apt, "download", "libzycore-dev", cwd=downloads)
    except PackagingError as error:
        raise PackagingError(f"{error} {REMEDY}") from None
    for archive in downloads.glob("*.orig.tar.*z"):
        unpacked = folder / archive.name.partition(".orig")[0]
        unpacked.mkdir()
        run("tar", "-xf", archive, "--strip-components=1", "-C", unpacked)
    run("dpkg-deb", "--extract", *downloads.glob("*.deb"), downloads / "zycore")
    zycore = find(folder, "zydis*") / ZYCORE
    shutil.copytree(downloads / "zycore/usr/include", zycore / "include", dirs_exist_ok=True)
    shutil.copy(downloads / "zycore/usr/share/doc/libzycore-dev/copyright", zycore / "LICENSE")


def keep_licence(toolchain: Toolchain, name: str, text: Path) -> None:
    folder = toolchain.built / "licences" / name
    folder.mkdir(parents=True)
    shutil.copy(text, folder)


def build_zydis(toolchain: Toolchain, source: Path) -> None:
    """Static, so that the translator needs nothing but libc wherever a program takes it."""
    include = toolchain.built / "include"
    shutil.copytree(source / "include/Zydis", include / "Zydis")
    shutil.copytree(source / ZYCORE / "include/Zycore", include / "Zycore")
    compiler = shlex.split(toolchain.environment()["CC"])
    flags = ("-O2", "-fPIC", "-DNDEBUG", "-DZYDIS_STATIC_BUILD", f"-I{include}", "-Isrc")
    toolchain.run(*compiler, *flags, "-c", *source.glob("src/*.c"), cwd=source)
    archive = toolchain.built / "lib/libZydis.a"
    toolchain.run(toolchain.binutil("ar"), "rcs", archive, *source.glob("*.o"))
    keep_licence(toolchain, "zydis", source / "LICENSE")
    keep_licence(toolchain, "zycore", source / ZYCORE / "LICENSE")


def build_libpfm(toolchain: Toolchain, source: Path) -> None:
    settings = (f"CC={toolchain.environment()['CC']}", "DBG=", "OPTIM=-O2")
    only_shared = ("--eval", "shared: ; $(MAKE) $(SLIBPFM)", "shared")
    toolchain.run("make", f"-j{os.cpu_count()}", *settings, *only_shared, cwd=source / "lib")
    shutil.copy(source / "lib/libpfm.so.4", toolchain.built / "lib")
    shutil.copytree(source / "include/perfmon", toolchain.built / "include/perfmon")
    keep_licence(toolchain, "libpfm4", source / "COPYING")


def build(toolchain: Toolchain) -> None:
    (toolchain.built / "lib").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "sources"
        if os.environ.get("HWASSAY_SOURCES"):
            given = Path(os.environ["HWASSAY_SOURCES"])
            for pattern in ("[Zz]ydis*", "libpfm*"):
                source = find(given, pattern)
                shutil.copytree(source, folder / source.name.lower())
        else:
            fetch_from_distribution(folder)
        say("Building Zydis and libpfm4")
        build_zydis(toolchain, find(folder, "zydis*"))
        build_libpfm(toolchain, find(folder, "libpfm*"))
