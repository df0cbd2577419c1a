"""Finding a record's values again, in a text that its spans no longer fit."""

from __future__ import annotations

from typing import Any

from structgen.documents import Document
from structgen.extraction.evidence.spans import find_spans
from structgen.extraction.evidence.spans.mentions import Mentions
from structgen.extraction.views.highlights import values_by_pointer
from structgen.review.agreement import leaf_in
from structgen.schemas.shape import Shape


def found_again(record: dict[str, Any], shape: Shape, document: Document) -> dict[str, Any]:
    """The record's `fields` with their places in `document`. One that has lost its own says so."""
    values = values_by_pointer(record.get("attempt", record["value"]))
    leaves = [
        leaf_in(document.text, shape, path, value)
        for pointer, (path, value) in values.items()
        if pointer in record["fields"] and not isinstance(value, list | dict)
    ]
    spans, mentions = find_spans(document.text, leaves), Mentions(document.text, leaves)
    for leaf in leaves:
        # A text that has only grown, as by an attachment, must not draw the evidence there.
        earlier = tuple(record["fields"][leaf.pointer]["span"] or ())
        if earlier and any(place[:2] == earlier for place in mentions.of(leaf)):
            spans[leaf.pointer] = earlier

    def placed(pointer: str, evidence: dict[str, Any]) -> dict[str, Any]:
        if (span := spans.get(pointer)) is None:
            return {"span": None, "page": None, "is_lost": evidence["span"] is not None}
        return {"span": list(span), "page": document.page_at(span[0]), "is_lost": False}

    return {pointer: each | placed(pointer, each) for pointer, each in record["fields"].items()}
