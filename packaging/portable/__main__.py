"""The command line, which `./dev package` uses. It prints the path of each thing that it made."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from . import packages, toolchain, tree
from .project import PackagingError, say


def make(what: str, folder: Path) -> list[Path]:
    tools = toolchain.prepare()
    if what == "toolchain":
        return [tools.folder]
    if what == "cupti":
        return [packages.cupti_wheel(tools, folder)]
    with tempfile.TemporaryDirectory() as scratch:
        tree.build(tools, Path(scratch))
        return [package(Path(scratch), folder) for package in (packages.tarball, packages.wheel)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="portable")
    parser.add_argument("what", choices=("portable", "cupti", "toolchain"))
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    parser.add_argument("--if-possible", action="store_true", help="a missing tool is no error")
    options = parser.parse_args()
    obstacle = toolchain.obstacle()
    if obstacle and options.if_possible:
        say(f"No tarball or wheel was made. {obstacle}")
        return
    try:
        print(*make(options.what, options.folder.resolve()), sep="\n")
    except PackagingError as error:
        raise SystemExit(str(error)) from None


main()
