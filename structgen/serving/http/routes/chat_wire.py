"""The JSON of OpenAI's chat completions, as far as it is supported."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import InitErrorDetails, ValidationError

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


class TextPart(Body):
    type: Literal["text"]
    text: str


class CalledFunction(Body):
    name: str
    arguments: str

    @model_validator(mode="before")
    @classmethod
    def _as_first_sent(cls, data: Any) -> Any:
        return without(data, "parsed_arguments")


class ToolCall(Body):
    id: str
    type: Literal["function"] = "function"
    function: CalledFunction
    index: int | None = Field(None, description="Only in a stream.")


class ChatMessage(Body):
    role: Literal[Role, "tool"]
    content: Annotated[
        str | Annotated[list[TextPart], Field(fail_fast=True)] | None,
        one_of('a string, or parts of type "text": nothing is ever fetched'),
    ] = None
    name: str | None = None
    tool_calls: list[ToolCall] = Field([], max_length=MAX_TOOLS, fail_fast=True)
    tool_call_id: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_first_sent(cls, data: Any) -> Any:
        has_none = isinstance(data, dict) and data.get("annotations") == []
        return without(data, "parsed", "provider_specific_fields", *["annotations"] * has_none)

    @model_validator(mode="after")
    def _fits_its_role(self) -> Self:
        if self.tool_calls and self.role != "assistant":
            raise ValueError('Give tool_calls with the role "assistant", and with no other')
        if (self.role == "tool") != (self.tool_call_id is not None):
            raise ValueError('Give tool_call_id with the role "tool", and with no other')
        if self.content is None and not self.tool_calls:
            missing = InitErrorDetails(type="missing", loc=("content",), input=None)
            raise ValidationError.from_exception_data("ChatMessage", [missing])
        return self

    def entries(self) -> Iterator[Entry]:
        text = self.content or ""
        text = text if isinstance(text, str) else "\n".join(part.text for part in text)
        if self.tool_call_id is not None:
            yield Returned(self.tool_call_id, text)
        elif text or not self.tool_calls:
            yield Said(self.role, f"{self.name}: {text}" if self.name else text)
        for call in self.tool_calls:
            yield Call(call.id, call.function.name, call.function.arguments)


class ResponseFormat(Body):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: NamedSchema | None = None

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        if (self.type == "json_schema") != (self.json_schema is not None):
            raise ValueError('Give json_schema with the type "json_schema", and with no other')
        return self

    @property
    def source(self) -> dict[str, Any] | None:
        if self.json_schema is not None:
            return self.json_schema.source
        return ANY_OBJECT if self.type == "json_object" else None


class ChatTool(Body):
    type: Literal["function"]
    function: Function


class ChosenFunction(Body):
    name: ToolName


class ChosenChatTool(Body):
    type: Literal["function"]
    function: ChosenFunction


class StreamOptions(Body):
    include_usage: bool = False
    include_obfuscation: Literal[False] = False


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Stop = Annotated[str, Field(min_length=1, max_length=256)]
Stops = Annotated[
    list[Stop],
    Field(max_length=16),
    BeforeValidator(_listed, json_schema_input_type=list[Stop] | Stop),
]


class ChatBody(OpenAIBody):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 32}]
        }
    )
    neutral = NEUTRAL | {
        "n": (1,),
        "logit_bias": ({},),
        "logprobs": (False,),
        "modalities": (["text"],),
        "functions": ([],),
        "reasoning_effort": ("none",),
    }

    messages: list[ChatMessage] = Field(min_length=1, max_length=2048, fail_fast=True)
    response_format: ResponseFormat | None = None
    tools: list[ChatTool] = Field([], max_length=MAX_TOOLS, fail_fast=True)
    tool_choice: Annotated[
        Mode | ChosenChatTool,
        one_of('"none", "auto", "required" or {"type": "function", "function": {"name": ...}}'),
    ] = "auto"
    max_completion_tokens: int | None = Field(None, ge=1)
    max_tokens: int | None = Field(None, ge=1)
    stop: Stops | None = None
    stream_options: StreamOptions | None = None

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if len({self.max_tokens, self.max_completion_tokens} - {None}) > 1:
            raise ValueError("max_tokens and max_completion_tokens differ. Give only one")
        return self

    def turn(self) -> Turn:
        choice = self.tool_choice
        return self._turn(
            History((entry for each in self.messages for entry in each.entries()), "messages"),
            self.response_format.source if self.response_format else None,
            [each.function for each in self.tools],
            choice if isinstance(choice, str) else choice.function,
            max_tokens_key="max_completion_tokens" if self.max_completion_tokens else "max_tokens",
            stop=self.stop or (),
        )


class Reply(BaseModel):
    role: Literal["assistant"]
    content: str | None = Field(description="Null with a call.")
    refusal: None
    tool_calls: list[ToolCall] = []


class ChatCompletionChoice(BaseModel):
    index: int
    message: Reply
    logprobs: None
    finish_reason: Literal["stop", "tool_calls", "length"] = Field(
        description="With `length`, a value under a schema was closed early, and is still valid."
    )


class ChatUsage(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class ChatCompletion(BaseModel):
    id: str
    object: Literal["chat.completion"]
    created: int
    model: str
    choices: list[ChatCompletionChoice]
    usage: ChatUsage
    record: Record | None = Field(None, description="If it answered as /v1/extract does.")
