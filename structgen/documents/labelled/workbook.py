"""A workbook that we wrote, with each list and each exact text back in its document's row."""

from __future__ import annotations

import json
import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from structgen.documents.formats.rows.columns import BadCell
from structgen.documents.formats.rows.fields import listed, shown
from structgen.documents.formats.rows.grid import Line
from structgen.documents.labelled.cells import Cell, Spread, is_empty
from structgen.documents.labelled.header import Fields
from structgen.documents.writers.xlsx.sheets import ID, ITEM, OTHERS, RECORD, Sheet, Sheets
from structgen.documents.writers.xlsx.texts import CUT_MARK, EXACT_SHEET, in_cell
from structgen.errors import InputError

_CUT = BadCell("has only the start of a longer text. Undo your change to it, or type it anew.")

_log = logging.getLogger("structgen")


@dataclass(eq=False)
class _Row:
    place: str
    cells: dict[str, Any]
    record: object = None  # the number of its document
    items: dict[str, list[_Row]] = field(default_factory=lambda: defaultdict(list))  # by column


def joined(
    tables: dict[str, list[Line]], title: str, fields: Fields, name: str
) -> dict[str, list[Line]]:
    """`tables` without the sheets that have gone into the one with `title`, that of documents."""
    book, sheet = _Book(tables, name), Sheets(fields.table).documents
    header, *lines = tables[title]
    rows = book.rows(title, [])
    owners = defaultdict(list)
    for row in rows:
        row.record = row.cells[fields.later[RECORD]]
        owners[RECORD, row.record].append(row)
        owners[ID, row.cells.get(ID)].append(row)
    book.attach(sheet, rows, owners)
    whole = [header]
    for line, row in zip(lines, rows, strict=True):
        cells = book.cells(sheet, row)
        # By position, so that a name that stands twice is still seen by the header.
        filled = [cells.get(_name(each), line.cell(at)) for at, each in enumerate(header.cells)]
        whole.append(line._replace(cells=filled))
    return {each: tables[each] for each in tables if each not in book.used} | {title: whole}


class _Book:
    def __init__(self, tables: dict[str, list[Line]], name: str) -> None:
        self.used: set[str] = set()
        self._tables, self._name = tables, name
        self._exact = self._exact_texts() if tables.get(EXACT_SHEET) else {}

    def rows(self, title: str, needed: list[str]) -> list[_Row]:
        if not self._tables.get(title):
            raise InputError(
                f"{self._name} has no sheet {shown(title)} with the items of that list. Put it "
                "back, or give it that name again."
            )
        self.used.add(title)
        header, *lines = self._tables[title]
        place, names = f"{self._name}, sheet {shown(title)}", list(map(_name, header.cells))
        if wrong := [each for each in needed if names.count(each) != 1]:
            raise InputError(
                f"{place} needs one column for each of {listed(wrong)}. Put them back."
            )
        return [
            _Row(
                f"{place}, row {line.number}", {n: _content(line, at) for at, n in enumerate(names)}
            )
            for line in lines
        ]

    def attach(self, sheet: Sheet, rows: list[_Row], owners: dict[Any, list[_Row]]) -> None:
        """Gives `rows` the items of their lists. `owners` has the documents by id and by number."""
        for column, inner in sheet.lists.items():
            if rows and column not in rows[0].cells:
                continue  # the header says what is missing
            items = self.rows(inner.title, [ID, RECORD, *inner.positions, *inner.flat.columns])
            parents = defaultdict(list)
            for row in rows:
                parents[row.record, *map(row.cells.get, sheet.positions)].append(row)
            kept: list[_Row] = []
            strays: list[_Row] = []
            for item in sorted(items, key=_position):
                if (owner := _owner(item, owners)) is not None:
                    item.record = owner.record
                key = (item.record, *map(item.cells.get, inner.positions[:-1]))
                found = [] if owner is None else parents[key] if sheet.positions else [owner]
                if parent := _only(found, item, inner.positions[-2:-1]):
                    parent.items[column].append(item)
                (kept if parent else strays).append(item)
            if strays:
                message = "Items that belong to no row are not read: %d. The first: %s."
                _log.warning(message, len(strays), strays[0].place)
            self.attach(inner, kept, owners)

    def cells(self, sheet: Sheet, row: _Row) -> dict[str, Any]:
        cells = {name: self._whole(row, content) for name, content in row.cells.items()}
        for column, inner in sheet.lists.items():
            # The cell counts the items, unless the value is null or is no list.
            if row.items[column] or isinstance(cells.get(column), int):
                cells[column] = [self._spread(inner, item) for item in row.items[column]]
        return cells

    def _spread(self, sheet: Sheet, row: _Row) -> Spread:
        cells = self.cells(sheet, row)

        def cell(name: str) -> Cell:
            return Cell(cells.get(name), f"{row.place}: {shown(name)}")

        return Spread({path: cell(name) for name, path in sheet.flat.paths.items()}, cell(OTHERS))

    def _whole(self, row: _Row, content: object) -> object:
        if not isinstance(content, str):
            return content
        return self._exact.get((row.record, content), _CUT if CUT_MARK in content else content)

    def _exact_texts(self) -> dict[tuple[object, str], str]:
        """By their document's number, and what is read from the cells that stand for them."""
        texts: list[tuple[object, list[str]]] = []
        for row in self.rows(EXACT_SHEET, [RECORD, "part", "json"]):
            try:
                if row.cells["part"] == 1:
                    texts.append((row.cells[RECORD], []))
                texts[-1][1].append(str(json.loads(row.cells["json"])))
            except (ValueError, TypeError, IndexError):
                raise InputError(f"{row.place} has been changed. Put it back as it was.") from None
        wholes = ((record, "".join(pieces)) for record, pieces in texts)
        return {(record, re.sub("\r\n?", "\n", in_cell(text))): text for record, text in wholes}


def _content(line: Line, at: int) -> object:
    """A decimal's last zeros are in its cell's format. They count where labels are compared."""
    content = line.cell(at)
    if type(content) in (int, float) and re.fullmatch(r"0\.0+", line.formats[at]):
        exact = Decimal(str(content))
        padded = Decimal(f"{exact:.{len(line.formats[at]) - 2}f}")
        return padded if padded == exact else content
    return content


def _name(cell: object) -> str:
    return "" if cell is None else str(cell)


def _position(item: _Row) -> float:
    """A new row without a number goes last."""
    if is_empty(number := item.cells[ITEM]):
        return float("inf")
    if not isinstance(number, int | float):
        raise InputError(f'{item.place}: "{ITEM}" is {shown(number)}. Write a number, or clear it.')
    return number


def _owner(item: _Row, owners: dict[Any, list[_Row]]) -> _Row | None:
    own_id, number = item.cells[ID], item.cells[RECORD]
    if number is None:
        if own_id is None:
            raise InputError(f'{item.place} has no "{ID}". Give it that of its document.')
        return _only(owners[ID, own_id] or owners[ID, str(own_id)], item, [RECORD])
    owner = _only(owners[RECORD, number], item, [RECORD])
    if owner is not None and own_id is not None and str(own_id) != str(owner.cells.get(ID)):
        raise InputError(
            f"{item.place} has the id {shown(own_id)}, but record {number} has "
            f"{shown(owner.cells.get(ID))}. Clear the one that is wrong."
        )
    return owner


def _only(rows: list[_Row], item: _Row, keys: Sequence[str]) -> _Row | None:
    if len(rows) > 1:
        raise InputError(
            f"{item.place} may belong to {rows[0].place} or to {rows[1].place}. Tell them apart "
            f"by {listed(keys)}."
        )
    return rows[0] if rows else None
