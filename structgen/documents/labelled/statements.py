"""What a row of labels states, whole or with a cell for each field. No document is opened."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from structgen.documents.formats.rows.fields import Row, listed, plain_name
from structgen.documents.formats.rows.json_files import jsonl_rows
from structgen.documents.formats.table import FORMATS, detect_format
from structgen.documents.io.files import open_file
from structgen.documents.labelled.cells import Cell, is_empty, typed
from structgen.documents.labelled.grids import Grid, grids
from structgen.documents.labelled.header import DIGEST, EXPECTED, RELEVANT, REVIEW, Fields, Header
from structgen.documents.labelled.scalars import Dialect
from structgen.documents.writers.columns import NOT_RELEVANT, NOT_REVIEWED
from structgen.errors import InputError
from structgen.schemas.schema import Schema
from structgen.schemas.shape import BOOLEAN

T = TypeVar("T")

_DIGEST = re.compile("[0-9a-f]{16}")


@dataclass(frozen=True)
class Statement:
    row: Row  # has what tells its document: an id, a text, a file or a source
    expected: Any
    is_relevant: bool = True
    is_from_cells: bool = False  # which keep less than JSON does, such as spaces around a text
    is_reviewed: bool = True  # not if it is a row of an export that still says otherwise
    is_unanswered: bool = False  # a failed row of results, which nobody has filled in

    @property
    def is_text_gone(self) -> bool:
        """The review page says so of a correction that has outlived its document."""
        return self.row.get("text_is_gone") is True

    @property
    def digest(self) -> str | None:
        """None also for one that a spreadsheet took for a number, and so changed."""
        digest = self.row.get(DIGEST)
        return digest if isinstance(digest, str) and _DIGEST.fullmatch(digest) else None


class Reader(Generic[T]):
    """Gives what `use` makes of each statement, so that its faults are listed with a table's."""

    def __init__(
        self, schema: Schema, use: Callable[[Statement], T], *, needs_text: bool = True
    ) -> None:
        self._schema, self._use, self._needs_text = schema, use, needs_text
        self._headers: dict[tuple[str, ...], Header] = {}  # of the mappings with a key per field

    @cached_property
    def _fields(self) -> Fields:
        return Fields(self._schema)

    def file(self, path: str) -> Iterator[T]:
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

    def mapping(self, row: Row) -> T:
        if row.error is not None:
            raise InputError(row.error)
        if row.key(EXPECTED) is not None:
            expected = row.get(EXPECTED)
            return self._use(Statement(row, expected, _is_relevant(row, expected is not None)))
        if not self._fields.named_in(names := tuple(map(str, row.fields))):
            raise InputError(
                f'{row.place} has no "{EXPECTED}" field. Add the right value for its text.'
            )
        if names not in self._headers:
            self._headers[names] = Header(
                row.place, names, self._fields, noun="key", needs_text=self._needs_text
            )
        return self._of_cells(self._headers[names], row, list(row.fields.values()))

    def _table(self, grid: Grid) -> Iterator[T]:
        header = Header(
            grid.header_place, grid.names, self._fields, grid.dialect, needs_text=self._needs_text
        )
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

    def _of_cells(self, header: Header, row: Row, cells: list[object]) -> T:
        row = replace(row, fields=header.own_cells(cells, row.place))
        has_values = header.has_values(cells)
        is_relevant = _is_relevant(row, has_values)
        is_unanswered = is_relevant and not has_values and header.has_failed(cells)
        expected = header.value(cells, row.place) if is_relevant and not is_unanswered else None
        is_reviewed = plain_name(row.get(REVIEW)) != NOT_REVIEWED
        return self._use(Statement(row, expected, is_relevant, True, is_reviewed, is_unanswered))


def _is_relevant(row: Row, has_values: bool) -> bool:
    is_relevant = plain_name(row.get(REVIEW)) != NOT_RELEVANT
    if not is_empty(mark := row.get(RELEVANT)):
        is_relevant &= bool(typed(Cell(mark, f'{row.place}: "{RELEVANT}"'), BOOLEAN, Dialect()))
    if has_values and not is_relevant:
        raise InputError(
            f"{row.place} is marked as not relevant, but has values. Clear them, or the mark."
        )
    return is_relevant
