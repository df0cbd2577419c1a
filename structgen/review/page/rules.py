"""A shape as plain data, from which the review page checks corrections as `spell` would."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any

from structgen.extraction.evidence.kinds import kinds_of
from structgen.review.page.stated import month_numbers
from structgen.schemas.numbers import number_pattern
from structgen.schemas.numbers.bands import step
from structgen.schemas.quoting import chunks
from structgen.schemas.regex.ranges import Ranges, normalize
from structgen.schemas.regex.tree import Both, Chars, Concat, Either, Not, Regex, Repeat
from structgen.schemas.schema import Schema
from structgen.schemas.shape import (
    Array,
    Concrete,
    Enum,
    Number,
    Object,
    Shape,
    String,
    alternatives,
    nodes,
)
from structgen.schemas.spelling import expectation, spell_constant


def rules(schema: Schema) -> dict[str, Any]:
    """Shapes and patterns are graphs, so each is a table whose rows name others by position.

    Wherever a shape stands, the page gets the list of its alternatives.
    """
    tables = _Tables(schema.shape)
    return {
        "root": tables.options(schema.shape),
        "shapes": [tables.row(shape) for shape in tables.shapes],
        "patterns": tables.patterns,
        "unspaced": _unspaced_letters() if schema.has_quotes else [],
        "months": month_numbers(schema.shape),
    }


class _Tables:
    def __init__(self, root: Shape) -> None:
        concrete = (node for node in nodes(root) if isinstance(node, Concrete))
        self.shapes = {shape: position for position, shape in enumerate(concrete)}
        self.patterns: list[list[Any]] = []
        self._positions: dict[Regex, int] = {}

    def options(self, shape: Shape) -> list[int]:
        return [self.shapes[option] for option in alternatives(shape)]

    def row(self, shape: Concrete) -> dict[str, Any]:
        return {"expected": expectation(shape), "kinds": kinds_of(shape), **self._details(shape)}

    def _details(self, shape: Concrete) -> dict[str, Any]:
        match shape:
            case Enum():
                return {"type": "enum", "values": list(map(spell_constant, shape.values))}
            case String():
                return {
                    "type": "string",
                    "least": shape.min_length,
                    "most": shape.max_length,
                    "pattern": None if shape.pattern is None else self._pattern(shape.pattern),
                    "quote": shape.quote,
                    "hint": shape.hint,
                }
            case Number():
                size = step(shape)
                return {
                    "type": "number",
                    "kind": shape.kind,
                    "quoted": shape.quoted,
                    "pattern": self._pattern(number_pattern(shape)),
                    "step": size and [str(size.numerator), str(size.denominator)],
                    "multipleOf": size and str(shape.multiple_of),
                }
            case Array():
                return {
                    "type": "array",
                    "least": shape.min_items,
                    "most": len(shape.prefix) if shape.items is None else shape.max_items,
                    "prefix": list(map(self.options, shape.prefix)),
                    "items": [] if shape.items is None else self.options(shape.items),
                    "unique": shape.unique,
                }
            case Object():
                return {
                    "type": "object",
                    "least": shape.min_members,
                    "most": shape.max_members,
                    "title": shape.title,
                    "properties": [
                        {
                            "name": member.name,
                            "options": self.options(member.shape),
                            "required": member.required,
                            "description": member.description,
                        }
                        for member in shape.properties
                    ],
                    "entries": [
                        {"key": self.options(each.key), "options": self.options(each.value)}
                        for each in shape.entries
                    ],
                }

    def _pattern(self, regex: Regex) -> int:
        if regex not in self._positions:
            row = self._pattern_row(regex)
            self._positions[regex] = len(self.patterns)
            self.patterns.append(row)
        return self._positions[regex]

    def _pattern_row(self, regex: Regex) -> list[Any]:
        match regex:
            case Chars(ranges):
                return ["chars", ranges]
            case Concat(parts) | Either(parts) | Both(parts):
                return [type(regex).__name__.lower(), list(map(self._pattern, parts))]
            case Repeat(part, least, most):
                return ["repeat", self._pattern(part), least, most]
            case Not(part):
                return ["not", self._pattern(part)]


@cache
def _unspaced_letters() -> Ranges:
    """The letters of scripts written without spaces. Browsers cannot tell which those are."""
    import regex

    letters = regex.findall(r"[\p{L}\p{N}]", "".join(map(chr, range(sys.maxunicode + 1))))
    pieces = chunks("".join(f"a{letter} " for letter in letters))
    alone = (ord(piece) for piece in pieces if len(piece) == 1 and not piece.isascii())
    return normalize((code, code) for code in alone)
