"""The JSON of OpenAI's responses, as far as it is supported."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from structgen.serving.http.limits import MAX_TOOLS
from structgen.serving.http.routes.extract_wire import Record
from structgen.serving.http.routes.openai_wire import (
    ANY_OBJECT,
    NEUTRAL,
    Function,
    Mode,
    NamedSchema,
    OpenAIBody,
    Role,
    ToolName,
    without,
)
from structgen.serving.http.routes.turn import Call, Entry, History, Returned, Said, Turn
from structgen.serving.http.routes.wire import Body, one_of

Status = Literal["in_progress", "completed", "incomplete"]


class ContentPart(Body):
    type: Literal["input_text", "output_text"]
    text: str
    annotations: list[Any] = Field([], max_length=0)
    logprobs: list[Any] = Field([], max_length=0)

    @model_validator(mode="before")
    @classmethod
    def _as_first_sent(cls, data: Any) -> Any:
        return without(data, "parsed")


Content = Annotated[
    str | Annotated[list[ContentPart], Field(fail_fast=True)],
    one_of('a string, or parts of type "input_text" or "output_text": nothing is ever fetched'),
]


def _text(content: str | list[ContentPart]) -> str:
    return content if isinstance(content, str) else "\n".join(part.text for part in content)


class Item(Body):
    id: str | None = None
    status: Status | None = None


class MessageItem(Item):
    type: Literal["message"] = "message"
    role: Role
    content: Content
    phase: Literal["commentary", "final_answer"] | None = None

    def entry(self) -> Entry:
        return Said(self.role, _text(self.content))


class CallItem(Item):
    type: Literal["function_call"]
    call_id: str
    name: str
    arguments: str

    @model_validator(mode="before")
    @classmethod
    def _as_first_sent(cls, data: Any) -> Any:
        return without(data, "parsed_arguments")

    def entry(self) -> Entry:
        return Call(self.call_id, self.name, self.arguments)


class ResultItem(Item):
    type: Literal["function_call_output"]
    call_id: str
    output: Content

    def entry(self) -> Entry:
        return Returned(self.call_id, _text(self.output))


def _typed_items(value: Any) -> Any:
    """A string is the user's message, and so is an item without a type."""
    items = [{"role": "user", "content": value}] if isinstance(value, str) else value
    if not isinstance(items, list):
        return items
    return [{"type": "message"} | each if isinstance(each, dict) else each for each in items]


AnyItem = MessageItem | CallItem | ResultItem
Items = Annotated[
    list[Annotated[AnyItem, Field(discriminator="type")]],
    Field(min_length=1, max_length=2048, fail_fast=True),
    BeforeValidator(_typed_items, json_schema_input_type=list[AnyItem] | str),
]


class PlainFormat(Body):
    type: Literal["text", "json_object"]

    @property
    def source(self) -> dict[str, Any] | None:
        return ANY_OBJECT if self.type == "json_object" else None


class SchemaFormat(NamedSchema):
    type: Literal["json_schema"]


class Text(Body):
    format: PlainFormat | SchemaFormat = Field(
        default=PlainFormat(type="text"), discriminator="type"
    )
    verbosity: Literal["medium"] = "medium"


class FunctionTool(Function):
    type: Literal["function"]


class ChosenTool(Body):
    type: Literal["function"]
    name: ToolName


class ResponseBody(OpenAIBody):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"input": "Hello", "max_output_tokens": 32}]}
    )
    neutral = NEUTRAL | {
        "background": (False,),
        "conversation": (),
        "previous_response_id": (),
        "include": ([], ["reasoning.encrypted_content"]),  # of which there is none
        "reasoning": ({}, {"effort": "none"}),
        "stream_options": ({}, {"include_obfuscation": False}),
        "truncation": ("disabled",),
    }

    input: Items
    instructions: str | None = None
    text: Text = Text()
    tools: list[FunctionTool] = Field([], max_length=MAX_TOOLS, fail_fast=True)
    tool_choice: Annotated[
        Mode | ChosenTool, one_of('"none", "auto", "required" or {"type": "function", "name": ...}')
    ] = "auto"
    max_output_tokens: int | None = Field(None, ge=1)

    def turn(self) -> Turn:
        system = [Said("system", self.instructions)] if self.instructions else []
        return self._turn(
            History([*system, *(each.entry() for each in self.input)], "input"),
            self.text.format.source,
            self.tools,
            self.tool_choice,
            max_tokens_key="max_output_tokens",
        )

    def echo(self) -> dict[str, Any]:
        """What a response repeats of its request."""
        keys = {"instructions", "text", "tools", "tool_choice", "parallel_tool_calls"}
        keys |= {"max_output_tokens", "temperature", "top_p"}
        return self.model_dump(include=keys, by_alias=True)


class IncompleteDetails(BaseModel):
    reason: Literal["max_output_tokens"]


class ResponseUsage(BaseModel):
    input_tokens: int
    output_tokens: int
    total_tokens: int


class ModelResponse(BaseModel):
    """It also repeats the request's settings."""

    id: str
    object: Literal["response"]
    created_at: int
    model: str
    status: Literal["completed", "incomplete"] = Field(
        description="If incomplete, a value under a schema was closed early, and is still valid."
    )
    incomplete_details: IncompleteDetails | None
    output: list[MessageItem | CallItem]
    usage: ResponseUsage
    record: Record | None = Field(None, description="If it answered as /v1/extract does.")
