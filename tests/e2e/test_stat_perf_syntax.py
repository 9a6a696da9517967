"""`stat -e` takes what perf's -e does."""

import subprocess

import pytest

import fake_pmu
from fake_pmu import CORE, HARDWARE, INSTRUCTIONS, SOFTWARE, UNITS
from harness import assert_refused, hwassay, need_allowed, need_perf_events, need_program, run

TRACEPOINT = 2
BURN = ("sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done; sleep 0.1")


@pytest.fixture
def stat(result):
    def count(machine, events, *options):
        return result(
            "stat", *machine.options, "-e", events, *options, "--", "true", env=machine.env
        )

    return count


def test_perfs_times_are_those_of_the_run(result):
    counted = result("stat", "-e", "duration_time,user_time,system_time", "-t", "30ms", "--", *BURN)
    assert counted.metric("duration_time") == counted.metric("seconds")
    assert 0 < counted.metric("user_time") < counted.metric("duration_time")
    assert counted.metric("system_time") >= 0
    parts = [row["value"] for row in counted.rows("timeline", metric="user_time")]
    assert sum(parts) == pytest.approx(counted.metric("user_time"))


def test_terms_and_modifiers_follow_any_name(result):
    need_perf_events()
    events = "page-faults/name=pf/u,page-faults:uD,grp{faults/period=9,name='a,b'/,dummy}:ue"
    counted = result("stat", "-e", events, "--", "true")
    assert counted.metric("pf") == counted.metric("page-faults:uD") == counted.metric("a,b") > 0


def test_a_breakpoint_counts_the_writes_to_its_address(result, tmp_path):
    need_allowed("hardware breakpoints")
    (tmp_path / "w.c").write_text("volatile long x; int main() { for (; x < 77;) x = x + 1; }")
    built = tmp_path / "w"
    assert run(need_program("cc"), "-no-pie", "-o", built, tmp_path / "w.c").returncode == 0
    symbols = run(need_program("nm"), built).stdout.splitlines()
    (address,) = (line.split()[0] for line in symbols if line.endswith(" x"))
    event = f"mem:0x{address}/8:w:u"
    count = result("stat", "-e", f"{event},page-faults:u", "--", built).metric(event)
    assert count == 77


@pytest.mark.parametrize(
    ("event", "cpu", "argument"),
    [
        ("slots", "icx", "cpu/event=0x0,umask=0x4/"),
        ("topdown-mem-bound", "spr", "cpu/event=0x0,umask=0x87/"),
        ("uncore_imc_*/cas_count_read/", "icx", "uncore_imc/event=0x4,umask=0xf/"),
        ("imc_[0-3]/cas_count_read/", "icx", "uncore_imc/event=0x4,umask=0xf/"),
        ("amd_umc_*/event=0xa/", "zen4", "amd_umc/event=0xa/"),
        ("l1d-miss", "zen4", "L1-dcache-load-misses"),
        ("dTLB-write-refs:uD", "zen4", "dTLB-stores:uD"),
        ("ex_ret_brn/cmask=1/Ie", "zen4", "cpu/event=0xc2,cmask=0x1/Ie"),
    ],
)
def test_perfs_spellings_are_encoded(result, event, cpu, argument):
    row = result("events", "encode", event, "--cpu", cpu).row("encodings")
    assert row["perf_argument"] == argument


def test_a_wildcard_sums_the_pmus_that_it_matches(stat, tmp_path):
    machine = fake_pmu.spr(tmp_path).count(UNITS, 0x1, 5).count(UNITS + 1, 0x1, 7)
    assert stat(machine, "imc_*/event=1,name=all/").metric("all") == 12


def test_a_wildcard_gives_each_tracepoint_by_itself(result, tmp_path):
    machine = fake_pmu.zen3(tmp_path)
    for number, name in enumerate(["sched/wake", "sched/waking", "sched/switch", "irq/wake"]):
        machine.write(f"kernel/tracing/events/{name}/id", number)
    machine.write("kernel/tracing/events/sched/filter", "")
    found = result("events", "encode", "sched:wak*:k,i*:*", *machine.options).rows("encodings")
    assert [(row["event"], row["type"], row["config"]) for row in found] == [
        ("sched:wake:k", TRACEPOINT, "0x0"),
        ("sched:waking:k", TRACEPOINT, "0x1"),
        ("irq:wake", TRACEPOINT, "0x3"),
    ]
    refused = hwassay("events", "encode", "sched:f*", *machine.options)
    assert_refused(refused, 2, "no tracepoint matches")


@pytest.mark.parametrize(
    "events",
    [
        "{slots,topdown-retiring,topdown-be-bound,instructions}",
        "instructions,topdown-be-bound,topdown-retiring",
    ],
)
@pytest.mark.parametrize("paranoid", [1, 2])
def test_top_down_metrics_are_counted_behind_slots(stat, tmp_path, events, paranoid):
    machine = fake_pmu.spr(tmp_path).script("paranoid", paranoid).count(CORE, 0x400, 600)
    machine.count(CORE, 0x8000, 200).count(CORE, 0x8300, 300).count(HARDWARE, INSTRUCTIONS, 9)
    counted = stat(machine, events)
    names = ("topdown-retiring", "topdown-be-bound", "instructions")
    assert [counted.metric(name) for name in names] == [200, 300, 9]
    assert not {"braces-split", "multiplexed"} & set(counted.finding_ids())


def test_a_pinned_event_leads_a_group_of_its_own_and_is_null_if_it_loses_out(stat, tmp_path):
    machine = fake_pmu.zen3(tmp_path).count(CORE, 0xC2, 5).count(SOFTWARE, -1, 3)
    machine.count(CORE, 0xC3, 8, share=0)
    counted = stat(machine, "rc2,rc3:D,faults,cs:D,minor-faults:D")
    assert [counted.metric(name) for name in ("rc2", "rc3:D", "cs:D")] == [5, None, 3]


def test_a_process_that_keeps_starting_threads_is_attached_every_time(result, program):
    need_perf_events()
    spawner = program("counters/spawner.c", "-pthread")
    kinds = ("task-clock", "cpu-clock", "page-faults", "minor-faults", "major-faults", "dummy")
    events = ",".join(f"{kind}:u{more}" for kind in kinds for more in ("", "I"))
    for _ in range(12):
        with subprocess.Popen([spawner], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
            target.stdout.readline()
            counted = result("stat", "-e", events, "-p", target.pid, "--duration", "20ms")
            assert counted.metric("task-clock:u") is not None
