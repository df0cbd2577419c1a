"""Dates, times and durations, with their bounds stated as patterns."""

from __future__ import annotations

import datetime as dt
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter

from structgen.schemas.formats.compose import row
from structgen.schemas.numbers.digits import decimal_between, whole_between
from structgen.schemas.pydantic_internals import Core
from structgen.schemas.python_types.place import Place
from structgen.schemas.python_types.strings import named
from structgen.schemas.regex.tree import (
    ANYTHING,
    NOTHING,
    Regex,
    both,
    chars,
    concat,
    either,
    literal,
    negate,
    optional,
)
from structgen.schemas.shape import Shape, String

_SIGNS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}
_TYPES = {"date": dt.date, "time": dt.time, "datetime": dt.datetime, "timedelta": dt.timedelta}
_DAY = dt.timedelta(days=1)
_MICROSECOND = dt.timedelta(microseconds=1)
# A future moment must still be one when the model has finished writing it.
_FUTURE_MARGIN = dt.timedelta(minutes=15)
_SECONDS = r"([1-5]?[0-9](\.[0-9]{1,6})?S)"
_MINUTES = f"([1-5]?[0-9]M{_SECONDS}?|{_SECONDS})"
_HOURS = f"((1?[0-9]|2[0-3])H{_MINUTES}?|{_MINUTES})"
# What stands before and after a count, its microseconds, the largest count, and what may follow.
_UNITS = (
    ("P", "D", 86_400_000_000, 99_999_999, f"T{_HOURS}"),
    ("PT", "H", 3_600_000_000, 99_999, _MINUTES),
    ("PT", "M", 60_000_000, 9_999_999, _SECONDS),
)


def read_moment(schema: Core, place: Place) -> Shape:
    """A date, a time or a date-time."""
    kind, zone = schema["type"], schema.get("tz_constraint")
    name = kind.replace("datetime", "date-time")
    if kind != "date":
        name = f"{zone if zone == 'naive' else 'any' if zone is None else 'aware'}-{name}"
    parts = [named(name)]
    if isinstance(zone, int):
        parts.append(_in_zone(dt.timedelta(seconds=zone)))
    bounds = _bounds(schema, place)
    if "now_op" in schema:
        place.findings.follows_clock = place.findings.may_refuse = True
        now: Any = dt.date.today() if kind == "date" else dt.datetime.now().astimezone()
        past = schema["now_op"] == "past"
        bounds.append(("lt", now) if past else ("gt", now + _FUTURE_MARGIN))
    if bounds and kind != "date":
        parts.append(row("(.*T)?[0-9]{2}:[0-9]{2}:.*"))  # the comparison needs the seconds
    parts += [_bounded(relation, bound) for relation, bound in bounds]
    return String(0, None, both(*parts), place.quote, _hint(name.removeprefix("any-"), bounds))


def read_duration(schema: Core, place: Place) -> Shape:
    bounds = _bounds(schema, place)
    if not bounds:
        return String(0, None, named("timedelta"), place.quote, "duration")
    low, high = dt.timedelta.min // _MICROSECOND, dt.timedelta.max // _MICROSECOND
    for relation, bound in bounds:
        if relation in ("gt", "ge"):
            low = max(low, bound // _MICROSECOND + (relation == "gt"))
        else:
            high = min(high, bound // _MICROSECOND - (relation == "lt"))
    negative = concat(literal("-"), _durations(max(-high, 1), -low))
    pattern = either(_durations(max(low, 0), high), negative)
    return String(0, None, pattern, place.quote, _hint("duration", bounds))


def _bounds(schema: Core, place: Place) -> list[tuple[str, Any]]:
    stated = [(relation, value) for relation in _SIGNS for value in place.stated(schema, relation)]
    if not stated:
        return []
    adapter: TypeAdapter[Any] = TypeAdapter(_TYPES[schema["type"]])
    try:
        return [(relation, adapter.validate_python(value)) for relation, value in stated]
    except ValueError:
        raise place.error(f"a bound is not a {schema['type']}", "Give it that type") from None


def _hint(name: str, bounds: list[tuple[str, Any]]) -> str:
    return " ".join([name, *(f"{_SIGNS[relation]} {bound}" for relation, bound in bounds)])


def _bounded(relation: str, bound: Any) -> Regex:
    """Pydantic compares instants if both sides have an offset, and otherwise local times."""
    offset = bound.utcoffset() if hasattr(bound, "utcoffset") else None
    if offset is None:
        return _on_the_clock(relation, bound)
    naive = negate(row(".*:.*(Z|[+-][0-9]{2}:[0-9]{2})"))
    options = [both(either(naive, _in_zone(offset)), _on_the_clock(relation, bound))]
    if isinstance(bound, dt.datetime):
        with suppress(OverflowError):
            utc = bound.astimezone(dt.UTC)
            options.append(both(_in_zone(dt.timedelta()), _on_the_clock(relation, utc)))
            # More than a day from the bound, the comparison holds whatever the offset is.
            far = utc + _DAY if relation in ("gt", "ge") else utc - _DAY
            options.append(_on_the_clock(relation, far))
    return either(*options)


def _in_zone(offset: dt.timedelta) -> Regex:
    text = dt.time(tzinfo=dt.timezone(offset)).isoformat().removeprefix("00:00:00")
    return concat(ANYTHING, either(literal(text), NOTHING if offset else literal("Z")))


def _on_the_clock(relation: str, bound: Any) -> Regex:
    """ISO texts of one width sort as their values do."""
    if isinstance(bound, dt.datetime | dt.time):
        text = bound.replace(tzinfo=None).isoformat(timespec="microseconds")
    else:
        text = bound.isoformat()
    later = NOTHING
    if relation in ("ge", "lt"):
        later = ANYTHING
        text = text.rstrip("0").rstrip(".") if "." in text else text
    for character in reversed(text):
        larger = chars([(ord(character) + 1, ord("9"))] if "0" <= character < "9" else [])
        later = either(concat(larger, ANYTHING), concat(literal(character), later))
    return later if relation in ("gt", "ge") else negate(later)


def _durations(low: int, high: int) -> Regex:
    """From `low` to `high` microseconds. Units are mixed only where that cannot cross a bound."""
    seconds = decimal_between(low, min(high, 999_999_999_000_000), 6)
    options = [row("PT", seconds, "S")]
    for start, letter, size, most, smaller in _UNITS:
        first = -(-low // size)
        options.append(row(start, whole_between(first, min(high // size, most)), letter))
        whole = whole_between(first, min((high + 1) // size - 1, most))
        options.append(row(start, whole, letter, optional(row(smaller))))
    return either(*options)
