"""Which shapes may stand at a place in unfinished JSON, given what has been written before it."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from structgen.schemas.partial import Frame
from structgen.schemas.shape import Array, Concrete, Enum, Object, Shape, unfold
from structgen.schemas.spelling import admits, shapes_at


class Places:
    """Follows one text. Frames never change, so what is found for one is remembered."""

    def __init__(self, shape: Shape) -> None:
        self._unfold = functools.cache(unfold)
        self._values: dict[Frame | None, list[Concrete]] = {None: self._unfold(shape)}
        self._admits = functools.cache(lambda shape, value: admits(shape, value.data))

    def values(self, frame: Frame | None) -> list[Concrete]:
        """What the next value in `frame` may be; with no frame, the whole value."""
        if frame and frame not in self._values:
            inner = (s for shape in self.containers(frame) for s in _next_shapes(shape, frame))
            self._values[frame] = list(dict.fromkeys(n for s in inner for n in self._unfold(s)))
        return self._values[frame]

    def keys(self, frame: Frame) -> list[Concrete]:
        """What the next key in `frame` may be."""
        found: list[Concrete] = []
        for shape in self.containers(frame):
            if isinstance(shape, Object):
                found.append(_names(shape))
                found += (key for entries in shape.entries for key in self._unfold(entries.key))
        return found

    def containers(self, frame: Frame) -> Sequence[Array | Object]:
        """What `frame` itself may be. The parser has already checked a lone candidate."""
        kind: type[Array | Object] = Object if frame.is_object else Array
        shapes = [shape for shape in self.values(frame.parent) if isinstance(shape, kind)]
        if len(shapes) < 2:
            return shapes
        return [shape for shape in shapes if self._fits(shape, frame)]

    def undecided(self, frame: Frame | None) -> Frame | None:
        """The outermost open container, from `frame` up, that may be of several shapes."""
        found = None
        while frame:
            kind = Object if frame.is_object else Array
            if sum(isinstance(shape, kind) for shape in self.values(frame.parent)) > 1:
                found = frame
            frame = frame.parent
        return found

    def _fits(self, shape: Array | Object, frame: Frame) -> bool:
        children = frame.children
        if isinstance(shape, Array):
            if shape.max_items is not None and frame.length >= shape.max_items:
                return False
        elif not _is_in_order(shape, [*(child.key for child in children), frame.key]):
            return False
        return all(
            any(self._admits(inner, child) for inner in _next_shapes(shape, child.frame))
            for child in children
            if child.frame
        )


def _next_shapes(shape: Array | Object, frame: Frame) -> Sequence[Shape]:
    return shapes_at(shape, frame.length if isinstance(shape, Array) else frame.key)


def _is_in_order(shape: Object, keys: list[str | None]) -> bool:
    """Whether the keys follow the declared order and skip nothing that is required."""
    fields = iter(shape.properties)
    for key in keys:
        for field in fields if key is not None else ():
            if field.name == key:
                break
            if field.required:
                return False
    return True


@functools.lru_cache(maxsize=256)
def _names(shape: Object) -> Enum:
    return Enum(tuple(field.name for field in shape.properties))
