"""Ctrl-C, a full disk, a closed pipe, tight limits and a foreign locale each end cleanly."""

import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from documents import bandwidth, document, save
from harness import HWASSAY, assert_refused, hwassay, need_perf_events, need_program, needs_x86, run

QUICK = [
    "events encode instructions --cpu zen3",
    "banks lid*2 --arch gcn",
    "report --time-only -- true",
    "stat -e task-clock -- true",
]
LONG = [
    "report --fresh",
    "report --time-only -- sleep 60",
    "bench sweep",
    pytest.param("insn --all", marks=needs_x86),
    pytest.param("stat -- sleep 60", marks=needs_x86),
]


@pytest.fixture
def saved(tmp_path_factory):
    return save(tmp_path_factory.mktemp("in") / "in.json", document(bandwidth(L1=4.25e11)))


def limited(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


def living_members(session):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, its_session = stat.read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        if int(its_session) == session and state != "Z":
            found.append(stat.parent.name)
    return found


OLD = json.dumps(document(bandwidth(L1=1.0)))


class Trial:
    """A command in a session of its own, with an old result to replace."""

    def __init__(self, line, folder, **options):
        command, *words = line.split()
        self.folder, self.output = folder, folder / "out.json"
        self.output.write_text(OLD)
        self.process = subprocess.Popen(
            [HWASSAY, command, "-o", self.output, *words],
            env={**os.environ, "TMPDIR": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **options,
        )

    def finish(self):
        """Returns the status and standard error, having checked that nothing is left behind."""
        try:
            errors = self.process.communicate(timeout=60)[1]
            deadline = time.monotonic() + 10
            while living_members(self.process.pid) and time.monotonic() < deadline:
                time.sleep(0.05)
            assert living_members(self.process.pid) == []
        finally:
            if living_members(self.process.pid):
                os.killpg(self.process.pid, signal.SIGKILL)
        assert os.listdir(self.folder) == [self.output.name]
        content = json.loads(self.output.read_text())
        assert content != json.loads(OLD) if self.process.returncode == 0 else content
        return self.process.returncode, errors


@pytest.mark.parametrize("line", LONG)
def test_ctrl_c_leaves_nothing_behind(line, tmp_path):
    trial = Trial(line, tmp_path)
    time.sleep(0.4)
    os.killpg(trial.process.pid, signal.SIGINT)
    status, errors = trial.finish()
    assert status in (-signal.SIGINT, 128 + signal.SIGINT), errors


@pytest.mark.parametrize("line", QUICK)
def test_a_tight_limit_gives_a_result_or_a_message(line, tmp_path):
    limits = [(resource.RLIMIT_NOFILE, count) for count in (4, 5, 6, 7, 9)]
    limits += [(resource.RLIMIT_AS, mebibytes << 20) for mebibytes in (12, 16, 24, 64)]
    for kind, amount in limits:
        status, errors = Trial(line, tmp_path, preexec_fn=limited(kind, amount)).finish()
        assert status == 0 or (status in (2, 3, 125, 126, 127) and errors), (amount, status, errors)


def test_every_run_of_a_program_keeps_the_limit_on_descriptors(tmp_path):
    need_perf_events()
    lowered = ("sh", "-c", 'ulimit -Sn 500 && exec "$@"', "sh")
    command = (HWASSAY, "stat", "-e", "task-clock", "--repeat=2")
    run(*lowered, *command, "--", "sh", "-c", "ulimit -Sn >>limits", cwd=tmp_path)
    assert (tmp_path / "limits").read_text() == "500\n500\n"


def test_a_file_too_large_for_memory_is_refused_with_a_message(tmp_path):
    content = document(bandwidth(L1=1.0))
    content["tables"][0]["rows"] *= 50_000
    path = save(tmp_path / "big.json", content)
    process = hwassay("show", path, preexec_fn=limited(resource.RLIMIT_AS, 48 << 20))
    assert_refused(process, 3, "out of memory")


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("w") as sparse:
        sparse.truncate(1 << 40)
    process = hwassay("show", sparse.name, preexec_fn=limited(resource.RLIMIT_AS, 64 << 20))
    assert_refused(process, 2, "limit of 256 MiB")


def test_a_write_that_fails_keeps_the_old_file(saved, tmp_path):
    old = tmp_path / "out.html"
    old.write_text("old")
    process = hwassay(
        "show", saved, "-o", old, "--force", preexec_fn=limited(resource.RLIMIT_FSIZE, 1000)
    )
    assert_refused(process, 3, "out.html", "too large")
    assert (os.listdir(tmp_path), old.read_text()) == (["out.html"], "old")
    assert "425 GB/s" in process.stdout


def test_a_full_disk_costs_only_the_file_that_is_on_it(saved, tmp_path):
    (tmp_path / "full.csv").symlink_to("/dev/full")
    process = hwassay("show", saved, "-o", tmp_path / "full.csv", "-o", tmp_path / "out.json")
    assert_refused(process, 3, "full.csv", "No space")
    assert json.loads((tmp_path / "out.json").read_text())["tables"]


@pytest.mark.parametrize("words", ["show $1", "--help", "--version", "show --help"])
def test_a_full_standard_output_is_a_failure(saved, words):
    assert_refused(run("sh", "-c", f'"$0" {words} >/dev/full', HWASSAY, saved), 3, "No space")


def test_a_closed_pipe_is_silent_and_costs_no_file(saved, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    argv = [HWASSAY, "show", saved, "-o", tmp_path / "out.json"]
    process = subprocess.run(argv, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (process.returncode, process.stderr) == (-signal.SIGPIPE, b"")
    assert json.loads((tmp_path / "out.json").read_text())["tables"]


def test_a_decimal_comma_changes_no_number(saved, tmp_path):
    run(need_program("localedef"), "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE")
    german = {"LOCPATH": tmp_path, "LC_ALL": "de_DE"}
    if run("/usr/bin/printf", "%.1f", "1", env=german).stdout != "1,0":
        pytest.skip("the sources of the locales are not installed")
    for name in ("table", "json", "csv", "html", "prom", "md"):
        argv = ("show", saved, "--format", name)
        assert hwassay(*argv, env=german).stdout == hwassay(*argv).stdout
    assert "beyond 2.5%" in hwassay("diff", saved, saved, "--tolerance=2.5%", env=german).stdout
