"""Work goes to the code that did it, and work that is missing is never overlooked."""

import pytest

from harness import Result, hwassay
from translated import COUNT, needs_x86

pytestmark = needs_x86


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The counts of a shell that waits for its child, and of one that leaves it running."""
    folder = tmp_path_factory.mktemp("gate")
    for name, script in (("whole", "sleep 0 & wait"), ("partial", "sleep 3 >&- 2>&- &")):
        for rank in (0, 1):
            path, env = folder / f"{name}{rank}.json", {"PMI_RANK": rank, "PMI_SIZE": 2}
            assert hwassay("stat", *COUNT, "-o", path, "sh", "-c", script, env=env).returncode == 0
    return folder


def gate(before, after, only="instructions,flops"):
    return hwassay("diff", before, after, "--only", only, "--tolerance", "1000%")


def test_incomplete_counts_are_marked(saved):
    assert Result(saved / "whole0.json").conditions["counts_complete"] is True
    partial = Result(saved / "partial0.json")
    assert partial.conditions["counts_complete"] is False
    assert "incomplete" in partial.row("metrics", metric="instructions", pid=None)["note"]


def test_incomplete_counts_pass_no_gate(saved):
    whole, partial = saved / "whole0.json", saved / "partial0.json"
    assert gate(whole, whole).returncode == 0
    for process in (gate(whole, partial), gate(partial, whole), gate(partial, partial)):
        assert process.returncode == 1
        assert "incomplete" in process.stdout and "No regression" not in process.stdout
    assert gate(partial, partial, "translated_seconds").returncode == 0


@pytest.mark.parametrize(
    "names", [["partial0"], ["whole0", "partial1"], ["whole0", "whole0", "partial0"]]
)
def test_counts_stay_incomplete_through_show(saved, tmp_path, names):
    shown = tmp_path / "shown.json"
    assert hwassay("show", *(saved / f"{name}.json" for name in names), "-o", shown).returncode == 0
    assert Result(shown).conditions["counts_complete"] is False
    assert gate(saved / "whole0.json", shown).returncode == 1
