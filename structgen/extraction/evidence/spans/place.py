"""A place that could state a value, and a field's claim on such places."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from structgen.extraction.evidence.fields import Leaf


class Place(NamedTuple):
    start: int
    end: int
    doubt: float = 0.0  # 0 for the plain spelling; about 1 for each liberty taken in reading it
    needs_cue: bool = False  # it means something else unless the field's name stands beside it
    role: str | None = None  # it is part of something larger, and only for a field of this name


@dataclass(eq=False)
class Claim:
    leaf: Leaf
    places: list[Place]  # in order; equal values share the list
    bare: bool  # a small number or a letter: two occurrences are seldom about the same thing
