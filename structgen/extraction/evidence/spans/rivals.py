"""Whether the text gives a value to another field, as "2 adults" gives its 2 to `adults`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from structgen.extraction.evidence.fields import Leaf, options_along
from structgen.extraction.evidence.spans.cues import Name, name_of, surroundings
from structgen.extraction.evidence.spans.place import Place
from structgen.schemas.partial import Path
from structgen.schemas.shape import Object, Shape

_BESIDE = 0.9
_MOST_PAIRS = 256  # of places and fields


def belongs_elsewhere(document: str, shape: Shape, leaf: Leaf, places: Sequence[Place]) -> bool:
    """Each of its places stands right beside a sibling's name, and farther from its own."""
    if not (leaf.field and places) or leaf.is_choice:
        return False
    own, others = _names(shape, leaf.path)

    def is_anothers(place: Place) -> bool:
        around = surroundings(document, place)
        best = max((other.cue_between(*around) for other in others), default=0.0)
        return best > _BESIDE and best > own.cue_between(*around)

    return len(places) * len(others) <= _MOST_PAIRS and all(map(is_anothers, places))


@lru_cache(maxsize=256)
def _names(shape: Shape, path: Path) -> tuple[Name, list[Name]]:
    """Of the innermost field on `path`, and of its siblings."""
    at = max(at for at, step in enumerate(path) if isinstance(step, str))
    holders = options_along(shape, path[:at])
    names = {m.name for each in holders if isinstance(each, Object) for m in each.properties}
    return name_of((path[at],)), [name_of((name,)) for name in names if name != path[at]]
