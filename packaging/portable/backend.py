"""The build backend that pip calls for a checkout or a git URL (PEP 517)."""

from __future__ import annotations

import tempfile
from pathlib import Path

from . import packages, toolchain, tree
from .project import ROOT, VERSION, PackagingError, run


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    try:
        with tempfile.TemporaryDirectory() as scratch:
            tree.build(toolchain.prepare(), Path(scratch))
            return packages.wheel(Path(scratch), Path(wheel_directory)).name
    except PackagingError as error:
        raise SystemExit(str(error)) from None


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Of what is committed."""
    stem = f"hwassay-{VERSION}"
    path = Path(sdist_directory).resolve() / f"{stem}.tar.gz"
    info = f"--add-virtual-file={stem}/PKG-INFO:Metadata-Version: 2.2\nName: hwassay\nVersion: "
    run("git", "archive", f"--prefix={stem}/", f"{info}{VERSION}\n", "-o", path, "HEAD", cwd=ROOT)
    return path.name
