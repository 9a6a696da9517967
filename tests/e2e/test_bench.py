"""`bench` on this machine's CPUs. Nothing here asserts a speed."""

import os
import resource

import pytest

from harness import HWASSAY, assert_refused, cpu_flags, hwassay, need_cpu, need_program, run

CPUS = sorted(os.sched_getaffinity(0))
MIB = 1 << 20

# For one element: arrays, loads and stores, FLOPs.
KERNELS = {
    "load": (1, 1, 0),
    "store": (1, 1, 0),
    "copy": (2, 2, 0),
    "scale": (2, 2, 1),
    "add": (3, 3, 1),
    "update": (1, 2, 0),
    "sum": (1, 1, 1),
    "dot": (2, 2, 2),
    "daxpy": (2, 3, 2),
    "triad": (3, 3, 2),
    "triad4": (4, 4, 2),
}


def pretend(description):
    """An environment in which hwloc describes another machine, while threads still run here."""
    return {"HWLOC_SYNTHETIC": description, "HWLOC_THISSYSTEM": 1}


def with_caches(l3):
    cores = CPUS[-1] + 1
    return pretend(f"l3:1(size={l3}) l2:{cores}(size=256KiB) l1d:1(size=32KiB) core:1 pu:1")


def confined(cpus, address_bytes=None):
    def prepare():
        os.sched_setaffinity(0, cpus)
        if address_bytes:
            resource.setrlimit(resource.RLIMIT_AS, (address_bytes, address_bytes))

    return prepare


@pytest.mark.parametrize("kernel", KERNELS)
def test_odd_sizes_and_thread_counts_are_reported_as_really_run(result, kernel):
    arrays, accesses, flops = KERNELS[kernel]
    precision, element = ("fp32", 4) if arrays % 2 else ("fp64", 8)
    saved = result("bench", kernel, "-s", 100_003, "-t", 3, "-p", precision, "--isa", "scalar")
    row = saved.row("bandwidth", winner=True)
    granule = 256 * 3 * arrays
    assert (row["kernel"], row["precision"], row["threads"]) == (kernel, precision, 3)
    assert row["working_set"] == 100_003 // granule * granule
    elements_per_second = row["bytes_per_second"] / accesses / element
    assert (row["flops_per_second"] or 0) == pytest.approx(elements_per_second * flops)


def test_the_race_covers_every_width_and_names_one_winner(result):
    need_cpu("sse2")
    saved = result("bench", "triad", "--size", "24k", "--threads", 1)
    winner = saved.row("bandwidth", winner=True)
    isas = {row["isa"] for row in saved.rows("bandwidth", stores="non-temporal")}
    assert isas == {row["isa"] for row in saved.rows("bandwidth", stores="ordinary")}
    assert {"scalar", "sse2"} <= isas
    assert ("avx512" in isas) == ("avx512f" in cpu_flags())
    assert f"won by {winner['isa']} with {winner['stores']} stores" in saved.process.stdout


@pytest.mark.parametrize(("stores", "factor"), [("Ordinary", 32 / 24), ("NT", 1)])
def test_traffic_adds_write_allocate_to_ordinary_stores_only(result, stores, factor):
    need_cpu("sse2")
    saved = result("bench", "TRIAD", "-s", "3 mb", "-t", 1, "--isa", "SSE-2", "--stores", stores)
    row = saved.row("bandwidth")
    assert row["traffic_bytes_per_second"] == pytest.approx(factor * row["bytes_per_second"])


@pytest.mark.parametrize(
    ("typed", "size"), [("512k", 524288), ("1.5 MiB", 1572864), ("1mb", 999936)]
)
def test_sizes_are_taken_as_people_type_them(result, typed, size):
    saved = result("bench", "load", "--size", typed, "--threads", 1, "--isa", "scalar")
    assert saved.row("bandwidth")["working_set"] == size


def test_threads_keep_to_the_inherited_affinity(result):
    last = confined({CPUS[-1]})
    saved = result("bench", "load", "-s", "8k", "--isa", "scalar", preexec_fn=last)
    assert saved.conditions["cpus"] == str(CPUS[-1])
    refused = hwassay("bench", "load", "--cpus", CPUS[-1] + 1, preexec_fn=last)
    assert_refused(refused, 2, "not available")


def test_a_likwid_expression_places_the_threads(result):
    saved = result("bench", "load", "-s", "8k", "--isa", "scalar", "--cpus", "N:0@N:0")
    assert saved.row("bandwidth")["threads"] == 2
    assert "cpus-oversubscribed" in saved.finding_ids()


def test_the_limits_cover_every_width_and_level(result):
    small = confined({CPUS[-1]}, 200 * MIB)
    saved = result("bench", env=with_caches("8MiB"), preexec_fn=small)
    flags = cpu_flags()
    widths = {"scalar", "128"} | {w for w, f in (("256", "avx"), ("512", "avx512f")) if f in flags}
    for precision in ("fp64", "fp32"):
        rows = saved.rows("flops", precision=precision, kernel="mul+add")
        assert {row["width"] for row in rows} == widths
    for row in saved.rows("flops"):
        assert row["flops_per_second"] > 0
        assert row["share_of_peak"] is None or 0 < row["share_of_peak"] <= 1
    for kernel in ("load", "update", "copy", "triad"):
        rows = saved.rows("bandwidth", kernel=kernel)
        assert [row["level"] for row in rows] == ["L1", "L2", "L3", "DRAM"]
        assert all(row["bytes_per_second"] > 0 for row in rows)
        assert 32 * MIB < rows[-1]["working_set"] < 100 * MIB


def test_stream_says_whether_its_rules_are_met(result):
    fixed = ("--threads", 1, "--isa", "scalar")
    met = result("bench", "stream", "--size", "25MB", *fixed, env=with_caches("1MiB"))
    assert [row["kernel"] for row in met.rows("bandwidth")] == ["copy", "scale", "add", "triad"]
    assert met.conditions["stream_rules_met"]
    for row in met.rows("bandwidth"):
        assert row["best_seconds"] <= row["mean_seconds"] <= row["worst_seconds"]
        assert row["bytes_per_second"] == pytest.approx(row["working_set"] / row["best_seconds"])

    small = confined({CPUS[0]}, 100 * MIB)
    unmet = result("bench", "stream", *fixed, env=with_caches("300MiB"), preexec_fn=small)
    assert not unmet.conditions["stream_rules_met"]
    assert "memory that can be spared" in unmet.process.stdout


def test_a_control_groups_limits_set_the_defaults(result, tmp_path):
    """The limits are files of ours, mounted over the real ones in a private namespace."""
    private = (need_program("unshare"), "--map-root-user", "--mount")
    mount = f'mount --bind "{tmp_path}" /sys/fs/cgroup'
    if run(*private, "sh", "-c", mount).returncode:
        pytest.skip("this machine allows no mount namespaces")
    for folder in ("", "memory", "cpu", "cpu,cpuacct"):
        (tmp_path / folder).mkdir(exist_ok=True)
        for name in ("memory.max", "memory.limit_in_bytes"):
            (tmp_path / folder / name).write_text(f"{96 * MIB}\n")
        (tmp_path / folder / "cpu.max").write_text("100000 100000\n")
    wrapper = (*private, "sh", "-c", f'{mount} && exec "$@"', "sh")
    saved = result("bench", "load", "--isa", "scalar", wrapper=wrapper, env=with_caches("300MiB"))
    row = saved.row("bandwidth")
    assert row["working_set"] <= 48 * MIB
    assert row["threads"] == 1
    assert "dram-set-small" in saved.finding_ids()
    assert_refused(run(*wrapper, HWASSAY, "bench", "load", "-s", "1GB"), 3, "control group")


def test_a_sweep_ends_at_the_size_asked_for(result):
    saved = result("bench", "sweep", "copy", "-s", "20k", "--isa", "scalar")
    sizes = [row["working_set"] for row in saved.rows("bandwidth", kernel="copy")]
    assert sizes == [8192, 12288, 16384, 20480]
    assert saved.json["charts"][0]["x"] == "working_set"


def test_latency_is_given_in_seconds_and_cycles(result):
    saved = result("bench", "latency", "--size", "12k")
    rows = saved.rows("latency")
    assert [row["working_set"] // 1024 for row in rows] == [4, 5, 6, 7, 8, 10, 12]
    assert all(1e8 < row["cycles"] / row["seconds"] < 1e10 for row in rows)
    assert saved.json["charts"][0]["y"] == "seconds"


def test_scaling_visits_each_thread_count(result):
    saved = result("bench", "scaling", "sum", "-s", "96k", "-t", 3, "--isa", "scalar")
    rows = saved.rows("bandwidth", kernel="sum")
    assert [row["threads"] for row in rows] == [1, 2, 3]
    assert rows[2]["speedup"] == pytest.approx(
        rows[2]["bytes_per_second"] / rows[0]["bytes_per_second"]
    )


def test_numa_gives_a_reason_for_a_node_that_refuses_memory(result):
    if os.path.exists("/sys/devices/system/node/node1") or CPUS[0] != 0:
        pytest.skip("needs CPU 0, and a machine with one node")
    quick = ("numa", "-s", "1MB", "--isa", "scalar", "--cpus", 0)
    local = result("bench", *quick)
    assert local.row("numa")["bytes_per_second"] > 0 and local.row("numa")["seconds"] > 0
    assert "dram-set-small" in local.finding_ids()

    saved = result("bench", *quick, env=pretend("pack:2 numa:1(memory=1GB) core:1 pu:1"))
    absent = saved.row("numa", cpu_node=0, memory_node=1)
    assert absent["bytes_per_second"] is None
    assert "node 1" in absent["note"]


def test_the_clock_response_is_kept_for_top(result, tmp_path):
    saved = result(
        "bench", "clock", env={"XDG_CACHE_HOME": tmp_path}, preexec_fn=confined({CPUS[0]})
    )
    integer = saved.row("clock", kernel="integer")
    assert (integer["relative_clock"], integer["lowers_clock"]) == (1, False)
    assert saved.row("clock", kernel="mul+add", width="128")["hertz"] > 0
    assert len(list(tmp_path.glob("hwassay/clock-*.json"))) == 1


def test_the_list_counts_what_the_kernels_do(result):
    saved = result("bench", "--list")
    for kernel, (arrays, accesses, flops) in KERNELS.items():
        row = saved.row("kernels", kernel=kernel)
        assert (row["arrays"], row["requested_bytes"], row["flops"]) == (
            arrays,
            8 * accesses,
            flops,
        )


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("triat", 2, "did you mean 'triad'"),
        ("nothing-like-it", 2, "--list"),
        ("launch", 2, "-d gpu"),
        ("sweep stream", 2, "unknown kernel"),
        ("triad copy", 2, "takes no"),
        ("sweep load copy", 2, "unexpected argument"),
        ("triad --size 100", 2, "too small"),
        ("sweep --size 100", 2, "too small"),
        ("triad --size 0", 2, "above 0"),
        ("triad --size lots", 2, "--size"),
        ("triad --size 900TB", 3, "can be had"),
        ("triad --threads 0", 2, "--threads"),
        ("triad --threads 3 --cpus N:0", 2, "names only 1"),
        ("triad --cpus S99", 2, "no domain"),
        ("triad --isa mmx", 2, "scalar"),
        ("triad --stores sometimes", 2, "non-temporal"),
        ("triad --precision fp16", 2, "fp32"),
        ("load --stores nt", 2, "stores nothing"),
        ("sweep --stores nt", 2, "stores nothing"),
        ("latency --threads 2", 2, "one thread"),
        ("clock --size 1GB", 2, "takes no --size"),
        ("triad -d gpu --threads 2", 2, "applies to CPUs"),
    ],
)
def test_a_mistake_gets_one_line(arguments, status, words):
    assert_refused(hwassay("bench", *arguments.split()), status, words)


def test_an_instruction_set_that_the_cpu_lacks_is_refused():
    need_cpu("sse2")
    qemu = (need_program("qemu-x86_64"), "-cpu", "Nehalem", HWASSAY)
    assert_refused(run(*qemu, "bench", "triad", "-s", "8k", "--isa", "avx2"), 3, "cannot run avx2")


def test_a_cpu_without_avx_or_fma_runs_what_it_has(result):
    need_cpu("sse2")
    qemu = (need_program("qemu-x86_64"), "-cpu", "Nehalem")
    triad = result("bench", "triad", "-s", "8k", "-t", 1, wrapper=qemu)
    assert {row["isa"] for row in triad.rows("bandwidth")} == {"scalar", "sse2"}
    flops = result("bench", "flops", "-t", 1, "-p", "fp32", wrapper=qemu).rows("flops")
    assert [(row["kernel"], row["width"]) for row in flops] == [
        ("mul+add", "128"),
        ("mul+add", "scalar"),
    ]


@pytest.mark.slow
def test_arrays_over_four_gibibytes(result):
    if os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 10 << 30:
        pytest.skip("needs 10 GiB of free memory")
    saved = result("bench", "sum", "--size", "4.5GiB", "--threads", 1, "-p", "fp32")
    assert saved.row("bandwidth", winner=True)["working_set"] == 9 << 29
