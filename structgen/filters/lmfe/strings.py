"""Patterns, followed through the bytes of their JSON text.

A token may hold part of a character, so here a "character" is a byte, read as Latin-1.
"""

from __future__ import annotations

import functools
from math import inf

from structgen.errors import SchemaError
from structgen.schemas.regex.derivatives import derivative, leading_classes, partition
from structgen.schemas.regex.ranges import (
    Ranges,
    contains,
    intersect,
    normalize,
    of_text,
    subtract,
)
from structgen.schemas.regex.search import completions
from structgen.schemas.regex.tree import (
    ANYTHING,
    NOTHING,
    Regex,
    chars,
    concat,
    either,
    literal,
)
from structgen.schemas.spelling import spell_string

ESCAPED = "".join(map(chr, range(0x20))) + '"\\'
# The code points of each length in UTF-8, and the marker in their first byte.
_UTF8 = ((0, 0x7F, 0), (0x80, 0x7FF, 0xC0), (0x800, 0xFFFF, 0xE0), (0x10000, 0x10FFFF, 0xF0))


def as_bytes(text: str) -> str:
    return text.encode().decode("latin-1")


def escape(text: str) -> str:
    return as_bytes(spell_string(text)[1:-1])


@functools.lru_cache(maxsize=1 << 14)
def branches(regex: Regex) -> list[tuple[Regex, Regex]]:
    """For a pattern over code points: the bytes of a next character, and what may follow it."""
    targets: dict[Regex, Ranges] = {}
    for group in _groups(leading_classes(regex)):
        rest = derivative(regex, group[0][0])
        targets[rest] = targets.get(rest, ()) + group
    return [(_spelled(ranges), rest) for rest, ranges in targets.items() if rest != NOTHING]


@functools.lru_cache(maxsize=1 << 14)
def moves(regex: Regex) -> dict[str, Regex]:
    """For a pattern over bytes: each byte that leads on to a match, and what may follow it."""
    found: dict[str, Regex] = {}
    for group in _groups(leading_classes(regex)):
        if can_finish(rest := derivative(regex, group[0][0])):
            found.update((chr(byte), rest) for low, high in group for byte in range(low, high + 1))
    return found


def can_finish(regex: Regex, least: int = 0, most: int | None = None) -> bool:
    """Whether it has a match within the lengths."""
    shortest = _shortest(regex, 0)
    if shortest < least:
        shortest = _shortest(regex, least)
    return shortest < inf if most is None else shortest <= most


@functools.lru_cache(maxsize=1 << 16)
def _shortest(regex: Regex, least: int) -> float:
    if regex == ANYTHING:
        return least
    try:
        return next(map(len, completions(regex, "", least)), inf)
    except SchemaError:
        return least  # the search gave up; if this is a dead end, closing recovers from it


_groups = functools.lru_cache(maxsize=1024)(partition)


@functools.lru_cache(maxsize=1024)
def _spelled(groups: Ranges) -> Regex:
    ranges = normalize(groups)
    options = [literal(escape(char)) for char in ESCAPED if contains(ranges, ord(char))]
    plain = subtract(ranges, of_text(ESCAPED))
    for following, (low, high, marker) in enumerate(_UTF8):
        options.append(_sequences(intersect(plain, ((low, high),)), following, marker))
    return either(*options)


@functools.lru_cache(maxsize=4096)
def _sequences(ranges: Ranges, following: int, marker: int) -> Regex:
    """UTF-8 for these code points: a first byte with `marker`, then `following` more bytes."""
    if not ranges:
        return NOTHING
    if not following:
        return chars((marker + low, marker + high) for low, high in ranges)
    size = 1 << 6 * following
    leads: dict[Ranges, list[tuple[int, int]]] = {}
    for lead in range(ranges[0][0] // size, ranges[-1][1] // size + 1):
        base = lead * size
        inside = intersect(ranges, ((base, base + size - 1),))
        rest = tuple((low - base, high - base) for low, high in inside)
        leads.setdefault(rest, []).append((marker + lead, marker + lead))
    return either(
        *(
            concat(chars(lead), _sequences(rest, following - 1, 0x80))
            for rest, lead in leads.items()
        )
    )
