"""The dates and times of day that a document states."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from structgen.extraction.evidence.spans.clock import times_in_words
from structgen.extraction.evidence.spans.locales import Month, months
from structgen.extraction.evidence.spans.place import Place

_WORD = re.compile(r"[^\W\d_]{3,}")
_NTH = r"(?:\s?(?:st|nd|rd|th|er|º)\b)?"
_UNTIL = r"(?:\s?[-–]\s?|\s(?:to|and|until)\s(?:the\s)?)"
_YEAR = r"(?P<year>\d{4})(?![.,:]?\d)"
_DAY_BEFORE = re.compile(
    rf"(?<![\w:/])(?<!\d[.,])(?:(?P<other>\d\d?){_NTH}\.?{_UNTIL})?(?P<day>\d\d?){_NTH}\.?"
    r"(?:\s+(?:day\s+)?of\s+|\s+de\s+|[-/]|\s*)\Z",
    re.I,
)
_DAY_AFTER = re.compile(
    rf"\.?(?:\s+the\s+|\s*|-)(?P<day>\d\d?){_NTH}(?:{_UNTIL}(?P<other>\d\d?){_NTH})?"
    rf"(?!\w|[.:]\d|,\d{{3}}\b|\s?[ap]\.?m\b)(?:(?:\s*,\s*|\s+|-){_YEAR})?",
    re.I,
)
_YEAR_AFTER = re.compile(rf"\.?(?:\s+(?:of|del?)\s+|\s*,?\s*|[-/]){_YEAR}|[-/](?P<short>\d\d)\b")
_SPACED_YEAR = re.compile(
    r"\.? (?P<mark>['’])?(?P<short>\d\d)(?![\w%]|[-/.,:]\d| ?(?i:[ap]\.?m|uhr|uur|h)\b)"
    r"(?= ?(?P<word>[^\W\d_]*))"
)
_COMPACT = re.compile(
    r"(?<![\w.,/-])(?P<year>(?:19|20)\d\d)(?P<month>0[1-9]|1[0-2])(?P<day>0[1-9]|[12]\d|3[01])"
    r"(?=T\d|\b)(?![.,/-]\d)"
)
_YEAR_FIRST = re.compile(
    r"(?<!\d)(?P<year>\d{4})(?:[-/.]|\s?[年년]\s?)(?P<month>\d\d?)(?:[-/.]|\s?[月월]\s?)"
    r"(?P<day>\d\d?)(?!\.?\d)[日일]?"
)
_YEAR_LAST = re.compile(
    r"(?<![\dA-Za-z])(?<!\d[-/.])(\d\d?)(?P<mark>[-/.]) ?(\d\d?)(?P=mark)"
    r"(?P<year> ?\d{4}|\d\d)(?!\d|(?P=mark)\d)"
)
_TIME = re.compile(
    r"(?<!\d)(?<!\d[:.,])(?<![A-SU-Za-z])(?P<hour>\d\d?)"
    r"(?:(?P<mark>[:.h時时]"
    r"| (?=(?:1[3-9]|[02-5]\d) ?(?:[ap]\.?m\b|in the [mae])))"  # 5 30 pm; not room 5 10 pm
    r"(?P<minute>\d\d)分?(?::(?P<second>\d\d)(?:\.\d+)?)?)?(?!:?\d)"
    r"(?P<clock>\s?(?i:o['’]?clock|uhr|uur)\b|[時时](?![間间]))?"
    r"(?:\s?(?P<half>(?i:[ap](?:\.\s?m\b\.?|m\b)|in the (?:morning|afternoon|evening))))?"
    r"(?:Z\b|\+\d\d:?\d\d|(?<=:\d\d:\d\d)-\d\d:\d\d(?!:))?"
)
_ZONE = re.compile(r" ?[-+](?P<zone>[01]\d(?:00|30|45))\b")
_BETWEEN_DATE_AND_TIME = re.compile(r"[^\d.;!?]{0,20}")


class _Date(NamedTuple):
    year: int | None  # below 100 if the text leaves out the century
    place: Place


def _years(year: int | None) -> list[str]:
    if year is None:
        return ["20??"]
    return [f"{year:04}"] if year > 99 else [f"19{year:02}", f"20{year:02}"]


def orders_shown(document: str) -> set[str]:
    """What those of its dates in digits begin with that can be read in one way only."""
    pairs = ((int(match[1]), int(match[3])) for match in _with_year_last(document))
    certain = (pair for pair in pairs if 1 <= min(pair) <= 12 < max(pair) <= 31)
    return {"day" if one > other else "month" for one, other in certain}


def _with_year_last(document: str) -> Iterator[re.Match[str]]:
    for match in _YEAR_LAST.finditer(document):
        is_short = len(match["year"]) == 2 and len(match[1] + match[3]) < 4
        if not (match["mark"] == "." and is_short):  # a version
            yield match


class Calendar:
    """`parts` has each number that a date or time is made of, by where its digits start."""

    def __init__(self, document: str) -> None:
        self._document = document
        self._dates: dict[tuple[int, int | None], list[_Date]] = defaultdict(list)
        self._times: dict[tuple[int, int, int], list[Place]] = defaultdict(list)
        self.parts: dict[int, tuple[int, Place]] = {}
        self._read_month_names()
        self._read_numeric_dates()
        self._read_times()
        self._all_times = sorted({place[:2] for each in self._times.values() for place in each})

    def dates(self, year: int, month: int, day: int | None) -> list[Place]:
        stated = self._dates.get((month, day), [])
        return sorted(date.place for date in stated if date.year in (year, year % 100, None))

    def times(self, hour: int, minute: int, second: int) -> list[Place]:
        return sorted(self._times.get((hour, minute, second), []))

    def whole_dates(self) -> Iterator[tuple[int, int, int, Place]]:
        """Each year, month and day. The year is below 100 if the text leaves out the century."""
        for (month, day), dates in self._dates.items():
            for year, place in dates:
                if year is not None and day is not None:
                    yield year, month, day, place

    def clock_times(self) -> Iterator[tuple[tuple[int, int, int], Place]]:
        return ((time, place) for time, places in self._times.items() for place in places)

    def iso_dates(self) -> dict[bytes, int]:
        """How often each is stated. `?` stands for a digit that the text leaves out."""
        return Counter(
            f"{year}-{month:02}-{f'{day:02}' if day else '??'}".encode()
            for (month, day), dates in self._dates.items()
            for date in dates
            for year in _years(date.year)
        )

    def iso_times(self) -> dict[bytes, int]:
        return {
            (b"%02d:%02d:%02d" % time).removesuffix(b":00"): len(places)
            for time, places in self._times.items()
        }

    def moments(self, dates: list[Place], times: list[Place], *, midnight: bool) -> Iterator[Place]:
        """Each date with its time beside it; or alone, if it has no other time beside it."""
        wanted = {time[:2]: time for time in times}
        for date in dates:
            beside = list(self._times_beside(date))
            if time := next((wanted[span] for span in beside if span in wanted), None):
                start, end = min(date.start, time.start), max(date.end, time.end)
                yield Place(start, end, date.doubt + time.doubt)
            elif not beside and (midnight or times):
                yield date._replace(doubt=date.doubt + 2)

    def _times_beside(self, date: Place) -> Iterator[tuple[int, int]]:
        index = bisect_left(self._all_times, (date.end, 0))
        for start, end in reversed(self._all_times[max(0, index - 1) : index + 1]):
            gap = min(end, date.end), max(start, date.start)
            if gap[0] <= gap[1] and _BETWEEN_DATE_AND_TIME.fullmatch(self._document, *gap):
                yield start, end

    def _read_month_names(self) -> None:
        known = months()
        for word in _WORD.finditer(self._document):
            if month := known.get(word[0].lower()):
                self._read_around(word, month)

    def _read_around(self, word: re.Match[str], month: Month) -> None:
        document, (start, end) = self._document, word.span()
        before = _DAY_BEFORE.search(document, max(0, start - 40), start)
        after = _DAY_AFTER.match(document, end)
        if before and (before.start("day") in self.parts or (after and after["year"])):
            before = None  # that number belongs to an earlier date, or to no date
        # These may be English words, as in "3 out of 5" and "iPhone 15 Pro", but not in "3. Okt".
        is_word = month.is_abbreviated and not month.is_english and word[0].isascii()
        needs_year = word[0] == "may" or (is_word and not (before and "." in before[0]))
        year, last = self._year_after(end, month, may_be_short=bool(before) and not needs_year)
        for number in month.numbers:
            if before and (year is not None or not needs_year):
                self._add_days(before, year, number, before.start(), last)
            elif after and (after["year"] or not (needs_year or is_word)):
                stated = int(after["year"]) if after["year"] else None
                self._add_days(after, stated, number, start, after.end())
            elif year is not None and year > 99:
                self._dates[number, None].append(_Date(year, Place(start, last)))

    def _year_after(self, end: int, month: Month, *, may_be_short: bool) -> tuple[int | None, int]:
        """And where it ends."""
        if year := _YEAR_AFTER.match(self._document, end):
            return int(year["year"] or year["short"]), year.end()
        if may_be_short and (year := _SPACED_YEAR.match(self._document, end)):
            # Not in "On 14 March 25 people came", nor in a statement's "14 Mar 15 Mar".
            counts = year["word"].islower() and not month.is_abbreviated
            if year["mark"] or not (counts or year["word"].lower() in months()):
                return int(year["short"]), year.end()
        return None, end

    def _add_days(
        self, days: re.Match[str], year: int | None, month: int, start: int, end: int
    ) -> None:
        for group in ("day", "other"):
            if days[group] and 1 <= int(days[group]) <= 31:
                doubt = (year is None) + (group == "other")
                self._dates[month, int(days[group])].append(_Date(year, Place(start, end, doubt)))
                self._add_part(days, group, "day")

    def _read_numeric_dates(self) -> None:
        for match in _YEAR_FIRST.finditer(self._document):
            self._add_numeric(match, "month", "day")
        for match in _COMPACT.finditer(self._document):  # it stays a number too
            date = _Date(int(match["year"]), Place(*match.span(), doubt=1.0))
            self._dates[int(match["month"]), int(match["day"])].append(date)
        # 03/04/2024 is read as the document's other dates are, and both ways if they do not tell.
        shown = orders_shown(self._document)
        for match in _with_year_last(self._document):
            dotted = match["mark"] == "."
            if shown != {"day"} and (not dotted or int(match[3]) > 12):
                self._add_numeric(match, 1, 3)
            if shown != {"month"} or dotted:
                self._add_numeric(match, 3, 1)

    def _add_numeric(self, match: re.Match[str], month: int | str, day: int | str) -> None:
        if 1 <= int(match[month]) <= 12 and 1 <= int(match[day]) <= 31:
            date = _Date(int(match["year"]), Place(*match.span()))
            self._dates[int(match[month]), int(match[day])].append(date)
            self._add_part(match, month, "month")
            self._add_part(match, day, "day")
            self._add_part(match, "year", None if date.year and date.year > 99 else "year")

    def _read_times(self) -> None:
        for match in _TIME.finditer(self._document):
            half = (match["half"] or "").lower()
            marked = half or match["clock"] or match["mark"] not in (None, ".")
            hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
            if not marked or hour > 24 or minute > 59 or match.start() in self.parts:
                continue
            if half and hour <= 12:
                hour = hour % 12 + (0 if half.startswith("a") or "morning" in half else 12)
            elif 1 <= hour < 12 and int(match["hour"][0]):  # 8:15 may be in the evening; not 08:15
                self._times[hour + 12, minute, second].append(Place(*match.span(), doubt=1.5))
            self._times[hour % 24, minute, second].append(Place(*match.span()))
            self.parts[match.start()] = hour, Place(*match.span("hour"), role="hour")
            for part in ("minute", "second"):
                if match[part]:
                    self._add_part(match, part, part)
            if match["minute"] and (zone := _ZONE.match(self._document, match.end())):
                self._add_part(zone, "zone", "zone")
        for start, end, second, is_later in times_in_words(self._document):
            place = Place(start, end, 1.5 * is_later)
            self._times[second // 3600, second // 60 % 60, second % 60].append(place)

    def _add_part(self, match: re.Match[str], group: int | str, role: str | None) -> None:
        start = match.end(group) - len(match[group].strip())
        self.parts[start] = int(match[group]), Place(start, match.end(group), role=role)
