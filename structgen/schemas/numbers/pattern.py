"""A number's bounds and digit limits as a regular language."""

from __future__ import annotations

import math
import sys
from fractions import Fraction
from functools import lru_cache

from structgen.schemas.numbers.bands import bands, decimals_of, ends, step
from structgen.schemas.numbers.digits import DIGIT, decimal_between, whole_between
from structgen.schemas.regex.tree import (
    ANY_CHAR,
    EMPTY,
    NOTHING,
    Regex,
    both,
    concat,
    either,
    literal,
    optional,
    repeat,
)
from structgen.schemas.shape import Number, fact

_MANTISSA_PLACES = 16
_SMALLEST, _LARGEST = Fraction(repr(math.ulp(0))), Fraction(repr(sys.float_info.max))
_MAX_ENDINGS = 25
_MINUS = literal("-")


@fact
def number_pattern(shape: Number) -> Regex:
    """The number's text without quotes. Exact, unless `needs_check`."""
    options = [
        (band.negative, decimal_between(band.low, band.high, band.places)) for band in bands(shape)
    ]
    plain = _signed(*(either(*(p for sign, p in options if sign == side)) for side in (0, 1)))
    if shape.max_digits is not None and shape.max_digits <= (shape.decimal_places or 0):
        # Pydantic counts the 0 of "0" as a whole digit, though not that of "0.0".
        plain = both(plain, repeat(ANY_CHAR, 2))
    if multiples := _multiples(shape):
        return both(plain, multiples)
    return either(plain, scientific_pattern(shape))


@fact
def needs_check(shape: Number) -> bool:
    """Whether the pattern admits numbers that are no multiple of `multiple_of`."""
    size = step(shape)
    if size is None or _multiples(shape):
        return False
    # For a step such as 0.01, limiting the decimals is enough, unless it is read as a double.
    return not (shape.kind == "decimal" and shape.quoted and size * 10 ** decimals_of(size) == 1)


@fact
def scientific_pattern(shape: Number) -> Regex:
    """The spellings with an exponent, such as 6.02e23 and 1e-05. Only plain floats have them."""
    limited = (shape.multiple_of, shape.max_digits, shape.decimal_places)
    if shape.kind != "float" or any(limit is not None for limit in limited):
        return NOTHING
    (low, _), (high, _) = ends(shape, scientific=True)
    low, high = -_LARGEST if low is None else low, _LARGEST if high is None else high
    return _signed(_scientific(low, high), _scientific(-high, -low))


def _signed(positive: Regex, negative: Regex) -> Regex:
    if positive == negative:
        return concat(optional(_MINUS), positive)
    return either(positive, concat(_MINUS, negative))


@lru_cache(maxsize=256)
def _scientific(low: Fraction, high: Fraction) -> Regex:
    low, high = max(low, _SMALLEST), min(high, _LARGEST)
    if low > high:
        return NOTHING
    one = 10**_MANTISSA_PLACES
    first, last = _exponent(low), _exponent(high)
    least = math.ceil(low / Fraction(10) ** first * one)
    most = math.floor(high / Fraction(10) ** last * one)

    def span(start: int, end: int, least: int, most: int) -> Regex:
        return concat(decimal_between(least, most, _MANTISSA_PLACES), _exponents(start, end))

    if first == last:
        return span(first, last, least, most)
    return either(
        span(first, first, least, 10 * one - 1),
        span(first + 1, last - 1, one, 10 * one - 1),
        span(last, last, one, most),
    )


def _exponent(value: Fraction) -> int:
    guess = len(str(value.numerator)) - len(str(value.denominator))
    return guess - (value < Fraction(10) ** guess)


def _exponents(low: int, high: int) -> Regex:
    def sizes(least: int, most: int) -> Regex:
        padded = concat(literal("0"), whole_between(least, min(most, 9)))
        return either(whole_between(least, most), padded)

    upward = concat(optional(literal("+")), sizes(max(low, 0), high))
    return concat(literal("e"), either(upward, concat(_MINUS, sizes(max(-high, 1), -low))))


def _multiples(shape: Number) -> Regex | None:
    """A pattern for the multiples, if their last digits tell them (as for 5 or 25); else None."""
    size = step(shape)
    if size is None or shape.kind != "integer" or shape.multiple_of != size.numerator:
        return None
    divisor = size.numerator
    zeros = len(str(divisor)) - len(str(divisor).rstrip("0"))
    core = divisor // 10**zeros
    width = next((width for width in range(7) if 10**width % core == 0), None)
    if width is None or 10**width // core > _MAX_ENDINGS:
        return None
    values = range(0, 10**width, core)
    endings = either(*(literal(f"{value:0{width}}") for value in values)) if width else EMPTY
    body = either(concat(repeat(DIGIT), endings), *(literal(str(value)) for value in values))
    return either(literal("0"), concat(optional(_MINUS), body, literal("0" * zeros)))
