"""Reads a result that hwassay saved as JSON."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

Row = dict[str, Any]

NEWEST_SCHEMA = 1


class Result(Mapping[str, list[Row]]):
    """Maps each table's id to its rows, so `pandas.DataFrame(result["roofline"])` works.

    A row has a cell for every column, in base units. A value that could not be had is None, and
    the row's `note` says why.
    """

    def __init__(self, document: dict[str, Any]) -> None:
        self.document = document
        self.summary: list[str] = document.get("summary", [])
        self.findings: list[Row] = document["findings"]
        self._rows: dict[str, list[Row]] = {
            table["id"]: table["rows"] for table in document["tables"]
        }

    def __getitem__(self, table: str) -> list[Row]:
        if table not in self._rows:
            raise KeyError(f"this result has no table {table}; it has: {', '.join(self)}")
        return self._rows[table]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<hwassay result with the tables {', '.join(self)}>"


def load(path: str | os.PathLike[str]) -> Result:
    """Reads what `hwassay COMMAND -o FILE.json` wrote. Raises ValueError for any other file."""
    content = Path(path).read_bytes()
    try:
        document = json.loads(content)
        if document["schema"] <= NEWEST_SCHEMA:
            return Result(document)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ValueError(
            f"{path} is not a whole hwassay result; save one with -o FILE.json"
        ) from error
    raise ValueError(f"{path} has schema {document['schema']}, which needs a newer hwassay")
