"""Noticing that a model says the same thing again and again, in a string or in a list.

One `rfind` a token tells whether the text ends in something that it has said before. Only then
is the repetition measured, and judged: it is no loop if it is modest, if the source repeats
itself as often, or if the schema demands it.
"""

from __future__ import annotations

import bisect
import functools
import re
from collections import Counter
from collections.abc import Callable, Collection
from typing import NamedTuple

from structgen.schemas.numbers.bands import WHOLE_DIGITS
from structgen.schemas.partial import Partial, Position, Value, split_string

_LONGEST_UNIT = 2048  # bytes
_TAIL = 40  # bytes that must have occurred before; no loop below repeats fewer
_PERIODS_TRIED = 4
_FEWEST_REPEATS = 4
_FEWEST_BYTES = 80
# Equal numbers, booleans, nulls and enum labels are ordinary data: a matrix, a row of marks.
_FEWEST_PLAIN_REPEATS = 12
_FEWEST_PLAIN_VALUES = 48
_MISCOUNT = 2  # a loop has at least this many more repeats than the source
_SEPARATOR = len(", ")

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_ALL_DIGITS = re.compile(rb"(?<![0-9.])[0-9]{%d}(?![0-9])" % WHOLE_DIGITS)
_NUMBER = re.compile(rb'"?-?([0-9]{%d})(\.[0-9]+)?"?' % WHOLE_DIGITS)
_REPEATED_END = re.compile(rb"([0-9]{1,6})\1{%d,}$" % (_FEWEST_REPEATS - 1))


class _Run(NamedTuple):
    """A text that ends in `repeats` times the `period` bytes at `start`."""

    text: bytes
    start: int
    period: int
    repeats: int


class Loops:
    """For one sequence. Every answer depends on the text alone, so a rollback needs no care.

    `labels` are the schema's fixed strings; `distance` is the length of a text's shortest ending.
    """

    def __init__(
        self, source: str, labels: Collection[str], distance: Callable[[bytes], int]
    ) -> None:
        self._source = source
        self._labels = labels
        self._distance = distance
        self._verdicts: dict[_Run, int | None] = {}

    def find(self, text: bytearray) -> int | None:
        """If `text` ends in a loop, how many of its bytes reach to the end of the first turn."""
        size = len(text)
        if size < _FEWEST_BYTES:
            return None
        tail, before = text[-_TAIL:], size - 1
        for _ in range(_PERIODS_TRIED):
            at = text.rfind(tail, max(size - _TAIL - _LONGEST_UNIT, 0), before)
            if at < 0:
                break
            period = size - _TAIL - at
            if text.endswith(text[-period:] * _FEWEST_REPEATS):
                return self._judge(_measure(text, period))
            before = at + _TAIL - 1
        return None

    def kept(self, text: bytes) -> int:
        """How many leading bytes no loop can remove, however `text` goes on."""
        size = len(text)

        def is_new(length: int) -> bool:
            earliest = max(size - length - _LONGEST_UNIT, 0)
            return text.rfind(text[size - length :], earliest, size - 1) < 0

        repeated = bisect.bisect_left(range(1, size), True, key=is_new)
        return max(size - repeated - _SEPARATOR, 0)

    def runaways(self, text: bytes) -> list[str]:
        """The pointers of numbers that repeated their digits until no more were allowed."""
        if not _ALL_DIGITS.search(text):
            return []
        spans = Partial().feed(text).spans().items()
        numbers = ((pointer, _NUMBER.fullmatch(text, *span)) for pointer, span in spans)
        return [pointer for pointer, number in numbers if number and self._runs_on(number[1])]

    def _runs_on(self, digits: bytes) -> bool:
        end = _REPEATED_END.search(digits)
        if not end or 2 * len(end[0]) < len(digits):
            return False
        return digits.decode() not in re.sub(r"[\s,.'_]", "", self._source)

    def _judge(self, run: _Run) -> int | None:
        if run.repeats * run.period < _FEWEST_BYTES:
            return None
        if run not in self._verdicts:
            self._verdicts[run] = self._verdict(run)
        return self._verdicts[run]

    def _verdict(self, run: _Run) -> int | None:
        text, start, period, _ = run
        second = start + period
        before = Partial().feed(text[: second + period])
        after = before.feed(text[second + period : second + 2 * period])
        if after.ended:
            end = None if self._is_honest_list(run, after.ended) else _end_of_item(run)
        elif after.position in (Position.IN_STRING, Position.IN_KEY) and after.start < second:
            unit = split_string(after.pending)[0].removeprefix(split_string(before.pending)[0])
            end = None if self._is_honest_text(run, unit) else _end_of_phrase(run, after.start)
        else:
            return None  # runs of digits and of opening brackets have limits of their own
        return end and self._beyond_demands(run, end)

    def _is_honest_text(self, run: _Run, unit: str) -> bool:
        if unit.isspace():
            return unit * (run.repeats - _MISCOUNT) in self._source
        return _squeeze(unit) * (run.repeats - _MISCOUNT) in self._squeezed

    def _is_honest_list(self, run: _Run, unit: tuple[Value, ...]) -> bool:
        telling = [v.data for v in unit if isinstance(v.data, str) and v.data not in self._labels]
        if not (telling := [text for text in telling if any(map(str.isalnum, text))]):
            leaves = [value for value in unit if not value.last]
            count = run.repeats * len(leaves)
            if run.repeats < _FEWEST_PLAIN_REPEATS or count < _FEWEST_PLAIN_VALUES:
                return True
            # The source may word these otherwise ("yes" for true), so go by its commonest word.
            if run.repeats < self._most_mentions + _MISCOUNT:
                return True
            telling = [v.data if isinstance(v.data, str) else v.raw.decode() for v in leaves]
        return run.repeats < max(map(self._mentions, telling), default=0) + _MISCOUNT

    def _mentions(self, value: str) -> int:
        """How often the source has the longest word of `value` that it has at all.

        The rest may be in another order or spelling, as in a date.
        """
        found = [(0, 0)]
        for word in set(re.findall(r"\w+", value.casefold()) or [value]) - {""}:
            edge = "[0-9]" if word.isdigit() else "[a-z]" if word.isascii() else "(?!)"
            if count := len(re.findall(f"(?<!{edge}){re.escape(word)}(?!{edge})", self._folded)):
                found.append((len(word), count))
        return max(found)[1]

    def _beyond_demands(self, run: _Run, end: int) -> int | None:
        """`end`, moved past the repeats that the schema requires; None if it requires them all."""
        ends = range(end, len(run.text) + 1, run.period)
        distance = functools.cache(lambda end: self._distance(run.text[:end]))
        last = distance(ends[-1])
        if last < distance(ends[max(len(ends) - _FEWEST_REPEATS, 0)]):
            return None
        return ends[bisect.bisect_left(ends, True, key=lambda end: distance(end) <= last)]

    @functools.cached_property
    def _most_mentions(self) -> int:
        """How often the source has its commonest word or mark."""
        return max(Counter(re.findall(r"\w+|\S", self._folded)).values(), default=0)

    @functools.cached_property
    def _folded(self) -> str:
        return self._source.casefold()

    @functools.cached_property
    def _squeezed(self) -> str:
        return _squeeze(self._source)


def depth(text: bytes | bytearray) -> int:
    marks = _STRING.sub(b"", text)
    return marks.count(b"[") + marks.count(b"{") - marks.count(b"]") - marks.count(b"}")


def _measure(text: bytearray, period: int) -> _Run:
    """The repetition that ends `text`. The count is rounded down, to judge long ones less often."""
    size = len(text)
    start = bisect.bisect_left(
        range(size - period), True, key=lambda at: text.endswith(text[at : size - period])
    )
    repeats = (size - start) // period
    repeats -= repeats % (1 << max(repeats.bit_length() - 4, 0))
    return _Run(bytes(text[: start + repeats * period]), start, period, repeats)


def _end_of_item(run: _Run) -> int:
    """Where the outermost item ends that completes the first turn."""
    earliest = run.start + run.period - _SEPARATOR
    ended = Partial().feed(run.text[: earliest + 2 * run.period]).ended
    values = [value for value in ended if value.end >= earliest]
    return min(values, key=lambda value: (len(value.path), value.end)).end


def _end_of_phrase(run: _Run, string_start: int) -> int:
    """The end of the first turn, moved on to the end of a word, or at least of a character."""
    end = run.start + run.period
    if run.period > 1 and (space := run.text.find(b" ", end - 1, end + run.period)) >= 0:
        return space
    while split_string(run.text[string_start:end])[1]:
        end += 1
    return end


def _squeeze(text: str) -> str:
    return "".join(text.casefold().split())
