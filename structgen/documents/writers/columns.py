"""A record as a row. The columns depend on the schema alone, so they are known from the start."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from structgen.documents.writers.json import Record
from structgen.documents.writers.kinds import Kind, ListOf, MapOf, Struct, kind_of
from structgen.schemas.partial import to_pointer
from structgen.schemas.scanned import unescaped
from structgen.schemas.shape import Json, Shape

_EVIDENCE: dict[str, Kind] = {
    "span": ListOf("integer"),
    "page": "integer",
    "confidence": "float",
    "cut": "boolean",
}
_EDGES: dict[str, Kind] = dict.fromkeys(("left", "top", "right", "bottom"), "float")
_BOX = Struct({"page": "integer", **_EDGES, "attachment": "text"})
_BEFORE: dict[str, Kind] = {"id": "id", "source": "text", "status": "text"}
_AFTER: dict[str, Kind] = {
    "other_values": "json",
    "error": "text",
    "not_read": ListOf("text"),
    "needs_review": "boolean",
    "min_confidence": "float",
    "fields": MapOf(Struct(_EVIDENCE | {"doubt": "text", "boxes": ListOf(_BOX)})),
    "usage.input_tokens": "integer",
    "usage.output_tokens": "integer",
    "format_version": "integer",
}
# These came after a release, so they stand last, and give way to a field of the same name.
_LATER: dict[str, Kind] = {
    "doubts": "text",
    "attempt": "json",
    "text_digest": "text",
    "review": "text",
    "item": "integer",
    "record": "integer",
}
_DOUBTS_SHOWN = 20

EXPORTED = ("text_digest", "review")  # the columns that an export has beyond those of a job
CONFIRMED, CORRECTED = "confirmed", "corrected"
NOT_RELEVANT, NOT_REVIEWED = "not relevant", "not reviewed"

Path: TypeAlias = tuple[str, ...]


class Flat:
    """A value with a column for each field. No column gets one of the `reserved` names."""

    def __init__(self, kind: Kind, reserved: Iterable[str]) -> None:
        self.kind = kind
        leaves = dict(_leaves(kind, ()))
        self.paths = _named(leaves, {name.casefold() for name in reserved})  # by column
        self.columns = {name: leaves[path] for name, path in self.paths.items()}

    def cells(self, value: Json) -> tuple[list[Any], dict[str, Json] | None]:
        """One for each column, and what has no column by its pointer."""
        cells: list[Any] = []
        others: dict[str, Json] = {}
        _spread(self.kind, value, (), cells, others)
        return cells, others or None


class Table:
    def __init__(self, of: Shape | Kind, *, reviewed: bool = False) -> None:
        """`reviewed`: the records have the key `needs_review`."""
        self.flat = Flat(kind_of(of) if isinstance(of, Shape) else of, (*_BEFORE, *_AFTER))
        self.paths = self.flat.paths
        self._after = {n: kind for n, kind in _AFTER.items() if reviewed or n != "needs_review"}
        self.columns = _BEFORE | self.flat.columns | self._after
        self.later: dict[str, str] = {}  # the name of each later column, by its key in a record
        self._add(("doubts", "attempt"))

    def extended(self, *keys: str) -> Table:
        """With a last column for each of these keys of a record, unless it has that already."""
        table = copy.copy(self)
        table._add(keys)
        return table

    def without_doubts(self) -> Table:
        table = copy.copy(self)
        table.later = {}
        table.columns = {n: k for n, k in self.columns.items() if n not in self.later.values()}
        table.columns["fields"] = MapOf(Struct(_EVIDENCE))
        return table

    def row(self, record: Record) -> list[Any]:
        """One value for each of `columns`, as plain JSON data."""
        cells, others = self.flat.cells(record["value"])
        answered = () if record["status"] == "failed" else record["fields"].values()
        confidences = (evidence["confidence"] for evidence in answered)
        rest = {
            "needs_review": False,
            "review": NOT_REVIEWED,
            **record,
            "other_values": others,
            "doubts": readable_doubts(record),
            "min_confidence": min((each for each in confidences if each is not None), default=None),
            **{f"usage.{name}": number for name, number in record["usage"].items()},
        }
        return [*map(record.get, _BEFORE), *cells, *map(rest.get, (*self._after, *self.later))]

    def _add(self, keys: Iterable[str]) -> None:
        taken = {name.casefold() for name in self.paths}
        names = {key: _vacant(f"structgen.{key}" if key in taken else key, taken) for key in keys}
        self.later = self.later | names
        self.columns = self.columns | {name: _LATER[key] for key, name in names.items()}


def readable_doubts(record: Record) -> str | None:
    """As in "total: check; lines.0.amount: unsure"."""
    named = [
        f"{'.'.join(map(unescaped, pointer.split('/')[1:])) or 'value'}: {evidence['doubt']}"
        for pointer, evidence in record["fields"].items()
        if evidence.get("doubt")
    ]
    if len(named) > _DOUBTS_SHOWN:
        named[_DOUBTS_SHOWN:] = [f"and {len(named) - _DOUBTS_SHOWN} more"]
    return "; ".join(named) or None


def _leaves(kind: Kind, path: Path) -> Iterator[tuple[Path, Kind]]:
    if isinstance(kind, Struct):
        for name, inner in kind.fields.items():
            yield from _leaves(inner, (*path, name))
    else:
        yield path, kind


def _named(paths: Iterable[Path], reserved: set[str]) -> dict[str, Path]:
    """No two names are alike in any letter case, which is how SQL engines and Excel match them."""
    taken = set(reserved)
    columns = {}
    for path in paths:
        spelt = ".".join(path) or "value"
        name = _vacant(f"value.{spelt}" if spelt.casefold() in reserved else spelt, taken)
        taken.add(name.casefold())
        columns[name] = path
    return columns


def _vacant(stem: str, taken: set[str]) -> str:
    name, repeat = stem, 1
    while name.casefold() in taken:
        repeat += 1
        name = f"{stem}_{repeat}"
    return name


def _spread(kind: Kind, value: Json, path: Path, cells: list[Any], others: dict[str, Json]) -> None:
    """`others` gets what has no column: free keys, and what a validator gave another form."""
    if not isinstance(kind, Struct):
        cells.append(value)
        return
    if not isinstance(value, dict):
        if value is not None:
            others[to_pointer(path)] = value
        value = {}
    for name, inner in kind.fields.items():
        _spread(inner, value.get(name), (*path, name), cells, others)
    for name, member in value.items():
        if name not in kind.fields:
            others[to_pointer((*path, name))] = member
