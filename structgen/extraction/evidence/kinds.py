"""Which fields hold numbers, dates and times: the values that code reads better than a model."""

from __future__ import annotations

import functools
import re
from typing import TypeGuard

from structgen.extraction.evidence.spans.place import Kind
from structgen.schemas.shape import Number, Shape, String
from structgen.schemas.spelling import admits

_FORMAT = re.compile(r"(?:naive-|aware-)?(date-time|date|time)(?![\w-])")
_FORMATS: dict[str, tuple[Kind, ...]] = {
    "date": ("date",),
    "time": ("time",),
    "date-time": ("date", "time"),
}
# A pattern that takes the first and not the second asks for the plain spelling alone.
_SAMPLES: dict[Kind, tuple[str, str]] = {
    "date": ("2024-11-23", "23-11-2024"),
    "time": ("21:45", "9:45 pm"),
}


def is_amount(shape: Shape) -> TypeGuard[Number]:
    """Whether it is a number that may have decimals."""
    return isinstance(shape, Number) and shape.kind != "integer"


@functools.lru_cache(maxsize=1024)
def kinds_of(shape: Shape) -> tuple[Kind, ...]:
    """What a value of this scalar shape is made of. Nothing, for text."""
    if isinstance(shape, Number):
        return ("number",)
    if not isinstance(shape, String) or shape.quote or shape.pattern is None:
        return ()
    if named := _FORMAT.match(shape.hint or ""):
        return _FORMATS[named[1]]
    return tuple(
        kind
        for kind, (plain, other) in _SAMPLES.items()
        if admits(shape, plain) and not admits(shape, other)
    )
