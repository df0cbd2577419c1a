"""How a job's results have turned out so far."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from structgen.documents import Document
from structgen.extraction.result import Result
from structgen.jobs.ledger import Entry


@dataclass
class Tally:
    statuses: Counter[str] = field(default_factory=Counter)
    doubtful: int = 0
    doubts: Counter[str] = field(default_factory=Counter)  # how many results have each
    partly_read: int = 0
    first_fault: Result[Any] | None = None

    @property
    def count(self) -> int:
        return self.statuses.total()

    def add(self, result: Result[Any], needs_review: bool, doubts: Iterable[str | None]) -> None:
        self.statuses[result.status] += 1
        self.doubtful += needs_review
        self.doubts.update(set(filter(None, doubts)))
        self.partly_read += bool(result.document.not_read)
        if result.status != "ok" and self.first_fault is None:
            self.first_fault = result

    def add_earlier(self, entry: Entry, document: Document) -> None:
        result = Result[None](document=document, status=entry.status, error=entry.error)
        self.add(result, entry.needs_review, entry.doubts)
