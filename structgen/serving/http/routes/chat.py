"""`POST /v1/chat/completions`."""

from __future__ import annotations

import secrets
import time
from collections.abc import AsyncGenerator
from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from structgen.attempts import Usage
from structgen.serving.http.errors import Json
from structgen.serving.http.events import EventStream, event
from structgen.serving.http.routes.chat_wire import ChatBody, ChatCompletion
from structgen.serving.http.routes.replying import Replier, Written
from structgen.serving.http.routes.wire import responses

_EVENTS = "`chat.completion.chunk` objects, then `[DONE]`."


def router(replier: Replier) -> APIRouter:
    routes = APIRouter()

    @routes.post("/v1/chat/completions", responses=responses(ChatCompletion, _EVENTS))
    async def chat(body: ChatBody) -> Response:
        """OpenAI's protocol. Arguments, and content with `response_format`, are always valid."""
        answer = _Answer(replier, body)
        return EventStream(answer.chunks()) if body.stream else Json(await answer.whole())

    return routes


class _Answer:
    def __init__(self, replier: Replier, body: ChatBody) -> None:
        self._replying = replier.reply(body.turn())
        self._wants_usage = bool(body.stream_options and body.stream_options.include_usage)
        self._head = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": replier.name,
        }

    async def whole(self) -> dict[str, Any]:
        async with self._replying as reply:
            tool, written = reply.choice.tool, await reply.written()
        message = _message(tool, written.text) | {"refusal": None}
        return self._head | {
            "object": "chat.completion",
            "choices": [_choice(_finish_reason(tool, written), message=message)],
            "usage": _usage(written.usage),
            **written.extra,
        }

    async def chunks(self) -> AsyncGenerator[bytes, None]:
        async with self._replying as reply:
            tool = reply.choice.tool
            yield self._chunk([_choice(None, delta=_message(tool, "", index=0))])
            async for come in reply.deltas():
                yield b"".join(self._chunk([_choice(None, delta=_delta(tool, p))]) for p in come)
            written = await reply.written()
        yield self._chunk([_choice(_finish_reason(tool, written), delta={})], **written.extra)
        if self._wants_usage:
            yield self._chunk([], usage=_usage(written.usage))
        yield b"data: [DONE]\n\n"

    def _chunk(self, choices: list[dict[str, Any]], **more: Any) -> bytes:
        chunk = self._head | {"object": "chat.completion.chunk", "choices": choices}
        return event(chunk | ({"usage": None} if self._wants_usage else {}) | more)


def _message(tool: str | None, text: str, **place: int) -> dict[str, Any]:
    if tool is None:
        return {"role": "assistant", "content": text}
    function = {"name": tool, "arguments": text}
    call = {**place, "id": f"call_{secrets.token_hex(12)}", "type": "function"}
    return {"role": "assistant", "content": None, "tool_calls": [call | {"function": function}]}


def _delta(tool: str | None, piece: str) -> dict[str, Any]:
    if tool is None:
        return {"content": piece}
    return {"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}


def _choice(finish_reason: str | None, **content: Any) -> dict[str, Any]:
    return {"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}


def _finish_reason(tool: str | None, written: Written) -> str:
    return "length" if not written.is_whole else "stop" if tool is None else "tool_calls"


def _usage(usage: Usage) -> dict[str, int]:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
    }
