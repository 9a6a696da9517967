"""The collector, inside programs that run on a fake CUDA driver."""

import math
import re
import subprocess

import pytest

from cuda_support import BUILD_FLAGS, HEADERS, fake_machine, need_fake
from harness import PROGRAMS, Result, assert_refused, hwassay, need_perf_events, need_program, run

ROUNDS = 10
LAUNCH_BYTES = 4 << 26
LAUNCH_SECONDS = 200e-6


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    return fake_machine(tmp_path_factory.mktemp("machine"))


@pytest.fixture(scope="module")
def launches(program):
    need_fake()
    return program("cuda/launches.c", *BUILD_FLAGS)


@pytest.fixture(scope="module")
def watch(result, machine, launches):
    """watch("graphs") is `stat -d gpu` on that case, which must have come to no harm."""

    def watched(case, *options, command="stat", env=None, status=0):
        argv = ("-d", "gpu", *options, "--", launches, case)
        saved = result(command, *argv, env=machine | (env or {}), status=status)
        assert not re.search("harms: [1-9]", saved.process.stdout)
        return saved

    return watched


def line_of(text):
    lines = (PROGRAMS / "cuda" / "launches.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def test_a_counted_launch_stands_for_all_and_keeps_its_slowness_to_itself(watch):
    saved = watch("plain")
    row = saved.row("gpu_kernels", device="cuda:0", kernel="steady")
    assert saved.process.stdout == "harms: 0\n"
    assert row["launches"] == ROUNDS
    assert row["seconds"] == pytest.approx(ROUNDS * LAUNCH_SECONDS)
    assert row["load_bytes"] == row["store_bytes"] == ROUNDS * LAUNCH_BYTES
    assert row["dram_bytes"] == 2 * ROUNDS * LAUNCH_BYTES
    assert (row["bound"], row["occupancy"]) == ("DRAM", 1)
    assert row["share_of_limit"] == pytest.approx(2 * LAUNCH_BYTES / LAUNCH_SECONDS / 3352.32e9)
    assert row["place"] == f"launch (launches.c:{line_of('cuLaunchKernel(')})"
    assert saved.row("gpu_time")["kernel_seconds"] == pytest.approx(row["seconds"], rel=0.01)


def test_the_time_of_the_run_leaves_out_the_pauses(watch):
    saved = watch("plain")
    times = saved.row("gpu_time")
    assert times["paused_seconds"] > 0
    parts = sum(times[f"{part}_seconds"] for part in ("kernel", "copy", "idle"))
    assert saved.metric("seconds") == pytest.approx(parts, abs=times["paused_seconds"] / 4)


def test_launches_with_other_sizes_are_counted_apart(watch):
    assert watch("two_sizes").row("gpu_kernels")["load_bytes"] == 0.75 * ROUNDS * LAUNCH_BYTES


def test_arguments_that_never_repeat_are_counted_by_a_sample(watch):
    row = watch("never_the_same").row("gpu_kernels")
    assert row["launches"] == 20 * ROUNDS
    assert row["seconds"] == pytest.approx(20 * ROUNDS * LAUNCH_SECONDS)
    assert row["load_bytes"] == pytest.approx(20 * ROUNDS * LAUNCH_BYTES, rel=1e-4)


def test_a_single_launch_has_its_time_and_the_reason_for_no_counts(watch):
    row = watch("once").row("gpu_kernels", kernel="other<float>")
    assert row["seconds"] == pytest.approx(LAUNCH_SECONDS / 2)
    assert row["load_bytes"] is row["flops"] is row["bound"] is None
    assert "only once" in row["note"]


def test_native_time_adds_a_silent_run_that_counts_it(watch):
    saved = watch("once", "--native-time")
    row = saved.row("gpu_kernels", kernel="other<float>")
    assert (row["launches"], row["load_bytes"]) == (1, LAUNCH_BYTES)
    assert saved.process.stdout == "harms: 0\n"


@pytest.mark.parametrize(("case", "budget"), [("long_kernel", "10s"), ("plain", "0")])
def test_nothing_is_counted_beyond_the_budget(watch, case, budget):
    saved = watch(case, "--count-budget", budget)
    assert saved.row("gpu_time")["paused_seconds"] == 0
    assert saved.row("gpu_kernels")["load_bytes"] is None
    assert re.search("--count-budget|too long", saved.row("gpu_kernels")["note"])


@pytest.mark.parametrize("case", ["graphs", "child_graphs"])
def test_a_graph_is_never_patched_and_takes_the_counts_of_plain_launches(watch, case):
    saved = watch(case)
    assert saved.row("gpu_kernels", kernel="steady")["load_bytes"] == 2 * ROUNDS * LAUNCH_BYTES
    only_in_graph = saved.row("gpu_kernels", kernel="other<float>")
    assert (only_in_graph["launches"], only_in_graph["load_bytes"]) == (ROUNDS, None)
    assert "graphs" in only_in_graph["note"]
    assert only_in_graph["place"].startswith("launch (")


def test_other_threads_and_their_captures_are_kept_out_of_a_counted_launch(watch):
    saved = watch("threads")
    assert saved.metric("gpu_launches") == 25 * ROUNDS
    assert saved.row("gpu_time")["paused_seconds"] > 0


def test_records_are_never_flushed_while_another_thread_loads_code(watch):
    assert watch("loading").process.stdout == "harms: 0\n"


def test_a_kernel_that_waits_for_the_host_is_not_waited_for(watch):
    saved = watch("handshakes")
    assert "waits for the host" in saved.row("gpu_kernels", kernel="other<float>")["note"]
    assert saved.row("gpu_kernels", kernel="steady")["load_bytes"] == ROUNDS * LAUNCH_BYTES


def test_nvtx_ranges_nest_and_are_regions(watch):
    saved = watch("ranges")
    found = {row["range"]: (row["passes"], row["launches"]) for row in saved.rows("gpu_ranges")}
    assert found == {"step": (2, 22), "step/solve": (2, 20), "finish": (1, 1)}
    assert saved.metric("gpu_load_bytes", "step/solve") == 20 * LAUNCH_BYTES
    assert saved.metric("gpu_launches") == 24


@pytest.mark.parametrize(
    ("case", "finding", "words"),
    [
        ("loader", "gpu-host-bound", "bound by the host"),
        ("copies", "gpu-copy-bound", "bound by copies"),
    ],
)
def test_what_holds_the_gpu_back_is_told_before_the_kernels(watch, case, finding, words):
    saved = watch(case)
    assert finding in saved.finding_ids()
    assert words in saved.json["summary"][1]


def test_idle_time_goes_to_what_the_host_did_meanwhile(watch):
    need_perf_events()
    saved = watch("loader")
    preparing = [row for row in saved.rows("gpu_idle") if "prepare_batch" in row["place"]]
    assert preparing
    assert (
        sum(row["seconds"] for row in saved.rows("gpu_idle"))
        <= 1.05 * (saved.row("gpu_time")["idle_seconds"])
    )


def test_the_timeline_is_bounded_and_loses_no_launch(watch):
    spans = watch("tiny_kernels").rows("gpu_timeline")
    assert 100 < len(spans) < 2200
    assert sum(span["operations"] for span in spans) == 1000 * ROUNDS


def test_a_process_that_ends_by_exit_without_handlers_loses_nothing(watch):
    saved = watch("sudden_exit")
    assert saved.metric("gpu_launches") == ROUNDS
    assert "gpu-records-lost" not in saved.finding_ids()


def test_a_killed_process_leaves_what_was_written_and_a_warning(watch):
    saved = watch("killed", status=137)
    assert saved.row("gpu_kernels", kernel="steady")["launches"] == ROUNDS
    assert "gpu-records-lost" in saved.finding_ids()


def test_processes_add_up(result, machine, launches):
    script = '"$0" plain & "$0" plain; wait'
    saved = result("stat", "-d", "gpu", "--", "sh", "-c", script, launches, env=machine)
    assert saved.row("gpu_kernels")["load_bytes"] == 2 * ROUNDS * LAUNCH_BYTES
    assert len({span["pid"] for span in saved.rows("gpu_timeline")}) == 2


def test_a_program_that_uses_cupti_itself_gets_it(watch):
    saved = watch("own_cupti")
    assert f"callbacks: {2 * ROUNDS}\n" in saved.process.stdout
    assert saved.metric("gpu_launches") == ROUNDS
    assert "gpu-watch-ended" in saved.finding_ids()


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("FAKE_CUPTI_REFUSE", "cuptiProfilerInitialize", "INSUFFICIENT_PRIVILEGES"),
        ("FAKE_CUPTI_REFUSE", "cuptiSassMetricsEnable", "INSUFFICIENT_PRIVILEGES"),
        ("FAKE_CUPTI_VERSION", "130001", "miscounts"),
    ],
)
def test_without_counting_the_times_remain(watch, variable, value, words):
    real = re.search(r"define CUPTI_API_VERSION (\d+)", (HEADERS / "cupti_version.h").read_text())
    if variable == "FAKE_CUPTI_VERSION" and int(real[1]) // 100 != int(value) // 100:
        pytest.skip("this machine has a real CUPTI that counts, which would be taken instead")
    saved = watch("plain", env={variable: value})
    row = saved.row("gpu_kernels")
    assert (row["launches"], row["load_bytes"]) == (ROUNDS, None)
    assert row["seconds"] == pytest.approx(ROUNDS * LAUNCH_SECONDS)
    (warning,) = (each for each in saved.findings if each["id"] == "gpu-not-counted")
    assert words in warning["message"]


def test_a_refusal_to_watch_is_told_and_costs_the_program_nothing(watch):
    saved = watch("plain", env={"FAKE_CUPTI_REFUSE": "cuptiSubscribe"})
    assert saved.process.stdout == "harms: 0\n"
    assert "gpu-not-watched" in saved.finding_ids()
    assert "gpu_kernels" not in saved.tables


def test_report_takes_the_claims_where_no_limits_can_be_measured(watch):
    saved = watch("plain", command="report")
    assert "gpu-limits-claimed" in saved.finding_ids()
    assert saved.row("gpu_kernels")["bound"] == "DRAM"
    assert "functions" not in saved.tables


@pytest.mark.parametrize("command", ["stat", "report"])
def test_all_counts_the_host_too(result, known, machine, launches, command):
    options = [known] if command == "report" else []
    saved = result(command, "-d", "all", *options, "--", launches, "plain", env=machine)
    assert saved.metric("instructions") > 0
    assert saved.metric("gpu_load_bytes") == ROUNDS * LAUNCH_BYTES
    assert "device-work-not-counted" not in saved.finding_ids()


@pytest.mark.parametrize("command", ["stat", "report"])
def test_without_the_option_nothing_is_injected_and_a_line_names_it(
    result, known, machine, launches, command
):
    options = [known] if command == "report" else []
    saved = result(command, *options, "--", "sh", "-c", 'env; "$0" plain', launches, env=machine)
    assert "INJECTION" not in saved.process.stdout
    (warning,) = (each for each in saved.findings if each["id"] == "device-work-not-counted")
    assert "-d gpu" in warning["message"]


def test_compare_counts_the_kernels_and_leaves_the_host_native(machine, launches, tmp_path):
    sides = ("--", launches, "plain", "--", launches, "two_sizes")
    options = ("-d", "gpu", "--time-limit", "0.1s", "-o", tmp_path / "change.json")
    assert hwassay("compare", *options, *sides, env=machine).returncode in (0, 1)
    changes = Result(tmp_path / "change.json")
    row = changes.row("changes", table="metrics", figure="gpu_load_bytes")
    assert (row["before"], row["after"]) == (ROUNDS * LAUNCH_BYTES, 0.75 * ROUNDS * LAUNCH_BYTES)
    assert not changes.rows("changes", figure="instructions", table="metrics")


def test_the_collector_changes_nothing_that_dlsym_finds(result, machine, program):
    lookups = program("cuda/lookups.c", "-rdynamic")
    saved = result("stat", "-d", "gpu", "--", lookups, env=machine)
    assert saved.process.stdout == run(lookups).stdout
    assert "gpu-unused" in saved.finding_ids()


def test_no_file_is_left_behind(watch, tmp_path):
    watch("plain", env={"TMPDIR": tmp_path})
    assert not list(tmp_path.iterdir())


def test_library_calls_give_flops_from_their_arguments(result, machine, program, tmp_path):
    if not (HEADERS / "cudnn.h").exists():
        pytest.skip("this machine has no cuDNN")
    library, source = tmp_path / "libcudnn.so.9", PROGRAMS / "cuda" / "libraries.c"
    flags = ["-DFAKE_LIBRARY", "-shared", "-fPIC", f"-Wl,-soname,{library.name}", *BUILD_FLAGS]
    subprocess.run([need_program("cc"), source, "-o", library, *flags], check=True)
    caller = program("cuda/libraries.c", *BUILD_FLAGS, library, f"-Wl,-rpath,{tmp_path}")
    saved = result("stat", "-d", "gpu", "--", caller, env=machine)
    product, points = 2 * 512 * 256 * 128, 512 * 256
    expected = {
        "simt_sgemm": ("flops_fp32", product),
        "splitKreduce_kernel": ("flops", 0),
        "nvjet_batched": ("tensor_flops_bf16", 7 * product),
        "nvjet_light": ("tensor_flops_fp8", product),
        "regular_fft": ("flops_fp64", 0.75 * 5 * points * math.log2(points)),
        "vector_fft": ("flops_fp64", 0.25 * 5 * points * math.log2(points)),
        "nchwToNhwcKernel": ("flops", 0),
        "xmma_fprop_tf32": ("tensor_flops_tf32", 2 * 8 * 32 * 10 * 10 * 16 * 3 * 3),
        "bn_fw_inf": ("flops_fp32", 2 * points),
    }
    assert saved.process.stdout == "failures: 0\n"
    for kernel, (column, flops) in expected.items():
        row = saved.row("gpu_kernels", kernel=kernel)
        assert row[column] == row["flops"] == pytest.approx(ROUNDS * flops), kernel
        assert row["source"] == "derived"


@pytest.mark.parametrize(
    ("env", "working"),
    [
        ({}, ["cuda", "cuda-times", "cuda-counts"]),
        ({"FAKE_CUPTI_REFUSE": "cuptiSassMetricsEnable"}, ["cuda", "cuda-times"]),
        ({"FAKE_CUPTI_REFUSE": "cuptiSubscribe"}, ["cuda"]),
    ],
)
def test_doctor_tries_each_step_up_to_the_first_that_fails(result, machine, env, working):
    rows = result("doctor", env=machine | env).rows("capabilities")
    steps = [row for row in rows if row["capability"].startswith("cuda")]
    assert [row["capability"] for row in steps[:-1] if row["works"]] == working
    assert not steps[-1]["works"]
    assert steps[-1]["remedy"]


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (["stat", "-d", "gpu", "-g", "MEM"], "-d all"),
        (["stat", "-d", "0:0"], "cpu, gpu or all"),
        (["stat", "--count-budget", "1s"], "needs -d gpu"),
        (["report", "--count-budget", "1s"], "needs -d gpu"),
    ],
)
def test_options_that_dont_go_together_are_refused(machine, argv, words):
    assert_refused(hwassay(*argv, "--", "true", env=machine), 125, words)
