"""Which texts leave a shape's grammar in the same state, so that what follows one follows all.

After `{"name": "Ada", ` and after `{"name": "Bo", ` a record goes on alike. llguidance cannot say
so, since its states have no names. The shape can.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from structgen.schemas.partial import Frame, Partial, Position, split_string
from structgen.schemas.shape import (
    Array,
    Concrete,
    Enum,
    Number,
    Object,
    Shape,
    String,
    children,
    nodes,
    quotes_in,
    unfold,
)
from structgen.schemas.spelling import shapes_at

_LONGEST_SCALAR = 128  # bytes; a longer key, number or string of a pattern hardly recurs
_IN_SCALAR = (Position.IN_KEY, Position.IN_STRING, Position.IN_NUMBER, Position.IN_LITERAL)


class Situation(NamedTuple):
    key: Hashable  # None for a text that is like no other
    is_free: bool = False  # in a string where any character may come next


def situation(shape: Shape, scan: Partial, last_token: int | None) -> Situation:
    """The last token is part of it, because llguidance splits forced text to suit that token."""
    marks, options = _walk(shape, scan.frame)
    is_long = scan.position in _IN_SCALAR and scan.size - scan.start > _LONGEST_SCALAR
    if marks is None or is_long:
        return Situation(None)
    written: Hashable = scan.pending
    if scan.position is Position.IN_STRING and (string := _plain_string(options)):
        text, tail = split_string(scan.pending)
        # A quote's length is checked with its words.
        least, most = (0, None) if string.quote else (string.min_length, string.max_length)
        length = min(len(text), least) if most is None else len(text)
        if not tail and length != most:
            return Situation((marks, length), is_free=True)
        written = length, tail
    return Situation((marks, scan.position, written, last_token))


def quote_in(shape: Shape, frame: Frame | None) -> String | None:
    """What a string that is the next value of `frame` is, if it is a quote."""
    string = _plain_string(_walk(shape, frame)[1])
    return string if string and string.quote else None


def has_plain_quotes(shape: Shape) -> bool:
    """Whether no quote has a pattern, and its place alone says that a string is a quote."""
    if any(quote.pattern for quote in quotes_in(shape)):
        return False
    for node in nodes(shape):
        if isinstance(node, Object) and node.entries:
            unsure = [each.key for each in node.entries]
            unsure += [each.value for each in node.entries if len(node.entries) > 1]
            if any(map(quotes_in, unsure)):
                return False
    for place in (shape, *(child for node in nodes(shape) for child in children(node))):
        options = unfold(place)
        for rivals in (_strings(options), _of_kind(options, Object), _of_kind(options, Array)):
            if len(rivals) > 1 and any(map(quotes_in, rivals)):
                return False
    return True


def _walk(shape: Shape, frame: Frame | None) -> tuple[Hashable, list[Concrete]]:
    """How far each open container has got, and what the next value may be.

    None and nothing inside a container that may be of several shapes: all its text matters.
    """
    frames = []
    while frame:
        frames.append(frame)
        frame = frame.parent
    marks: list[Hashable] = []
    options = unfold(shape)
    for frame in reversed(frames):
        step: str | int | None
        match _of_kind(options, Object if frame.is_object else Array):
            case [Object() as container]:
                counts = container.min_members or container.max_members is not None
                before = frame.last.key if frame.last and frame.key is None else None
                marks.append((step := frame.key, before, frame.length if counts else 0))
            case [Array() as container]:
                step, alike_from = frame.length, max(container.min_items, len(container.prefix), 1)
                marks.append(min(step, alike_from) if container.max_items is None else step)
            case _:
                return None, []
        inner = () if step is None else shapes_at(container, step)
        options = list(dict.fromkeys(option for each in inner for option in unfold(each)))
    return tuple(marks), options


def _plain_string(options: Sequence[Concrete]) -> String | None:
    match _strings(options):
        case [String(pattern=None) as string]:
            return string
    return None


def _strings(options: Sequence[Concrete]) -> list[Concrete]:
    """The options that can begin with a quotation mark."""
    return [
        each
        for each in options
        if isinstance(each, String)
        or (isinstance(each, Number) and each.quoted)
        or (isinstance(each, Enum) and any(isinstance(value, str) for value in each.values))
    ]


def _of_kind(options: Sequence[Concrete], kind: type) -> list[Concrete]:
    return [each for each in options if isinstance(each, kind)]
