"""Answers that come as server-sent events."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from structgen.serving.http.errors import Refusal, as_refusal, encode
from structgen.serving.http.metrics import LATE_STATUS

MEDIA_TYPE = "text/event-stream"
# Some clients split lines as Python's `str.splitlines` does.
_LINE_BREAKS = {mark.encode(): b"\\u%04x" % ord(mark) for mark in "\x85\u2028\u2029"}


def event(data: Any, name: str | None = None) -> bytes:
    line = encode(data)
    for mark, escape in _LINE_BREAKS.items():
        line = line.replace(mark, escape)
    return (b"event: %s\n" % name.encode() if name else b"") + b"data: " + line + b"\n\n"


class EventStream(StreamingResponse):
    """An error before the first event is the answer's status; a later one is its last event."""

    def __init__(
        self,
        events: AsyncGenerator[bytes, None],
        failure: Callable[[Refusal], bytes] = lambda refusal: event(refusal.body, "error"),
    ) -> None:
        unbuffered = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        super().__init__(events, media_type=MEDIA_TYPE, headers=unbuffered)
        self._events = events
        self._failure = failure

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._events):
            first = await anext(self._events)
            await send({"type": "http.response.start", "status": 200, "headers": self.headers.raw})
            async for body in self._after(first, scope):
                await send({"type": "http.response.body", "body": body, "more_body": True})
            await send({"type": "http.response.body"})

    async def _after(self, first: bytes, scope: Scope) -> AsyncGenerator[bytes, None]:
        yield first
        try:
            async for each in self._events:
                yield each
        except Exception as error:
            refusal = as_refusal(error)
            scope[LATE_STATUS] = refusal.status
            yield self._failure(refusal)
