"""A record as a row. The columns depend on the schema alone, so they are known from the start."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from typing import Any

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
_LATER: dict[str, Kind] = {"doubts": "text", "attempt": "json"}
_DOUBTS_SHOWN = 20


class Table:
    def __init__(self, shape: Shape, *, reviewed: bool = False) -> None:
        """`reviewed`: the records have the key `needs_review`."""
        self._kind = kind_of(shape)
        self._after = {n: kind for n, kind in _AFTER.items() if reviewed or n != "needs_review"}
        leaves = dict(_leaves(self._kind, ()))
        self.paths = _named(leaves)  # of the fields, by the names of their columns
        taken = {name.casefold() for name in self.paths}
        self._later = {_vacant(f"structgen.{n}" if n in taken else n, taken): n for n in _LATER}
        self.columns = _BEFORE | {n: leaves[path] for n, path in self.paths.items()} | self._after
        self.columns |= {column: _LATER[name] for column, name in self._later.items()}

    def without_doubts(self) -> Table:
        table = copy.copy(self)
        table._later = {}
        table.columns = {n: kind for n, kind in self.columns.items() if n not in self._later}
        table.columns["fields"] = MapOf(Struct(_EVIDENCE))
        return table

    def row(self, record: Record) -> list[Any]:
        """One value for each of `columns`, as plain JSON data."""
        cells = [record[name] for name in _BEFORE]
        others: dict[str, Json] = {}
        _spread(self._kind, record["value"], (), cells, others)
        answered = () if record["status"] == "failed" else record["fields"].values()
        confidences = (evidence["confidence"] for evidence in answered)
        rest = {
            **record,
            "other_values": others or None,
            "not_read": record.get("not_read"),
            "doubts": readable_doubts(record),
            "attempt": record.get("attempt"),
            "min_confidence": min((each for each in confidences if each is not None), default=None),
            **{f"usage.{name}": number for name, number in record["usage"].items()},
        }
        return cells + [rest[name] for name in (*self._after, *self._later.values())]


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


def _leaves(kind: Kind, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Kind]]:
    if isinstance(kind, Struct):
        for name, inner in kind.fields.items():
            yield from _leaves(inner, (*path, name))
    else:
        yield path, kind


def _named(paths: Iterable[tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """No two names are alike in any letter case, which is how SQL engines and Excel match them."""
    reserved = {*_BEFORE, *_AFTER}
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


def _spread(
    kind: Kind, value: Json, path: tuple[str, ...], cells: list[Any], others: dict[str, Json]
) -> None:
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
