"""`as likwid-bench`, held against the real one where that is installed."""

import os
import re

import pytest

from harness import HWASSAY, assert_refused, cpu_flags, hwassay, need_cpu, need_program, run

CPUS = sorted(os.sched_getaffinity(0))
MEASURED = {"Cycles", "CPU Clock", "Cycle Clock", "Time", "MFlops/s", "MByte/s"}
MEASURED |= {"Cycles per update", "Cycles per cacheline"}
OF_LIKWIDS_OWN_CODE = {"Instructions", "UOPs"}


def imitate(*argv, **options):
    return hwassay("as", "likwid-bench", *argv, **options)


def lines(process, separator="\t+"):
    assert process.returncode == 0, process.stderr
    return dict(re.findall(rf"^([^:\n]+):{separator}(.*)$", process.stdout, re.MULTILINE))


def names(process):
    return re.findall(r"^(\w+) - ", process.stdout, re.MULTILINE)


def runs_here(name):
    needs = {"avx512": "avx512f", "avx": "avx2", "fma": "fma"}
    return all(needs[part] in cpu_flags() for part in name.split("_") if part in needs)


@pytest.fixture(scope="module")
def likwid():
    return need_program("likwid-bench")


def test_every_kernel_runs_and_verifies_at_an_odd_size():
    known = names(imitate("-a"))
    assert {"stream", "triad_sp", "peakflops"} <= set(known)
    for name in filter(runs_here, known):
        figures = lines(imitate("-t", name, "-w", "N:10007B:1", "-i", 3))
        assert 9000 < int(figures["Size (Byte)"]) <= 10007, name


def test_every_kernel_is_described_as_likwid_does(likwid):
    theirs = set(names(run(likwid, "-a")))
    for name in theirs & set(names(imitate("-a"))):
        ours, real = lines(imitate("-l", name), " "), lines(run(likwid, "-l", name), " ")
        shared = set(ours) & set(real) - {"Description"}
        assert {"Loop stride", "Flops per element", "Bytes per element"} <= shared
        assert {label: ours[label] for label in shared} == {label: real[label] for label in shared}


def test_the_output_has_likwids_lines_and_counts(likwid):
    arguments = ("-t", "daxpy_sse", "-w", "N:100kB:1", "-w", "S0:33kB:1-0:N,1:N", "-i", 7)
    peer = run(likwid, *arguments)
    if peer.returncode:
        pytest.skip("likwid-bench does not run on this machine")
    ours, real = lines(imitate(*arguments)), lines(peer)
    assert list(ours) == [label for label in real if label not in OF_LIKWIDS_OWN_CODE]
    assert {label: ours[label] for label in set(ours) - MEASURED} == {
        label: real[label] for label in set(ours) - MEASURED
    }


@pytest.mark.parametrize(
    "name",
    "load_sse store_mem copy_avx update sum_sp_avx ddot daxpy_avx_fma stream_mem_avx512 triad_sse "
    "peakflops peakflops_avx peakflops_avx_fma peakflops_sp_avx512_fma stream_sp_mem "
    "peakflops_amd_zen2_avx_fma_add peakflops_amd_zen_avx_fma_add "
    "peakflops_amd_zen_avx512_fma_add".split(),
)
def test_the_translator_counts_the_bytes_and_flops_that_a_kernel_claims(result, name):
    need_cpu("sse2")
    if not runs_here(name):
        pytest.skip("this CPU lacks the kernel's instructions")
    command = (HWASSAY, "as", "likwid-bench", "-t", name, "-W", "N:100kB:2", "-i", 200)
    counted = result("stat", "--engine=translate", "-m", "--", *command)
    claimed = lines(counted.process)
    moved = counted.metric("load_bytes", "bench") + counted.metric("store_bytes", "bench")
    assert moved == pytest.approx(int(claimed["Data volume (Byte)"]), rel=0.01)
    flops = counted.metric("flops", "bench")
    assert flops == pytest.approx(int(claimed["Number of Flops"]), rel=0.002, abs=1000)


def test_rates_follow_from_the_counts_and_the_time():
    figures = lines(imitate("-t", "STREAM", "-W", "N:1.5 mb:3", "-s", "0.05"))
    seconds = float(figures["Time"].removesuffix(" sec"))
    passes, size = int(figures["Iterations per thread"]), int(figures["Size (Byte)"])
    assert seconds >= 0.05 and passes >= 10
    assert size == 1_500_000 // (24 * 4 * 3) * (24 * 4 * 3)
    assert int(figures["Number of Flops"]) == 2 * passes * size // 24
    assert float(figures["MByte/s"]) == pytest.approx(passes * size / seconds / 1e6, rel=1e-4)


def test_a_link_of_that_name_lists_the_allowed_domains(tmp_path):
    (tmp_path / "likwid-bench").symlink_to(HWASSAY)
    listed = run(
        tmp_path / "likwid-bench", "-p", preexec_fn=lambda: os.sched_setaffinity(0, CPUS[-1:])
    )
    assert listed.stdout.startswith(f"Number of Domains 5\nDomain 0:\n\tTag N: {CPUS[-1]}\n")


def test_it_uses_every_cpu_that_likwid_pin_was_given():
    if len(CPUS) < 2:
        pytest.skip("needs two CPUs")
    process = imitate(
        *("-t", "load", "-w", "N:64kB", "-i", 1),
        env={"LIKWID_PIN": f"{CPUS[1]},{CPUS[0]}"},
        preexec_fn=lambda: os.sched_setaffinity(0, CPUS[:1]),
    )
    assert sorted(map(int, re.findall(r"on hwthread (\d+)", process.stdout))) == CPUS[:2]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-t clcopy -w N:1MB", "Unknown test case"),
        ("-t copy", "workgroup"),
        ("-w N:1MB", "-t"),
        ("-t copy -w N", "DOMAIN:SIZE"),
        ("-t copy -w S99:1MB", "no domain 'S99'"),
        ("-t copy -w 0:1MB", "one domain"),
        ("-t copy -w N:10B:1", "too small"),
        ("-t copy -w N:lots", "lots"),
        ("-t copy -w N:900TB", "can be had"),
        ("-t copy -w N:1MB:0", "at least 1"),
        ("-t copy -w N:1MB-2:N", "below 2"),
        ("-t copy -w N:1MB-0:N:8", "offset"),
        ("-t copy -W N:1MB-0:N", "only -w"),
        ("-t copy -w N:1MB -i 0", "-i"),
        ("-t copy -w N:1MB -s soon", "-s"),
        ("-t copy -w", "needs an argument"),
        ("-x", "unknown option -x"),
    ],
)
def test_a_mistake_gets_one_line_and_likwids_status(arguments, words):
    assert_refused(imitate(*arguments.split()), 1, words)
