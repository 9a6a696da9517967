"""`stat` on this machine's real perf events; software ones, where there are no others."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from fake_pmu import needs_cpus_0_and_1
from harness import (
    HWASSAY,
    Result,
    assert_refused,
    hwassay,
    need_allowed,
    need_perf_events,
    need_program,
    run,
)

PAGES = 3000
FAULTS = ("-e", "page-faults:u")


@pytest.fixture
def faults(program):
    need_perf_events()
    return program("counters/faults.c")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_threads_and_children_are_counted_as_perf_counts_them(result, faults):
    ours = result("stat", *FAULTS, "--", faults, PAGES).metric("page-faults:u")
    assert 2 * PAGES < ours < 2 * PAGES + 500
    peer = run(need_program("perf"), "stat", "-x,", *FAULTS, faults, PAGES)
    if peer.returncode:
        pytest.skip("perf does not run on this kernel")
    assert ours == pytest.approx(int(peer.stderr.split(",")[0]), rel=0.01)


def test_the_counters_agree_with_the_translator(result):
    need_allowed("hardware counters")
    work = ("--", need_program("sha1sum"), *[HWASSAY] * 5)
    counted = result("stat", "--engine=pmu", "-g", "CPI", *work).metric("instructions")
    exact = result("stat", "--engine=translate", *work).metric("instructions")
    assert counted == pytest.approx(exact, rel=0.02)


def test_the_program_keeps_its_streams_and_status(faults):
    script = "cat; echo oops >&2; exit 3"
    process = hwassay("stat", "--engine=pmu", "--", "sh", "-c", script, input="text")
    assert (process.returncode, process.stdout) == (3, "text")
    assert process.stderr.startswith("oops\n")
    assert "page_faults" in process.stderr


def test_counts_survive_a_killed_program(result, faults):
    killed = result("stat", *FAULTS, "--", "sh", "-c", f"{faults} {PAGES}; kill -9 $$", status=137)
    assert killed.metric("page-faults:u") > 2 * PAGES


@pytest.mark.parametrize("ending", ["exit", "interrupt"])
def test_a_running_process_is_followed_with_a_timeline_saved_as_it_goes(faults, tmp_path, ending):
    path = tmp_path / "result.json"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([faults, str(PAGES), "wait"], **pipes) as target:
        target.stdout.readline()
        argv = [HWASSAY, "stat", *FAULTS, "-p", str(target.pid), "-t", "20ms", "-o", path]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watcher:
            try:
                wait_for(path.exists)
                assert Result(path).rows("timeline")
                if ending == "interrupt":
                    watcher.send_signal(signal.SIGINT)
                    watcher.wait(60)
                    assert target.poll() is None
            finally:
                target.stdin.close()
            assert b"page-faults" in watcher.communicate(timeout=60)[0]
    assert (watcher.returncode, target.returncode) == (0, 0)
    counted = Result(path)
    total = counted.metric("page-faults:u")
    assert total == sum(row["value"] for row in counted.rows("timeline"))
    assert 2 * PAGES <= total < 2 * PAGES + 500 if ending == "exit" else total < 50


def test_a_format_keeps_standard_error_free_of_timeline_lines(faults):
    process = hwassay("stat", *FAULTS, "-t", "10ms", "--format=json", "--", "sleep", "0.05")
    assert "timeline" in [table["id"] for table in json.loads(process.stderr)["tables"]]


@needs_cpus_0_and_1
def test_only_the_named_cpus_are_counted(result, faults):
    on_cpu_1 = (need_program("taskset"), "-c", "1", faults, PAGES)
    counted = result("stat", *FAULTS, "-c", "0,1", "--", *on_cpu_1)
    assert counted.row("cpus", cpu=1)["value"] > 2 * PAGES
    assert counted.row("cpus", cpu=0)["value"] < 500
    assert result("stat", *FAULTS, "-c", "0", "--", *on_cpu_1).metric("page-faults:u") < 500


@needs_cpus_0_and_1
def test_upper_c_pins_and_lower_c_does_not(program):
    affinity = program("counters/affinity.c")
    assert hwassay("stat", *FAULTS, "-C", "1,0", "--", affinity, 2).stdout.split() == list("101")
    assert hwassay("stat", *FAULTS, "-c", "1", "--", affinity, 1).stdout == run(affinity, 1).stdout


@needs_cpus_0_and_1
def test_a_sanitized_program_takes_our_preloaded_libraries(program):
    affinity = program("counters/affinity.c", "-fsanitize=address")
    if run(affinity).returncode:
        pytest.skip("AddressSanitizer does not run here")
    process = hwassay("stat", *FAULTS, "-m", "-C", "1,0", "--", affinity, 1)
    assert (process.returncode, process.stdout.split()) == (0, ["1", "0"])


def test_a_setuid_program_is_not_shown_as_idle(result, faults, tmp_path):
    if os.geteuid():
        pytest.skip("needs root, to give a file away")
    other = Path(shutil.copy(need_program("id"), tmp_path))
    os.chown(other, 65534, 65534)
    other.chmod(0o4755)
    if (
        run(other, "-u").stdout != "65534\n"
        or Path("/proc/sys/fs/suid_dumpable").read_text() == "1\n"
    ):
        pytest.skip("this machine has no setuid that hides a program")
    counted = result("stat", *FAULTS, "--", other, "-u")
    assert counted.process.stdout == "65534\n"
    assert counted.metric("page-faults:u") is None
    hasher = Path(shutil.copy(need_program("sha512sum"), tmp_path))
    os.chown(hasher, 65534, 65534)
    hasher.chmod(0o4755)
    (tmp_path / "zeros").touch()
    os.truncate(tmp_path / "zeros", 2**27)
    script = f"{hasher} < {tmp_path / 'zeros'}; true"
    assert "work-not-followed" in result("stat", *FAULTS, "--", "sh", "-c", script).finding_ids()


def test_an_ordinary_user_can_count(faults, tmp_path):
    if os.geteuid() or Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() != "2":
        pytest.skip("needs root, to become nobody, and perf_event_paranoid 2")
    with HWASSAY.open() as binary:
        path = f"/proc/self/fd/{binary.fileno()}"
        argv = (path, "stat", "--engine=pmu", "--format=json", "--", "/bin/true")
        process = run(*argv, user=65534, pass_fds=[binary.fileno()], cwd="/")
    (tmp_path / "result.json").write_text(process.stderr)
    counted = Result(tmp_path / "result.json")
    assert counted.metric("page_faults") > 0
    assert counted.metric("context_switches") is None
    assert "perf_event_paranoid=1" in counted.row("metrics", metric="context_switches")["note"]


@pytest.mark.parametrize(
    ("argv", "status", "word"),
    [
        ("", 2, "name a program"),
        ("-g FLOP -- true", 125, "FLOPS_DP"),
        ("-e nosuch -- true", 125, "nosuch"),
        ("-e {cycles -- true", 125, "braces"),
        ("--engine fast -- true", 125, "pmu or translate"),
        ("--engine translate -e cycles -- true", 125, "-e needs"),
        ("-C 0 -c 0 -- true", 125, "one list"),
        ("-C 99999 -- true", 125, "99999"),
        ("-C 0 --skip 1 -- true", 125, "0x1"),
        ("-m -t 1s -- true", 125, "-t"),
        ("-t 0 -- true", 125, "1ms"),
        ("-p x", 2, "process id"),
        ("-p 1 -a", 2, "give one"),
        ("-H", 2, "-g"),
        ("--engine pmu -- ./nosuch", 127, "nosuch"),
    ],
)
def test_bad_usage_is_refused_in_one_line(argv, status, word):
    assert_refused(hwassay("stat", *argv.split()), status, word)


def test_a_process_that_does_not_exist_is_refused(faults):
    assert_refused(hwassay("stat", "-p", 2**22 + 1), 2, "no process")
