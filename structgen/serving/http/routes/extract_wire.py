"""The JSON of `POST /v1/extract`."""

from __future__ import annotations

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from structgen.attempts import Usage
from structgen.extraction.evidence import Evidence
from structgen.extraction.result import Status
from structgen.serving.http.routes.wire import Body, Id, one_of

_PERSON: dict[str, Any] = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer"}},
    "required": ["name", "age"],
}


class Example(BaseModel):
    """A labelled row. As in a file of them, its other keys are not read."""

    model_config = ConfigDict(strict=True)

    text: str
    expected: Any


Pair = Annotated[tuple[str, Any], Field(strict=False)]
Examples = Annotated[
    list[Annotated[Example | Pair, one_of('{"text", "expected"}')]],
    Field(max_length=500, fail_fast=True),
]


class ExtractBody(Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"text": "Ada is 36 years old.", "schema": _PERSON}]}
    )

    text: str
    schema_: Annotated[
        dict[str, Any] | bool | str | None,
        one_of("a JSON Schema, or a name that /v1/schemas lists"),
    ] = Field(
        None,
        alias="schema",
        description="A JSON Schema, or a name that /v1/schemas lists. A tuned model has its own.",
    )
    instructions: str | None = Field(None, description="What to tell the model, beside the schema.")
    examples: Examples | None = None
    max_tokens: int | None = Field(None, ge=1, description="The most tokens for the value.")
    precision: float | None = Field(
        None, description="For a tuned model: the share of values without a doubt that are right."
    )
    allow_missing: bool | None = Field(
        None, description="Whether null may stand for a field that is not stated, or for all."
    )
    locale: str | None = Field(
        None, description="How to read 1.250 or 8-9-2022 if the text does not show it, as de_DE."
    )
    id: Id | None = Field(None, description="Comes back in the record.")
    stream: bool = False
    # Only on request: a client may take any event that is no `partial` for the last one.
    progress: bool = Field(False, description="Adds `progress` events to a long text's stream.")

    @model_validator(mode="after")
    def _progress_needs_a_stream(self) -> Self:
        if self.progress and not self.stream:
            raise ValueError('progress comes as events. Add "stream": true, or leave progress out')
        return self

    @property
    def pairs(self) -> list[tuple[str, Any]]:
        given = self.examples or []
        return [(e.text, e.expected) if isinstance(e, Example) else e for e in given]


class Record(BaseModel):
    """As `structgen extract` writes it. A span counts code points."""

    id: Id | None
    source: str | None
    status: Status
    value: Any
    fields: dict[str, Evidence] = Field(description="By JSON pointer.")
    error: str | None
    usage: Usage
    text_digest: str | None
    format_version: int
    attempt: Any = Field(None, description="If failed: the value that a validator last refused.")
    needs_review: bool = Field(False, description="Whether a field has a doubt.")
    warnings: list[str] = Field([], description="Examples left out, or a precision not promised.")
