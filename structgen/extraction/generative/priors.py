"""What the document says about a value's chances, beyond the model's own opinion.

Each figure multiplies the odds of a value against null, or against the end of its list. They are
round numbers, chosen by measurement (docs/accuracy.md); a model that is sure overrules them all.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from structgen.extraction.evidence.confidence import is_most_of
from structgen.extraction.evidence.fields import Leaf, shapes_along
from structgen.extraction.evidence.kinds import is_amount
from structgen.extraction.evidence.spans.amounts import has_currency
from structgen.extraction.evidence.spans.cues import NEAR_CUE, name_of
from structgen.extraction.evidence.spans.mentions import Mentions, is_bare
from structgen.extraction.evidence.spans.place import Place
from structgen.extraction.evidence.spans.rivals import belongs_elsewhere
from structgen.schemas.partial import Frame
from structgen.schemas.scanned import Value
from structgen.schemas.shape import Json, Shape

STATED = 10.0
STATED_LATER = 3.0  # a list's later items need less help, as a model tends to go on listing
INFERRED = 2.0  # a choice or a boolean, which a text may imply in other words
UNSTATED = 0.1
USED_UP = 0.01  # a quote that its list or object has already used as often as the text has it
HIGHEST = max(STATED, STATED_LATER, INFERRED)


class Priors:
    def __init__(self, shape: Shape, mentions: Mentions) -> None:
        self._shape = shape
        self._mentions = mentions

    def __call__(self, value: Value) -> float:
        leaf = Leaf(value.path, value.data, shapes_along(self._shape, value.path, value.data))
        return self.of(leaf, [other.data for other in said_before(value.frame)])

    def of(self, leaf: Leaf, earlier: Sequence[Json]) -> float:
        """`earlier` are the values that its object holds so far."""
        if leaf.value is None:
            return 1.0
        document, name = self._mentions.document, name_of(leaf.field)
        places = self._mentions.of(leaf) or self._with_minus(leaf)
        found = [place for place in places if name.may_mean(document, place)]
        if belongs_elsewhere(document, self._shape, leaf, found):
            return USED_UP
        if len(found) > sum(
            other == leaf.value and type(other) is type(leaf.value) for other in earlier
        ):
            if is_most_of(document, len(str(leaf.value))) or self._is_stray(leaf, found):
                return 1.0
            is_later = leaf.path and isinstance(leaf.path[-1], int) and leaf.path[-1]
            return STATED_LATER if is_later else STATED
        if leaf.is_choice:
            return INFERRED
        return USED_UP if found and leaf.is_quote else UNSTATED

    def _is_stray(self, leaf: Leaf, places: Sequence[Place]) -> bool:
        """A small whole number is no sign of an amount, without a currency or the field's name."""
        if not (any(map(is_amount, leaf.shapes)) and is_bare(leaf)):
            return False
        document, name = self._mentions.document, name_of(leaf.field)
        return not any(
            has_currency(document, *place[:2]) or name.cue(document, place) >= NEAR_CUE
            for place in places
        )

    def _with_minus(self, leaf: Leaf) -> list[Place]:
        """A model that points at an amount may leave its sign to code."""
        if not any(map(is_amount, leaf.shapes)):
            return []
        return self._mentions.of(replace(leaf, value=f"-{leaf.value}"))


def said_before(frame: Frame | None) -> list[Value]:
    """The values so far in the innermost open object. Other objects may rightly repeat them."""
    earlier: list[Value] = []
    while frame is not None:
        earlier += frame.children
        frame = None if frame.is_object else frame.parent
    for other in earlier:
        if isinstance(other.data, list):
            earlier += other.children
    return earlier
