"""Where a row's labels stand in its text. Labels hold values, but an encoder learns from spans."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import NamedTuple, TypeAlias

from structgen.extraction.encoder.form import Kind, Span
from structgen.extraction.encoder.passage import Passage
from structgen.extraction.encoder.readings import Readings
from structgen.extraction.evidence.spans.text import FoldedText, quote_places
from structgen.schemas.shape import Json

# In words, as costs of putting two spans in one item.
_OTHER_LINE = 20
_USED_AGAIN = 8
_OUT_OF_ORDER = 1


class Target(NamedTuple):
    """A labelled value. Any of its spans may be the one that the label means."""

    value: Json
    spans: list[Span]


Item: TypeAlias = dict[int, Target]  # by slot


class Locator:
    def __init__(self, passage: Passage) -> None:
        self.passage = passage
        self.readings = Readings(passage)
        self._by_value: dict[Kind, dict[str | Decimal, list[Span]]] = {}

    def spans(self, value: Json, kind: Kind | None) -> list[Span]:
        if kind is None or isinstance(value, bool) or not len(self.passage.starts):
            return []
        if kind != "words":
            if kind not in self._by_value:
                self._by_value[kind] = defaultdict(list)
                for span, readings in self.readings.parsed(kind).items():
                    for reading in readings:
                        self._by_value[kind][reading.value].append(span)
            return self._by_value[kind].get(as_read(value, kind), [])
        if not isinstance(value, str) or not value.strip():
            return []
        places = quote_places(self.passage.text, value)
        places = places or self._folded.places(value, is_choice=False)
        least = min((place.doubt for place in places), default=0)
        return [self.passage.words_at(*place[:2]) for place in places if place.doubt == least]

    @cached_property
    def _folded(self) -> FoldedText:
        return FoldedText(self.passage.text)


def as_read(value: Json, kind: Kind) -> str | Decimal:
    """A label in the form that a `Reading` has."""
    with suppress(InvalidOperation):
        if kind == "number" and (number := Decimal(str(value))).is_finite():
            return number
    return str(value)


def overlap(one: Span, other: Span) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


def aligned(items: Sequence[Item], anchor: int, passage: Passage) -> list[Item]:
    """The items with one span for each value: those that stand closest together."""
    everything = {span for item in items for target in item.values() for span in target.spans}
    used: set[tuple[int, Span]] = set()
    found, previous = [], (0, 0)

    def free(target: Target) -> list[Span]:
        """The label "lemon" is rather not the word in the label "lemon juice"."""
        return [
            span
            for span in target.spans
            if not any(o != span and o[0] <= span[0] and span[1] <= o[1] for o in everything)
        ] or target.spans

    def cost(slot: int, span: Span, start: Span) -> float:
        if slot == anchor:
            apart = _OUT_OF_ORDER * (span < previous)
        elif overlap(span, start):
            apart = 2 * _OTHER_LINE
        else:
            lines = abs(int(passage.lines[span[0]] - passage.lines[start[0]]))
            apart = max(span[0] - start[1], start[0] - span[1]) + _OTHER_LINE * min(lines, 3)
        return apart + _USED_AGAIN * ((slot, span) in used)

    def around(start: Span, options: Mapping[int, list[Span]]) -> tuple[float, dict[int, Span]]:
        chosen, total = {anchor: start}, cost(anchor, start, start)
        for slot, spans in options.items():
            if slot != anchor and spans:
                # A price and an amount that are equal are still two places.
                price, chosen[slot] = min(
                    (cost(slot, span, start) + _OTHER_LINE * (span in chosen.values()), span)
                    for span in spans
                )
                total += price
        return total, chosen

    for item in items:
        options = {slot: free(target) for slot, target in item.items()}
        if not options.get(anchor):
            continue
        _, chosen = min((around(start, options) for start in options[anchor]), key=lambda e: e[0])
        used.update(chosen.items())
        previous = chosen[anchor]
        found.append(
            {n: Target(each.value, [chosen[n]] if n in chosen else []) for n, each in item.items()}
        )
    return found
