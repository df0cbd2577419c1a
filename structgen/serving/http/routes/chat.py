"""`POST /v1/chat/completions`."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from structgen.engines import Engine
from structgen.engines.request import Completion, Request
from structgen.errors import Rejected
from structgen.extraction.generative.schema_prompt import with_form
from structgen.filters import SchemaFilter
from structgen.schemas.schema import InvalidValue
from structgen.serving.http.errors import Json
from structgen.serving.http.events import EventStream, event
from structgen.serving.http.routes.about import check_model
from structgen.serving.http.routes.chat_wire import ChatBody, ChatCompletion
from structgen.serving.http.routes.wire import responses
from structgen.serving.http.service import Pieces, Service

_FREE_TEXT_TOKENS = 1024  # by default; nothing else ends a small model's rambling
_EVENTS = "`chat.completion.chunk` objects, then `[DONE]`."


def router(service: Service) -> APIRouter:
    routes = APIRouter()

    @routes.post("/v1/chat/completions", responses=responses(ChatCompletion, _EVENTS))
    async def chat(body: ChatBody) -> Response:
        """OpenAI's protocol. With `response_format`, the content is always valid."""
        engine = service.engine
        check_model(service, body.model)
        turn = _Turn(service, engine, body, await service.call(_request, service, body))
        return EventStream(turn.chunks()) if body.stream else Json(await turn.whole())

    return routes


def _request(service: Service, body: ChatBody) -> Request:
    messages = [message.plain() for message in body.messages]
    source = body.response_format.source if body.response_format else None
    asked = body.max_completion_tokens or body.max_tokens
    budget = service.budget(asked, _FREE_TEXT_TOKENS if source is None else None)
    service.check_input(message["content"] for message in messages)
    request = Request(
        messages, max_tokens=budget, sampling=body.sampling, stop_strings=tuple(body.stop or ())
    )
    if source is None:
        return request
    schema = service.catalog.find(source)
    return replace(
        request,
        prompt=with_form(messages, schema),
        source=request.text,  # a quote may not come from the form
        filters=(SchemaFilter(schema),),
        prefer_eos=True,
    )


class _Turn:
    def __init__(self, service: Service, engine: Engine, body: ChatBody, request: Request) -> None:
        self._service = service
        self._engine = engine
        self._request = request
        self._wants_usage = bool(body.stream_options and body.stream_options.include_usage)
        self._head = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": service.name,
        }

    async def whole(self) -> dict[str, Any]:
        async with self._service.started(self._submit) as future:
            completion = await self._finish(future)
        message = {"role": "assistant", "content": completion.text, "refusal": None}
        return self._head | {
            "object": "chat.completion",
            "choices": [_choice(_finish_reason(completion), message=message)],
            "usage": _usage(completion),
        }

    async def chunks(self) -> AsyncGenerator[bytes, None]:
        pieces = Pieces()
        async with self._service.started(lambda: self._submit(pieces.put)) as future:
            future.add_done_callback(lambda _: pieces.put(None))
            yield self._chunk([_choice(None, delta={"role": "assistant", "content": ""})])
            async for come in pieces:
                deltas = ([_choice(None, delta={"content": piece})] for piece in come)
                yield b"".join(map(self._chunk, deltas))
            completion = await self._finish(future)
        yield self._chunk([_choice(_finish_reason(completion), delta={})])
        if self._wants_usage:
            yield self._chunk([], _usage(completion))
        yield b"data: [DONE]\n\n"

    def _submit(self, on_text: Callable[[str], object] | None = None) -> Future[Completion]:
        return self._engine.submit([replace(self._request, on_text=on_text)])[0]

    async def _finish(self, future: Future[Completion]) -> Completion:
        completion = await asyncio.wrap_future(future)
        for each in self._request.filters:
            assert isinstance(each, SchemaFilter)
            try:
                await self._service.call(each.schema.validate, completion.text)
            except InvalidValue as error:
                raise Rejected(f"The answer is not valid: {error}. Ask again.") from None
        status = "ok" if _finish_reason(completion) == "stop" else "truncated"
        self._service.metrics.count(status, completion.input_tokens, completion.output_tokens)
        return completion

    def _chunk(self, choices: list[dict[str, Any]], usage: dict[str, int] | None = None) -> bytes:
        chunk = self._head | {"object": "chat.completion.chunk", "choices": choices}
        return event(chunk | {"usage": usage} if self._wants_usage else chunk)


def _choice(finish_reason: str | None, **content: Any) -> dict[str, Any]:
    return {"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}


def _finish_reason(completion: Completion) -> str:
    is_whole = completion.ending in ("complete", "stop") and not completion.truncated
    return "stop" if is_whole else "length"


def _usage(completion: Completion) -> dict[str, int]:
    return {
        "prompt_tokens": completion.input_tokens,
        "completion_tokens": completion.output_tokens,
        "total_tokens": completion.input_tokens + completion.output_tokens,
    }
