"""Writes a wheel, as the specification "Binary distribution format" lays it out."""

from __future__ import annotations

import base64
import hashlib
import os
import stat
import zipfile
from pathlib import Path

from .project import GLIBC, VERSION

TAG = f"py3-none-manylinux_{GLIBC.replace('.', '_')}_x86_64"


class Wheel:
    def __init__(self, name: str, metadata: str) -> None:
        """`metadata` holds the fields that follow the name and the version."""
        self.stem = f"{name.replace('-', '_')}-{VERSION}"
        self.info = f"{self.stem}.dist-info"
        self.metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {VERSION}\n{metadata}"
        self.files: dict[str, Path] = {}

    def add_folder(self, place: str, folder: Path) -> None:
        """A wheel can't hold links, so they become copies."""
        for path in sorted(folder.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                self.files[f"{place}/{path.relative_to(folder)}"] = path

    def add_installation(self, folder: Path) -> None:
        """pip puts these under the environment's prefix as they are. So the command is the program
        itself, with no Python launcher to change its environment and its signals."""
        self.add_folder(f"{self.stem}.data/data", folder)

    def write(self, folder: Path) -> Path:
        path = folder / f"{self.stem}-{TAG}.whl"
        record = [f"{self.info}/RECORD,,"]

        def add(name: str, content: bytes, is_executable: bool = False) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | (0o755 if is_executable else 0o644)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            record.append(f'"{name}",sha256={digest.decode()},{len(content)}')

        description = (
            f"Wheel-Version: 1.0\nGenerator: hwassay\nRoot-Is-Purelib: false\nTag: {TAG}\n"
        )
        with zipfile.ZipFile(path, "w") as archive:
            for name, source in self.files.items():
                add(name, source.read_bytes(), os.access(source, os.X_OK))
            add(f"{self.info}/METADATA", self.metadata.encode())
            add(f"{self.info}/WHEEL", description.encode())
            add(f"{self.info}/RECORD", "\n".join(record).encode())
        return path
