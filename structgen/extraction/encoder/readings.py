"""The spans that a slot may point at, and the values that code reads from them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from structgen.extraction.encoder.form import Kind, Slot, Span
from structgen.extraction.encoder.passage import Indexes, Passage
from structgen.extraction.evidence.spans.clock import times
from structgen.extraction.evidence.spans.dates import Calendar
from structgen.extraction.evidence.spans.number_words import number_words
from structgen.extraction.evidence.spans.numbers import Numbers, in_dates
from structgen.schemas.quoting import is_quotable

WAYS = 3
# "2 150.00" may be one number, or a quantity and a price. "CAD250" may be a code, or an amount.
_MAY_STAND_APART = re.compile(r"(?<=\d) (?=\d)|\b[^\W\d_]{1,3}(?=\d)")
_LAST_SHORT_YEAR = 68  # as strptime has it: 68 is 2068, and 69 is 1969
_FARTHEST_TIME = 20  # characters from its date


class Reading(NamedTuple):
    start: int  # in characters
    end: int
    value: str | Decimal
    way: int = 0  # tells apart the readings of one span: 3/4/2024 has two, and so has "at 8"


class Readings:
    """Those of one passage. Each kind is looked for once, when it is first needed."""

    def __init__(self, passage: Passage) -> None:
        self.passage = passage
        self._parsed: dict[Kind, dict[Span, list[Reading]]] = {}

    def spans(self, slot: Slot) -> Indexes:
        """Two rows: first words and last words."""
        if slot.kind != "words":
            found = self.parsed(slot.kind) if slot.kind else {}
            return np.array(list(found), np.int64).reshape(-1, 2).T
        count = len(self.passage.starts)
        first, more = np.nonzero(np.arange(count)[:, None] < count - np.arange(slot.longest))
        return np.stack([first, first + more])

    def at(self, kind: Kind | None, span: Span) -> list[Reading]:
        if kind != "words":
            return self.parsed(kind).get(span, []) if kind else []
        start, end = int(self.passage.starts[span[0]]), int(self.passage.ends[span[1]])
        words = self.passage.text[start:end]
        return [Reading(start, end, words)] if is_quotable(words) else []

    def parsed(self, kind: Kind) -> dict[Span, list[Reading]]:
        if kind not in self._parsed:
            readers: dict[Kind, Callable[[], Iterator[Reading]]] = {
                "number": self._numbers,
                "date": self._dates,
                "minute": lambda: self._times(len("12:30")),
                "second": self._times,
                "moment": self._moments,
            }
            found: dict[Span, dict[str | Decimal, Reading]] = defaultdict(dict)
            for reading in readers[kind]() if len(self.passage.starts) else ():
                span = self.passage.words_at(reading.start, reading.end)
                found[span].setdefault(reading.value, reading)
            self._parsed[kind] = {span: _apart([*each.values()]) for span, each in found.items()}
        return self._parsed[kind]

    @cached_property
    def _calendar(self) -> Calendar:
        return Calendar(self.passage.text)

    def _numbers(self) -> Iterator[Reading]:
        text, parts = self.passage.text, self._calendar.parts
        apart = _MAY_STAND_APART.sub(lambda match: "\n" * len(match[0]), text)
        texts = dict.fromkeys([text, apart])
        for value, place in chain(
            in_dates(parts), *(Numbers(each, parts).every() for each in texts), number_words(text)
        ):
            yield Reading(place.start, place.end, value, min(int(place.doubt), WAYS - 1))

    def _dates(self) -> Iterator[Reading]:
        text = self.passage.text
        for year, month, day, (start, end, *_) in self._calendar.whole_dates():
            if year < 100:
                year += 2000 if year <= _LAST_SHORT_YEAR else 1900
            is_day_first = bool(re.match(rf"0?{day}\D", text[start:end]))
            with suppress(ValueError):
                yield Reading(start, end, date(year, month, day).isoformat(), is_day_first)

    def _times(self, length: int | None = None) -> Iterator[Reading]:
        for start, end, second, is_later in times(self.passage.text):
            written = f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"
            yield Reading(start, end, written[:length], is_later)

    def _moments(self) -> Iterator[Reading]:
        clocks = list(self._times())
        for day in self._dates():
            yield day._replace(value=f"{day.value}T00:00:00")
            for time in clocks:
                if 0 <= max(time.start - day.end, day.start - time.end) <= _FARTHEST_TIME:
                    start, end = min(day.start, time.start), max(day.end, time.end)
                    yield Reading(start, end, f"{day.value}T{time.value}", 2 * time.way or day.way)


def _apart(readings: list[Reading]) -> list[Reading]:
    """Those of different parts of one word, as in "2x500g", are told apart by their order."""
    if len({(each.start, each.end) for each in readings}) == 1:
        return readings
    ordered = sorted(readings, key=lambda each: (each.start, -each.end))
    return [each._replace(way=min(n, WAYS - 1)) for n, each in enumerate(ordered)]
