"""HTTP to the one host that the user named: no redirects, and no proxy from the environment."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from typing import Any

import httpx2

from structgen.engines.hosted.openai.access import Key
from structgen.engines.hosted.openai.address import Address
from structgen.engines.hosted.openai.faults import Fault, explanation, retry_after
from structgen.errors import OptionError

_CONNECT_SECONDS = 10.0
_LARGEST_BODY = 64 * 2**20
_LONGEST_DETAIL = 400


class Connection:
    """Every failure is a `Fault`."""

    def __init__(self, address: Address, key: Key, timeout: float) -> None:
        try:
            httpx2.URL(address.root)
        except httpx2.InvalidURL as error:
            raise OptionError(f"base_url is no HTTP address ({error}). Correct it.") from None
        self.address = address
        self.root = address.root
        self.key = key
        self.timeout = timeout
        self._clients: dict[asyncio.AbstractEventLoop, httpx2.AsyncClient] = {}

    async def get(self, url: str, timeout: float) -> dict[str, Any]:
        events: list[dict[str, Any]] = []
        await self._exchange("GET", url, None, events.append, min(timeout, self.timeout))
        return events[0] if events else {}

    async def post(
        self, path: str, body: dict[str, Any], take: Callable[[dict[str, Any]], object]
    ) -> bool:
        """`take` gets the reply, or each event of a stream, and returns true to hang up.

        The result is false if a stream ended without saying so.
        """
        # A lone surrogate has no UTF-8, and servers refuse its escape.
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        url = self.root + path + self.address.query
        return await self._exchange("POST", url, content, take, self.timeout)

    async def close(self) -> None:
        if client := self._clients.pop(asyncio.get_running_loop(), None):
            await client.aclose()

    def brief(self, text: str) -> str:
        """A server's words, fit for an error message."""
        hidden = self.key.hidden(text[: 20 * _LONGEST_DETAIL])
        line = " ".join("".join(c if c.isprintable() else " " for c in hidden).split())
        return line[:_LONGEST_DETAIL].rstrip(".")

    def _client(self) -> httpx2.AsyncClient:
        """One for each event loop, so that a forked process shares no socket with its parent."""
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            self._clients[loop] = httpx2.AsyncClient(
                headers={
                    "Content-Type": "application/json",
                    **self.key.headers(is_azure=self.address.is_azure),
                },
                verify=httpx2.create_ssl_context(),  # this alone reads $SSL_CERT_FILE
                trust_env=False,
                follow_redirects=False,
                timeout=httpx2.Timeout(None, connect=min(self.timeout, _CONNECT_SECONDS)),
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            )
        return self._clients[loop]

    async def _exchange(
        self,
        method: str,
        url: str,
        content: bytes | None,
        take: Callable[[dict[str, Any]], object],
        timeout: float,
    ) -> bool:
        client = self._client()
        try:
            async with (
                asyncio.timeout(timeout) as deadline,
                client.stream(method, url, content=content) as response,
            ):
                kind = response.headers.get("content-type", "").lower()
                if not (response.is_success and kind.startswith("text/event-stream")):
                    take(self._parsed(await self._body(response)))
                    return True
                async for event in httpx2.EventSource(response):
                    deadline.reschedule(asyncio.get_running_loop().time() + timeout)
                    if event.data.strip() == "[DONE]":
                        return True
                    if event.data.strip() and take(self._parsed(event.data)):
                        return True
                return False
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            fault = Fault("unreachable", self.brief(str(error)) or "the connection timed out")
        except TimeoutError:
            fault = Fault("silent", "")
        except httpx2.HTTPError as error:
            fault = Fault("broken", self.brief(str(error)) or "the connection was lost")
        raise fault  # outside the handler: the library's error holds the request's headers

    async def _body(self, response: httpx2.Response) -> str:
        data = bytearray()
        async for chunk in response.aiter_bytes():
            data += chunk
            if len(data) > _LARGEST_BODY:
                raise Fault("broken", "its reply has no end")
        text = data.decode("utf-8-sig", errors="replace")
        if response.is_success:
            return text
        detail = explanation(text)
        if 300 <= response.status_code < 400:
            target = response.headers.get("location", "")
            detail = target.partition("?")[0].rpartition("@")[2]
        wait = retry_after(response.headers)
        raise Fault("status", self.brief(detail), response.status_code, wait)

    def _parsed(self, text: str) -> dict[str, Any]:
        try:
            event = json.loads(text)
        except (ValueError, RecursionError):
            event = None
        if not isinstance(event, dict):
            raise Fault("broken", f"its reply is no JSON object: {self.brief(text)[:60]!r}")
        # Once a stream has begun, an error can only come as an event.
        if error := event.get("error") or (event if event.get("object") == "error" else None):
            code = error.get("code") if isinstance(error, dict) else None
            status = code if isinstance(code, int) and code >= 400 else 500
            raise Fault("status", self.brief(explanation(text)), status)
        return event
