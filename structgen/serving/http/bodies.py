"""Reading a request's body within its limits, and answering without reading it."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from structgen.serving.http import limits
from structgen.serving.http.errors import Refusal

_LINGER = 5.0


class Uploads:
    """Reads bodies before they join the queue, with one memory limit for all uploads together."""

    def __init__(self, most_bytes: int, at_once: int) -> None:
        self._most = most_bytes
        self._room = most_bytes * at_once

    def check(self, scope: Scope) -> None:
        declared = Headers(scope=scope).get("content-length", "0")
        if declared.isdecimal() and float(declared) > self._most:
            raise self._too_large()

    async def read(self, receive: Receive) -> bytes | None:
        """None if the other uploads leave no room for this one."""
        body, more = bytearray(), True
        try:
            async with asyncio.timeout(limits.PATIENCE):
                while more:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise ClientDisconnect
                    piece, more = message.get("body", b""), message.get("more_body", False)
                    body += piece
                    self._room -= len(piece)
                    if len(body) > self._most:
                        raise self._too_large()
                    if self._room < 0:
                        return None
        except TimeoutError:
            late = f"The body did not arrive within {limits.PATIENCE:g} seconds. Send it again."
            raise Refusal(408, "timeout", late, headers={"Connection": "close"}) from None
        finally:
            self._room += len(body)
        return bytes(body)

    def _too_large(self) -> Refusal:
        return Refusal(
            413,
            "body_too_large",
            f"The body is larger than {self._most:,} bytes. Send less, or start the server with a "
            "higher --max-body-bytes.",
        )


def body_only(receive: Receive) -> Receive:
    """Wraps `receive` so that, after the body, it does not wait for the client to leave."""
    ended = False

    async def next_piece() -> Message:
        nonlocal ended
        message = {"type": "http.request"} if ended else await receive()
        ended = not message.get("more_body")
        return message

    return next_piece


def is_last(message: Message) -> bool:
    """Whether it ends an answer."""
    return message["type"] == "http.response.body" and not message.get("more_body")


async def answer_early(response: Response, receive: Receive, send: Send) -> None:
    """Answers at once, then discards the body: a client cut off in mid-upload reads no answer."""
    start = {"status": response.status_code, "headers": response.raw_headers}
    await send({"type": "http.response.start", **start})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})
