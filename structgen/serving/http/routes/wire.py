"""What the bodies and descriptions of all routes have in common."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from structgen.serving.http.errors import Error
from structgen.serving.http.events import MEDIA_TYPE

_MOST_KEYS = 100
_REFUSALS = {
    401: "The key is missing or wrong.",
    403: "Without a key, the request came from another site or under another name.",
    408: "The body came too slowly.",
    413: "The body, the input or the schema is too large.",
    422: "The request is malformed, unsupported or too costly.",
    429: "The queue is full. `Retry-After` says when to try again.",
    502: "The server that runs the model gave no valid answer.",
    503: "The model is unavailable, or failed.",
}


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        """Clients send null for what they do not ask for."""
        if isinstance(data, dict):
            if len(data) > _MOST_KEYS:  # a complaint about each would hold up the event loop
                raise ValueError(f"It has {len(data):,} keys. /openapi.json lists those to send")
            return {key: value for key, value in data.items() if value is not None}
        return data


def one_of(advice: str) -> WrapValidator:
    """One complaint for a union, in place of one for each of its members."""

    def check(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(f"Use {advice}") from None

    return WrapValidator(check)


Id = Annotated[str | int | float, one_of("a string or a number")]


def responses(
    answer: type[BaseModel] | None, events: str | None = None
) -> dict[int | str, dict[str, Any]]:
    """With `events`, which describes its stream, the route is one that runs the model."""
    described: dict[int | str, dict[str, Any]] = {200: {"model": answer}} if answer else {}
    if events:
        described[200]["content"] = {MEDIA_TYPE: {"schema": {"description": events}}}
    for status in _REFUSALS if events else (401, 403):
        content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
        body = {"model": Error} if answer else {"content": content}
        described[status] = {"description": _REFUSALS[status], **body}
    return described
