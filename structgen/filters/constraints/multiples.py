"""Keeping numbers to their `multiple_of`, which no pattern of modest size can state."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence

import numpy as np

from structgen.filters.constraints.places import Places
from structgen.filters.masks import Mask, pack, unpack
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.numbers import needs_check, number_completions
from structgen.schemas.partial import Frame, Partial, Position, Value
from structgen.schemas.shape import Concrete, Enum, Number, Shape, String
from structgen.schemas.spelling import spell_constant, spell_string

_CROSSING = re.compile(rb'[",:\[].*[-0-9]', re.DOTALL)
_CROSSING_FROM_STRING = re.compile(rb'"[]}]*[,:] .*[-0-9]', re.DOTALL)
_IN_STRING = (Position.IN_STRING, Position.IN_KEY)
_AT_VALUE = (Position.BEFORE_VALUE, Position.IN_NUMBER, Position.IN_STRING)
_NUMBER_STARTS = tuple(bytes([byte]) for byte in b"-0123456789")
_SCALAR = re.compile(
    rb' ?(?P<scalar>"(?:[^"\\]|\\.?)*(?P<closed>")?|(?P<number>[-0-9][-+.0-9eE]*))', re.DOTALL
)


def is_checked(shape: Shape) -> bool:
    return isinstance(shape, Number) and needs_check(shape)


def narrow(places: Places, scan: Partial, mask: Mask, vocabulary: Vocabulary) -> Mask:
    """`mask` without the tokens after which the current or next number cannot be a multiple."""
    shapes = _expected(places, scan)
    if not any(map(is_checked, shapes)):
        return mask
    if is_in_string(scan) and any(isinstance(shape, String) for shape in shapes):
        return mask
    return mask & ~vocabulary.cached(_refusals)(tuple(shapes), scan.pending, mask.tobytes())


def _refusals(vocabulary: Vocabulary) -> Callable[[tuple[Concrete, ...], bytes, bytes], Mask]:
    @functools.lru_cache(maxsize=512)
    def refused(shapes: tuple[Concrete, ...], pending: bytes, mask: bytes) -> Mask:
        tokens = unpack(np.frombuffer(mask, np.int32))
        pieces = vocabulary.token_bytes
        spoiling = [token for token in tokens if not _begins(shapes, pending + pieces[token])]
        return pack(spoiling, vocabulary.size)

    return refused


def _begins(shapes: Sequence[Concrete], text: bytes) -> bool:
    """Whether the scalar that `text` starts with, ended or not, suits one of the shapes."""
    if match := _SCALAR.match(text):
        whole = bool(match["closed"]) or (bool(match["number"]) and match.end() < len(text))
        return _fits(shapes, match["scalar"], whole=whole)
    return True


def crossing_tokens(vocabulary: Vocabulary, in_string: bool) -> Mask | None:
    """The tokens that both end something and begin a number, such as `, 1`."""
    crosses = (_CROSSING_FROM_STRING if in_string else _CROSSING).search
    crossing = [token for token, piece in enumerate(vocabulary.token_bytes) if crosses(piece)]
    return pack(crossing, vocabulary.size) if crossing else None


def is_in_string(scan: Partial) -> bool:
    return scan.position in _IN_STRING


def keeps_to_multiples(places: Places, before: Partial, after: Partial) -> bool:
    """Whether each number that a token ends or goes on with is, or can become, a multiple."""
    for value in after.ended:
        if not _fits(places.values(value.frame), value.raw, whole=True):
            return False
    for frame in (*after.frames, *(value.frame for value in after.ended)):
        is_new = frame and frame.key is not None and frame.key_start >= before.start
        if frame and is_new and not _fits(places.keys(frame), _key(frame), whole=True):
            return False
    shapes = _expected(places, after)
    return not any(map(is_checked, shapes)) or _fits(shapes, after.pending, whole=False)


def misses_a_multiple(places: Places, value: Value) -> bool:
    """Whether a number rules out a member of a union that the parser still follows."""
    return any(
        isinstance(shape, Number)
        and is_checked(shape)
        and value.raw.startswith(b'"' if shape.quoted else _NUMBER_STARTS)
        and not _spells(shape, value.raw, True)
        for shape in places.values(value.frame)
    )


def _expected(places: Places, scan: Partial) -> list[Concrete]:
    """What is being written at the end of `scan`, or is about to be."""
    if scan.position in _AT_VALUE:
        return places.values(scan.frame)
    if scan.position is Position.IN_KEY and scan.frame:
        return places.keys(scan.frame)
    return []


def _fits(shapes: Sequence[Concrete], raw: bytes, *, whole: bool) -> bool:
    if not raw.startswith((b'"', *_NUMBER_STARTS)) or not any(map(is_checked, shapes)):
        return True
    return any(_spells(shape, raw, whole) for shape in shapes)


@functools.lru_cache(maxsize=2**16)
def _spells(shape: Concrete, raw: bytes, whole: bool) -> bool:
    """Whether `raw` is a value of `shape`, or with `whole` false, the beginning of one."""
    quoted = raw.startswith(b'"')
    if isinstance(shape, Number) and shape.quoted == quoted:
        ending = next(number_completions(shape, raw.strip(b'"').decode("latin-1")), None)
        return ending == "" if whole else ending is not None
    if isinstance(shape, Enum):
        texts = (spell_constant(value).encode() for value in shape.values)
        return any(text == raw if whole else text.startswith(raw) for text in texts)
    return quoted and isinstance(shape, String)


def _key(frame: Frame) -> bytes:
    return spell_string(frame.key or "").encode()
