"""A server's JSON, in any spelling and key order, as the text that the grammar would write."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

from structgen.schemas.closing.layout import is_nullable, options
from structgen.schemas.scanned import Value
from structgen.schemas.shape import Array, Concrete, Json, Object, Shape, String, Union
from structgen.schemas.spelling import (
    Unspellable,
    admits,
    identity,
    pointer_to,
    shapes_at,
    spell,
    spell_string,
)
from structgen.schemas.tidying import own_spelling

Container: TypeAlias = Array | Object


@dataclass(frozen=True)
class Reading:
    text: str
    sources: tuple[tuple[str, Value], ...] = ()  # each leaf's pointer, and its place in the reply
    cut: tuple[str, ...] = ()

    @property
    def data(self) -> Json:
        data: Json = json.loads(self.text)
        return data


Parts: TypeAlias = dict[str | int, Reading]  # a container's members, by key or position


class Reader:
    """For one reply. What the shape does not admit raises `Unspellable`."""

    def __init__(self, document: str, *, null_is_absent: bool = False) -> None:
        self.document = document
        self._null_is_absent = null_is_absent
        # Look-alike members of nested unions would otherwise be tried exponentially often.
        self._known: dict[tuple[Concrete, Value, str], Reading | Unspellable] = {}

    def whole(self, shape: Shape, value: Value, at: str = "") -> Reading:
        """A finished value, which will stand at the pointer `at`."""
        failures = []
        for option in options(shape):
            if _is_kind_of(option, value.data):
                if (option, value, at) not in self._known:
                    try:
                        self._known[option, value, at] = self._concrete(option, value, at)
                    except Unspellable as failure:
                        self._known[option, value, at] = failure
                if isinstance(outcome := self._known[option, value, at], Reading):
                    return outcome
                failures.append(outcome)
        others = Union(tuple(each for each in options(shape) if not _is_kind_of(each, value.data)))
        if failures and not admits(others, value.data):
            raise deepest(failures)
        return Reading(_spelled(others, value.data, at), ((at, value),))

    def parts(self, shape: Container, values: Iterable[Value], at: str) -> Parts:
        """As under local filters, a set's repeated item and a repeated key are dropped."""
        parts: Parts = {}
        seen: set[Hashable] = set()
        for value in values:
            step = len(parts) if value.key is None else value.key
            inner = shape_at(shape, step, at)
            if self._is_absent(shape, inner, value):
                continue
            part = self.whole(inner, value, pointer_to(at, step))
            if (first := parts.get(step)) is not None:
                lost = (pointer_to(at, step),) if part.text != first.text else ()
                parts[step] = Reading(first.text, first.sources, first.cut + lost)
            elif not (isinstance(shape, Array) and shape.unique):
                parts[step] = part
            elif (mark := identity(part.data)) not in seen:
                seen.add(mark)
                parts[step] = part
        return parts

    def _is_absent(self, shape: Container, inner: Shape, value: Value) -> bool:
        if not (self._null_is_absent and value.data is None and isinstance(shape, Object)):
            return False
        is_required = any(each.required and each.name == value.key for each in shape.properties)
        return not (is_required or is_nullable(inner))

    def _concrete(self, shape: Concrete, value: Value, at: str) -> Reading:
        data = value.data
        if isinstance(shape, Array | Object) and (parts := self.parts(shape, value.children, at)):
            members = {str(step): part.data for step, part in parts.items()}
            data = members if isinstance(shape, Object) else list(members.values())
            return joined(_spelled(shape, data, at), parts.values())
        if isinstance(shape, Object):
            data = {}
        elif isinstance(shape, String) and shape.quote:
            data = self._quote(str(data), at)
        return Reading(_spelled(shape, data, at), ((at, value),))

    def _quote(self, text: str, at: str) -> str:
        """The document's own spelling, since models like to tidy line breaks and capitals."""
        if own := own_spelling(self.document, text, any_case=True):
            return own
        raise Unspellable(
            at, f"{spell_string(text[:60])} is not a quote; copy whole words exactly from the text"
        )


def shape_at(shape: Container, step: str | int, at: str) -> Shape:
    found = shapes_at(shape, step)
    if not found and isinstance(step, str):
        raise Unspellable(at, f"the key {spell_string(step[:60])} is not allowed")
    if not found:
        raise Unspellable(at, f"expected at most {step} items")
    return found[0] if len(found) == 1 else Union(tuple(found))


def joined(text: str, parts: Iterable[Reading], cut: Iterable[str] = ()) -> Reading:
    listed = list(parts)
    sources = tuple(source for part in listed for source in part.sources)
    return Reading(text, sources, (*(pointer for part in listed for pointer in part.cut), *cut))


def deepest(failures: Iterable[Unspellable]) -> Unspellable:
    """Of a union's members, the one that got furthest has the most useful complaint."""
    return max(failures, key=lambda failure: failure.pointer.count("/"))


def _is_kind_of(shape: Concrete, data: Json) -> bool:
    """For the shapes that need more than `spell`."""
    if isinstance(shape, String):
        return isinstance(data, str)
    if isinstance(shape, Array):
        return isinstance(data, list)
    return isinstance(shape, Object) and isinstance(data, dict)


def _spelled(shape: Shape, data: Json, at: str) -> str:
    try:
        return spell(shape, data)
    except Unspellable as error:
        raise Unspellable(at + error.pointer, error.reason) from None
