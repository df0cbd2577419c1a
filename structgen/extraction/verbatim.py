"""Putting the quotes in a value back into their document's own spelling."""

from __future__ import annotations

import json
from collections.abc import Callable

from structgen.extraction.evidence.fields import Leaf, leaves
from structgen.schemas.partial import Partial
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Shape
from structgen.schemas.spelling import spell_string
from structgen.schemas.tidying import own_spelling


def verbatim(schema: Schema, answer: str, document: str) -> str:
    """`answer` is JSON. All else in it keeps its very text, as do quotes that are not found."""
    if not schema.has_quotes:
        return answer
    return respelled(
        schema.shape, answer, lambda leaf: leaf.is_quote and own_spelling(document, str(leaf.value))
    )


def respelled(shape: Shape, answer: str, spelling: Callable[[Leaf], object]) -> str:
    """Each string in the JSON `answer` is replaced by its `spelling`, if that is a string."""
    changes = {
        leaf.pointer: own
        for leaf in leaves(shape, json.loads(answer))
        if isinstance(leaf.value, str)
        if isinstance(own := spelling(leaf), str) and own != leaf.value
    }
    if not changes:
        return answer
    written = bytearray(answer.encode())
    for pointer, (start, end) in reversed(Partial().feed(bytes(written)).spans().items()):
        if pointer in changes:
            written[start:end] = spell_string(changes[pointer]).encode()
    return written.decode()
