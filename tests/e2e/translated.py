"""What the translator's tests share."""

import pytest

COUNT = ("--engine", "translate")
MODEL = (*COUNT, "-g", "MEM")
both_modes = pytest.mark.parametrize("mode", [COUNT, MODEL], ids=["count", "model"])

WORK_FLOPS = 1000


def function(result, name):
    return result.row("functions", function=name)
