"""Fills: short valid values for the fields and items that a text has not reached yet."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from structgen.schemas.closing import scalars
from structgen.schemas.closing.arrays import array_endings
from structgen.schemas.closing.layout import is_nullable, options
from structgen.schemas.closing.objects import object_endings
from structgen.schemas.closing.progress import START
from structgen.schemas.closing.sizes import Sizes
from structgen.schemas.closing.streams import HERE, MAX_FILL, NULL, Fill, Stream, merge
from structgen.schemas.shape import Array, Concrete, Enum, Number, Object, Shape, String


class Source:
    """The fills of every shape, for one document. Not safe to use from two threads at once."""

    def __init__(self, document: str | None) -> None:
        self.document = document
        self._sizes = Sizes(self._measure)
        self._streams: dict[Shape, Stream[Fill]] = {}

    def size(self, shape: Shape) -> float:
        return self._sizes[shape]

    def fills(self, shape: Shape) -> Stream[Fill]:
        """The values of `shape`: null if it may be, then short ones first."""
        found = options(shape)
        if len(found) == 1:
            return self._concrete(found[0])
        # Not cached: read while a recursive member is still being built, it would lack that member.
        return Stream(lambda: self._any_of(shape))

    def key_endings(self, shape: Shape, written: bytes) -> Iterable[Fill]:
        if not written:
            return self.fills(shape)
        return merge(
            (0, scalars.endings(option, written, self.document))
            for option in options(shape)
            if isinstance(option, Enum | String | Number) and self.size(option) <= MAX_FILL
        )

    def _any_of(self, shape: Shape) -> Iterator[Fill]:
        if is_nullable(shape):
            yield NULL
        for fill in merge((self.size(option), self._concrete(option)) for option in options(shape)):
            if fill != NULL:
                yield fill

    def _concrete(self, shape: Concrete) -> Stream[Fill]:
        if shape not in self._streams:
            self._streams[shape] = Stream(lambda: self._make(shape))
        return self._streams[shape]

    def _make(self, shape: Concrete) -> Iterator[Fill]:
        if not isinstance(shape, Array | Object):
            if not isinstance(shape, String) or shape.min_length <= MAX_FILL:
                yield from scalars.endings(shape, b"", self.document)
        elif self.size(shape) > MAX_FILL:
            return
        elif isinstance(shape, Array):
            for fill in array_endings(shape, self, START):
                yield Fill(b"[" + fill.text, fill.cut or HERE)
        else:
            for fill in object_endings(shape, self, START):
                yield Fill(b"{" + fill.text, fill.cut or HERE)

    def _measure(self, shape: scalars.Scalar) -> float:
        if isinstance(shape, String) and shape.min_length > MAX_FILL:
            return shape.min_length + 2
        fill = self._concrete(shape).get(0)
        return len(fill.text) if fill else math.inf
