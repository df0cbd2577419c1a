"""The messages that ask a model for a value. The document comes last, so the rest is shared."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from structgen.engines.request import Message
from structgen.extraction.examples import Example
from structgen.extraction.generative.demonstrations import EMPTY_TEXT, UNRELATED, empty_answer
from structgen.extraction.generative.describe import describe
from structgen.extraction.generative.schema_prompt import form_request
from structgen.schemas.schema import Schema

_REQUEST = "Extract information from the user's text."
_RULES = (
    "Extract information from the text as JSON. Copy words exactly as the text has them. "
    "Use null for whatever the text does not state."
)
_LABEL = "Text: "


@dataclass(frozen=True)
class Prompt:
    shared: list[Message]
    label: str = ""

    def ask(self, text: str, own: Sequence[Example] = ()) -> list[Message]:
        """`own` are examples for this text alone."""
        worked = _turns((example.text, example.answer) for example in own)
        return [*self.shared, *worked, Message(role="user", content=self.label + text)]


def build_prompt(
    schema: Schema, instructions: str | None, examples: Sequence[Example], *, roomy: bool = True
) -> Prompt:
    """Without examples, built-in ones stand in, if the context is `roomy` enough for them."""
    empty = empty_answer(schema.shape) if roomy and not examples else None
    if empty is None:
        system = _lines(instructions or _REQUEST, form_request(schema))
        worked = _turns((example.text, example.answer) for example in examples)
        return Prompt([Message(role="system", content=system), *worked])

    own = (_lines(instructions, schema.description, describe(schema.shape)), (EMPTY_TEXT, empty))
    pairs = (
        (f"{_LABEL}{text}" if index else f"{heading}\n\n{_LABEL}{text}", answer)
        for heading, *cases in (*UNRELATED, own)
        for index, (text, answer) in enumerate(cases)
    )
    return Prompt([Message(role="system", content=_RULES), *_turns(pairs)], _LABEL)


def correction(answer: str, complaint: str) -> list[Message]:
    return [
        Message(role="assistant", content=answer),
        Message(role="user", content=f"That answer was refused: {complaint}\nAnswer again."),
    ]


def _lines(*parts: str | None) -> str:
    return "\n".join(filter(None, parts))


def _turns(pairs: Iterable[tuple[str, str]]) -> list[Message]:
    return [
        Message(role=role, content=content)
        for pair in pairs
        for role, content in zip(("user", "assistant"), pair, strict=True)
    ]
