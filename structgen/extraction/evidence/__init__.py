"""Where each value stands in its document, and how far it can be trusted."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias, get_args

from structgen.documents.printed import Box

# Why a value should be checked. Where several apply, the first of them here is given.
Doubt: TypeAlias = Literal["cut", "check", "not_stated", "ambiguous", "unsure"]
DOUBTS: tuple[Doubt, ...] = get_args(Doubt)


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Where a field stands in the document, and how sure the model was of it."""

    span: tuple[int, int] | None = None  # code points: `text[start:end]`
    page: int | None = None
    confidence: float | None = 0.0  # None where the engine gives no probabilities
    cut: bool = False  # cut short or filled in by the closing, not written by the model
    doubt: Doubt | None = None
    # Where the span's words stand, in a PDF or a picture.
    boxes: tuple[Box, ...] = field(default=(), repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.cut:
            object.__setattr__(self, "doubt", _first(self.doubt, "cut"))


def doubted(evidence: Evidence, doubt: Doubt) -> Evidence:
    return replace(evidence, doubt=_first(evidence.doubt, doubt))


def _first(known: Doubt | None, new: Doubt) -> Doubt:
    return min(known or new, new, key=DOUBTS.index)
