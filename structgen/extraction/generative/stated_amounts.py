"""The amounts that a document states, as the ways to write a field that takes a fraction.

Left alone, a small model copies the amount on the line above, or runs on into `19.990000001`.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from decimal import Decimal
from functools import cached_property
from typing import TypeAlias

from structgen.extraction.evidence.fields import leaves, options_along
from structgen.extraction.evidence.kinds import is_amount
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.evidence.spans.cues import name_of
from structgen.extraction.evidence.spans.glossary import meaning
from structgen.extraction.evidence.spans.place import Place, Statement
from structgen.extraction.evidence.spans.statements import statements
from structgen.extraction.evidence.spans.totals import label_of, names_the_total, total_of
from structgen.extraction.generative.priors import STATED
from structgen.schemas.partial import Partial, Path, Position
from structgen.schemas.shape import Shape
from structgen.schemas.spelling import admits

CUED = 100.0  # a further factor for an amount beside its field's name, and for each sign of a total
WHOLE = 1e7  # for ending where a stated amount with decimals ends: no other value begins so
_MOST_CUED = 200  # amounts; in a text with more, looking for names costs too much
_ENDS = (b",", b"}", b"]")
_PERCENT = re.compile(r" ?%")
_WITH_POINTS = Conventions("0.00")

_Rests: TypeAlias = dict[bytes, list[tuple[bytes, float]]]  # by what is written so far


class StatedAmounts:
    def __init__(self, shape: Shape, text: str) -> None:
        """`text` has been restated, so that its amounts are plain."""
        self._shape = shape
        self._text = text
        self._spellings: dict[Path, _Rests] = {}

    def __call__(self, so_far: Partial) -> list[tuple[bytes, float]]:
        """The ways to finish the value as a stated amount, each with its factor."""
        in_list = so_far.frame is not None and not so_far.frame.is_object
        begins = so_far.position is Position.BEFORE_VALUE and not in_list
        if not (begins or so_far.position in (Position.IN_STRING, Position.IN_NUMBER)):
            return []
        return self._for_field(so_far.path).get(b"" if begins else so_far.pending, [])

    @cached_property
    def only_negative(self) -> set[Decimal]:
        """The sizes of the amounts that the text has only with a minus."""
        stated = {Decimal(each.plain) for each in self._amounts}
        return {-each for each in stated if each < 0} - stated

    def signed(self, answer: str) -> str:
        """The JSON `answer`, with a minus on each of those."""
        data = bytearray(answer.encode())
        spans = Partial().feed(bytes(data) + b" ").spans()
        for leaf in reversed(list(leaves(self._shape, json.loads(answer)))):
            start, end = spans[leaf.pointer]
            if any(map(is_amount, leaf.shapes)) and Decimal(str(leaf.value)) in self.only_negative:
                first = start + isinstance(leaf.value, str)
                flipped = json.loads(data[start:first] + b"-" + data[first:end])
                if any(admits(each, flipped) for each in leaf.shapes):
                    data.insert(first, ord("-"))
        return data.decode()

    def _for_field(self, path: Path) -> _Rests:
        field = tuple(step for step in path if isinstance(step, str))
        if not (shapes := list(filter(is_amount, options_along(self._shape, path)))):
            return {}
        if field not in self._spellings:
            found: dict[bytes, float] = defaultdict(float)
            # A name in a list's item stands beside every item, or beside none.
            cues = self._cues(field) if field and field == path else {}
            for amount in self._amounts:
                factor = STATED * CUED ** cues.get(amount, 0.0)
                for plain in {amount.plain, amount.plain.removeprefix("-")}:
                    for text in _spellings(plain, quoted=shapes[0].quoted):
                        found[text] = max(found[text], factor)
            self._spellings[field] = _by_beginning(found)
        return self._spellings[field]

    def _cues(self, field: tuple[str, ...]) -> dict[Statement, float]:
        """How clearly each amount is this field's: 1 for each clear sign of that."""
        if len(self._amounts) > _MOST_CUED:
            return {}
        text, name, concepts = self._text, name_of(field), meaning(field[-1]).concepts
        fitting = [
            a for a in self._amounts if "rate" in concepts or not _PERCENT.match(text, a.end)
        ]
        cues = {each: min(name.cue(text, Place(each.start, each.end)), 1.0) for each in fitting}
        if names_the_total(field[-1]):
            return {**cues, **total_of(text, fitting, field[-1])}
        if concepts in ({"tax"}, {"discount"}):  # their lines often give a rate before the amount
            cues |= {a: 1.0 for a in fitting if label_of(text, a).concepts - {"rate"} == concepts}
        return cues

    @cached_property
    def _amounts(self) -> list[Statement]:
        return statements(self._text, _WITH_POINTS, {"number"}, scaled=False)


def _by_beginning(factors: dict[bytes, float]) -> _Rests:
    rests: _Rests = {}
    for text, factor in factors.items():
        for at in range(len(text) + 1):
            is_whole = b"." in text[:at] and text[at:] in (b'"', *_ENDS)
            rests.setdefault(text[:at], []).append((text[at:], WHOLE if is_whole else factor))
    return rests


def _spellings(plain: str, *, quoted: bool) -> list[bytes]:
    digits = [plain] if "." in plain else [plain, f"{plain}.00"]
    if quoted:
        return [f'"{each}"'.encode() for each in digits]
    short = digits[-1].rstrip("0")
    digits += [short + "0", short[:-1]] if short.endswith(".") else [short]
    return [each.encode() + end for each in digits for end in _ENDS]
