"""What a client of OpenAI's asks for, whichever of the two protocols it speaks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from structgen.engines import Sampling
from structgen.engines.request import Message
from structgen.extraction.generative.tool_choice import Offer, outcome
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
    offer: Offer
    schema: dict[str, Any]


class History:
    """Calls and their results become a part of the user's turn.

    So every chat template takes them, and a small model does not go on to imitate a call in text.
    """

    def __init__(self, entries: Sequence[Entry], param: str) -> None:
        self.param = param
        self.messages: list[Message] = []
        self.calls: list[Call] = []  # since the user last spoke
        self.has_calls = False
        waiting: dict[str, Call] = {}
        after_result = False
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
                self._add("user", outcome(call.tool, call.arguments, entry.text), joins=True)
                self.has_calls = after_result = True
            else:
                self._add(*entry, joins=after_result)
                after_result = False
                if entry.role == "user":
                    self.calls = []
        for call in waiting.values():
            raise self.fault(f"The call {call.id!r:.80} has no result. Add one after it.")

    def fault(self, message: str) -> Refusal:
        return Refusal(422, "invalid_request", f"{self.param}: {message}", self.param)

    def _add(self, role: str, text: str, *, joins: bool) -> None:
        """Some chat templates refuse two turns of one role in a row."""
        if joins and self.messages and self.messages[-1]["role"] == role:
            text = f"{self.messages.pop()['content']}\n\n{text}"
        self.messages.append(Message(role=role, content=text))


@dataclass(frozen=True, kw_only=True)
class Turn:
    model: str | None
    history: History
    schema: dict[str, Any] | None  # of a reply that is no call; None for free text
    tools: Sequence[Tool]  # those that may be called
    must_call: bool
    max_tokens: int | None
    sampling: Sampling
    stop: tuple[str, ...] = ()
    stream: bool
