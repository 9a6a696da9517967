"""Whatever a program does, it does the same under the translator, and its counts are exact."""

import os
import signal
import subprocess

import pytest

from harness import HWASSAY, Result, assert_refused, hwassay, need_cpu, need_program, needs_x86, run
from translated import COUNT, WORK_FLOPS, both_modes, function

pytestmark = needs_x86

GENERATED_FLOPS = 100


@both_modes
@pytest.mark.parametrize(
    ("source", "case", "calls"),
    [
        ("processes", "threads", 400),
        ("processes", "cancels", 1),
        ("processes", "outlives_main", 1),
        ("processes", "forks", 21),
        ("processes", "forks_from_threads", 84),
        ("processes", "vforks", 2),
        ("processes", "spawns", 3),
        ("processes", "executes_itself", 2),
        ("processes", "executes_descriptor", 2),
        ("processes", "closes_everything", 2),
        ("processes", "shares_memory", 2),
        ("processes", "limits_address_space", 2),
        ("signals", "shows_its_own_addresses", 1),
        ("signals", "overflows_its_stack", 1),
        ("signals", "takes_three_at_once", 3),
        ("signals", "interrupts_a_read", 1),
        ("signals", "switches_context", 1),
    ],
)
def test_work_is_counted_wherever_it_runs(result, program, mode, source, case, calls):
    path = program(f"translate/{source}.c")
    assert run(path, case).returncode == 0
    counted = result("stat", *mode, "--", path, case)
    work = function(counted, "work")
    assert (work["calls"], work["flops_dp"]) == (calls, calls * WORK_FLOPS)
    assert "program-not-counted" not in counted.finding_ids()


@pytest.mark.parametrize("flags", [("-static",), ("-static-pie",), ("-no-pie",), ("-s",)])
def test_any_kind_of_executable_is_counted(result, program, flags):
    counted = result("stat", "--", program("translate/processes.c", *flags), "forks_from_threads")
    assert counted.metric("flops") == 84 * WORK_FLOPS
    assert len(counted.rows("programs")) == 81


def test_a_program_learns_the_same_about_itself(result, program):
    path = program("translate/processes.c")
    settings = {"LD_LIBRARY_PATH": "/nowhere", "LD_BIND_NOW": "1", "GLIBC_TUNABLES": "x=1"}
    native = run(path, "describes_itself", "two words", env=settings)
    counted = result("stat", "--", path, "describes_itself", "two words", env=settings)
    assert native.returncode == 0
    assert counted.process.stdout == native.stdout


@pytest.mark.parametrize("case", ["plain", "once_on_another_stack", "queued", "inside_a_handler"])
def test_signals_arrive_whole_while_code_is_translated(result, program, case):
    counted = result("stat", "--", program("translate/new_code.c"), case)
    assert counted.metric("flops") == 60000


def test_a_script_and_its_pipeline_are_summed_and_listed(result, program, tmp_path):
    path = program("translate/processes.c")
    script = tmp_path / "script"
    script.write_text(f'#!/bin/sh -e\n{path} once | {path} vforks\necho "$0" "$1"\n')
    script.chmod(0o755)
    counted = result("stat", "--", script, "a b")
    assert counted.process.stdout == f"{script} a b\n"
    assert counted.metric("flops") == 3 * WORK_FLOPS
    assert [row["flops"] for row in counted.rows("programs", program=str(path))] == [WORK_FLOPS] * 3
    by_process = [row for row in counted.rows("metrics", metric="instructions") if row["pid"]]
    assert len(by_process) == 4
    assert sum(row["value"] for row in by_process) == counted.metric("instructions")


def test_a_script_with_no_first_line_goes_to_the_shell(result, tmp_path):
    script = tmp_path / "script"
    script.write_text("exit 7\n")
    script.chmod(0o755)
    assert result("stat", "--", script, status=7).metric("instructions") > 0


@both_modes
@pytest.mark.parametrize(
    ("case", "status", "flops", "store_bytes"),
    [
        ("retries_fault", 0, 3, 1),
        ("skips_fault", 0, 3, 0),
        ("abandons_fault", 0, 1, 0),
        ("dies_by_fault", 128 + signal.SIGSEGV, 1, 0),
    ],
)
def test_a_fault_counts_only_what_ran(result, program, mode, case, status, flops, store_bytes):
    counted = result("stat", *mode, "--", program("translate/signals.c"), case, status=status)
    work = function(counted, "stores_between_flops")
    assert (work["calls"], work["flops"], work["store_bytes"]) == (1, flops, store_bytes)


@both_modes
def test_a_string_cut_by_faults_counts_each_byte_once(result, program, mode):
    counted = result("stat", *mode, "--", program("translate/signals.c"), "faults_inside_a_string")
    assert function(counted, "fills")["store_bytes"] == 8 * 4096


def test_a_gather_cut_by_faults_counts_each_lane_once(result, program):
    need_cpu("avx2")
    counted = result("stat", "--", program("translate/signals.c"), "faults_inside_a_gather")
    offsets, lanes, return_address = 32, 8 * 4, 8
    assert function(counted, "gathers")["load_bytes"] == offsets + lanes + return_address


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGABRT, signal.SIGBUS])
def test_counts_survive_death_by_a_signal(result, program, number):
    path = program("translate/signals.c")
    counted = result("stat", "--", path, "dies_by_signal", int(number), status=128 + number)
    assert counted.metric("flops") == WORK_FLOPS
    assert "program-killed" in counted.finding_ids()


def test_counts_survive_ctrl_c(program, tmp_path):
    argv = [HWASSAY, "stat", "-o", tmp_path / "r.json", "--", program("translate/signals.c")]
    with subprocess.Popen(
        [*argv, "waits_to_be_stopped"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(30) == 128 + signal.SIGINT
    assert Result(tmp_path / "r.json").metric("flops") == WORK_FLOPS


@both_modes
@pytest.mark.parametrize(
    "case",
    [
        "rewrites_in_place",
        "flips_protection",
        "maps_anew",
        "maps_twice",
        "patches_its_own_block",
        "reloads_libraries",
        "reloads_beside_a_busy_thread",
        "runs_from_its_stack",
    ],
)
def test_changed_code_runs_as_changed(result, program, mode, case):
    path = program("translate/changing_code.c", "-z", "execstack")
    libraries = [program("translate/library.c", "-shared", "-fPIC", f"-DNUMBER={n}") for n in "01"]
    counted = result("stat", *mode, "--", path, case, *libraries)
    assert counted.metric("flops") == GENERATED_FLOPS


@pytest.mark.parametrize(
    "case",
    [
        "rewrites_in_place",
        "flips_protection",
        "maps_anew",
        "maps_twice",
        "patches_its_own_loop",
        "reloads_beside_a_busy_thread",
    ],
)
def test_hot_code_runs_as_changed(result, program, case):
    calls = 20000
    path = program("translate/changing_code.c", "-z", "execstack")
    libraries = [program("translate/library.c", "-shared", "-fPIC", f"-DNUMBER={n}") for n in "01"]
    counted = result("stat", *COUNT, "--", path, case, *libraries, env={"CALLS": str(calls)})
    assert counted.metric("flops") == calls * GENERATED_FLOPS


@both_modes
def test_code_may_change_while_several_threads_run_it(result, program, mode):
    path = program("translate/changing_code.c", "-z", "execstack")
    assert result("stat", *mode, "--", path, "patches_under_its_threads").metric("threads") == 4


@both_modes
def test_calls_return_after_the_lookup_table_was_emptied(result, program, mode):
    path = program("translate/many_calls.c", "-mno-red-zone")
    added = function(result("stat", *mode, "--", path, "calls_from_many_places"), "add")
    assert (added["calls"], added["flops_dp"]) == (300_000, 300_000)


@both_modes
def test_exceptions_unwind_and_names_are_demangled(result, program, mode):
    counted = result("stat", *mode, "--", program("translate/exceptions.cpp"))
    step = function(counted, "double solver::step<double>(double, int)")
    assert counted.process.stdout == "50 1\n"
    assert (step["calls"], step["flops"]) == (100, 50)


def test_spinning_is_shown_apart(result, program):
    counted = result("stat", "--", program("translate/processes.c"), "waits_by_spinning")
    spins = function(counted, "spins")
    assert spins["instructions"] - 10 < spins["spin_instructions"] <= spins["instructions"]
    assert counted.metric("spin_instructions") >= spins["spin_instructions"] > 100
    assert function(counted, "work")["spin_instructions"] == 0


def test_a_process_left_running_is_mentioned(result, program):
    counted = result("stat", "--", program("translate/processes.c"), "leaves_a_child")
    assert "processes-still-running" in counted.finding_ids()


@pytest.mark.parametrize("is_left", [True, False])
def test_a_process_left_in_another_pid_namespace_is_mentioned(result, tmp_path, is_left):
    unshare = (need_program("unshare"), "-Urp")
    if run(*unshare, "true").returncode:
        pytest.skip("this machine allows no PID namespace")
    for name in "started", "ended":
        os.mkfifo(tmp_path / name)
    script = "(echo >started; read line <ended) >/dev/null 2>&1 & read line <started"
    script += "" if is_left else "; echo >ended; wait"
    counted = result("stat", *COUNT, "--", *unshare, "sh", "-c", script, cwd=tmp_path)
    if is_left:
        (tmp_path / "ended").write_text("\n")
    assert ("processes-still-running" in counted.finding_ids()) == is_left


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("uses_gs", "GS segment"),
        ("runs_no_instruction", "can't be decoded (0f 04"),
        ("filters_its_calls", "seccomp"),
    ],
)
def test_what_cannot_be_followed_is_refused_and_still_runs(program, case, words):
    process = hwassay("stat", "--", program("translate/refused.c"), case)
    assert_refused(process, 125, words, " at 0x", "ended with status 0")
    assert process.stdout == "done\n"


def test_a_32_bit_program_is_refused_before_it_runs(tmp_path):
    path = tmp_path / "old"
    path.write_bytes(b"\x7fELF\x01\x01\x01" + bytes(200))
    path.chmod(0o755)
    assert_refused(hwassay("stat", "--engine=translate", "--", path), 125, "32-bit")


@pytest.mark.parametrize(
    ("line", "words"), [("#!/no/such\n", "/no/such"), ("#!/bin/sh\r\n", "carriage return")]
)
def test_a_bad_interpreter_is_named(tmp_path, line, words):
    path = tmp_path / "script"
    path.write_bytes(line.encode())
    path.chmod(0o755)
    assert_refused(hwassay("stat", "--", path), 126, words)


@pytest.mark.parametrize("limit", ["-n 4", "-d 50000", "-v 200000", "-s 64", "-f 0"])
def test_a_child_runs_under_the_limits_that_its_parent_sets(result, limit):
    script = f"ulimit {limit}; ulimit {limit[:2]}; /bin/echo ran"
    assert result("stat", "--", "bash", "-c", script).process.stdout == f"{limit[3:]}\nran\n"


def test_a_child_of_another_user_runs_natively_and_is_named(result):
    argv = (need_program("setpriv"), "--reuid", "65534", "id", "-u")
    if run(*argv).returncode:
        pytest.skip("needs root, to become another user")
    counted = result("stat", "--", *argv)
    assert counted.process.stdout == "65534\n"
    assert "program-not-counted" in counted.finding_ids()


def test_a_setuid_child_runs_natively_and_is_named(result):
    if os.getuid() == 0:
        pytest.skip("needs an ordinary user, since root gains no privileges")
    if not os.stat("/bin/mount").st_mode & 0o4000:
        pytest.skip("this machine has no setuid /bin/mount")
    counted = result("stat", "--", "sh", "-c", "/bin/mount --version")
    assert "program-not-counted" in counted.finding_ids()
