"""Reading saved results."""

import json

import pytest

from documents import bandwidth, document, save, table, value
from harness import FIXTURES, HWASSAY, SCHEMA, assert_refused, hwassay, need_program, run, validate

SAMPLE = document(bandwidth(L1=4.2e11, DRAM=4e10))


def test_standard_input_and_a_windows_copy_read_like_the_file(tmp_path):
    expected = hwassay("show", save(tmp_path / "in.json", SAMPLE)).stdout
    windows = "\ufeff" + json.dumps(SAMPLE, indent=2).replace("\n", "\r\n")
    assert "420 GB/s" in expected
    assert hwassay("show", "-", input=windows).stdout == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(SAMPLE)[:-20], "cut off"),
        (json.dumps(SAMPLE | {"schema": 2}), "upgrade hwassay"),
        (json.dumps(SAMPLE | {"tables": [{"id": "t"}]}), "lacks its id, columns or rows"),
        ("", "empty"),
        ("[1, 2]", "not a result"),
        ("table,device\n", "not JSON"),
        ("[" * 100_000, "depth"),
    ],
    ids=["cut", "newer", "malformed", "empty", "foreign", "csv", "deep"],
)
def test_an_unusable_file_is_named_with_the_cause(tmp_path, text, cause):
    (tmp_path / "in.json").write_text(text)
    assert_refused(hwassay("show", tmp_path / "in.json"), 2, "in.json", cause)


def test_a_missing_file_is_bad_input(tmp_path):
    assert_refused(hwassay("show", tmp_path / "absent.json"), 2, "absent.json", "No such file")
    assert_refused(hwassay("show"), 2, "FILE.json")


def test_the_schema_is_valid_and_refuses_a_wrong_document():
    jsonschema = pytest.importorskip("jsonschema")
    jsonschema.Draft202012Validator.check_schema(json.loads(SCHEMA.read_text()))
    saved = json.loads((FIXTURES / "schema1/bench.json").read_text())
    saved["tables"][0]["rows"][0]["source"] = "guessed"
    with pytest.raises(jsonschema.ValidationError):
        validate(saved)


ENVELOPE = '{"schema":1,"tool":{},"run":{},"tables":[{"id":"t","columns":[],"rows":[%s]}]}'
HUGE = {
    "numbers": lambda: "[" + "0," * 10**7 + "0]",
    "rows of numbers": lambda: ENVELOPE % ("0," * 10**7 + "0"),
    "empty rows": lambda: ENVELOPE % ("{}," * 2 * 10**6 + "{}"),
    "empty arrays": lambda: ENVELOPE % ("[[]]," * 10**6 + "[]"),
    "strings": lambda: ENVELOPE % ('"",' * 5 * 10**6 + '""'),
    "one wide row": lambda: ENVELOPE % json.dumps(dict.fromkeys(range(2 * 10**6), 0)),
    "another tool's": lambda: "[" + '{"ph":"X","ts":1,"dur":2,"name":"a"},' * 500_000 + "0]",
}


@pytest.mark.parametrize("shape", HUGE)
def test_huge_json_is_refused_before_it_is_parsed(tmp_path, shape):
    (path := tmp_path / "in.json").write_text(HUGE[shape]())
    small = save(tmp_path / "small.json", SAMPLE)
    confined = (need_program("prlimit"), f"--data={128 << 20}", HWASSAY)
    for command in (
        ("show", path),
        ("show", small, path),
        ("diff", small, path),
        ("report", "--limits-from", path),
        ("show", small, "-o", path),
    ):
        assert_refused(run(*confined, *command), 2, "in.json")


def test_a_small_file_cannot_stand_for_a_huge_table(tmp_path):
    wide = table("t", [value(f"c{n}") for n in range(1000)], [{}] * 20_000)
    assert_refused(hwassay("show", save(tmp_path / "in.json", document(wide))), 2, "cells")


def test_punctuation_in_text_counts_for_nothing(tmp_path):
    content = document(summary=['\\"' + "[0,{" * 400_000])
    path = save(tmp_path / "in.json", content)
    assert (
        json.loads(hwassay("show", path, "--format=json").stdout)["summary"] == content["summary"]
    )


@pytest.mark.parametrize("start", ['{"schema":1,"x":[', '{"platforms":[{"CL_PLATFORM_NAME":['])
def test_huge_json_in_a_dump_is_passed_over_unparsed(tmp_path, start):
    (path := tmp_path / "in.json").write_text(start + "{}," * 2 * 10**6 + "{}]}]}")
    process = run(need_program("prlimit"), f"--data={256 << 20}", HWASSAY, "check", path)
    assert_refused(process, 2, "not a dump")
