"""Compare an answer with its label item by item, so that a value counts only in its own item."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from structgen.evaluation.scoring import plain_form
from structgen.schemas.shape import Json

# A value without what the scores ignore: order, empty parts, letter case and spacing. An object is
# a set of its members, and a list is a tuple of each distinct item with its count.
_Form: TypeAlias = "str | frozenset[tuple[str, _Form]] | tuple[frozenset[tuple[_Form, int]]]"


def aligned_right(answer: Json, label: Json) -> int:
    """How many values agree when the items of each list are paired in the best way."""
    return _agreeing(_form(answer), _form(label))


def _form(value: Json) -> _Form:
    if isinstance(value, dict):
        return frozenset((key, form) for key, member in value.items() if (form := _form(member)))
    if isinstance(value, list):
        items = Counter(filter(None, map(_form, value)))
        return (frozenset(items.items()),) if items else ""
    return plain_form(value)


def _agreeing(one: _Form, other: _Form) -> int:
    if isinstance(one, tuple) or isinstance(other, tuple):
        these, those = _items(one), _items(other)
        # Pairing equal items first never costs a match, and leaves few for the slow part.
        equal = sum(_agreeing(item, item) * count for item, count in (these & those).items())
        rows, columns = (
            [item for item in left.elements() if not isinstance(item, str)]
            for left in (these - those, those - these)
        )
        return equal + best_total([[_agreeing(row, each) for each in columns] for row in rows])
    if isinstance(one, frozenset) and isinstance(other, frozenset):
        members = dict(other)
        return sum(_agreeing(member, members[key]) for key, member in one if key in members)
    return int(one == other != "")


def _items(form: _Form) -> Counter[_Form]:
    """A lone value is a list of one, as it is for the pooled score."""
    return Counter(dict(form[0]) if isinstance(form, tuple) else [form])


def best_total(gains: Sequence[Sequence[int]]) -> int:
    """The largest sum with at most one gain from each row and column: the Hungarian method."""
    if not gains or not gains[0]:
        return 0
    if len(gains) > len(gains[0]):
        gains = list(zip(*gains, strict=True))
    width = len(gains[0])
    row_price, column_price = [0.0] * len(gains), [0.0] * (width + 1)
    holder: dict[int, int] = {}  # the row that has each column; a new row waits at `width`
    for new in range(len(gains)):
        holder[column := width] = new
        slack, came_from = dict.fromkeys(range(width), math.inf), {}
        reached = []
        while column in holder:
            reached.append(column)
            row = holder[column]
            for each, least in slack.items():
                if (cost := -gains[row][each] - row_price[row] - column_price[each]) < least:
                    slack[each], came_from[each] = cost, column
            # Among equals a free column ends the search, which keeps long lists quick.
            column = min(slack, key=lambda each: (slack[each], each in holder))
            step = slack.pop(column)
            for each in reached:
                row_price[holder[each]] += step
                column_price[each] -= step
            for each in slack:
                slack[each] -= step
        while column != width:
            holder[column] = holder[came_from[column]]
            column = came_from[column]
    return sum(gains[row][column] for column, row in holder.items() if column != width)
