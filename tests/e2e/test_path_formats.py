"""Call paths as folded stacks, and in the formats of pprof and speedscope."""

import gzip
import json
import re
from pathlib import Path

import pytest

from harness import assert_refused, hwassay, need_program, needs_x86, run

pytestmark = needs_x86

SUFFIXES = ["folded", "pb.gz", "speedscope.json"]
FOREIGN = {
    "folded": b"main;work 12\n",
    "pb.gz": gzip.compress(b"\x32\x00"),
    "speedscope.json": b'{"exporter": "py-spy@0.4", "profiles": []}',
}
SECONDS = {
    "main": 0.25,
    "main;solve": 1.5,
    "main;solve;[kernel: read]": 0.5,
    "main;a\\x3bb\n<c>": 1,
}


@pytest.fixture(scope="module")
def saved(report, program, tmp_path_factory):
    """A real result, with paths whose times are known."""
    document = report(program("sample/paths.c"), "light").json
    table = next(table for table in document["tables"] if table["id"] == "call_paths")
    blank = {column["name"]: None for column in table["columns"]}
    table["rows"] = [
        blank | {"path": path, "seconds": seconds, "thread_seconds": 2 * seconds}
        for path, seconds in SECONDS.items()
    ]
    table["rows"][1] |= {"file": "/src/solve.c", "line": 41}
    path = tmp_path_factory.mktemp("saved") / "saved.json"
    path.write_text(json.dumps(document))
    return path


def convert(saved, path):
    process = hwassay("show", saved, "-o", path)
    assert process.returncode == 0, process.stderr
    return path


def test_folded_stacks_are_one_a_line_in_microseconds(saved, tmp_path):
    assert convert(saved, tmp_path / "p.folded").read_text().splitlines() == [
        "main 250000",
        "main;a\\x3bb\\x0a<c> 1000000",
        "main;solve 1500000",
        "main;solve;[kernel: read] 500000",
        "[rounded off by hwassay] 1",
    ]


def test_flamegraph_draws_them(saved, tmp_path):
    script = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
    if not script.exists():
        pytest.skip("flamegraph.pl is not installed")
    picture = run(need_program("perl"), script, convert(saved, tmp_path / "p.folded")).stdout
    assert "<title>solve (2,000,000 samples, 61.54%)" in picture


def test_pprof_reads_times_names_and_lines(saved, tmp_path):
    pprof = (need_program("go"), "tool", "pprof", "-top", "-lines", "-unit=ms")
    path = convert(saved, tmp_path / "p.pb.gz")
    wall, threads = run(*pprof, path), run(*pprof, "-sample_index=threads", path)
    assert wall.returncode == 0 and not wall.stderr, wall.stderr
    assert re.search(r" 1500ms .* 2000ms .* solve /src/solve.c:41\n", wall.stdout)
    assert re.search(r" 3000ms .* 4000ms .* solve ", threads.stdout)
    assert "a;b" in wall.stdout


def test_speedscope_s_file_has_both_kinds_of_time(saved, tmp_path):
    file = json.loads(convert(saved, tmp_path / "p.speedscope.json").read_text())
    frames = file["shared"]["frames"]
    assert {"name": "solve", "file": "/src/solve.c", "line": 41} in frames
    for factor, profile in enumerate(file["profiles"], 1):
        stacks = [tuple(frames[i]["name"] for i in stack) for stack in profile["samples"]]
        weights = dict(zip(stacks, profile["weights"], strict=True))
        assert weights["main", "a;b\n<c>"] == factor
        assert weights["main", "solve", "[kernel: read]"] == 0.5 * factor
        assert profile["endValue"] == 3.25 * factor and profile["unit"] == "seconds"


def test_merged_ranks_are_written_once(saved, tmp_path):
    document = json.loads(saved.read_text())
    for rank in range(2):
        document["run"]["rank"] = rank
        (tmp_path / f"{rank}.json").write_text(json.dumps(document))
    shown = hwassay("show", *tmp_path.glob("*.json"), "--each", "--format", "folded").stdout
    assert len(re.findall(r"^main;solve \d+$", shown, re.MULTILINE)) == 1


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_our_file_is_replaced_and_another_tool_s_is_not(saved, tmp_path, suffix):
    path = tmp_path / f"p.{suffix}"
    convert(saved, path)
    convert(saved, path)
    path.write_bytes(FOREIGN[suffix])
    assert_refused(hwassay("show", saved, "-o", path), 2, "--force")
    assert path.read_bytes() == FOREIGN[suffix]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_result_without_paths_makes_no_empty_file(result, tmp_path, suffix):
    (tmp_path / "stat.json").write_text(json.dumps(result("stat", "--", "true").json))
    process = hwassay("show", tmp_path / "stat.json", "-o", tmp_path / f"p.{suffix}")
    assert_refused(process, 2, "this result has none")
    assert not (tmp_path / f"p.{suffix}").exists()
