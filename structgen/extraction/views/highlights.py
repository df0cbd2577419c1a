"""A document cut at the edges of its evidence, for whatever shows it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from structgen.extraction.evidence import Evidence
from structgen.schemas.partial import Path, to_pointer
from structgen.schemas.shape import Json

Written: TypeAlias = tuple[Path, Json]
Values: TypeAlias = dict[str, Written]

_SHOWN_WHOLE = 1500  # characters; a longer document is shown around its evidence only
_CONTEXT = 80


class Mark(NamedTuple):
    """One stretch of evidence. Fields with the same span share it."""

    start: int
    end: int
    number: int
    colour: int  # counted from 0


class Stretch(NamedTuple):
    """The text between two edges of evidence, without its middle if the document is long."""

    start: int
    end: int
    marks: tuple[Mark, ...]  # those that cover it, the innermost last
    head: str
    left_out: int = 0  # characters, between `head` and `tail`
    tail: str = ""


def values_by_pointer(value: Json) -> Values:
    """The value and all that is in it."""
    return {to_pointer(path): (path, inner) for path, inner in _walk(value, ())}


def marks_by_span(fields: Mapping[str, Evidence], values: Values) -> dict[tuple[int, int], Mark]:
    """Numbered in the order of the fields. A field has one colour in all the items of a list."""
    marks: dict[tuple[int, int], Mark] = {}
    colours: dict[Path, int] = {}
    for pointer, evidence in fields.items():
        if evidence.span is not None and evidence.span not in marks:
            path = values[pointer][0] if pointer in values else (pointer,)
            field = tuple(step for step in path if isinstance(step, str))
            colour = colours.setdefault(field, len(colours))
            marks[evidence.span] = Mark(*evidence.span, len(marks) + 1, colour)
    return marks


def stretches(document: str, marks: Iterable[Mark]) -> Iterator[Stretch]:
    waiting = sorted(marks, key=lambda mark: (mark.start, -mark.end), reverse=True)
    edges = sorted({0, len(document), *(edge for mark in waiting for edge in mark[:2])})
    opened: list[Mark] = []
    for start, end in pairwise(edges):
        while waiting and waiting[-1].start == start:
            opened.append(waiting.pop())
        opened = [mark for mark in opened if mark.end > start]
        yield _stretch(document, start, end, tuple(opened))


def _walk(value: Json, path: Path) -> Iterator[tuple[Path, Json]]:
    yield path, value
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _walk(child, (*path, step))


def _stretch(document: str, start: int, end: int, marks: tuple[Mark, ...]) -> Stretch:
    if len(document) <= _SHOWN_WHOLE or end - start <= 3 * _CONTEXT:
        return Stretch(start, end, marks, document[start:end])
    is_all = not marks and (start, end) == (0, len(document))
    head = start + (_SHOWN_WHOLE // 3 if is_all else _CONTEXT if start or marks else 0)
    tail = end - (_CONTEXT if end < len(document) or marks else 0)
    head = max(document.rfind(" ", max(start, head - 20), head), 0) or head
    tail = document.find(" ", tail, min(end, tail + 20)) + 1 or tail
    return Stretch(start, end, marks, document[start:head], tail - head, document[tail:end])
