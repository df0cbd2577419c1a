"""Records from the rows of a Parquet file. Written again, they give the same rows."""

from __future__ import annotations

import datetime as dt
import json
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from structgen.documents.writers.columns import Path, Table
from structgen.documents.writers.json import Record
from structgen.documents.writers.kinds import Exact, Kind, ListOf, MapOf, Struct
from structgen.documents.writers.parquet import import_pyarrow
from structgen.schemas.scanned import unescaped

_BATCH_ROWS = 256


def records_in(path: str, table: Table) -> Iterator[Record]:
    """A table does not tell a missing key from null, nor how many places a decimal had."""
    with import_pyarrow().parquet.ParquetFile(path) as file:
        for batch in file.iter_batches(_BATCH_ROWS):
            for row in batch.to_pylist():
                cells = zip(table.columns.items(), row.values(), strict=True)
                yield _record({name: _as_json(cell, kind) for (name, kind), cell in cells}, table)


def _record(row: dict[str, Any], table: Table) -> Record:
    top: dict[str, Any] = {"value": None}
    if row["status"] != "failed":
        for name, path in table.paths.items():
            _put(top, ("value", *path), row[name])
        for pointer, other in (row["other_values"] or {}).items():
            _put(top, ("value", *map(unescaped, pointer.split("/")[1:])), other)
    optional = {key: row.get(key) for key in ("not_read", "needs_review")}
    optional["attempt"] = row.get(table.later.get("attempt", ""))
    return {
        **{key: row[key] for key in ("id", "source", "status")},
        **top,
        **{key: row[key] for key in ("fields", "error")},
        "usage": {key: row[f"usage.{key}"] for key in ("input_tokens", "output_tokens")},
        "format_version": row["format_version"],
        **{key: each for key, each in optional.items() if each is not None},
    }


def _put(value: dict[str, Any], path: Path, member: Any) -> None:
    for name in path[:-1]:
        value[name] = value.get(name) or {}
        value = value[name]
    value[path[-1]] = member


def _as_json(cell: Any, kind: Kind) -> Any:
    match kind, cell:
        case ListOf(inner), list():
            return [_as_json(each, inner) for each in cell]
        case MapOf(inner), list():
            return {key: _as_json(each, inner) for key, each in cell}
        case Struct(fields), dict():
            return {name: _as_json(each, fields[name]) for name, each in cell.items()}
        case Exact(places), Decimal():
            spelt = f"{cell:f}"
            return spelt.rstrip("0").rstrip(".") if places is None and "." in spelt else spelt
        case _, Decimal():
            return int(cell) if cell == int(cell) else float(cell)
        case _, dt.date() | dt.time():
            return cell.isoformat().replace("+00:00", "Z")
        case "json" | "boolean" | "integer" | "float" | ListOf() | MapOf() | Struct(), str():
            with suppress(ValueError):  # a validator may have made a text of a number
                return json.loads(cell)
    return cell
