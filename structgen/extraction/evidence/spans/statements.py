"""The one reading of each amount, date and time in a text.

Finding a span may consider every reading of a place, as the value is known by then. Here code must
choose, so what is doubtful is either left out or marked as ambiguous.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date

from structgen.extraction.evidence.spans.amounts import amounts
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.evidence.spans.dates import Calendar
from structgen.extraction.evidence.spans.place import Kind, Statement

__all__ = ["Kind", "Statement", "statements"]

_FIRST_OLD_YEAR = 50  # 49 is 2049, and 50 is 1950
_EARLIEST_YEAR = 1500  # a smaller number after a month is likelier a postcode
_EITHER_CENTURY = range(36, 70)  # a birth, or the end of a lease
_IN_DIGITS = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d+)")
_AFTER_AN_HOUR = re.compile(r"(?<![\w./-])\d\d? \Z")
_PLAIN_CLOCK = re.compile(r"\d\d?:\d\d.*")


def statements(
    text: str, conventions: Conventions, kinds: Collection[Kind], *, scaled: bool = True
) -> list[Statement]:
    """In order, and none overlaps another. If `scaled`, "2 million" is 2000000, and otherwise 2."""
    calendar = Calendar(text)
    found: list[Statement] = []
    if "date" in kinds:
        found += _dates(text, calendar, conventions)
    if "time" in kinds:
        found += _times(text, calendar)
    if "number" in kinds:
        found += amounts(text, calendar.parts, conventions, scaled=scaled)
    apart: list[Statement] = []
    for each in sorted(found, key=lambda each: (each.start, -each.end)):
        if not apart or apart[-1].end <= each.start:
            apart.append(each)
    return apart


def _dates(text: str, calendar: Calendar, conventions: Conventions) -> Iterator[Statement]:
    readings: dict[tuple[int, int], set[tuple[int, int, int]]] = defaultdict(set)
    for year, month, day, place in calendar.whole_dates():
        readings[place[:2]].add((year, month, day))
    for (start, end), ways in readings.items():
        year, month, day = min(ways)
        is_ambiguous = year in _EITHER_CENTURY
        if digits := _IN_DIGITS.fullmatch(text, start, end):
            month, day, is_open = _month_and_day(digits, conventions)
            is_ambiguous |= is_open
        elif len(ways) > 1:  # "3 to 5 May", or a name that two languages give to different months
            continue
        if year < 100:
            year += 2000 if year < _FIRST_OLD_YEAR else 1900
        if year < _EARLIEST_YEAR:
            continue
        with suppress(ValueError):
            yield Statement(start, end, "date", date(year, month, day).isoformat(), is_ambiguous)


def _month_and_day(digits: re.Match[str], conventions: Conventions) -> tuple[int, int, bool]:
    """And whether that is a guess."""
    one, other = int(digits[1]), int(digits[3])
    may_be_year = len(digits[4]) == 2 and conventions.first == "year"
    if max(one, other) > 12 or one == other:
        return min(one, other), max(one, other), may_be_year
    first = "day" if digits[2] == "." else conventions.first  # nobody puts dots after a month
    is_guess = first in (None, "year")
    if (conventions.likelier_first if is_guess else first) == "month":
        return one, other, is_guess
    return other, one, is_guess or may_be_year


def _times(text: str, calendar: Calendar) -> Iterator[Statement]:
    readings: dict[tuple[int, int], list[tuple[float, str]]] = defaultdict(list)
    for (hour, minute, second), place in calendar.clock_times():
        plain = f"{hour:02}:{minute:02}" + (f":{second:02}" if second else "")
        readings[place[:2]].append((place.doubt, plain))
    for (start, end), ways in readings.items():
        if _AFTER_AN_HOUR.search(text, max(start - 4, 0), start):  # "5 10 pm" may be 17:10
            continue
        # "Half past seven" may be in the evening, but a timetable's 7:30 is taken as it stands.
        is_ambiguous = len(ways) > 1 and not _PLAIN_CLOCK.fullmatch(text, start, end)
        yield Statement(start, end, "time", min(ways)[1], is_ambiguous)
