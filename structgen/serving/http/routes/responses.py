"""`POST /v1/responses`."""

from __future__ import annotations

import secrets
import time
from collections.abc import AsyncGenerator
from itertools import count
from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from structgen.serving.http.errors import Json, Refusal
from structgen.serving.http.events import EventStream, event
from structgen.serving.http.routes.replying import Replier, Written
from structgen.serving.http.routes.responses_wire import ModelResponse, ResponseBody
from structgen.serving.http.routes.wire import responses

_EVENTS = "From `response.created` to `response.completed` or `response.incomplete`."


def router(replier: Replier) -> APIRouter:
    routes = APIRouter()

    @routes.post("/v1/responses", responses=responses(ModelResponse, _EVENTS))
    async def respond(body: ResponseBody) -> Response:
        """OpenAI's protocol. Arguments, and text with a `format`, are always valid."""
        answer = _Answer(replier, body)
        if body.stream:
            return EventStream(answer.events(), answer.failure)
        return Json(await answer.whole())

    return routes


class _Answer:
    def __init__(self, replier: Replier, body: ResponseBody) -> None:
        self._replying = replier.reply(body.turn())
        self._numbers = count()
        self._key = secrets.token_hex(12)
        self._begun: dict[str, Any] = body.echo() | {
            "id": f"resp_{self._key}",
            "object": "response",
            "created_at": int(time.time()),
            "model": replier.name,
            "status": "in_progress",
            "error": None,
            "incomplete_details": None,
            "output": [],
            "usage": None,
            "metadata": {},
            "store": False,
        }

    async def whole(self) -> dict[str, Any]:
        async with self._replying as reply:
            return self._ended(reply.choice.tool, await reply.written())

    async def events(self) -> AsyncGenerator[bytes, None]:
        async with self._replying as reply:
            tool = reply.choice.tool
            item = self._item(tool, None, "in_progress")
            place = {"item_id": item["id"], "output_index": 0}
            in_part = place | {"content_index": 0}
            kind = "output_text" if tool is None else "function_call_arguments"
            in_text = in_part | {"logprobs": []} if tool is None else place
            yield self._event("response.created", response=self._begun)
            yield self._event("response.in_progress", response=self._begun)
            yield self._event("response.output_item.added", output_index=0, item=item)
            if tool is None:
                yield self._event("response.content_part.added", **in_part, part=_part(""))
            async for come in reply.deltas():
                yield b"".join(
                    self._event(f"response.{kind}.delta", **in_text, delta=piece) for piece in come
                )
            written = await reply.written()
        response, text = self._ended(tool, written), written.text
        if tool is None:
            yield self._event("response.output_text.done", **in_text, text=text)
            yield self._event("response.content_part.done", **in_part, part=_part(text))
        else:
            yield self._event(f"response.{kind}.done", **place, name=tool, arguments=text)
        yield self._event("response.output_item.done", output_index=0, item=response["output"][0])
        yield self._event(f"response.{response['status']}", response=response)

    def failure(self, refusal: Refusal) -> bytes:
        """In the protocol's form, and also in that on which OpenAI's client raises."""
        problem = refusal.body["error"]
        own = {key: problem[key] for key in ("code", "message", "param")}
        return self._event("error", **own, error=problem)

    def _event(self, name: str, /, **data: Any) -> bytes:
        return event({"type": name, "sequence_number": next(self._numbers), **data}, name)

    def _item(self, tool: str | None, text: str | None, status: str) -> dict[str, Any]:
        if tool is None:
            content = [] if text is None else [_part(text)]
            message = {"type": "message", "id": f"msg_{self._key}", "role": "assistant"}
            return message | {"content": content, "status": status}
        call = {"type": "function_call", "id": f"fc_{self._key}", "call_id": f"call_{self._key}"}
        return call | {"name": tool, "arguments": text or "", "status": status}

    def _ended(self, tool: str | None, written: Written) -> dict[str, Any]:
        status, usage = "completed" if written.is_whole else "incomplete", written.usage
        return self._begun | {
            "status": status,
            "incomplete_details": None if written.is_whole else {"reason": "max_output_tokens"},
            "output": [self._item(tool, written.text, status)],
            "usage": {
                "input_tokens": usage.input_tokens,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": usage.output_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": usage.input_tokens + usage.output_tokens,
            },
            **written.extra,
        }


def _part(text: str) -> dict[str, Any]:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
