"""Patterns with anchors, boundaries and look-arounds, and how they become plain trees.

A pattern is resolved from right to left. At each point we know the language of the rest of the
string for every character that may stand before that point, so a look-ahead is an intersection
and a look-behind is a choice among those languages.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import TypeAlias

from structgen.schemas.regex.ranges import EVERY, Ranges, intersect, normalize, subtract
from structgen.schemas.regex.tree import (
    ANYTHING,
    EMPTY,
    NOTHING,
    Chars,
    Concat,
    Either,
    Regex,
    Repeat,
    both,
    chars,
    concat,
    either,
    negate,
    repeat,
)

_MAX_UNROLLED = 16
_MAX_STEPS = 5_000
_MAX_SIZE = 50_000


@dataclass(frozen=True)
class Neighbour:
    """The character before or after this point is in `ranges`; with `edge`, there may be none."""

    before: bool
    ranges: Ranges
    edge: bool


@dataclass(frozen=True)
class Ahead:
    body: Pattern
    negative: bool = False


@dataclass(frozen=True)
class Row:
    parts: tuple[Pattern, ...]


@dataclass(frozen=True)
class Alternation:
    options: tuple[Pattern, ...]


@dataclass(frozen=True)
class Loop:
    body: Pattern
    least: int
    most: int | None


Pattern: TypeAlias = Regex | Neighbour | Ahead | Row | Alternation | Loop

START = Neighbour(before=True, ranges=(), edge=True)
END = Neighbour(before=False, ranges=(), edge=True)


def row(*parts: Pattern) -> Pattern:
    joined: list[Pattern] = []
    for plain, run in groupby(parts, lambda part: isinstance(part, Regex)):
        alike = list(run)
        joined += [concat(*map(loosen, alike))] if plain else alike
    return joined[0] if len(joined) == 1 else Row(tuple(joined)) if joined else EMPTY


def choice(*options: Pattern) -> Pattern:
    if all(isinstance(option, Regex) for option in options):
        return either(*map(loosen, options))
    return options[0] if len(options) == 1 else Alternation(options)


def loop(body: Pattern, least: int, most: int | None) -> Pattern:
    return repeat(body, least, most) if isinstance(body, Regex) else Loop(body, least, most)


def loosen(pattern: Pattern, assertion: Regex = EMPTY) -> Regex:
    """The pattern as if its assertions always held; with `assertion=NOTHING`, as if none did."""
    match pattern:
        case Neighbour() | Ahead():
            return assertion
        case Row(parts):
            return concat(*(loosen(part, assertion) for part in parts))
        case Alternation(options):
            return either(*(loosen(option, assertion) for option in options))
        case Loop(body, least, most):
            return repeat(loosen(body, assertion), least, most)
        case _:
            return pattern


def resolve(pattern: Pattern) -> tuple[Regex, bool]:
    """The whole strings that match, and whether that is exact or had to be widened."""
    resolver = _Resolver()
    try:
        return resolver.before(pattern, _Rest.always(EMPTY)).at_start, resolver.exact
    except _TooComplex:
        return loosen(pattern), False


class _TooComplex(Exception):
    pass


@dataclass(frozen=True)
class _Rest:
    """What may follow a point: at the string's start, and by the character before it."""

    at_start: Regex
    cases: dict[Regex, Ranges]

    @staticmethod
    def always(regex: Regex) -> _Rest:
        return _Rest.of(regex, [(regex, EVERY)])

    @staticmethod
    def of(at_start: Regex, cases: list[tuple[Regex, Ranges]]) -> _Rest:
        merged: dict[Regex, Ranges] = {}
        for regex, ranges in cases:
            if max(regex.size, at_start.size) > _MAX_SIZE:
                raise _TooComplex
            if ranges:
                merged[regex] = normalize(merged[regex] + ranges) if regex in merged else ranges
        return _Rest(at_start, merged)

    def map(self, change: Callable[[Regex], Regex]) -> _Rest:
        cases = [(change(regex), ranges) for regex, ranges in self.cases.items()]
        return _Rest.of(change(self.at_start), cases)

    def join(self, other: _Rest, combine: Callable[[Regex, Regex], Regex]) -> _Rest:
        cases = [
            (combine(mine, theirs), intersect(my_ranges, their_ranges))
            for mine, my_ranges in self.cases.items()
            for theirs, their_ranges in other.cases.items()
        ]
        return _Rest.of(combine(self.at_start, other.at_start), cases)


class _Resolver:
    def __init__(self) -> None:
        self.exact = True
        self._steps = 0

    def before(self, pattern: Pattern, rest: _Rest) -> _Rest:
        """What may follow the start of `pattern`, given that `rest` may follow its end."""
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise _TooComplex
        match pattern:
            case Neighbour(True, ranges, edge):
                allowed = [(ANYTHING, ranges), (NOTHING, subtract(EVERY, ranges))]
                return rest.join(_Rest.of(ANYTHING if edge else NOTHING, allowed), both)
            case Neighbour(_, ranges, edge):
                return rest.map(
                    lambda regex: either(
                        _bordered(regex, ranges, first=True),
                        EMPTY if edge and regex.nullable else NOTHING,
                    )
                )
            case Ahead(body, negative):
                seen = self._looking_at(body)
                if seen is None:
                    return rest
                return rest.join(seen.map(negate) if negative else seen, both)
            case Row(parts):
                for part in reversed(parts):
                    rest = self.before(part, rest)
                return rest
            case Alternation(options):
                found = _Rest.always(NOTHING)
                for option in options:
                    found = found.join(self.before(option, rest), either)
                return found
            case Loop():
                return self._loop(pattern, rest)
            case _:
                return _plain(pattern, rest)

    def _looking_at(self, body: Pattern) -> _Rest | None:
        """What a look-ahead matches. None if inexact: its negation would refuse too much."""
        exact, self.exact = self.exact, True
        seen = self.before(body, _Rest.always(ANYTHING))
        usable, self.exact = self.exact, exact and self.exact
        return seen if usable else None

    def _loop(self, pattern: Loop, rest: _Rest) -> _Rest:
        body, least, most = pattern.body, pattern.least, pattern.most
        more = None if most is None else most - least
        if least <= _MAX_UNROLLED and (tail := self._optional_rounds(body, more, rest)):
            return self.before(Row((body,) * least), tail)
        self.exact = False
        return _plain(loosen(pattern), rest)

    def _optional_rounds(self, body: Pattern, most: int | None, rest: _Rest) -> _Rest | None:
        if (most is None or most > 2) and _only_anchors(body):
            # Only the first round can touch the start of the string, and only the last its end.
            middle = repeat(loosen(body, NOTHING), 0, None if most is None else most - 2)
            return self.before(Alternation((EMPTY, body, Row((body, middle, body)))), rest)
        match body:
            case Row((Ahead(banned, True), Chars() as step)) if rest == _Rest.always(EMPTY):
                # `((?!x).)*$`: x begins nowhere in the rest.
                seen = self._looking_at(banned)
                if seen and seen == _Rest.always(seen.at_start) and not seen.at_start.nullable:
                    clean = negate(concat(ANYTHING, seen.at_start))
                    return _Rest.always(both(repeat(step, 0, most), clean))
        if most is None or most > _MAX_UNROLLED:
            return None
        found = rest
        for _ in range(most):
            found = rest.join(self.before(body, found), either)
        return found


def _only_anchors(pattern: Pattern) -> bool:
    match pattern:
        case Row(parts) | Alternation(parts):
            return all(map(_only_anchors, parts))
        case Loop(body):
            return _only_anchors(body)
        case _:
            return isinstance(pattern, Regex) or pattern in (START, END)


def _plain(regex: Regex, rest: _Rest) -> _Rest:
    if rest == _Rest.always(rest.at_start):
        return _Rest.always(concat(regex, rest.at_start))
    ways = (concat(_bordered(regex, last, first=False), then) for then, last in rest.cases.items())
    moved = either(*ways)
    return rest.map(lambda then: either(moved, then)) if regex.nullable else _Rest.always(moved)


def _bordered(regex: Regex, ranges: Ranges, *, first: bool) -> Regex:
    """The matches whose first, or else last, character is in `ranges`."""

    def inwards(*parts: Regex) -> Regex:
        return concat(*(parts if first else reversed(parts)))

    if not ranges:
        return NOTHING
    if ranges == EVERY and not regex.nullable:
        return regex
    match regex:
        case Chars():
            return chars(intersect(regex.ranges, ranges))
        case Either(options):
            return either(*(_bordered(option, ranges, first=first) for option in options))
        case Repeat(part, least, most):
            others = repeat(part, max(least - 1, 0), None if most is None else most - 1)
            return inwards(_bordered(part, ranges, first=first), others)
        case Concat():
            parts = regex.parts if first else regex.parts[::-1]
            ways = []
            for index, part in enumerate(parts):
                ways.append(inwards(_bordered(part, ranges, first=first), *parts[index + 1 :]))
                if not part.nullable:
                    break
            return either(*ways)
        case _:
            return both(regex, inwards(chars(ranges), ANYTHING))
