"""The dates and times that a document states, in the spelling that a schema demands.

A schema demands `2027-01-14`. Left alone, a small model starts to copy `14 January 2027`, and the
grammar turns that into `1401-01-27`.
"""

from __future__ import annotations

import re
from collections import Counter
from functools import cached_property

from structgen.extraction.evidence.fields import options_along
from structgen.extraction.evidence.kinds import kinds_of
from structgen.extraction.evidence.spans.mentions import Mentions
from structgen.extraction.evidence.spans.place import Kind
from structgen.extraction.generative.priors import STATED, said_before
from structgen.schemas.partial import Partial, Path, Position
from structgen.schemas.shape import Shape, String

# The factor for a year's first two digits. It is this large because a model that copies the day of
# the month there is very sure of it.
CENTURY = 1e6
_ANY = ord("?")  # in a date that the document gives only in part
_YEAR = re.compile(r"(?<!\d)(1[5-9]|20)\d\d(?!\d)")
_DATE_BYTES = len("2027-01-14T")


def agree(stated: bytes, written: bytes) -> bool:
    """Whether they match, as far as the shorter one goes."""
    if _ANY not in stated:
        return stated.startswith(written) or written.startswith(stated)
    return all(ours in (theirs, _ANY) for ours, theirs in zip(stated, written, strict=False))


class StatedDates:
    def __init__(self, shape: Shape, mentions: Mentions) -> None:
        self._shape = shape
        self._mentions = mentions
        self._kinds: dict[Path, tuple[Kind, ...]] = {}

    def __call__(self, json: Partial) -> list[tuple[bytes, float]]:
        """The ways to finish the open string as a stated date or time, each with its factor.

        A date that its object holds as often as the document does is left out.
        """
        if json.position is not Position.IN_STRING:
            return []
        if (path := json.path) not in self._kinds:
            strings = [each for each in options_along(self._shape, path) if type(each) is String]
            kinds = set(map(kinds_of, strings))
            self._kinds[path] = kinds.pop() if len(kinds) == 1 else ()
        if not (kind := self._kinds[path]):
            return []
        written = json.pending[1:]
        at_time = kind == ("date", "time") and len(written) >= _DATE_BYTES
        written = written[_DATE_BYTES:] if at_time else written
        stated = self._times if at_time or kind == ("time",) else self._dates
        is_century = stated is self._dates and len(written) < 2
        stated = self._centuries if is_century else stated
        earlier = [] if at_time or is_century else [v.raw[1:] for v in said_before(json.frame)]
        sizes = set(map(len, stated))
        said = Counter(raw[:size] for size in sizes for raw in earlier if len(raw) > size)

        def times_said(text: bytes) -> int:
            if _ANY not in text:
                return said[text]
            return sum(n for raw, n in said.items() if len(raw) == len(text) and agree(text, raw))

        return [
            (text[len(written) :], CENTURY if is_century else STATED)
            for text, places in stated.items()
            if len(text) > len(written) and agree(text, written) and places > times_said(text)
        ]

    @cached_property
    def _dates(self) -> dict[bytes, int]:
        return self._mentions.calendar.iso_dates()

    @cached_property
    def _centuries(self) -> dict[bytes, int]:
        """The first two digits of every year in the document, with or without a date around it."""
        alone = (century.encode() for century in _YEAR.findall(self._mentions.document))
        return dict.fromkeys([*alone, *(date[:2] for date in self._dates)], 1)

    @cached_property
    def _times(self) -> dict[bytes, int]:
        return self._mentions.calendar.iso_times()
