"""The JSON of OpenAI's chat completions, as far as it is supported. The rest is refused."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from structgen.engines import Sampling
from structgen.engines.request import Message
from structgen.serving.http.routes.wire import Body, one_of

# Clients send these whether or not they use them.
_NEUTRAL: dict[str, tuple[Any, ...]] = {
    "n": (1,),
    "frequency_penalty": (0,),
    "presence_penalty": (0,),
    "logit_bias": ({},),
    "logprobs": (False,),
    "top_logprobs": (0,),
    "tools": ([],),
    "tool_choice": ("none", "auto"),
    "parallel_tool_calls": (False, True),
    "modalities": (["text"],),
    "store": (False,),
    "service_tier": ("auto", "default"),
}
_INSTEAD = {
    "n": "Send one request for each answer",
    "frequency_penalty": "Use repetition_penalty",
    "presence_penalty": "Use repetition_penalty",
    "tools": "Give the schema as response_format",
    "tool_choice": "Give the schema as response_format",
}
# These describe the caller, and ask for nothing.
_LABELS = ("user", "metadata", "safety_identifier", "prompt_cache_key")


class TextPart(Body):
    type: Literal["text"]
    text: str


class ChatMessage(Body):
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[
        str | Annotated[list[TextPart], Field(fail_fast=True)],
        one_of('a string, or parts of type "text": nothing is ever fetched'),
    ]
    name: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_first_sent(cls, data: Any) -> Any:
        """A client sends a reply back with what its library has added."""
        if isinstance(data, dict):
            added = ["parsed", *(k for k in ("annotations", "tool_calls") if data.get(k) == [])]
            return {key: value for key, value in data.items() if key not in added}
        return data

    def plain(self) -> Message:
        text = self.content
        text = text if isinstance(text, str) else "\n".join(part.text for part in text)
        role = "system" if self.role == "developer" else self.role
        return Message(role=role, content=f"{self.name}: {text}" if self.name else text)


class NamedSchema(Body):
    name: str | None = None
    description: str | None = None
    schema_: dict[str, Any] = Field(alias="schema")
    strict: bool | None = Field(None, description="The schema is enforced either way.")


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
        if (named := self.json_schema) is None:
            return {"type": "object"} if self.type == "json_object" else None
        own = named.schema_.get("description", "")
        if named.description and isinstance(own, str) and named.description not in own:
            return named.schema_ | {"description": f"{named.description}\n{own}".strip()}
        return named.schema_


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


class ChatBody(Body):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 32}]
        }
    )

    messages: list[ChatMessage] = Field(min_length=1, max_length=2048, fail_fast=True)
    model: str | None = Field(None, description="The server has one model, which always answers.")
    response_format: ResponseFormat | None = None
    max_completion_tokens: int | None = Field(None, ge=1)
    max_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=2, description="By default, greedy.")
    top_p: float = Field(1, ge=0, le=1)
    top_k: int = Field(0, ge=0, le=2**31 - 1)
    min_p: float = Field(0, ge=0, le=1)
    repetition_penalty: float = Field(1, ge=0.01, le=100)
    seed: int | None = None
    stop: Stops | None = None
    stream: bool = False
    stream_options: StreamOptions | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_what_asks_for_nothing(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for name, neutral in _NEUTRAL.items():
            if data.get(name) not in (None, *neutral):
                raise ValueError(f"{name} is not supported. {_INSTEAD.get(name, 'Leave it out')}")
        return {key: value for key, value in data.items() if key not in (*_NEUTRAL, *_LABELS)}

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if len({self.max_tokens, self.max_completion_tokens} - {None}) > 1:
            raise ValueError("max_tokens and max_completion_tokens differ. Give only one")
        return self

    @property
    def sampling(self) -> Sampling:
        """A way of sampling asks for sampling, at OpenAI's default temperature."""
        temperature = self.temperature
        if temperature is None:
            temperature = float(self.top_p < 1 or self.top_k > 0 or self.min_p > 0)
        if temperature == 0 or self.top_p == 0:
            return Sampling(temperature=0, repetition_penalty=self.repetition_penalty)
        names = {"top_p", "top_k", "min_p", "repetition_penalty", "seed"}
        return Sampling(temperature=temperature, **self.model_dump(include=names))


class Reply(BaseModel):
    role: Literal["assistant"]
    content: str
    refusal: None


class ChatCompletionChoice(BaseModel):
    index: int
    message: Reply
    logprobs: None
    finish_reason: Literal["stop", "length"] = Field(
        description="With `length`, content under a schema was closed early, and is still valid."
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
