"""What the server says of itself: its model, its schemas, its health and its metrics."""

from __future__ import annotations

import re
import time
from typing import Any, Literal

from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel, Field
from starlette.responses import PlainTextResponse, Response

from structgen.serving.http.errors import Error, Json, Refusal
from structgen.serving.http.routes.wire import responses
from structgen.serving.http.service import EXTRACTING, Service
from structgen.serving.tuned import TunedModel

_LOADABLE = re.compile(r"[/\\]|\.(gguf|py)\b|^[.~]", re.IGNORECASE)


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: str = "structgen"


class Models(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


class Served(BaseModel):
    id: str
    tuned: bool = Field(False, description="The model was tuned for it, and takes no other.")
    schema_: dict[str, Any] = Field(alias="schema")


class Schemas(BaseModel):
    object: Literal["list"] = "list"
    data: list[Served]


class Health(BaseModel):
    status: Literal["ok"] = "ok"


def check_model(service: Service, name: str | None) -> None:
    """A client's usual `gpt-4o` is only a label. A path or a hub name means one model alone."""
    if name and name not in (service.name, service.model.name) and _LOADABLE.search(name):
        raise _no_such_model(service, name)


def router(service: Service) -> APIRouter:
    routes = APIRouter()
    own = Model(id=service.name, created=int(time.time())).model_dump()
    tuned = {"tuned": True} if isinstance(service.model, TunedModel) else {}
    named = [
        {"id": name, "schema": s.json_schema, **tuned} for name, s in service.catalog.named.items()
    ]

    @routes.get("/v1/models", responses=responses(Models))
    async def models() -> Response:
        """The one model that this server runs."""
        return Json({"object": "list", "data": [own]})

    @routes.get("/v1/models/{name:path}", responses={**responses(Model), 404: {"model": Error}})
    async def model(name: str) -> Response:
        if name not in (service.name, EXTRACTING):
            raise _no_such_model(service, name)
        return Json(own | {"id": name})

    @routes.get("/v1/schemas", responses=responses(Schemas))
    async def schemas() -> Response:
        """The schemas that the server was started with."""
        return Json({"object": "list", "data": named})

    @routes.head("/health", include_in_schema=False)  # as some load balancers ask
    @routes.get("/health", openapi_extra={"security": []})
    async def health() -> Health:
        """Answers once the model is loaded, and needs no key."""
        return Health()

    @routes.get("/metrics", response_class=PlainTextResponse, responses=responses(None))
    async def metrics() -> Response:
        """In Prometheus's text format."""
        text = generate_latest(service.metrics.registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return routes


def _no_such_model(service: Service, name: str) -> Refusal:
    message = f"This server does not run {name!r:.80}, and loads nothing. Ask for {service.name}."
    return Refusal(404, "model_not_found", message, "model")
