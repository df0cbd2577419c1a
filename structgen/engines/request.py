"""What goes into an engine, and what comes out."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal, NamedTuple, TypeAlias, TypedDict

from structgen.engines.policy import Policy
from structgen.engines.sampling import GREEDY, Sampling
from structgen.errors import BudgetError, InputError, OptionError
from structgen.filters import Filter


class Message(TypedDict):
    role: str
    content: str


# A string is continued as it stands; messages go through the model's chat template.
Prompt: TypeAlias = str | Sequence[Message]
Ending: TypeAlias = Literal["complete", "stop", "budget", "context", "loop"]


@dataclass(frozen=True, eq=False)
class Request:
    prompt: Prompt
    filters: tuple[Filter, ...] = ()
    max_tokens: int = 256
    sampling: Sampling = GREEDY
    prefer_eos: bool = False
    add_bos: bool | None = None
    stop_strings: tuple[str, ...] = ()
    stop_tokens: frozenset[int] = frozenset()
    shared_messages: int = 0  # how many of the first messages other requests will have too
    source: str | None = None  # the text that the answer is drawn from; by default the prompt
    policy: Policy | None = None  # steers greedy decisions, and asks for scores
    caller_validates: bool = False  # so a hosted engine neither validates nor asks again
    on_text: Callable[[str], object] | None = None  # gets each new piece, on the engine's thread
    truncate_prompt: bool = False  # drop the start of a prompt that is too long
    negative_prompt: Prompt | None = None
    cfg_scale: float = 1.0

    def __post_init__(self) -> None:
        check_budget(self.max_tokens)
        if not isinstance(self.sampling, Sampling):
            raise OptionError(f"sampling is {self.sampling!r}; use structgen.Sampling(...).")
        for each in self.filters:
            if not isinstance(each, Filter):
                raise OptionError(
                    f"filters holds {each!r}, which is no filter. For a schema, use "
                    "SchemaFilter(schema) from structgen.filters."
                )
        for prompt in (self.prompt, "" if self.negative_prompt is None else self.negative_prompt):
            if not (isinstance(prompt, str) or _is_chat(prompt)):
                raise InputError(
                    f"A prompt is {prompt!r:.60}; use a string, or a list of messages such as "
                    "{'role': 'user', 'content': 'Hello'}."
                )
        if not (isinstance(self.cfg_scale, Real) and math.isfinite(self.cfg_scale)):
            raise OptionError(f"cfg_scale is {self.cfg_scale!r}; use a number, such as 1.5.")
        if self.cfg_scale != 1 and self.negative_prompt is None:
            raise OptionError("cfg_scale needs a negative_prompt to steer away from. Give one.")

    @property
    def text(self) -> str:
        """What the answer may copy from."""
        if self.source is not None:
            return self.source
        if isinstance(self.prompt, str):
            return self.prompt
        return "\n".join(message["content"] for message in self.prompt)


def check_budget(max_tokens: object) -> None:
    if isinstance(max_tokens, bool) or not isinstance(max_tokens, int) or max_tokens < 1:
        raise BudgetError(f"The token budget is {max_tokens!r}; use a whole number from 1 up.")


def _is_chat(prompt: object) -> bool:
    return (
        isinstance(prompt, Sequence)
        and bool(prompt)
        and all(
            isinstance(message, Mapping)
            and all(isinstance(message.get(key), str) for key in ("role", "content"))
            for message in prompt
        )
    )


class Score(NamedTuple):
    """A token's bytes in the completion, and what the model thought of it before any mask."""

    start: int
    end: int
    probability: float
    watched: float = 0.0  # that of the policy's watched tokens, in its place


@dataclass(frozen=True)
class Completion:
    text: str
    ending: Ending
    truncated: bool  # the filters, not the model, ended the text
    cut: tuple[str, ...]  # JSON pointers of what they cut short or filled in
    input_tokens: int
    output_tokens: int
    scores: tuple[Score, ...] = ()
