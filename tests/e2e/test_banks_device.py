"""`banks --measure` and `--discover` on devices."""

import pytest

from banks_support import finding, needs_pocl, pocl_environment
from gpu_support import need_hopper


@needs_pocl
@pytest.mark.parametrize(
    "argv", [["--discover"], ["lid", "--measure"], ["lid", "--measure", "--arch", "gcn"]]
)
def test_a_device_without_banks_says_so(result, argv):
    answer = result("banks", *argv, "-d", "0:0", env=pocl_environment())
    assert "no banked local memory" in finding(answer, "no-banks")
    if "--arch" in argv:
        assert answer.row("timed_accesses")["measured_cycles"] is None


@pytest.mark.gpu
def test_random_patterns_take_the_predicted_cycles_on_hopper(result):
    """Time is known to equal the model's cycles only there."""
    need_hopper()
    rows = result("banks", "--random", 600, "--seed", 2, "-d", "gpu").rows(
        "timed_accesses", arch="hopper"
    )
    assert rows
    assert [row for row in rows if round(row["measured_cycles"]) != row["cycles"]] == []


@pytest.mark.gpu
def test_discovery_recovers_every_measured_or_documented_rule(result):
    timed = result("banks", "lid", "--measure", "-d", "gpu").rows("timed_accesses")[0]
    found = result("banks", "--discover", "-d", timed["device"])
    rules = result("banks", "--list", "--arch", timed["arch"]).rows("bank_rules")
    known = [
        rule
        for rule in rules
        if rule["evidence"] in ("measured", "documented") and rule["banks"] and rule["bytes"] != 12
    ]
    if not known:  # only Hopper's rules are sure to be more than inferred
        need_hopper()
    assert known
    for rule in known:
        row = found.row("discovered_banks", op=rule["op"], bytes=rule["bytes"])
        for name in ("banks", "bank_bytes", "groups"):
            assert row[name] == rule[name], rule
