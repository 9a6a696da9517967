"""Processes for `top` to watch, and its results as they arrive. It is shown no other process."""

import json
import select
import subprocess
import time

from harness import HWASSAY, need_allowed

FAST = ("--rate", "999")
PATIENCE_SECONDS = 30


def need_sampler(*options):
    need_allowed("ptrace" if "--ptrace" in options else "perf events")


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never saw {what() if callable(what) else what}"
        time.sleep(0.02)
    return value


class Processes:
    """Whatever it starts is killed on leaving the `with`."""

    def __init__(self):
        self.started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self.started):
            with process:
                process.kill()

    def start(self, *argv, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        self.started.append(subprocess.Popen([str(word) for word in argv], **pipes | options))
        return self.started[-1]

    def work(self, *argv, **options):
        """Returns once the program has printed its first line."""
        process = self.start(*argv, **options)
        assert process.stdout.readline()
        return process

    def top(self, *argv, wrapper=(), program=HWASSAY):
        """Returns once it is sampling."""
        return Stream(self.start(*wrapper, program, "top", "--interval", "0.1", *FAST, *argv))


def rows(document, table, /, **cells):
    return [
        row
        for found in document["tables"]
        if found["id"] == table
        for row in found["rows"]
        if all(row[name] == value for name, value in cells.items())
    ]


class Stream:
    def __init__(self, process):
        self.process = process
        self.latest = self.read()

    def read(self):
        assert select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0], "top is silent"
        line = self.process.stdout.readline()
        assert line, f"top ended with {self.process.wait()}"
        self.latest = json.loads(line)
        return self.latest

    def row(self, table="processes", /, **cells):
        """The next row that has these cells."""
        found = wait_for(
            lambda: rows(self.read(), table, **cells),
            lambda: f"{cells} in {rows(self.latest, table)}",
        )
        return found[0]
