"""Labelled rows with their texts, which may have to be read from the files that they name."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from structgen.documents.document import Document
from structgen.documents.formats.rows.fields import ID, TEXT, Row
from structgen.documents.labelled.header import EXPECTED, FILE, SOURCE
from structgen.documents.labelled.named_files import NamedFiles
from structgen.documents.labelled.statements import Reader, Statement
from structgen.documents.printed import PrintedPage
from structgen.documents.tables import Table
from structgen.errors import InputError
from structgen.schemas.schema import Schema
from structgen.schemas.spelling import admits

_log = logging.getLogger("structgen")


@dataclass(frozen=True)
class LabelledRow:
    id: str | int | float
    text: str
    expected: Any
    place: str  # for messages: the file and line, or the position in a list
    pages: tuple[int, ...] = ()  # where in the text each page starts, if it came from a file
    tables: tuple[Table, ...] | None = field(default=(), repr=False, compare=False)
    printed: tuple[PrintedPage, ...] = field(default=(), repr=False, compare=False)


def labelled_rows(
    rows: str | os.PathLike[str] | Iterable[Any], schema: Schema
) -> Iterator[LabelledRow]:
    """From a file or several, or from such rows, or from pairs of a text and its value.

    Rows may name files, so a server must pass on nothing but pairs of its clients' strings.
    """
    left_out: dict[str, list[str]] = {}
    for row in _rows(rows, schema):
        if isinstance(row, LabelledRow):
            yield row
        else:
            why = f"marked as not relevant, since {schema.name} cannot be null"
            why = "whose text is gone" if row.is_text_gone else why
            left_out.setdefault(why, []).append(row.row.place)
    for why, places in left_out.items():
        counted = f"{len(places):,} row{'s' * (len(places) > 1)}"
        _log.warning("Left out %s %s. The first: %s.", counted, why, places[0])


def _rows(
    rows: str | os.PathLike[str] | Iterable[Any], schema: Schema
) -> Iterator[LabelledRow | Statement]:
    def reader_in(folder: str) -> Reader[LabelledRow | Statement]:
        return Reader(schema, partial(_labelled, schema, NamedFiles(folder)))

    if isinstance(rows, str | os.PathLike):
        path = os.fspath(rows)
        yield from reader_in(os.path.dirname(path)).file(path)
        return
    if hasattr(rows, "columns"):
        raise InputError('The labelled rows are a data frame. Pass its .to_dict("records").')
    if isinstance(rows, Mapping) or not isinstance(rows, Iterable):
        raise InputError(f"The labelled rows are {rows!r:.40}. Pass a list of them, or a path.")
    reader = reader_in("")
    for index, row in enumerate(rows):
        if isinstance(row, tuple | list) and len(row) == 2:
            row = {FILE if isinstance(row[0], os.PathLike) else TEXT: row[0], EXPECTED: row[1]}
        if isinstance(row, LabelledRow):
            yield row
        elif isinstance(row, Mapping):
            yield reader.mapping(Row(index, f"Row {index}", row))
        elif isinstance(row, os.PathLike) or (isinstance(row, str) and _is_path(row)):
            yield from _rows(row, schema)
        else:
            raise InputError(
                f'Row {index} is {row!r:.40}. Use a (text, value) pair, {{"text", "expected"}}, '
                "or the path of a file of labels."
            )


def _is_path(text: str) -> bool:
    """Also of a missing file, whose error should not speak of pairs."""
    return text == "-" or os.path.exists(text) or os.path.splitext(text)[1][1:].isalpha()


def _labelled(schema: Schema, files: NamedFiles, stated: Statement) -> LabelledRow | Statement:
    """The statement itself, if its text is gone, or is one for which the schema has no value."""
    row = stated.row
    if stated.is_text_gone or not (stated.is_relevant or admits(schema.shape, None)):
        return stated
    if stated.is_unanswered:
        raise InputError(
            f'{row.place} has the status "failed" and no values. Fill them in, or leave the row '
            "out. If they are all rightly empty, clear the status."
        )
    own_id, text = row.id(ID), row.get(TEXT)
    named = next((name for name in (FILE, SOURCE) if row.get(name)), None)
    if named is None or (text.strip() if isinstance(text, str) else text is not None):
        if row.key(TEXT) is None:
            raise InputError(
                f'{row.place} has no "{TEXT}", and names no "{FILE}". Add one of them, or '
                "leave the row out."
            )
        document = Document(row.text(TEXT), id=row.number)
    elif named == SOURCE:
        document = files.source(row.text(SOURCE), own_id, stated.digest, row.place)
    else:
        document = files.file(row.get(FILE), row.place)
    known = (own_id, document.id, row.number)
    row_id = next(each for each in known if each is not None)
    return LabelledRow(
        row_id,
        document.text,
        stated.expected,
        row.place,
        document.pages,
        document.tables,
        document.printed,
    )
