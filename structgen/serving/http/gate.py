"""The queue: a request for the model gets a place or a 429, and gives it up if its client goes."""

from __future__ import annotations

import asyncio
import math
import time
from contextlib import ExitStack

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from structgen.serving.http.bodies import Uploads, answer_early, body_only, is_last
from structgen.serving.http.errors import Refusal
from structgen.serving.http.metrics import Metrics

_LONGEST_RETRY = 60


class Gate:
    def __init__(self, app: ASGIApp, places: int, body_bytes: int, metrics: Metrics) -> None:
        self._app = app
        self._places = places
        self._taken = 0
        self._usual_seconds = 1.0  # a moving average of the time from arrival to answer
        self._uploads = Uploads(body_bytes, places)
        metrics.in_flight.set_function(lambda: self._taken)
        metrics.places.set(places)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            await self._app(scope, receive, send)
            return
        pieces = body_only(receive)
        try:
            self._uploads.check(scope)
            body = await self._uploads.read(pieces) if self._taken < self._places else None
            if body is None or self._taken >= self._places:
                raise self._full()
        except Refusal as refusal:
            await answer_early(refusal.response(), pieces, send)
            return
        except ClientDisconnect:
            return
        with ExitStack() as place:
            self._taken += 1
            place.callback(self._free, time.monotonic())

            async def freeing(message: Message) -> None:
                if is_last(message):
                    place.close()  # first, as a client may ask again the moment it has its answer
                await send(message)

            await self._while_connected(scope, body, receive, freeing)

    def _free(self, began: float) -> None:
        self._taken -= 1
        self._usual_seconds += 0.1 * (time.monotonic() - began - self._usual_seconds)

    async def _while_connected(
        self, scope: Scope, body: bytes, receive: Receive, send: Send
    ) -> None:
        inbox: asyncio.Queue[Message] = asyncio.Queue()
        inbox.put_nowait({"type": "http.request", "body": body})
        # Every body here is JSON, also one that `curl -d` has labelled as a form.
        others = [header for header in scope["headers"] if header[0] != b"content-type"]
        scope["headers"] = [*others, (b"content-type", b"application/json")]
        answering = asyncio.ensure_future(self._app(scope, inbox.get, send))
        leaving = asyncio.ensure_future(receive())
        try:
            await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            answering.cancel()
        await asyncio.wait([answering])
        if not answering.cancelled():
            answering.result()

    def _full(self) -> Refusal:
        """Asks to retry once about a quarter of the requests in the queue should have finished."""
        seconds = min(math.ceil(self._usual_seconds / 4) or 1, _LONGEST_RETRY)
        return Refusal(
            429,
            "queue_full",
            f"The server is full with {self._places:,} requests. Try again in {seconds} s, or "
            "start it with a higher --max-queue.",
            headers={"Retry-After": str(seconds)},
        )
