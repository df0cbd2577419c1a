"""Matching a tree, and finding the shortest texts that complete a prefix."""

from __future__ import annotations

import heapq
import string
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from math import inf

from structgen.errors import SchemaError
from structgen.schemas.regex.derivatives import after, derivative, leading_classes, partition
from structgen.schemas.regex.ranges import Ranges, contains, intersect
from structgen.schemas.regex.tree import NOTHING, Chars, Regex

MAX_LENGTH = 100_000  # of the shortest completion
MAX_DETOURS = 40_000  # states that one completion may visit beyond those on its own path

_PLAIN = string.ascii_lowercase + string.digits + string.ascii_uppercase + "-_."
_PLAIN += "".join(sorted(set(string.punctuation) - set(_PLAIN + '"\\'))) + ' "\\'
# What is not printable ASCII, from letters down to control characters.
_REST = ((0xC0, 0x10FFFF), (0xA0, 0xBF), (0x09, 0x1F), (0x7F, 0x9F), (0x00, 0x08))


def matches(regex: Regex, text: str) -> bool:
    """Whether the whole of `text` is in the language."""
    return after(regex, text).nullable


def completions(
    regex: Regex, prefix: str = "", min_length: int = 0, max_length: int | None = None
) -> Iterator[str]:
    """Each suffix that makes `prefix` a match within the lengths: short and plain ones first."""
    state = after(regex, prefix)
    least = max(min_length - len(prefix), 0)
    most = inf if max_length is None else max_length - len(prefix)
    while (length := _next_length(state, least, most)) is not None:
        yield from _texts(state, length)
        least = length + 1


def _next_length(start: Regex, least: int, most: float) -> int | None:
    """The length of the shortest match within the bounds, by A* search, deepest first."""
    order = count()
    queue = [(max(start.shortest, least), 0, next(order), start)]
    # Past `least` characters a state is visited once, by its shortest path, so the search ends.
    seen: set[tuple[Regex, int]] = set()
    deepest = 0
    while queue:
        estimate, height, _, state = heapq.heappop(queue)
        depth = -height
        if estimate > most or estimate == inf:
            break
        if depth >= least and state.nullable:
            return depth
        place = (state, min(depth, least))
        if place in seen or depth + state.longest < least:
            continue
        seen.add(place)
        deepest = max(deepest, depth)
        if len(seen) - deepest > MAX_DETOURS or estimate > MAX_LENGTH:
            raise _gave_up()
        for _group, target in _edges(state):
            estimate = max(depth + 1 + target.shortest, least)
            heapq.heappush(queue, (estimate, height - 1, next(order), target))
    return None


def _texts(start: Regex, length: int) -> Iterator[str]:
    """Every match of exactly this length, depth first, never entering a dead end twice."""
    if length == 0:
        yield ""
        return
    dead: set[tuple[Regex, int]] = set()
    found = dead_before = 0
    text: list[str] = []

    def steps(state: Regex, left: int) -> Iterator[tuple[str, Regex]]:
        for group, target in _edges(state):
            if target.shortest <= left <= target.longest:
                for character in group:
                    if (target, left) in dead:
                        break
                    yield character, target

    path = [(start, steps(start, length - 1), found)]
    while path:
        state, choices, found_before = path[-1]
        step = next(choices, None)
        if step is None:
            if found == found_before:
                dead.add((state, length - len(text)))
                if len(dead) - dead_before - length > MAX_DETOURS:
                    raise _gave_up()
            path.pop()
            del text[-1:]
        elif len(path) == length:
            found, dead_before = found + 1, len(dead)
            yield "".join(text) + step[0]
        else:
            text.append(step[0])
            path.append((step[1], steps(step[1], length - len(path) - 1), found))


def _gave_up() -> SchemaError:
    return SchemaError(
        "No text that fits the pattern and its lengths was found within the search limit. "
        "Simplify the pattern, or lower its counts and the minimum length."
    )


class _Group:
    """Characters that lead to the same state. Iterating gives the plainest first."""

    def __init__(self, ranges: Ranges) -> None:
        self._ranges = ranges
        self._plain = [character for character in _PLAIN if contains(ranges, ord(character))]
        self.code = ord(next(iter(self)))
        self.rank = (
            _PLAIN.index(self._plain[0])
            if self._plain
            else len(_PLAIN)
            + next(i for i, span in enumerate(_REST) if contains((span,), self.code))
        )

    def __iter__(self) -> Iterator[str]:
        yield from self._plain
        for span in _REST:
            for low, high in intersect(self._ranges, (span,)):
                yield from map(chr, range(low, high + 1))


@lru_cache(maxsize=1024)
def _groups(classes: frozenset[Chars]) -> list[_Group]:
    return sorted(map(_Group, partition(classes)), key=lambda group: (group.rank, group.code))


@lru_cache(maxsize=1 << 12)
def _edges(state: Regex) -> list[tuple[_Group, Regex]]:
    edges = [(group, derivative(state, group.code)) for group in _groups(leading_classes(state))]
    return [(group, target) for group, target in edges if target != NOTHING]
