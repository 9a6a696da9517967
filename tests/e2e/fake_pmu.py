"""Machines with hardware counters: a sysfs tree, and a script for tests/fakes/perf_event.

The layouts are those of Linux 6.12's arch/x86/events; type numbers above 4 are made up.
"""

import os
from collections import namedtuple

import pytest

from harness import BUILD, hwassay

FAKE = BUILD / "tests" / "fakes" / "perf_event" / "libfake-perf-event.so"

HARDWARE, SOFTWARE, CORE = 0, 1, 4
ATOM, MSR, DF, L3, POWER, UNITS = 10, 1000, 1001, 1002, 1003, 1010
CYCLES, INSTRUCTIONS, BRANCHES, BRANCH_MISSES, REF_CYCLES = 0, 1, 4, 5, 9
ZEN3_CHANNELS = [0x3807 + 0x40 * (n % 4) + (n // 4 << 32) for n in range(8)]

AMD_CORE = {"event": "0-7,32-35", "umask": "8-15", "edge": "18", "inv": "23", "cmask": "24-31"}
INTEL_CORE = {**AMD_CORE, "event": "0-7"}
PLAIN = {"event": "0-7", "umask": "8-15"}
SPR_IMC = {"event": "0-7", "umask": "8-15,32-55"}
TOPDOWN = [
    ("slots", "event=0x00,umask=0x4", {}),
    ("topdown-retiring", "event=0x00,umask=0x80", {}),
    ("topdown-be-bound", "event=0x00,umask=0x83", {}),
]
JOULE = {".scale": "2.3283064365386962890625e-10", ".unit": "Joules"}
LINE = {".scale": "6.103515625e-5", ".unit": "MiB"}

needs_cpus_0_and_1 = pytest.mark.skipif(
    not {0, 1} <= os.sched_getaffinity(0), reason="needs two CPUs, 0 and 1"
)

Opened = namedtuple("Opened", "type config cpu leader whole_cpu user_only inherits")


class Machine:
    """CPU n lies on sockets[n]."""

    def __init__(self, folder, cpuid, sockets=(0, 0)):
        self.folder = folder
        self.sysfs = folder / "sys"
        self.options = ("--sysfs", self.sysfs, "--cpuid", cpuid)
        self.homes = [sockets.index(socket) for socket in sorted(set(sockets))]
        self.lines = []
        self.write("devices/system/cpu/online", f"0-{len(sockets) - 1}")
        if cpuid.startswith("0x"):
            self.write("devices/system/cpu/cpu0/regs/identification/midr_el1", cpuid)
        else:
            vendor, family, model, _ = cpuid.split("-")
            identity = f"ven{2 * ('AMD' in vendor):04X}fam{int(family):04X}mod{int(model, 16):04X}"
            self.write("devices/system/cpu/modalias", f"cpu:type:x86,{identity}:feature:,0000")
        for cpu, socket in enumerate(sockets):
            self.write(f"devices/system/cpu/cpu{cpu}/topology/physical_package_id", socket)
            self.write(f"devices/system/cpu/cpu{cpu}/topology/core_id", cpu)
            self.write(f"devices/system/cpu/cpu{cpu}/cache/index3/id", socket)
        self.write("bus/event_source/devices/software/type", SOFTWARE)

    def write(self, name, text):
        path = self.sysfs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")

    def script(self, *words):
        self.lines.append(" ".join(map(str, words)))
        return self

    def pmu(self, name, number, kind, counters, fields, *, checks=True, cpus=None, events=()):
        base = f"bus/event_source/devices/{name}"
        self.write(f"{base}/type", number)
        for field, bits in fields.items():
            self.write(f"{base}/format/{field}", f"config:{bits}")
        for event, terms, beside in events:
            self.write(f"{base}/events/{event}", terms)
            for suffix, text in beside.items():
                self.write(f"{base}/events/{event}{suffix}", text)
        if kind == "shared":
            self.write(f"{base}/cpumask", ",".join(map(str, cpus or self.homes)))
        elif cpus:
            self.write(f"{base}/cpus", ",".join(map(str, cpus)))
        return self.script("pmu", number, kind, counters, int(checks))

    def count(self, number, config, value, *, cpu=-1, share=-1):
        """What the event counts between two reads, if it has a counter all that time."""
        return self.script("count", number, config, cpu, value, share)

    @property
    def env(self):
        (self.folder / "script").write_text("\n".join(self.lines) + "\n")
        return {
            "LD_PRELOAD": FAKE,
            "FAKE_PERF_SCRIPT": self.folder / "script",
            "FAKE_PERF_SYSFS": self.sysfs,
            "FAKE_PERF_LOG": self.folder / "log",
            "ASAN_OPTIONS": "verify_asan_link_order=0",
        }

    def opened(self):
        """Every event that was read."""
        lines = (self.folder / "log").read_text().splitlines()
        return [Opened(*map(int, line.split())) for line in lines]


def _zen(folder, cpuid, sockets):
    machine = Machine(folder, cpuid, sockets)
    machine.pmu("cpu", CORE, "core", 6, AMD_CORE).script("cost", CORE, 3, 2)
    clocks = [("aperf", "event=1", {}), ("mperf", "event=2", {})]
    machine.pmu("msr", MSR, "task", 99, {"event": "0-63"}, events=clocks)
    machine.pmu("amd_l3", L3, "shared", 6, PLAIN, checks=False)
    package = [("energy-pkg", "event=2", JOULE)]
    return machine.pmu("power", POWER, "shared", 99, {"event": "0-7"}, events=package)


def zen3(folder, sockets=(0, 0)):
    fields = {"event": "0-7,32-35,59-60", "umask": "8-15"}
    machine = _zen(folder, "AuthenticAMD-25-1-1", sockets)
    return machine.pmu("amd_df", DF, "shared", 4, fields, checks=False)


def zen5(folder, sockets=(0, 0), channels=2, cpuid="AuthenticAMD-26-2-0"):
    """The memory controllers' numbers run on across sockets."""
    machine = _zen(folder, cpuid, sockets)
    fields = {"event": "0-7,32-37", "umask": "8-15,24-27"}
    machine.pmu("amd_df", DF, "shared", 16, fields, checks=False)
    for n in range(channels * len(machine.homes)):
        fields, home = {"event": "0-7", "rdwrmask": "8-9"}, machine.homes[n // channels]
        machine.pmu(f"amd_umc_{n}", UNITS + n, "shared", 4, fields, checks=False, cpus=[home])
    return machine


def _intel_core(machine, name, number, counters, cpus=None):
    topdown = TOPDOWN if number == CORE else []
    machine.pmu(name, number, "core", counters, INTEL_CORE, cpus=cpus, events=topdown)
    if topdown:
        machine.script("topdown", number).script("cost", number, 0, 0)
    for fixed in (CYCLES, INSTRUCTIONS, REF_CYCLES):
        machine.script("cost", number, 0x100 + fixed, 0)


def spr(folder, sockets=(0, 0), cpuid="GenuineIntel-6-8f-8", channels=2):
    """Its free-running units see the traffic of the others again."""
    machine = Machine(folder, cpuid, sockets)
    _intel_core(machine, "cpu", CORE, 8)
    for event in (0x11, 0x12, 0x13, 0x24, 0x25, 0x26, 0x51):
        machine.script("narrow", CORE, event)
    cas = [
        ("cas_count_read", "event=0x05,umask=0xcf", LINE),
        ("cas_count_write", "event=0x05,umask=0xf0", LINE),
    ]
    for n in range(channels):
        machine.pmu(f"uncore_imc_{n}", UNITS + n, "shared", 4, SPR_IMC, events=cas)
    machine.pmu("uncore_imc_free_running_0", UNITS + 9, "shared", 4, PLAIN)
    domains = [("energy-pkg", "event=2", JOULE), ("energy-ram", "event=3", JOULE)]
    return machine.pmu("power", POWER, "shared", 99, {"event": "0-7"}, events=domains)


def alder_lake(folder):
    """CPU 0 is a P-core and CPU 1 an E-core."""
    machine = Machine(folder, "GenuineIntel-6-97-2")
    _intel_core(machine, "cpu_core", CORE, 8, cpus=[0])
    _intel_core(machine, "cpu_atom", ATOM, 6, cpus=[1])
    return machine


def guest(folder, cpuid="AuthenticAMD-25-1-1"):
    """A virtual machine without a PMU."""
    return Machine(folder, cpuid)


def founding_counts(machine):
    """The DRAM channel counts of the forum thread about a STREAM triad on Zen 3."""
    counts = [0, 0, 6_344_369_000, 6_344_458_000, 6_347_401_000, 6_348_221_000, 0, 0]
    for config, count in zip(ZEN3_CHANNELS, counts, strict=True):
        machine.count(DF, config, count)
    return machine


def perfctr(machine, *argv, status=0, env=None):
    options = (*machine.options, *argv)
    process = hwassay("as", "likwid-perfctr", *options, env={**machine.env, **(env or {})})
    assert process.returncode == status, process.stderr
    return process


def figures(text):
    """The cells of the boxed tables, by the label of their row."""
    rows = [line.split("|")[1:-1] for line in text.splitlines() if line.startswith("|")]
    return {row[0].strip(): [cell.strip() for cell in row[1:]] for row in rows}
