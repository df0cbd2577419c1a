"""A script's text: how the grammar would write it, and where it goes on after a detour."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from structgen.schemas.partial import Partial, Position, to_pointer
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


def rest_of(line: bytes, said: bytes) -> bytes:
    """What is left to say. If the filters forced other text, it goes on after a key or a value."""
    for start in (said, said.removeprefix(b" ")):
        if line.startswith(start):
            return line[len(start) :]
    return _after_key(line, said) or _after_value(line, said)


def way_out(line: bytes, said: bytes, rest: bytes) -> bytes:
    """The byte that ends the string or number in progress, for when `rest` is no help."""
    if rest:
        ending = said[-1:].isdigit() and _NUMBER_END.match(rest)
        return ending[1] if ending else b""
    scan = Partial().feed(said)
    if scan.position in (Position.IN_STRING, Position.IN_KEY):
        return b'"'
    if scan.position is Position.IN_NUMBER:
        _, end = Partial().feed(line).spans().get(scan.pointer, (0, len(line)))
        return line[end : end + 1]
    return b""


def _after_key(line: bytes, said: bytes) -> bytes:
    key_end = said.rfind(b'":')
    key = said[said.rfind(b'"', 0, max(key_end, 0)) : key_end + 2]
    parts = line.split(key, said.count(key)) if key_end > 0 else []
    since = said[key_end + 2 :]
    if len(parts) > said.count(key) and parts[-1].startswith(since):
        return parts[-1][len(since) :]
    return b""


def _after_value(line: bytes, said: bytes) -> bytes:
    wanted, scan = Partial().feed(line).spans(), Partial().feed(said)
    unfinished = {to_pointer(frame.path) for frame in scan.frames}
    if scan.pending:
        unfinished.add(scan.pointer)
    whole = (span for span in scan.spans().items() if span[0] not in unfinished)
    ends = [(end, wanted[pointer][1]) for pointer, (_, end) in whole if pointer in wanted]
    if not ends:
        return b""
    end, resumed = max(ends)
    since, rest = said[end:], line[resumed:]
    return rest[len(since) :] if rest.startswith(since) else b""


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
