"""Every place that could state each field's value. A document is read once for each kind."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property

from structgen.extraction.evidence.fields import Leaf
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.evidence.spans.dates import Calendar
from structgen.extraction.evidence.spans.number_words import implied_counts, number_words
from structgen.extraction.evidence.spans.numbers import Numbers, in_dates
from structgen.extraction.evidence.spans.place import Claim, Place
from structgen.extraction.evidence.spans.text import FoldedText, quote_places
from structgen.schemas.shape import Number

_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
_CLOCK = r"(\d\d):(\d\d)(?::(\d\d)(?:\.\d+)?)?(?:[Zz]|[-+]\d\d:?\d\d)?"
_TIME = re.compile(_CLOCK)
_DATE = re.compile(rf"(\d{{4}})-(\d\d)(?:-(\d\d)(?:[Tt ]{_CLOCK})?)?")
_LARGEST_BARE = 100


def claims(document: str, leaves: Sequence[Leaf], conventions: Conventions | None) -> list[Claim]:
    """One for each leaf, in order."""
    mentions = Mentions(document, leaves, conventions)
    return [Claim(leaf, mentions.of(leaf), is_bare(leaf)) for leaf in leaves]


def is_bare(leaf: Leaf) -> bool:
    """Whether it is a small number or one letter, which a text often has by chance."""
    if (amount := _amount(leaf)) is not None:
        return amount.copy_abs() <= _LARGEST_BARE and amount == int(amount)
    value = leaf.value
    return isinstance(value, str) and len(value) == 1 and value.isascii() and not leaf.is_quote


def _amount(leaf: Leaf) -> Decimal | None:
    value = leaf.value
    if isinstance(value, bool) or leaf.is_quote:
        return None
    if isinstance(value, int) or (isinstance(value, str) and _DECIMAL.fullmatch(value)):
        return Decimal(value)
    if isinstance(value, float) and (amount := Decimal(repr(value))).is_finite():
        return amount
    return None


class Mentions:
    """Finds the places of values. Given the `leaves` up front, it finds all numbers in one pass."""

    def __init__(
        self, document: str, leaves: Sequence[Leaf] = (), conventions: Conventions | None = None
    ) -> None:
        self.document = document
        self._usual_mark = lambda: conventions.decimal_mark if conventions else None
        self._wanted = {amount for amount in map(_amount, leaves) if amount is not None}
        self._amounts: dict[Decimal, list[Place]] = {}
        self._known: dict[tuple[str, bool, bool], list[Place]] = {}

    def of(self, leaf: Leaf) -> list[Place]:
        value, amount = leaf.value, _amount(leaf)
        if amount is not None:
            if amount not in self._amounts:
                self._amounts |= self._numbers({amount, *self._wanted} - self._amounts.keys())
            places = self._amounts[amount]
            # A string of digits may also be a code, which stands where no amount would.
            if places or any(isinstance(shape, Number) for shape in leaf.shapes):
                return places
        if not isinstance(value, str) or not value:
            return []
        key = value, leaf.is_quote, leaf.is_choice
        if key not in self._known:
            if leaf.is_quote:
                self._known[key] = quote_places(self.document, value)
            else:
                dated = self._dated(value)
                self._known[key] = dated or self._text.places(value, is_choice=leaf.is_choice)
        return self._known[key]

    def _dated(self, value: str) -> list[Place]:
        if time := _TIME.fullmatch(value):
            return self.calendar.times(*map(int, time.groups("0")))
        if (date := _DATE.fullmatch(value)) is None:
            return []
        dates = self.calendar.dates(int(date[1]), int(date[2]), int(date[3]) if date[3] else None)
        if date[4] is None:
            return dates
        clock = [int(part) for part in date.groups("0")[3:]]
        times = self.calendar.times(*clock)
        return sorted(self.calendar.moments(dates, times, midnight=not any(clock)))

    @cached_property
    def _text(self) -> FoldedText:
        return FoldedText(self.document)

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(self.document)

    @cached_property
    def _in_digits(self) -> Numbers:
        return Numbers(self.document, self.calendar.parts, self._usual_mark)

    @cached_property
    def _in_dates(self) -> dict[Decimal, list[Place]]:
        return _by_value(in_dates(self.calendar.parts))

    @cached_property
    def _in_words(self) -> dict[Decimal, list[Place]]:
        return _by_value(number_words(self.document))

    def _numbers(self, amounts: set[Decimal]) -> dict[Decimal, list[Place]]:
        implied = _by_value(implied_counts(self.document) if amounts & {0, 1} else ())
        kinds = self._in_dates, _by_value(self._in_digits.stating(amounts)), self._in_words, implied
        return {
            amount: sorted(
                (at for kind in kinds for at in kind.get(amount, ())), key=lambda at: at[:3]
            )
            for amount in amounts
        }


def _by_value(readings: Iterable[tuple[Decimal, Place]]) -> dict[Decimal, list[Place]]:
    found: dict[Decimal, list[Place]] = {}
    for value, place in readings:
        found.setdefault(value, []).append(place)
    return found
