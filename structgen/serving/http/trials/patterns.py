"""The cost of a pattern: its size once counted repeats are written out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from structgen.errors import SchemaError
from structgen.schemas.regex.parse import parse_pattern
from structgen.schemas.regex.tree import Both, Chars, Concat, Either, Not, Regex, Repeat
from structgen.serving.http.limits import MAX_PATTERN_COST

_DATA = ("const", "default", "enum", "examples")


def check_patterns(schema: Any) -> None:
    for source in _patterns(schema):
        try:
            spent = cost(parse_pattern(source).regex)
        except SchemaError:
            continue  # the schema's reader refuses it, and knows the place
        if spent > MAX_PATTERN_COST:
            raise SchemaError(
                f"The pattern {source!r:.60} is too costly: with its repeats written out it has "
                f"{spent:,} parts, and the limit is {MAX_PATTERN_COST:,}. Use * and + with "
                "maxLength in place of counts."
            )


def cost(regex: Regex, *, nested: bool = False) -> int:
    """`[a-z]{1,5000}` alone is cheap. Inside another counted repeat, the counts multiply."""
    match regex:
        case Chars():
            return 1
        case Repeat(part=Chars()) if not nested:
            return 1
        case Repeat(part=part):
            count = max(regex.most or regex.least, 1)
            return count * cost(part, nested=nested or count > 1)
        case Not(part=part):
            return cost(part, nested=nested)
        case Concat(parts=parts) | Both(parts=parts) | Either(options=parts):
            return sum(cost(part, nested=nested) for part in parts)


def _patterns(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _patterns(item)
    elif isinstance(value, dict):
        if isinstance(value.get("pattern"), str):
            yield value["pattern"]
        if isinstance(value.get("patternProperties"), dict):
            yield from value["patternProperties"]
        for key, inner in value.items():
            names = key == "properties" and isinstance(inner, dict)
            if key not in _DATA:
                yield from _patterns(list(inner.values()) if names else inner)
