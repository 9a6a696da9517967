"""The live view of top, in a real terminal: tmux."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import HWASSAY, need_program, needs_x86, run
from watching import Processes, need_sampler, wait_for

pytestmark = needs_x86


class Terminal:
    def __init__(self, folder):
        self.words = [need_program("tmux"), "-S", folder / "socket", "-f", "/dev/null"]
        self.folder = folder

    def tmux(self, *argv):
        return run(*self.words, *argv, env={"LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}).stdout

    def open(self, pids, environment=""):
        top = f"{HWASSAY} top --interval 0.2 --rate 999 -p {','.join(map(str, pids))}"
        script = f"""trap : INT; ulimit -c 0; stty -g >before; echo shell text
            {environment} sh -c 'echo $$ >pid; exec {top}'; status=$?
            stty -g >after; echo status $status; read _"""
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", "-c", self.folder, script)
        self.shows("CPU%")

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def shows(self, pattern, *options):
        def look():
            screen = self.screen(*options)
            return screen if re.search(pattern, screen, re.DOTALL) else None

        return wait_for(look, lambda: f"{pattern} in\n{self.screen()}")

    def press(self, *keys):
        self.tmux("send-keys", *keys)


@pytest.fixture
def terminal(tmp_path_factory):
    opened = Terminal(tmp_path_factory.mktemp("t"))
    yield opened
    opened.tmux("kill-server")


@pytest.fixture(scope="module")
def pids(program, tmp_path_factory):
    need_sampler()
    work = program("sample/work.c")
    hostile = os.fsdecode(os.fsencode(tmp_path_factory.mktemp("name")) + b"/a\x1b[2J\xff")
    with Processes() as processes:
        yield [
            processes.work(work, "+sse", "input").pid,
            processes.work(shutil.copy(work, hostile), "scalar").pid,
        ]


def test_keys_sort_filter_and_open(terminal, pids):
    wide, narrow = pids
    terminal.open(pids)
    terminal.press("s")
    screen = terminal.shows(rf"WIDESTv.*{wide} .* 128 .*{narrow} .* scalar .*a\\x1b\[2J\\xff")
    assert "Clock of each CPU" in screen and "q Quit" in screen
    terminal.press("r")
    terminal.shows(rf"{narrow} .*{wide} ")
    terminal.press("t")
    terminal.shows("`- sse")
    terminal.press("/", "WORK", "Enter")
    assert f"{narrow} " not in terminal.shows("Filter: WORK .*Help")
    terminal.press("Enter")
    terminal.shows(rf"Process {wide}.*LIBRARY.* work.*FUNCTION.* run_sse")
    terminal.press("Left", "?")
    terminal.shows("Show or hide threads")


def test_it_follows_the_size_of_the_window(terminal, pids):
    terminal.open(pids)
    for cells, lines, pattern in [(140, 30, "USER.*512%"), (3, 2, "^hwa\n"), (40, 6, " 128 ")]:
        terminal.tmux("resize-window", "-x", cells, "-y", lines)
        terminal.shows(pattern)


def test_without_colour_the_bars_are_letters(terminal, pids):
    terminal.open(pids, "NO_COLOR=1")
    assert not re.search(r"\x1b\[[34][1-7]m", terminal.shows("1111111", "-e"))


@pytest.mark.parametrize(
    ("ending", "status"),
    [("q", 0), ("C-c", 0), (signal.SIGTERM, 0), (signal.SIGQUIT, 131), (signal.SIGABRT, 134)],
)
def test_every_exit_restores_the_terminal(terminal, pids, ending, status):
    terminal.open(pids)
    if isinstance(ending, str):
        terminal.press(ending)
    else:
        os.kill(int((terminal.folder / "pid").read_text()), ending)
    assert "CPU%" not in terminal.shows(f"shell text.*status {status}")
    assert (terminal.folder / "after").read_text() == (terminal.folder / "before").read_text()
    assert terminal.tmux("display", "-p", "#{alternate_on} #{cursor_flag}").split() == ["0", "1"]


def test_it_ends_when_the_terminal_goes(terminal, pids):
    terminal.open(pids, "trap '' HUP;")
    stat = Path(f"/proc/{int((terminal.folder / 'pid').read_text())}/stat")
    terminal.tmux("kill-server")
    wait_for(lambda: ") Z" in (run("cat", stat).stdout or ") Z"), "its end")
