"""The job for a document: one request, or one for each piece."""

from __future__ import annotations

from collections.abc import Callable

from structgen.documents import Document
from structgen.extraction.generative.method import Task
from structgen.extraction.job import Job, Work
from structgen.extraction.long.job import LongJob


def start(task: Task, document: Document, on_text: Callable[[str], object] | None = None) -> Work:
    ranges = task.pieces(document.text) if document.error is None else []
    return LongJob(task, document, ranges) if ranges else Job(task, document, on_text)
