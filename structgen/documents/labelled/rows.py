"""A row gives a text or names a file, and has its value whole or with a cell for each field."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from structgen.documents.document import Document
from structgen.documents.formats.rows.fields import ID, TEXT, Row, listed
from structgen.documents.formats.rows.json_files import jsonl_rows
from structgen.documents.formats.table import FORMATS, detect_format
from structgen.documents.io.files import open_file
from structgen.documents.labelled.grids import Grid, grids
from structgen.documents.labelled.header import EXPECTED, FILE, SOURCE, Fields, Header
from structgen.documents.labelled.named_files import NamedFiles
from structgen.documents.printed import PrintedPage
from structgen.documents.tables import Table
from structgen.errors import InputError
from structgen.schemas.schema import Schema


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
    if isinstance(rows, str | os.PathLike):
        path = os.fspath(rows)
        yield from _Reader(schema, os.path.dirname(path)).file(path)
        return
    if hasattr(rows, "columns"):
        raise InputError('The labelled rows are a data frame. Pass its .to_dict("records").')
    if isinstance(rows, Mapping) or not isinstance(rows, Iterable):
        raise InputError(f"The labelled rows are {rows!r:.40}. Pass a list of them, or a path.")
    reader = _Reader(schema, "")
    for index, row in enumerate(rows):
        if isinstance(row, tuple | list) and len(row) == 2:
            row = {FILE if isinstance(row[0], os.PathLike) else TEXT: row[0], EXPECTED: row[1]}
        if isinstance(row, LabelledRow):
            yield row
        elif isinstance(row, Mapping):
            yield reader.mapping(Row(index, f"Row {index}", row))
        elif isinstance(row, os.PathLike) or (isinstance(row, str) and _is_path(row)):
            yield from labelled_rows(row, schema)
        else:
            raise InputError(
                f'Row {index} is {row!r:.40}. Use a (text, value) pair, {{"text", "expected"}}, '
                "or the path of a file of labels."
            )


def _is_path(text: str) -> bool:
    """Also of a missing file, whose error should not speak of pairs."""
    return text == "-" or os.path.exists(text) or os.path.splitext(text)[1][1:].isalpha()


class _Reader:
    def __init__(self, schema: Schema, folder: str) -> None:
        self._schema = schema
        self._files = NamedFiles(folder)
        self._headers: dict[tuple[str, ...], Header] = {}  # of the mappings with a key per field

    @cached_property
    def _fields(self) -> Fields:
        return Fields(self._schema)

    def file(self, path: str) -> Iterator[LabelledRow]:
        with open_file(path) as file:
            form = detect_format(file, None, expects_rows=True)
            if not FORMATS[form].is_text and not FORMATS[form].has_rows:
                raise InputError(
                    f"{file.name} is {FORMATS[form].kind}, not a file of labels. Name it in the "
                    '"file" column of a table that has its values.'
                )
            if FORMATS[form].is_text and (form in ("json", "jsonl") or file.start.startswith("{")):
                yield from map(self.mapping, jsonl_rows(file))
                return
            for grid in grids(file, form, self._fields):
                yield from self._table(grid)

    def mapping(self, row: Row) -> LabelledRow:
        if row.error is not None:
            raise InputError(row.error)
        if row.key(EXPECTED) is not None:
            return self._labelled(row, row.get(EXPECTED))
        if not self._fields.named_in(names := tuple(map(str, row.fields))):
            raise InputError(
                f'{row.place} has no "{EXPECTED}" field. Add the right value for its text.'
            )
        if names not in self._headers:
            self._headers[names] = Header(row.place, names, self._fields, noun="key")
        return self._of_cells(self._headers[names], row, list(row.fields.values()))

    def _table(self, grid: Grid) -> Iterator[LabelledRow]:
        header = Header(grid.header_place, grid.names, self._fields, grid.dialect)
        faults = []
        for line in grid.lines:
            row = Row(line.number, f"{grid.name}, {grid.unit} {line.number}", {})
            cells = list(line.cells)
            if (at := header.text_column) is not None and at < len(line.formats):
                cells[at] = line.shown(at) or cells[at]  # as `extract` would give it to the model
            try:
                if line.error is not None:
                    raise InputError(f"{row.place} {line.error}")
                yield self._of_cells(header, row, cells)
            except InputError as fault:
                faults.append((line.number, fault))
        if faults:
            (_, first), *others = faults
            numbers = listed(number for number, _ in others)
            more = f" Faults follow in {grid.unit}{'s' * (len(others) > 1)} {numbers}."
            raise InputError(f"{first}{more * bool(others)}")

    def _of_cells(self, header: Header, row: Row, cells: list[object]) -> LabelledRow:
        row = replace(row, fields=header.own_cells(cells, row.place))
        return self._labelled(row, header.value(cells, row.place))

    def _labelled(self, row: Row, expected: object) -> LabelledRow:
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
            document = self._files.source(row.text(SOURCE), own_id, row.place)
        else:
            document = self._files.file(row.get(FILE), row.place)
        known = (own_id, document.id, row.number)
        row_id = next(each for each in known if each is not None)
        return LabelledRow(
            row_id,
            document.text,
            expected,
            row.place,
            document.pages,
            document.tables,
            document.printed,
        )
