"""Whether a string, number or constant fits its shape, and how one that is cut can go on."""

from __future__ import annotations

import functools
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import TypeAlias

from structgen.schemas.closing.layout import constants, spelled
from structgen.schemas.closing.streams import Fill
from structgen.schemas.numbers import number_completions
from structgen.schemas.partial import split_string
from structgen.schemas.quoting import quotes_of
from structgen.schemas.regex.derivatives import after
from structgen.schemas.regex.ranges import Ranges
from structgen.schemas.regex.search import completions, matches
from structgen.schemas.regex.tree import ANYTHING, both, chars, concat
from structgen.schemas.shape import Enum, Json, Number, String

Scalar: TypeAlias = Enum | String | Number

_ESCAPED = (*b'"\\\n\t\r\b\f', *(code for code in range(32) if code not in b"\n\t\r\b\f"))


def fits(shape: Scalar, data: Json, raw: bytes, document: str | None) -> bool:
    if isinstance(shape, Enum):
        return raw in constants(shape) or spelled(data) in constants(shape)
    if isinstance(shape, Number):
        if shape.quoted:
            return isinstance(data, str) and _is_whole(shape, data)
        return type(data) in (int, float) and _is_whole(shape, raw.decode())
    if not isinstance(data, str) or len(data) < shape.min_length:
        return False
    if shape.max_length is not None and len(data) > shape.max_length:
        return False
    if shape.quote and document is not None and not any(quotes_of(document).occurrences(data)):
        return False
    return shape.pattern is None or matches(shape.pattern, data)


def endings(shape: Scalar, written: bytes, document: str | None) -> Iterator[Fill]:
    """The ways to finish a scalar of which `written` is there, short ones first."""
    if isinstance(shape, Enum):
        for constant in constants(shape):
            if constant.startswith(written):
                yield Fill(constant[len(written) :])
    elif isinstance(shape, Number) and not shape.quoted:
        if not written or written[0] in b"-0123456789":
            for digits in number_completions(shape, written.decode()):
                yield Fill(digits.encode())
    elif not written or written.startswith(b'"'):
        opening = b"" if written else b'"'
        text, tail = split_string(written or opening)
        if tail and not _characters(tail):
            return
        if isinstance(shape, Number):
            suffixes = iter(()) if tail else number_completions(shape, text)
        elif shape.quote and document is not None:
            suffixes = _quote_suffixes(shape, text, tail, document)
        else:
            suffixes = _string_suffixes(shape, text, tail)
        for suffix in suffixes:
            yield Fill(opening + spelled(suffix)[1 + len(tail) :])


def _is_whole(shape: Number, digits: str) -> bool:
    return next(number_completions(shape, digits), None) == ""


def _string_suffixes(shape: String, text: str, tail: bytes) -> Iterator[str]:
    least, most = shape.min_length, shape.max_length
    if shape.pattern is not None:
        rest = after(shape.pattern, text)
        if tail:
            rest = both(rest, concat(chars(_characters(tail)), ANYTHING))
        room = None if most is None else most - len(text)
        yield from completions(rest, "", max(least - len(text), 0), room)
        return
    # Without a pattern only the lengths matter, however long the text is.
    codes = (code for low, high in _characters(tail) for code in range(low, high + 1))
    for first in map(chr, codes) if tail else [""]:
        padding = "a" * max(least - len(text) - len(first) - 8, 0)
        done = len(text) + len(first) + len(padding)
        if most is not None and done > most:
            return
        if done >= least:
            yield first + padding
        if done != most:
            room = None if most is None else most - done
            for suffix in completions(ANYTHING, "", max(least - done, 1), room):
                yield first + padding + suffix


def _quote_suffixes(shape: String, text: str, tail: bytes, document: str) -> Iterator[str]:
    quotes = quotes_of(document)
    limits = (shape.min_length, shape.max_length, shape.pattern)
    if not tail:
        yield from quotes.completions(text, *limits)
        return
    following = (
        document[start + len(text) : start + len(text) + 1] for start in quotes.starts(text)
    )
    for first in dict.fromkeys(following):
        if first and spelled(first).startswith(tail, 1):
            yield from (first + suffix for suffix in quotes.completions(text + first, *limits))


@functools.lru_cache(maxsize=1024)
def _characters(tail: bytes) -> Ranges:
    """The code points whose spelling begins with `tail`, which is not a whole character."""
    if tail.startswith(b"\\"):
        return tuple((code, code) for code in _ESCAPED if spelled(chr(code)).startswith(tail, 1))

    # UTF-8 sorts as code points do, so they form one range.
    def first_bytes(code: int) -> bytes:
        return chr(code).encode(errors="surrogatepass")[: len(tail)]

    low = bisect_left(range(0x110000), tail, key=first_bytes)
    high = bisect_right(range(0x110000), tail, key=first_bytes) - 1
    if low <= 0xDFFF and high >= 0xD800:
        high = 0xD7FF
    return ((low, high),) if 0x80 <= low <= high else ()
