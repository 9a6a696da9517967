"""Each output format, reached through `show`."""

import csv
import fcntl
import io
import json
import os
import pty
import struct
import subprocess
import termios
from html.parser import HTMLParser

import pytest

from documents import bandwidth, document, key, metrics, save, table, value
from harness import HWASSAY, hwassay

FORMATS = ["table", "json", "csv", "html", "prom", "md"]
MARKUP = '</title><img src=x> "a\\b" | *c*\x1b[2J\nnext'


@pytest.fixture
def show(tmp_path):
    def render(content, output_format, *options):
        process = hwassay(
            "show", save(tmp_path / "in.json", content), "--format", output_format, *options
        )
        assert (process.returncode, process.stderr) == (0, "")
        return process.stdout

    return render


def with_name_everywhere(name):
    rows = [{"name": name, "size": 1, "note": name}, {"name": "plain", "size": 2}]
    return document(
        table("names", [key("name"), value("size", heading=name)], rows, title=name, caption=name),
        argv=("stat", "--", name),
        host=name,
        conditions={"program": name},
        title=name,
        summary=[name],
        charts=[{"kind": "bars", "title": name, "table": "names", "y": "size", "series": "name"}],
        listings=[{"id": "code", "title": name, "text": name}],
        findings=[{"id": "x", "level": "warning", "subject": name, "message": name}],
    )


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= set(attrs)

    def handle_data(self, data):
        self.texts.append(data)


def on_terminal(columns, *argv, **env):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    with subprocess.Popen([HWASSAY, *argv], stdout=theirs, env={"TERM": "xterm", **env}):
        os.close(theirs)
        chunks = []
        with open(ours, "rb", buffering=0) as screen, pytest.raises(OSError):
            while True:
                chunks.append(screen.read(65536))
    return b"".join(chunks).decode()


def test_table_gives_units_spread_grade_and_the_reason_for_a_gap(show):
    text = show(document(bandwidth(L1=4.2e11, DRAM=None)), "table")
    for part in ("420 GB/s", "±1.0%", "24 KiB", "(timed)", "[1] too little memory"):
        assert part in text
    assert " 0 B/s" not in text


def test_details_add_what_the_summary_leaves_out(show):
    rows = [{"name": f"row{i}", "size": i, "extra": 77} for i in range(5)]
    columns = [key("name"), value("size"), value("extra", detail=True)]
    content = document(table("t", columns, rows, summary_rows=2))
    summary, whole = show(content, "table"), show(content, "table", "--details")
    assert "row4" not in summary and "77" not in summary and "3 more" in summary
    assert "row4" in whole and "77" in whole


@pytest.mark.parametrize("columns", [40, 80])
def test_table_fits_the_terminal(tmp_path, columns):
    names = [f"figure_{i}" for i in range(12)]
    row = {"name": "long" * 30} | dict.fromkeys(names, 1.5e9)
    content = document(table("t", [key("name"), *(value(n, "B/s") for n in names)], [row]))
    text = on_terminal(columns, "show", save(tmp_path / "in.json", content), NO_COLOR="1")
    assert max(len(line) for line in text.splitlines()) <= columns
    assert text.count("1.50 GB/s") == 12


def test_colour_needs_a_terminal_and_honours_no_color(tmp_path):
    path = save(tmp_path / "in.json", document(bandwidth(L1=4.2e11)))
    assert "\x1b[" in on_terminal(80, "show", path)
    assert "\x1b" not in on_terminal(80, "show", path, NO_COLOR="1")
    assert "\x1b" not in hwassay("show", path).stdout


def test_json_is_stable_and_keeps_every_digit_of_a_count(show):
    once = json.loads(show(document(metrics(flops=2**62 + 1)), "json"))
    assert once["tables"][0]["rows"][0]["value"] == 2**62 + 1
    assert json.loads(show(once, "json")) == once


def test_csv_is_one_rectangle_in_base_units(show):
    content = document(bandwidth(L1=4.2e11, DRAM=None), metrics(flops=2**62 + 1))
    rows = list(csv.DictReader(io.StringIO(show(content, "csv")), restval="short"))
    assert [row["table"] for row in rows] == ["bandwidth", "bandwidth", "metrics"]
    assert [row["bytes_per_second"] for row in rows] == ["420000000000", "", ""]
    assert rows[2]["value"] == str(2**62 + 1)
    assert all(None not in row and "short" not in row.values() for row in rows)


@pytest.mark.parametrize(
    ("name", "cell"), [("=1+1", "'=1+1"), ("@a", "'@a"), ("-5", "-5"), ('a,"b"', 'a,"b"')]
)
def test_csv_keeps_names_as_text(show, name, cell):
    rows = csv.DictReader(io.StringIO(show(with_name_everywhere(name), "csv")))
    assert next(rows)["name"] == cell


def test_html_keeps_names_as_text_and_needs_no_network(show):
    page = Page(show(with_name_everywhere(MARKUP), "html"))
    assert page.tags == Page(show(with_name_everywhere("a\nb"), "html")).tags
    assert any("<img src=x>" in text for text in page.texts)
    links = [link for name, link in page.attributes if name in ("href", "src")]
    assert links and all(link.startswith("#") for link in links)


def test_markdown_keeps_names_as_text(show):
    lines = show(with_name_everywhere(MARKUP), "md").splitlines()
    prose = [line for line in lines if not line.startswith("    ")]
    assert all("<" not in line.replace("\\<", "") for line in prose)
    assert {line.replace("\\|", "").count("|") for line in prose if line.startswith("|")} == {3}


def test_prometheus_labels_figures_by_their_keys_and_omits_gaps(show):
    lines = show(document(bandwidth(L1=4.2e11, DRAM=None), rank=3), "prom").splitlines()
    assert [line for line in lines if line.startswith("hwassay_bandwidth_bytes_per_second{")] == [
        'hwassay_bandwidth_bytes_per_second{device="cpu",kernel="load",working_set="24576",'
        'threads="1",source="timed",rank="3"} 420000000000'
    ]


@pytest.mark.parametrize("output_format", FORMATS)
def test_no_format_passes_control_characters_on(show, output_format):
    assert "\x1b" not in show(with_name_everywhere(MARKUP), output_format)


@pytest.mark.parametrize("output_format", FORMATS)
def test_charts_of_missing_or_unplottable_data_do_no_harm(show, output_format):
    rows = [{"x": x, "y": y} for x, y in [(0, 0), (-1, 1e308), (1e-308, None), ("a", "b")]]
    charts = [
        {"kind": kind, "table": name, "x": "x", "y": y, "x_logarithmic": True, "guides": "t"}
        for kind in ("lines", "bars", "grid", "roofline", "flame", "timeline", "code")
        for name, y in [("t", "y"), ("t", "absent"), ("absent", "y")]
    ]
    text = show(document(table("t", [key("x"), value("y")], rows), charts=charts), output_format)
    assert text and "nan" not in text.lower()
