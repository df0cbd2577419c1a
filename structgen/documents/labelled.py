"""Labelled rows: `{"id", "text", "expected"}`, the format of examples and of evaluation."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from structgen.errors import InputError


@dataclass(frozen=True)
class LabelledRow:
    id: str | int
    text: str
    expected: Any
    place: str  # for messages: the file and line, or the position in a list


def labelled_rows(rows: str | os.PathLike[str] | Iterable[Any]) -> Iterator[LabelledRow]:
    """From a JSON Lines file, or from such rows, or from pairs of a text and its value."""
    if isinstance(rows, str | os.PathLike):
        for number, line in enumerate(Path(rows).read_text("utf-8").splitlines(), 1):
            yield _row(json.loads(line), number, f"{rows}, line {number}")
        return
    for index, row in enumerate(rows):
        if isinstance(row, LabelledRow):
            yield row
            continue
        if isinstance(row, tuple | list) and len(row) == 2:
            row = {"text": row[0], "expected": row[1]}
        yield _row(row, index, f"Row {index}")


def _row(row: object, default_id: int, place: str) -> LabelledRow:
    if not (isinstance(row, Mapping) and isinstance(row.get("text"), str) and "expected" in row):
        raise InputError(f'{place} needs a "text" string and its "expected" value. Add them.')
    return LabelledRow(row.get("id", default_id), row["text"], row["expected"], place)
