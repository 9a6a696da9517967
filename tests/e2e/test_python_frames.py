"""Python's functions and lines in call paths, for each version that is installed."""

import shutil

import pytest

from call_paths import SAMPLES, assert_mostly, line_of, own, sampled  # noqa: F401
from harness import need_allowed, need_program, needs_x86, run
from watching import Processes, need_sampler

pytestmark = needs_x86

SCRIPT = SAMPLES / "frames.py"
SCENES = "plain callback native nap größe_λ generator thread fork deep abyss long crowd"
MODULE = r"^(\[program: [^;]*;)?<module> \(frames.py:\d+\);"


def frame(name, words=None):
    return rf"{name} \(frames.py:{line_of('frames.py', words) if words else '[0-9]+'}\)"


def chain(*names):
    return ";".join(frame(name) for name in names)


@pytest.fixture(scope="module", params=["3", "3.10", "3.12", "3.13", "3.14"])
def scenes(request, sampled):  # noqa: F811
    name = f"python{request.param}"
    python = need_program(name) if request.param == "3" else shutil.which(name)
    found = python and run(python, "-c", "import sys; print(sys.executable)").stdout.strip()
    if not found:
        pytest.skip(f"{name} is not installed")
    return sampled(found, SCRIPT, *SCENES.split())


def test_functions_have_their_callers_and_lines(scenes):
    calls = [frame("plain", "the call in plain"), frame(r"(Solver\.)?step", "the call in step")]
    plain = MODULE + ";".join(calls)
    assert_mostly(scenes, MODULE + "plain ", f"{plain};{frame('burn', 'the hot line')}", share=0.5)
    hottest = scenes.rows("source_lines", file=str(SCRIPT))[0]
    assert hottest["line"] == line_of("frames.py", "the hot line")


@pytest.mark.parametrize(
    "path",
    [
        MODULE + chain("callback", "key", "burn"),
        MODULE + chain("generator", "numbers", "burn"),
        MODULE + chain("größe_λ", "burn"),
        MODULE + chain("fork", "plain"),
        MODULE + chain("deep", *["descend"] * 101, "burn"),
        r"_bootstrap \(threading.py:\d+\);.*run \(threading.py:\d+\);" + frame("plain"),
        r"\[stack cut];" + chain(*["descend"] * 50),
        r";vast \(odd\\x3b\\x0aname.py:2002\);" + frame("burn"),
        r"(;level\d+ \(crowd.py:42\)){150}",
    ],
    ids=["callback", "generator", "unicode", "fork", "deep", "thread", "abyss", "long", "crowd"],
)
def test_frames_are_followed_through(scenes, path):
    assert own(scenes, path) > 0.02


def test_c_frames_and_waits_come_below_the_line_that_called_them(scenes):
    assert_mostly(
        scenes, "deflate", MODULE + frame("native", "the call into C") + ";.*deflate", 0.5
    )
    assert own(scenes, MODULE + frame("nap", "the sleep") + r";.*\[waiting: \w+]$") > 0.1


def test_a_running_python_gives_its_frames(result):
    need_sampler()
    need_allowed("reads of another process")
    script = "import time\ndef rest():\n    print(flush=True); time.sleep(100)\nrest()"
    with Processes() as processes:
        python = processes.work(need_program("python3"), "-c", script)
        saved = result("report", "-p", python.pid, "--duration", "0.5s")
    assert own(saved, r"^<module> \(<string>:4\);rest \(<string>:3\);.*\[waiting") > 0.2
