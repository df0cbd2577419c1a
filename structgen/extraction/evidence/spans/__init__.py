"""Where the fields of a value stand in the document.

`mentions` lists the places that could state a value; `assignment` gives each field one, or none.
"""

from __future__ import annotations

from collections.abc import Sequence

from structgen.extraction.evidence.fields import Leaf
from structgen.extraction.evidence.spans.conventions import Conventions

__all__ = ["find_spans"]


def find_spans(
    document: str, leaves: Sequence[Leaf], conventions: Conventions | None = None
) -> dict[str, tuple[int, int]]:
    """Ranges of code points, by pointer, for the fields that the document has a place for."""
    # Compiling their patterns would slow every start-up.
    from structgen.extraction.evidence.spans.assignment import choose
    from structgen.extraction.evidence.spans.mentions import claims

    return choose(document, claims(document, leaves, conventions))
