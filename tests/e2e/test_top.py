"""hwassay top in batch, on processes that are already running."""

import json
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import (
    HWASSAY,
    assert_refused,
    cpu_flags,
    hwassay,
    need_allowed,
    need_cpu,
    need_program,
    needs_x86,
    run,
)
from watching import FAST, Processes, need_sampler, rows, wait_for

pytestmark = needs_x86

# The kind of work: the flag that it needs, its width, and whether it is fused.
KINDS = {
    "integer": ("sse2", "none", 0),
    "integer_simd": ("sse2", "none", 0),
    "memcpy": ("sse2", "none", 0),
    "scalar": ("sse2", "scalar", 0),
    "sse": ("sse2", "128", 0),
    "avx": ("avx", "256", 0),
    "fma": ("fma", "256", 1),
    "avx512": ("avx512f", "512", 1),
    "amx": ("amx_bf16", "amx", 1),
}
NO_ONES_UID = 61234


def share_of(row, width):
    return row[f"simd{width}_share" if width.isdigit() else f"{width}_share"]


@pytest.fixture(scope="module")
def work(program):
    need_sampler()
    return program("sample/work.c")


@pytest.fixture
def processes():
    with Processes() as started:
        yield started


@pytest.fixture(scope="module")
def every_kind(work, result):
    with Processes() as processes:
        kinds = [kind for kind, (flag, *_) in KINDS.items() if flag in cpu_flags()]
        pids = {kind: processes.work(work, kind).pid for kind in kinds}
        listed = ",".join(map(str, pids.values()))
        saved = result("top", "-p", listed, "--duration", "1s", "--functions", *FAST)
    return {kind: saved.row("processes", pid=pid) for kind, pid in pids.items()}, saved


@pytest.mark.parametrize("kind", KINDS)
def test_one_binary_reads_as_the_code_that_runs(every_kind, kind):
    flag, width, fused = KINDS[kind]
    need_cpu(flag)
    row = every_kind[0][kind]
    assert (row["command"], row["widest"]) == ("work", width)
    assert row["fma_share"] == pytest.approx(fused, abs=0.1)
    assert width == "none" or share_of(row, width) > 0.8
    assert 0 < row["cpu_share"] < 1.1


def test_integer_simd_and_extensions_are_shown_apart(every_kind):
    by_kind = every_kind[0]
    assert by_kind["integer_simd"]["integer_simd_share"] > 0.8
    assert by_kind["integer"]["integer_simd_share"] == 0
    assert by_kind["sse"]["extensions"] == "SSE"


def test_functions_and_libraries_are_named(every_kind):
    by_kind, saved = every_kind
    function = saved.row("process_functions", pid=by_kind["sse"]["pid"], function="run_sse")
    assert (function["object"], function["widest"]) == ("work", "128")
    library = saved.row("process_objects", pid=by_kind["memcpy"]["pid"], object="libc.so.6")
    assert library["time_share"] > 0.3


def test_each_clock_says_where_it_came_from(every_kind):
    clocks = every_kind[1].rows("core_clocks")
    assert {row["cpu"] for row in clocks} >= os.sched_getaffinity(0)
    for row in clocks:
        assert row["method"] in ("APERF/MPERF", "cpufreq", "timed probe")
        assert row["note"] if row["hertz"] is None else 1e8 < row["hertz"] < 1e10


def test_new_threads_are_picked_up(work, processes):
    target = processes.work(work, "input:0", "+sse", "+scalar", "sleep")
    top = processes.top("-p", target.pid, "--threads")
    target.stdin.write(b"\n")
    assert top.row("threads", command="sse", widest="128")["thread"] != target.pid
    assert top.row("threads", command="scalar", widest="scalar")["pid"] == target.pid


def test_short_lived_children_are_read_after_their_end(work, processes):
    shell = processes.work("sh", "-c", f"echo; read _; {work} sse:0.02; echo; read _")
    top = processes.top("-p", shell.pid, "--functions")
    top.process.send_signal(signal.SIGSTOP)
    shell.stdin.write(b"\n")
    assert [shell.stdout.readline() for _ in range(2)] == [b"started\n", b"\n"]
    top.process.send_signal(signal.SIGCONT)
    pid = top.row("process_functions", function="run_sse")["pid"]
    assert rows(top.latest, "processes", pid=pid, command="work", widest="128")


def test_generated_code_is_read_afresh(work, processes):
    target = processes.work(work, "input:0", *["jit_sse:0.25", "jit_scalar:0.25"] * 50)
    top = processes.top("-p", target.pid, "--functions")
    target.stdin.write(b"\n")
    top.row("process_functions", function="[jit]", widest="128")
    top.row("process_functions", function="[jit]", widest="scalar")


def test_a_replaced_binary_is_read_as_it_was(work, processes, tmp_path):
    copy = Path(shutil.copy(work, tmp_path))
    target = processes.work(copy, "sse")
    copy.unlink()
    shutil.copy(need_program("true"), copy)
    top = processes.top("-p", target.pid, "--functions")
    top.row("process_functions", function="run_sse", object="work", widest="128")


def need_namespaces(*options):
    words = [need_program("unshare"), *options]
    if run(*words, "true").returncode != 0:
        pytest.skip("this machine allows no such namespaces")
    return words


def test_a_binary_in_another_mount_namespace_is_found(work, processes, tmp_path):
    script = f"mount -t tmpfs none {tmp_path} && cp {work} {tmp_path} && exec {tmp_path}/work sse"
    target = processes.work(*need_namespaces("--map-root-user", "--mount"), "sh", "-c", script)
    assert not (tmp_path / "work").exists()
    processes.top("-p", target.pid, "--functions").row("process_functions", function="run_sse")


def test_a_stripped_binary_uses_only_its_own_debug_file(work, processes, tmp_path):
    objcopy = need_program("objcopy")
    run(objcopy, "--only-keep-debug", work, tmp_path / "work.debug")
    run(objcopy, "-S", "--add-gnu-debuglink=work.debug", work, "work", cwd=tmp_path)
    target = processes.work(tmp_path / "work", "sse")
    watch = ("-p", target.pid, "--functions")
    assert processes.top(*watch).row("process_functions", widest="128")["function"] == "run_sse"
    shutil.copy(HWASSAY, tmp_path / "work.debug")
    name = processes.top(*watch).row("process_functions", widest="128")["function"]
    assert name.startswith("unnamed@0x")


@pytest.fixture(scope="module")
def as_two_users(work):
    """Runs top as an ordinary user in a PID namespace, beside a process of root's."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to be two users")
    unshare = need_namespaces("--pid", "--fork", "--kill-child", "--mount-proc")
    become = f"{need_program('setpriv')} --reuid={NO_ONES_UID} --regid=65534 --clear-groups"
    need_allowed("perf events", *become.split())
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        for path in (HWASSAY, work):
            shutil.copy(path, folder)

        def top(options):
            script = f"""(./work scalar &) | head -1; ({become} ./work sse &) | head -1
                exec {become} ./hwassay top --duration 0.5 --rate 999 {options}"""
            return run(*unshare, "sh", "-c", script, cwd=folder)

        yield top


def test_an_ordinary_user_sees_its_own_and_is_told_of_the_rest(as_two_users):
    document = json.loads(as_two_users("").stdout.splitlines()[-1])
    assert [row["widest"] for row in rows(document, "processes")] == ["128"]
    (denied,) = (each for each in document["findings"] if each["id"] == "processes-denied")
    assert denied["message"].startswith("1 process ") and "as root" in denied["remedy"]


def test_a_user_can_be_chosen(as_two_users):
    document = json.loads(as_two_users(f"-u {NO_ONES_UID}").stdout.splitlines()[-1])
    assert [row["user"] for row in rows(document, "processes")] == [str(NO_ONES_UID)]
    assert document["run"]["conditions"]["processes_denied"] == 0
    assert not rows(json.loads(as_two_users("-u root").stdout.splitlines()[-1]), "processes")


def test_few_descriptors_still_find_the_busy_thread(work, processes):
    target = processes.work(work, *["+input"] * 100, "+sse", "input")
    wait_for(lambda: len(os.listdir(f"/proc/{target.pid}/task")) == 102, "its threads")
    top = processes.top("-p", target.pid, wrapper=[need_program("prlimit"), "--nofile=64"])
    top.row(widest="128")
    assert "threads-missed" in [finding["id"] for finding in top.latest["findings"]]


def test_a_hostile_name_stays_text(work, processes, tmp_path):
    path = os.fsdecode(os.fsencode(tmp_path) + b'/\x1b[2J\xff") R\n')
    target = processes.work(shutil.copy(work, path), "sse")
    watch = ("top", "-p", target.pid, "--duration", "0.1", "--functions", "--details", *FAST)
    for name in ("table", "prom", "md"):
        shown = hwassay(*watch, "--format", name).stdout
        assert "[2J" in shown and "\x1b" not in shown
    (row,) = rows(json.loads(hwassay(*watch).stdout), "processes")
    assert row["command"] == '\x1b[2J\\xff") R\n'


def test_prometheus_gets_one_exposition(work, processes):
    target = processes.work(work, "sse")
    text = hwassay("top", "-p", target.pid, "--duration", "0.3", "--format", "prom", *FAST).stdout
    assert text.count(f'\nhwassay_processes_simd128_share{{pid="{target.pid}"') == 1


def test_a_sleeping_process_has_a_reason_and_no_width(work, processes):
    target = processes.work(work, "input")
    row = processes.top("-p", target.pid).row(samples=0)
    assert row["widest"] is None and "no samples" in row["note"]


def test_it_ends_with_its_processes_or_its_reader(work, processes):
    target = processes.work(work, "input:0")
    first, second = processes.top("-p", target.pid), processes.top("-p", target.pid)
    first.process.stdout.close()
    assert first.process.wait(30) in (0, -signal.SIGPIPE)
    target.stdin.close()
    second.process.stdout.read()
    assert second.process.wait(30) == 0


def test_an_interrupt_keeps_the_result(work, processes, tmp_path):
    target = processes.work(work, "sse")
    top = processes.top("-p", target.pid, "-o", tmp_path / "out.json")
    top.process.terminate()
    last = top.process.stdout.read().splitlines()[-1]
    assert top.process.wait(30) == 0
    assert json.loads((tmp_path / "out.json").read_text()) == json.loads(last)


@pytest.mark.slow
def test_the_last_result_of_bench_clock_is_used(work, processes, result):
    measured = result("bench", "clock").row("clock", kernel="mul+add", width="128", threads=1)
    row = processes.top("-p", processes.work(work, "sse").pid).row(widest="128")
    assert row["relative_clock"] == measured["relative_clock"]


def clock_response(lowered_width):
    """Made up, since few machines lower their clock."""
    names = ["kernel", "width", "threads", "relative_clock", "lowers_clock"]
    cells = [
        ("mul+add", width, threads, clock if width == lowered_width else 1, width == lowered_width)
        for width in ("scalar", "128")
        for threads, clock in ((1, 0.85), (64, 0.7))
    ]
    columns = [{"name": name, "role": "key" if name in names[:3] else "value"} for name in names]
    named = [dict(zip(names, row, strict=True)) for row in cells]
    table = {"id": "clock", "title": "", "columns": columns, "rows": named}
    return {"schema": 1, "tool": {"name": "hwassay"}, "run": {}, "tables": [table], "findings": []}


def test_a_clock_response_judges_each_process(work, processes, tmp_path):
    wide, narrow = processes.work(work, "sse"), processes.work(work, "scalar")
    (tmp_path / "clock.json").write_text(json.dumps(clock_response("128")))
    top = processes.top("-p", f"{wide.pid} {narrow.pid}", "--clock-from", tmp_path / "clock.json")
    assert top.row(widest="scalar")["lowers_clock"] is False
    assert top.row(widest="128")["lowers_clock"] is True
    assert f"work ({wide.pid}) by 15%" in " ".join(top.latest["summary"])


def test_without_a_clock_response_it_says_how_to_get_one(work, processes, result, tmp_path):
    target = processes.work(work, "sse")
    saved = result("top", "-p", target.pid, "--duration", "0.1", env={"XDG_CACHE_HOME": tmp_path})
    assert saved.row("processes")["lowers_clock"] is None
    assert "clock-response-unknown" in saved.finding_ids()
    (tmp_path / "other.json").write_text(json.dumps(saved.json))
    refused = hwassay("top", "-p", target.pid, "--clock-from", tmp_path / "other.json")
    assert_refused(refused, 2, "not a result of 'hwassay bench clock'")


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (["-p", "solver"], "process ids"),
        (["-p", ""], "process ids"),
        (["-p", "0"], "process ids"),
        (["-p", "2147483647"], "no process 2147483647"),
        (["-u", "no such user"], "no user"),
        (["--duration", "1ms"], "100ms or more"),
        (["--interval", "often"], "--interval"),
        (["--rate", "1e9"], "1 to 10000"),
        (["--ptrace"], "-p PID"),
        (["4711"], "4711"),
    ],
)
def test_bad_usage_is_refused(argv, words):
    assert_refused(hwassay("top", *argv), 2, words)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kernel", "kind"),
    [
        ("stream", "scalar"),
        ("stream_sse", "sse"),
        ("stream_avx", "avx"),
        ("stream_avx_fma", "fma"),
        ("stream_avx512_fma", "avx512"),
    ],
)
def test_likwid_bench_reads_as_the_kernel_that_it_runs(work, processes, result, kernel, kind):
    flag, width, fused = KINDS[kind]
    need_cpu(flag)
    bench = [need_program("likwid-bench"), "-t", kernel, "-w", "N:20kB:1", "-i", "1000000000"]
    pid = processes.start(*bench).pid
    processes.top("-p", pid).row(widest=width)
    row = result("top", "-p", pid, "--duration", "1s", *FAST).row("processes")
    assert row["widest"] == width and share_of(row, width) >= 0.9
    assert row["fma_share"] == pytest.approx(fused, abs=0.1)
