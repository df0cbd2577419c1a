"""The job for a document: one question to the method, one for each piece, or its tables first."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from structgen.batching.work import Progress, Work
from structgen.documents import Document
from structgen.documents.writers.kinds import Kind, kind_of
from structgen.errors import StructgenError
from structgen.extraction.assessing import UNCALIBRATED, Assessor
from structgen.extraction.job import Job
from structgen.extraction.long.job import LongJob
from structgen.extraction.long.pieces import PiecePlan
from structgen.extraction.method import Method, Relevance
from structgen.extraction.relevance import RelevanceJob
from structgen.extraction.result import Result
from structgen.extraction.tables.job import table_job
from structgen.extraction.tables.plan import TablePlan


class Started(Work[Result[Any]]):
    """Any `job`, whose result is told the `kind` of its schema."""

    def __init__(self, job: Work[Result[Any]], kind: Kind) -> None:
        self.job, self._kind = job, kind
        self._take_result()

    @property
    def future(self) -> Future[Any]:
        return self.job.future

    @property
    def places(self) -> int:
        return self.job.places

    @property
    def progress(self) -> Progress:
        return self.job.progress

    def settle(self) -> None:
        self.job.settle()
        self._take_result()

    def cancel(self) -> None:
        self.job.cancel()

    def _take_result(self) -> None:
        if self.job.result is not None:
            self.result = replace(self.job.result, _kind=self._kind)


class Runner:
    def __init__(
        self, method: Method, pieces_at_once: int | None = None, assess: Assessor = UNCALIBRATED
    ) -> None:
        self.method = method
        self.assess = assess
        # Two batches keep the model busy, and a book takes no more memory than a chapter.
        self.pieces = PiecePlan(method, pieces_at_once or 2 * method.batch_size)
        self._tables = TablePlan(self.pieces)
        self._kind = kind_of(method.settings.schema.shape)

    def start(self, document: Document, on_text: Callable[[str], object] | None = None) -> Started:
        return Started(self._job(document, on_text), self._kind)

    def _job(
        self, document: Document, on_text: Callable[[str], object] | None
    ) -> Work[Result[Any]]:
        if document.error is None and (asked := self._ask_topic(document.text)):
            read = partial(self._read, document, None)
            return RelevanceJob(self.method.settings.schema, document, asked, read, self.assess)
        return self._read(document, on_text)

    def _ask_topic(self, text: str) -> Work[Relevance] | None:
        with suppress(StructgenError):  # reading the text reports whatever hinders that too
            return self.method.ask_topic(text)
        return None

    def _read(
        self, document: Document, on_text: Callable[[str], object] | None
    ) -> Work[Result[Any]]:
        if document.error is None and self._tables.targets:
            by_model = partial(self._by_model, document, None)
            if job := table_job(self._tables, document, self.assess, by_model):
                return job
        return self._by_model(document, on_text)

    def _by_model(
        self, document: Document, on_text: Callable[[str], object] | None
    ) -> Work[Result[Any]]:
        if document.error is None and (ranges := self.pieces.of(document.text)):
            return LongJob(self.pieces, document, ranges, self.assess)
        return Job(self.method, document, on_text, self.assess)
