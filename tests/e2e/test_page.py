"""The HTML page in a real browser, under a real pointer."""

import itertools
import json

import pytest

from browser import chromium
from documents import document, key, save, table, value
from harness import hwassay

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser, tmp_path):
    """Opens what `show` makes of a result. No script of the page may fail meanwhile."""

    def opened(content, **options):
        path = tmp_path / "page.html"
        assert hwassay("show", save(tmp_path / "in.json", content), "-o", path).returncode == 0
        browser.open(path, **options)
        return browser

    yield opened
    assert not browser.errors()


@pytest.fixture(scope="module")
def products(report, program):
    return report(program("compare/products.c", "-fno-tree-vectorize"), 200).json


def loose_table(table_id, rows):
    return table(table_id, [{"name": name, "role": "label"} for name in rows[0]], rows)


def test_a_table_sorts_and_searches_and_a_bar_explains_itself(page):
    rows = [{"name": f"<b>{size}", "size": size} for size in (5, 2000, 30, 4, 100, 6)]
    chart = {"kind": "bars", "table": "t", "y": "size", "series": "name"}
    shown = page(document(table("t", [key("name"), value("size", "B")], rows), charts=[chart]))
    shown.one("th.n").click()
    shown.one("[type=search]").send_keys("0")
    assert shown.texts(".data tbody td:first-child") == ["<b>2000", "<b>100", "<b>30"]
    shown.pointer().move_to_element(shown.one(".bars div", "30 B")).perform()
    assert shown.texts("#tip b") == ["<b>30"]


def test_a_point_leads_to_its_loops_its_source_and_its_instructions(page, products):
    shown = page(products)
    shown.script("document.querySelector('.code').closest('details').open = false")
    shown.one("svg .point", "multiply").find_element("css selector", "circle").click()
    assert shown.is_in_view(shown.one(".function h3", "multiply"))
    shown.all(".loops tbody tr")[0].click()
    assert any("down a column" in text for text in shown.texts(".source .in-loop"))
    shown.one(".source tr", "down a column").click()
    chosen = shown.texts(".instructions .chosen td:last-child")
    assert any(text.startswith("mulsd") for text in chosen)
    assert len(chosen) < len(shown.all(".instructions tbody tr"))
    assert shown.all(".reasons .cause")
    assert shown.all(".footnote", "source text of the hot loops alone")


def code_of(*functions):
    here = {"object": "a.out", "file": "/src/a.c", "loop": "0x10", "seconds": 1.0, "line": 7}
    evidence = {"cause": "divider", "share": 0.9, "evidence": "the division at a.c:7 is slow"}
    return [
        loose_table(name, [{"function": function} | here | more for function in functions])
        for name, more in {
            "disassembly": {"offset": "0x10", "instruction": "divsd xmm0, xmm1", "runs": 5},
            "annotated_source": {"text": MARKUP, "instructions": 5},
            "loops": {"offset": "0x10", "place": "a.c:7"},
            "causes": evidence,
        }.items()
    ]


CODE = {"kind": "code", "table": "disassembly", "guides": "annotated_source", "y": "seconds"}
FLAME = {"kind": "flame", "table": "paths", "y": "seconds", "label": "path", "shade": "object"}


def test_a_cause_marks_its_line_and_source_stays_text(page):
    shown = page(document(*code_of("first", "second"), charts=[CODE]))
    shown.one(".functions a", "second").click()
    assert shown.texts(".function h3")[0].startswith("second")
    assert shown.texts(".source tr[data-place] td:last-child") == [f"{MARKUP}divider"]
    assert not shown.all("img")


@pytest.fixture
def flame(page):
    own = {"main": 1, "main;solve": 2, "main;solve;solve": 3, "main;read": 3, f"main;{MARKUP}": 1}
    rows = [{"path": path, "seconds": seconds, "object": "a.out"} for path, seconds in own.items()]
    paths = loose_table("paths", rows)
    return page(document(paths, *code_of("solve", "read"), charts=[FLAME, CODE]))


def widths(shown):
    whole = shown.one(".frames").rect["width"]
    return [(box.text, round(box.rect["width"] / whole, 2)) for box in shown.all(".frame")]


def test_the_flame_graph_zooms_and_leads_to_the_code(flame):
    assert widths(flame)[:4] == [("all", 1), ("main", 1), ("solve", 0.5), ("read", 0.3)]
    flame.all(".frame", "solve")[0].click()
    assert sorted(widths(flame)) == [("all", 1), ("main", 1), ("solve", 0.6), ("solve", 1)]
    flame.one(".flame button", "Zoom out").click()
    flame.one(".frame", "read").click()
    flame.one(".flame a", "Show its code").click()
    assert flame.is_in_view(flame.one(".function h3", "read"))
    assert not flame.all("img")


def test_a_search_of_the_flame_graph_counts_recursion_once(flame):
    flame.one(".flame [type=search]").send_keys("SOLVE")
    assert flame.texts(".frame.match") == ["solve", "solve"]
    assert flame.texts(".flame .found") == ["50.0% matches"]


def test_threads_and_streams_share_a_timeline_that_zooms(page):
    threads = [
        {"thread": 1, "start": 0.0, "end": 1.0, "what": "prepare", "state": "running"},
        {"thread": 1, "start": 1.0, "end": 4.0, "what": MARKUP, "state": "waiting"},
    ]
    streams = [{"stream": 7, "start": 1.0, "end": 3.0, "what": "gemm", "state": "kernel"}]
    common = {"kind": "timeline", "x": "start", "y": "end", "label": "what", "shade": "state"}
    charts = [common | {"table": name + "s", "series": name} for name in ("thread", "stream")]
    tables = loose_table("threads", threads), loose_table("streams", streams)
    shown = page(document(*tables, charts=charts))
    assert shown.texts(".lanes > span")[1:] == ["thread 1", "stream 7"]
    track = shown.one(".track", "gemm")
    whole = track.rect["width"]
    assert shown.one(".track i", "gemm").rect["width"] == pytest.approx(whole / 2, abs=2)
    drag = shown.pointer().move_to_element(track).click_and_hold().move_by_offset(whole / 8, 0)
    drag.release().perform()
    assert shown.one(".track i", "gemm").rect["width"] == pytest.approx(whole, abs=2)
    assert not shown.all(".track i", "prepare")
    shown.one(".timeline button", "Zoom out").click()
    assert shown.all(".track i", "prepare")


def crowded_roofline(names):
    points = [
        {"name": name, "x": 0.2 + i % 3 / 100, "y": 5e9 + i * 1e7, "level": "L2", "bound": "L2"}
        for i, name in enumerate(names)
    ]
    ceilings = [
        {"ceiling": "DRAM", "bytes_per_second": 4e10, "flops_per_second": None},
        {"ceiling": "L2", "bytes_per_second": 2e11, "flops_per_second": None},
        {"ceiling": "fp64 best", "bytes_per_second": None, "flops_per_second": 7e10},
        {"ceiling": "fp64 nearly", "bytes_per_second": None, "flops_per_second": 6.9e10},
    ]
    chart = {"kind": "roofline", "table": "points", "x": "x", "y": "y", "label": "name"}
    tables = loose_table("points", points), loose_table("ceilings", ceilings)
    return document(*tables, charts=[chart | {"guides": "ceilings", "series": "bound"}])


@pytest.mark.parametrize("width", [1280, 400])
def test_labels_of_a_crowd_neither_collide_nor_read_the_same(page, width):
    long = "CalcMonotonicQGradients{}ForElems(Domain&) [clone ._omp_fn.{}]"
    names = [long.format(middle, i) for middle in ("AtNodes", "OfNodes") for i in range(4)]
    names += ["void f<float>(int)", "void f<double>(int)", "twin", "twin"]
    shown = page(crowded_roofline(names), width=width)
    labels = shown.texts(".point .label")
    assert len(set(labels)) == len(names)
    assert all("(L2)" in label for label in labels)
    boxes = [label.rect for label in shown.all(".point .label") + shown.all(".label", "fp64")]
    for a, b in itertools.combinations(boxes, 2):
        across = min(a["x"] + a["width"], b["x"] + b["width"]) - max(a["x"], b["x"])
        down = min(a["y"] + a["height"], b["y"] + b["height"]) - max(a["y"], b["y"])
        assert min(across, down) <= 1, (a, b)


def test_before_and_after_share_a_roofline(page, products, result, tmp_path):
    faster = json.loads(json.dumps(products))
    for row in next(t for t in faster["tables"] if t["id"] == "roofline")["rows"]:
        row["flops_per_second"] = row["flops_per_second"] and 8 * row["flops_per_second"]
    paths = save(tmp_path / "before.json", products), save(tmp_path / "after.json", faster)
    shown = page(result("diff", *paths).json)
    before = shown.one(".point", "multiply before").find_element("css selector", "circle")
    after = shown.one(".point", "multiply after").find_element("css selector", "circle")
    assert after.rect["y"] < before.rect["y"]
    assert len(shown.all("svg .arrow")) == len(shown.all("svg .point")) / 2


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (400, "dark")])
def test_the_page_follows_the_window_and_its_colours(page, products, width, scheme):
    shown = page(products, width=width, scheme=scheme)
    assert shown.script("return document.documentElement.scrollWidth") <= width
    red = int(shown.script("return getComputedStyle(document.body).color.match(/\\d+/)[0]"))
    assert (red > 128) == (scheme == "dark")
    assert shown.all(".frame", "multiply") and shown.all(".track i")
