"""`check FILE` and `info FILE`: every format, as people paste it."""

import json
import re
import textwrap
import time

import pytest

from dumps import FAULTS, FORMATS, check, dumper, faults, rows
from harness import FIXTURES, assert_refused, hwassay, need_shared

PASTES = {
    "as saved": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: re.sub(" {2,}", "\t", text),
    "squeezed": lambda text: re.sub("(?m)^ | $", "", re.sub("[ \t]+", " ", text)),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "coloured": lambda text: text.replace("OpenCL", "\x1b[01;31m\x1b[KOpenCL\x1b[m\x1b[K"),
    "from Markdown": lambda text: text.replace("_", "\\_"),
    "from HTML": lambda text: text.replace("  ", "&nbsp; ").replace("\n", "<br>\n"),
    "indented": lambda text: textwrap.indent(text, "    "),
    "quoted": lambda text: textwrap.indent(text, "> "),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "in a report": lambda text: (
        f'Name: my "bug\nVersion: 1.0 {{x}}\nLocal 5 users\n```\n$ clinfo\n{text}\n$ \n```\nThanks'
    ),
}


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    return dumper(tmp_path_factory.mktemp("vendors"))


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_same_findings_however_it_is_pasted(dump, name):
    text = dump(name)
    for paste, change in PASTES.items():
        assert faults(check(change(text))) == FAULTS, paste


@pytest.mark.parametrize("name", ["human", "raw", "json", "our-json"])
def test_each_format_gives_the_values_that_the_driver_did(dump, name):
    driver = {(r["device"], r["name"]): r for r in rows(json.loads(dump("result")), "properties")}
    read = [row for row in rows(check(dump(name)), "properties") if row["value"] is not None]
    assert len(read) > 400
    for row in read:
        if not row["unknown"]:
            assert row["value"] == driver[row["device"], row["name"]]["value"], row["name"]


@pytest.mark.parametrize("name", ["human", "raw", "json", "result"])
def test_a_cut_off_dump_keeps_what_is_there_and_invents_nothing(dump, name):
    text = dump(name)
    last_list = text.rindex("cl_khr_local_int32_base_atomics")
    assert faults(check(text[:last_list])) == FAULTS - {
        ("2:0", "half-width-without-fp16"),
        ("3", "platform-without-devices"),
    }
    within_number = check(text[: text.rindex("65536") + 3])
    assert ("2:0", "printf-buffer-minimum") not in faults(within_number)
    assert ("2:0", "linker-required") in faults(within_number)
    (outcome,) = (
        row["outcome"]
        for row in rows(within_number, "outcomes")
        if (row["device"], row["rule"]) == ("2:0", "printf-buffer-minimum")
    )
    assert outcome == "unknown"


def test_a_saved_result_gives_the_same_however_it_is_pasted_or_its_keys_ordered(dump):
    def info(text):
        return json.loads(hwassay("info", "-", "--format", "json", input=text).stdout)

    text = dump("result")
    saved = rows(json.loads(text), "properties")
    assert saved[0]["device"] == "cpu"
    reversed_keys = json.loads(text, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    for pasted in (PASTES["in a report"](text), json.dumps(reversed_keys)):
        assert rows(info(pasted), "properties") == saved
    assert "result-damaged" in [found["id"] for found in info(text[:-20])["findings"]]


def test_a_wrapped_list_of_extensions_is_joined_or_left_open(dump):
    text = dump("our-human")
    between_names = text.replace(" cl_khr_local", "\ncl_khr_local").replace("\n", "\r\n")
    assert faults(check(re.sub(r"\r\n(?=cl_\S+ +0x)", " ", between_names))) == FAULTS
    within_a_name = text.replace("_atomics cl_khr_fp64", "_atomics cl_khr_f\np64")
    assert faults(check(within_a_name)) == FAULTS - {("2:0", "half-width-without-fp16")}


def test_a_list_that_is_wrapped_without_end_is_read_only_so_far():
    document = check("Device Name x\nDevice Extensions cl_a\n" + f"cl_{'b' * 3000}\n" * 3000)
    (row,) = (r for r in rows(document, "properties") if r["name"] == "CL_DEVICE_EXTENSIONS")
    assert row["unknown"] == "the rest" and len(row["value"]) < 20_000


def test_an_excerpt_is_judged_only_as_far_as_it_goes():
    excerpt = "Device Name  X\nprintf() buffer size  65536 (64KiB)\nLinker Available  No\n"
    assert faults(check(excerpt)) == set()
    standing = "Device Version  OpenCL 1.2\nDevice Profile  FULL_PROFILE\n"
    assert faults(check(excerpt + standing)) == {
        ("0:0", "linker-required"),
        ("0:0", "printf-buffer-minimum"),
    }


def test_the_amd_sdk_format_is_read_with_tabs_or_without():
    text = (FIXTURES / "opencl" / "amd-sdk.txt").read_text()
    for paste, change in {**PASTES, "spaces": str.expandtabs}.items():
        document = check(change(text), "--cpu-clock", "3.7GHz")
        assert faults(document) == {
            ("0:0", "local-memory-minimum"),
            ("0:1", "clock-is-maximum"),
        }, paste
    values = {(row["device"], row["name"]): row["value"] for row in rows(document, "properties")}
    assert values["0:0", "CL_DEVICE_NAME"] == "Tahiti"
    assert values["0:0", "CL_DEVICE_VENDOR_ID"] == 0x1002
    assert values["0:0", "CL_DEVICE_MAX_WORK_ITEM_SIZES"] == "256 128 64"
    assert values["0:0", "CL_DEVICE_QUEUE_PROPERTIES"] == "CL_QUEUE_PROFILING_ENABLE"


def test_a_clock_is_held_against_the_one_in_the_name():
    text = "Device Name  i5 CPU @ 3.30GHz\nDevice Type  CPU\nDevice Version  OpenCL 1.2\n"
    assert faults(check(text + "Max clock frequency  800MHz\n")) == {("0:0", "clock-is-maximum")}
    assert faults(check(text + "Max clock frequency  3300MHz\n")) == set()


@pytest.mark.parametrize(
    ("content", "word"),
    [
        (b"", "not a dump"),
        (b"Name: a\nVersion: 2\nint 3\n", "not a dump"),
        (b'{"platforms": 3, "rows": [{"device": 1}]}', "not a dump"),
        (b"Number of platforms   0\n", "no platform"),
        ("Number of platforms 1\n".encode("utf-16"), "UTF-16"),
        (b"x" * (16 << 20) + b"x", "16 MiB"),
        (b"Device Name x\n" * 1025, "1024 devices"),
        (b'{"device":' * 200_000, "not a dump"),
        (b"max a\n" * 200_000, "not a dump"),
    ],
    ids=range(9),
)
def test_what_is_no_dump_is_refused_quickly(tmp_path, content, word):
    path = tmp_path / "file"
    path.write_bytes(content)
    started = time.monotonic()
    assert_refused(hwassay("check", path), 2, str(path), word)
    assert time.monotonic() - started < 20


NVIDIA_3_0 = "0:0 write-images-minimum, 0:0 cache-size-is-first-level"
H200 = f"0 query-must-answer, 0:0 query-must-answer, 0:0 extension-prerequisite, {NVIDIA_3_0}"

# Model-labelled, as SOURCES.tsv beside the dumps is. Each is the whole list, so no legal value that
# looks wrong may be reported.
PUBLIC = {
    "amd-app-loveland-vliw5.sdk.txt": "",
    "amd-app-spectre-kaveri.sdk.txt": "",
    "amd-rocm-rx6800xt.txt": "0:0 half-precision-minimum, 0:0 write-images-minimum, "
    "0:0 samplers-plausible, 0:0 pipe-packet-plausible, 0:0 cache-size-is-first-level",
    "apple-m4pro.txt": "0:0 double-width-without-fp64, 0:0 allocation-minimum, "
    "0:0 data-alignment-minimum, 0:0 vendor-id-range",
    "arm-mali-g610-pocl18.txt": "0:0 vendor-id-range",
    "intel-broadwell-two-drivers.txt": "0:0 query-must-answer, 0:0 double-width-without-fp64, "
    "0:0 half-width-with-fp16, 1:1 query-must-answer",
    "intel-fpga-embedded.txt": "1:0 double-width-without-fp64, 0:0 cache-plausible",
    "intel-haswell-gpu-cpu.txt": "",
    "local-nvidia-h200.json": H200,
    "local-nvidia-h200.raw.txt": H200,
    "local-pocl31.raw.txt": "0:0 feature-atomics, 0:0 spir-versions, 0:0 vendor-id-plausible",
    "mesa-clover-navi14.txt": "0:0 compiler-works, 0:0 timer-plausible, 1 platform-without-devices",
    "mesa-rusticl-adreno643.txt": "0:0 feature-version, 0:0 compute-units-plausible, "
    "1 platform-without-devices",
    "nvidia-940m.txt": "",
    "nvidia-rtx2080ti-multi.txt": ", ".join(
        f"0:0 query-must-answer, {NVIDIA_3_0}".replace("0:0", f"0:{card}") for card in range(10)
    ),
    "windows-gfx90c-rtx3050-intelcpu.sdk.txt": "1:0 write-images-minimum, "
    "1:0 extension-prerequisite, 0:0 pipe-packet-plausible, 0:0 cache-size-is-first-level, "
    "2:0 clock-plausible, 2:0 vendor-id-plausible",
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_dumps_give_their_known_findings_also_once_saved(name):
    text = need_shared(f"data/clinfo/{name}").read_text()
    document = check(text)
    found = {f"{f['subject']} {f['id']}" for f in document["findings"]}
    assert found == set(filter(None, PUBLIC[name].split(", ")))
    again = check(json.dumps(document))
    assert again["findings"] == document["findings"]
    assert rows(again, "outcomes") == rows(document, "outcomes")
