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
from structgen.errors import BudgetError, Rejected, SchemaError
from structgen.extraction.generative.conversing import Conversing
from structgen.extraction.generative.tool_choice import REPORT, Choice, Offer, ToolChoice
from structgen.schemas.schema import InvalidValue, Schema
from structgen.schemas.shape import Object, unfold
from structgen.serving.http.errors import Refusal, as_refusal
from structgen.serving.http.routes.about import check_model
from structgen.serving.http.routes.as_extraction import extract_body
from structgen.serving.http.routes.extract import Extractions
from structgen.serving.http.routes.turn import Tool, Turn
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
        try:
            async with self._reply(turn) as reply:
                yield reply
        except BudgetError as error:
            key = turn.max_tokens_key
            raise as_refusal(error).reworded(str(error).replace("max_tokens", key), key) from None

    @asynccontextmanager
    async def _reply(self, turn: Turn) -> AsyncIterator[Reply]:
        service, pieces = self._service, Pieces()
        check_model(service, turn.model)
        service.budget(turn.max_tokens, key=turn.max_tokens_key)
        extraction = extract_body(turn) if turn.model == EXTRACTING else None
        may_reply = not (turn.must_call or (extraction and turn.schema is None))
        choice = await self._choose(turn, await self._checked_offers(turn), may_reply=may_reply)
        source = next((tool.schema for tool in turn.tools if tool.name == choice.tool), turn.schema)
        if extraction:
            record = await self._extractions.record(
                extraction.model_copy(update={"schema_": source})
            )
            pieces.put(None)
            yield Reply(choice, pieces, partial(_ready, _of_record(record)))
            return
        writing = await service.call(_Writing, service, turn, source, choice.tool is not None)
        on_text = pieces.put if turn.stream else None
        async with service.started(partial(writing.submit, on_text)) as future:
            future.add_done_callback(lambda _: pieces.put(None))
            yield Reply(choice, pieces, partial(writing.finish, future))

    async def _checked_offers(self, turn: Turn) -> list[Offer]:
        """Every schema is tried, so that a fault does not wait until the model chooses it."""
        service = self._service
        offers = [await service.call(self._offer, tool) for tool in turn.tools]
        texts = [message["content"] for message in turn.history.messages()]
        await service.call(service.check_input, [*texts, *map(str, offers)])
        if offers and turn.schema is not None:
            await service.call(service.catalog.find, turn.schema)
        return offers

    def _offer(self, tool: Tool) -> Offer:
        try:
            return Offer(
                tool.name, _names(self._service.catalog.find(tool.schema)), tool.description
            )
        except (SchemaError, Refusal) as error:
            refusal = as_refusal(error)
            message = f"The parameters of {tool.name}: {refusal.message}"
            raise refusal.reworded(message, "tools") from None

    async def _choose(self, turn: Turn, offers: list[Offer], *, may_reply: bool) -> Choice:
        service, history = self._service, turn.history
        repeating = history.repeating  # a small model would go on with those for ever
        others = [each for each in offers if each.name not in repeating]
        offers = others if others or may_reply else offers
        if len(offers) + may_reply == 1:
            return Choice(None if may_reply else offers[0].name, Usage())
        begin = partial(
            ToolChoice,
            service.engine,
            history.messages(),
            offers,
            may_reply=may_reply,
            called=[call.tool for call in history.calls],
        )
        async with service.started(begin) as work:
            choice = await service.result_of(work)
        service.metrics.count_tokens(choice.usage.input_tokens, choice.usage.output_tokens)
        return choice


def _names(parameters: Schema) -> list[str]:
    """Those of a tool's arguments. Raises if the schema cannot be meant for arguments."""
    options = unfold(parameters.shape)
    objects = [each for each in options if isinstance(each, Object)]
    if len(objects) < len(options):
        raise SchemaError('Arguments are an object. Give parameters the type "object".')
    names = [*dict.fromkeys(member.name for each in objects for member in each.properties)]
    if not names:
        parameters.slips()  # raises if they are written where they do not count
    return names


class _Writing:
    def __init__(
        self, service: Service, turn: Turn, source: dict[str, Any] | None, is_call: bool
    ) -> None:
        self._service = service
        self._engine = service.engine
        history = turn.history
        messages = history.messages(*[REPORT] if history.calls and source is None else [])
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
