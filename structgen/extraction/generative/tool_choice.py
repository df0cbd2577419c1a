"""Asks a model what a conversation needs next: one of its tools, or a reply.

Left to write, a small model chats and calls nothing. It does far better with a plain question,
which also needs nothing of its chat template.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from structgen.attempts import Usage, total_usage
from structgen.batching.work import Work
from structgen.engines import Engine
from structgen.engines.request import Completion, Message, Request
from structgen.extraction.generative.choosing import Choosing, choices_at
from structgen.extraction.generative.scores import value_scores
from structgen.extraction.generative.weighing import Weighing
from structgen.filters import SchemaFilter
from structgen.schemas.shape import Enum

# How sure the model must be to reply before it has called anything, and to call a tool again.
_TO_REPLY = 0.6
_TO_REPEAT = 0.8
_REPLY = "just reply"  # no tool's name has a space
_MOST_TOKENS = 160


class Offer(NamedTuple):
    name: str
    parameters: Sequence[str]
    description: str

    def __str__(self) -> str:
        return " ".join(f"- {self.name}({', '.join(self.parameters)}): {self.description}".split())


class Choice(NamedTuple):
    tool: str | None  # None for a reply
    usage: Usage


def outcome(tool: str, arguments: str, result: str) -> str:
    """A call that has been made, as a part of the user's turn."""
    return f"{tool} was called with {arguments} and returned:\n{result}"


_STOCK = Offer("count_stock", ["article"], "How many of an article are in the warehouse.")
_PARCEL = Offer("track_parcel", ["number"], "Where a parcel is now.")
_RECIPE = Offer("Recipe", ["dish", "minutes", "ingredients"], "A recipe.")
_ALARM = Offer("set_alarm", ["time"], "Sets an alarm.")
_WORKED = (
    ([_STOCK, _PARCEL], "Has parcel 5512 left the depot yet?", _PARCEL.name),
    ([_ALARM], "Thanks, you are a great help!", _REPLY),
    ([_RECIPE], "Pea soup takes 40 minutes. You need peas, an onion and some mint.", _RECIPE.name),
    (
        [_STOCK, _PARCEL],
        "Do we still have desk fans?\n\n" + outcome(_STOCK.name, '{"article": "desk fan"}', "14"),
        _REPLY,
    ),
    ([_ALARM, _RECIPE], "wake me at six tomorrow", _ALARM.name),
    ([_PARCEL], "Who painted the Night Watch?", _REPLY),
)


class ToolChoice(Work[Choice]):
    """Without `may_reply`, it is a tool. `called` are those used since the user last spoke."""

    def __init__(
        self,
        engine: Engine,
        messages: Sequence[Message],
        offers: Sequence[Offer],
        *,
        may_reply: bool,
        called: Sequence[str],
    ) -> None:
        self._engine = engine
        self._shared = [Message(role="system", content="Name the function that is needed next.")]
        for shown, text, answer in _WORKED:
            self._shared += [
                _question(shown, [Message(role="user", content=text)], may_reply=True),
                Message(role="assistant", content=json.dumps(answer)),
            ]
        self._question = _question(offers, messages, may_reply=may_reply)
        self._options = [*(each.name for each in offers), *[_REPLY] * may_reply]
        self._needed: Mapping[str, float] = dict.fromkeys(called, _TO_REPEAT) or {_REPLY: _TO_REPLY}
        self._first: str | None = None
        self._usage = Usage()
        self._ask()

    @property
    def future(self) -> Future[Any]:
        return self._asked

    def settle(self) -> None:
        """An option that the model is not sure enough of is struck out, and it is asked again."""
        completion = self._asked.result()
        used = Usage(completion.input_tokens, completion.output_tokens)
        self._usage = total_usage([self._usage, used])
        chosen = json.loads(completion.text)
        self._first = self._first or chosen
        if min(value_scores(completion).values()) < self._needed.get(chosen, 0.0):
            self._options.remove(chosen)
            if len(self._options) > 1 or self._needed.keys() & self._options:
                self._ask()
                return
            chosen = self._options[0] if self._options else self._first
        self.result = Choice(None if chosen == _REPLY else chosen, self._usage)

    def _ask(self) -> None:
        shape = Enum(tuple(self._options))
        choosing = Choosing(lambda path: choices_at(shape, path), lambda choice: 1.0)
        request = Request(
            [*self._shared, self._question],
            (SchemaFilter(shape),),
            _MOST_TOKENS,
            prefer_eos=True,
            shared_messages=len(self._shared),
            policy=Weighing(None, choosing=choosing),
        )
        self._asked: Future[Completion] = self._engine.submit([request])[0]


def _question(offers: Sequence[Offer], messages: Sequence[Message], *, may_reply: bool) -> Message:
    lines = [*map(str, offers), *[f"- {_REPLY}: No function is needed."] * may_reply]
    said = (f"{each['role'].title()}: {each['content']}" for each in messages)
    content = "\n".join(["Functions:", *lines, "", *said, "", "Which is needed next?"])
    return Message(role="user", content=content)
