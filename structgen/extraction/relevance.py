"""A document whose whole value may be null: it is, if the text is about something else."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import Any

from structgen.attempts import Usage, total_usage
from structgen.batching.work import Progress, Work
from structgen.documents import Document
from structgen.errors import StructgenError
from structgen.extraction.evidence import Evidence
from structgen.extraction.job import Assess, plain_data
from structgen.extraction.method import Relevance
from structgen.extraction.result import Result, written_values
from structgen.schemas.schema import InvalidValue, Schema

# The odds that a text is about something else must exceed these. They are round numbers, chosen
# by measurement (docs/doubts.md).
_AGAINST_NOTHING = 0.5  # if no value was found in it
_AGAINST_CERTAINTY = 4.0  # if one was found, to the power of its confidence


class RelevanceJob(Work[Result[Any]]):
    """The model's verdict on the topic is weighed against the best value that it then finds."""

    def __init__(
        self,
        schema: Schema,
        document: Document,
        asked: Work[Relevance],
        read: Callable[[], Work[Result[Any]]],
        assess: Assess,
    ) -> None:
        self._schema = schema
        self._document = document
        self._asked = asked
        self._read = read
        self._assess = assess
        self._relevance = Relevance(0.0, Usage())
        self._reading: Work[Result[Any]] | None = None

    @property
    def future(self) -> Future[Any]:
        return (self._reading or self._asked).future

    @property
    def places(self) -> int:
        return (self._reading or self._asked).places

    @property
    def progress(self) -> Progress:
        return (self._reading or self._asked).progress

    def cancel(self) -> None:
        if self.result is None:
            (self._reading or self._asked).cancel()

    def settle(self) -> None:
        if self._reading is not None:
            self._reading.settle()
        else:
            with suppress(StructgenError):  # reading the text reports whatever hinders that too
                self._relevance = self._asked.wait()
            if nothing := self._nothing(1.0, self._relevance.usage):
                self.result = nothing
                return
            self._reading = self._read()
        if (found := self._reading.result) is not None:
            usage = total_usage([self._relevance.usage, found.usage])
            nothing = self._nothing(_best_confidence(found), usage) if found.fields else None
            self.result = nothing or replace(found, usage=usage)

    def _nothing(self, confidence: float | None, usage: Usage) -> Result[Any] | None:
        """The null result, if the verdict outweighs a value with this confidence."""
        chance = self._relevance.off_topic
        needed = _AGAINST_NOTHING if confidence is None else _AGAINST_CERTAINTY**confidence
        if chance <= needed * (1 - chance):
            return None
        try:
            value = self._schema.validate("null")
        except InvalidValue:
            return None
        result = Result(
            document=self._document,
            status="ok",
            value=value,
            data=plain_data(self._schema, value, "null"),
            fields={"": Evidence(confidence=round(chance, 4))},
            text="null",
            usage=usage,
        )
        return self._assess(result)


def _best_confidence(result: Result[Any]) -> float | None:
    values = written_values(result)
    said = (each for at, each in result.fields.items() if values[at][1] not in (None, "", [], {}))
    return max((each.confidence or 0.0 for each in said), default=None)
