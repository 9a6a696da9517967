"""Instruction tables: size, speed, and agreement with published ones and with themselves.

Usage: insn.py [--references FOLDER] [--misses] [--save FOLDER]

insn_published.py says what FOLDER holds.
"""

import argparse
import json
import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from common import Result, Row, Scoreboard, hwassay, running
from insn_published import (
    ABSOLUTE_TOLERANCE,
    CORES,
    Check,
    Key,
    compare,
    gate_checks,
    read_chosen,
    read_dump,
    read_uops,
)


def by_key(result: Result) -> dict[Key, Row]:
    return {(row["form"], row["encoding"]): row for row in result.rows("instructions")}


def repeat_checks(first: dict[Key, Row], second: dict[Key, Row]) -> list[list[Check]]:
    checks = []
    for key, row in first.items():
        for quantity in ABSOLUTE_TOLERANCE:
            one, other = row[f"{quantity}_cycles"], second[key][f"{quantity}_cycles"]
            if one is None and other is None and "disturbed" not in row["note"]:
                continue
            holds = one is not None and other is not None and abs(one - other) <= 0.02 * one
            checks.append([Check(key[0], quantity, other, [one or 0], holds)])
    return checks


@contextmanager
def cpu_hog() -> Iterator[None]:
    """On the CPU where insn starts."""
    with running(sys.executable, "-c", "while True: pass") as hog:
        os.sched_setaffinity(hog.pid, {min(os.sched_getaffinity(0))})
        yield


def agrees(row: list[Check]) -> bool:
    return all(each.holds for each in row)


@dataclass
class Judge:
    board: Scoreboard
    show_misses: bool

    def share(self, name: str, rows: Collection[list[Check]], at_least: float | None) -> None:
        agreeing = sum(map(agrees, rows))
        detail = f"{agreeing} of {len(rows)}"
        self.board.figure(name, agreeing / len(rows), at_least=at_least, detail=detail)
        for each in (each for row in rows for each in row if self.show_misses and not each.holds):
            print(f"    {each.form:<44} {each.quantity:<12} {each.ours} against {each.published}")


def judge_references(judge: Judge, result: Result, folder: Path) -> None:
    cpu = result.document["run"]["conditions"]["cpu"]
    core = next((name for label, name in CORES.items() if f"({label})" in cpu), None)
    if not core:
        print(f"no published table for {cpu}")
        return
    ours = by_key(result)
    chosen_path = folder / f"insn-{core}.tsv"
    chosen = read_chosen(chosen_path) if chosen_path.exists() else []
    if chosen:
        judge.share("gate rows within tolerance", gate_checks(ours, chosen), 0.95)
    listed = {row["form"] for row in chosen}
    common = [(row["form"], row["encoding"]) for row in hwassay("insn", "--list").rows("forms")]
    unlisted = [key for key in common if key[0] not in listed]
    best: dict[Key, list[Check]] = {}
    for name, path, read in [
        ("InstLatx64", folder / "instlatx64" / f"{core}.txt", read_dump),
        ("uops.info", folder / "uops" / f"{core}.csv", read_uops),
    ]:
        if not path.exists():
            print(f"there is no {path}")
            continue
        table = read(path, ours)
        compared = compare(ours, table, unlisted)
        judge.share(f"other common forms, {name}", compared.values(), None)
        judge.share(f"all forms, {name}", compare(ours, table, ours).values(), None)
        best |= {key: row for key, row in compared.items() if key not in best or agrees(row)}
    if best:
        judge.share("other common forms, either table", best.values(), 0.95)


def measure(name: str, folder: Path | None) -> Result:
    result = hwassay("insn", "--all")
    if folder:
        (folder / f"{name}.json").write_text(json.dumps(result.document))
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--references", type=Path, help="a folder of published tables")
    parser.add_argument("--misses", action="store_true", help="print each figure that disagrees")
    parser.add_argument("--save", type=Path, help="keep the three results in this folder")
    options = parser.parse_args()
    board = Scoreboard()
    judge = Judge(board, options.misses)

    first = measure("first", options.save)
    rows = [row for row in first.rows("instructions") if row["rthroughput_cycles"] is not None]
    memory = sum(bool(re.search(r" v?m\d", row["form"])) for row in rows)
    print(first.document["run"]["conditions"]["cpu"])
    board.figure("register forms with a figure", len(rows) - memory, at_least=2500)
    board.figure("memory forms with a figure", memory, at_least=1000)
    board.figure("seconds for all of them", first.run.seconds, at_most=30)
    if options.references:
        judge_references(judge, first, options.references)

    second = measure("second", options.save)
    judge.share(
        "values within 2% in a second run", repeat_checks(by_key(first), by_key(second)), 0.98
    )
    # A short run gives a core no time to adapt its voltage and clock unasked.
    short = by_key(hwassay("insn", "vaddp?", "vmulp?", "vfmadd231p?"))
    judge.share("values within 2% in a short run", repeat_checks(short, by_key(first)), 0.98)
    with cpu_hog():
        hogged = measure("hogged", options.save)
    judge.share(
        "values within 2% beside a CPU hog", repeat_checks(by_key(first), by_key(hogged)), 0.98
    )
    board.figure("seconds beside a CPU hog", hogged.run.seconds)
    return board.status()


if __name__ == "__main__":
    sys.exit(main())
