"""`check FILE`: a dump that was filtered, wrapped, cut or prefixed accuses no driver."""

import re
import subprocess
import textwrap

import pytest

from dumps import FAULTS, check, dumper, faults, rows
from fake_devices import DEVICE_3_0, PLATFORM, TAHITI, extended
from fake_opencl import Drivers
from harness import FIXTURES, assert_refused, hwassay, need_program, run

LINE_FORMATS = ["human", "raw"]
EVERY_FORMAT = [*LINE_FORMATS, "json", "result"]
WRAPPERS = [
    *(f"fold -w {width}" for width in (60, 72, 80, 120, 131)),
    *(f"fold -s -w {width}" for width in (72, 80, 120)),
    "fold -w 80 | sed 's/ *$//'",
    "fold -w 100 | sed 's/^/> /'",
    "fmt -s -w 80",
    "fmt -w 75",
    "tr -s ' \\n' ' '; echo",
]
PREFIXES = [
    "0: ",
    "[1,0]<stdout>:",
    "node-07.cluster: ",
    "web_1  | ",
    "2026-01-01T10:00:{second:02}.{line:03}Z ",
    "Jan 01 10:00:{second:02} gpu1 clinfo[12]: ",
    "[{line}.{second:03}] ",
    "{line:6}\t",
    "{line}:",
    "# ",
]
FILTERS = [
    "grep Device",
    "grep -i device",
    "grep -E 'Device|Platform'",
    "grep -E 'Device|atomics|Compiler'",
    "grep -E 'Version|Profile|Available|features|fp64|all versions'",
    "grep -E 'Version|Ext|Half|Round'",
    "grep -A3 Device",
    "grep -v Name",
    "grep -v '^          '",
    "fold -w 120 | grep Device",
    *(f"cut -c1-{width}" for width in (56, 64, 80, 100, 120, 157)),
    "sed -E 's/^(.{90}).+/\\1.../'",
    "sed -E 's/^(.{139}).+/\\1>/'",
    "sed -E 's/(cl_khr_[a-z0-9_]+ ){3}/... /'",
    "sed -E 's/(cl_[a-z0-9_]+ )cl_.*/\\1(truncated)/'",
    *(f"tail -n {count}" for count in (150, 330, 500)),
    *(f"fold -s -w 100 | head -n {count}" for count in (180, 330)),
]


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    return dumper(tmp_path_factory.mktemp("vendors"))


def through(command, text):
    return subprocess.run(command, shell=True, input=text, text=True, capture_output=True).stdout


def accusations(document):
    """Without the subjects, whose numbers an excerpt can't know."""
    return {rule for _, rule in faults(document)}


def values(document):
    found = rows(document, "properties")
    return {(r["device"], r["name"]): (str(r["value"]).split(), r["unknown"]) for r in found}


def devices(document):
    return [row["device"] for row in rows(document, "checks") if ":" in row["device"]]


def causes(document):
    return " ".join(f["message"] for f in document["findings"] if f["id"] == "dump-cut-off")


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_a_wrapped_dump_reads_as_it_did_before(dump, name):
    text = dump(name) + "\n"
    whole = values(check(text))
    for wrapper in WRAPPERS:
        document = check(through(wrapper, text))
        assert faults(document) == FAULTS, wrapper
        assert name == "result" or values(document) == whole, wrapper


@pytest.mark.parametrize("name", [*EVERY_FORMAT, "sdk"])
def test_lines_behind_a_prefix_read_like_clean_ones(dump, name):
    text = (FIXTURES / "opencl" / "amd-sdk.txt").read_text() if name == "sdk" else dump(name)
    whole = check(text)
    for prefix in PREFIXES:
        document = check(
            "".join(
                f"{prefix.format(line=number, second=number // 9 % 60)}{line}\n"
                for number, line in enumerate(text.splitlines(), 1)
            )
        )
        assert document["findings"] == whole["findings"], prefix
        assert values(document) == values(whole), prefix


def test_the_mixed_lines_of_several_ranks_are_parted(dump):
    text = dump("human")
    mixed = "".join(f"{rank:2}: {line}\n" for line in text.splitlines() for rank in (10, 9))
    assert check(mixed)["findings"] == check(text + text)["findings"]
    assert len(faults(check(mixed))) == 2 * len(FAULTS)


@pytest.mark.parametrize("name", LINE_FORMATS)
def test_no_filter_adds_a_finding_or_a_device(dump, name):
    text = dump(name)
    whole = check(text)
    for command in FILTERS:
        shown = through(command, text)
        if "Device" in shown or "CL_DEVICE" in shown:
            document = check(shown)
            assert accusations(document) <= accusations(whole), command
            assert len(devices(document)) <= len(devices(whole)), command


@pytest.mark.parametrize("mark", ["...", "[…]", "<snip>", "(12 lines omitted)", "--"])
def test_no_elision_adds_a_finding(dump, mark):
    lines = dump("human").splitlines(keepends=True)
    true_rules = {rule for _, rule in FAULTS}
    for start in range(len(mark), len(lines), 47):
        for count in (2, 130):
            text = "".join([*lines[:start], mark + "\n", *lines[start + count :]])
            assert accusations(check(text)) <= true_rules, (start, count)


def test_an_elision_in_a_list_may_hide_the_start_of_another_platform(tmp_path):
    platform = extended(PLATFORM, "cl_khr_fp16")
    device = extended(DEVICE_3_0, "cl_khr_fp16")
    drivers = Drivers(tmp_path).add("two", [platform, device], [PLATFORM, TAHITI])
    whole = run(need_program("clinfo"), env=drivers.env).stdout
    start = whole.index("\n", whole.index("Device Extensions with Version"))
    elided = f"{whole[:start]}\n...\n  {whole[whole.index('Max work group size', start):]}"
    assert accusations(check(elided)) <= accusations(check(whole))
    assert "0:1" not in devices(check(elided))


def test_a_size_after_an_elision_does_not_lengthen_the_list_before_it():
    sizes = "".join(f"Max work items[{index}]: 256\n" for index in range(3))
    start = "Device Type: CL_DEVICE_TYPE_GPU\nMax work items dimensions: 3\n"
    document = check(f"{start}{sizes}Max work group size: 256\n...\nMax work items[2]: 1024\n")
    assert values(document)["0:0", "CL_DEVICE_MAX_WORK_ITEM_SIZES"] == (["256"] * 3, None)


def test_grep_keeps_the_devices_and_says_why_lists_are_incomplete(dump):
    text = dump("human") + (
        "  clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, ...)   Success [EX]\n"
        "    Device Name                                   Tahiti\n"
    )
    for pattern in ("Device", "'Device Name'"):
        assert len(devices(check(through(f"grep {pattern}", text)))) == 4
    document = check(through("grep Device", text))
    assert values(document)["0:1", "CL_DEVICE_OPENCL_C_FEATURES"][1] == "the rest"
    assert re.search("grep.*CL_DEVICE_OPENCL_C_FEATURES", causes(document))


@pytest.mark.parametrize(
    "end", [" ...", " cl_khr_gl...", " …", " [snip]", " etc.", " (+12 more)", " cl_khr_byte_addr"]
)
def test_a_list_that_is_cut_proves_only_what_it_has(end):
    excerpt = textwrap.dedent("""\
        Device Name        X
        Device Version     OpenCL 1.2
        Device Profile     FULL_PROFILE
        Linker Available   No
        Device Extensions  cl_khr_fp64 cl_khr_icd{}
        """)
    assert accusations(check(excerpt.format(""))) == {"linker-required", "extensions-of-1-1"}
    document = check(excerpt.format(end))
    assert accusations(document) == {"linker-required"}
    listed = values(document)["0:0", "CL_DEVICE_EXTENSIONS"]
    assert listed == (["cl_khr_fp64", "cl_khr_icd"], "the rest")
    assert "CL_DEVICE_EXTENSIONS" in causes(document)


@pytest.mark.parametrize("options", [[], ["--raw"]])
@pytest.mark.parametrize("device", [TAHITI, DEVICE_3_0], ids=["1.2", "3.0"])
def test_a_cut_between_two_extensions_accuses_no_driver(device, options, tmp_path):
    drivers = Drivers(tmp_path).add("one", [PLATFORM, device])
    whole = run(need_program("clinfo"), *options, env=drivers.env).stdout
    lines = whole.splitlines()
    listed = next(line for line in lines if re.search(r"device.extensions +cl_", line, re.I))
    widths = [found.start() for found in re.finditer(r"\b cl_", listed)]
    assert len(widths) > 3 and "cut" not in causes(check(whole))
    for width in widths:
        cut = "".join(f"{line[:width]}\n" for line in lines)
        assert accusations(check(cut)) <= accusations(check(whole)), width


def test_an_extension_that_the_widest_line_really_lacks_is_still_a_fault(tmp_path):
    listed = TAHITI["EXTENSIONS"].replace("cl_khr_byte_addressable_store ", "")
    drivers = Drivers(tmp_path).add("one", [PLATFORM, {**TAHITI, "EXTENSIONS": listed}])
    whole = run(need_program("clinfo"), env=drivers.env).stdout
    assert "extensions-of-1-1" in accusations(check(whole))


def test_an_elision_in_json_leaves_a_list_and_the_count_of_devices_unknown():
    device = '{"CL_DEVICE_VERSION": "OpenCL 1.2 ", "CL_DEVICE_EXTENSIONS": "cl_khr_icd ..."}'
    for online in (device, "..."):
        text = '{"platforms": [{"CL_PLATFORM_NAME": "X"}], "devices": [{"online": [%]}]}'
        assert accusations(check(text.replace("%", online))) == set()


@pytest.mark.parametrize("options", [[], ["--raw"]])
def test_the_list_of_names_is_called_too_short(options, tmp_path):
    drivers = Drivers(tmp_path).add("one", [PLATFORM, TAHITI])
    listing = run(need_program("clinfo"), "-l", *options, env=drivers.env).stdout
    assert_refused(hwassay("check", "-", input=listing), 2, "clinfo -l", "too short")
