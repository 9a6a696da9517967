"""`report` takes counts, times and traffic from one run, and `--native-time` never loses input."""

import os
import pty
import signal
import socket
import subprocess

import pytest

from harness import HWASSAY, Result, hwassay, need_perf_events, need_program, needs_x86, run
from translated import function

pytestmark = needs_x86

FAULTS = 120_000


@pytest.fixture(scope="module")
def times(program):
    return program("report/times.c", "-fno-optimize-sibling-calls")


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    path = tmp_path_factory.mktemp("lines") / "lines"
    path.write_text("".join(f"{number}\n" for number in range(200_000)))
    return path


@pytest.fixture
def typed():
    """A terminal on which two lines and the end of input have been typed."""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"pear\napple\n\x04")
    yield terminal
    os.close(keyboard)
    os.close(terminal)


def seconds_under(report, caller, last_frame):
    return sum(
        row["seconds"]
        for row in report.rows("call_paths")
        if f";{caller};" in row["path"] and row["path"].endswith(last_frame)
    )


def test_input_from_a_pipe_reaches_the_output_file(known, tmp_path):
    script = f"{HWASSAY} report {known} -- dd if=<(seq 1000) of=out"
    assert run(need_program("bash"), "-c", script, cwd=tmp_path).returncode == 0
    assert len((tmp_path / "out").read_text().split()) == 1000


def test_typed_input_reaches_the_output_file(report, typed, tmp_path):
    assert report("sort", "-o", tmp_path / "notes", stdin=typed).metric("seconds") > 0
    assert (tmp_path / "notes").read_text() == "apple\npear\n"


@pytest.mark.parametrize("options", [[], ["--native-time"]])
def test_grep_does_all_its_work(result, known, lines, options):
    counted = result("stat", "--engine=translate", "--", "grep", "-c", "7", lines)
    report = result("report", known, *options, "--", "grep", "-c", "7", lines)
    assert report.metric("instructions") == pytest.approx(counted.metric("instructions"), rel=0.02)


@pytest.mark.parametrize("command", ["report", "stat"])
@pytest.mark.parametrize(
    "script", ["dd status=none if=<(seq 9) of=out", "sh -c 'cat <&3 >out' 3< <(seq 9)"]
)
def test_a_second_run_is_refused_for_input_from_a_pipe(command, script, tmp_path):
    line = f"{HWASSAY} {command} --native-time -- {script}"
    process = run(need_program("bash"), "-c", line, cwd=tmp_path)
    assert process.returncode == 125 and "pipe" in process.stderr
    assert not (tmp_path / "out").exists() or (tmp_path / "out").read_text().endswith("9\n")


@pytest.mark.parametrize("command", ["report", "stat"])
def test_a_second_run_is_refused_for_typed_input(command, typed, tmp_path):
    process = hwassay(command, "--native-time", "sort", "-o", tmp_path / "notes", stdin=typed)
    assert process.returncode == 125 and "terminal" in process.stderr
    assert (tmp_path / "notes").read_text() == "apple\npear\n"


def test_a_second_run_is_refused_for_input_from_a_socket(tmp_path):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(b"data")
        ours.shutdown(socket.SHUT_WR)
        argv = (
            "stat",
            "--native-time",
            need_program("bash"),
            "-c",
            f"cat <&{theirs.fileno()} >out",
        )
        process = hwassay(*argv, cwd=tmp_path, pass_fds=[theirs.fileno()])
    assert process.returncode == 125 and (tmp_path / "out").read_text() == "data"
    assert "socket" in process.stderr and "pipe" not in process.stderr


def waiting_share(saved):
    return saved.row("causes", function="total", cause="waiting")["share"]


def test_shares_add_up_when_the_median_is_between_two_runs(result, known, tmp_path):
    """The tables are those of one run, and the median is a third shorter or longer."""
    need_perf_events()
    script = "[ -e $0 ] && exec sleep 0.$1; touch $0; exec sleep 0.$2"
    for times in ((2, 4), (4, 2)):
        mark = tmp_path / str(times[0])
        saved = result("report", known, "--repeat=2", "--", "sh", "-c", script, mark, *times)
        assert 0.8 < waiting_share(saved) < 1.001


def test_a_native_run_without_samples_keeps_its_waiting(result, known, program):
    denied = [program("sample/deny.c"), "perf"]
    saved = result("report", known, "--native-time", "--", "sleep", 0.3, wrapper=denied)
    assert waiting_share(saved) > 0.5


def test_a_terminal_that_is_not_read_allows_a_second_run(result, typed):
    timed = result("stat", "--native-time", "true", stdin=typed)
    assert timed.row("metrics", metric="seconds")["source"] == "timed"


def test_a_second_run_that_does_less_of_the_same_work_gets_no_native_time(result, times, tmp_path):
    script = f"{times} works_between_naps; test -e made || {times} works_by_the_clock; : >made"
    need_perf_events()
    counted = result("stat", "--native-time", "sh", "-c", script, cwd=tmp_path)
    assert "work-differs" in counted.finding_ids()
    assert counted.row("metrics", metric="seconds", pid=None)["source"] == "derived"


def test_a_loop_that_runs_by_the_clock_has_the_time_of_its_own_work(report, times):
    timed = report(times, "works_by_the_clock").row("profile", function="work")
    assert timed["cpu_seconds"] == pytest.approx(0.5, rel=0.25)
    assert 0 < timed["seconds_spread"] < 0.5


def test_the_recovery_from_mispredictions_is_the_programs_time(report, times):
    """Against what the same run took, of which counters and bursts are only a small part."""
    sampled = report(times, "mispredicts")
    derived = sampled.row("profile", function="sum_at_random")["cpu_seconds"]
    assert derived > 0.4 * float(sampled.process.stdout)


def test_calls_and_returns_are_the_programs_time(report, times):
    """The translator has code of its own in their place, and that is nearly all that runs."""
    sampled = report(times, "calls_all_the_time")
    derived = sum(row["cpu_seconds"] for row in sampled.rows("profile", object="times"))
    assert derived > min(0.15, 0.4 * float(sampled.process.stdout))


def test_work_between_short_sleeps_is_seen(report, times):
    timed = report(times, "works_between_naps").row("profile", function="work")
    assert 0.08 < timed["cpu_seconds"] < 0.4


def test_waiting_goes_to_the_call_that_waited(report, times):
    sampled = report(times, "waits")
    assert seconds_under(sampled, "naps", "[waiting: clock_nanosleep]") > 0.15
    assert seconds_under(sampled, "awaits_an_alarm", "[waiting: pause]") > 0.15


def test_page_faults_go_to_the_code_that_caused_them(report, times):
    sampled = report(times, "faults")
    own = sum(row["seconds"] for row in sampled.rows("profile", function="touches"))
    assert seconds_under(sampled, "touches", "[page faults]") > 2 * own
    assert seconds_under(sampled, "faults", "[kernel: madvise]") > 0


def test_bursts_of_the_model_give_the_traffic_of_a_steady_loop(result, report, program):
    argv = (program("report/triad.c"), 2, 2000)
    whole = function(result("stat", "--engine=translate", "-g", "L2", "--", *argv), "triad")
    in_bursts = function(report(*argv), "triad")
    assert in_bursts["flops"] == whole["flops"]
    assert in_bursts["l2_bytes"] == pytest.approx(whole["l2_bytes"], rel=0.05)


def test_an_interrupted_report_saves_what_it_has(known, times, tmp_path):
    argv = [HWASSAY, "report", known, "-o", tmp_path / "cut.json", times, "announces_itself"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as process:
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    saved = Result(tmp_path / "cut.json")
    assert saved.row("profile", function="work")["cpu_seconds"] > 0.03
    assert saved.metric("flops") > 0 and "program-killed" in saved.finding_ids()


def test_a_program_that_cant_be_counted_still_gets_its_time(report, tmp_path):
    (tmp_path / "exit.s").write_text(
        ".globl _start\n_start: mov $1, %eax; mov $7, %ebx; int $0x80\n"
    )
    built = run(need_program("cc"), "-m32", "-nostdlib", "-static", "exit.s", cwd=tmp_path)
    if built.returncode or run("sh", "-c", "./a.out", cwd=tmp_path).returncode != 7:
        pytest.skip("this machine allows no 32-bit programs")
    sampled = report(tmp_path / "a.out", status=7)
    assert sampled.metric("seconds") > 0 and "program-not-counted" in sampled.finding_ids()
    parent = report("sh", "-c", f"{tmp_path / 'a.out'}; exit 0")
    assert "shows as the waiting of its parent" in parent.json["summary"][0]
