"""Telling whether two items of a set, or two keys of a map, are equal once validated."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta
from decimal import Decimal
from pathlib import PurePath
from typing import Any
from uuid import UUID

from structgen.schemas.shape import (
    Array,
    Concrete,
    Json,
    Number,
    Object,
    String,
    alternatives,
    children,
    fact,
)


def fingerprint(shapes: Sequence[Concrete], data: Json) -> Hashable:
    """Equal for values of these shapes that JSON Schema or a Python set would call equal.

    In Python, true equals 1, the decimal "1.0" equals "1", and a nested set has no order.
    """
    if isinstance(data, list):
        arrays = [shape for shape in shapes if isinstance(shape, Array)]
        inner = alternatives(*(child for array in arrays for child in children(array)))
        items = [fingerprint(inner, item) for item in data]
        return list, frozenset(items) if any(array.unique for array in arrays) else tuple(items)
    if isinstance(data, dict):
        objects = [shape for shape in shapes if isinstance(shape, Object)]
        return frozenset(
            [(key, fingerprint(_under(objects, key), member)) for key, member in data.items()]
        )
    if isinstance(data, str):
        for read in filter(None, map(_reader, shapes)):
            with suppress(ValueError, ArithmeticError):
                return read(data)
    return Decimal(repr(data)) if isinstance(data, float) else data


@fact
def _reader(shape: Concrete) -> Callable[[str], Hashable] | None:
    """A parser for this shape's strings, if one value has several spellings, as in P0D and P0M."""
    if isinstance(shape, Number) and shape.quoted:
        return _decimal
    if not isinstance(shape, String) or not shape.hint:
        return None
    from pydantic import AnyUrl, IPvAnyInterface, TypeAdapter

    name = shape.hint.lower().replace("-", "")
    if "email" in name:
        return str.lower
    types: dict[str, Any] = {
        "duration": timedelta,
        "timedelta": timedelta,
        "datetime": datetime,
        "time": time,
        "uuid": UUID,
        "ipv": IPvAnyInterface,
        "url": AnyUrl,
        "uri": AnyUrl,
        "path": PurePath,
    }
    found = next((kind for word, kind in types.items() if word in name), None)
    return TypeAdapter(found).validate_python if found else None


def _decimal(text: str) -> Hashable:
    return number if (number := Decimal(text)).is_finite() else text


def _under(objects: list[Object], key: str) -> list[Concrete]:
    named = [field.shape for shape in objects for field in shape.properties if field.name == key]
    return alternatives(*(named or (each.value for shape in objects for each in shape.entries)))


class Seen:
    """An immutable set. Each new version shares its table with the last, so adding is cheap."""

    __slots__ = ("_order", "_size")

    def __init__(self) -> None:
        self._order: dict[Hashable, int] = {}
        self._size = 0

    def __contains__(self, item: Hashable) -> bool:
        return self._order.get(item, self._size) < self._size

    def including(self, item: Hashable) -> Seen:
        if item in self:
            return self
        new = Seen()
        new._order, new._size = self._order, self._size + 1
        if not self._size or (len(new._order) > self._size and new._order.get(item) != self._size):
            new._order = {old: rank for old, rank in self._order.items() if rank < self._size}
        new._order[item] = self._size
        return new
