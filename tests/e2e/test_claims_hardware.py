"""What must hold of the claims of a real, idle GPU: `./dev test --gpu`."""

import pytest

from gpu_support import need_nvidia
from harness import Result, hwassay

pytestmark = pytest.mark.gpu


def test_a_gpu_keeps_its_word_on_what_every_program_relies_on(tmp_path):
    process = hwassay("check", "--live", "-d", "gpu", "-o", tmp_path / "live.json", timeout=600)
    assert process.returncode in (0, 1), process.stderr
    found = Result(tmp_path / "live.json")
    for rule in ("compiler-works", "rounds-to-nearest", "local-memory-fills", "linker-works"):
        assert {row["outcome"] for row in found.rows("trials", rule=rule)} == {"pass"}, rule


def test_no_measured_rate_passes_the_peak_at_the_measured_clock(result):
    need_nvidia()
    peaks = result("peak", "-d", "gpu", "--measure").rows(
        "peaks", precision="fp32", clock="measured"
    )
    assert peaks
    measured = result("bench", "flops", "--precision", "fp32", "-d", "gpu", timeout=600)
    for peak in peaks:
        rates = measured.rows("flops", device=peak["device"], precision="fp32")
        best = max(row["flops_per_second"] for row in rates if row["kernel"] != "mma")
        assert 0.4 < best / peak["flops_per_second"] < 1.03
