"""Input that can stall, such as a pipe, is read on a thread, so that results come meanwhile.

That is what makes `tail -f` work, and a program that waits for each answer before it asks again.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, Queue
from typing import TypeVar

T = TypeVar("T")

_READ_AHEAD = 64


class Stalling(Iterator[T]):
    """Tells a window that the next of `items` may be long in coming."""

    def __init__(self, items: Iterable[T]) -> None:
        self._items = iter(items)

    def __next__(self) -> T:
        return next(self._items)


class ReadAhead(Iterator[T]):
    """`wake` is called, on the reading thread, whenever `has_next` may have become true."""

    def __init__(self, items: Iterator[T], wake: Callable[[], object]) -> None:
        self._read: Queue[Future[T]] = Queue(_READ_AHEAD)
        self._is_closed = False
        threading.Thread(
            target=self._work, args=[items, wake], name="structgen input", daemon=True
        ).start()

    @property
    def has_next(self) -> bool:
        """Whether `next` will return or raise without waiting."""
        return not self._read.empty()

    def __next__(self) -> T:
        return self._read.get().result()

    def close(self) -> None:
        self._is_closed = True
        with suppress(Empty):  # makes room for a last item, so that the thread can end
            self._read.get_nowait()

    def _work(self, items: Iterator[T], wake: Callable[[], object]) -> None:
        while not self._is_closed:
            outcome: Future[T] = Future()
            try:
                outcome.set_result(next(items))
            except BaseException as error:  # StopIteration too
                outcome.set_exception(error)
                self._is_closed = True
            self._read.put(outcome)
            wake()
