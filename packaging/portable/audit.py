"""Checks that an installation needs nothing but itself and the oldest glibc."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from .project import GLIBC, run

# The machine's own must be used, since they belong with its loader and its drivers. The manylinux
# standard promises each of them.
SYSTEM_LIBRARIES = {
    *("ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0"),
    *("librt.so.1", "libutil.so.1", "libgcc_s.so.1"),
}
NEWEST_VERSIONS = {"GLIBC": GLIBC, "GCC": "7.0.0"}


@dataclass
class Needs:
    libraries: list[str]
    versions: list[str]  # of symbols, as GLIBC_2.17
    search_path: list[str]


def elf_files(folder: Path) -> list[Path]:
    def is_elf(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return sorted(filter(is_elf, files))


def needs_of(path: Path, objdump: str | Path) -> Needs:
    headers = run(objdump, "-p", path, env={**os.environ, "LC_ALL": "C"})
    search_path = ":".join(re.findall(r"(?m)^ +R(?:UN)?PATH +(.+)$", headers))
    return Needs(
        libraries=re.findall(r"(?m)^ +NEEDED +(\S+)$", headers),
        versions=re.findall(r"(?m)^ +0x\w+ 0x\w+ \d+ (\S+)$", headers),
        search_path=search_path.split(":") if search_path else [],
    )


def is_too_new(version: str) -> bool:
    """One with no number, as GLIBC_ABI_DT_RELR or GLIBC_PRIVATE, is promised nowhere."""

    def numbers(text: str) -> list[int]:
        return [int(part) for part in text.split(".")]

    family, _, number = version.partition("_")
    if family not in NEWEST_VERSIONS:
        return False
    return not number[0].isdigit() or numbers(number) > numbers(NEWEST_VERSIONS[family])


def faults_of(path: Path, needs: Needs) -> list[str]:
    folders = [Path(entry.replace("$ORIGIN", str(path.parent))) for entry in needs.search_path]
    return [
        *(f"needs {version}" for version in needs.versions if is_too_new(version)),
        *(f"searches {entry}" for entry in needs.search_path if not entry.startswith("$ORIGIN")),
        *(
            f"needs {name}, which it doesn't carry"
            for name in needs.libraries
            if name not in SYSTEM_LIBRARIES and not any((at / name).exists() for at in folders)
        ),
    ]


def faults(folder: Path, objdump: str | Path = "objdump") -> list[str]:
    """A sentence for each reason why the folder might not run on another machine."""
    return [
        f"{path.relative_to(folder)} {fault}"
        for path in elf_files(folder)
        for fault in faults_of(path, needs_of(path, objdump))
    ]
