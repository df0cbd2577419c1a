"""From a value's span to its page and the boxes of its words."""

from __future__ import annotations

import math
from dataclasses import replace

from structgen.documents import Document
from structgen.extraction.evidence import Evidence


def on_the_page(evidence: Evidence, document: Document) -> tuple[Evidence, float]:
    """The evidence with its place, and the chance that all its words were recognised right."""
    if (span := evidence.span) is None or not (document.pages or document.printed):
        return evidence, 1.0
    pages = document.printed_in(*span)
    words = [word for page in pages for word in page.words_in(document.text, *span)]
    boxes = tuple(box for box, _ in words)
    # What is attached to a PDF follows its last page, and is on none.
    page = document.page_at(span[0]) if pages or not document.printed else None
    placed = replace(evidence, page=page, boxes=boxes)
    return placed, math.prod(legibility for _, legibility in words)
