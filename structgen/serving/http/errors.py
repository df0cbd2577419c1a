"""Every error has OpenAI's form, on every route, so that one handler serves a client."""

from __future__ import annotations

import json
import logging
import traceback
from collections.abc import Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from structgen.errors import (
    BudgetError,
    ContextError,
    FilterError,
    ModelError,
    Rejected,
    SchemaError,
    StructgenError,
    Unavailable,
)

log = logging.getLogger("structgen.serving")

_PROBLEMS_SHOWN = 3
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_CODES: list[tuple[type[StructgenError], int, str]] = [
    (SchemaError, 422, "invalid_schema"),
    (FilterError, 422, "invalid_schema"),
    (BudgetError, 422, "max_tokens_too_small"),
    (ContextError, 422, "context_length_exceeded"),
    (Rejected, 502, "no_valid_answer"),
    (Unavailable, 503, "model_unavailable"),
    (ModelError, 503, "model_failed"),
    (StructgenError, 422, "invalid_request"),
]
_NOT_JSON = "Send one JSON object, in UTF-8."


class Problem(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class Error(BaseModel):
    error: Problem


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return encode(content)


def encode(data: Any) -> bytes:
    """A lone surrogate, which UTF-8 cannot hold, becomes the escape that it came as."""
    return json.dumps(data, ensure_ascii=False, allow_nan=False).encode(errors="backslashreplace")


class Refusal(Exception):
    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, code, message, param, headers)
        kind = "server_error" if status >= 500 else _TYPES.get(status, "invalid_request_error")
        self.status, self.code, self.message, self.headers = status, code, message, headers
        self.body = {"error": {"message": message, "type": kind, "param": param, "code": code}}

    def reworded(self, message: str, param: str) -> Refusal:
        return Refusal(self.status, self.code, message, param, self.headers)

    def response(self) -> Json:
        return Json(self.body, self.status, self.headers)


def as_refusal(error: Exception) -> Refusal:
    """What to tell the client. A fault of the server's own is logged."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestValidationError):
        return _malformed(error)
    if isinstance(error, HTTPException):
        if error.status_code == 400:  # FastAPI's word for a body that `json` gave up on
            return Refusal(422, "invalid_json", f"The body cannot be read as JSON. {_NOT_JSON}")
        message = f"{error.detail}. /openapi.json lists the routes and their methods."
        return Refusal(error.status_code, "no_such_route", message, headers=error.headers)
    for kind, status, code in _CODES:
        if isinstance(error, kind):
            return Refusal(status, code, str(error))
    # The frames alone, because a message may quote a document.
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("A request failed with %s:\n%s", type(error).__name__, frames.rstrip())
    message = f"The server failed with {type(error).__name__}. Its log says where."
    return Refusal(500, "internal_error", message)


def _malformed(error: RequestValidationError) -> Refusal:
    problems = list(error.errors())
    first = problems[0]
    if first["type"] == "json_invalid":
        cause = f"{first['ctx']['error']} (character {first['loc'][-1]})"
        return Refusal(422, "invalid_json", f"The body is not JSON: {cause}. {_NOT_JSON}")
    if len(first["loc"]) == 1 and first["type"] != "value_error":
        return Refusal(422, "invalid_json", f"The body is no JSON object. {_NOT_JSON}")
    placed = [(_place(each, error.body), each) for each in problems[:_PROBLEMS_SHOWN]]
    shown = " ".join(_sentence(*each) for each in placed)
    return Refusal(422, "invalid_request", shown, placed[0][0] or None)


def _place(problem: Mapping[str, Any], data: Any) -> str:
    """Pydantic's path also has the `type` of a union's member, which is no key of the body."""
    steps, path = [], problem["loc"][1:]
    for at, step in enumerate(path, 1):
        if isinstance(data, dict) and step not in data and at < len(path):
            continue
        steps.append(str(step))
        is_listed = isinstance(data, list) and isinstance(step, int) and step < len(data)
        data = data[step] if is_listed else data.get(step) if isinstance(data, dict) else None
    return ".".join(steps)[:200]


def _sentence(place: str, problem: Mapping[str, Any]) -> str:
    if problem["type"] == "extra_forbidden":
        return f"{place} is not supported. Leave it out; /openapi.json lists what is."
    if problem["type"] == "missing":
        return f"{place} is missing. Add it."
    reason = f"{problem['msg']:.300}".removeprefix("Value error, ").rstrip(".")
    return f"{place}: {reason}." if place else f"{reason}."
