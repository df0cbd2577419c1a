"""The messages that ask a model for a value. The document comes last, so the rest is shared."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from structgen.engines.request import Message
from structgen.extraction.evidence.kinds import kinds_of
from structgen.extraction.examples import Example
from structgen.extraction.generative.demonstrations import (
    EMPTY_TEXT,
    UNRELATED,
    empty_answer,
)
from structgen.extraction.generative.describe import describe
from structgen.extraction.generative.schema_prompt import form_request
from structgen.schemas.closing.layout import is_nullable
from structgen.schemas.loosening import or_null, with_nulls
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Enum, Object, Shape, Union, alternatives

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
    schema: Schema,
    instructions: str | None,
    examples: Sequence[Example],
    *,
    roomy: bool = True,
    watched: bool = True,
) -> Prompt:
    """Without examples, built-in ones stand in, if the context is `roomy` enough for them.

    If the model's wish for null is `watched`, it is offered even where the filters forbid it.
    """
    shape = _offered(schema.shape, examples) if watched else schema.shape
    empty = empty_answer(shape) if roomy else None
    if empty is None or examples or _has_free_keys(shape):
        system = _lines(instructions or _REQUEST, form_request(schema, shape))
        worked = [(example.text, example.answer) for example in examples]
        if examples and empty and shape is not schema.shape:  # no example can show that null
            worked.insert(0, (EMPTY_TEXT, empty))
        return Prompt([Message(role="system", content=system), *_turns(worked)])

    own = (_lines(instructions, schema.description, describe(shape)), ((EMPTY_TEXT, empty),))
    pairs = (
        (f"{_LABEL}{text}" if index else f"{heading}\n\n{_LABEL}{text}", answer)
        for heading, cases in (*UNRELATED, own)
        for index, (text, answer) in enumerate(cases)
    )
    return Prompt([Message(role="system", content=_RULES), *_turns(pairs)], _LABEL)


def null_means_off_topic(shape: Shape, examples: Sequence[Example]) -> bool:
    """Whether it is a record or null, and no example shows what the user means by that null."""
    has_record = any(isinstance(each, Object) and each.properties for each in alternatives(shape))
    return has_record and is_nullable(shape) and all(each.answer != "null" for each in examples)


def _offered(shape: Shape, examples: Sequence[Example]) -> Shape:
    options = alternatives(shape)
    if null_means_off_topic(shape, examples):  # the model is asked about that separately
        kept = tuple(each for each in options if not is_nullable(each))
        return with_nulls(kept[0] if len(kept) == 1 else Union(kept))
    if all(isinstance(each, Enum) or kinds_of(each) for each in options):
        return or_null(shape)
    return with_nulls(shape)


def _has_free_keys(shape: Shape) -> bool:
    """If so, a model would take its keys from the built-in examples."""
    return any(isinstance(each, Object) and each.entries for each in alternatives(shape))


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
