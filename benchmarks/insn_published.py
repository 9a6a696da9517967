"""Published instruction tables, and whether a row agrees. Their folder holds any of these:

insn-CORE.tsv        chosen rows
instlatx64/CORE.txt  a dump from github.com/InstLatx64/InstLatx64
uops/CORE.csv        uops.info, as github.com/ashvardanian/AssemblyStats exports it
"""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from common import Row

CORES = {
    "Zen 4": "zen4",
    "Zen 5": "zen5",
    "Skylake-SP": "skylakex",
    "Ice Lake-SP": "icelakex",
    "Golden Cove": "goldencove",
    "Sapphire Rapids": "goldencove",
    "Emerald Rapids": "goldencove",
}
ABSOLUTE_TOLERANCE = {"latency": 0.15, "rthroughput": 0.05}
RELATIVE_TOLERANCE = 0.05
SHORTEST_REAL_LATENCY = 0.75  # a dump gives an eliminated move the rate of its chain; we give 0
DUMP_ROW = re.compile(r"\s*(?:Inst)?\s*\d+ (.*?):\s*(?:\{(\w+)\})?\s*(.*?)\s+L:(.*)T:(.*)")

Key = tuple[str, str]
Published = dict[Key, dict[str, list[float]]]  # the least and the most of each quantity, or one


@dataclass(frozen=True)
class Check:
    form: str
    quantity: str
    ours: float | None
    published: list[float]
    holds: bool


def check(row: Row, quantity: str, published: list[float]) -> Check:
    """Where the time depends on the values, any figure in our range agrees."""
    most = row[f"{quantity}_cycles"]
    least = row[f"{quantity}_min_cycles"] if "by value" in (row["remark"] or "") else most
    slack = max(RELATIVE_TOLERANCE * published[-1], ABSOLUTE_TOLERANCE[quantity])
    holds = most is not None and least - slack <= published[-1] and published[0] <= most + slack
    return Check(row["form"], quantity, most, published, holds)


def read_chosen(path: Path) -> list[dict[str, str]]:
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return list(csv.DictReader(lines, delimiter="\t"))


def gate_checks(ours: dict[Key, Row], chosen: list[dict[str, str]]) -> list[list[Check]]:
    first_encoding = {form: row for (form, _), row in reversed(ours.items())}
    return [
        [check(first_encoding[row["form"]], "latency", [float(row["latency"])])]
        + [check(first_encoding[row["form"]], "rthroughput", [float(row["rthroughput"])])]
        for row in chosen
        if row["use"] == "gate"
    ]


def encoding_of(form: str, prefix: str | None, extension: str, ours: dict[Key, Row]) -> str:
    """Older dumps name an encoding only where the extension leaves a doubt."""
    if prefix in ("VEX", "EVEX"):
        return prefix.lower()
    choices = ["evex", "vex"] if extension.startswith("AVX512") else ["legacy", "vex", "evex"]
    return next((each for each in choices if (form, each) in ours), "")


def read_dump(path: Path, ours: dict[Key, Row]) -> Published:
    """A row repeats one register unless it numbers them apart, which matters for an idiom. Such a
    row has no throughput where it only repeats its latency: its uses form a chain."""
    plain: dict[Key, dict[str, float]] = {}
    numbered: dict[Key, dict[str, float]] = {}
    for line in path.read_text(errors="replace").splitlines():
        if not (match := DUMP_ROW.match(line)):
            continue
        extension, prefix, text, latency, throughput = match.groups()
        text = re.sub(r"\s*,\s*", ", ", text.lower()).replace(" im8", " imm8")
        text = re.sub(r"\[(m\d+)\]", r"\1", text).replace(" {k}", "{k}")
        form = re.sub(r"\b([xyz]?mm|k)\d\b", r"\1", re.sub(r"\br\d_", "r", text))
        figures = {
            quantity: float(found[1])
            for quantity, cell in (("latency", latency), ("rthroughput", throughput))
            if (found := re.search(r"=\s*([\d.]+)c", cell))
        }
        encoding = encoding_of(form, prefix, extension, ours)
        repeats = len(set(re.findall(r"(?:mm|\bk|\br(?=\d_))(\d)", text))) < 2
        if not repeats and abs(figures.get("rthroughput", 9) - figures.get("latency", 0)) < 0.05:
            del figures["rthroughput"]
        if figures.get("latency", 1) < SHORTEST_REAL_LATENCY:
            figures["latency"] = 0
        if repeats and (f"{form} (same register)", encoding) in ours:
            form += " (same register)"
        (plain if repeats else numbered).setdefault((form, encoding), figures)
    rows = (numbered | plain).items()
    return {key: {name: [value] for name, value in figures.items()} for key, figures in rows}


def read_uops(path: Path, ours: dict[Key, Row]) -> Published:
    """A latency is a range over the pairs of operands, flags included, or only an upper bound."""
    published: Published = {}
    for row in csv.DictReader(path.read_text().splitlines()):
        name, _, operands = row["instruction"].lower().rstrip(")").partition(" (")
        mnemonic, *variants = name.split("_")
        operands = re.sub(r"\bi(\d)", r"imm\1", operands).replace("r8l", "r8")
        operands = re.sub(r"^(\w+), k, ", r"\1{k}, ", operands)
        form = f"{'lock ' if 'lock' in variants else ''}{mnemonic} {operands}".strip()
        if "z" in variants or "sae" in variants or "er" in variants or not row["throughput"]:
            continue
        figures = {"rthroughput": [float(row["throughput"].rpartition("/")[2])]}
        bounds = [float(bound) for bound in re.findall(r"[\d.]+", row["latency"])]
        if bounds:
            figures["latency"] = [0 if row["latency"].startswith("≤") else bounds[0], bounds[-1]]
        published.setdefault((form, encoding_of(form, None, row["family"], ours)), figures)
    return published


def compare(ours: dict[Key, Row], table: Published, keys: Iterable[Key]) -> dict[Key, list[Check]]:
    """A figure that we don't claim to measure is not compared. A disturbed one is a miss."""
    return {
        key: [
            check(ours[key], quantity, published)
            for quantity, published in table[key].items()
            if ours[key][f"{quantity}_cycles"] is not None or "disturbed" in ours[key]["note"]
        ]
        for key in keys
        if key in table
    }
