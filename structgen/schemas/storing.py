"""A shape as plain JSON, and back. A JSON Schema would lose how a decimal or a date is written.

The table lists each node once, after those that it holds, and the root last. A link is a position
in it. Tuned folders store such tables, so a change here needs a new version of their format.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, fields, replace
from decimal import Decimal
from typing import Any, TypeAlias

from structgen.schemas import shape as shapes
from structgen.schemas.formats import format_pattern
from structgen.schemas.limits import check_shape
from structgen.schemas.regex import tree
from structgen.schemas.shape import ANY, BOOLEAN, NULL, Reference, Shape, String

ShapeTable: TypeAlias = list[dict[str, Any]]

_BUILDERS: dict[str, Any] = {
    "Enum": shapes.Enum,
    "String": shapes.String,
    "Number": shapes.Number,
    "Array": shapes.Array,
    "Property": shapes.Property,
    "Entries": shapes.Entries,
    "Object": shapes.Object,
    "Union": shapes.Union,
    "Reference": lambda name, target: Reference(name),
    "Chars": lambda ranges: tree.chars(map(tuple, ranges)),
    "Concat": tree.Concat,
    "Either": lambda options: tree.either(*options),
    "Repeat": tree.Repeat,
    "Both": lambda parts: tree.both(*parts),
    "Not": tree.Not,
    # These are told by their identity.
    "null": lambda: NULL,
    "boolean": lambda: BOOLEAN,
    "any": lambda: ANY,
}
_SHARED: dict[object, str] = {NULL: "null", BOOLEAN: "boolean", ANY: "any"}
_LINKS = {"items", "key", "part", "pattern", "shape", "value"}
_LISTS_OF_LINKS = {"entries", "members", "options", "parts", "prefix", "properties"}
_DECIMALS = {"maximum", "minimum", "multiple_of"}
_BOUNDED_MOMENT = re.compile(r"(date|(?:\w+-)?date-time) [<>] .*")


@dataclass(frozen=True, eq=False, repr=False)
class StoredSchema:
    """A source for `Schema` whose shape is given, and not read from a type or a JSON Schema."""

    json_schema: dict[str, Any]
    table: ShapeTable
    judge: object = None  # the type or JSON Schema that validates values, if one is at hand


def shape_table(shape: Shape, *, follows_clock: bool = False) -> ShapeTable:
    """A bound such as PastDate's is left out, since it holds only for today."""
    table: ShapeTable = []
    places: dict[object, int] = {}
    open_references: list[Reference] = []

    def link(node: Any) -> int:
        if node not in places:
            table.append(row(node))
            places[node] = len(table) - 1
        return places[node]

    def row(node: Any) -> dict[str, Any]:
        if node in _SHARED:
            return {"node": _SHARED[node]}
        if isinstance(node, Reference):
            open_references.append(node)
            return {"node": "Reference", "name": node.name}
        if follows_clock and isinstance(node, String):
            node = _unbounded(node)
        values = ((each, getattr(node, each.name)) for each in fields(node))
        stated = {each.name: cell(each.name, v) for each, v in values if v != each.default}
        return {"node": type(node).__name__} | stated

    def cell(name: str, value: Any) -> Any:
        if name in _LISTS_OF_LINKS:
            return [link(each) for each in value]
        if name in _LINKS:
            return None if value is None else link(value)
        if name == "ranges":
            return [list(each) for each in value]
        return str(value) if name in _DECIMALS else list(value) if name == "values" else value

    root = link(shape)
    for reference in open_references:  # which grows meanwhile
        table[places[reference]]["target"] = link(reference.target)
    return [*table, {"root": root}]


def shape_from(table: ShapeTable) -> Shape:
    """Raises ValueError if `table` is not one that `shape_table` wrote."""
    built: list[Any] = []

    def cell(name: str, value: Any) -> Any:
        if name in _LISTS_OF_LINKS:
            return tuple(built[each] for each in value)
        if name in _LINKS:
            return None if value is None else built[value]
        return Decimal(value) if name in _DECIMALS else tuple(value) if name == "values" else value

    try:
        *rows, last = table
        for row in rows:
            cells = {name: cell(name, value) for name, value in row.items() if name != "node"}
            built.append(_BUILDERS[row["node"]](**cells))
        for row, node in zip(rows, built, strict=True):
            if "target" in row:
                node.target = built[row["target"]]
        shape: Shape = built[last["root"]]
        check_shape(shape)
    except (ArithmeticError, AttributeError, LookupError, TypeError) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from None
    return shape


def _unbounded(shape: String) -> String:
    if not (found := _BOUNDED_MOMENT.fullmatch(shape.hint or "")):
        return shape
    name = found[1]
    pattern = format_pattern("any-date-time" if name == "date-time" else name)
    return replace(shape, pattern=pattern, hint=name)
