"""Regular languages over code points, as trees that compare by value."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Chars:
    """One code point from sorted, disjoint, inclusive ranges. Surrogates are never among them."""

    ranges: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Concat:
    """The parts in a row. With no parts, the empty string."""

    parts: tuple[Regex, ...]


@dataclass(frozen=True)
class Either:
    """Any of the options. With no options, nothing at all."""

    options: tuple[Regex, ...]


@dataclass(frozen=True)
class Repeat:
    part: Regex
    least: int
    most: int | None


@dataclass(frozen=True)
class Both:
    """The strings that every part matches."""

    parts: tuple[Regex, ...]


@dataclass(frozen=True)
class Not:
    """The strings that `part` does not match."""

    part: Regex


Regex: TypeAlias = Chars | Concat | Either | Repeat | Both | Not
