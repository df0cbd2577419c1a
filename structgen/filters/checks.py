"""What no grammar states: distinct items, distinct keys and multiples."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from structgen.filters.masks import Mask, pack, unpack
from structgen.filters.places import Places
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.numbers import needs_check, number_completions
from structgen.schemas.partial import Frame, Partial, Position, Value
from structgen.schemas.shape import Array, Concrete, Enum, Number, Object, Shape, String
from structgen.schemas.spelling import identity, spell_constant, spell_string

# A token that can leave the place where it starts and begin a number elsewhere.
_CROSSING = re.compile(rb'[",:\[].*[-0-9]', re.DOTALL)


class Needs(NamedTuple):
    """Which checks a schema calls for. One that calls for none is never scanned."""

    items: bool
    keys: bool
    multiples: bool

    @staticmethod
    def of(shapes: Sequence[Shape]) -> Needs:
        return Needs(
            items=any(isinstance(shape, Array) and shape.unique for shape in shapes),
            keys=any(isinstance(shape, Object) and shape.entries for shape in shapes),
            multiples=any(map(_is_checked, shapes)),
        )

    @property
    def any(self) -> bool:
        return self.items or self.keys or self.multiples


class Repeat(NamedTuple):
    """The bytes from `start` to `end` are a separator and an item or member that must go."""

    start: int
    end: int
    lost: str | None  # the pointer of a key whose second value differs from its first


class Checks:
    """For one sequence. Its state is the `Partial` that each method is given."""

    def __init__(self, shapes: Sequence[Shape], needs: Needs, vocabulary: Vocabulary) -> None:
        self._places = [Places(shape) for shape in shapes]
        self._needs = needs
        self._vocabulary = vocabulary

    def repeat(self, scan: Partial) -> Repeat | None:
        """The first repeat among the values that have just ended."""
        for value in scan.ended:
            frame = value.frame
            if frame and frame.last and (first := self._original(value, frame)):
                differs = frame.is_object and identity(first.data) != identity(value.data)
                return Repeat(frame.last.end, value.end, value.pointer if differs else None)
        return None

    def kept(self, scan: Partial) -> int:
        """How many leading bytes no repeat can remove any more."""
        for frame in scan.frames:
            if not frame.last:
                continue
            if not frame.is_object:
                if self._needs.items and any(map(_is_unique, self._containers(frame))):
                    return frame.last.end
            elif self._needs.keys and (frame.key is None or _with_key(frame)):
                return frame.last.end
        return scan.size

    def _original(self, value: Value, frame: Frame) -> Value | None:
        if frame.is_object:
            return _with_key(frame) if self._needs.keys else None
        # Under a union, a repeat is legal for as long as one member allows it.
        if self._needs.items and any(
            all(map(_is_unique, places.containers(frame))) for places in self._places
        ):
            equal = (other for other in frame.children if other.data == value.data)
            return next((v for v in equal if identity(v.data) == identity(value.data)), None)
        return None

    def _containers(self, frame: Frame) -> Iterator[Array | Object]:
        return (shape for places in self._places for shape in places.containers(frame))

    def without_non_multiples(self, scan: Partial, mask: Mask) -> Mask:
        """`mask` less the tokens that end a number wrongly, or from which no multiple follows."""
        suspects = mask if self._is_at_multiple(scan) else mask & self._crossing
        if not np.count_nonzero(suspects):
            return mask
        pieces = self._vocabulary.token_bytes
        refused = [token for token in unpack(suspects) if not self.allows(scan, pieces[token])]
        return mask & ~pack(refused, self._vocabulary.size) if refused else mask

    @functools.cached_property
    def _crossing(self) -> Mask:
        return self._vocabulary.cached(_crossing_tokens)

    def allows(self, scan: Partial, piece: bytes) -> bool:
        """Whether each number that `piece` ends or goes on with is, or can become, a multiple."""
        after = scan.feed(piece)
        for places in self._places:
            for value in after.ended:
                if value.raw and not _fits(places.values(value.frame), value.raw, whole=True):
                    return False
            for frame in (*after.frames, *(value.frame for value in after.ended)):
                is_new = frame and frame.key is not None and frame.key_start >= scan.start
                if frame and is_new and not _fits(places.keys(frame), _key(frame), whole=True):
                    return False
            if not _fits(_expected(places, after), after.pending, whole=False):
                return False
        return True

    def may_end(self, scan: Partial) -> bool:
        """A bare number is the one value that ends without a byte to say so."""
        return scan.position is not Position.IN_NUMBER or self.allows(scan, b" ")

    def _is_at_multiple(self, scan: Partial) -> bool:
        in_string = scan.position in (Position.IN_STRING, Position.IN_KEY)
        for places in self._places:
            shapes = _expected(places, scan)
            if in_string and any(isinstance(shape, String) for shape in shapes):
                continue
            if any(map(_is_checked, shapes)):
                return True
        return False


def _expected(places: Places, scan: Partial) -> list[Concrete]:
    """What is being written at the end of `scan`, or is about to be."""
    if scan.position in (Position.BEFORE_VALUE, Position.IN_NUMBER, Position.IN_STRING):
        return places.values(scan.frame)
    if scan.position is Position.IN_KEY and scan.frame:
        return places.keys(scan.frame)
    return []


def _fits(shapes: list[Concrete], raw: bytes, *, whole: bool) -> bool:
    if not raw or raw[0] not in b'"-0123456789' or not any(map(_is_checked, shapes)):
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


@functools.lru_cache(maxsize=4096)
def _is_checked(shape: Shape) -> bool:
    return isinstance(shape, Number) and needs_check(shape)


def _is_unique(shape: Shape) -> bool:
    return isinstance(shape, Array) and shape.unique


def _key(frame: Frame) -> bytes:
    return spell_string(frame.key or "").encode()


def _with_key(frame: Frame) -> Value | None:
    """The earlier member that has the key of the one being written."""
    other = frame.last
    while other and other.frame and other.frame.key != frame.key:
        other = other.frame.last
    return other


def _crossing_tokens(vocabulary: Vocabulary) -> Mask:
    pieces = enumerate(vocabulary.token_bytes)
    return pack([token for token, piece in pieces if _CROSSING.search(piece)], vocabulary.size)
