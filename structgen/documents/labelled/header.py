"""Which column holds which field. The names are those that `extract` gives its own columns."""

from __future__ import annotations

import difflib
import logging
from collections.abc import Iterable, Sequence
from typing import Any

from structgen.documents.formats.rows.fields import ID, TEXT, listed, plain_name, shown
from structgen.documents.labelled.cells import Cell, Spread, as_text, is_empty
from structgen.documents.labelled.scalars import Dialect, Unreadable
from structgen.documents.writers.columns import EXPORTED, Table
from structgen.documents.writers.csv import unguarded
from structgen.errors import InputError
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Json

EXPECTED, FILE, SOURCE = "expected", "file", "source"
DOCUMENT_COLUMNS = (TEXT, FILE, SOURCE)

DIGEST, REVIEW, RELEVANT = "text_digest", "review", "relevant"

_OTHERS, _STATUS = "other_values", "status"
_OUR_MARKS = ({"usage.input_tokens"}, {_OTHERS, "min_confidence"})  # a workbook has only the latter
_NO_DIALECT = Dialect()

_log = logging.getLogger("structgen")


class Fields:
    """The names that a schema's columns may have."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.table = table = Table(schema.shape, reviewed=True)
        self.later = table.extended(*EXPORTED, "record", "item").later
        self.of_records = {plain_name(name) for name in table.columns if name not in table.paths}
        self.of_exports = {plain_name(name) for name in self.later.values()}
        self.leaves = list(table.paths.values())
        # An object may have one column too, and so may the whole value.
        self.names: dict[tuple[str, ...], list[str]] = {
            path[:depth]: [f"value.{'.'.join(path[:depth])}", ".".join(path[:depth])]
            for path in self.leaves
            for depth in range(1, len(path) + 1)
        }
        self.names[()] = [] if (EXPECTED,) in self.names else [EXPECTED]
        for name, path in table.paths.items():
            self.names[path].insert(name == ".".join(path), name)
        self._known = {plain_name(name) for names in self.names.values() for name in names}

    def named_in(self, names: Iterable[str]) -> int:
        return len(self._known.intersection(map(plain_name, names)))


def is_ours(names: Sequence[str]) -> bool:
    """Whether `extract` or `export` wrote the table with these columns."""
    return any(marks.issubset(names) for marks in _OUR_MARKS)


class Header:
    """Unless it `needs_text`, an id is enough to tell which document a row is about."""

    def __init__(
        self,
        place: str,
        names: Sequence[str],
        fields: Fields,
        dialect: Dialect = _NO_DIALECT,
        noun: str = "column",
        needs_text: bool = True,
    ) -> None:
        self._place, self._names, self._noun = place, names, noun
        self._schema, self._dialect = fields.schema, dialect
        self._free = dict(enumerate(names))  # the columns that have no use yet
        self._goes_by_id = not needs_text and any(plain_name(name) == ID for name in names)
        if not self._documents() and not self._goes_by_id:
            or_id = "" if needs_text else f' An "{ID}" {noun} will do too.'
            raise InputError(
                f'{place} has no "{TEXT}" or "{FILE}" {noun}; it has '
                f"{listed(filter(None, names)) or 'none'}. Name the {noun} with the texts "
                f'"{TEXT}", or the one with their paths "{FILE}".{or_id}'
            )
        if is_ours(names) and fields.later["item"] in names:
            raise InputError(
                f"{place} has a row for each item of a list, so it cannot serve as labels. "
                "Export it without --explode."
            )
        # In a table that we wrote, "id" and "status" are never a field's.
        self._reserved = fields.of_records | fields.of_exports if is_ours(names) else set()
        self._columns: dict[tuple[str, ...], int] = {}
        missing = [path for path in fields.leaves if not self._bind(path, fields)]
        own = {n: self._take([n]) for n in (ID, *DOCUMENT_COLUMNS, _STATUS, _OTHERS, RELEVANT)}
        own[DIGEST] = self._take([fields.later[DIGEST]])
        own[REVIEW] = self._take([fields.later[REVIEW]]) if is_ours(names) else None
        self._own = {name: index for name, index in own.items() if index is not None}
        self.text_column = own[TEXT]
        known = fields.of_records | self._reserved
        unknown = [name for name in self._free.values() if name and plain_name(name) not in known]
        if missing:
            raise self._missing([fields.names[path] for path in missing], unknown)
        if unknown:
            message = "%s has %ss that are no fields of %s, which are not read: %s."
            _log.warning(message, place, noun, self._schema.name, listed(unknown))

    def own_cells(self, cells: Sequence[object], place: str) -> dict[str, Any]:
        """What is filled of the row's id, its text or file, and its marks."""
        found: dict[str, Any] = {}
        for name in (DIGEST, REVIEW, RELEVANT):
            if not is_empty(cell := _at(cells, self._own.get(name))):
                found[name] = cell
        for name in (ID, *DOCUMENT_COLUMNS):
            if name in self._own and not is_empty(cell := _at(cells, self._own[name])):
                if isinstance(cell, str) and name != TEXT and self._dialect.guards_formulas:
                    cell = unguarded(cell)
                try:
                    found[name] = cell if name == ID and type(cell) is int else as_text(cell)
                except Unreadable as error:
                    raise InputError(f"{place}: {shown(name)} {error}") from None
        return found

    def has_failed(self, cells: Sequence[object]) -> bool:
        return _at(cells, self._own.get(_STATUS)) == "failed"

    def has_values(self, cells: Sequence[object]) -> bool:
        indexes = (*self._columns.values(), self._own.get(_OTHERS))
        return not all(is_empty(_at(cells, index)) for index in indexes)

    def value(self, cells: Sequence[object], place: str) -> Json:
        given = {
            path: Cell(_at(cells, index), f"{place}: {shown(self._names[index])}")
            for path, index in self._columns.items()
        }
        others = Cell(_at(cells, self._own.get(_OTHERS)), f'{place}: "{_OTHERS}"')
        return Spread(given, others).value(self._schema.shape, self._dialect)

    def _bind(self, leaf: tuple[str, ...], fields: Fields) -> bool:
        """Find the field's column, or that of an object around it."""
        for path in (leaf[:depth] for depth in range(len(leaf), -1, -1)):
            # A field that is called "text" or "file" leaves the row its only such column.
            is_only = len(self._documents()) == 1 and not self._goes_by_id
            spared = self._reserved.union(self._documents() if is_only else [])
            names = [name for name in fields.names[path] if plain_name(name) not in spared]
            if path not in self._columns and (index := self._take(names)) is not None:
                self._columns[path] = index
            if path in self._columns:
                # If some of an object's fields have columns, all must.
                return not any(other[: len(path)] == path != other for other in self._columns)
        return False

    def _documents(self) -> list[str]:
        return [name for name in map(plain_name, self._free.values()) if name in DOCUMENT_COLUMNS]

    def _take(self, wanted: Iterable[str]) -> int | None:
        for name in wanted:
            found = [index for index, each in self._free.items() if each == name] or [
                index for index, each in self._free.items() if plain_name(each) == plain_name(name)
            ]
            if len(found) > 1:
                raise InputError(
                    f"{self._place} has {len(found)} {self._noun}s named {shown(name)}: numbers "
                    f"{listed(index + 1 for index in found)}. Rename or delete the others."
                )
            if found:
                del self._free[found[0]]
                return found[0]
        return None

    def _missing(self, missing: list[list[str]], unknown: list[str]) -> InputError:
        taken = self._reserved | ({*DOCUMENT_COLUMNS} & {*self._own})
        names = [each[0] if plain_name(each[-1]) in taken else each[-1] for each in missing]
        fix = f"Add a {self._noun} for each field, even one that stays empty."
        if unknown:
            fix = f"It has {listed(unknown)}, unknown there. Rename what is misnamed, or add more."
        for name in reversed(names):
            if close := difflib.get_close_matches(name, unknown, 1):
                fix = f"If {shown(close[0])} is meant for {shown(name)}, rename it."
        return InputError(
            f"{self._place} has no {self._noun} for {listed(names)} of {self._schema.name}. {fix}"
        )


def _at(cells: Sequence[object], index: int | None) -> object:
    return cells[index] if index is not None and index < len(cells) else None
