"""Putting the quotes in a value back into their document's own spelling."""

from __future__ import annotations

import json

from structgen.extraction.evidence.fields import leaves
from structgen.schemas.partial import Partial
from structgen.schemas.schema import Schema
from structgen.schemas.spelling import spell_string
from structgen.schemas.tidying import own_spelling


def verbatim(schema: Schema, answer: str, document: str) -> str:
    """`answer` is JSON. All else in it keeps its very text, as do quotes that are not found."""
    if not schema.has_quotes:
        return answer
    changes = {
        leaf.pointer: own
        for leaf in leaves(schema.shape, json.loads(answer))
        if leaf.is_quote and isinstance(leaf.value, str)
        if (own := own_spelling(document, leaf.value)) and own != leaf.value
    }
    if not changes:
        return answer
    written = bytearray(answer.encode())
    for pointer, (start, end) in reversed(Partial().feed(bytes(written)).spans().items()):
        if pointer in changes:
            written[start:end] = spell_string(changes[pointer]).encode()
    return written.decode()
