"""The messages that ask a model for a value. The document comes last, so the rest is shared."""

from __future__ import annotations

from collections.abc import Iterable

from structgen.engines.request import Message
from structgen.extraction.describe import describe
from structgen.schemas.schema import Schema

DEFAULT_INSTRUCTIONS = "Extract information from the user's text."


def system_message(schema: Schema, instructions: str | None) -> Message:
    parts = [
        instructions or DEFAULT_INSTRUCTIONS,
        schema.description,
        f"Answer with JSON of this form:\n{describe(schema.shape)}",
    ]
    return Message(role="system", content="\n".join(filter(None, parts)))


def question(text: str) -> Message:
    return Message(role="user", content=text)


def worked(examples: Iterable[tuple[str, str]]) -> list[Message]:
    """Texts and their answers, as earlier turns."""
    return [
        message
        for text, answer in examples
        for message in (question(text), Message(role="assistant", content=answer))
    ]


def correction(answer: str, complaint: str) -> list[Message]:
    return [
        Message(role="assistant", content=answer),
        Message(role="user", content=f"That answer was refused: {complaint}\nAnswer again."),
    ]
