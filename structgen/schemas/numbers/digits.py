"""Patterns for runs of digits whose value lies in a range. They are flat, however long."""

from __future__ import annotations

from functools import lru_cache

from structgen.schemas.regex.tree import (
    EMPTY,
    NOTHING,
    Regex,
    chars,
    concat,
    either,
    literal,
    optional,
    repeat,
)

DIGIT = chars([(ord("0"), ord("9"))])
_POINT = literal(".")


def whole_between(low: int, high: int) -> Regex:
    """The integers from `low` to `high`, neither negative, without leading zeros."""
    if low > high:
        return NOTHING
    first, last = str(low), str(high)
    if len(first) == len(last):
        return _between(first, last, padded=False)
    options = []
    shortest, longest = len(first), len(last)
    if low != 10 ** (shortest - 1):
        options.append(literal("0") if low == 0 else _between(first, "9" * shortest, False))
        shortest += low > 0
    if high != 10**longest - 1:
        options.append(_between(str(10 ** (longest - 1)), last, False))
        longest -= 1
    return either(*options, concat(_digit(1, 9), repeat(DIGIT, shortest - 1, longest - 1)))


@lru_cache(maxsize=1024)
def decimal_between(low: int, high: int, places: int) -> Regex:
    """The numbers from `low` to `high`, in units of 10 ** -places. Last zeros may be left out."""
    if low > high:
        return NOTHING
    scale = 10**places
    (first, above), (last, below) = divmod(low, scale), divmod(high, scale)

    def span(start: int, end: int, least: int, most: int) -> Regex:
        return concat(whole_between(start, end), _fraction(least, most, places))

    if first == last:
        return span(first, last, above, below)
    options = []
    if above:
        options.append(span(first, first, above, scale - 1))
        first += 1
    if below < scale - 1:
        options.append(span(last, last, 0, below))
        last -= 1
    return either(*options, span(first, last, 0, scale - 1))


def _fraction(low: int, high: int, places: int) -> Regex:
    if not places:
        return EMPTY
    written = concat(_POINT, _between(f"{low:0{places}}", f"{high:0{places}}", padded=True))
    return written if low else optional(written)


def _between(low: str, high: str, padded: bool) -> Regex:
    """Digits from `low` to `high`, both of one length. If `padded`, last zeros may be left out."""
    width = len(low)

    def box(head: str, least: int, most: int) -> Regex:
        free = width - len(head) - 1
        return concat(
            literal(head), _digit(least, most), repeat(DIGIT, 0 if padded else free, free)
        )

    fork = next((i for i in range(width) if low[i] != high[i]), width)
    # Past these points `low` is all zeros and `high` all nines, so any digit will do.
    low_end = max(len(low.rstrip("0")), fork + 1) - 1
    high_end = max(len(high.rstrip("9")), fork + 1) - 1
    options = [literal(low)] if fork == width else []
    if fork < width:
        least, most = int(low[fork]) + (low_end > fork), int(high[fork]) - (high_end > fork)
        options.append(box(low[:fork], least, most))
        for i in range(fork + 1, low_end + 1):
            options.append(box(low[:i], int(low[i]) + (i < low_end), 9))
        for i in range(fork + 1, high_end + 1):
            options.append(box(high[:i], 0, int(high[i]) - (i < high_end)))
    if padded:
        solid = max(len(high.rstrip("0")), 1)
        heads = (high[:end] for end in range(1, solid))
        options += [literal(head) for head in heads if head.ljust(width, "0") >= low]
        options.append(concat(literal(high[:solid]), repeat(literal("0"), 0, width - solid)))
    return either(*options)


def _digit(least: int, most: int) -> Regex:
    return chars([(ord("0") + least, ord("0") + most)])
