"""The licences of all that an installation carries, and what the LGPL asks for beyond them."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .project import ROOT

KEPT = ".notices"  # in the conda environment

# The LGPL 3 is a supplement to the GPL 3, whose text must come along. GNU make's package has it.
GPL_TEXT = "make/licenses/COPYING"

INTRODUCTION = """\
hwassay is under the MIT licence. It carries the libraries below, and each has a folder here with
its licence. Zydis is linked into the programs, and was built with Zycore's headers. The others are
separate files in libexec/hwassay/lib. Their code is unchanged; only their symbol tables were
removed, and the places of their data files were set to the system's.

You may replace a library that is under the LGPL with your own build: put it in libexec/hwassay/lib
under the same name. You may also reverse-engineer hwassay to debug such a change. The library's
folder here holds the recipe that it was built with, which has every patch, and the address and the
checksum of its source. If you pass this package on, you must keep that source available too.

"""


def conda_records(conda: Path) -> list[dict[str, Any]]:
    return [json.loads(path.read_text()) for path in sorted(conda.glob("conda-meta/*.json"))]


def keep(conda: Path) -> None:
    """Only conda's download cache has the texts, and it may be emptied before they are needed."""
    for record in conda_records(conda):
        for part in ("licenses", "recipe"):
            source = Path(record["extracted_package_dir"]) / "info" / part
            if source.exists():
                shutil.copytree(source, conda / KEPT / record["name"] / part)


def write(folder: Path, conda: Path, libraries: Iterable[str], own_builds: Path) -> None:
    """`libraries` are file names. `own_builds` has the licences of those that aren't conda's."""
    carried = {f"lib/{name}" for name in libraries}
    shutil.copytree(own_builds, folder)
    lines = [f"{path.name}: MIT" for path in sorted(folder.iterdir())]
    for record in conda_records(conda):
        if carried.isdisjoint(record["files"]):
            continue
        name = record["name"]
        shutil.copytree(conda / KEPT / name / "licenses", folder / name)
        if "GPL" in record["license"]:
            shutil.copytree(conda / KEPT / name / "recipe", folder / name / "recipe")
        if "GPL-3" in record["license"]:
            shutil.copy(conda / KEPT / GPL_TEXT, folder / name / "COPYING-GPLV3")
        lines.append(f"{name} {record['version']}: {record['license']}")
    shutil.copy(ROOT / "LICENSE", folder)
    (folder / "README").write_text(INTRODUCTION + "".join(f"{line}\n" for line in lines))
