"""The fields of a value: its scalars and its empty containers, each with the shapes it fits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from structgen.schemas.partial import Path, to_pointer
from structgen.schemas.shape import (
    Array,
    Concrete,
    Enum,
    Json,
    Object,
    Shape,
    String,
    alternatives,
)
from structgen.schemas.spelling import admits, shapes_at


@dataclass(frozen=True)
class Leaf:
    path: Path
    value: Json
    shapes: tuple[Concrete, ...]  # several where the members of a union overlap

    @property
    def pointer(self) -> str:
        return to_pointer(self.path)

    @property
    def field(self) -> Path:
        """The path without list positions."""
        return tuple(step for step in self.path if isinstance(step, str))

    @property
    def is_empty(self) -> bool:
        return self.value is None or self.value in ("", [], {})

    @property
    def is_quote(self) -> bool:
        return bool(self.shapes) and all(isinstance(s, String) and s.quote for s in self.shapes)

    @property
    def is_choice(self) -> bool:
        return self.value is not None and any(isinstance(s, Enum) for s in self.shapes)


def leaves(shape: Shape, value: Json) -> Iterator[Leaf]:
    """In the order of the text. `value` is one that `shape` admits."""
    return _walk([shape], value, ())


def shapes_along(shape: Shape, path: Path, value: Json) -> tuple[Concrete, ...]:
    """The shapes that a scalar at `path` may have, when the rest of the value is not known."""
    return tuple(option for option in options_along(shape, path) if admits(option, value))


@lru_cache(maxsize=1024)
def options_along(shape: Shape, path: Path) -> Sequence[Concrete]:
    options = alternatives(shape)
    for step in path:
        inner = (child for option in options for child in shapes_at(option, step))
        options = list(dict.fromkeys(each for child in inner for each in alternatives(child)))
    return options


@lru_cache(maxsize=1024)
def is_demanded(shape: Shape, path: Path) -> bool:
    """Whether the field at `path` must have a value: it cannot be null, and is no constant."""
    options = options_along(shape, path)
    if (path and isinstance(path[-1], int)) or not options:
        return False
    constants = [value for each in options if isinstance(each, Enum) for value in each.values]
    is_constant = len(constants) == 1 and len(options) == 1
    return not (is_constant or any(value is None for value in constants))


def _walk(shapes: list[Shape], value: Json, path: Path) -> Iterator[Leaf]:
    options = list(dict.fromkeys(option for shape in shapes for option in alternatives(shape)))
    kind = Object if isinstance(value, dict) else Array if isinstance(value, list) else None
    options = [option for option in options if kind is None or isinstance(option, kind)]
    if len(options) > 1:
        options = [option for option in options if admits(option, value)]
    if not (value and isinstance(value, list | dict)):
        yield Leaf(path, value, tuple(options))
        return
    for step, child in value.items() if isinstance(value, dict) else enumerate(value):
        inner = [shape for option in options for shape in shapes_at(option, step)]
        yield from _walk(inner, child, (*path, step))
