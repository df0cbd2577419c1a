"""A window over a stream of items: read lazily, kept in flight together, given back in order.

An error takes its place in that order. Whether it comes from reading an item, or from starting or
settling its work, the results of the items before it are given first.
"""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from contextvars import copy_context
from functools import partial
from itertools import islice
from typing import Generic, TypeVar

from structgen.batching.stalling import ReadAhead, Stalling
from structgen.batching.work import Work

T = TypeVar("T")
R = TypeVar("R")

# In batches. More than one is in flight, so that a freed place is filled at once. More are held,
# so that one slow item does not idle the engine while the results behind it wait their turn.
_IN_FLIGHT = 2
_HELD = 8


def in_order(
    items: Iterable[T], start: Callable[[T], Work[R]], batch_size: Callable[[], int]
) -> Generator[R, None, None]:
    """`batch_size` is not asked before the first item has been started."""
    woken = threading.Event()
    ahead = ReadAhead(items, woken.set) if isinstance(items, Stalling) else None
    remaining = ahead or iter(items)
    try:
        with closing(_Window[R](batch_size, woken.set)) as window:
            while not window.is_over:
                if window.has_room and (ahead is None or ahead.has_next):
                    try:
                        if item := list(islice(remaining, 1)):
                            window.add(start(*item))
                        else:
                            window.end()
                    except Exception as error:
                        window.end(error)
                else:
                    woken.wait()
                    woken.clear()
                window.settle()
                yield from window.results()
    finally:
        if ahead is not None:
            ahead.close()


async def ain_order(
    items: AsyncIterable[T], start: Callable[[T], Work[R]], batch_size: Callable[[], int]
) -> AsyncGenerator[R, None]:
    """Work goes on while the caller awaits something else, and while `items` keeps it waiting."""
    loop, context = asyncio.get_running_loop(), copy_context()
    may_yield, may_feed = asyncio.Event(), asyncio.Event()

    def settle() -> None:
        window.settle()
        may_yield.set()
        may_feed.set()

    def wake() -> None:
        with suppress(RuntimeError):  # the loop has been closed
            loop.call_soon_threadsafe(settle, context=context)

    async def feed() -> None:
        try:
            async for item in items:
                window.add(start(item))
                may_yield.set()
                await asyncio.sleep(0)
                while not window.has_room:
                    may_feed.clear()
                    await may_feed.wait()
        finally:
            window.end()
            may_yield.set()

    with closing(_Window[R](batch_size, wake)) as window:
        feeding = asyncio.create_task(feed())
        try:
            while not window.is_over:
                await may_yield.wait()
                may_yield.clear()
                for result in window.results():
                    may_feed.set()
                    yield result
            await feeding  # raises what it failed with
        finally:
            feeding.cancel()


class _Window(Generic[R]):
    """It never waits. `wake` is called, from any thread, when `settle` has more to do."""

    def __init__(self, batch_size: Callable[[], int], wake: Callable[[], object]) -> None:
        self._batch_size = batch_size
        self._wake = wake
        self._held: deque[Work[R]] = deque()
        self._unfinished: dict[int, tuple[Work[R], int]] = {}  # by id, each with its places
        self._taken = 0  # the sum of those places
        self._due: deque[int] = deque()  # ids, since a future that held its work would be a cycle
        self._has_ended = False
        self._error: Exception | None = None

    @property
    def is_over(self) -> bool:
        return self._has_ended and not self._held and self._error is None

    @property
    def has_room(self) -> bool:
        if self._has_ended or not self._held:
            return not self._has_ended
        size = self._batch_size()
        return self._taken < _IN_FLIGHT * size and len(self._held) < _HELD * size

    def add(self, work: Work[R]) -> None:
        if self._has_ended:  # by an error, while this item was being read
            work.cancel()
            return
        self._held.append(work)
        self._watch(work)

    def end(self, error: Exception | None = None) -> None:
        """No more work comes. `error` is raised after the last result."""
        self._has_ended, self._error = True, self._error or error

    def settle(self) -> None:
        for _ in range(len(self._due)):
            if (key := self._due.popleft()) not in self._unfinished:  # it was cancelled
                continue
            work, places = self._unfinished.pop(key)
            self._taken -= places
            try:
                work.settle()
            except Exception as error:
                self._has_ended, self._error = True, error
                while self._cancel_last() is not work:
                    pass
            else:
                self._watch(work)

    def results(self) -> Iterator[R]:
        """Those whose turn it is."""
        while self._held and (result := self._held[0].result) is not None:
            self._held.popleft()
            yield result
        if self._error is not None and not self._held:
            raise self._error

    def close(self) -> None:
        self._unfinished.clear()
        for work in self._held:
            work.cancel()

    def _cancel_last(self) -> Work[R]:
        work = self._held.pop()
        self._unfinished.pop(id(work), None)
        work.cancel()
        return work

    def _watch(self, work: Work[R]) -> None:
        if work.result is None:
            self._unfinished[id(work)] = work, (places := work.places)
            self._taken += places
            work.future.add_done_callback(partial(self._note_done, id(work)))

    def _note_done(self, key: int, future: object) -> None:
        self._due.append(key)
        self._wake()
