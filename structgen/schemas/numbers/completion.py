"""Finishing a number's text by arithmetic, and spelling a value."""

from __future__ import annotations

import heapq
import math
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from fractions import Fraction

from structgen.schemas.numbers.bands import MAX_DIGITS, Band, bands, step
from structgen.schemas.numbers.pattern import number_pattern, scientific_pattern
from structgen.schemas.regex.derivatives import after
from structgen.schemas.regex.search import completions, matches
from structgen.schemas.regex.tree import NOTHING
from structgen.schemas.shape import Number

_PREFIX = re.compile(r"(-?)([0-9]*)(?:(\.)([0-9]*))?")
_MAX_MISSES = 200  # multiples in a row that may fail a validator's inexact division
_MAX_REPEATS = 2_000  # texts in a row that may round to a double that was already yielded


def number_completions(shape: Number, prefix: str = "") -> Iterator[str]:
    """The suffixes that make `prefix` a valid number, one for each value, short ones first."""
    seen: set[float | Decimal] = set()
    repeats = 0
    for suffix in _suffixes(shape, prefix):
        if prefix + suffix == "0" and not matches(number_pattern(shape), "0"):
            continue  # where no whole digit is allowed, zero is 0.0
        value = float(prefix + suffix) if shape.kind == "float" else Decimal(prefix + suffix)
        repeats = repeats + 1 if value in seen else 0
        if repeats > _MAX_REPEATS:
            return
        if not repeats:
            seen.add(value)
            yield suffix


def spell_number(shape: Number, value: object) -> str | None:
    """The text, without quotes, that the grammar writes for `value`; None if it has none."""
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal | str):
        return None
    try:
        number = Decimal(repr(value) if isinstance(value, float) else value)
    except InvalidOperation:
        return None
    if not number.is_finite() or abs(number.adjusted()) > MAX_DIGITS:
        return None
    plain = f"{number if number else number.copy_abs():f}"
    bare = plain.rstrip("0").rstrip(".") if "." in plain else plain
    texts = [repr(value)] if isinstance(value, float) else []
    texts += [plain, bare, f"{bare}.0"]
    if shape.kind == "float" and abs(number) < 1e308:
        texts.append(repr(float(number)))
    return next((text for text in texts if _is_valid(shape, text)), None)


def _is_valid(shape: Number, text: str) -> bool:
    return matches(number_pattern(shape), text) and _divides(shape, text)


def _divides(shape: Number, text: str) -> bool:
    """Whether the text is a multiple, both exactly and by each validator's floating-point test."""
    size = step(shape)
    if size is None or shape.multiple_of is None:
        return True
    if Fraction(text) % size:
        return False
    whole_step = shape.multiple_of == shape.multiple_of.to_integral_value()
    if shape.quoted or (whole_step and shape.kind != "float"):
        return True
    value, divisor = float(text), float(shape.multiple_of)
    if not divisor or not math.isfinite(quotient := value / divisor):
        return False
    if abs(value - round(quotient) * divisor) > 1e-9:  # Pydantic's tolerance
        return False
    if shape.kind == "decimal":
        return True
    # jsonschema has no tolerance: 19.99 / 0.01 is 1998.9999999999998, so it refuses 19.99.
    return quotient.is_integer() and not (whole_step and value % divisor)


def _suffixes(shape: Number, prefix: str) -> Iterator[str]:
    state = after(number_pattern(shape), prefix)
    if state == NOTHING:
        return
    if state.nullable and _divides(shape, prefix):
        yield ""
    streams: list[Iterator[str]] = []
    if parts := _PREFIX.fullmatch(prefix):
        sign, whole, point, fraction = parts.groups("")
        for band in bands(shape):
            if not prefix or band.negative == bool(sign):
                texts = _in_band(shape, band, whole, point, fraction)
                streams.append(text[len(prefix) :] for text in texts)
    yield from heapq.merge(*streams, completions(scientific_pattern(shape), prefix), key=len)


def _in_band(shape: Number, band: Band, whole: str, point: str, fraction: str) -> Iterator[str]:
    """The band's valid texts that start with these digits, shortest first."""
    size = step(shape)
    sign = "-" * band.negative
    fewest, most = (len(str(end // 10**band.places)) for end in (band.low, band.high))
    fewest = max(fewest, len(whole))
    if point or whole == "0":
        most = min(most, len(whole))
    decimals = range(max(len(fraction), len(point)), band.places + 1)
    for length in range(fewest, most + band.places + 2):
        for places in decimals:
            width = length - places - bool(places)
            if not fewest <= width <= most:
                continue
            free = 10 ** (width + places - len(whole + fraction))
            start, unit = int(whole + fraction or "0") * free, 10 ** (band.places - places)
            low = max(start, -(-band.low // unit), 10 ** (width + places - 1) if width > 1 else 0)
            high = min(start + free - 1, band.high // unit)
            stride = (size * 10**places).numerator if size else 1
            misses = 0
            for count in range(low + -low % stride, high + 1, stride):
                digits = f"{count:0{width + places}}"
                text = f"{sign}{digits[:width]}.{digits[width:]}".removesuffix(".")
                misses = 0 if _divides(shape, text) else misses + 1
                if not misses:
                    yield text
                elif misses > _MAX_MISSES:
                    break
