"""The questions that the model is asked about one document's tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, TypeAlias

from structgen.attempts import Usage, total_usage
from structgen.documents import Document
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.job import Job
from structgen.extraction.method import Method
from structgen.extraction.result import Result
from structgen.extraction.tables.answers import Said
from structgen.extraction.tables.excerpts import Excerpt, abridged
from structgen.extraction.tables.matching import Match
from structgen.extraction.tables.plan import TablePlan
from structgen.extraction.tables.steps import Start, Steps

Question: TypeAlias = tuple[Method, Excerpt]


class Asker:
    def __init__(self, plan: TablePlan, document: Document, conventions: Conventions) -> None:
        self.plan = plan
        self.document = document
        self.conventions = conventions
        self.usage = Usage()

    def abridged(self, matches: Iterable[Match]) -> Excerpt:
        bodies = list(dict.fromkeys(each.body for each in matches))
        may_quote_the_mark = self.plan.method.settings.schema.has_quotes
        return abridged(self.document, bodies, marked=not may_quote_the_mark)

    def run(self, starts: Sequence[Start]) -> Steps[list[Result[Any]]]:
        results = yield starts
        self.usage = total_usage([self.usage, *(each.usage for each in results)])
        return results

    def ask(self, questions: Sequence[Question]) -> Steps[list[Said | None]]:
        """None stands for a question that failed."""
        job = partial(Job, conventions=self.conventions)
        results = yield from self.run(
            [partial(job, method, Document(excerpt.text)) for method, excerpt in questions]
        )
        return [
            None if each.status == "failed" else excerpt.back(each, method.settings.schema.shape)
            for each, (method, excerpt) in zip(results, questions, strict=True)
        ]
