"""What a client of OpenAI's asks for, whichever of the two protocols it speaks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

from structgen.engines import Sampling
from structgen.engines.request import Message
from structgen.extraction.generative.tool_choice import outcome
from structgen.serving.http.errors import Refusal


class Said(NamedTuple):
    role: str
    text: str


class Call(NamedTuple):
    id: str
    tool: str
    arguments: str


class Returned(NamedTuple):
    id: str
    text: str


Entry: TypeAlias = Said | Call | Returned


class Tool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]


class History:
    """Calls and their results become a part of the user's turn.

    So every chat template takes them, and a small model does not go on to imitate a call in text.
    """

    def __init__(self, entries: Iterable[Entry], param: str) -> None:
        self.param = param
        self.instructions: list[str] = []
        self.said: list[Said] = []  # by the user and the assistant
        self.calls: list[Call] = []  # since the user last spoke
        self.has_calls = False
        waiting: dict[str, Call] = {}
        for entry in entries:
            if isinstance(entry, Call):
                if waiting.setdefault(entry.id, entry) is not entry:
                    raise self.fault(f"Two calls have the id {entry.id!r:.80}. Change one.")
            elif isinstance(entry, Returned):
                if (call := waiting.pop(entry.id, None)) is None:
                    raise self.fault(
                        f"The tool result for {entry.id!r:.80} answers no call. Put the "
                        "assistant's call with that id before it."
                    )
                self.calls.append(call)
                self.said.append(Said("user", outcome(call.tool, call.arguments, entry.text)))
                self.has_calls = True
            elif entry.role in ("system", "developer"):
                self.instructions.append(entry.text)
            else:
                self.said.append(entry)
                if entry.role == "user":
                    self.calls = []
        for call in waiting.values():
            raise self.fault(f"The call {call.id!r:.80} has no result. Add one after it.")

    def messages(self, *more_instructions: str) -> list[Message]:
        """Many chat templates refuse a later system message, or two turns of one role in a row."""
        system = [Said("system", text) for text in (*self.instructions, *more_instructions)]
        return [
            Message(role=role, content="\n\n".join(each.text for each in run))
            for role, run in groupby(system + self.said, lambda each: each.role)
        ]

    @property
    def repeating(self) -> set[str]:
        """The tools that have been called as before, since the last call that was new."""
        made: set[tuple[str, str]] = set()
        tools: set[str] = set()
        for _, tool, arguments in self.calls:
            tools = tools | {tool} if (tool, arguments) in made else set()
            made.add((tool, arguments))
        return tools

    def fault(self, message: str) -> Refusal:
        return Refusal(422, "invalid_request", f"{self.param}: {message}", self.param)


@dataclass(frozen=True, kw_only=True)
class Turn:
    model: str | None
    history: History
    schema: dict[str, Any] | None  # of a reply that is no call; None for free text
    tools: Sequence[Tool]  # those that may be called
    must_call: bool
    max_tokens: int | None
    max_tokens_key: str  # what this request calls it
    sampling: Sampling
    stop: tuple[str, ...]
    stream: bool
