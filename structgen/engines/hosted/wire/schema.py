"""The JSON Schema that is sent to a server: a shape, reduced to what its dialect takes.

It is written from the shape, so nothing that only the user's own schema holds, such as a remote
reference, can reach the server. `reading.py` is the way back.
"""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from structgen.engines.hosted.wire import scalars
from structgen.engines.hosted.wire.dialects import Dialect
from structgen.engines.hosted.wire.strictness import is_strict
from structgen.schemas.schema import Schema
from structgen.schemas.shape import (
    NULL,
    Array,
    Concrete,
    Enum,
    Number,
    Object,
    Property,
    Shape,
    String,
    Union,
    alternatives,
    children,
    nodes,
)

WRAPPER = "value"  # the key under which a strict dialect gets a root that is no object


@dataclass(frozen=True, eq=False)
class Wire:
    """Shared between requests: read it, never change it."""

    name: str
    schema: dict[str, Any]
    strict: bool  # it meets the rules of OpenAI's strict mode
    exact: bool  # a server that enforces it can only write valid values
    wrapped: bool
    null_is_absent: bool

    @property
    def response_format(self) -> dict[str, Any]:
        described = {"name": self.name, "schema": self.schema, "strict": self.strict}
        return {"type": "json_schema", "json_schema": described}


@functools.lru_cache(maxsize=128)
def wire_for(schema: Schema, dialect: Dialect, quotes: str | None = None) -> Wire:
    """`quotes` is a `quote_pattern`. Without one, a quote is sent as any string."""
    roots = alternatives(schema.shape)
    wrapped = dialect.strict and not (len(roots) == 1 and isinstance(roots[0], Object))
    root = Object((Property(WRAPPER, schema.shape),)) if wrapped else schema.shape
    writer = _Writer(root, dialect, quotes)
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", schema.name).strip("_")[:64] or "Value"
    nulls = dialect.strict or dialect.reorders
    return Wire(name, writer.schema, is_strict(writer.schema), writer.exact, wrapped, nulls)


class _Writer:
    def __init__(self, root: Shape, dialect: Dialect, quotes: str | None) -> None:
        self._quotes = quotes
        self._dialect = dialect
        self.exact = True
        containers = (node for node in nodes(root) if isinstance(node, Array | Object))
        places = [root, *(child for node in containers for child in children(node))]
        self._uses = Counter(option for place in places for option in alternatives(place))
        self._names: dict[Concrete, str] = {}
        self._named: list[Concrete] = []

        self.schema = self._any_of([root], inline=True)
        definitions = {self._names[node]: self._concrete(node)[0] for node in self._named}
        if quotes:
            definitions["Quote"] = {"type": "string", "pattern": quotes}
        if definitions:
            self.schema["$defs"] = definitions

    def _any_of(self, shapes: Iterable[Shape], *, inline: bool = False) -> dict[str, Any]:
        members: list[dict[str, Any]] = []
        for option in alternatives(Union(tuple(shapes))):
            # Containers that are used twice get a `$ref`. Every cycle has one, so recursion ends
            # too.
            is_shared = isinstance(option, Array | Object) and self._uses[option] > 1
            written = (
                [self._mention(option)] if is_shared and not inline else self._concrete(option)
            )
            members += [each for each in written if each not in members]
        return members[0] if len(members) == 1 else {"anyOf": members}

    def _mention(self, shape: Concrete) -> dict[str, Any]:
        if shape not in self._names:
            self._names[shape] = f"Type{len(self._names) + 1}"
            self._named.append(shape)  # its definition is written later
        return {"$ref": f"#/$defs/{self._names[shape]}"}

    def _concrete(self, shape: Concrete) -> list[dict[str, Any]]:
        match shape:
            case Enum():
                return scalars.constants(shape)
            case String(quote=True, pattern=None) if self._quotes:
                self.exact &= shape.min_length <= 1 and shape.max_length is None
                return [{"$ref": "#/$defs/Quote"}]
            case String():
                return [self._noted(scalars.string(shape, self._dialect))]
            case Number():
                return [self._noted(scalars.number(shape, self._dialect))]
            case Array():
                return [self._array(shape)]
            case Object():
                return [self._object(shape)]

    def _noted(self, stated: scalars.Stated) -> dict[str, Any]:
        self.exact &= stated.exact
        return stated.schema

    def _array(self, shape: Array) -> dict[str, Any]:
        most = shape.max_items
        if shape.items is None:
            most = len(shape.prefix) if most is None else min(most, len(shape.prefix))
        counts = self._noted(scalars.counts("Items", shape.min_items, most, self._dialect))
        self.exact &= not shape.unique
        if self._dialect.tuples and 0 < len(shape.prefix) == shape.min_items == most:
            # No `items` beside it: llama.cpp would read that one instead.
            positions = [self._any_of([position]) for position in shape.prefix]
            return {"type": "array", "prefixItems": positions, **counts}
        self.exact &= not shape.prefix
        return {"type": "array", "items": self._any_of(children(shape) or [NULL]), **counts}

    def _object(self, shape: Object) -> dict[str, Any]:
        members, free = list(shape.properties), []
        for entries in shape.entries:
            keys = alternatives(entries.key)
            names = [name for key in keys if isinstance(key, Enum) for name in key.values]
            if all(isinstance(key, Enum) for key in keys) and len(names) <= scalars.MOST_LISTED:
                members += [Property(str(name), entries.value, required=False) for name in names]
            else:
                free.append(entries.value)
                self.exact &= len(shape.entries) == 1 and any(map(_is_any_string, keys))
        self.exact &= not shape.min_members and shape.max_members is None

        # Optional keys are always written, as null if absent, since a small model needs their
        # order.
        always = members if self._dialect.strict else []
        if self._dialect.reorders:
            always = members[: max((at for at, m in enumerate(members) if m.required), default=0)]
        required = dict.fromkeys(m.name for m in (*always, *(m for m in members if m.required)))
        properties = {}
        for member in members:
            absent = [NULL] if member.name in required and not member.required else []
            written = properties[member.name] = self._any_of([member.shape, *absent])
            if member.description and "$ref" not in written:  # OpenAI allows nothing beside a $ref
                written["description"] = member.description
        return {
            "type": "object",
            "properties": properties,
            "required": list(required),
            "additionalProperties": self._any_of(free) if free else False,
        }


def _is_any_string(shape: Concrete) -> bool:
    return isinstance(shape, String) and not (
        shape.pattern or shape.quote or shape.min_length or shape.max_length is not None
    )
