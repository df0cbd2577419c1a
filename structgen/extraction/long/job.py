"""A long document on its way to a result: its pieces run as jobs of their own."""

from __future__ import annotations

from collections import deque
from concurrent.futures import Future
from typing import Any

from structgen.documents import Document
from structgen.engines.request import Completion
from structgen.extraction.job import Job, Work
from structgen.extraction.long.combining import Part, combine
from structgen.extraction.long.passages import opening, passages, single_fields
from structgen.extraction.long.splitting import Range
from structgen.extraction.result import Result
from structgen.extraction.task import Task


class LongJob(Work):
    """One piece is asked for a whole value. The others may leave out what they do not state."""

    def __init__(self, task: Task, document: Document, ranges: list[Range]) -> None:
        self._task = task
        self._document = document
        text = document.text
        short = opening(text, ranges[0])
        self._parts = [Part(*each) for each in (*short, *ranges)]
        self._parts += (
            Part(*each, field.name)
            for field in single_fields(task.settings.schema.shape)
            for each in passages(text, field.name)
        )
        able = (n for n, (start, end) in enumerate(ranges) if task.can_answer(text[start:end]))
        self._whole = len(short) + next(able, 0)
        self._running: deque[Job] = deque()
        self._done: list[Result[Any]] = []
        self._go_on()

    @property
    def future(self) -> Future[Completion]:
        return self._running[0].future

    @property
    def requests(self) -> int:
        return len(self._running)

    def settle(self) -> None:
        self._running[0].settle()
        self._go_on()

    def cancel(self) -> None:
        for job in self._running:
            job.cancel()

    def _go_on(self) -> None:
        """Only two batches are under way, so a book takes no more memory than a chapter."""
        most = 2 * self._task.engine.batch_size
        while len(self._done) < len(self._parts):
            index = len(self._done) + len(self._running)
            if self._running and (result := self._running[0].result) is not None:
                self._done.append(result)
                self._running.popleft()
            elif index < len(self._parts) and len(self._running) < most:
                start, end, _ = self._parts[index]
                task = self._task.for_piece(loose=index != self._whole)
                self._running.append(Job(task, Document(self._document.text[start:end])))
            else:
                return
        answers = list(zip(self._parts, self._done, strict=True))
        self.result = combine(self._task.settings.schema, self._document, answers)
