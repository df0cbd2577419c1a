"""A place that could state a value, one that does, and a field's claim on places."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from structgen.extraction.evidence.fields import Leaf

Kind: TypeAlias = Literal["number", "date", "time"]


class Place(NamedTuple):
    start: int
    end: int
    doubt: float = 0.0  # 0 for the exact spelling; about 1 more for each assumption in reading it
    needs_cue: bool = False  # counts only if the field's name stands near it
    role: str | None = None  # such as "hour" in a time: only for a field with this word in its name


class Statement(NamedTuple):
    start: int
    end: int
    kind: Kind
    plain: str  # as JSON spells it: -4904.94, 2022-09-08 or 20:15
    is_ambiguous: bool = False
    currency: str = ""  # one that stands between an amount and its sign


@dataclass(eq=False)
class Claim:
    leaf: Leaf
    places: list[Place]  # in order; equal values share the list
    bare: bool  # a small number or one letter, which often occurs by chance
