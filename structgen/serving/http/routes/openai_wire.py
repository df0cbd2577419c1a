"""The JSON that OpenAI's two protocols have in common. What is not supported is refused."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Protocol

from pydantic import Field, model_validator

from structgen.engines import Sampling
from structgen.serving.http.errors import Refusal
from structgen.serving.http.routes.turn import History, Tool, Turn
from structgen.serving.http.routes.wire import Body
from structgen.serving.http.service import EXTRACTING

Mode = Literal["none", "auto", "required"]
Role = Literal["system", "developer", "user", "assistant"]
ToolName = Annotated[str, Field(pattern=r"^[\w.:-]{1,128}$")]
ANY_OBJECT = {"type": "object"}

# Clients send these whether or not they use them.
NEUTRAL: dict[str, tuple[Any, ...]] = {
    "frequency_penalty": (0,),
    "presence_penalty": (0,),
    "top_logprobs": (0,),
    "store": (False,),
    "service_tier": ("auto", "default"),
}
_INSTEAD = {
    "n": "Send one request for each answer",
    "frequency_penalty": "Use repetition_penalty",
    "presence_penalty": "Use repetition_penalty",
    "functions": "Give them as tools",
    "previous_response_id": "Nothing is stored, so send the whole conversation as input",
    "conversation": "Nothing is stored, so send the whole conversation as input",
}
# These describe the caller, and ask for nothing.
_LABELS = ("user", "metadata", "safety_identifier", "prompt_cache_key")
# Without any of these, the parameters name no argument.
_GIVING_ARGUMENTS = (
    *("properties", "required", "patternProperties", "propertyNames", "minProperties"),
    *("$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "if", "enum", "const"),
)


def without(data: Any, *keys: str) -> Any:
    """A client sends a reply back with what its library has added."""
    if not isinstance(data, dict):
        return data
    return {key: value for key, value in data.items() if key not in keys}


def described(schema: dict[str, Any], description: str | None) -> dict[str, Any]:
    own = schema.get("description", "")
    if description and isinstance(own, str) and description not in own:
        return schema | {"description": f"{description}\n{own}".strip()}
    return schema


class NamedSchema(Body):
    name: str | None = None
    description: str | None = None
    schema_: dict[str, Any] = Field(alias="schema")
    strict: bool | None = Field(None, description="The schema is enforced either way.")

    @property
    def source(self) -> dict[str, Any]:
        return described(self.schema_, self.description)


class Function(Body):
    name: ToolName
    description: str | None = None
    parameters: dict[str, Any] = Field({})
    strict: bool | None = Field(None, description="The parameters are enforced either way.")

    def tool(self) -> Tool:
        schema = ANY_OBJECT | self.parameters
        if not any(map(schema.get, _GIVING_ARGUMENTS)) and "unevaluatedProperties" not in schema:
            # At OpenAI, this is a function without arguments, and not one that takes any.
            schema.setdefault("additionalProperties", False)
        about = self.description or schema.get("description")
        return Tool(self.name, str(about or ""), described(schema, self.description))


class Chosen(Protocol):
    @property
    def name(self) -> str: ...


def _allowed(functions: Sequence[Function], choice: Mode | Chosen) -> Sequence[Function]:
    counts = Counter(each.name for each in functions)
    if twice := [name for name, count in counts.items() if count > 1]:
        message = f"tools has two functions named {twice[0]}. Rename one."
        raise Refusal(422, "invalid_request", message, "tools")
    if choice in ("none", "auto"):
        return functions if choice == "auto" else []
    name = choice if isinstance(choice, str) else choice.name
    if allowed := [each for each in functions if choice == "required" or each.name == name]:
        return allowed
    message = f"tool_choice is {name}, but tools has no such function. Add it to tools."
    raise Refusal(422, "invalid_request", message, "tool_choice")


class OpenAIBody(Body):
    neutral: ClassVar[Mapping[str, tuple[Any, ...]]] = NEUTRAL

    model: str | None = Field(
        None, description=f"The one model answers. As {EXTRACTING}, it answers as /v1/extract does."
    )
    parallel_tool_calls: bool = Field(True, description="A reply has one call at most, either way.")
    temperature: float | None = Field(None, ge=0, le=2, description="By default, greedy.")
    top_p: float = Field(1, ge=0, le=1)
    top_k: int = Field(0, ge=0, le=2**31 - 1)
    min_p: float = Field(0, ge=0, le=1)
    repetition_penalty: float = Field(1, ge=0.01, le=100)
    seed: int | None = None
    stream: bool = False

    @model_validator(mode="before")
    @classmethod
    def _without_what_asks_for_nothing(cls, data: Any) -> Any:
        for name, neutral in cls.neutral.items() if isinstance(data, dict) else ():
            if data.get(name) not in (None, *neutral):
                raise ValueError(f"{name} is not supported. {_INSTEAD.get(name, 'Leave it out')}")
        return without(data, *cls.neutral, *_LABELS)

    def _turn(
        self,
        history: History,
        schema: dict[str, Any] | None,
        functions: Sequence[Function],
        choice: Mode | Chosen,
        *,
        max_tokens_key: str,
        stop: Sequence[str] = (),
    ) -> Turn:
        return Turn(
            model=self.model,
            history=history,
            schema=schema,
            tools=[each.tool() for each in _allowed(functions, choice)],
            must_call=choice not in ("none", "auto"),
            max_tokens=getattr(self, max_tokens_key),
            max_tokens_key=max_tokens_key,
            sampling=self.sampling,
            stop=tuple(stop),
            stream=self.stream,
        )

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
