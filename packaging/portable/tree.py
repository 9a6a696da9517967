"""Builds hwassay with the toolchain, and installs it as a folder that can be moved anywhere."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from . import audit, notices
from .project import LIBRARIES, LICENCES, ROOT, PackagingError, say
from .toolchain import Toolchain

BUILD = ROOT / "build-portable"
MESON_OPTIONS = (
    *("--prefix=/", "--libdir=lib", "--datadir=share", "--includedir=include"),
    *("--libexecdir=libexec", "--mandir=share/man", "-Dpkgconfig.relocatable=true"),
    *("-Ddebug=false", "-Dtests=false", "-Dauto_features=enabled"),
    "-Dllvm=disabled",  # it is over 100 MB, and of no use without the clang of the same version
)

OPENED_ON_DEMAND = ("libpfm.so.4",)

# conda writes its environment's path into the libraries. These take the place of such defaults; any
# other becomes the same path from the root.
SYSTEM_DEFAULTS = {b"/share/terminfo": b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo"}

# conda's ncurses looks for xterm in the folder 78, and the systems keep it in x.
TERMINFO_FOLDER_BY_NUMBER, TERMINFO_FOLDER_BY_LETTER = b"%s/./%02x/%s\0", b"%s/./%-1c/%s\0"


def compile_and_install(toolchain: Toolchain, folder: Path) -> None:
    say(f"Building hwassay in {BUILD}")
    made_with = BUILD / "toolchain"
    if not made_with.exists() or made_with.read_text() != str(toolchain.folder):
        shutil.rmtree(BUILD, ignore_errors=True)
        toolchain.run("meson", "setup", BUILD, ROOT, *MESON_OPTIONS, f"-Dtoolkit={toolchain.cuda}")
        made_with.write_text(str(toolchain.folder))
    toolchain.run("meson", "install", "-C", BUILD, "--destdir", folder, "--strip", "--quiet")


def with_system_defaults(library: bytes, prefix: Path) -> bytes:
    """conda leaves 255 bytes for its prefix, filled up with zeros, so a longer text fits too."""

    def replace(match: re.Match[bytes]) -> bytes:
        default = SYSTEM_DEFAULTS.get(match[1], match[1])
        if len(default) >= len(match[0]):
            raise PackagingError(f"A library has no room for the default {default.decode()}.")
        return default.ljust(len(match[0]), b"\0")

    library = library.replace(TERMINFO_FOLDER_BY_NUMBER, TERMINFO_FOLDER_BY_LETTER)
    return re.sub(re.escape(bytes(prefix)) + rb"([^\0]*)\0+", replace, library)


def carry(toolchain: Toolchain, name: str, libraries: Path) -> None:
    """The library, and those that it needs."""
    copy = libraries / name
    if name in audit.SYSTEM_LIBRARIES or copy.exists():
        return
    own_build = toolchain.built / "lib" / name
    source = own_build if own_build.exists() else toolchain.conda / "lib" / name
    copy.write_bytes(with_system_defaults(source.read_bytes(), toolchain.conda))
    toolchain.run(toolchain.binutil("strip"), "--strip-unneeded", copy)
    make_self_contained(toolchain, copy, libraries)


def make_self_contained(toolchain: Toolchain, path: Path, libraries: Path) -> None:
    needs = audit.needs_of(path, toolchain.binutil("objdump"))
    for name in needs.libraries:
        carry(toolchain, name, libraries)
    # DT_RPATH, unlike DT_RUNPATH, comes before LD_LIBRARY_PATH, which clusters' modules fill.
    # Setting it also wipes the toolchain's path from the file, as removing it would not.
    relative = os.path.relpath(libraries, path.parent)
    toolchain.run("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/{relative}", path)
    if audit.SYSTEM_LIBRARIES.issuperset(needs.libraries):
        toolchain.run("patchelf", "--remove-rpath", path)


def build(toolchain: Toolchain, folder: Path) -> None:
    compile_and_install(toolchain, folder)
    libraries = folder / LIBRARIES
    libraries.mkdir()
    for path in audit.elf_files(folder):
        make_self_contained(toolchain, path, libraries)
    for name in OPENED_ON_DEMAND:
        carry(toolchain, name, libraries)
    notices.write(
        folder / LICENCES, toolchain.conda, os.listdir(libraries), toolchain.built / "licences"
    )
    faults = audit.faults(folder, toolchain.binutil("objdump"))
    if faults:
        raise PackagingError("\n".join(["The build would not run everywhere:", *faults]))
