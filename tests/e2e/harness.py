"""Runs the built hwassay as a user would, and reads its results."""

import atexit
import csv
import functools
import importlib.util
import json
import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HWASSAY_BUILD", ROOT / "build")).resolve()
HWASSAY = BUILD / "hwassay"
PROGRAMS = ROOT / "tests" / "programs"
FIXTURES = ROOT / "tests" / "fixtures"
SCHEMA = ROOT / "docs" / "result.schema.json"

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def run(*argv, env=None, timeout=120, **options):
    """Runs any command with its output captured. `env` adds to the environment."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("text", True)
    return subprocess.run(
        [str(word) for word in argv],
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        capture_output=True,
        timeout=timeout,
        check=False,
        **options,
    )


def hwassay(*argv, **options):
    return run(HWASSAY, *argv, **options)


def commands():
    """The names that `hwassay --help` lists."""
    return re.findall(r"^  ([a-z]+) +[A-Z]", hwassay("--help").stdout, re.MULTILINE)


@functools.cache
def schema_validator():
    """None in a bundle on a machine that lacks the package."""
    if not importlib.util.find_spec("jsonschema") or not SCHEMA.exists():
        return None
    validator = importlib.import_module("jsonschema").Draft202012Validator
    return validator(json.loads(SCHEMA.read_text()))


def validate(document):
    """Against the published schema, and the rules of docs/results.md that it can't express."""
    kinds = {"text": (str,), "int": (int,), "real": (int, float), "bool": (bool,)}
    if schema_validator():
        # The validator takes a millisecond a row, so a long table is thinned out for it.
        thinned = [
            table | {"rows": table["rows"][:: len(table["rows"]) // 20 + 1]}
            for table in document["tables"]
        ]
        schema_validator().validate(document | {"tables": thinned})
    for table in document["tables"]:
        keys = [column["name"] for column in table["columns"] if column["role"] == "key"]
        distinct = {tuple(row[key] for key in keys) for row in table["rows"]}
        assert len(distinct) == len(table["rows"]), f"keys repeat in table {table['id']}"
        for column in (column for column in table["columns"] if column["type"] in kinds):
            found = {type(row[column["name"]]) for row in table["rows"]} - {type(None)}
            assert found <= set(kinds[column["type"]]), f"{table['id']}.{column['name']}: {found}"


class Result:
    """A saved result document, with the finished process that wrote it."""

    def __init__(self, path, process=None):
        self.process = process
        self.json = json.loads(Path(path).read_text())
        self.findings = self.json["findings"]
        self.conditions = self.json["run"]["conditions"]
        self.tables = {table["id"]: table for table in self.json["tables"]}
        validate(self.json)

    def rows(self, table, /, **cells):
        return [
            row
            for row in self.tables[table]["rows"]
            if all(row[name] == value for name, value in cells.items())
        ]

    def row(self, table, /, **cells):
        found = self.rows(table, **cells)
        assert len(found) == 1, f"{len(found)} rows of {table} match {cells}"
        return found[0]

    def metric(self, name, region="total"):
        return self.row("metrics", region=region, pid=None, thread=None, metric=name)["value"]

    def finding_ids(self):
        return [finding["id"] for finding in self.findings]


def assert_refused(process, status, *words):
    """The status, and one line on standard error that holds each of the words."""
    assert process.returncode == status, process.stderr
    assert len(process.stderr.splitlines()) == 1, process.stderr
    for word in words:
        assert word in process.stderr


def cpu_flags():
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith(("flags", "Features")):
            return set(line.partition(":")[2].split())
    return set()


def need_cpu(*flags):
    missing = set(flags) - cpu_flags()
    if missing:
        pytest.skip(f"this CPU lacks {', '.join(sorted(missing))}")


def need_program(name):
    """Prefers the distribution's program to a version manager's shim."""
    path = shutil.which(name, path="/usr/bin:/bin") or shutil.which(name)
    if not path:
        pytest.skip(f"{name} is not installed")
    return path


@functools.cache
def probe():
    """In a folder that other users can enter."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    folder.chmod(0o755)
    path = folder / "allowed"
    built = run(need_program("cc"), "-D_GNU_SOURCE", PROGRAMS / "allowed.c", "-o", path)
    assert built.returncode == 0, built.stderr
    path.chmod(0o755)
    return path


@functools.cache
def machine_allows(what, *wrapper):
    """Asks the kernel and never hwassay. programs/allowed.c has the questions."""
    process = run(*wrapper, probe(), what)
    assert process.returncode in (0, 1) and not process.stderr, process
    return process.returncode == 0


def need_allowed(what, *wrapper):
    if not machine_allows(what, *wrapper):
        pytest.skip(f"this machine allows no {what}")


def need_perf_events():
    need_allowed("perf events")


def facts(name):
    """The rows of a table of measured or published values, whose comments give its source."""
    lines = (FIXTURES / "facts" / name).read_text().splitlines()
    return list(csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"))


def need_shared(name):
    """Public reference data, which is kept beside the checkout and never in it."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"../shared/{name} is absent")
    return path


def need_built_with(feature):
    config = BUILD / "config.h"
    if config.exists() and f"HAVE_{feature.upper()} 0" in config.read_text():
        pytest.skip(f"hwassay was built without {feature}")


def need_opencl():
    need_built_with("OpenCL")
