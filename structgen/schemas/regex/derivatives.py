"""A tree as an automaton, built as it is walked: a state is what may still follow."""

from __future__ import annotations

from functools import lru_cache
from math import inf

from structgen.schemas.regex.ranges import EVERY, Ranges, complement, contains, intersect
from structgen.schemas.regex.tree import (
    EMPTY,
    NOTHING,
    Both,
    Chars,
    Concat,
    Either,
    Not,
    Regex,
    Repeat,
    both,
    concat,
    either,
    negate,
    repeat,
)


def after(regex: Regex, text: str) -> Regex:
    """What may follow `text`. With `Both` or `Not`, it may match nothing yet not be `NOTHING`."""
    for character in text:
        regex = derivative(regex, ord(character))
    return regex


@lru_cache(maxsize=1 << 14)  # each may hold a kilobyte, for as long as a server runs
def derivative(regex: Regex, code: int) -> Regex:
    """What may follow one code point."""
    match regex:
        case Chars(ranges):
            return EMPTY if contains(ranges, code) else NOTHING
        case Concat(parts):
            options: list[Regex] = []
            for index, part in enumerate(parts):
                options += _followed(derivative(part, code), parts[index + 1 :])
                if not part.nullable:
                    break
            return _union(options)
        case Either():
            return _union([derivative(option, code) for option in regex.options])
        case Repeat(part, least, most):
            if most == 0:
                return NOTHING
            rest = repeat(part, max(least - 1, 0), None if most is None else most - 1)
            return _union(_followed(derivative(part, code), (rest,)))
        case Both(parts):
            return both(*[derivative(part, code) for part in parts])
        case Not(part):
            return negate(derivative(part, code))


def _followed(head: Regex, tail: tuple[Regex, ...]) -> list[Regex]:
    return [concat(way, *tail) for way in (head.options if isinstance(head, Either) else (head,))]


def _union(options: list[Regex]) -> Regex:
    """`either`, joining options that differ only in a count: `ax{0,3}|ax{2,4}` is `ax{0,4}`.

    Without this the states of `(\\w+ ?){1,500}` grow with every character read.
    """
    union = options[0] if len(options) == 1 else either(*options)
    if not isinstance(union, Either):
        return union
    alike: dict[tuple[Regex, ...], list[tuple[Regex, ...]]] = {}
    for option in union.options:
        row = option.parts if isinstance(option, Concat) else (option,)
        outline = tuple(part.part if isinstance(part, Repeat) else part for part in row)
        rows = alike.setdefault(outline, [])
        for other in list(rows):
            if joined := _join(row, other):
                rows.remove(other)
                row = joined
        rows.append(row)
    kept = [row for rows in alike.values() for row in rows]
    return union if len(kept) == len(union.options) else either(*[concat(*row) for row in kept])


def _join(left: tuple[Regex, ...], right: tuple[Regex, ...]) -> tuple[Regex, ...] | None:
    differing = [index for index, part in enumerate(left) if part != right[index]]
    if len(differing) != 1:
        return None
    index = differing[0]
    one, other = left[index], right[index]
    if not (isinstance(one, Repeat) and isinstance(other, Repeat)):
        return None
    lower, upper = sorted(inf if part.most is None else part.most for part in (one, other))
    if max(one.least, other.least) > lower + 1:
        return None
    joined = repeat(one.part, min(one.least, other.least), None if upper == inf else int(upper))
    return (*left[:index], joined, *left[index + 1 :])


@lru_cache(maxsize=1 << 12)
def leading_classes(regex: Regex) -> frozenset[Chars]:
    """The classes that the first character is tested against."""
    match regex:
        case Chars():
            return frozenset((regex,))
        case Concat(parts):
            solid = next((i for i, part in enumerate(parts) if not part.nullable), len(parts))
            leading = parts[: solid + 1]
        case Either(parts) | Both(parts):
            leading = parts
        case Repeat(part) | Not(part):
            return leading_classes(part)
    return frozenset().union(*map(leading_classes, leading))


def partition(classes: frozenset[Chars]) -> list[Ranges]:
    """All code points, in the fewest groups that none of the classes splits."""
    groups = [EVERY]
    for group in classes:
        sides = (group.ranges, complement(group.ranges))
        groups = [part for old in groups for side in sides if (part := intersect(old, side))]
    return groups
