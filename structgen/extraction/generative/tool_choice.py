"""Asks a model what a conversation needs next: one of its tools, or a reply.

Left to write, a small model chats and calls nothing. It does far better with a plain question,
which also needs nothing of its chat template.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from structgen.attempts import Usage, total_usage
from structgen.batching.work import Work
from structgen.engines import Engine
from structgen.engines.request import Completion, Message, Request
from structgen.extraction.generative.choosing import Choosing, choices_at
from structgen.extraction.generative.demonstrations import EMPTY_TEXT
from structgen.extraction.generative.scores import value_scores
from structgen.extraction.generative.weighing import Weighing
from structgen.filters import SchemaFilter
from structgen.schemas.shape import Enum
from structgen.schemas.spelling import spell_string

# A small model replies before it has called anything, and then calls one tool for ever. The
# probabilities of both count this much. It is a round number, chosen by measurement.
_HABIT = 0.25
_NONE = "none"
_SPARE_TOKENS = 160  # beyond a token for each byte of the name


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


# For a message after such a turn. Without it, a small model says that it has no tools.
REPORT = "Your tools have been called for the user's message. Tell the user the result."

_RULES = (
    "Name the function that fits the message. If none fits, or it has been called already, "
    'answer "{}".'
)
_OTHERS = (
    Offer("count_stock", ["article"], "How many of an article are in the warehouse."),
    Offer("track_parcel", ["number"], "Where a parcel is now."),
    Offer("Recipe", ["dish", "minutes", "ingredients"], "A recipe."),
)
_COUNTED = outcome("count_stock", '{"article": "desk fan"}', "14")
_WORKED = (
    ("Has parcel 5512 left the depot yet?", "track_parcel"),
    ("Who painted the Night Watch?", None),
    ("Pea soup takes 40 minutes. You need peas, an onion and some mint.", "Recipe"),
    (f"Do we still have desk fans?\n\n{_COUNTED}", None),
    ("any kettles left?", "count_stock"),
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
        called: Collection[str],
    ) -> None:
        self._engine = engine
        self._options = [each.name for each in offers]
        self._none = "no function" if _NONE in self._options else _NONE  # no name has a space
        self._options += [self._none] * may_reply
        self._habits = called or [self._none]
        self._prompt = _prompt(messages, offers, self._none, may_reply=may_reply)
        self._worth: dict[str, float] = {}
        self._unseen = 1.0  # the probability that is left for the other options
        self._usage = Usage()
        self._ask()

    @property
    def future(self) -> Future[Any]:
        return self._asked

    def settle(self) -> None:
        """While another option could be worth more, it asks again for the next likeliest."""
        completion = self._asked.result()
        used = Usage(completion.input_tokens, completion.output_tokens)
        self._usage = total_usage([self._usage, used])
        chosen, chance = json.loads(completion.text), min(value_scores(completion).values())
        self._options.remove(chosen)
        self._worth[chosen] = chance * (_HABIT if chosen in self._habits else 1)
        self._unseen -= chance
        best = max(self._worth, key=self._worth.__getitem__)
        if self._options and min(chance, self._unseen) > self._worth[best]:
            self._ask()
        else:
            self.result = Choice(None if best == self._none else best, self._usage)

    def _ask(self) -> None:
        shape = Enum(tuple(self._options))
        choosing = Choosing(lambda path: choices_at(shape, path), lambda choice: 1.0)
        request = Request(
            self._prompt,
            (SchemaFilter(shape),),
            _SPARE_TOKENS + max(len(each.encode()) for each in self._options),
            prefer_eos=True,
            shared_messages=len(self._prompt) - 1,
            policy=Weighing(None, choosing=choosing),
        )
        self._asked: Future[Completion] = self._engine.submit([request])[0]


def _prompt(
    messages: Sequence[Message], offers: Sequence[Offer], none: str, *, may_reply: bool
) -> list[Message]:
    """Each tool's description is shown as a message for it, or the model would miss most."""
    own: list[tuple[str, str | None]] = [(EMPTY_TEXT, None)] if may_reply else []
    own += [(f"{o.description} ({', '.join(o.parameters)})".strip(), o.name) for o in offers]
    prompt = [Message(role="system", content=_RULES.format(none))]
    for tools, cases in ((_OTHERS, _WORKED), (offers, own)):
        heading = "\n".join(["Functions:", *map(str, tools), "\n"])
        for index, (text, answer) in enumerate(cases):
            prompt += [
                Message(role="user", content=f"{'' if index else heading}Message: {text}"),
                Message(role="assistant", content=spell_string(answer or none)),
            ]
    last = len(messages) - 1
    turns = (
        f"{'Message' if at == last else each['role'].title()}: {each['content']}"
        for at, each in enumerate(messages)
    )
    return [*prompt, Message(role="user", content="\n".join(turns))]
