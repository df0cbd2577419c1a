"""Access control: the API key or, without one, a ban on requests from other sites' pages."""

from __future__ import annotations

import hmac
import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from structgen.serving.http.bodies import answer_early
from structgen.serving.http.errors import Refusal
from structgen.serving.playground.api import LINKED_FILES

_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_OPEN = {"/health", *LINKED_FILES}


@dataclass
class Access:
    app: ASGIApp
    key: str | None
    any_host: bool
    pages: Mapping[str, str]  # by path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_open = scope["path"] in _OPEN and scope["method"] in ("GET", "HEAD")
        refused = None if is_open else self._refuse(scope)
        if refused is None:
            await self.app(scope, receive, send)
        else:
            await answer_early(refused, receive, send)

    def _refuse(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if self.key is None:
            return self._refuse_other_sites(headers)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        wanted = self.key.encode(errors="surrogateescape")
        if scheme.lower() == "bearer" and hmac.compare_digest(
            given.strip().encode("latin-1"), wanted
        ):
            return None
        if scope["path"] in self.pages and "text/html" in headers.get("accept", ""):
            # A browser's address bar cannot send a key. These pages hold no data, and ask for it.
            return HTMLResponse(self.pages[scope["path"]], 401, _CHALLENGE)
        message = "The key is missing or wrong. Send it as `Authorization: Bearer KEY`."
        return Refusal(401, "invalid_api_key", message, headers=_CHALLENGE).response()

    def _refuse_other_sites(self, headers: Headers) -> Response | None:
        """Any web page can post to localhost, or make its own host name resolve there."""
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        if not (self.any_host or is_loopback(_hostname(host))):
            message = (
                "Without a key, this server answers only as localhost. Use that name, or start it "
                "with STRUCTGEN_API_KEY or --allow-no-key."
            )
        elif origin is not None and origin.partition("://")[2].lower() != host.lower():
            message = "Pages of other sites may not call this server. Call it from your back end."
        else:
            return None
        return Refusal(403, "forbidden", message).response()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _hostname(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""
