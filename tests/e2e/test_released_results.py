"""Results that the first release saved open whole in `show` and `diff`.

The files stand for results that users have kept: add to them, and never change them.
"""

import csv
import html
import json
import re

import pytest

from documents import save
from harness import FIXTURES, assert_refused, hwassay

KEPT = sorted(FIXTURES.glob("schema1/*.json"))
RELEASED_COMMANDS = "banks bench check diff doctor events info insn peak report show stat top"
WITHOUT_FIGURES = ("bench-list", "events-search", "insn-list")

each_kept = pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)


def holds(whole, part):
    if isinstance(part, dict):
        return all(name in whole and holds(whole[name], member) for name, member in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def letters(text):
    """What is left when a format has wrapped and escaped it."""
    return re.sub(r"[\W_]", "", html.unescape(text))


def figures(table, wanted=lambda column: True):
    """Each number of the table, as its row and its column's name."""
    names = [c["name"] for c in table["columns"] if c["role"] == "value" and wanted(c)]
    cells = [(row, name) for row in table["rows"] for name in names]
    return [(row, name) for row, name in cells if type(row[name]) in (int, float)]


def test_each_command_of_the_release_has_a_result():
    commands = {json.loads(path.read_text())["run"]["argv"][1] for path in KEPT}
    assert commands == set(RELEASED_COMMANDS.split())


@each_kept
def test_every_format_shows_it_whole(result, path, tmp_path):
    saved = json.loads(path.read_text())
    outputs = {kind: tmp_path / f"out.{kind}" for kind in ("csv", "html", "prom", "md", "txt")}
    shown = result("show", path, "--details", *(f"-o{output}" for output in outputs.values()))
    texts = {kind: output.read_text() for kind, output in outputs.items()}
    assert holds(shown.json, saved)

    tables = [table for table in saved["tables"] if table["rows"]]
    words = [*saved["summary"], *(finding["message"] for finding in saved["findings"])]
    words += [table["title"] for table in tables if table["title"]]
    for kind in ("html", "md", "txt"):
        page = letters(re.sub("</?b>", "", texts[kind]))
        assert [line for line in words if letters(line) not in page] == [], kind

    lines = list(csv.DictReader(texts["csv"].splitlines(keepends=True)))
    table_column = "table_id" if "table_id" in lines[0] else "table"
    for table in tables:
        own = [line for line in lines if line.get(table_column, table["id"]) == table["id"]]
        assert len(own) == len(table["rows"]), table["id"]
        for row, name in figures(table):
            assert float(own[table["rows"].index(row)][name]) == pytest.approx(row[name])
        if figures(table):
            assert f"hwassay_{table['id']}_" in texts["prom"]


@each_kept
def test_it_equals_itself(result, path):
    if path.stem in WITHOUT_FIGURES:
        assert_refused(hwassay("diff", path, path), 2, "no figure in common")
    else:
        assert not result("diff", path, path).rows("changes")


@pytest.mark.parametrize("name", ["bench", "bench-latency", "bench-device", "insn"])
def test_a_figure_that_got_far_worse_is_a_regression(result, tmp_path, name):
    path = FIXTURES / "schema1" / f"{name}.json"
    worse = json.loads(path.read_text())
    for table in worse["tables"]:
        for better, factor in (("higher", 0.1), ("lower", 10)):
            for row, column in figures(table, lambda c, better=better: c["better"] == better):
                row[column] = type(row[column])(row[column] * factor)
    changes = result("diff", path, save(tmp_path / "worse.json", worse), status=1)
    assert changes.rows("changes", verdict="regression")


@pytest.mark.parametrize("name", ["report", "report-time-only"])
def test_a_program_that_takes_ten_times_as_long_has_its_functions_joined(result, tmp_path, name):
    path = FIXTURES / "schema1" / f"{name}.json"
    slower = json.loads(path.read_text())
    for row in (row for table in slower["tables"] for row in table["rows"]):
        column = "value" if row.get("metric") == "seconds" else "seconds"
        if row.get(column):
            row[column] *= 10
    changes = result("diff", path, save(tmp_path / "slower.json", slower))
    row = changes.row("code_changes", function="triad")
    assert row["seconds_after"] == pytest.approx(10 * row["seconds_before"])
