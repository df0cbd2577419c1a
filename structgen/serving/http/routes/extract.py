"""`POST /v1/extract`."""

from __future__ import annotations

import json
from collections.abc import AsyncGenerator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from fastapi import APIRouter
from starlette.responses import Response

from structgen.documents import Document
from structgen.errors import ContextError, OptionError
from structgen.extraction.assessing import Assessor
from structgen.extraction.examples import collecting_warnings
from structgen.extraction.generative.method import Generative
from structgen.extraction.result import Result
from structgen.extraction.runner import Runner
from structgen.extraction.settings import Settings
from structgen.extraction.streaming import GrowingValue
from structgen.schemas.schema import Schema
from structgen.serving.http.errors import Json, Refusal
from structgen.serving.http.events import EventStream, event
from structgen.serving.http.memo import Memo
from structgen.serving.http.routes.extract_wire import ExtractBody, Record
from structgen.serving.http.routes.wire import responses
from structgen.serving.http.service import Pieces, Service
from structgen.serving.reading import Reading
from structgen.serving.tuned import TunedModel, record_of

_SHARE_OF_A_LONG_DOCUMENT = 1 / 8  # of the batch, so that its pieces do not hold up other clients
_EVENTS = (
    "`partial` events with the value so far and its provisional spans, then one `record`. On "
    "request, a text that is read in pieces has `progress` events, with `done` and `total`."
)


class _Prepared(NamedTuple):
    runner: Runner
    warnings: list[str]


def router(extractions: Extractions) -> APIRouter:
    routes = APIRouter()

    @routes.post("/v1/extract", responses=responses(Record, _EVENTS))
    async def extract(body: ExtractBody) -> Response:
        """Extract one value from one text, with the evidence for each field."""
        if body.stream:
            return EventStream(extractions.events(body))
        return Json(await extractions.record(body))

    return routes


class Extractions:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._prepared: Memo[_Prepared] = Memo()
        self._pieces_at_once = max(2, int(_SHARE_OF_A_LONG_DOCUMENT * service.model.batch_size))

    async def record(self, body: ExtractBody) -> dict[str, Any]:
        prepared = await self._service.call(self._prepare, body)
        async with self._service.started(lambda: prepared.runner.start(_document(body))) as job:
            return self._record(await self._service.result_of(job), prepared)

    async def events(self, body: ExtractBody) -> AsyncGenerator[bytes, None]:
        service, pieces = self._service, Pieces()
        prepared = await service.call(self._prepare, body)
        runner, document = prepared.runner, _document(body)
        async with service.started(lambda: GrowingValue(runner, document, pieces.put)) as growing:
            yield b": started\n\n"
            async for come in pieces:
                if partial := await service.call(_partial, growing, come):
                    yield event(partial, "partial")
            job, told = growing.job, None
            while job.result is None:
                if body.progress and job.progress.total > 1 and job.progress != told:
                    told = job.progress
                    yield event(told._asdict(), "progress")
                await service.advance(job)
            yield event(self._record(job.result, prepared), "record")

    def _record(self, result: Result[Any], prepared: _Prepared) -> dict[str, Any]:
        usage = result.usage
        self._service.metrics.count(result.status, usage.input_tokens, usage.output_tokens)
        runner, warnings = prepared
        return record_of(result, runner) | ({"warnings": warnings} if warnings else {})

    def _prepare(self, body: ExtractBody) -> _Prepared:
        service, pairs = self._service, body.pairs
        try:
            reading = service.reading.changed(body.allow_missing, body.locale)
        except OptionError as error:
            raise Refusal(422, "invalid_request", str(error), "locale") from None
        if isinstance(service.model, TunedModel):
            return self._prepare_tuned(service.model, body, reading)
        if body.schema_ is None:
            raise Refusal(422, "invalid_request", "schema is missing. Add it.", "schema")
        Assessor(precision=body.precision)  # refuses any
        budget = service.budget(body.max_tokens)
        shown = (f"{text}\n{json.dumps(value, ensure_ascii=False)}" for text, value in pairs)
        service.check_input([body.text, body.instructions or "", *shown])
        schema = service.catalog.find(body.schema_, with_gaps=reading.allow_missing)
        return self._prepared.get(
            [body.schema_, body.instructions, pairs, budget, vars(reading)],
            lambda: self._build(schema, body.instructions, pairs, budget, reading),
        )

    def _prepare_tuned(self, model: TunedModel, body: ExtractBody, reading: Reading) -> _Prepared:
        service = self._service
        unfit = {
            "instructions": body.instructions not in (None, "", model.folder.instructions),
            "examples": bool(body.examples),
            "max_tokens": body.max_tokens is not None,
            "locale": body.locale is not None and not model.folder.takes_locale,
        }
        if key := next((key for key, is_given in unfit.items() if is_given), None):
            message = f"{service.name} is a tuned model, which takes no {key}. Leave that out."
            raise Refusal(422, "tuned_model", message, key)
        service.check_input([body.text])

        def build() -> _Prepared:
            if body.schema_ is not None:
                # A client is told the model's name, and not where the server keeps it.
                named = replace(model.folder, path=Path(service.name))
                named.fit(service.catalog.find(body.schema_))
            runner = model.runner(body.precision, reading, self._pieces_at_once)
            return _Prepared(runner, list(filter(None, [runner.assess.shortfall])))

        return self._prepared.get([body.schema_, body.precision, vars(reading)], build)

    def _build(
        self,
        schema: Schema,
        instructions: str | None,
        pairs: list[tuple[str, Any]],
        budget: int,
        reading: Reading,
    ) -> _Prepared:
        engine = self._service.engine
        self._service.catalog.try_examples(schema, pairs)
        with collecting_warnings() as warnings:
            settings = Settings.checked(
                schema,
                instructions=instructions,
                examples=pairs,
                max_tokens=budget,
                **vars(reading),
            )
            method = Generative(settings, engine)
        if (length := method.prompt_tokens) >= engine.context_length:
            raise ContextError(
                f"The schema and the instructions take {length:,} tokens, and the model's context "
                f"has {engine.context_length:,}. Shorten them."
            )
        return _Prepared(Runner(method, self._pieces_at_once), warnings)


def _document(body: ExtractBody) -> Document:
    return Document(body.text, id=body.id)


def _partial(growing: GrowingValue, pieces: list[str]) -> dict[str, Any] | None:
    values = [value for piece in pieces for value in growing.after(piece)]
    if not values:
        return None
    spans = growing.spans(values[-1])
    return {"value": values[-1], "fields": {at: {"span": span} for at, span in spans.items()}}
