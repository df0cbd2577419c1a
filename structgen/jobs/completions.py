"""Prompts become `generate`'s records: read lazily, in flight together, in input order."""

from __future__ import annotations

import json
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from typing import Any

from structgen.batching.window import in_order
from structgen.batching.work import OneStep
from structgen.documents import Document
from structgen.documents.writers.json import Record
from structgen.engines import Engine
from structgen.engines.chat import GAP, Framing, shortfall
from structgen.engines.request import Completion
from structgen.engines.streaming import Stream
from structgen.errors import (
    BudgetError,
    ContextError,
    InputError,
    ModelError,
    StructgenError,
    Unavailable,
)
from structgen.schemas.schema import InvalidValue, Schema


class Completer:
    def __init__(self, engine: Engine, framing: Framing, schema: Schema | None, echo: bool) -> None:
        self._engine = engine
        self._framing = framing
        self._schema = schema
        self._echo = echo
        # These fail one record. Any other error lies in the options, and would fail every prompt.
        self._faults: tuple[type[StructgenError], ...] = (InputError, ModelError)
        if schema is not None and schema.has_quotes:  # its shortest value depends on the prompt
            self._faults += (BudgetError,)

    def records(self, prompts: Iterable[Document]) -> Generator[Record, None, None]:
        return in_order(prompts, self._start, lambda: self._engine.batch_size)

    def stream(self, prompt: Document, show: Callable[[str], object]) -> Record:
        """`show` gets the record's text in pieces."""

        def complete() -> Completion:
            before, after = self._echoed(prompt)
            with Stream(self._engine, self._framing.request(prompt.text)) as pieces:
                show(before)
                for piece in pieces:
                    show(piece)
                show(after)
                return pieces.completion

        return self._settle(prompt, complete)

    def _start(self, prompt: Document) -> OneStep[Record]:
        future: Future[Completion] = Future()
        try:
            if prompt.error is not None:
                raise InputError(prompt.error)
            (future,) = self._engine.submit([self._framing.request(prompt.text)])
        except self._faults as error:
            future.set_exception(error)
        return OneStep(future, lambda: self._settle(prompt, future.result))

    def _settle(self, prompt: Document, complete: Callable[[], Completion]) -> Record:
        record: dict[str, Any] = {"id": prompt.id, "source": prompt.source, "status": "failed"}
        record |= {"text": None} if self._schema is None else {"text": None, "value": None}
        record |= {"ending": None, "error": None, "usage": {"input_tokens": 0, "output_tokens": 0}}
        try:
            completion = complete()
        except Unavailable:
            raise
        except ContextError as error:
            return record | {"error": f"{error} --truncate-prompt drops its start."}
        except self._faults as error:
            return record | {"error": str(error)}
        record["ending"] = completion.ending
        record["usage"] = {key: getattr(completion, key) for key in record["usage"]}
        if self._schema is not None:
            try:
                self._schema.validate(completion.text)
            except InvalidValue as error:
                return record | {"error": f"The text is no valid {self._schema.name}: {error}"}
            record["value"] = json.loads(completion.text)
        before, after = self._echoed(prompt)
        record |= {"status": "ok", "text": before + completion.text + after}
        if completion.truncated or completion.ending == "context":
            record |= {"status": "truncated", "error": f"The text {shortfall(completion)}"}
        return record

    def _echoed(self, prompt: Document) -> tuple[str, str]:
        """What stands before and after the completion."""
        if not self._echo:
            return "", ""
        if self._framing.capability != "infilling":
            return prompt.text, ""
        before, _, after = prompt.text.partition(GAP)
        return before, after
