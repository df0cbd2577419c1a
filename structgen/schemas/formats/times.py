"""Dates, times and durations."""

from __future__ import annotations

from structgen.schemas.formats.compose import row
from structgen.schemas.regex.tree import EMPTY, NOTHING, Regex, either, optional

_YEAR = "[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9]"
_FOURFOLD = "(0[48]|[2468][048]|[13579][26])"
_MONTH_AND_DAY = (
    "(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
)
_CLOCK = "([01][0-9]|2[0-3]):[0-5][0-9]"
_SECONDS = r":[0-5][0-9](\.[0-9]{1,9})?"
OFFSET = f"Z|[+-]{_CLOCK}"
ANY_OFFSET = f"({OFFSET})?"


def date() -> Regex:
    leap_day = f"([0-9]{{2}}{_FOURFOLD}|{_FOURFOLD}00)-02-29"
    return either(row(_YEAR, "-", _MONTH_AND_DAY), row(leap_day))


def time(offset: str, *, rfc: bool = False) -> Regex:
    """RFC 3339 needs the seconds; Pydantic does not."""
    return row(_CLOCK, _SECONDS if rfc else f"({_SECONDS})?", offset)


def date_time(offset: str, *, rfc: bool = False) -> Regex:
    return row(date(), "T", time(offset, rfc=rfc))


def duration() -> Regex:
    """The digit counts keep the days below 10**9 and the seconds below 2**31, Pydantic's limits."""
    days = _some_of("[0-9]{1,6}Y", "[0-9]{1,6}M", "[0-9]{1,8}D")
    clock = row("T", _some_of("[0-9]{1,5}H", "[0-9]{1,7}M", r"[0-9]{1,9}(\.[0-9]{1,9})?S"))
    return row("P", either(row(days, optional(clock)), clock, row("[0-9]{1,7}W")))


def _some_of(*units: str) -> Regex:
    """One or more of the units, in their order."""
    some, tail = NOTHING, EMPTY
    for unit in reversed(units):
        some = either(row(unit, tail), some)
        tail = row(optional(row(unit)), tail)
    return some
