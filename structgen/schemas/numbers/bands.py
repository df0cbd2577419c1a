"""Which numbers a shape lets us write, once its bounds meet the limits on digits."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from structgen.errors import SchemaError
from structgen.schemas.shape import Number, fact

# Limits that keep a model from writing digits for ever. A bound that needs more raises them.
WHOLE_DIGITS = 39  # a 128-bit id
FLOAT_PLACES = 20  # the longest that repr() writes without an exponent
DECIMAL_PLACES = 28
DOUBLE_DIGITS = 15  # every decimal this short survives being read as a double
DECIMAL_PRECISION = 28  # Python's default context, in which Pydantic divides
MAX_DIGITS = 400  # no bound raises a limit beyond this


@dataclass(frozen=True)
class Band:
    """Numbers of one sign whose size is from `low` to `high`, in units of 10 ** -places."""

    negative: bool
    low: int
    high: int
    places: int


@fact
def bands(shape: Number) -> tuple[Band, ...]:
    """The ranges of numbers that may be written without an exponent. Zero has no sign."""
    (low, open_low), (high, open_high) = ends(shape)
    places = _places(shape, low, high)
    whole = _whole_digits(shape, low, high, places)
    found = []
    for first, last, decimals in _widths(shape, whole, places):
        scale = 10**decimals
        smallest, largest = 10 ** (first - 1) * scale if first else 0, 10**last * scale - 1
        least, most = -largest, largest
        if low is not None:
            least = math.floor(low * scale) + 1 if open_low else math.ceil(low * scale)
        if high is not None:
            most = math.ceil(high * scale) - 1 if open_high else math.floor(high * scale)
        if whole == 0 and not shape.quoted:
            smallest = 1  # read from a JSON number, zero is "0", which counts as a whole digit
        found.append(Band(False, max(least, smallest), min(most, largest), decimals))
        found.append(Band(True, max(-most, smallest, 1), min(-least, largest), decimals))
    return tuple(band for band in found if band.low <= band.high)


def ends(
    shape: Number, scientific: bool = False
) -> tuple[tuple[Fraction | None, bool], tuple[Fraction | None, bool]]:
    """The lower and the upper bound on the written number, and whether each is exclusive."""
    return (
        _end(shape, shape.minimum, shape.exclusive_minimum, 1, scientific),
        _end(shape, shape.maximum, shape.exclusive_maximum, -1, scientific),
    )


def _end(
    shape: Number, bound: Decimal | None, exclusive: bool, inwards: int, scientific: bool
) -> tuple[Fraction | None, bool]:
    if bound is None or (bound.is_infinite() and (bound < 0) == (inwards > 0)):
        return None, False
    if not bound.is_finite() or (bound and abs(bound.adjusted()) >= MAX_DIGITS):
        raise SchemaError(
            f"The bound {bound:.3g} cannot be written in {MAX_DIGITS} digits. Use a smaller one."
        )
    if shape.kind != "float":
        return Fraction(bound), exclusive
    # Rounding keeps order: a text within the bound's `repr` is read as a double within the bound.
    double = float(bound)
    if math.isinf(double):
        return (None, False) if (double < 0) == (inwards > 0) else (Fraction(bound), exclusive)
    if exclusive or (Fraction(repr(double)) - Fraction(bound)) * inwards < 0:
        double = math.nextafter(double, inwards * math.inf)
        if math.isinf(double):
            return Fraction(inwards * 10**MAX_DIGITS), True
    end = Fraction(repr(double))
    if abs(double) >= 2**53 and not scientific:
        # jsonschema compares an integer with the double's exact value, which differs from its repr.
        inner = double
        if (Fraction(double) - Fraction(bound)) * inwards < 0:
            inner = math.nextafter(double, inwards * math.inf)
        if math.isfinite(inner):
            end = inwards * max(inwards * end, inwards * Fraction(inner))
    return end, False


def step(shape: Number) -> Fraction | None:
    """What every value is a multiple of, if the shape names anything."""
    if shape.multiple_of is None:
        return None
    if not shape.multiple_of.is_finite() or not shape.multiple_of:
        raise SchemaError(f"multiple_of is {shape.multiple_of}. Make it a positive number.")
    if abs(shape.multiple_of.adjusted()) >= MAX_DIGITS:
        raise SchemaError(f"multiple_of has more than {MAX_DIGITS} digits. Use a shorter one.")
    size = abs(Fraction(shape.multiple_of))
    return Fraction(size.numerator) if shape.kind == "integer" else size


def decimals_of(value: Fraction) -> int:
    places = 0
    while 10**places % value.denominator:
        places += 1
    return places


def _places(shape: Number, low: Fraction | None, high: Fraction | None) -> int:
    if shape.kind == "integer":
        return 0
    if size := step(shape):
        places = decimals_of(size)
        if shape.kind == "float" or size * 10**places != 1:
            places = max(places, 2)  # multiples get a check of their own, so 2.50 can be allowed
    elif shape.kind == "float":
        places = FLOAT_PLACES
    else:
        stated = shape.decimal_places or shape.max_digits or 0
        needed = [decimals_of(bound) + 1 for bound in (low, high) if bound]
        places = max(DECIMAL_PLACES, stated, *needed)
    limits = (places, shape.decimal_places, shape.max_digits, MAX_DIGITS)
    return min(limit for limit in limits if limit is not None)


def _whole_digits(shape: Number, low: Fraction | None, high: Fraction | None, places: int) -> int:
    size = step(shape)
    nearest = max(low or 0, -(high or 0), 0)
    farthest = max(-(low or 0), high or 0, nearest)
    needed = _width(max(nearest, size or 0)) + 1
    if shape.kind == "float":
        whole = max(DOUBLE_DIGITS - places, needed) if size else WHOLE_DIGITS
        whole = min(whole, sys.float_info.max_10_exp)
    else:
        whole = max(WHOLE_DIGITS, needed, min(_width(farthest), 100), shape.max_digits or 0)
        if size and shape.kind == "decimal":
            whole = min(whole, max(DECIMAL_PRECISION - 1 - decimals_of(size), 0))
    if shape.max_digits is not None:
        whole = min(whole, max(shape.max_digits - (shape.decimal_places or 0), 0))
    return min(whole, MAX_DIGITS + 1)


def _width(value: Fraction | int) -> int:
    return len(str(int(value)))


def _widths(shape: Number, whole: int, places: int) -> list[tuple[int, int, int]]:
    """(fewest, most, decimals): counts of whole digits (0 for `0.x`), and the decimals allowed."""
    total = shape.max_digits or whole + places
    # Pydantic reads even a Decimal through a double, unless it is an integer or in quotes.
    fractional = (
        min(total, DOUBLE_DIGITS) if shape.kind == "decimal" and not shape.quoted else total
    )
    runs: list[tuple[int, int, int]] = []
    for width in range(whole + 1):
        decimals = max(min(places, fractional - width), 0)
        first = runs.pop()[0] if runs and runs[-1][2] == decimals else width
        runs.append((first, width, decimals))
    return runs
