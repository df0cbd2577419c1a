"""Put together the evidence for each field of a completion."""

from __future__ import annotations

import json
import math

from structgen.engines.request import Completion
from structgen.extraction.evidence.confidence import confidences, probability
from structgen.extraction.evidence.fields import leaves
from structgen.extraction.evidence.spans import find_spans
from structgen.extraction.result import Evidence
from structgen.schemas.partial import Partial
from structgen.schemas.shape import Shape


def gather_evidence(
    shape: Shape, document: str, completion: Completion, *, scored: bool = True
) -> dict[str, Evidence]:
    """No confidence is made up: it is None unless `scored`, and where a score is NaN."""
    ranges = Partial().feed(completion.text.encode()).spans()
    found = list(leaves(shape, json.loads(completion.text)))
    spans = find_spans(document, found)
    cut = set(completion.cut)
    chances = []
    for leaf in found:
        start, end = ranges[leaf.pointer]
        end += type(leaf.value) in (int, float)  # a number ends with the token after it
        chances.append(0.0 if leaf.pointer in cut else probability(completion.scores, start, end))
    fields = {
        leaf.pointer: Evidence(
            span=spans.get(leaf.pointer),
            confidence=round(sure, 4) if scored and not math.isnan(sure) else None,
            cut=leaf.pointer in cut,
        )
        for leaf, sure in zip(found, confidences(found, chances, spans, document), strict=True)
    }
    # A list or map that was ended by force may lack members, though those it has are whole.
    ended = Evidence(confidence=0.0 if scored else None, cut=True)
    return fields | {p: ended for p in completion.cut if p not in fields}
