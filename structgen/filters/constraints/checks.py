"""The rules that a grammar cannot enforce: distinct items, distinct keys and multiples."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from structgen.filters.constraints import multiples
from structgen.filters.constraints.places import Places
from structgen.filters.masks import Mask, pack, unpack
from structgen.filters.schema import SchemaFilter
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.partial import Frame, Partial, Position, Value
from structgen.schemas.shape import Array, Object, Shape
from structgen.schemas.spelling import identity

_FREE_TEXT = 400  # a mask with more tokens than this means that a string is being written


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
            multiples=any(map(multiples.is_checked, shapes)),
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
    """For one sequence, whose text so far is the `Partial` that each method is given."""

    def __init__(
        self, filters: Sequence[SchemaFilter], needs: Needs, vocabulary: Vocabulary
    ) -> None:
        self._filters = filters
        self._places = [Places(each.schema.shape) for each in filters]
        self._needs = needs
        self._vocabulary = vocabulary
        self._doubts: list[tuple[int, int]] = []  # see `note`: (text size, start of the union)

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
            return _equal_item(value, frame)
        return None

    def _containers(self, frame: Frame) -> Iterator[Array | Object]:
        return (shape for places in self._places for shape in places.containers(frame))

    def narrow(self, scan: Partial, mask: Mask) -> Mask:
        """`mask` without the tokens that `allows` refuses. For speed, only suspects are tested."""
        vocabulary = self._vocabulary
        if self._doubts and self._is_in_doubt(scan):
            suspects = unpack(mask)
            if len(suspects) > _FREE_TEXT:
                suspects = [token for token in suspects if b'"' in vocabulary.token_bytes[token]]
        elif not self._needs.multiples:
            return mask
        else:
            for places in self._places:
                mask = multiples.narrow(places, scan, mask, vocabulary)
            crossing = vocabulary.cached(multiples.crossing_tokens, multiples.is_in_string(scan))
            if crossing is None or not np.count_nonzero(crossing := mask & crossing):
                return mask
            suspects = unpack(crossing)
        refused = [t for t in suspects if not self.allows(scan, vocabulary.token_bytes[t])]
        return mask & ~pack(refused, vocabulary.size) if refused else mask

    def allows(self, scan: Partial, piece: bytes) -> bool:
        """Whether bytes that the parser accepts lead to a valid value, once repeats are dropped."""
        if self._doubts and self._is_in_doubt(scan):
            return all(each.closer.ending(scan.feed(piece)) for each in self._filters)
        if not self._needs.multiples:
            return True
        after = scan.feed(piece)
        return all(multiples.keeps_to_multiples(places, scan, after) for places in self._places)

    def may_end(self, scan: Partial) -> bool:
        """Checks a top-level number, the only value that no closing byte marks as finished."""
        return scan.position is not Position.IN_NUMBER or self.allows(scan, b" ")

    def note(self, scan: Partial) -> None:
        """Record any value that rules out a member of a union which the parser still allows.

        Until that union ends, the parser's masks are too wide, and each token needs a closer look.
        """
        for value in scan.ended if self._needs.items or self._needs.multiples else ():
            for places in self._places:
                if (union := places.undecided(value.frame)) and self._rules_out(places, value):
                    self._doubts.append((scan.size, union.start))

    def forget(self, size: int) -> None:
        """Call this after a rollback to the first `size` bytes."""
        while self._doubts and self._doubts[-1][0] > size:
            self._doubts.pop()

    def _rules_out(self, places: Places, value: Value) -> bool:
        frame = value.frame
        if frame and any(map(_is_unique, places.containers(frame))) and _equal_item(value, frame):
            return True
        return multiples.misses_a_multiple(places, value)

    def _is_in_doubt(self, scan: Partial) -> bool:
        return any(frame.start == start for frame in scan.frames for _, start in self._doubts)


def _is_unique(shape: Shape) -> bool:
    return isinstance(shape, Array) and shape.unique


def _equal_item(value: Value, frame: Frame) -> Value | None:
    equal = (other for other in frame.children if other.data == value.data)
    return next((other for other in equal if identity(other.data) == identity(value.data)), None)


def _with_key(frame: Frame) -> Value | None:
    """The earlier member that has the key of the one being written."""
    other = frame.last
    while other and other.frame and other.frame.key != frame.key:
        other = other.frame.last
    return other
