"""Lazy sequences of ways to finish a value, and ways to combine them.

Nearly always only the first way is needed. The others are there for sets and map keys, where
the first may be taken already.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

from structgen.schemas.shape import Shape

T = TypeVar("T")

MAX_FILL = 1 << 20  # bytes; a value that cannot be shorter is measured but never built
HERE = ("",)


class Fill(NamedTuple):
    """Bytes that finish a value, or are all of it. The pointers in `cut` are relative to it."""

    text: bytes
    cut: tuple[str, ...] = HERE


NULL = Fill(b"null")


class Stream(Generic[T]):
    """An iterator that can be read again. It makes each item once, on demand."""

    __slots__ = ("_busy", "_items", "_rest", "_source")

    def __init__(self, source: Callable[[], Iterable[T]]) -> None:
        self._source = source
        self._items: list[T] = []
        self._rest: Iterator[T] | None = None
        self._busy = False

    def get(self, index: int) -> T | None:
        """None past the end, and when a recursive shape asks for the item that is being built."""
        while index >= len(self._items):
            if self._busy:
                return None
            self._busy = True
            try:
                if self._rest is None:
                    self._rest = itertools.islice(self._source(), len(self._items), None)
                item = next(self._rest, None)
            except BaseException:
                self._rest = None  # a generator that has raised would pass for exhausted
                raise
            finally:
                self._busy = False
            if item is None:
                return None
            self._items.append(item)
        return self._items[index]

    def __iter__(self) -> Iterator[T]:
        index = 0
        while (item := self.get(index)) is not None:
            yield item
            index += 1


class FillSource(Protocol):
    """Where the endings of arrays and objects get their items, keys and values from."""

    def size(self, shape: Shape) -> float: ...

    def fills(self, shape: Shape) -> Stream[Fill]: ...

    def key_endings(self, shape: Shape, written: bytes) -> Iterable[Fill]: ...


def merge(options: Iterable[tuple[float, Iterable[Fill]]]) -> Iterator[Fill]:
    """Merges (least length, fills) pairs, short fills first. Each is read only when needed."""
    heap: list[tuple[float, int, Fill | None, Iterator[Fill]]] = [
        (least, order, None, iter(fills)) for order, (least, fills) in enumerate(options)
    ]
    heapq.heapify(heap)
    while heap:
        length, order, fill, rest = heapq.heappop(heap)
        if fill is not None:
            yield fill
            heapq.heappush(heap, (length, order, None, rest))
        elif (fill := next(rest, None)) is not None:
            heapq.heappush(heap, (len(fill.text), order, fill, rest))


def product(streams: Sequence[Stream[T]]) -> Iterator[list[T]]:
    """Every way to take one item from each stream."""
    firsts = []
    for stream in streams:
        if (item := stream.get(0)) is None:
            return
        firsts.append(item)
    picks, indexes = firsts.copy(), [0] * len(streams)
    while True:
        yield picks.copy()
        for slot in reversed(range(len(streams))):
            if (item := streams[slot].get(indexes[slot] + 1)) is not None:
                picks[slot], indexes[slot] = item, indexes[slot] + 1
                break
            picks[slot], indexes[slot] = firsts[slot], 0
        else:
            return


def combinations(pool: Stream[T], count: int) -> Iterator[list[T]]:
    """Every way to take `count` items from the pool, in its order."""
    if count and pool.get(count - 1) is None:
        return
    indexes = list(range(count))
    while True:
        yield [item for index in indexes if (item := pool.get(index)) is not None]
        for slot in reversed(range(count)):
            first = indexes[slot] + 1
            if pool.get(first + count - slot - 1) is not None:
                indexes[slot:] = range(first, first + count - slot)
                break
        else:
            return
