"""A record for each item of a list, with that item in the list's place."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from structgen.documents.formats.rows.fields import listed, shown
from structgen.documents.writers.columns import Path
from structgen.documents.writers.json import Record
from structgen.documents.writers.kinds import Kind, ListOf, Struct
from structgen.errors import OptionError
from structgen.schemas.shape import Json
from structgen.schemas.spelling import pointer_to


class Explosion:
    """A path may lead through other lists, which are then opened too."""

    def __init__(self, kind: Kind, field: str) -> None:
        paths = {".".join(path) or "value": path for path in _lists(kind, ())}
        name = field if field in paths else field.removeprefix("value.")
        if name not in paths:
            close = difflib.get_close_matches(field, paths, 1)
            fix = f"Use {shown(close[0])}." if close else f"Use one of {listed(paths)}."
            raise OptionError(
                f"--explode is {shown(field)}, but the schema has no list of that name whose items "
                f"are of one kind. {fix if paths else 'It has none, so leave the option out.'}"
            )
        self._whole, self._path = kind, paths[name]
        self.kind = _opened(kind, self._path)

    def records(self, record: Record) -> Iterator[Record]:
        """Each has the evidence for what it holds, so the output grows only with the items."""
        parts = list(_parts(record["value"], self._whole, self._path, ""))
        items = {pointer for _, pointers, _ in parts for pointer in pointers}
        evidence: dict[str, dict[str, Any]] = defaultdict(dict)  # by the innermost item around it
        for pointer, each in record["fields"].items():
            around = pointer
            while around and around not in items:
                around = around.rpartition("/")[0]
            evidence[around][pointer] = each
        number = 0
        for value, pointers, is_item in parts:
            number += is_item
            fields = {p: each for at in ("", *pointers) for p, each in evidence[at].items()}
            yield {**record, "value": value, "fields": fields, "item": number if is_item else None}


def _lists(kind: Kind, path: Path) -> Iterator[Path]:
    if isinstance(kind, ListOf):
        yield path
        kind = kind.item
    if isinstance(kind, Struct):
        for name, inner in kind.fields.items():
            yield from _lists(inner, (*path, name))


def _opened(kind: Kind, path: Path) -> Kind:
    kind = kind.item if isinstance(kind, ListOf) else kind
    if not path or not isinstance(kind, Struct):
        return kind
    return replace(kind, fields=kind.fields | {path[0]: _opened(kind.fields[path[0]], path[1:])})


def _parts(value: Json, kind: Kind, path: Path, at: str) -> Iterator[tuple[Json, list[str], bool]]:
    """Each with the pointers of the items in it, and whether one is of the innermost list."""
    if isinstance(kind, ListOf) and isinstance(value, list):
        if not value:
            yield None, [], False
        for index, item in enumerate(value):
            here = pointer_to(at, index)
            for part, pointers, is_item in (
                _parts(item, kind.item, path, here) if path else [(item, [], True)]
            ):
                yield part, [here, *pointers], is_item
    elif path and isinstance(kind, Struct) and isinstance(value, dict) and path[0] in value:
        key = path[0]
        inner = _parts(value[key], kind.fields[key], path[1:], pointer_to(at, key))
        yield from ((value | {key: part}, pointers, is_item) for part, pointers, is_item in inner)
    else:
        yield value, [], False
