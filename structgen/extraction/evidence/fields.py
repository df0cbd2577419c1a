"""The fields of a value: its scalars and its empty containers, each with the shapes it fits."""

from __future__ import annotations

from collections.abc import Iterator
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

# The same few places of a shape are asked about for every document.
_remembered = lru_cache(maxsize=1024)
_pointer = _remembered(to_pointer)


@dataclass(slots=True)
class Leaf:
    path: Path
    value: Json
    shapes: tuple[Concrete, ...]  # several where the members of a union overlap

    @property
    def pointer(self) -> str:
        return _pointer(self.path)

    @property
    def field(self) -> Path:
        """The path without list positions."""
        return _field(self.path)

    @property
    def is_empty(self) -> bool:
        return self.value is None or self.value in ("", [], {})

    @property
    def is_quote(self) -> bool:
        return _are_quotes(self.shapes)

    @property
    def is_choice(self) -> bool:
        return self.value is not None and _has_enum(self.shapes)


def leaves(shape: Shape, value: Json) -> Iterator[Leaf]:
    """In the order of the text. `value` is one that `shape` admits."""
    return _walk(options_along(shape, ()), value, ())


def shapes_along(shape: Shape, path: Path, value: Json) -> tuple[Concrete, ...]:
    """The shapes that a scalar at `path` may have, when the rest of the value is not known."""
    return tuple([option for option in options_along(shape, path) if admits(option, value)])


@_remembered
def options_along(shape: Shape, path: Path) -> tuple[Concrete, ...]:
    options = tuple(alternatives(shape))
    for step in path:
        options = _inner(options, step)
    return options


@_remembered
def is_demanded(shape: Shape, path: Path) -> bool:
    """Whether the field at `path` must have a value: it cannot be null, and is no constant."""
    options = options_along(shape, path)
    if (path and isinstance(path[-1], int)) or not options:
        return False
    constants = [value for each in options if isinstance(each, Enum) for value in each.values]
    is_constant = len(constants) == 1 and len(options) == 1
    return not (is_constant or any(value is None for value in constants))


@_remembered
def _inner(options: tuple[Concrete, ...], step: str | int) -> tuple[Concrete, ...]:
    return tuple(alternatives(*(shape for option in options for shape in shapes_at(option, step))))


@_remembered
def _field(path: Path) -> Path:
    return tuple(step for step in path if isinstance(step, str))


@_remembered
def _are_quotes(shapes: tuple[Concrete, ...]) -> bool:
    return bool(shapes) and all(isinstance(each, String) and each.quote for each in shapes)


@_remembered
def _has_enum(shapes: tuple[Concrete, ...]) -> bool:
    return any(isinstance(each, Enum) for each in shapes)


def _walk(options: tuple[Concrete, ...], value: Json, path: Path) -> Iterator[Leaf]:
    if isinstance(value, dict | list):
        kind = Object if isinstance(value, dict) else Array
        options = tuple(option for option in options if isinstance(option, kind))
    if len(options) > 1:
        options = tuple([option for option in options if admits(option, value)])
    if not (value and isinstance(value, list | dict)):
        yield Leaf(path, value, options)
        return
    for step, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _walk(_inner(options, step), child, (*path, step))
