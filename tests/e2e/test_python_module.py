"""The Python module: its regions under hwassay and outside it, and its reader of results."""

import importlib
import json
import sys

import pytest

from documents import bandwidth, document, save
from harness import BUILD, FIXTURES, PROGRAMS, ROOT, needs_x86, run

MARKED = (sys.executable, "-B", PROGRAMS / "python/marked.py")
FROM_CHECKOUT = {"PYTHONPATH": ROOT / "python", "LD_LIBRARY_PATH": BUILD / "lib"}
PRODUCTS = 200_000

pytestmark = pytest.mark.skipif(not (ROOT / "python").exists(), reason="not a checkout")


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "python")
    return importlib.import_module("hwassay")


@needs_x86
def test_regions_are_counted_in_blocks_decorators_threads_and_failures(result):
    counted = result("stat", "-m", "--", *MARKED, env=FROM_CHECKOUT)
    assert counted.process.stdout == "2\n"
    assert (counted.metric("calls", "step"), counted.metric("threads", "step")) == (2, 2)
    assert counted.metric("flops_dp", "step") == pytest.approx(2 * PRODUCTS, rel=0.001)
    assert counted.metric("calls", "fails") == 1
    assert counted.metric("calls", "décorée") == 3
    assert counted.findings == []


def test_outside_hwassay_regions_do_nothing():
    process = run(*MARKED, env=FROM_CHECKOUT)
    assert (process.returncode, process.stdout, process.stderr) == (0, "2\n", "")


@pytest.mark.parametrize("name", ["", "a\0b", "é" * 512])
def test_a_name_that_the_library_would_drop_or_cut_is_refused(module, name):
    with pytest.raises(ValueError, match="1 to 1023 bytes"):
        module.region(name)


def test_a_decorator_that_would_measure_nothing_is_refused(module):
    def generator():
        yield

    async def coroutine():
        pass

    with pytest.raises(TypeError, match="needs a name"):
        module.region(generator)
    for function in (generator, coroutine):
        with pytest.raises(TypeError, match="inside it"):
            module.region("step")(function)


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("schema1/*.json")), ids=lambda path: path.stem
)
def test_released_results_load_as_flat_rows(module, path):
    saved, loaded = json.loads(path.read_text()), module.load(path)
    assert dict(loaded) == {table["id"]: table["rows"] for table in saved["tables"]}
    assert loaded.findings == saved["findings"]
    cells = [cell for rows in loaded.values() for row in rows for cell in row.values()]
    assert not any(isinstance(cell, (list, dict)) for cell in cells)


def test_a_missing_value_stays_none_and_a_missing_table_names_the_others(module, tmp_path):
    loaded = module.load(save(tmp_path / "a.json", document(bandwidth(L1=1e11, DRAM=None))))
    assert [row["bytes_per_second"] for row in loaded["bandwidth"]] == [1e11, None]
    assert "roofline" not in loaded
    with pytest.raises(KeyError, match="it has: bandwidth"):
        loaded["roofline"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("table,device\nbandwidth,cpu\n", "not a whole hwassay result"),
        ('{"schema": 1, "tables": [', "not a whole hwassay result"),
        ("[1, 2]", "not a whole hwassay result"),
        pytest.param("[" * 100_000, "not a whole hwassay result", id="deep"),
        ('{"schema": 2}', "needs a newer hwassay"),
    ],
)
def test_another_file_is_refused_with_the_cause(module, tmp_path, content, cause):
    (tmp_path / "other").write_text(content)
    with pytest.raises(ValueError, match=cause):
        module.load(tmp_path / "other")
