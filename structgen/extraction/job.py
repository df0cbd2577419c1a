"""One document on its way to a result: ask, validate, and ask again if the answer is refused."""

from __future__ import annotations

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from structgen.documents import Document
from structgen.engines import Sampling
from structgen.engines.hosted.errors import Rejected, Unavailable
from structgen.engines.request import Completion, Message
from structgen.errors import ContextError, StructgenError
from structgen.extraction.evidence.gathering import gather_evidence
from structgen.extraction.generative import prompt
from structgen.extraction.generative.method import Task
from structgen.extraction.result import Evidence, Result, Usage
from structgen.schemas.schema import InvalidValue, Schema
from structgen.schemas.shape import Json

_WHY_TRUNCATED = {
    "budget": "The token budget ran out, so the value was closed early. Raise max_tokens.",
    "context": "The model's context filled up, so the value was closed early. Shorten the text.",
    "loop": "The model looped or nested without end, so the value was closed early. Add examples.",
}
_CHANGED = "Part of the model's answer could not be kept. Check the fields marked as cut."


class Work(ABC):
    """Its caller waits for `future`, then calls `settle`, so validators run on that thread."""

    result: Result[Any] | None = None

    @property
    @abstractmethod
    def future(self) -> Future[Completion]:
        """What to wait for, while there is no result."""

    @property
    @abstractmethod
    def requests(self) -> int:
        """How many it has with the engine."""

    @abstractmethod
    def settle(self) -> None:
        """Wait for `future`. Then there is a `result`, or another future."""

    @abstractmethod
    def cancel(self) -> None: ...

    def wait(self) -> Result[Any]:
        try:
            while self.result is None:
                self.settle()
        finally:
            self.cancel()
        return self.result

    async def finish(self) -> Result[Any]:
        try:
            while self.result is None:
                waiting = asyncio.wrap_future(self.future)
                await asyncio.gather(waiting, return_exceptions=True)
                self.settle()
        finally:
            self.cancel()
        return self.result


class Job(Work):
    def __init__(
        self, task: Task, document: Document, on_text: Callable[[str], object] | None = None
    ) -> None:
        self._future: Future[Completion] = Future()
        self._task = task
        self._document = document
        self._attempts: list[str] = []
        self._usage = Usage()
        self._complaint: str | None = None
        if document.error is None:
            self._ask([], on_text)
        else:
            self._fail(document.error)

    @property
    def future(self) -> Future[Completion]:
        return self._future

    @property
    def requests(self) -> int:
        return int(self.result is None)

    def cancel(self) -> None:
        self._future.cancel()

    def settle(self) -> None:
        """Raises `Unavailable` if no other document could succeed either."""
        settings = self._task.settings
        try:
            completion = self.future.result()
        except Unavailable:
            raise
        except Rejected as reply:
            self._record(reply)
            self._retry(reply.reason)
            return
        except StructgenError as error:
            # A correction that overflows the context says less than what it was to correct.
            self._fail((isinstance(error, ContextError) and self._complaint) or str(error))
            return
        self._record(completion)
        try:
            value = settings.schema.validate(completion.text)
        except InvalidValue as error:
            self._retry(str(error))
            return
        scored = "confidence" in self._task.engine.features
        fields = gather_evidence(
            settings.schema.shape, self._document.text, completion, scored=scored
        )
        self.result = Result(
            document=self._document,
            status="truncated" if completion.truncated else "ok",
            value=value,
            data=plain_data(settings.schema, value, completion.text),
            fields=with_pages(fields, self._document),
            error=_WHY_TRUNCATED.get(completion.ending, _CHANGED) if completion.truncated else None,
            text=completion.text,
            usage=self._usage,
        )

    def _record(self, attempt: Completion | Rejected) -> None:
        self._attempts.append(attempt.text)
        self._usage = Usage(
            self._usage.input_tokens + attempt.input_tokens,
            self._usage.output_tokens + attempt.output_tokens,
        )

    def _retry(self, reason: str) -> None:
        settings, tries, answer = self._task.settings, len(self._attempts), self._attempts[-1]
        attempts = f"{tries} attempts" if tries > 1 else "1 attempt"
        self._complaint = f"No valid {settings.schema.name} in {attempts}: {reason}"
        if tries > settings.retries:
            self._fail(self._complaint)
        else:
            self._ask(prompt.correction(answer, reason) if answer.strip() else [])

    def _ask(
        self, follow_up: list[Message], on_text: Callable[[str], object] | None = None
    ) -> None:
        try:
            request = replace(self._task.request(self._document.text, follow_up), on_text=on_text)
            if request.sampling.greedy and len(set(self._attempts)) < len(self._attempts):
                # It has ignored the complaint once, and greedily it would do so for ever.
                seed = len(self._attempts) if "seed" in self._task.engine.features else None
                request = replace(request, sampling=Sampling(seed=seed))
            (self._future,) = self._task.engine.submit([request])
        except StructgenError as error:
            self._fail(self._complaint or str(error))

    def _fail(self, reason: str) -> None:
        self.result = Result(
            document=self._document,
            status="failed",
            error=reason,
            text=self._attempts[-1] if self._attempts else "",
            usage=self._usage,
        )


def plain_data(schema: Schema, value: Any, text: str) -> Json:
    """With the validators' changes, unless they made something that JSON cannot hold."""
    try:
        data: Json = schema.to_json(value)
        json.dumps(data, allow_nan=False)
    except (TypeError, ValueError):
        data = json.loads(text)
    return data


def with_pages(fields: dict[str, Evidence], document: Document) -> dict[str, Evidence]:
    return {
        pointer: replace(each, page=document.page_at(each.span[0])) if each.span else each
        for pointer, each in fields.items()
    }
