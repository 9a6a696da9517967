"""`stat` with hardware counters, on the machines of fake_pmu.py."""

import pytest

import fake_pmu
from fake_pmu import (
    ATOM,
    BRANCH_MISSES,
    BRANCHES,
    CORE,
    DF,
    HARDWARE,
    INSTRUCTIONS,
    L3,
    MSR,
    POWER,
    UNITS,
    ZEN3_CHANNELS,
    needs_cpus_0_and_1,
)
from harness import assert_refused, hwassay


@pytest.fixture
def stat(result):
    def count(machine, *options, program=("--", "true"), **more):
        return result("stat", *machine.options, *options, *program, env=machine.env, **more)

    return count


def note(result, metric):
    return result.row("metrics", region="total", metric=metric)["note"] or ""


def test_the_founding_counts_give_1624_gb_from_eight_channels_on_four_counters(stat, tmp_path):
    machine = fake_pmu.founding_counts(fake_pmu.zen3(tmp_path))
    mem = stat(machine, "-g", "MEM")
    assert round(mem.metric("dram_bytes") / 1e9, 1) == 1624.6
    assert mem.conditions["engine"] == "pmu"
    assert "counted 50% of the time" in note(mem, "dram_bytes")
    assert "multiplexed" in mem.finding_ids()
    assert mem.metric("dram_read_bytes") is None
    assert "Zen 3" in note(mem, "dram_read_bytes")
    channels = {row["channel"]: row["dram_bytes"] for row in mem.rows("channels")}
    assert channels[2] == 64 * 6_344_369_000
    assert [n for n in range(8) if channels[n] == 0] == [0, 1, 6, 7]


def test_mem1_and_mem2_count_their_halves_without_multiplexing(stat, tmp_path):
    machine = fake_pmu.founding_counts(fake_pmu.zen3(tmp_path))
    first, second = stat(machine, "-g", "MEM1"), stat(machine, "-g", "mem2")
    assert first.metric("dram_channels_0_3_bytes") == 64 * (6_344_369_000 + 6_344_458_000)
    assert second.metric("dram_channels_4_7_bytes") == 64 * (6_347_401_000 + 6_348_221_000)
    assert "multiplexed" not in first.finding_ids() + second.finding_ids()


def test_mem1_gives_the_whole_of_mem_on_a_cpu_without_such_channels(stat, tmp_path):
    mem = stat(fake_pmu.zen5(tmp_path).count(-1, 0x10A, 5), "-g", "MEM1")
    assert mem.metric("dram_bytes") == 2 * 5 * 64
    assert "group-replaced" in mem.finding_ids()


def test_a_count_that_ran_half_the_time_is_doubled_and_flagged(stat, tmp_path):
    counted = stat(fake_pmu.zen3(tmp_path).count(CORE, 0xC2, 1000, share=0.5), "-e", "ex_ret_brn")
    assert counted.metric("ex_ret_brn") == 1000
    assert "50%" in note(counted, "ex_ret_brn")
    assert counted.row("counters", name="ex_ret_brn")["running_share"] == 0.5


def test_a_count_that_never_ran_is_null_and_so_is_all_that_needs_it(stat, tmp_path):
    machine = fake_pmu.zen3(tmp_path).count(DF, ZEN3_CHANNELS[7], 1000, share=0)
    mem = stat(machine, "-g", "MEM")
    assert mem.metric("dram_bytes") is None
    assert mem.metric("dram_bytes_per_second") is None
    assert "never got a counter" in note(mem, "dram_bytes")
    assert mem.row("channels", channel=0)["dram_bytes"] == 0
    assert mem.row("channels", channel=7)["dram_bytes"] is None


def zen5_with_flops(folder):
    machine = fake_pmu.zen5(folder).count(CORE, 0x8F03, 100).count(CORE, 0xAF03, 300)
    return machine.count(CORE, 0xC0, 800).count(CORE, 0x76, 400)


def test_zen5_flops_fill_all_six_counters_and_merge_is_never_opened(stat, tmp_path):
    machine = zen5_with_flops(tmp_path)
    flops = stat(machine, "-g", "FLOPS_DP", "-e", "MERGE")
    assert flops.metric("flops_dp") == 400
    assert flops.metric("flops_dp_vector_share") == 0.75
    assert flops.metric("instructions_per_cycle") == 2
    assert flops.metric("flops_dp_per_second") == pytest.approx(400 / flops.metric("seconds"))
    assert flops.findings == []
    assert {event.config for event in machine.opened()} == {0x8F03, 0xAF03, 0xC0, 0x76}
    assert all(event.user_only for event in machine.opened())


def test_a_watchdog_splits_the_group_and_each_ratio_stays_whole(stat, tmp_path):
    machine = zen5_with_flops(tmp_path).script("held", CORE, 1)
    flops = stat(machine, "-g", "FLOPS_DP")
    assert flops.metric("flops_dp") == 400
    assert flops.metric("instructions") == 800
    assert {"counter-held", "multiplexed"} <= set(flops.finding_ids())
    leaders = {event.config: event.leader for event in machine.opened() if event.inherits}
    assert leaders[0x8F03] == leaders[0xAF03] != leaders[0xC0] == leaders[0x76]


def test_zen3_gives_flops_as_a_sum_and_leaves_the_precisions_null(stat, tmp_path):
    flops = stat(fake_pmu.zen3(tmp_path).count(CORE, 0x0F03, 123), "-g", "FLOPS_DP")
    assert flops.metric("flops") == 123
    assert flops.metric("flops_dp") is None


def test_intel_flops_are_weighted_by_width(stat, tmp_path):
    machine = fake_pmu.spr(tmp_path)
    for umask, count in {1: 1, 4: 10, 0x10: 100, 0x40: 1000, 2: 2, 8: 3, 0x20: 5, 0x80: 7}.items():
        machine.count(CORE, umask << 8 | 0xC7, count)
    flops = stat(machine, "-g", "FLOPS_DP,FLOPS_SP")
    assert flops.metric("flops_dp") == 1 + 2 * 10 + 4 * 100 + 8 * 1000
    assert flops.metric("flops_sp") == 2 + 4 * 3 + 8 * 5 + 16 * 7
    assert "multiplexed" not in flops.finding_ids()


def test_events_that_fit_only_four_counters_take_turns(stat, tmp_path):
    machine = fake_pmu.spr(tmp_path).count(CORE, 0x0E12, 60).count(CORE, 0x0E13, 6)
    counted = stat(machine, "-g", "TLB,L3")
    assert counted.metric("dtlb_misses") == 66
    assert "multiplexed" in counted.finding_ids()
    assert "counter-held" not in counted.finding_ids()


def test_two_intel_sockets_count_each_channel_once_and_apply_one_scale(stat, tmp_path):
    machine = fake_pmu.spr(tmp_path, sockets=(0, 0, 1, 1))
    machine.count(-1, 0xCF05, 1000, cpu=0).count(-1, 0xCF05, 10).count(-1, 0xF005, 1)
    mem = stat(machine, "-g", "MEM", "-e", "uncore_imc/cas_count_read/")
    assert mem.metric("dram_read_bytes") == 64 * 2 * 1010
    assert mem.metric("uncore_imc/cas_count_read/") == 64 * 2 * 1010
    assert mem.metric("dram_bytes") == 64 * 2 * 1012
    assert mem.row("channels", socket=1, channel=1)["dram_read_bytes"] == 640
    places = {(event.type, event.cpu) for event in machine.opened() if event.whole_cpu}
    assert places == {(UNITS, 0), (UNITS, 2), (UNITS + 1, 0), (UNITS + 1, 2)}


def test_two_amd_sockets_have_units_of_their_own(stat, tmp_path):
    machine = fake_pmu.zen5(tmp_path, sockets=(0, 1)).count(-1, 0x10A, 3).count(-1, 0x20A, 1)
    mem = stat(machine, "-g", "MEM")
    assert mem.metric("dram_bytes") == 4 * 4 * 64
    places = [(row["socket"], row["channel"]) for row in mem.rows("channels")]
    assert places == [(0, 0), (0, 1), (1, 2), (1, 3)]


@pytest.mark.parametrize("cpuid", ["AuthenticAMD-25-11-1", "AuthenticAMD-26-2-0"])
def test_the_data_fabric_stands_in_for_missing_memory_controllers(stat, tmp_path, cpuid):
    machine = fake_pmu.zen5(tmp_path, channels=0, cpuid=cpuid)
    mem = stat(machine.count(DF, 0x700FE1F, 6000).count(DF, 0xF00FE1F, 6000), "-g", "MEM")
    assert mem.metric("dram_read_bytes") == 6000 * 64
    assert "amd_umc is missing" in note(mem, "dram_read_bytes")
    assert len(mem.rows("channels")) == 12


def test_energy_is_scaled_and_absent_domains_are_null(stat, tmp_path):
    energy = stat(fake_pmu.zen3(tmp_path, (0, 1)).count(POWER, 2, 3 * 2**32), "-g", "ENERGY")
    assert energy.metric("package_joules") == 6
    assert energy.metric("dram_joules") is None
    assert energy.metric("cores_joules") is None
    assert "power_core" in note(energy, "cores_joules")


def test_the_clock_follows_aperf_over_mperf(stat, tmp_path):
    def hertz(folder, aperf):
        machine = fake_pmu.zen3(folder).count(MSR, 1, aperf).count(MSR, 2, 1000)
        return stat(machine, "-g", "CLOCK").metric("clock_hertz")

    ratio = hertz(tmp_path / "boost", 1500) / hertz(tmp_path / "base", 1000)
    assert ratio == pytest.approx(1.5, rel=0.02)


def test_an_l3_ratio_is_counted_in_one_group(stat, tmp_path):
    machine = fake_pmu.zen3(tmp_path).count(L3, 0xFF04, 50).count(L3, 0x104, 10)
    assert stat(machine, "-g", "L3CACHE").metric("l3_miss_share") == 0.2


def test_an_unknown_cpu_falls_back_to_generic_events(stat, tmp_path):
    machine = fake_pmu.spr(tmp_path, cpuid="AuthenticAMD-26-50-0")
    machine.count(HARDWARE, BRANCHES, 200).count(HARDWARE, BRANCH_MISSES, 10)
    branch = stat(machine, "-g", "BRANCH")
    assert branch.conditions["event_tables"] == "generic"
    assert branch.metric("branch_miss_share") == 0.05


def test_a_neoverse_is_known_by_its_tree_and_weights_its_sve_operations(result, tmp_path):
    machine = fake_pmu.Machine(tmp_path, "0x00000000411fd401")
    machine.pmu("armv8_pmuv3_0", 8, "core", 6, {"event": "0-15"}, cpus=[0, 1])
    machine.count(8, 0x80C1, 5).count(8, 0x80C0, 100)
    counted = result("stat", "-g", "FLOPS_DP", "--", "true", env=machine.env)
    assert counted.conditions["event_tables"] == "neoverse_v1"
    assert counted.metric("flops") == 5 + 2 * 100


def hybrid(folder, p_share):
    machine = fake_pmu.alder_lake(folder).count(CORE, 0x01C7, 500)
    machine.count(HARDWARE, CORE << 32 | INSTRUCTIONS, 700)
    machine.count(HARDWARE, ATOM << 32 | INSTRUCTIONS, 300)
    return machine.script("presence", CORE, -1, p_share).script("presence", ATOM, -1, 1 - p_share)


def test_a_hybrid_adds_both_kinds_of_core_without_scaling_the_gaps(stat, tmp_path):
    counted = stat(hybrid(tmp_path, 0.7), "--engine=pmu", "-g", "FLOPS_DP")
    assert counted.metric("instructions") == 1000
    assert "multiplexed" not in counted.finding_ids()
    assert counted.metric("flops_dp") is None
    assert "-C" in note(counted, "flops_dp")


def test_a_hybrid_gives_flops_of_a_program_that_stayed_on_p_cores(stat, tmp_path):
    assert stat(hybrid(tmp_path, 1), "--engine=pmu", "-g", "FLOPS_DP").metric("flops_dp") == 500


def test_an_event_for_one_kind_of_core_is_not_scaled_to_the_other(stat, tmp_path):
    counted = stat(hybrid(tmp_path, 0.7), "-e", "cpu_atom/instructions/")
    assert counted.metric("cpu_atom/instructions/") == 300


@needs_cpus_0_and_1
def test_a_hybrid_uses_its_counters_for_flops_when_pinned_to_p_cores(stat, tmp_path):
    counted = stat(
        fake_pmu.alder_lake(tmp_path).count(CORE, 0x01C7, 9), "-g", "FLOPS_DP", "-C", "0"
    )
    assert counted.conditions["engine"] == "pmu"
    assert counted.metric("flops_dp") == 9


@needs_cpus_0_and_1
def test_time_on_another_cpu_is_not_taken_for_multiplexing(stat, tmp_path):
    machine = fake_pmu.zen3(tmp_path).script("presence", -1, 0, 0.25)
    machine.script("presence", -1, 1, 0.75).count(CORE, 0xC0, 100, cpu=0).count(CORE, 0xC0, 300)
    counted = stat(machine, "-g", "CPI", "-c", "0,1")
    assert counted.metric("instructions") == 400
    assert counted.row("cpus", cpu=0, metric="instructions")["value"] == 100
    assert "multiplexed" not in counted.finding_ids()


def test_every_process_is_counted_on_every_cpu_and_shared_units_once(stat, tmp_path):
    machine = fake_pmu.zen3(tmp_path, (0, 0, 0, 0)).count(CORE, 0xC0, 10).count(DF, 0x3807, 1)
    counted = stat(machine, "-g", "MEM1", "--duration", "20ms", program=())
    assert counted.metric("instructions") == 40
    assert counted.metric("dram_channels_0_3_bytes") == 64
    assert counted.metric("seconds") >= 0.02


def test_an_ordinary_user_gets_core_events_and_is_told_why_not_the_rest(stat, tmp_path):
    machine = fake_pmu.zen3(tmp_path).script("paranoid", 2).count(-1, -1, 8)
    counted = stat(machine, "-g", "BRANCH,ENERGY,CLOCK", "-e", "ex_ret_brn,cs,cycles:k")
    assert counted.metric("branches") == counted.metric("ex_ret_brn") == 8
    assert "user mode only" in note(counted, "ex_ret_brn")
    for denied in ("package_joules", "clock_hertz", "cs", "cycles:k"):
        assert counted.metric(denied) is None
        assert "perf" in note(counted, denied)
    assert counted.finding_ids().count("group-unavailable") == 2


def test_an_event_that_the_kernel_refuses_costs_no_other(stat, tmp_path):
    machine = fake_pmu.zen3(tmp_path).script("refuse", CORE, 0xC2, 22).count(CORE, 0xC0, 5)
    counted = stat(machine, "-e", "{ex_ret_brn,ex_ret_instr}")
    assert counted.metric("ex_ret_brn") is None
    assert counted.metric("ex_ret_instr") == 5


def test_braces_that_cannot_be_kept_are_reported(stat, tmp_path):
    events = ",".join(f"r{code:x}" for code in range(0xC0, 0xC7))
    counted = stat(fake_pmu.zen3(tmp_path).count(CORE, -1, 60), "-e", f"{{{events}}}")
    assert "braces-split" in counted.finding_ids()
    assert {counted.metric(event) for event in events.split(",")} == {60}


def test_the_founding_raw_code_is_counted_with_a_warning(stat, tmp_path):
    counted = stat(fake_pmu.zen3(tmp_path), "-e", "r38107")
    assert any("amd_df/event=0x107,umask=0x38/" in str(finding) for finding in counted.findings)


def test_events_of_one_name_get_rows_of_their_own(stat, tmp_path):
    machine = fake_pmu.zen3(tmp_path).count(CORE, 1, 11).count(CORE, 2, 22)
    counted = stat(machine, "-e", "cpu/event=1,name=seconds/,cpu/event=2,name=seconds/")
    assert (counted.metric("seconds #2"), counted.metric("seconds #3")) == (11, 22)


def test_a_group_that_no_engine_gives_is_null_with_its_cause(stat, tmp_path):
    counted = stat(
        fake_pmu.guest(tmp_path), "-g", "BRANCH", program=("sh", "-c", "exit 7"), status=7
    )
    assert counted.metric("branch_miss_share") is None
    assert "no hardware counters" in note(counted, "branch_miss_share")


def test_insisting_on_absent_counters_is_refused_before_the_program_runs(tmp_path):
    machine, sign = fake_pmu.guest(tmp_path), tmp_path / "ran"
    options = (*machine.options, "--engine", "pmu", "-g", "MEM")
    refused = hwassay("stat", *options, "--", "touch", sign, env=machine.env)
    assert_refused(refused, 125, "no hardware counters")
    assert not sign.exists()
    assert_refused(hwassay("stat", *options, "--duration", "1s", env=machine.env), 3, "counters")


def test_a_missing_uncore_driver_is_named(tmp_path):
    machine = fake_pmu.Machine(tmp_path, "AuthenticAMD-25-1-1")
    machine.pmu("cpu", CORE, "core", 6, fake_pmu.AMD_CORE)
    refused = hwassay(
        "stat", *machine.options, "--engine=pmu", "-g", "MEM", "true", env=machine.env
    )
    assert_refused(refused, 125, "amd_df", "modprobe amd_uncore")


def test_each_interval_of_a_timeline_is_scaled_by_itself(stat, tmp_path):
    machine = fake_pmu.founding_counts(fake_pmu.zen3(tmp_path))
    page = tmp_path / "timeline.html"
    counted = stat(
        machine, "-g", "MEM", "-t", "20ms", "--duration", "100ms", "-o", page, program=()
    )
    intervals = [row["value"] for row in counted.rows("timeline", metric="dram_bytes")]
    assert {round(value / 1e9, 1) for value in intervals} == {1624.6}
    assert sum(intervals) == counted.metric("dram_bytes")
    assert counted.process.stderr.count("~") == len(intervals)
    assert "<svg" in page.read_text()


CPUS = "zen2 zen3 zen4 zen5 skl skx icx spr emr adl neoverse_n1 neoverse_v1 neoverse_v2 generic"


@pytest.mark.parametrize("cpu", CPUS.split())
def test_every_event_of_every_group_is_known(result, cpu):
    groups = [row["group"] for row in result("stat", "--list-groups").rows("groups")]
    assert {"FLOPS_DP", "MEM_SP", "L2", "L3", "TLB", "CLOCK", "ENERGY", "SIMD"} <= set(groups)
    text = hwassay("stat", "-H", "-g", ",".join(groups), "--cpu", cpu).stdout
    assert "branch_miss_share = branch_misses / branches" in text
    lacking = [line for line in text.splitlines() if "lacks the event" in line]
    assert cpu == "generic" or not lacking


def test_help_shows_the_weights_that_are_applied():
    text = hwassay("stat", "-H", "-g", "FLOPS_DP", "--cpu", "icx").stdout
    assert "flops_dp_512 = 8 * fp_arith_inst_retired.512b_packed_double" in text


ICX = "GenuineIntel-6-6a-6"


@pytest.mark.parametrize(
    ("make", "group", "counts", "expected"),
    [
        ("icx", "L2CACHE", {0xFF24: 80, 0x3F24: 20}, {"l2_miss_share": 0.25}),
        ("icx", "L3CACHE", {0x04D1: 30, 0x20D1: 10}, {"l3_requests": 40, "l3_miss_share": 0.25}),
        ("icx", "ICACHE", {0x0383: 50, 0x0283: 5}, {"icache_miss_share": 0.1}),
        ("icx", "DIVIDE", {0x1040914: 4, 0x1000914: 52}, {"cycles_per_divide": 13}),
        ("spr", "DIVIDE", {0x10401B0: 4, 0x10408B0: 3}, {"divides": 7, "fp_divides": 4}),
        ("spr", "FLOPS_AVX", {0x10C7: 2, 0x80C7: 3}, {"flops_dp_256": 8, "flops_sp_512": 48}),
        ("zen5", "L3", {0x0964: 1, 0x1F71: 2, 0x1F72: 4, 0xFF71: 99}, {"l3_bytes": 7 * 64}),
        ("zen3", "L2CACHE", {0xF960: 24, 0x0964: 2, 0xFF71: 6, 0xFF70: 2}, {"l2_miss_share": 0.25}),
        ("zen3", "CACHE", {0x40: 100, 0xFF43: 5}, {"l1_miss_share": 0.05}),
        ("zen3", "ICACHE", {0x80: 100, 0x82: 3, 0x83: 2}, {"icache_miss_share": 0.05}),
        ("zen3", "DIVIDE", {0xD4: 2, 0xD3: 28}, {"cycles_per_divide": 14}),
        ("zen3", "NUMA", {0x0F43: 1, 0x0F5A: 2, 0x5043: 1}, {"numa_remote_share": 0.25}),
        ("zen5", "NUMA", {0x0F44: 3, 0xD044: 1, 0x0F5A: 2}, {"numa_local_bytes": 3 * 64}),
    ],
)
def test_groups_count_the_kernels_codes(stat, tmp_path, make, group, counts, expected):
    machine = (
        fake_pmu.spr(tmp_path, cpuid=ICX) if make == "icx" else getattr(fake_pmu, make)(tmp_path)
    )
    for config, count in counts.items():
        machine.count(CORE, config, count)
    counted = stat(machine, "--engine", "pmu", "-g", group)
    assert {name: counted.metric(name) for name in expected} == pytest.approx(expected)


def test_likwids_l3_rates_are_for_each_micro_operation_on_ice_lake(tmp_path):
    machine = fake_pmu.spr(tmp_path, cpuid=ICX).count(HARDWARE, INSTRUCTIONS, 50)
    machine.count(CORE, 0x04D1, 30).count(CORE, 0x20D1, 10).count(CORE, 0x02C2, 100)
    shown = fake_pmu.figures(fake_pmu.perfctr(machine, "-C", "0", "-g", "L3CACHE", "true").stdout)
    assert (shown["L3 request rate"], shown["L3 miss rate"]) == (["0.4000"], ["0.1000"])
