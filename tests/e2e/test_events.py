"""`hwassay events`: encodings, explanations and lists."""

import ctypes.util
import json
import re
from collections import defaultdict
from functools import partial

import pytest

import fake_pmu
from harness import assert_refused, facts, hwassay, need_built_with, need_program, run

MACHINES = {
    "zen3": fake_pmu.zen3,
    "zen4": partial(fake_pmu.zen5, channels=12, cpuid="AuthenticAMD-25-11-1"),
    "zen5": partial(fake_pmu.zen5, channels=12),
    "spr": partial(fake_pmu.spr, channels=8),
}


@pytest.mark.parametrize("cpu", MACHINES)
def test_every_reference_encoding(result, tmp_path, cpu):
    options = MACHINES[cpu](tmp_path).options
    expected = defaultdict(set)
    for row in facts("encodings.tsv"):
        if row["cpu"] == cpu:
            expected[row["event"]].add((row["type"], row["config"]))
    for event in [event for event, codes in expected.items() if ("ERROR", "ERROR") in codes]:
        assert_refused(hwassay("events", "encode", event, *options), 2, event)
        del expected[event]
    encoded = result("events", "encode", *expected, *options)
    assert len(expected) > 20
    for event, codes in expected.items():
        rows = encoded.rows("encodings", event=event)
        assert codes <= {(str(row["type"]), row["config"]) for row in rows}, event
        assert len({row["config"] for row in rows}) == 1, event


def test_libpfm_supplies_names_beyond_the_tables(result):
    need_built_with("libpfm")
    if not ctypes.util.find_library("pfm"):
        pytest.skip("libpfm4 is not installed")
    assert result("doctor").row("capabilities", capability="libpfm")["works"]
    event = "DTLB_LOAD_MISSES:WALK_DURATION"
    assert result("events", "search", event, "--cpu", "skylake-sp").rows("events", event=event)
    assert result("events", "encode", event, "--cpu", "skylake-sp").row("encodings")["config"] == (
        "0x1008"
    )


def test_perf_reads_our_arguments_as_we_do(result, tmp_path):
    perf, machine = need_program("perf"), MACHINES["zen4"](tmp_path)
    if "perf_event_attr" not in run(perf, "stat", "-vv", "-e", "r1", "true").stderr:
        pytest.skip("perf does not run on this kernel")
    events = ("umc_cas_cmd.wr", "remote_processor_read_data_beats_cs9", "RETIRED_UOPS:PMC0:INVERT")
    rows = result("events", "encode", *events, *machine.options).rows("encodings")
    for row in {row["event"]: row for row in rows}.values():
        argv = (perf, "stat", "-vv", "-e", row["perf_argument"], "true")
        attr = run(*argv, env={"SYSFS_PATH": machine.sysfs}).stderr
        assert re.search(rf"\btype +{row['type']}\b", attr)
        assert re.search(rf"\bconfig +{row['config']}\b", attr)


@pytest.mark.parametrize(
    ("cpu", "event", "config", "argument"),
    [
        ("zen3", "DRAM_CHANNEL_4", "0x100003807", "amd_df/event=0x107,umask=0x38/"),
        ("zen3", "dram_channel_4:DFC0", "0x100003807", "amd_df/event=0x107,umask=0x38/"),
        ("zen2", "RETIRED_INSTRUCTIONS:PMC0", "0xc0", "cpu/event=0xc0/u"),
        ("zen5", "RETIRED_SSE_AVX_FLOPS_ALL_DP_PACKED", "0xaf03", "cpu/event=0x3,umask=0xaf/"),
        ("skx", "FP_ARITH_INST_RETIRED_512B_PACKED_DOUBLE", "0x40c7", "cpu/event=0xc7,umask=0x40/"),
        ("icx", "cpu/event=0xa3, umask=4, cmask=4/k", "0x40004a3", None),
        ("icx", "CAS_COUNT_WR", "0x3004", None),
        ("neoverse_v2", "l2d_cache_refill", "0x17", None),
        ("generic", "L1-dcache-load-misses", "0x10000", "L1-dcache-load-misses"),
    ],
)
def test_encoding_needs_no_tree(result, cpu, event, config, argument):
    (row,) = result("events", "encode", event, "--cpu", cpu).rows("encodings")
    assert row["config"] == config
    assert argument in (None, row["perf_argument"])


def test_a_hybrid_has_a_code_for_each_kind_of_core(result, tmp_path):
    options = fake_pmu.alder_lake(tmp_path).options
    encoded = result("events", "encode", "dtlb_load_misses.walk_completed,cycles", *options)
    codes = {(row["pmu"], row["config"]) for row in encoded.rows("encodings")}
    assert codes == {
        ("cpu_core", "0xe12"),
        ("cpu_atom", "0xe08"),
        ("cpu_core", "0x400000000"),
        ("cpu_atom", "0xa00000000"),
    }


def test_a_family_of_units_leaves_out_the_free_running_ones(result, tmp_path):
    encoded = result("events", "encode", "uncore_imc_*/event=5/", *fake_pmu.spr(tmp_path).options)
    assert [row["pmu"] for row in encoded.rows("encodings")] == ["uncore_imc_0", "uncore_imc_1"]


def test_the_founding_raw_code_is_explained():
    text = " ".join(hwassay("events", "explain", "r38107", "--cpu", "zen3").stdout.split())
    assert "core event 0x007, umask 0x81" in text
    assert "amd_df/event=0x107,umask=0x38/" in text


def test_search_finds_perf_and_likwid_names(result):
    found = result("events", "search", "dram", "channel", "--cpu", "zen3").rows("events")
    names = {row["event"] for row in found}
    assert {"DRAM_CHANNEL_7", "dram_channel_data_controller_7"} <= names


@pytest.mark.parametrize("cpu", ["zen2", "zen5", "skl", "emr", "adl", "neoverse_n1"])
def test_listed_names_encode(result, cpu):
    names = [row["event"] for row in result("events", "list", "--cpu", cpu).rows("events")]
    sample = sorted(set(names) - {"TEMP_CORE", "VOLTAGE_CORE"})[:: len(names) // 100]
    encoded = result("events", "encode", *sample, "--cpu", cpu).rows("encodings")
    assert {row["event"] for row in encoded} == set(sample)


@pytest.mark.parametrize(
    ("argv", "word"),
    [
        ("encode amd_df/event=0x1f,umask=0x7fe/ --cpu zen3", "too wide"),
        ("encode cpu/nosuch=1/ --cpu zen3", "nosuch"),
        ("encode cpu/event=1 --cpu zen3", "slashes"),
        ("encode amd_df/event=7/u --cpu zen3", "modes"),
        ("encode ex_ret_inst --cpu zen3", "ex_ret_instr"),
        ("encode cycles --cpu zen9", "zen5"),
        ("encode cycles --cpuid AMD", "AuthenticAMD-25-1-1"),
        ("encode cycles --sysfs /dev", "no sysfs tree"),
        ("encode " + "a" * 300, "255"),
        ("explain 0x3807 --cpu zen3", "r3807"),
        ("encode", "an event"),
        ("decode x", "explain"),
    ],
)
def test_bad_input_is_refused_in_one_line(argv, word):
    assert_refused(hwassay("events", *argv.split()), 2, word)


@pytest.mark.parametrize(("typed", "tables"), [("AMD Zen 3", "zen3"), ("sapphirerapids", "spr")])
def test_a_cpu_is_found_by_the_name_that_we_print(typed, tables):
    process = hwassay("events", "encode", "cycles", "--cpu", typed, "--format", "json")
    assert json.loads(process.stdout)["run"]["conditions"]["event_tables"] == tables
