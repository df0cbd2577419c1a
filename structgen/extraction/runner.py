"""The job for a document: one question to the method, or one for each piece."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from structgen.batching.work import Work
from structgen.documents import Document
from structgen.extraction.assessing import UNCALIBRATED, Assessor
from structgen.extraction.job import Job
from structgen.extraction.long.job import LongJob
from structgen.extraction.long.pieces import PiecePlan
from structgen.extraction.method import Method
from structgen.extraction.result import Result


class Runner:
    def __init__(
        self, method: Method, pieces_at_once: int | None = None, assess: Assessor = UNCALIBRATED
    ) -> None:
        self.method = method
        self.assess = assess
        # Two batches keep the model busy, and a book takes no more memory than a chapter.
        self.pieces = PiecePlan(method, pieces_at_once or 2 * method.batch_size)

    def start(
        self, document: Document, on_text: Callable[[str], object] | None = None
    ) -> Work[Result[Any]]:
        if document.error is None and (ranges := self.pieces.of(document.text)):
            return LongJob(self.pieces, document, ranges, self.assess)
        return Job(self.method, document, on_text, self.assess)
