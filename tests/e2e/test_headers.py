"""Any two headers of src/ compile together, so no name in them means two things."""

import json
import shlex

import pytest

from harness import BUILD, ROOT, need_program, run

# It is compiled once for each instruction set and precision, which the compiler's flags choose.
TEMPLATES = {"limits/cpu/kernels/vector.h"}


def headers_in_use():
    """Those of this build, which leaves out what needs a missing library or another CPU."""
    listed = run(need_program("ninja"), "-C", BUILD, "-t", "deps").stdout.splitlines()
    paths = {(BUILD / line.strip()).resolve() for line in set(listed) if line.endswith(".h")}
    ours = (path for path in paths if path.is_relative_to(ROOT / "src") and path.exists())
    return sorted({str(path.relative_to(ROOT / "src")) for path in ours} - TEMPLATES)


def test_all_headers_compile_in_one_file(tmp_path):
    if not (BUILD / "compile_commands.json").exists():
        pytest.skip("this is no build folder")
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    words = {word for entry in entries for word in shlex.split(entry["command"])}
    folders = sorted(word for word in words if word.startswith(("-I", "-isystem")))
    if not (headers := headers_in_use()):
        pytest.skip("this build is of another checkout")
    (source := tmp_path / "all.c").write_text("".join(f'#include "{name}"\n' for name in headers))
    flags = ["-fsyntax-only", "-std=gnu11", "-D_GNU_SOURCE", "-Wredundant-decls", "-Werror"]
    process = run(need_program("cc"), *flags, f"-I{ROOT / 'src'}", *folders, source, cwd=BUILD)
    assert process.returncode == 0, process.stderr
    assert "base/error.h" in headers and "usage/translate/session.h" in headers
