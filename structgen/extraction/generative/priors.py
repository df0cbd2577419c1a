"""What the document says about a value's chances, beyond the model's own opinion.

Each figure multiplies the odds of a value against null, or against the end of its list. They are
round numbers, chosen by measurement (docs/accuracy.md); a model that is sure overrules them all.
"""

from __future__ import annotations

from collections.abc import Sequence

from structgen.extraction.evidence.confidence import is_most_of
from structgen.extraction.evidence.fields import Leaf, shapes_along
from structgen.extraction.evidence.spans.cues import name_of
from structgen.extraction.evidence.spans.mentions import Mentions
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
        found = [place for place in self._mentions.of(leaf) if name.may_mean(document, place)]
        if belongs_elsewhere(document, self._shape, leaf, found):
            return USED_UP
        places = len(found)
        if places > sum(
            other == leaf.value and type(other) is type(leaf.value) for other in earlier
        ):
            if is_most_of(document, len(str(leaf.value))):
                return 1.0
            is_later = leaf.path and isinstance(leaf.path[-1], int) and leaf.path[-1]
            return STATED_LATER if is_later else STATED
        if leaf.is_choice:
            return INFERRED
        return USED_UP if places and leaf.is_quote else UNSTATED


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
