"""The routes, behind the checks that every request passes first."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from structgen.serving.http.access import Access
from structgen.serving.http.errors import as_refusal
from structgen.serving.http.gate import Gate
from structgen.serving.http.metrics import Observer
from structgen.serving.http.routes import about, chat, extract, responses
from structgen.serving.http.routes.replying import Replier
from structgen.serving.http.service import Service
from structgen.serving.playground import playground_page
from structgen.serving.playground.api import api_page


def create_app(service: Service, key: str | None = None, *, any_host: bool = False) -> ASGIApp:
    api, pages = _api(service, key is not None), {"/": playground_page(), "/docs": api_page()}

    async def page(request: Request) -> Response:
        return HTMLResponse(pages[request.scope["path"]])

    for path in pages:
        api.get(path, include_in_schema=False)(page)

    routes = {*pages, "/openapi.json", *api.openapi()["paths"]}
    gate = Gate(api, service.places, service.limits.body_bytes, service.metrics)
    return Observer(Access(gate, key, any_host, pages), service.metrics, routes)


def _api(service: Service, has_key: bool) -> FastAPI:
    api = FastAPIOffline(  # serves Swagger UI's files, so that /docs needs no internet
        title="structgen",
        version=version("structgen"),
        summary="Turn text into typed values.",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    extractions = extract.Extractions(service)
    replier = Replier(service, extractions)
    api.include_router(extract.router(extractions))
    api.include_router(chat.router(replier))
    api.include_router(responses.router(replier))
    api.include_router(about.router(service))
    for kind in (RequestValidationError, HTTPException):
        api.add_exception_handler(kind, _refuse)
    api.add_middleware(_answering_errors)
    if has_key:
        _declare_key(api)
    return api


async def _refuse(request: Request, error: Exception) -> Response:
    return as_refusal(error).response()


def _answering_errors(app: ASGIApp) -> ASGIApp:
    """Answers unknown errors, or uvicorn would log their text, which may quote a document."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except Exception as error:
            await as_refusal(error).response()(scope, receive, send)

    return answer


def _declare_key(api: FastAPI) -> None:
    describe = api.openapi

    def with_key() -> dict[str, Any]:
        description = describe()
        description["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return description | {"security": [{"key": []}]}

    api.openapi = with_key  # type: ignore[method-assign]
