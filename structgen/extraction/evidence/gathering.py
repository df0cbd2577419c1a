"""Put together the evidence for each field of a value."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence

from structgen.extraction.evidence import Evidence
from structgen.extraction.evidence.confidence import confidences
from structgen.extraction.evidence.doubts import ambiguous, not_stated
from structgen.extraction.evidence.fields import leaves
from structgen.extraction.evidence.spans import find_spans
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.schemas.shape import Json, Shape


def gather_evidence(
    shape: Shape,
    document: str,
    value: Json,
    scores: Mapping[str, float] | None,
    known_spans: Mapping[str, tuple[int, int]],
    cut: Sequence[str],
    *,
    weigh: bool = True,
    conventions: Conventions | None = None,
    unstated: Collection[str] = (),
) -> dict[str, Evidence]:
    """No confidence is made up: it is None without `scores`, or if a score is missing or NaN.

    With `conventions`, a value that they leave open to two readings is doubted.
    """
    found, is_cut = list(leaves(shape, value)), set(cut)
    unplaced = [leaf for leaf in found if leaf.pointer not in known_spans] if known_spans else found
    spans = {**find_spans(document, unplaced, conventions), **known_spans}
    stated = {**(scores or {}), **dict.fromkeys(cut, 0.0)}
    chances = [stated.get(leaf.pointer, math.nan) for leaf in found]
    if weigh:
        chances = confidences(found, chances, spans, document)
    fields = {
        leaf.pointer: Evidence(
            span=spans.get(leaf.pointer),
            confidence=None if scores is None or math.isnan(sure) else round(sure, 4),
            cut=leaf.pointer in is_cut,
        )
        for leaf, sure in zip(found, chances, strict=True)
    }
    if unstated:
        fields = not_stated(fields, (leaf for leaf in found if leaf.pointer in unstated))
    if conventions is not None:
        fields = ambiguous(fields, found, document, conventions)
    # A list or map that was ended by force may lack members, though those it has are whole.
    ended = Evidence(confidence=None if scores is None else 0.0, cut=True)
    return fields | {pointer: ended for pointer in cut if pointer not in fields}
