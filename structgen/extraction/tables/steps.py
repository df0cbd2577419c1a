"""Work that is written as a generator: it yields what it needs done, and is sent the results."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeAlias, TypeVar

from structgen.batching.work import Progress, Several, Work
from structgen.extraction.result import Result

T = TypeVar("T")
Start: TypeAlias = Callable[[], Work[Result[Any]]]
Steps: TypeAlias = Generator[Sequence[Start], list[Result[Any]], T]


class Stepped(Several[Result[Any]]):
    def __init__(self, steps: Steps[Result[Any]], at_once: int) -> None:
        super().__init__()
        self._steps = steps
        self._at_once = at_once
        self._waiting: deque[Start] = deque()
        self._done: list[Result[Any]] | None = None  # None until the first step
        self._pieces_done = 0
        self._go_on()

    @property
    def progress(self) -> Progress:
        running = [work.progress for work in self._running]
        return Progress(
            self._pieces_done + sum(each.done for each in running),
            self._pieces_done + sum(each.total for each in running) + len(self._waiting),
        )

    def settle(self) -> None:
        self._running[0].settle()
        self._go_on()

    def _go_on(self) -> None:
        while self.result is None:
            if self._waiting and len(self._running) < self._at_once:
                self._running.append(self._waiting.popleft()())
            elif not self._running:
                self._step()
            elif (result := self._running[0].result) is not None and self._done is not None:
                self._done.append(result)
                self._pieces_done += self._running.popleft().progress.total
            else:
                return

    def _step(self) -> None:
        done, self._done = self._done, []
        try:
            self._waiting += next(self._steps) if done is None else self._steps.send(done)
        except StopIteration as end:
            self.result = end.value
