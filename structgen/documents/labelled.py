"""Labelled rows: `{"id", "text", "expected"}`, the format of examples and of evaluation."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from structgen.documents.formats.rows.fields import Row
from structgen.documents.formats.rows.json_files import jsonl_rows
from structgen.documents.formats.table import detect_format
from structgen.documents.io.files import open_file
from structgen.errors import InputError
from structgen.schemas.schema import Schema


@dataclass(frozen=True)
class LabelledRow:
    id: str | int | float
    text: str
    expected: Any
    place: str  # for messages: the file and line, or the position in a list
    pages: tuple[int, ...] = ()  # where in the text each page starts, if it came from a file


def labelled_rows(
    rows: str | os.PathLike[str] | Iterable[Any], schema: Schema
) -> Iterator[LabelledRow]:
    """From a file or several, or from such rows, or from pairs of a text and its value."""
    if isinstance(rows, str | os.PathLike):
        with open_file(os.fspath(rows)) as file:
            detect_format(file, "jsonl")
            yield from map(_labelled, jsonl_rows(file))
        return
    if isinstance(rows, Mapping) or not isinstance(rows, Iterable):
        raise InputError(f"The labelled rows are {rows!r:.40}. Pass a list of them, or a path.")
    for index, row in enumerate(rows):
        if isinstance(row, tuple | list) and len(row) == 2:
            row = {"text": row[0], "expected": row[1]}
        if isinstance(row, LabelledRow):
            yield row
        elif isinstance(row, os.PathLike) or (isinstance(row, str) and os.path.exists(row)):
            yield from labelled_rows(row, schema)
        elif isinstance(row, Mapping):
            yield _labelled(Row(index, f"Row {index}", row))
        else:
            raise InputError(
                f'Row {index} is {row!r:.40}. Use a (text, value) pair, or {{"text", "expected"}}.'
            )


def _labelled(row: Row) -> LabelledRow:
    text, own_id = row.text("text"), row.id("id")
    if row.key("expected") is None:
        raise InputError(f'{row.place} has no "expected" field. Add the right value for its text.')
    return LabelledRow(
        row.number if own_id is None else own_id, text, row.get("expected"), row.place
    )
