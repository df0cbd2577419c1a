"""Something that has been started, and will have a result."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, NamedTuple, TypeVar

R = TypeVar("R")


class Progress(NamedTuple):
    """In pieces of work. The total may grow, since an answer can call for another piece."""

    done: int
    total: int


class Work(ABC, Generic[R]):
    """Its caller waits for `future` and then calls `settle`, until there is a `result`.

    So users' code, such as a validator, runs on the caller's thread and never on an engine's.
    """

    result: R | None = None

    @property
    @abstractmethod
    def future(self) -> Future[Any]:
        """What to wait for, while there is no result."""

    @abstractmethod
    def settle(self) -> None:
        """Wait for `future`. Then there is a `result`, or another future."""

    @property
    def places(self) -> int:
        """How many places in a batch it takes, until it is next settled."""
        return 1

    @property
    def progress(self) -> Progress:
        return Progress(int(self.result is not None), 1)

    def cancel(self) -> None:
        self.future.cancel()

    def wait(self) -> R:
        try:
            while self.result is None:
                self.settle()
        finally:
            self.cancel()
        return self.result

    async def finish(self) -> R:
        try:
            while self.result is None:
                await asyncio.gather(asyncio.wrap_future(self.future), return_exceptions=True)
                self.settle()
        finally:
            self.cancel()
        return self.result


class OneStep(Work[R]):
    """Work that is over with its first future. `collect` then makes the result."""

    def __init__(self, future: Future[Any], collect: Callable[[], R]) -> None:
        self._future = future
        self._collect = collect

    @classmethod
    def done(cls, result: R) -> OneStep[R]:
        future: Future[R] = Future()
        future.set_result(result)
        return cls(future, future.result)

    @property
    def future(self) -> Future[Any]:
        return self._future

    def settle(self) -> None:
        self.result = self._collect()


class Several(Work[R]):
    """Work that keeps others in flight, and waits for the oldest."""

    def __init__(self) -> None:
        self._running: deque[Work[R]] = deque()

    @property
    def future(self) -> Future[Any]:
        return self._running[0].future

    @property
    def places(self) -> int:
        return sum(work.places for work in self._running)

    def cancel(self) -> None:
        for work in self._running:
            work.cancel()
