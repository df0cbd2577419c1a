"""Where the fields of a value stand in the document."""

from __future__ import annotations

from collections.abc import Sequence

from structgen.extraction.fields import Leaf
from structgen.schemas.quoting import occurrences


def find_spans(document: str, leaves: Sequence[Leaf]) -> dict[str, tuple[int, int]]:
    """Ranges of code points, by pointer, for the fields that the document has a place for."""
    spans = {}
    for leaf in leaves:
        if isinstance(leaf.value, str) and (places := occurrences(document, leaf.value)):
            spans[leaf.pointer] = places[0]
    return spans
