"""`compare` and --repeat: programs that are run many times."""

import shutil

import pytest

from harness import assert_refused, hwassay, need_perf_events

QUICK = ("--time-only", "--time-limit=0.3s")


def logging(log, word, then="true"):
    return ["sh", "-c", f"echo {word} >>{log}; echo said {word}; {then}"]


@pytest.mark.parametrize(
    ("sleeps", "verdict", "status"), [((0.2, 0), "improvement", 0), ((0, 0.2), "regression", 1)]
)
def test_a_large_change_is_found_with_its_interval(result, sleeps, verdict, status):
    programs = [word for seconds in sleeps for word in ("--", "sleep", seconds)]
    changes = result("compare", "--time-only", "--time-limit=4s", *programs, status=status)
    row = changes.row("speedup")
    assert row["verdict"] == verdict
    assert row["speedup_low"] < row["speedup"] < row["speedup_high"]
    assert len(changes.rows("repeats", program="after")) == row["runs_after"]


def test_the_programs_take_turns_and_speak_once(result, tmp_path):
    log = tmp_path / "log"
    programs = ["--", *logging(log, "A"), "--", *logging(log, "B")]
    changes = result("compare", *QUICK, "--tolerance=10000", *programs)
    order = log.read_text().split()
    assert len(order) == 2 + len(changes.rows("repeats"))
    assert all(first != second for first, second in zip(order[::2], order[1::2], strict=True))
    assert changes.process.stdout == "said A\nsaid B\n"
    assert "side effects repeat" in changes.process.stderr.splitlines()[0]


def test_an_interchanged_loop_comes_first(result, program, known, tmp_path):
    old = shutil.copy(program("compare/products.c", "-fno-tree-vectorize"), tmp_path / "old")
    new = shutil.copy(program("compare/products.c", "-DINTERCHANGED", "-O3"), tmp_path / "new")
    options = [known, "--time-limit=2s", "--tolerance=10000"]
    passes = 1200  # so that even the fast one gets enough samples to have a rate
    changes = result("compare", *options, "--", old, passes, "--", new, passes)
    row = changes.rows("code_changes")[0]
    assert (row["function"], row["kind"]) == ("multiply", "loop")
    assert row["line_before"] in (21, 22) and row["line"] in (14, 15)
    assert "vectorised" in row["why"]
    assert " times as " in changes.json["summary"][0]
    points = changes.rows("roofline_shift", name="multiply")
    assert [point["result"] for point in points] == ["before", "after"]


def test_every_run_gets_the_whole_of_an_input_file(result, tmp_path):
    (tmp_path / "input").write_text("one\ntwo\n")
    counter = ["--", "sh", "-c", f"wc -l >>{tmp_path}/counts"]
    for argv in (["compare", *QUICK, "--tolerance=10000", *counter], ["stat", "--repeat=3"]):
        with (tmp_path / "input").open() as stream:
            result(*argv, *counter, stdin=stream)
    assert set((tmp_path / "counts").read_text().split()) == {"2"}


@pytest.mark.parametrize(
    "argv", [("compare", "--", "cat"), ("stat", "--repeat=3"), ("report", "--repeat=3")]
)
def test_a_pipe_is_refused_before_any_run(argv):
    process = hwassay(*argv, "--", "cat", input="precious")
    assert_refused(process, 125, "pipe")
    assert not process.stdout


def test_a_program_that_fails_is_not_called_faster(tmp_path):
    process = hwassay("compare", "--", "true", "--", *logging(tmp_path / "log", "B", "exit 7"))
    assert process.returncode == 7
    assert "status 0 and the second with 7" in process.stderr
    assert (tmp_path / "log").read_text() == "B\n"


def test_runs_that_end_differently_are_not_averaged(tmp_path):
    process = hwassay("stat", "--repeat=5", "--", "mkdir", tmp_path / "once")
    assert process.returncode == 1
    assert "status 0 at first and then with 1" in process.stderr


def test_a_program_may_have_a_separator_of_its_own(result):
    programs = ["--", "echo", "--", "-old", "--", "echo", "--", "-new"]
    changes = result("compare", *QUICK, "--tolerance=10000", *programs)
    assert changes.process.stdout == "-- -old\n-- -new\n"


@pytest.mark.parametrize(
    ("argv", "status", "words"),
    [
        (["compare"], 2, "two programs"),
        (["compare", "--", "true"], 125, "two programs"),
        (["compare", "--", "true", "--"], 125, "two programs"),
        (["compare", "--", "true", "--", "no-such-program"], 127, "no-such-program"),
        (["compare", "--", "env", "--", "true", "--", "true"], 125, "not clear"),
        (["stat", "--repeat=0", "--", "true"], 125, "from 1 to"),
        (["stat", "--repeat=3", "-t", "1s", "--", "true"], 125, "excludes"),
        (["report", "--repeat=3"], 2, "needs a program"),
        (["report", "--repeat=3", "--once", "--", "true"], 125, "excludes"),
    ],
)
def test_bad_usage_is_refused(argv, status, words):
    assert_refused(hwassay(*argv), status, words)


@pytest.mark.parametrize(
    ("argv", "runs"),
    [
        (["stat", "--engine=translate"], 4),
        (["stat", "-e", "page-faults:u"], 3),
        (["report", "--time-only"], 3),
        (["report", "KNOWN"], 4),
    ],
)
def test_repeats_give_the_median_time_with_a_spread(result, known, tmp_path, argv, runs):
    if "-e" in argv:
        need_perf_events()
    argv = [known if word == "KNOWN" else word for word in argv]
    repeated = result(*argv, "--repeat=3", "--", *logging(tmp_path / "log", "A"))
    time = repeated.row("metrics", region="total", pid=None, thread=None, metric="seconds")
    times = sorted(row["seconds"] for row in repeated.rows("repeats"))
    assert (len(times), time["source"]) == (3, "timed")
    assert time["value"] == pytest.approx(times[1], abs=0.05)
    assert time["value_spread"] > 0
    assert (tmp_path / "log").read_text() == "A\n" * runs
    assert repeated.process.stdout == "said A\n"
