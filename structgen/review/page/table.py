"""The columns of `structgen export` as plain data, from which the page makes the same table."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

from structgen.documents.writers.columns import EXPORTED, Table
from structgen.documents.writers.json import Record
from structgen.documents.writers.kinds import Exact, Kind, ListOf, MapOf, Struct
from structgen.schemas.schema import Schema


def table(schema: Schema, records: Sequence[Record]) -> dict[str, Any]:
    """A column has the `key` of its cell in a record, or none if it is a field of the value."""
    reviewed = all("needs_review" in record for record in records)
    whole = Table(schema.shape, reviewed=reviewed).extended(*EXPORTED)
    keys = dict.fromkeys(whole.paths) | {name: key for key, name in whole.later.items()}
    is_python_type = not isinstance(schema.without_gaps.source, dict | bool)
    return {
        "columns": [
            {"name": name, "key": keys.get(name, name), "kind": _plain(kind)}
            for name, kind in whole.columns.items()
        ],
        "kind": _plain(whole.flat.kind),
        # Validation fills these in. A JSON Schema leaves a value as it is.
        "defaults": list(_defaults(schema.without_gaps.json_schema)) if is_python_type else None,
    }


def _plain(kind: Kind) -> object:
    match kind:
        case Struct(fields):
            return {"fields": [[name, _plain(inner)] for name, inner in fields.items()]}
        case ListOf(inner) | MapOf(inner):
            return {"inner": _plain(inner)}
        case Exact():
            return "exact"
    return kind if isinstance(kind, str) else "text"


def _defaults(part: object) -> Iterator[tuple[str, list[str], str]]:
    """For each class that has any: its title, its fields, and their defaults as JSON text."""
    if isinstance(part, dict) and isinstance(members := part.get("properties"), dict):
        stated = {k: v["default"] for k, v in members.items() if type(v) is dict and "default" in v}
        if stated:
            yield part.get("title", ""), list(members), json.dumps(stated)
    for inner in part.values() if isinstance(part, dict) else part if type(part) is list else ():
        yield from _defaults(inner)
