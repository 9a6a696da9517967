"""What every step shares: the project's facts, and how a program is run."""

from __future__ import annotations

import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERSION = re.findall(r"\bversion: '([^']+)'", (ROOT / "meson.build").read_text())[0]

# That of RHEL 8, the oldest system that clusters still run.
GLIBC = "2.28"

# Places in an installation. The libraries have a folder of their own because the helpers' folder
# joins the watched program's LD_LIBRARY_PATH when its name has a space; see preload_add().
HELPERS = Path("libexec/hwassay")
LIBRARIES = HELPERS / "lib"
LICENCES = Path("share/doc/hwassay/licences")


class PackagingError(Exception):
    """A step can't be done. The message says why, and what would help."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(*argv: object, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """Returns the program's standard output. All that it printed is shown if it fails."""
    words = [str(word) for word in argv]
    done = subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        raise PackagingError(
            f"{done.stdout}{done.stderr}{Path(words[0]).name} failed with status {done.returncode}."
        )
    return done.stdout
