"""Figures that can be worked out by hand, or that a program states itself."""

import re

import pytest

from harness import assert_refused, hwassay, need_cpu, need_program, needs_x86
from translated import WORK_FLOPS, both_modes, function

pytestmark = needs_x86

RETURN = 8  # the bytes that ret loads

# The function in known_work.S, what it needs, and its figures.
KNOWN_WORK = [
    (
        "sse",
        (),
        dict(instructions=7, flops_dp_scalar=1, flops_dp_128=2, flops_sp_128=4, flops=7)
        | dict(load_bytes=16 + RETURN, store_bytes=16),
    ),
    ("x87", (), dict(flops_x87=2, flops_dp=0, flops=2, load_bytes=8 + RETURN, store_bytes=4)),
    ("strings", (), dict(instructions=11, load_bytes=400 + 10 + RETURN, store_bytes=400 + 2)),
    ("loops_from_its_start", (), dict(instructions=21 * 3 + 1)),
    (
        "avx2",
        ("avx2", "fma"),
        dict(flops_dp_256=8, flops_sp_256=8, flops_fma=8)
        | dict(load_bytes=2 * 8 + 4 * 4 + RETURN, store_bytes=4 * 4),
    ),
    (
        "avx512",
        ("avx512bw",),
        dict(flops_dp_512=3 * 2 + 3, flops_sp_512=8, flops_fma=6)
        | dict(load_bytes=8 * 4 + 8 + RETURN, store_bytes=8 + 3 * 8),
    ),
    ("bf16", ("avx512_bf16",), dict(flops_bf16=64, flops=64, flops_sp=0)),
    ("fp16", ("avx512_fp16",), dict(flops_fp16=65, flops=65)),
    (
        "amx",
        ("amx_bf16", "amx_int8"),
        dict(flops_amx_bf16=2 * 4 * 8 * 32, amx_int8_operations=2 * 4 * 8 * 64, flops_bf16=0)
        | dict(load_bytes=64 + 4 * 64 + 16 * 32 + RETURN, store_bytes=4 * 32),
    ),
]


@both_modes
@pytest.mark.parametrize(("name", "needs", "figures"), KNOWN_WORK, ids=[w[0] for w in KNOWN_WORK])
def test_known_work_is_counted_exactly(result, program, mode, name, needs, figures):
    need_cpu(*needs)
    path = program("translate/known_work.S", *[f"-D{name.upper()}"] * bool(needs))
    row = function(result("stat", *mode, "--", path), name)
    assert {key: row[key] for key in ("calls", *figures)} == {"calls": 1, **figures}


def test_functions_add_up_to_the_total(result):
    counted = result("stat", "--engine=translate", "-g", "MEM", "--", "ls", "-l", "/usr/bin")
    for name in ("instructions", "load_bytes", "store_bytes", "dram_bytes"):
        assert sum(row[name] for row in counted.rows("functions")) == counted.metric(name) > 0


def test_rates_are_lower_bounds_until_a_native_run_is_timed(result, program):
    path = program("translate/processes.c")
    alone = result("stat", "--", path, "once")
    timed = result("stat", "--native-time", "--", path, "once")
    assert alone.metric("seconds") is None
    assert "lower bound" in alone.row("metrics", metric="flops_per_second")["note"]
    assert timed.metric("flops_per_second") == pytest.approx(WORK_FLOPS / timed.metric("seconds"))
    assert "twice" in timed.process.stderr


def test_openblas_does_two_n_cubed(result, program):
    path = program("translate/dgemm.c", "-lopenblas")
    counted = result("stat", "--", path, 1000, 1, env={"OPENBLAS_NUM_THREADS": 2})
    assert counted.metric("flops_dp") == pytest.approx(2 * 1000**3, rel=0.01)
    assert function(counted, "cblas_dgemm")["calls"] == 1


def test_likwid_bench_does_the_flops_that_it_states(result):
    argv = (need_program("likwid-bench"), "-t", "stream_sse", "-w", "N:1MB:1", "-i", "100")
    counted = result("stat", "--", *argv)
    stated = int(re.search(r"Number of Flops:\s*(\d+)", counted.process.stdout)[1])
    assert max(row["flops_dp_128"] for row in counted.rows("functions")) == stated


def test_the_mix_adds_up_and_names_each_form(result, program):
    counted = result("stat", "--mix", "--", program("translate/processes.c"), "once")
    for table in ("mix", "mix_extensions"):
        total = sum(row["instructions"] for row in counted.rows(table))
        assert total == counted.metric("instructions")
    row = counted.row("mix", mnemonic="addsd", extension="SSE", width="scalar")
    assert row["instructions"] == WORK_FLOPS


@pytest.mark.parametrize(("flag", "lanes"), [("-O1", 1), ("-O3", 2)])
def test_loops_have_their_line_and_say_whether_they_are_vectorised(result, program, flag, lanes):
    path = program("translate/traffic.c", flag)
    counted = result("stat", "--loops", "--", path, "triad", 10000, 100)
    hottest = counted.rows("loops")[0]
    with open(hottest["file"]) as source:
        assert "for (size_t i = 0; i < count; i++)" in source.readlines()[hottest["line"] - 1]
    assert (hottest["function"], hottest["flops"]) == ("triad_pass", 2_000_000)
    assert (hottest["iterations"], hottest["vectorised"]) == (1_000_000 // lanes, lanes > 1)
    assert ("loop-not-vectorised" in counted.finding_ids()) == (lanes == 1)


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--cache=32MB", "L3=16MiB"),
        ("--cache=L4=32MB", "L3=16MiB"),
        ("--cache=L2=1", "16 KiB"),
        ("--expect=0", "above zero"),
        ("--expect=lots", "lots"),
    ],
)
def test_a_bad_option_is_refused_before_the_program_runs(option, words):
    process = hwassay("stat", option, "--", "echo", "ran")
    assert_refused(process, 125, words)
    assert process.stdout == ""
