"""Which of several pieces to believe.

The figures are round numbers, chosen by measurement (docs/long-documents.md).
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from structgen.extraction.evidence.spans.cues import name_of
from structgen.extraction.evidence.spans.place import Place
from structgen.extraction.long.claims import Claim
from structgen.extraction.long.splitting import Range
from structgen.schemas.partial import Path

UNPLACED = 0.1  # a value that is not found in the text
DENIAL = 0.5  # `false` or 0, which a piece also says when it knows nothing
CUED = 4.0  # added for each word of the field's name that stands right beside the value
OPENING = 2.0  # a value from the first piece, since documents tend to open with the main facts
FOCUSED = 16.0  # the answer of a passage that was asked about this field alone
ANSWERED = 0.2  # the confidence from which a passage's answer counts
SURE = 0.5  # an item with this confidence needs no other support
# If more than this share of listed items recur in distant pieces, the list is of a few names.
RECURRING = 0.3
# Such a name stays if this share of the pieces that mention it also list it.
SUPPORT = 0.75


class Ranking:
    def __init__(self, document: str, pieces: Sequence[Range]) -> None:
        self._document = document
        self._pieces = pieces
        self._opening = {index for index, (start, _) in enumerate(pieces) if start == 0}

    def best(self, claims: Sequence[Claim], path: Path) -> Claim:
        """The claim with the highest score, or the first of equals.

        One cut by its piece's edge loses.
        """

        def is_cut_short(claim: Claim) -> bool:
            if claim.span is None or claim.piece >= len(self._pieces):
                return False
            (start, end), (first, last) = claim.span, self._pieces[claim.piece]
            at_edge = start == first or (last - end < 3 and not self._document[end:last].strip())
            longer = (other.span for other in claims if other.span not in (None, claim.span))
            return at_edge and any(span and span[0] <= start < end <= span[1] for span in longer)

        return max(
            claims, key=lambda c: (not c.is_evasive, not is_cut_short(c), self.score(c, path))
        )

    def score(self, claim: Claim, path: Path) -> float:
        return max((self._leaf_score(leaf, path) for leaf in claim.stated.values()), default=0.0)

    def noise(self, listings: Mapping[Claim, Sequence[Claim]]) -> set[Claim]:
        """The doubtful names to leave out of a list, given how each piece listed each item.

        The pieces of a list that runs through the text bring new items, and all of those stay.
        Where they keep bringing the same ones, the few that belong are known to many of them.
        """
        recurring = (group for group in listings.values() if group[-1].piece - group[0].piece > 1)
        if sum(map(len, recurring)) <= RECURRING * sum(map(len, listings.values())):
            return set()

        def is_backed(name: str, group: Sequence[Claim]) -> bool:
            if group[0].piece in self._opening or max(map(_confidence, group)) >= SURE:
                return True
            holding = sum(name.casefold() in piece for piece in self._folded)
            return len(group) > max(1, SUPPORT * holding)

        return {
            item
            for item, group in listings.items()
            if isinstance(item.value, str) and not is_backed(item.value, group)
        }

    def _leaf_score(self, leaf: Claim, path: Path) -> float:
        if leaf.span is None:
            return _confidence(leaf) * UNPLACED * (1 if leaf.value else DENIAL)
        name = name_of(tuple(step for step in path if isinstance(step, str)))
        cue = 1 + CUED * name.cue(self._document, Place(*leaf.span))
        if leaf.piece >= len(self._pieces):
            return _confidence(leaf) * cue * FOCUSED
        return _confidence(leaf) * cue * (OPENING if leaf.piece in self._opening else 1)

    @cached_property
    def _folded(self) -> list[str]:
        return [self._document[start:end].casefold() for start, end in self._pieces]


def _confidence(leaf: Claim) -> float:
    """0 for a value that was cut, and `SURE` where the method gives no confidence."""
    if leaf.evidence and leaf.evidence.cut:
        return 0.0
    confidence = leaf.evidence.confidence if leaf.evidence else None
    return SURE if confidence is None else confidence
