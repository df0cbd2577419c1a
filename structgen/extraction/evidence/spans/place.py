"""A place that could state a value, and a field's claim on such places."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from structgen.extraction.evidence.fields import Leaf


class Place(NamedTuple):
    start: int
    end: int
    doubt: float = 0.0  # 0 for the exact spelling; about 1 more for each assumption in reading it
    needs_cue: bool = False  # counts only if the field's name stands near it
    role: str | None = None  # such as "hour" in a time: only for a field with this word in its name


@dataclass(eq=False)
class Claim:
    leaf: Leaf
    places: list[Place]  # in order; equal values share the list
    bare: bool  # a small number or one letter, which often occurs by chance
