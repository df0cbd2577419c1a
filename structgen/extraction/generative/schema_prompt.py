"""A conversation of the caller's own, whose answer must fit a schema."""

from __future__ import annotations

from collections.abc import Sequence

from structgen.engines.request import Message
from structgen.extraction.generative.describe import describe
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Shape


def form_request(schema: Schema, shape: Shape | None = None) -> str:
    """The words that show a model the schema and its description."""
    request = f"Answer with JSON of this form:\n{describe(shape or schema.shape)}"
    return f"{schema.description}\n{request}" if schema.description else request


def with_form(messages: Sequence[Message], schema: Schema) -> list[Message]:
    """Add the schema to the system message, so that calls with one schema share a cached prefix."""
    first, *rest = messages
    if first["role"] != "system":
        return [Message(role="system", content=form_request(schema)), *messages]
    return [Message(role="system", content=f"{first['content']}\n{form_request(schema)}"), *rest]
