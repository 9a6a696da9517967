"""Dumps of fake drivers with known faults, and what `check` makes of a text."""

import json

from fake_devices import DEVICE_3_0, FOUNDING_DEVICE, PLATFORM, TAHITI
from fake_opencl import REFUSE, Drivers
from harness import HWASSAY, hwassay, need_program, run
from rule_cases import RICH, RICH_PLATFORM

FAULTS = {
    ("0:1", "query-must-answer"),
    ("0:1", "write-images-minimum"),
    ("0:1", "c-versions-required"),
    ("2:0", "linker-required"),
    ("2:0", "printf-buffer-minimum"),
    ("2:0", "half-width-without-fp16"),
    ("3", "platform-without-devices"),
}
FORMATS = {
    "human": ["clinfo"],
    "raw": ["clinfo", "--raw"],
    "json": ["clinfo", "--json"],
    "our-human": [HWASSAY, "as", "clinfo"],
    "our-raw": [HWASSAY, "as", "clinfo", "--raw"],
    "our-json": [HWASSAY, "as", "clinfo", "--json"],
    "result": [HWASSAY, "info", "-d", "all", "--format", "json"],
}


def dumper(folder):
    """Returns a function from a name in FORMATS to that dump of drivers with FAULTS."""
    faulty = {
        **DEVICE_3_0,
        "PIPE_MAX_PACKET_SIZE": REFUSE,
        "MAX_WRITE_IMAGE_ARGS": 32,
        "OPENCL_C_ALL_VERSIONS": DEVICE_3_0["OPENCL_C_ALL_VERSIONS"][1:],
    }
    drivers = Drivers(folder).add(
        "all",
        [PLATFORM, TAHITI, faulty],
        [RICH_PLATFORM, RICH],
        [PLATFORM, {**FOUNDING_DEVICE, "MAX_CLOCK_FREQUENCY": 9000}],
        [PLATFORM],
    )

    def made_by(name):
        program, *arguments = FORMATS[name]
        program = need_program(program) if program == "clinfo" else program
        return run(program, *arguments, env=drivers.env).stdout

    return made_by


def check(text, *options):
    process = hwassay("check", "-", "--format", "json", *options, input=text.encode(), text=False)
    assert process.returncode in (0, 1), process.stderr
    return json.loads(process.stdout)


def faults(document):
    """The fake can create no context, which clinfo shows as a kernel that can't be built."""
    found = {(f.get("subject"), f["id"]) for f in document["findings"]}
    return {fault for fault in found if fault[1] not in ("compiler-works", "dump-cut-off")}


def rows(document, table):
    return next(candidate["rows"] for candidate in document["tables"] if candidate["id"] == table)
