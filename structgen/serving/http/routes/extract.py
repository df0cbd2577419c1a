"""`POST /v1/extract`."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncGenerator
from typing import Any, NamedTuple

from fastapi import APIRouter
from starlette.responses import Response

from structgen.batching.work import Work
from structgen.documents import Document
from structgen.errors import ContextError
from structgen.extraction.examples import collecting_warnings
from structgen.extraction.generative.method import Generative
from structgen.extraction.result import Result
from structgen.extraction.runner import Runner
from structgen.extraction.settings import Settings
from structgen.extraction.streaming import GrowingValue
from structgen.schemas.schema import Schema
from structgen.serving.http.errors import Json
from structgen.serving.http.events import EventStream, event
from structgen.serving.http.memo import Memo
from structgen.serving.http.routes.extract_wire import ExtractBody, Record
from structgen.serving.http.routes.wire import responses
from structgen.serving.http.service import Pieces, Service

_SHARE_OF_A_LONG_DOCUMENT = 1 / 8  # of the batch, so that its pieces do not hold up other clients
_EVENTS = "`partial` events with the value so far and its provisional spans, then one `record`."


class _Prepared(NamedTuple):
    runner: Runner
    warnings: list[str]


def router(service: Service) -> APIRouter:
    routes, extractions = APIRouter(), _Extractions(service)

    @routes.post("/v1/extract", responses=responses(Record, _EVENTS))
    async def extract(body: ExtractBody) -> Response:
        """Extract one value from one text, with the evidence for each field."""
        if body.stream:
            return EventStream(extractions.events(body))
        return Json(await extractions.record(body))

    return routes


class _Extractions:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._prepared: Memo[_Prepared] = Memo()

    async def record(self, body: ExtractBody) -> dict[str, Any]:
        runner, warnings = await self._service.call(self._prepare, body)
        async with self._service.started(lambda: runner.start(_document(body))) as job:
            return await self._finish(job, warnings)

    async def events(self, body: ExtractBody) -> AsyncGenerator[bytes, None]:
        service, pieces = self._service, Pieces()
        runner, warnings = await service.call(self._prepare, body)
        document = _document(body)
        async with service.started(lambda: GrowingValue(runner, document, pieces.put)) as growing:
            yield b": started\n\n"
            async for come in pieces:
                if partial := await service.call(_partial, growing, come):
                    yield event(partial, "partial")
            yield event(await self._finish(growing.job, warnings), "record")

    async def _finish(self, job: Work[Result[Any]], warnings: list[str]) -> dict[str, Any]:
        while job.result is None:
            await asyncio.gather(asyncio.wrap_future(job.future), return_exceptions=True)
            await self._service.call(job.settle)
        result = job.result
        usage = result.usage
        self._service.metrics.count(result.status, usage.input_tokens, usage.output_tokens)
        return result.to_record() | ({"warnings": warnings} if warnings else {})

    def _prepare(self, body: ExtractBody) -> _Prepared:
        service, pairs = self._service, body.pairs
        budget = service.budget(body.max_tokens)
        shown = (f"{text}\n{json.dumps(value, ensure_ascii=False)}" for text, value in pairs)
        service.check_input([body.text, body.instructions or "", *shown])
        schema = service.catalog.find(body.schema_)
        return self._prepared.get(
            [body.schema_, body.instructions, pairs, budget],
            lambda: self._build(schema, body.instructions, pairs, budget),
        )

    def _build(
        self, schema: Schema, instructions: str | None, pairs: list[tuple[str, Any]], budget: int
    ) -> _Prepared:
        engine = self._service.engine
        self._service.catalog.try_examples(schema, pairs)
        with collecting_warnings() as warnings:
            settings = Settings.checked(
                schema, instructions=instructions, examples=pairs, max_tokens=budget
            )
            method = Generative(settings, engine)
        if (length := method.prompt_tokens) >= engine.context_length:
            raise ContextError(
                f"The schema and the instructions take {length:,} tokens, and the model's context "
                f"has {engine.context_length:,}. Shorten them."
            )
        pieces_at_once = max(2, int(_SHARE_OF_A_LONG_DOCUMENT * engine.batch_size))
        return _Prepared(Runner(method, pieces_at_once), warnings)


def _document(body: ExtractBody) -> Document:
    return Document(body.text, id=body.id)


def _partial(growing: GrowingValue, pieces: list[str]) -> dict[str, Any] | None:
    values = [value for piece in pieces for value in growing.after(piece)]
    if not values:
        return None
    spans = growing.spans(values[-1])
    return {"value": values[-1], "fields": {at: {"span": span} for at, span in spans.items()}}
