"""Which sheets a schema has, and which rows a record gives to each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from structgen.documents.writers.columns import EXPORTED, NOT_REVIEWED, Flat, Path, Table
from structgen.documents.writers.json import Record
from structgen.documents.writers.kinds import Kind, ListOf, Struct
from structgen.documents.writers.xlsx.texts import EXACT_SHEET
from structgen.schemas.partial import to_pointer

DOCUMENTS = "documents"
ID, RECORD, ITEM, OTHERS = "id", "record", "item", "other_values"

# These are for programs, and the evidence may be longer than a cell.
_LEFT_OUT = ("fields", "usage.input_tokens", "usage.output_tokens", "format_version")
_LONGEST_TITLE = 31
_NOT_IN_TITLE = re.compile(
    r"[\[\]:*?/\\'\x00-\x1f\ud800-\udfff\ufffe-\U0010ffff]|(?<=_)x(?=[0-9A-Fa-f]{1,4}_)"
)


class Row(NamedTuple):
    sheet: Sheet
    cells: dict[str, Any]  # by column
    doubtful: list[str]  # columns


class Sheet:
    """Values, one to a row. `positions` name the columns that number an item."""

    def __init__(
        self,
        title: str,
        flat: Flat,
        columns: dict[str, Kind],
        positions: Sequence[str] = (),
    ) -> None:
        self.title, self.flat, self.columns = title, flat, columns
        self.positions = positions
        self.lists: dict[str, Sheet] = {}  # by the column that counts their items
        self._pointers = {name: to_pointer(path) for name, path in flat.paths.items()}
        # Only where a list cannot be null can an empty cell stand for an empty one.
        self._never_null = [
            name
            for name, kind in flat.columns.items()
            if isinstance(kind, ListOf) and not kind.may_be_null
        ]

    def all(self) -> Iterator[Sheet]:
        yield self
        for inner in self.lists.values():
            yield from inner.all()

    def rows(
        self, cells: dict[str, Any], keys: Sequence[Any], pointer: str, doubts: Sequence[str]
    ) -> Iterator[Row]:
        """That of one value, and those of its lists. `keys` are its id, record and positions."""
        for name, sheet in self.lists.items():
            if isinstance(items := cells[name], list):
                cells[name] = len(items)
                for index, item in enumerate(items):
                    inner = (*keys, index + 1)
                    at = f"{pointer}{self._pointers[name]}/{index}"
                    yield from sheet.rows(sheet._cells(item, inner), inner, at, _near(at, doubts))
        cells.update((name, None) for name in self._never_null if cells[name] == [])
        doubtful = [n for n, at in self._pointers.items() if doubts and _near(pointer + at, doubts)]
        yield Row(self, cells, doubtful)

    def _cells(self, item: Any, keys: Sequence[Any]) -> dict[str, Any]:
        cells, others = self.flat.cells(item)
        names = (ID, RECORD, *self.positions, *self.flat.columns, OTHERS)
        return dict(zip(names, (*keys, *cells, others), strict=True))


class Sheets:
    def __init__(self, table: Table) -> None:
        self.table = table.extended(*EXPORTED, RECORD)
        self._titles = {DOCUMENTS, EXACT_SHEET, "history"}  # Excel keeps the last for itself
        columns = {name: kind for name, kind in self.table.columns.items() if name not in _LEFT_OUT}
        self.documents = Sheet(DOCUMENTS, table.flat, columns)
        self._add_lists(self.documents, (), ())

    def rows(self, record: Record, number: int) -> Iterator[Row]:
        values = self.table.row({**record, RECORD: number})
        cells = dict(zip(self.table.columns, values, strict=True))
        doubts = [pointer for pointer, each in record["fields"].items() if each.get("doubt")]
        is_open = record.get("review", NOT_REVIEWED) == NOT_REVIEWED
        return self.documents.rows(cells, (record[ID], number), "", doubts if is_open else [])

    def _add_lists(self, sheet: Sheet, above: Path, outer: Sequence[str]) -> None:
        for name, kind in sheet.flat.columns.items():
            if isinstance(kind, ListOf) and isinstance(kind.item, Struct):
                path = (*above, *(sheet.flat.paths[name] or ("value",)))
                positions = (*outer, ITEM)
                flat = Flat(kind.item, (ID, RECORD, OTHERS, *positions))
                numbers: dict[str, Kind] = dict.fromkeys(positions, "integer")
                columns = {ID: "id", **numbers, **flat.columns, OTHERS: "json", RECORD: "integer"}
                inner = Sheet(self._title(path), flat, columns, positions)
                sheet.lists[name] = inner
                self._add_lists(inner, path, (*outer, ".".join((*path, ITEM))))

    def _title(self, path: Path) -> str:
        stem = _NOT_IN_TITLE.sub("-", ".".join(path)).strip() or "-"
        title, repeat = stem[:_LONGEST_TITLE], 1
        while title.casefold() in self._titles:
            repeat += 1
            title = f"{stem[: _LONGEST_TITLE - len(f'_{repeat}')]}_{repeat}"
        self._titles.add(title.casefold())
        return title


def _near(pointer: str, others: Sequence[str]) -> list[str]:
    """Those at `pointer`, inside it or around it."""
    here = f"{pointer}/"
    return [each for each in others if here.startswith(f"{each}/") or each.startswith(here)]
