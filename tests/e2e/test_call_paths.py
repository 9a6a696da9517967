"""Call paths of compiled code, with kernel time and waiting, from both samplers."""

import os
import signal
import time
from pathlib import Path

import pytest

from call_paths import SAMPLES, assert_mostly, line_of, own, sampled  # noqa: F401
from harness import (
    HWASSAY,
    Result,
    assert_refused,
    hwassay,
    machine_allows,
    need_allowed,
    need_program,
    needs_x86,
    run,
)
from watching import Processes, need_sampler, wait_for

pytestmark = needs_x86

SCENES = (
    "heavy light inlining signalled recursion abyss realigned undescribed nap dozes zeroes touches"
)


@pytest.fixture(scope="module")
def paths(program):
    return program("sample/paths.c", "-fomit-frame-pointer")


@pytest.fixture(scope="module")
def scenes(sampled, paths):  # noqa: F811
    return sampled(paths, *SCENES.split())


def sees_kernel(saved):
    return "kernel-not-sampled" not in saved.finding_ids()


def test_one_function_is_told_apart_by_its_callers(scenes):
    heavy, light = (own(scenes, f";main;{caller};burn$") for caller in ("heavy", "light"))
    assert heavy == pytest.approx(0.3, rel=0.6) and heavy / light == pytest.approx(3, rel=0.5)


def test_inclusive_time_is_that_of_all_paths_beneath(scenes):
    rows = scenes.rows("call_paths")
    for row in rows:
        beneath = [other for other in rows if f"{other['path']};".startswith(f"{row['path']};")]
        assert row["inclusive_seconds"] == pytest.approx(sum(part["seconds"] for part in beneath))


@pytest.mark.parametrize(
    ("whole", "part"),
    [
        ("handler", "^_start;.*;main;signalled;.*;handler;light;burn"),
        ("realigned", "^_start;.*;main;realigned;light;burn"),
        ("recursion", ";main;recursion;(descend;){21}light;burn"),
        ("bare_kernel", "^_start;.*;main;undescribed;bare_kernel$"),
        (r"^\[stack cut]", r"^\[stack cut];(descend;)+light;burn"),
    ],
    ids=["signal frame", "realigned stack", "recursion", "no frame description", "deep stack"],
)
def test_the_stack_is_unwound_through(scenes, whole, part):
    assert_mostly(scenes, whole, part)


def test_a_coroutine_s_path_starts_where_its_stack_does(sampled, paths):  # noqa: F811
    assert_mostly(sampled(paths, "coroutine"), "on_own_stack", r"^\w[^;]*;on_own_stack;light;burn")


def test_inlined_functions_are_frames_with_their_lines(scenes):
    assert_mostly(scenes, "inlining", ";main;inlining;middle;inner$", share=0.6)
    lines = {row["path"].rpartition(";")[2]: row["line"] for row in scenes.rows("call_paths")}
    assert lines["inner"] == line_of("paths.c", "the hot line")
    assert lines["middle"] == line_of("paths.c", "the inlined call")
    assert scenes.row("source_lines", function="inner", line=lines["inner"])["seconds"] > 0


def test_a_separate_debug_file_gives_the_same(sampled, paths, tmp_path):  # noqa: F811
    objcopy = need_program("objcopy")
    run(objcopy, "--only-keep-debug", paths, tmp_path / "paths.debug")
    run(objcopy, "--strip-all", "--add-gnu-debuglink=paths.debug", paths, "bare", cwd=tmp_path)
    assert own(sampled(tmp_path / "bare", "inlining"), ";main;inlining;middle;inner$") > 0.02


@pytest.mark.parametrize("flag", ["-gdwarf-5", "-gdwarf-4", "-gdwarf-2", "-gz"])
def test_code_that_the_linker_discarded_lends_no_lines(sampled, program, flag):  # noqa: F811
    flags = ["-fPIE", "-pie", "-ffunction-sections", "-Wl,--gc-sections", flag]
    rows = sampled(program("sample/discarded.c", *flags)).rows("source_lines")
    hottest = max(rows, key=lambda row: row["seconds"])
    assert hottest["line"] == line_of("discarded.c", "the hot line")
    assert line_of("discarded.c", '"nop"') not in [
        row["line"] for row in rows if row["function"] == "hot"
    ]


@pytest.mark.parametrize("flag", ["-gdwarf-5", "-gdwarf-4"])
def test_split_debug_information_gives_inlined_functions(sampled, program, flag):  # noqa: F811
    test_inlined_functions_are_frames_with_their_lines(
        sampled(program("sample/paths.c", "-gsplit-dwarf", flag), "inlining")
    )


@pytest.mark.parametrize("mode", ["exe", pytest.param("pie", marks=pytest.mark.slow)])
def test_a_stripped_go_program_keeps_its_names(sampled, tmp_path_factory, mode):  # noqa: F811
    folder = tmp_path_factory.getbasetemp()
    build = [need_program("go"), "build", "-ldflags=-s -w", f"-buildmode={mode}", "-o", "burn"]
    built = run(*build, SAMPLES / "burn.go", cwd=folder, env={"GOCACHE": folder / "go-cache"})
    assert built.returncode == 0, built.stderr
    assert own(sampled(folder / "burn"), ";runtime.main;main.main;main.heavy;main.burn$") > 0.02


def test_waits_long_and_short_have_their_call_and_path(scenes):
    assert own(scenes, r";main;nap;.*\[waiting: clock_nanosleep]$") > 0.1
    assert own(scenes, r";main;dozes;.*\[waiting: clock_nanosleep]$") > 0.1
    assert scenes.row("system_time", frame="[waiting: clock_nanosleep]")["seconds"] > 0.2


def test_kernel_time_has_its_call_and_path(scenes):
    if scenes.conditions["sampler"] == "perf":
        need_allowed("kernel samples")
    assert sees_kernel(scenes)
    assert own(scenes, r";main;zeroes;.*\[kernel: read]$") > 0.08


def test_page_faults_are_counted_and_timed_where_they_happen(scenes):
    assert own(scenes, ";main;touches;", "faults") == pytest.approx(100000, rel=0.3)
    assert own(scenes, r";main;touches;\[page faults]$") > 0.005


def test_an_ordinary_user_gets_the_kernel_s_time_without_a_path(result, paths):
    if os.geteuid():
        pytest.skip("needs root, to drop its privileges")
    wrapper = [need_program("setpriv"), "--bounding-set=-all", "--inh-caps=-all"]
    need_allowed("perf events", *wrapper)
    if machine_allows("kernel samples", *wrapper):
        pytest.skip("this machine has kernel samples for every user")
    saved = result("report", "--time-only", paths, "zeroes", "touches", "nap", wrapper=wrapper)
    assert not sees_kernel(saved)
    assert own(saved, r"^\[unknown path];\[kernel]$") > 0.08
    assert own(saved, r";touches;\[page faults]$", "faults") == pytest.approx(100000, rel=0.05)
    assert own(saved, r";main;nap;.*\[waiting: clock_nanosleep]$") > 0.1


def test_idle_threads_take_no_wall_time(sampled, paths):  # noqa: F811
    saved = sampled(paths, "light", "crew", "nap")
    assert own(saved, "worker;light;burn$", "seconds") > 0.04
    assert own(saved, ";nap;", "seconds") > 0.1
    assert own(saved, ";idler;", "seconds") < 0.2 * own(saved, ";nap;", "seconds")


def test_the_timeline_has_each_phase_in_order(sampled, paths):  # noqa: F811
    rows = sampled(paths, "nap", "heavy").rows("thread_timeline")
    longest = max(
        (row for row in rows if row["state"] == "waiting"), key=lambda r: r["end"] - r["start"]
    )
    burning = [row for row in rows if row["function"] == "burn"]
    assert longest["end"] - longest["start"] > 0.15
    assert burning and all(row["start"] >= longest["end"] for row in burning)


def test_programs_are_named_only_if_there_are_several(sampled, paths, program):  # noqa: F811
    saved = sampled("sh", "-c", f"{paths} light; {program('sample/work.c')} sse:0.1")
    assert own(saved, r"^\[program: paths];.*;light;burn$") > 0.005
    assert own(saved, r"^\[program: work];.*;run_sse$") > 0.005


def test_children_too_brief_for_a_sample_are_not_their_parent_s_wait(result):
    need_sampler()
    script = f"for i in $(seq 200); do {need_program('true')}; done"
    saved = result("report", "--time-only", "--", "sh", "-c", script)
    children = saved.row("call_paths", path="[program: true]")["inclusive_seconds"]
    assert children > own(saved, r"\[waiting: wait4]", "seconds")


def test_time_in_threads_too_brief_for_a_sample_is_explained(result, paths):
    need_sampler()
    assert "threads-too-brief" in result("report", "--time-only", paths, "flurry").finding_ids()
    assert "threads-too-brief" not in result("report", "--time-only", paths, "crew").finding_ids()


def test_a_program_whose_frames_are_compressed_keeps_its_times(report, program):
    """As Go's are. Unpacking them must not make it seem another file."""
    packed = program("sample/paths.c", "-gz", "-fno-asynchronous-unwind-tables")
    assert report(packed, "light").row("roofline", function="burn", object="paths")["seconds"] > 0


def test_the_terminal_shows_the_hottest_paths(scenes):
    listing = scenes.process.stderr.partition("Hottest call paths")[2].partition("\n\n")[0]
    assert "main" in listing and "_start" not in listing
    assert max(len(line) for line in listing.splitlines()) <= 100


@pytest.mark.parametrize("options", [[], ["--native-time"]])
def test_a_program_that_leaves_the_translator_keeps_its_paths(result, known, paths, options):
    need_sampler()
    script = f"{paths} light sandbox heavy nap fail; exit $?"
    saved = result("report", known, *options, "--", "sh", "-c", script, status=7)
    assert "program-not-counted" in saved.finding_ids()
    assert not {"functions", "roofline", "causes"} & set(saved.tables)
    assert own(saved, ";main;light;burn$") > 0.01 and own(saved, ";main;heavy;burn$") > 0.05
    assert own(saved, r";main;nap;.*\[waiting") > 0.1
    assert sum(row["seconds"] for row in saved.rows("profile")) == pytest.approx(
        saved.metric("seconds")
    )


def test_it_keeps_its_time_where_perf_events_are_denied(report, program, paths):
    saved = report(paths, "light", "sandbox", "nap", wrapper=[program("sample/deny.c"), "perf"])
    assert {"program-not-counted", "no-sampler"} <= set(saved.finding_ids())
    assert saved.row("profile", function="[not sampled]")["seconds"] > 0.19


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@pytest.mark.parametrize("options", [[], ["--ptrace"]], ids=["perf", "ptrace"])
def test_a_running_process_gives_its_paths_and_goes_on(result, paths, options):
    need_sampler(*options)
    with Processes() as processes:
        server = processes.work(paths, "serve")
        # On a busy machine a second may not hold a whole round of the server's work.
        for seconds in (1, 4, 16, 64):
            before = cpu_seconds(server.pid)
            saved = result("report", "-p", server.pid, "--duration", f"{seconds}s", *options)
            if cpu_seconds(server.pid) - before >= 0.25:
                break
        assert server.poll() is None
    assert saved.conditions["sampled_seconds"] >= seconds
    assert own(saved, ";main;serve;light;burn$") > 0.02
    assert own(saved, r"\[waiting: clock_nanosleep]$") > 0.1


def test_sampling_a_process_ends_with_it_or_at_an_interrupt(paths, tmp_path):
    need_sampler()
    for ends_process in (True, False):
        with Processes() as processes:
            server = processes.work(paths, "serve")
            argv = ("report", "-p", server.pid, "-o", tmp_path / "r.json")
            report = processes.start(HWASSAY, *argv)
            folder = f"/proc/{report.pid}/fd"
            wait_for(lambda folder=folder: len(os.listdir(folder)) > 8, "its perf events")
            time.sleep(0.4)
            server.kill() if ends_process else report.send_signal(signal.SIGTERM)
            assert report.wait(30) == 0
        assert own(Result(tmp_path / "r.json"), ";serve;") > 0


@pytest.mark.parametrize(
    ("argv", "status", "words"),
    [
        (["-p", "4194303", "--duration", "1s"], 2, "there is no process 4194303"),
        (["-p", "self"], 2, "process ids"),
        (["-p", "4194303", "--fresh"], 2, "only samples"),
        (["--duration", "1s"], 2, "needs -p"),
        (["--ptrace", "--", "true"], 125, "needs --time-only"),
    ],
)
def test_bad_requests_are_refused(argv, status, words):
    assert_refused(hwassay("report", *argv), status, words)


def test_without_perf_events_a_process_is_not_traced_unasked(program, paths):
    with Processes() as processes:
        server = processes.work(paths, "serve")
        denied = run(program("sample/deny.c"), "perf", HWASSAY, "report", "-p", server.pid)
    assert denied.returncode == 3 and "--ptrace" in denied.stderr
