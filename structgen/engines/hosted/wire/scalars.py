"""Constants, strings and numbers in a server's dialect of JSON Schema."""

from __future__ import annotations

import math
from decimal import Decimal
from typing import Any, NamedTuple

from structgen.engines.hosted.wire.dialects import Dialect
from structgen.engines.hosted.wire.patterns import write_pattern
from structgen.schemas.numbers import needs_check, number_pattern
from structgen.schemas.regex.tree import Chars, Repeat, repeat
from structgen.schemas.shape import Enum, Json, Number, String

MOST_LISTED = 200  # values that are spelt out where no keyword can state them
_LARGEST_BOUND = 10**15  # llama.cpp's integers have 16 digits
_DECIMAL = "^-?(0|[1-9][0-9]{0,17})([.][0-9]{1,17})?$"
_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
    list: "array",
    dict: "object",
}


class Stated(NamedTuple):
    schema: dict[str, Any]
    exact: bool = True  # it admits nothing that the shape refuses


def constants(shape: Enum) -> list[dict[str, Any]]:
    """One schema for each type, because OpenAI wants a type beside every enum."""
    groups: dict[str, list[Json]] = {}
    for value in shape.values:
        groups.setdefault(_TYPES[type(value)], []).append(value)
    return [
        {"type": kind}
        if kind == "null" or (kind == "boolean" and len(values) == 2)
        else {"type": kind, "enum": values}
        for kind, values in groups.items()
    ]


def string(shape: String, dialect: Dialect) -> Stated:
    schema: dict[str, Any] = {"type": "string"}
    regex, least, most = shape.pattern, shape.min_length, shape.max_length
    if not dialect.limits:
        return Stated(schema, not (regex or least or most is not None or shape.quote))
    if isinstance(regex, Repeat) and isinstance(regex.part, Chars):
        ends = [end for end in (most, regex.most) if end is not None]
        regex = repeat(regex.part, max(least, regex.least), min(ends, default=None))
    if regex is not None and (pattern := write_pattern(regex, dialect)):
        # Beside a pattern, servers ignore the lengths or refuse them.
        fits = least <= regex.shortest and (most is None or regex.longest <= most)
        return Stated(
            schema | {"pattern": pattern.text}, pattern.exact and fits and not shape.quote
        )
    if shape.hint in dialect.formats:
        return Stated(schema | {"format": shape.hint}, exact=False)
    lengths = counts("Length", max(least, int(shape.quote)), most, dialect)
    if lengths.schema and not dialect.string_lengths:
        return Stated(schema, exact=False)
    return Stated(schema | lengths.schema, lengths.exact and not (regex or shape.quote))


def counts(noun: str, least: int, most: int | None, dialect: Dialect) -> Stated:
    wanted = {f"min{noun}": least or None, f"max{noun}": most}
    stated = {key: count for key, count in wanted.items() if count is not None}
    kept = {k: n for k, n in stated.items() if dialect.limits and n <= dialect.largest_count}
    return Stated(kept, kept == stated)


def number(shape: Number, dialect: Dialect) -> Stated:
    if shape.quoted:
        if not dialect.limits:
            return Stated({"type": "string"}, exact=False)
        text, exact = write_pattern(number_pattern(shape), dialect) or (_DECIMAL, False)
        return Stated({"type": "string", "pattern": text}, exact and not needs_check(shape))

    is_whole = shape.kind == "integer"
    schema: dict[str, Any] = {"type": "integer" if is_whole else "number"}
    wanted = _whole_bounds(shape) if is_whole else _bounds(shape)
    kept = {}
    if dialect.limits and (is_whole or dialect.float_bounds):
        kept = {key: bound for key, bound in wanted.items() if abs(bound) <= _LARGEST_BOUND}
    exact = kept == wanted and shape.max_digits is None and shape.decimal_places is None
    if (step := shape.multiple_of) is None:
        return Stated(schema | kept, exact)
    if dialect.multiples:
        return Stated(schema | kept | {"multipleOf": _plain(step)}, exact)
    if is_whole and len(kept) == 2 and step == int(step):
        low, high, stride = int(kept["minimum"]), int(kept["maximum"]), int(step)
        if len(values := range(low + -low % stride, high + 1, stride)) <= MOST_LISTED:
            return Stated(schema | {"enum": list(values)}, exact)
    return Stated(schema | kept, exact=False)


def _bounds(shape: Number) -> dict[str, float]:
    ends = {
        "exclusiveMinimum" if shape.exclusive_minimum else "minimum": shape.minimum,
        "exclusiveMaximum" if shape.exclusive_maximum else "maximum": shape.maximum,
    }
    return {key: _plain(end) for key, end in ends.items() if end is not None and end.is_finite()}


def _whole_bounds(shape: Number) -> dict[str, float]:
    bounds: dict[str, float] = {}
    if (low := shape.minimum) is not None and low.is_finite():
        bounds["minimum"] = math.floor(low) + 1 if shape.exclusive_minimum else math.ceil(low)
    if (high := shape.maximum) is not None and high.is_finite():
        bounds["maximum"] = math.ceil(high) - 1 if shape.exclusive_maximum else math.floor(high)
    return bounds


def _plain(value: Decimal) -> float:
    return int(value) if value == int(value) else float(value)
