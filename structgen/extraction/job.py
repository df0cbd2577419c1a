"""One text on its way to a result: ask the method, validate, and ask again if need be."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

from structgen.attempts import Attempts, RefusedAnswer, refused
from structgen.batching.work import Work
from structgen.documents import Document
from structgen.errors import ContextError, StructgenError, Unavailable
from structgen.extraction.evidence import Evidence
from structgen.extraction.evidence.complaints import complained_of
from structgen.extraction.evidence.gathering import gather_evidence
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.method import Answer, Method, Question
from structgen.extraction.result import Result
from structgen.schemas.schema import InvalidValue, Schema
from structgen.schemas.shape import Json
from structgen.schemas.spelling import admits

# The last step for a whole document's result. Those of its pieces do not take it.
Assess: TypeAlias = Callable[[Result[Any]], Result[Any]]


class Job(Work[Result[Any]]):
    def __init__(
        self,
        method: Method,
        document: Document,
        on_text: Callable[[str], object] | None = None,
        assess: Assess = lambda result: result,
        conventions: Conventions | None = None,
        refusals: Sequence[RefusedAnswer] = (),
    ) -> None:
        """For a part of a document: the `conventions` of the whole, and the `refusals` of it."""
        conventions = conventions or Conventions(document.text, method.settings.locale)
        self._conventions = conventions if method.follows_conventions else None
        self._method = method
        self._document = document
        self._assess = assess
        self._attempts = Attempts(f"valid {method.settings.schema.name}", method.settings.retries)
        self._attempts.refusals += refusals
        self._refused: tuple[Answer, list[tuple[str, str]]] | None = None  # last, by a validator
        if document.error is None:
            self._ask(on_text)
        else:
            self._fail(document.error)

    @property
    def future(self) -> Future[Any]:
        return self._asked.future

    def cancel(self) -> None:
        if self.result is None:
            self._asked.cancel()

    def settle(self) -> None:
        """Raises `Unavailable` if no other document could succeed either."""
        try:
            answer = self._asked.wait()
            accept = partial(self._accept, answer)
            self.result = self._attempts.judge(answer.text, answer.usage, accept)
        except Unavailable:
            raise
        except StructgenError as error:  # from the method, or from `judge` after the last retry
            # If a retry overflows the context, the reason for the retry is the more useful message.
            self._fail((isinstance(error, ContextError) and self._attempts.complaint) or str(error))
        if self.result is None:
            self._ask()

    def _ask(self, on_text: Callable[[str], object] | None = None) -> None:
        refusals = tuple(self._attempts.refusals)
        question = Question(self._document.text, refusals, on_text, self._conventions)
        try:
            self._asked = self._method.start(question)
        except Unavailable:
            raise
        except StructgenError as error:
            self._fail(self._attempts.complaint or str(error))

    def _accept(self, answer: Answer) -> Result[Any]:
        if answer.refusal is not None:
            raise refused(answer.refusal)
        schema = self._method.settings.schema
        try:
            value = schema.validate(answer.text)
        except InvalidValue as fault:
            with suppress(ValueError):  # a method need not even give JSON
                if admits(schema.shape, json.loads(answer.text)):
                    self._refused = answer, fault.problems
            raise
        result = Result(
            document=self._document,
            status="ok" if answer.shortfall is None else "truncated",
            value=value,
            data=plain_data(schema, value, answer.text),
            fields=self._evidence(answer),
            error=answer.shortfall,
            text=answer.text,
            usage=self._attempts.usage,
        )
        return self._assess(result)

    def _evidence(self, answer: Answer) -> dict[str, Evidence]:
        shape, text = self._method.settings.schema.shape, self._document.text
        scores = answer.scores if self._method.gives_scores else None
        written = json.loads(answer.text)
        weigh = not self._method.scores_know_the_text
        return gather_evidence(
            shape,
            text,
            written,
            scores,
            answer.spans,
            answer.cut,
            weigh=weigh,
            conventions=self._conventions,
            unstated=set(answer.unstated),
        )

    def _fail(self, reason: str) -> None:
        refusals = self._attempts.refusals
        result: Result[Any] = Result(
            document=self._document,
            status="failed",
            error=reason,
            text=refusals[-1].text if refusals else "",
            usage=self._attempts.usage,
        )
        if self._refused is not None:
            answer, problems = self._refused
            fields = complained_of(self._evidence(answer), problems)
            result = self._assess(replace(result, attempt=json.loads(answer.text), fields=fields))
        self.result = result


def plain_data(schema: Schema, value: Any, text: str) -> Json:
    """`value` as the validators left it. If JSON cannot hold that, the `text` that was given."""
    try:
        data: Json = schema.to_json(value)
        json.dumps(data, allow_nan=False)
    except (TypeError, ValueError):
        data = json.loads(text)
    return data
