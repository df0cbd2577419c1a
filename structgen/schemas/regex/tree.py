"""Regular languages over code points, as trees that compare by value.

Build trees with the functions at the end: they simplify, so that equal languages tend to be
equal trees, which is what keeps the derivatives of a tree few.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, reduce
from math import inf
from typing import TypeAlias

from structgen.schemas.regex.ranges import EVERY, intersect, normalize


class _Node:
    """Facts that are computed when a node is built, so that asking for them never walks the tree.

    No match is shorter than `shortest` or longer than `longest`. Under `Both` and `Not` these
    are only bounds, but `nullable` (it matches "") is always exact. `size` counts the nodes of
    the tree written out, shared ones each time.
    """

    nullable: bool
    shortest: float
    longest: float
    size: int
    _key: tuple[object, ...]
    _hash: int

    def _know(
        self, key: tuple[object, ...], shortest: float, longest: float, parts: Iterable[_Node]
    ) -> None:
        # Keys hold only integers and nodes, so hashes are the same in every process.
        vars(self).update(
            nullable=shortest == 0,
            shortest=shortest,
            longest=longest,
            size=1 + sum([part.size for part in parts]),
            _key=key,
            _hash=hash(key),
        )

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, _Node) and self._hash == other._hash and self._key == other._key
        )


@dataclass(frozen=True, eq=False)
class Chars(_Node):
    """One code point from sorted, disjoint, inclusive ranges. Surrogates are never among them."""

    ranges: tuple[tuple[int, int], ...]

    def __post_init__(self) -> None:
        self._know((0, self.ranges), 1, 1, ())


@dataclass(frozen=True, eq=False)
class Concat(_Node):
    """The parts in a row. With no parts, the empty string."""

    parts: tuple[Regex, ...]

    def __post_init__(self) -> None:
        shortest = sum([part.shortest for part in self.parts])
        longest = sum([part.longest for part in self.parts])
        self._know((1, self.parts), shortest, longest, self.parts)


@dataclass(frozen=True, eq=False)
class Either(_Node):
    """Any of the options. With no options, nothing at all."""

    options: tuple[Regex, ...]

    def __post_init__(self) -> None:
        shortest = min([option.shortest for option in self.options], default=inf)
        longest = max([option.longest for option in self.options], default=0)
        self._know((2, self.options), shortest, longest, self.options)


@dataclass(frozen=True, eq=False)
class Repeat(_Node):
    part: Regex
    least: int
    most: int | None

    def __post_init__(self) -> None:
        part, most = self.part, inf if self.most is None else self.most
        shortest = self.least and self.least * part.shortest
        longest = most and part.longest and most * part.longest
        self._know((3, part, self.least, most), shortest, longest, (part,))


@dataclass(frozen=True, eq=False)
class Both(_Node):
    """The strings that every part matches."""

    parts: tuple[Regex, ...]

    def __post_init__(self) -> None:
        shortest = max([part.shortest for part in self.parts], default=0)
        longest = min([part.longest for part in self.parts], default=inf)
        self._know((4, self.parts), shortest, longest, self.parts)


@dataclass(frozen=True, eq=False)
class Not(_Node):
    """The strings that `part` does not match."""

    part: Regex

    def __post_init__(self) -> None:
        self._know((5, self.part), int(self.part.nullable), inf, (self.part,))


Regex: TypeAlias = Chars | Concat | Either | Repeat | Both | Not

EMPTY: Regex = Concat(())
NOTHING: Regex = Either(())
ANY_CHAR: Regex = Chars(EVERY)
ANYTHING: Regex = Repeat(ANY_CHAR, 0, None)


def chars(ranges: Iterable[tuple[int, int]]) -> Regex:
    """One code point from inclusive ranges, which may overlap and come in any order."""
    merged = normalize(ranges)
    return Chars(merged) if merged else NOTHING


def literal(text: str) -> Regex:
    return concat(*map(_character, text))


@lru_cache(maxsize=1024)
def _character(character: str) -> Regex:
    return chars([(ord(character), ord(character))])


def concat(*parts: Regex) -> Regex:
    row: list[Regex] = []
    for part in parts:
        if part.shortest == inf:
            return NOTHING
        for piece in part.parts if isinstance(part, Concat) else (part,):
            # Next to `.*`, a part that may be empty changes nothing.
            if piece.nullable and row and row[-1] == ANYTHING:
                continue
            if piece.nullable and piece == ANYTHING:
                while row and row[-1].nullable:
                    row.pop()
                if row and isinstance(last := row[-1], Repeat):
                    row[-1] = repeat(last.part, last.least, last.least)
            row.append(piece)
    return row[0] if len(row) == 1 else Concat(tuple(row)) if row else EMPTY


def either(*options: Regex) -> Regex:
    found: set[Regex] = set()
    for option in options:
        found.update(option.options if isinstance(option, Either) else (option,))
    if ANYTHING in found:
        return ANYTHING
    classes = [option for option in found if isinstance(option, Chars)]
    if len(classes) > 1:
        found.difference_update(classes)
        found.add(chars(span for option in classes for span in option.ranges))
    if len(found) < 2:
        return found.pop() if found else NOTHING
    return Either(tuple(sorted(found, key=hash)))


def both(*parts: Regex) -> Regex:
    found: set[Regex] = set()
    for part in parts:
        found.update(part.parts if isinstance(part, Both) else (part,))
    found.discard(ANYTHING)
    classes = [part for part in found if isinstance(part, Chars)]
    if len(classes) > 1:
        found.difference_update(classes)
        found.add(chars(reduce(intersect, (part.ranges for part in classes))))
    if len(found) < 2:
        return found.pop() if found else ANYTHING
    shared = Both(tuple(sorted(found, key=hash)))
    opposed = any(isinstance(part, Not) and part.part in found for part in found)
    if opposed or shared.shortest > shared.longest:
        return NOTHING
    return EMPTY if shared.longest == 0 else shared


def negate(regex: Regex) -> Regex:
    if isinstance(regex, Not):
        return regex.part
    return NOTHING if regex == ANYTHING else ANYTHING if regex == NOTHING else Not(regex)


def repeat(part: Regex, least: int = 0, most: int | None = None) -> Regex:
    if most is not None and most < least:
        return NOTHING
    if part == NOTHING:
        return NOTHING if least else EMPTY
    if most == 0 or part == EMPTY:
        return EMPTY
    if most == 1 and (least == 1 or part.nullable):
        return part
    if isinstance(part, Repeat) and part.least <= 1:
        # Nested repeats merge if every total count is possible: (a{1,2}){1,3} is a{1,6}.
        total = None if most is None or part.most is None else most * part.most
        return repeat(part.part, least * part.least, total)
    return Repeat(part, 0 if part.nullable else least, most)


def optional(*parts: Regex) -> Regex:
    return repeat(concat(*parts), 0, 1)
