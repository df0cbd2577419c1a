"""A text as the model is shown it: with its amounts, dates and times in JSON's own spelling.

A small model is good at pointing and bad at respelling: it turns `4.904,94` into 490494. So code
reads such values first, and the model points at one by copying it. It stays free to write a value
that it has worked out.
"""

from __future__ import annotations

import functools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from structgen.extraction.evidence.fields import Leaf
from structgen.extraction.evidence.kinds import is_amount, kinds_of
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.evidence.spans.number_words import SCALES
from structgen.extraction.evidence.spans.place import Kind, Statement
from structgen.extraction.evidence.spans.statements import statements
from structgen.schemas.shape import Object, Shape, nodes
from structgen.schemas.spelling import admits
from structgen.schemas.tidying import own_spelling, own_spellings

_NAMES_A_SCALE = re.compile("|".join(SCALES), re.I)


class Change(NamedTuple):
    own: tuple[int, int]  # in the document
    shown: tuple[int, int]  # in the restated text


class Restated:
    def __init__(
        self, document: str, shape: Shape, conventions: Conventions | None, *, guess: bool = True
    ) -> None:
        """Without `conventions`, nothing changes. Unless it may `guess`, nor does the ambiguous."""
        self.document = document
        self._changes: list[Change] = []
        pieces, done, size = [], 0, 0
        found = () if conventions is None else _worth_restating(document, shape, conventions, guess)
        for (start, end), plain in found:
            pieces += [document[done:start], plain]
            size += start - done + len(plain)
            self._changes.append(Change((start, end), (size - len(plain), size)))
            done = end
        self.text = "".join([*pieces, document[done:]])

    @property
    def differs(self) -> bool:
        return bool(self._changes)

    def shown_at(self, own: int) -> int:
        """Where a place in the document is in the text. One inside a value goes to its end."""
        if (last := bisect_left(self._changes, own, key=lambda each: each.own[0]) - 1) < 0:
            return own
        change = self._changes[last]
        return change.shown[1] + max(own - change.own[1], 0)

    def own_words(self, leaf: Leaf) -> str:
        """A string of the answer, with whatever it copied in the document's own spelling.

        Unless that spelling would break its length or its pattern.
        """
        written = leaf.value
        assert isinstance(written, str)
        own = self._own_words(leaf, written)
        fits = own == written or leaf.is_quote or any(admits(each, own) for each in leaf.shapes)
        return own if fits else written

    def _own_words(self, leaf: Leaf, written: str) -> str:
        if leaf.is_quote and (own := own_spelling(self.document, written)):
            return own
        is_words = not leaf.is_choice and not any(map(kinds_of, leaf.shapes))
        if not (self._changes and is_words) or written in self.document:
            return written
        if leaf.is_quote:
            places = own_spellings(self.text, written)
            return self.document[slice(*self._own_range(*places[0]))] if places else written
        if (at := self.text.find(written)) >= 0:
            return self.document[slice(*self._own_range(at, at + len(written)))]
        return self._plain_values.sub(lambda plain: self._own_values[plain[0]], written)

    def _own_range(self, start: int, end: int) -> tuple[int, int]:
        """A range that holds a part of a restated value grows to hold it all."""
        first = bisect_right(self._changes, start, key=lambda each: each.shown[0]) - 1
        last = bisect_left(self._changes, end, key=lambda each: each.shown[0]) - 1
        if first >= 0:
            own, shown = self._changes[first]
            start = own[0] if start < shown[1] else own[1] + start - shown[1]
        if last >= 0:
            own, shown = self._changes[last]
            end = own[1] + max(end - shown[1], 0)
        return start, end

    @functools.cached_property
    def _own_values(self) -> dict[str, str]:
        changes = reversed(self._changes)
        return {self.text[slice(*c.shown)]: self.document[slice(*c.own)] for c in changes}

    @functools.cached_property
    def _plain_values(self) -> re.Pattern[str]:
        plain = "|".join(map(re.escape, self._own_values))
        return re.compile(rf"(?<![\d.])(?:{plain})(?![.:]?\d)")


def _worth_restating(
    document: str, shape: Shape, conventions: Conventions, guess: bool
) -> Iterator[tuple[tuple[int, int], str]]:
    kinds, has_fractions, scaled = wants(shape)
    for each in statements(document, conventions, kinds, scaled=scaled) if kinds else ():
        written, plain = document[each.start : each.end], _shown(each)
        is_whole = (
            each.kind != "number" or has_fractions or not each.plain.partition(".")[2].strip("0")
        )
        # Bare digits are plain already, or as likely a code as a date.
        is_plain = written.isascii() and (written.isdecimal() or written.startswith(plain))
        if is_whole and not is_plain and (guess or not each.is_ambiguous):
            yield (each.start, each.end), plain


def _shown(statement: Statement) -> str:
    if statement.kind == "time" and statement.is_ambiguous:
        return statement.plain.removeprefix("0")  # 7:30 may still be in the evening
    return f"{statement.currency} {statement.plain}".lstrip()


@functools.lru_cache(maxsize=128)
def wants(shape: Shape) -> tuple[set[Kind], bool, bool]:
    """Its kinds of value, whether a number may have decimals, and whether "million" is applied."""
    every = nodes(shape)
    members = (member for node in every if isinstance(node, Object) for member in node.properties)
    return (
        {kind for node in every for kind in kinds_of(node)},
        any(map(is_amount, every)),
        not any(_NAMES_A_SCALE.search(f"{each.name} {each.description}") for each in members),
    )
