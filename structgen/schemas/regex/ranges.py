"""Sets of code points, as sorted, disjoint, inclusive ranges without surrogates."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from typing import TypeAlias

Ranges: TypeAlias = tuple[tuple[int, int], ...]

LAST_CODE_POINT = 0x10FFFF
EVERY: Ranges = ((0, 0xD7FF), (0xE000, LAST_CODE_POINT))


def normalize(ranges: Iterable[tuple[int, int]]) -> Ranges:
    """Sort and merge any ranges, and leave the surrogates out."""
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        elif low <= high:
            merged.append((low, high))
    return intersect(tuple(merged), EVERY)


def intersect(left: Ranges, right: Ranges) -> Ranges:
    shared = []
    i = j = 0
    while i < len(left) and j < len(right):
        low, high = max(left[i][0], right[j][0]), min(left[i][1], right[j][1])
        if low <= high:
            shared.append((low, high))
        if left[i][1] < right[j][1]:
            i += 1
        else:
            j += 1
    return tuple(shared)


def complement(ranges: Ranges) -> Ranges:
    starts = [0, *(high + 1 for _, high in ranges)]
    ends = [*(low - 1 for low, _ in ranges), LAST_CODE_POINT]
    return normalize(zip(starts, ends, strict=True))


def subtract(left: Ranges, right: Ranges) -> Ranges:
    return intersect(left, complement(right))


def contains(ranges: Ranges, code: int) -> bool:
    index = bisect_right(ranges, (code, LAST_CODE_POINT))
    return index > 0 and code <= ranges[index - 1][1]


def of_text(characters: str) -> Ranges:
    return normalize((code, code) for code in map(ord, characters))
