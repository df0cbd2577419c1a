"""Keeping numbers to their `multiple_of`, which no pattern of modest size can state."""

from __future__ import annotations

import functools
import re

from structgen.filters.masks import Mask, pack
from structgen.filters.places import Places
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.numbers import needs_check, number_completions
from structgen.schemas.partial import Frame, Partial, Position, Value
from structgen.schemas.shape import Concrete, Enum, Number, Shape, String
from structgen.schemas.spelling import spell_constant, spell_string

_CROSSING = re.compile(rb'[",:\[].*[-0-9]', re.DOTALL)


@functools.lru_cache(maxsize=4096)
def is_checked(shape: Shape) -> bool:
    return isinstance(shape, Number) and needs_check(shape)


def is_at_multiple(places: Places, scan: Partial) -> bool:
    """Whether any next token may go wrong. Elsewhere only `crossing_tokens` can."""
    shapes = _expected(places, scan)
    if not any(map(is_checked, shapes)):
        return False
    in_string = scan.position in (Position.IN_STRING, Position.IN_KEY)
    return not (in_string and any(isinstance(shape, String) for shape in shapes))


def crossing_tokens(vocabulary: Vocabulary) -> Mask:
    """The tokens that can leave the place where they start and begin a number elsewhere."""
    pieces = enumerate(vocabulary.token_bytes)
    return pack([token for token, piece in pieces if _CROSSING.search(piece)], vocabulary.size)


def keeps_to_multiples(places: Places, before: Partial, after: Partial) -> bool:
    """Whether each number that a token ends or goes on with is, or can become, a multiple."""
    for value in after.ended:
        if not _fits(places.values(value.frame), value.raw, whole=True):
            return False
    if before.position in (Position.BEFORE_KEY, Position.IN_KEY) or after.ended:
        for frame in (*after.frames, *(value.frame for value in after.ended)):
            is_new = frame and frame.key is not None and frame.key_start >= before.start
            if frame and is_new and not _fits(places.keys(frame), _key(frame), whole=True):
                return False
    return _fits(_expected(places, after), after.pending, whole=False)


def misses_a_multiple(places: Places, value: Value) -> bool:
    """Whether a number rules out a member of a union that the parser still follows."""
    checked = filter(is_checked, places.values(value.frame)) if value.raw else ()
    return not all(_spells(shape, value.raw, True) for shape in checked)


def _expected(places: Places, scan: Partial) -> list[Concrete]:
    """What is being written at the end of `scan`, or is about to be."""
    if scan.position in (Position.BEFORE_VALUE, Position.IN_NUMBER, Position.IN_STRING):
        return places.values(scan.frame)
    if scan.position is Position.IN_KEY and scan.frame:
        return places.keys(scan.frame)
    return []


def _fits(shapes: list[Concrete], raw: bytes, *, whole: bool) -> bool:
    if not raw or raw[0] not in b'"-0123456789' or not any(map(is_checked, shapes)):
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
