"""The strings and numbers of a case."""

from __future__ import annotations

import math
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

from structgen.errors import SchemaError
from structgen.schemas.formats import format_pattern
from structgen.schemas.json_schema.case import Case
from structgen.schemas.json_schema.node import NUMBERS, Bound, Gap, Node, kind_of
from structgen.schemas.regex.parse import parse_pattern
from structgen.schemas.regex.tree import Regex, both, either, literal, negate
from structgen.schemas.shape import Json, Number, String

# A string that does not match these is sure to fail the format, however lax the checker.
_FORMAT_OUTLINES = {
    "date": r"^\d{4}-\d\d-\d\d$",
    "email": "@",
    "idn-email": "@",
    "ipv4": r"^[0-9.]+$",
    "ipv6": ":",
    "uuid": r"^[\s\S]{8}-[\s\S]{4}-[\s\S]{4}-[\s\S]{4}-",
}


class Inexpressible(Exception):
    def __init__(self, node: Node, keyword: str, cause: str) -> None:
        self.gap = Gap(node, keyword, cause)


def excluded(case: Case) -> list[Json]:
    return [value for node in case.each("notEnum") for value in node.constants.values()]


def read_pattern(node: Node, keyword: str, source: str, *, matching: bool = True) -> Regex:
    """The strings that are sure to match `source`, or those that are sure not to."""
    try:
        regex, exact = parse_pattern(source, widen=not matching)
    except SchemaError as error:
        raise node.error(keyword, f"is not usable: {error}".rstrip("."), "Simplify it") from None
    if matching and not exact:
        raise Inexpressible(
            node, keyword, f"no grammar can follow the look-around or back-reference in {source!r}"
        )
    return regex if matching else negate(regex)


def string_shape(case: Case) -> String:
    patterns: list[Regex] = []
    hints: list[str] = []
    for name in case.each("format"):
        if (known := format_pattern(name)) is not None:
            patterns.append(known)
            hints.append(name)
    for node in case.having("pattern"):
        patterns.append(read_pattern(node, "pattern", node.rules["pattern"]))
        hints.append(node.rules["pattern"])
    for node in case.each("notPattern"):
        patterns.append(read_pattern(node, "pattern", node.rules["pattern"], matching=False))
    for node in case.each("notFormat"):
        outline = _FORMAT_OUTLINES.get(node.rules["format"])
        if outline is None or not node.source.checks_format:
            raise Inexpressible(node, "format", "validators differ on which strings break it")
        patterns.append(read_pattern(node, "format", outline, matching=False))
    if words := [value for value in excluded(case) if isinstance(value, str)]:
        patterns.append(negate(either(*map(literal, words))))
    return String(
        *case.span("Length"),
        pattern=both(*patterns) if patterns else None,
        quote=bool(case.having("x-quote")),
        hint=hints[0] if hints else None,
    )


def number_shapes(case: Case) -> list[Number]:
    """One range, or several around the values that are excluded."""
    if "integer" not in case.kinds:
        node = next(node for node in case.each("notType") if "integer" in node.kinds)
        raise Inexpressible(node, "type", "a number would have to be anything but an integer")
    shape = Number("float" if "fraction" in case.kinds else "integer", multiple_of=_step(case))
    low, high = case.bounds()
    holes = {Decimal(repr(value)) for value in excluded(case) if kind_of(value) in NUMBERS}
    inside = [
        Bound(hole, True)
        for hole in sorted(holes)
        if (low is None or hole >= low.value) and (high is None or hole <= high.value)
    ]
    return [
        replace(
            shape,
            minimum=start.value if start else None,
            maximum=end.value if end else None,
            exclusive_minimum=bool(start and start.exclusive),
            exclusive_maximum=bool(end and end.exclusive),
        )
        for start, end in pairwise([low, *inside, high])
    ]


def _step(case: Case) -> Decimal | None:
    steps = {Decimal(repr(step)) for step in case.each("multipleOf")}
    if len(steps) < 2:
        return next(iter(steps), None)
    if any(step != Decimal(float(step)) for step in steps):
        node = case.having("multipleOf")[-1]
        raise Inexpressible(node, "multipleOf", "with a second one, rounding decides what is valid")
    fractions = list(map(Fraction, steps))
    numerator = math.lcm(*(step.numerator for step in fractions))
    return Decimal(numerator) / math.gcd(*(step.denominator for step in fractions))
