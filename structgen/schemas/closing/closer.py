"""Finishes a text: the innermost open value first, then each container around it."""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from structgen.schemas.closing import scalars
from structgen.schemas.closing.arrays import array_endings
from structgen.schemas.closing.fills import Source
from structgen.schemas.closing.layout import item_shape, options
from structgen.schemas.closing.objects import key_endings, object_endings
from structgen.schemas.closing.progress import MAX_DEPTH, Checker, after_key
from structgen.schemas.closing.streams import MAX_FILL, Fill, Stream, merge
from structgen.schemas.partial import Partial, Position, to_pointer
from structgen.schemas.shape import Array, Concrete, Enum, Object, Shape, String, nodes, quotes_in


@dataclass(frozen=True)
class Ending:
    """`cut` points to the scalars cut short or filled in, and to containers closed early."""

    text: bytes
    cut: tuple[str, ...] = ()


class Closer:
    """Endings for one shape. Cheap to make, and safe to share between threads.

    Quotes come from `document`; without one, a quote is any string.
    """

    def __init__(self, shape: Shape, document: str | None = None) -> None:
        self.shape = shape
        self.document = document
        self._shared = _shared(shape, document if _quotes_in(shape) else None)

    def ending(self, prefix: bytes | Partial) -> Ending | None:
        """Short bytes that make `prefix` a valid value, or None if there are none.

        None too if the prefix nests deeper than `MAX_DEPTH`, or needs a fill past `MAX_FILL`.
        Pass a `Partial` for a text that grows: what was checked before is not checked again.
        """
        partial = prefix if isinstance(prefix, Partial) else Partial().feed(prefix)
        if partial.position is Position.BROKEN:
            return None
        if partial.frame and partial.frame.depth > MAX_DEPTH:
            return None
        lead = _separator(partial)
        with self._shared.lock:
            try:
                if partial.root:
                    fits = self._shared.checker.fits(self.shape, partial.root)
                    return Ending(b"") if fits else None
                walk = _Walk(self._shared, partial.feed(lead) if lead else partial)
                fill = walk.endings(self.shape, 0).get(0)
            except RecursionError:  # the caller's own stack may be deep already
                return None
        if fill is None:
            return None
        return Ending(lead + fill.text, fill.cut if fill.text else ())

    def shortest_length(self) -> int | None:
        """The length of `ending(b"")`; past `MAX_FILL`, a lower bound. None if it has none."""
        with self._shared.lock:
            size = self._shared.source.size(self.shape)
        if size > MAX_FILL:
            return None if size == math.inf else int(size)
        ending = self.ending(b"")
        return len(ending.text) if ending else None


def shortest_length(shape: Shape, document: str | None = None) -> int | None:
    return Closer(shape, document).shortest_length()


def impossible_nodes(shape: Shape, document: str) -> set[Shape]:
    """The parts of `shape` that have no value, because they need a quote that `document` lacks."""

    def is_impossible(node: Shape) -> bool:
        return Closer(node, document).ending(b"") is None

    if not any(map(is_impossible, _quotes_in(shape))):
        return set()
    return set(filter(is_impossible, nodes(shape)))


class _Shared:
    """The caches that all closers of one shape and document share."""

    def __init__(self, document: str | None) -> None:
        self.lock = threading.Lock()
        self.source = Source(document)
        self.checker = Checker(document)


@functools.lru_cache(maxsize=256)
def _shared(shape: Shape, document: str | None) -> _Shared:
    return _Shared(document)


_quotes_in = functools.lru_cache(maxsize=256)(quotes_in)


def _separator(partial: Partial) -> bytes:
    """The rest of a separator that has begun, or that must follow a key."""
    if partial.position is Position.AFTER_KEY:
        return b": "
    between = partial.position in (Position.BEFORE_KEY, Position.BEFORE_VALUE)
    return b" " if between and partial.since(partial.size - 1) in (b",", b":") else b""


class _Walk:
    """The endings of one text's open values. Level 0 is the outermost value, level 1 its child."""

    def __init__(self, shared: _Shared, partial: Partial) -> None:
        self._source = shared.source
        self._checker = shared.checker
        self._partial = partial
        self._frames = partial.frames
        self._pending = partial.pending
        # Look-alike members of nested unions would otherwise be tried exponentially often.
        self._known: dict[tuple[Concrete, int], Stream[Fill]] = {}

    def endings(self, shape: Shape, level: int) -> Stream[Fill]:
        if level == len(self._frames) and not self._pending:
            return self._source.fills(shape)
        streams = []
        for option in options(shape):
            if (option, level) not in self._known:
                self._known[option, level] = self._concrete(option, level) or Stream(tuple)
            # Reading the first ending now, from the inside out, keeps the stack shallow.
            if (stream := self._known[option, level]).get(0):
                streams.append(stream)
        return _any_of(streams)

    def _concrete(self, shape: Concrete, level: int) -> Stream[Fill] | None:
        if level < len(self._frames):
            frame = self._frames[level]
            if isinstance(shape, Array) and not frame.is_object:
                return self._array(shape, level)
            if isinstance(shape, Object) and frame.is_object:
                return self._object(shape, level)
            if not isinstance(shape, Enum):
                return None
        elif isinstance(shape, Array | Object) or self._source.size(shape) > MAX_FILL:
            return None
        elif isinstance(shape, String) and self._pending == b'"':
            # Nothing of the string is written yet, so reuse the cached whole values.
            return Stream(lambda: (Fill(fill.text[1:]) for fill in self._source.fills(shape)))
        return Stream(lambda: scalars.endings(shape, self._written(level), self._source.document))

    def _array(self, shape: Array, level: int) -> Stream[Fill] | None:
        frame = self._frames[level]
        if not (progress := self._checker.progress(shape, frame.last)):
            return None
        position = self._partial.position
        at_rest = position is Position.AFTER_VALUE or (
            position is Position.BEFORE_VALUE and not frame.length
        )
        if at_rest and frame is self._frames[-1]:
            return Stream(lambda: array_endings(shape, self._source, progress))
        if (item := item_shape(shape, frame.length)) is None:
            return None
        head = self.endings(item, level + 1)
        written = self._written(level + 1) if shape.unique else b""
        return Stream(lambda: array_endings(shape, self._source, progress, head, written))

    def _object(self, shape: Object, level: int) -> Stream[Fill] | None:
        frame = self._frames[level]
        if not (progress := self._checker.progress(shape, frame.last)):
            return None
        if frame.key is None:
            if self._pending or (frame.length and self._partial.position is Position.BEFORE_KEY):
                return Stream(lambda: key_endings(shape, self._source, progress, self._pending))
            return Stream(lambda: object_endings(shape, self._source, progress))
        heads = []
        for value in self._checker.value_shapes(shape, progress, frame.key):
            heads.append(self.endings(value, level + 1))
        after, pointer = after_key(shape, progress, frame.key), to_pointer((frame.key,))
        return Stream(lambda: object_endings(shape, self._source, after, _any_of(heads), pointer))

    def _written(self, level: int) -> bytes:
        if level < len(self._frames):
            return self._partial.since(self._frames[level].start)
        return self._pending


def _any_of(streams: list[Stream[Fill]]) -> Stream[Fill]:
    if len(streams) == 1:
        return streams[0]
    return Stream(lambda: _without_repeats(merge((0, stream) for stream in streams)))


def _without_repeats(fills: Iterable[Fill]) -> Iterator[Fill]:
    texts = set()
    for fill in fills:
        if fill.text not in texts:
            texts.add(fill.text)
            yield fill
