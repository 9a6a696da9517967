"""Reads the table call_paths, and gets one from either sampler."""

import re

import pytest

from harness import PROGRAMS
from watching import need_sampler

SAMPLES = PROGRAMS / "sample"
QUEUED = ";[waiting: CPU]"


@pytest.fixture(scope="module", params=["translated", "native"])
def sampled(request, result, known):
    """sampled(path, "its argument") is the default report, and then that of --time-only."""
    if request.param == "native":
        need_sampler()
    option = "--time-only" if request.param == "native" else known
    return lambda *argv, **options: result("report", option, "--", *argv, **options)


def own(saved, pattern, column="thread_seconds"):
    """The sum over the paths that match, without their waits for a CPU: the machine may be busy."""
    return sum(
        row[column] or 0
        for row in saved.rows("call_paths")
        if re.search(pattern, row["path"]) and not row["path"].endswith(QUEUED)
    )


def assert_mostly(saved, whole, part, share=0.8):
    """Of the time on the paths that match `whole`, most is on those that match `part`."""
    hottest = [row["path"] for row in saved.rows("call_paths") if re.search(whole, row["path"])]
    assert own(saved, part) > share * own(saved, whole) > 0, "\n".join(hottest[:5])


def line_of(source, words):
    lines = (SAMPLES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if words in line)
