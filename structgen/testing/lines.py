"""A script's text: how the grammar would write it, and where it goes on after a detour."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import Any

from structgen.schemas.partial import Partial, Position, Scans, Value
from structgen.schemas.shape import Enum, Json, Number, Object, Shape, alternatives
from structgen.schemas.spelling import Unspellable, shapes_at, spell

_NUMBER_END = re.compile(rb"[-+.0-9eE]*([,\]}])")


def respell(shape: Shape, text: str) -> str:
    """JSON in the grammar's key order and spacing, even if it is invalid.

    Other text is unchanged.
    """
    with suppress(ValueError, RecursionError, Unspellable):
        value = _arrange([shape], json.loads(text, parse_float=Decimal))
        text = json.dumps(value, ensure_ascii=False)
        text = spell(shape, value)
    return text


class Line:
    """What one request is to say. It is asked at every token, so nothing is scanned twice."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._scans = Scans()

    def rest(self, said: bytes) -> bytes:
        """If the filters forced other text, it goes on after a key or a value."""
        for start in (said, said.removeprefix(b" ")):
            if self._text.startswith(start):
                return self._text[len(start) :]
        return _after_key(self._text, said) or self._after_value(said)

    def way_out(self, said: bytes, rest: bytes) -> bytes:
        """The byte that ends the string or number in progress, for when `rest` is no help."""
        if rest:
            ending = said[-1:].isdigit() and _NUMBER_END.match(rest)
            return ending[1] if ending else b""
        scan = self._scans.of(said)
        if scan.position in (Position.IN_STRING, Position.IN_KEY):
            return b'"'
        if scan.position is Position.IN_NUMBER:
            _, end = self._spans.get(scan.pointer, (0, len(self._text)))
            return self._text[end : end + 1]
        return b""

    @cached_property
    def _spans(self) -> dict[str, tuple[int, int]]:
        return Partial().feed(self._text).spans()

    def _after_value(self, said: bytes) -> bytes:
        scan = self._scans.of(said)
        latest = [frame.last for frame in reversed(scan.frames)] or [scan.root]
        for value in chain.from_iterable(map(_backwards, latest)):
            if value.pointer in self._spans:
                since, rest = said[value.end :], self._text[self._spans[value.pointer][1] :]
                return rest[len(since) :] if rest.startswith(since) else b""
        return b""


def _backwards(value: Value | None) -> Iterator[Value]:
    """A finished value, what it holds and those before it, by where they end."""
    while value is not None:
        yield value
        yield from _backwards(value.last)
        value = value.frame.last if value.frame else None


def _after_key(line: bytes, said: bytes) -> bytes:
    key_end = said.rfind(b'":')
    key = said[said.rfind(b'"', 0, max(key_end, 0)) : key_end + 2]
    parts = line.split(key, said.count(key)) if key_end > 0 else []
    since = said[key_end + 2 :]
    if len(parts) > said.count(key) and parts[-1].startswith(since):
        return parts[-1][len(since) :]
    return b""


def _arrange(shapes: list[Shape], value: Any) -> Json:
    options = [option for shape in shapes for option in alternatives(shape)]
    if any(isinstance(option, Enum) and any(option.values) for option in options):
        options = []  # a constant may hold any keys and numbers

    def inner(step: str | int) -> list[Shape]:
        return [shape for option in options for shape in shapes_at(option, step)]

    if isinstance(value, list):
        return [_arrange(inner(index), item) for index, item in enumerate(value)]
    if isinstance(value, dict):
        declared = [m.name for o in options if isinstance(o, Object) for m in o.properties]
        keys = dict.fromkeys(key for key in (*declared, *value) if key in value)
        return {key: _arrange(inner(key), value[key]) for key in keys if inner(key) or not declared}
    if isinstance(value, Decimal):  # a float would lose digits that a quoted decimal keeps
        quoted = {option.quoted for option in options if isinstance(option, Number)}
        return str(value) if quoted == {True} else float(value)
    data: Json = value
    return data
