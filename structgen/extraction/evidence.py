"""Put together the evidence for each field of a completion."""

from __future__ import annotations

import json

from structgen.engines.request import Completion
from structgen.extraction.confidence import confidence
from structgen.extraction.fields import leaves
from structgen.extraction.result import Evidence
from structgen.extraction.spans import find_spans
from structgen.schemas.partial import Partial
from structgen.schemas.shape import Shape


def gather_evidence(shape: Shape, document: str, completion: Completion) -> dict[str, Evidence]:
    ranges = Partial().feed(completion.text.encode()).spans()
    found = list(leaves(shape, json.loads(completion.text)))
    spans = find_spans(document, found)
    cut = set(completion.cut)
    fields = {}
    for leaf in found:
        pointer = leaf.pointer
        sure = 0.0 if pointer in cut else confidence(completion.scores, *ranges[pointer])
        fields[pointer] = Evidence(
            span=spans.get(pointer), confidence=round(sure, 4), cut=pointer in cut
        )
    # A list or map that was ended by force may lack members, though those it has are whole.
    return fields | {p: Evidence(cut=True) for p in completion.cut if p not in fields}
