"""Whether the text gives a value to another field, as "2 adults" gives its 2 to `adults`."""

from __future__ import annotations

from collections.abc import Sequence

from structgen.extraction.evidence.fields import Leaf, options_along
from structgen.extraction.evidence.spans.cues import name_of
from structgen.extraction.evidence.spans.place import Place
from structgen.schemas.shape import Object, Shape

_BESIDE = 0.9
_MOST_PAIRS = 256  # of places and fields


def belongs_elsewhere(document: str, shape: Shape, leaf: Leaf, places: Sequence[Place]) -> bool:
    """Each of its places stands right beside a sibling's name, and farther from its own."""
    keys = [at for at, step in enumerate(leaf.path) if isinstance(step, str)]
    if not (keys and places) or leaf.is_choice:
        return False
    holders = options_along(shape, leaf.path[: keys[-1]])
    names = {m.name for each in holders if isinstance(each, Object) for m in each.properties}
    own = name_of(leaf.field[-1:])
    others = [name_of((name,)) for name in names - {leaf.field[-1]}]
    return len(places) * len(others) <= _MOST_PAIRS and all(
        any(other.cue(document, place) > max(_BESIDE, own.cue(document, place)) for other in others)
        for place in places
    )
