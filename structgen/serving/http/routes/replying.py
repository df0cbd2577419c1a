"""The reply to a turn, for both of OpenAI's protocols: choose a tool or none, then write."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from structgen.attempts import Usage, total_usage
from structgen.engines.request import Completion, Request
from structgen.errors import Rejected, SchemaError
from structgen.extraction.generative.conversing import Conversing
from structgen.extraction.generative.tool_choice import Choice, ToolChoice
from structgen.schemas.schema import InvalidValue, Schema
from structgen.serving.http.errors import Refusal
from structgen.serving.http.routes.about import check_model
from structgen.serving.http.routes.as_extraction import extract_body
from structgen.serving.http.routes.extract import Extractions
from structgen.serving.http.routes.turn import Turn
from structgen.serving.http.service import EXTRACTING, Pieces, Service

_FREE_TEXT_TOKENS = 1024  # by default; nothing else ends a small model's rambling


class Written(NamedTuple):
    text: str
    is_whole: bool
    usage: Usage
    extra: dict[str, Any]  # keys of our own, for the answer's body


@dataclass
class Reply:
    """Its text is a call's arguments, or else the message."""

    choice: Choice
    _pieces: Pieces
    _finish: Callable[[], Awaitable[Written]]
    _written: Written | None = None

    async def written(self) -> Written:
        if self._written is None:
            own = await self._finish()
            self._written = own._replace(usage=total_usage([self.choice.usage, own.usage]))
        return self._written

    async def deltas(self) -> AsyncIterator[list[str]]:
        """They add up to the whole text."""
        sent: list[str] = []
        async for come in self._pieces:
            sent += come
            yield come
        text, begun = (await self.written()).text, "".join(sent)
        if not text.startswith(begun):
            raise Rejected("The answer changed after it was sent. Ask again without stream.")
        if rest := text.removeprefix(begun):
            yield [rest]


class Replier:
    def __init__(self, service: Service, extractions: Extractions) -> None:
        self.name = service.name
        self._service = service
        self._extractions = extractions

    @asynccontextmanager
    async def reply(self, turn: Turn) -> AsyncIterator[Reply]:
        """Whatever is wrong with the request is raised on entry. Leaving stops the model."""
        service, pieces = self._service, Pieces()
        check_model(service, turn.model)
        if turn.model == EXTRACTING:
            turn = replace(turn, must_call=turn.must_call or turn.schema is None)
        await self._check(turn)
        choice = await self._choose(turn)
        schemas = {tool.offer.name: tool.schema for tool in turn.tools}
        source = turn.schema if choice.tool is None else schemas[choice.tool]
        if turn.model == EXTRACTING:
            record = await self._extractions.record(extract_body(turn, source))
            pieces.put(None)
            yield Reply(choice, pieces, partial(_ready, _of_record(record)))
            return
        writing = await service.call(_Writing, service, turn, source, choice.tool is not None)
        on_text = pieces.put if turn.stream else None
        async with service.started(partial(writing.submit, on_text)) as future:
            future.add_done_callback(lambda _: pieces.put(None))
            yield Reply(choice, pieces, partial(writing.finish, future))

    async def _check(self, turn: Turn) -> None:
        """Every schema is tried, so that a fault does not wait until the model chooses it."""
        service = self._service
        service.budget(turn.max_tokens)
        texts = [message["content"] for message in turn.history.messages]
        await service.call(service.check_input, [*texts, *(str(t.offer) for t in turn.tools)])
        if turn.tools and turn.schema is not None:
            await service.call(service.catalog.find, turn.schema)
        for tool in turn.tools:
            try:
                await service.call(service.catalog.find, tool.schema)
            except SchemaError as error:
                message = f"The parameters of {tool.offer.name}: {error}"
                raise Refusal(422, "invalid_schema", message, "tools") from None

    async def _choose(self, turn: Turn) -> Choice:
        offers, calls = [tool.offer for tool in turn.tools], turn.history.calls
        made = [(call.tool, call.arguments) for call in calls]
        if made and made[-1] in made[:-1] and len(offers) > turn.must_call:
            # A small model would go on repeating that call for ever.
            offers = [each for each in offers if each.name != calls[-1].tool]
        if len(offers) <= turn.must_call:
            return Choice(offers[0].name if offers else None, Usage())
        service = self._service
        begin = partial(
            ToolChoice,
            service.engine,
            turn.history.messages,
            offers,
            may_reply=not turn.must_call,
            called=[call.tool for call in calls],
        )
        async with service.started(begin) as work:
            choice = await service.result_of(work)
        service.metrics.count_tokens(choice.usage.input_tokens, choice.usage.output_tokens)
        return choice


class _Writing:
    def __init__(
        self, service: Service, turn: Turn, source: dict[str, Any] | None, is_call: bool
    ) -> None:
        self._service = service
        self._engine = service.engine
        messages = turn.history.messages
        self._request = Request(
            messages,
            max_tokens=service.budget(
                turn.max_tokens, _FREE_TEXT_TOKENS if source is None else None
            ),
            sampling=turn.sampling,
            stop_strings=() if is_call else turn.stop,
        )
        self._value: tuple[Schema, Conversing] | None = None
        if source is not None:
            schema = service.catalog.find(source)
            self._value = schema, Conversing(schema, messages, service.reading.locale)

    def submit(self, on_text: Callable[[str], object] | None) -> Future[Completion]:
        request = replace(self._request, on_text=on_text)
        if self._value is not None:
            request = self._value[1].request(self._engine, request, on_text)
        return self._engine.submit([request])[0]

    async def finish(self, future: Future[Completion]) -> Written:
        completion = await asyncio.wrap_future(future)
        text = completion.text
        if self._value is not None:
            text = await self._service.call(_valid, *self._value, text)
        is_whole = completion.ending in ("complete", "stop") and not completion.truncated
        tokens = completion.input_tokens, completion.output_tokens
        self._service.metrics.count("ok" if is_whole else "truncated", *tokens)
        return Written(text, is_whole, Usage(*tokens), {})


def _valid(schema: Schema, conversing: Conversing, answer: str) -> str:
    text = conversing.in_own_words(answer)
    try:
        schema.validate(text)
    except InvalidValue as error:
        raise Rejected(f"The answer is not valid: {error}. Ask again.") from None
    return text


def _of_record(record: dict[str, Any]) -> Written:
    if record["status"] == "failed":
        raise Rejected(record["error"])
    text = json.dumps(record["value"], ensure_ascii=False)
    return Written(text, record["status"] == "ok", Usage(**record["usage"]), {"record": record})


async def _ready(written: Written) -> Written:
    return written
