"""`check --counters`."""

import platform

import pytest

import fake_pmu
from fake_pmu import BRANCH_MISSES, CORE, HARDWARE
from harness import Result, assert_refused, hwassay, need_allowed, needs_x86

FLOPS, BYTES = 2**28, 2**31


def test_groups_are_true_or_off_by_a_stated_factor(result, tmp_path):
    machine = fake_pmu.zen5(tmp_path).count(CORE, 0xAF03, FLOPS).count(CORE, 0x6F03, 2 * FLOPS)
    machine.count(-1, 0x10A, BYTES / 64 / 2 * 1.05).count(CORE, 0xC0, FLOPS, share=0)
    checked = result("check", "--counters", *machine.options, env=machine.env, status=1)
    groups = {row["group"]: row for row in checked.rows("counter_groups")}
    assert groups["FLOPS_DP"]["counts_truly"] is True
    assert (groups["FLOPS_SP"]["counts_truly"], groups["FLOPS_SP"]["worst_ratio"]) == (False, 2)
    assert groups["CPI"]["counts_truly"] is None
    assert "never got a counter" in groups["CPI"]["note"]
    off = {finding["subject"] for finding in checked.findings if finding["id"] == "counters-off"}
    assert "FLOPS_SP" in off
    assert not {"FLOPS_DP", "CPI", "MEM"} & off
    for row in checked.rows("counter_checks", group="MEM"):
        assert row["counted_over_known"] == pytest.approx(1.05)
        if platform.machine() == "x86_64":
            assert row["modelled_over_counted"] == pytest.approx(1 / 1.05, rel=0.05)


@needs_x86
def test_the_model_of_causes_is_held_against_the_counters(result, tmp_path):
    """A chain of 2^28 additions takes as many cycles, and half of 2^25 random branches miss."""
    machine = fake_pmu.zen5(tmp_path).count(CORE, 0x76, 2**28).count(HARDWARE, BRANCH_MISSES, 2**20)
    checked = result("check", "--counters", *machine.options, env=machine.env, status=1)
    chain = checked.row("model_checks", kernel="chain", metric="cycles")
    assert chain["counted"] == 2**28
    assert chain["modelled_over_counted"] == pytest.approx(chain["modelled"] / 2**28)
    misses = checked.row("model_checks", kernel="random-branches", metric="branch_misses")
    assert misses["modelled"] == pytest.approx(2**24, rel=0.15)
    differing = [found["message"] for found in checked.findings if found["id"] == "causes-differ"]
    assert any("random-branches" in message and "branch_misses" in message for message in differing)


def test_without_counters_there_is_nothing_to_check(tmp_path):
    machine = fake_pmu.guest(tmp_path)
    refused = hwassay("check", "--counters", *machine.options, env=machine.env)
    assert_refused(refused, 3, "no hardware counters")


def test_counters_and_a_dump_exclude_each_other():
    assert_refused(hwassay("check", "--counters", "dump.txt"), 2, "--counters")


def test_this_machines_instruction_counter_is_true(tmp_path):
    need_allowed("hardware counters")
    hwassay("check", "--counters", "-o", tmp_path / "checked.json")
    assert Result(tmp_path / "checked.json").row("counter_groups", group="CPI")["counts_truly"]
