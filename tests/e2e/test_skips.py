"""CI fails on a skip whose reason is not listed."""

import sys

import pytest

from harness import ROOT, run

WAYS = """import pytest
def test_inside(): pytest.skip({reason!r})
@pytest.mark.skipif(True, reason={reason!r})
def test_marked(): pass
"""
WHOLE_FILE = "import pytest; pytest.skip({reason!r}, allow_module_level=True)"


@pytest.mark.parametrize(
    ("reason", "ci", "ending"),
    [
        ("this CPU lacks amx_tile", "true", "3 skipped in"),
        ("clinfo is not installed", "true", "1 failed, 2 errors in"),
        ("clinfo is not installed", "", "3 skipped in"),
    ],
)
def test_a_skip_fails_only_in_ci_and_if_unlisted(tmp_path, reason, ci, ending):
    (tmp_path / "test_ways.py").write_text(WAYS.format(reason=reason))
    (tmp_path / "test_whole.py").write_text(WHOLE_FILE.format(reason=reason))
    argv = (sys.executable, "-m", "pytest", "-p", "skips", "-q", "--continue-on-collection-errors")
    process = run(*argv, cwd=tmp_path, env={"PYTHONPATH": ROOT / "tests/e2e", "CI": ci})
    assert process.stdout.splitlines()[-1].startswith(ending), process.stdout
    assert (process.returncode == 0) == ("skipped" in ending)
