"""A signal reaches the program once, whether it is sent to hwassay or to its process group."""

import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from harness import HWASSAY, needs_x86

COMMANDS = [pytest.param(["stat"], marks=needs_x86), ["stat", "-e", "task-clock"]]


@contextmanager
def job(command, *argv):
    """As a shell starts one. Yields hwassay's pid, and a function for the program's next signal."""
    words = [HWASSAY, *command, "--", *argv]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(words, start_new_session=True, **pipes) as process:
        assert process.stdout.readline() == b"0\n"
        try:
            yield process.pid, lambda: int(process.stdout.readline())
        finally:
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGUSR2)
        assert process.stdout.read() == b"" and process.wait() == 0


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_a_signal_to_the_group_is_not_passed_on_again(program, command):
    """hwassay is held until the program has the first, or the two might merge. A second SIGINT
    would then come before the SIGUSR2 that ends the program."""
    with job(command, program("signals.c")) as (pid, next_signal):
        os.kill(pid, signal.SIGSTOP)
        os.waitpid(pid, os.WUNTRACED)
        os.killpg(pid, signal.SIGINT)
        assert next_signal() == signal.SIGINT
        os.kill(pid, signal.SIGCONT)
        os.kill(pid, signal.SIGTERM)
        assert next_signal() == signal.SIGTERM
        os.kill(pid, signal.SIGINT)
        assert next_signal() == signal.SIGINT


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_a_program_that_makes_its_own_group_still_gets_the_jobs_signals(program, command):
    with job(command, program("signals.c"), "own-group") as (pid, next_signal):
        os.killpg(pid, signal.SIGINT)
        assert next_signal() == signal.SIGINT
