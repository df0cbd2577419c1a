"""`--explain`: the document with each field's evidence marked, and a legend."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from rich.console import Console
from rich.table import Table
from rich.text import Text

from structgen.cli.messages import printable
from structgen.cli.tables import brief, line, table
from structgen.extraction.result import Result
from structgen.schemas.partial import Path, to_pointer
from structgen.schemas.shape import Json

_COLOURS = ("cyan", "yellow", "magenta", "green", "bright_blue", "bright_red")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SHOWN_WHOLE = 1500  # characters; a longer document is shown around its evidence only
_CONTEXT = 80


class _Mark(NamedTuple):
    """One stretch of evidence. Fields with the same span share it."""

    start: int
    end: int
    number: int
    colour: str


def explain(result: Result[Any], console: Console) -> None:
    """Brackets and numbers tie the text to the legend, so it reads without colour too."""
    values = {} if result.status == "failed" else dict(_values(json.loads(result.text), ()))
    marks = _marks(result, values)
    parts: list[Text | Table] = [
        _heading(result),
        _document(result.document.text, list(marks.values()), console.encoding.startswith("utf")),
    ]
    if result.fields:
        parts += [Text(), _legend(result, values, marks)]
    if result.error:
        parts.append(line(result.error, "yellow"))
    with console.capture() as captured:
        for part in (*parts, Text()):
            console.print(part)
    # A terminal in a legacy encoding gets escapes for what it cannot show, not a crash.
    text = captured.get().encode(console.encoding, "backslashreplace").decode(console.encoding)
    console.file.write(text)
    console.file.flush()


def _values(value: Json, path: Path) -> Iterator[tuple[str, tuple[Path, Json]]]:
    yield to_pointer(path), (path, value)
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _values(child, (*path, step))


def _marks(
    result: Result[Any], values: dict[str, tuple[Path, Json]]
) -> dict[tuple[int, int], _Mark]:
    """Numbered in the legend's order. A field has one colour in all the items of a list."""
    marks: dict[tuple[int, int], _Mark] = {}
    colours: dict[Path, str] = {}
    for pointer, evidence in result.fields.items():
        if evidence.span is not None and evidence.span not in marks:
            path = values[pointer][0] if pointer in values else (pointer,)
            field = tuple(step for step in path if isinstance(step, str))
            colour = colours.setdefault(field, _COLOURS[len(colours) % len(_COLOURS)])
            marks[evidence.span] = _Mark(*evidence.span, len(marks) + 1, colour)
    return marks


def _heading(result: Result[Any]) -> Text:
    names = dict.fromkeys(str(n) for n in (result.document.source, result.id) if n is not None)
    return line(f"{', '.join(names) or 'Document'}: {result.status}", "bold")


def _document(document: str, marks: list[_Mark], is_unicode: bool) -> Text:
    def label(mark: _Mark) -> str:
        return str(mark.number).translate(_RAISED) if is_unicode else f"({mark.number})"

    waiting = sorted(marks, key=lambda mark: (mark.start, -mark.end), reverse=True)
    edges = sorted({0, len(document), *(edge for mark in marks for edge in mark[:2])})
    opened: list[_Mark] = []
    text = Text()
    for start, end in pairwise(edges):
        while waiting and waiting[-1].start == start:
            mark = waiting.pop()
            # Brackets that cross do not pair up by eye, so this one is numbered at both ends.
            crosses = any(other.end < mark.end for other in opened)
            text.append(f"{label(mark) if crosses else ''}[", mark.colour)
            opened.append(mark)
        style = f"bold underline {opened[-1].colour}" if opened else ""
        text.append_text(_stretch(document, start, end, style))
        for mark in reversed(opened):
            if mark.end == end:
                text.append(f"]{label(mark)}", mark.colour)
        opened = [mark for mark in opened if mark.end > end]
    text.rstrip()
    return text


def _stretch(document: str, start: int, end: int, style: str) -> Text:
    """The text between two edges of evidence, with its middle left out if the document is long."""

    def shown(piece: str) -> tuple[str, str]:
        return printable(piece.replace("\r\n", "\n").replace("\f", "\n")), style

    if len(document) <= _SHOWN_WHOLE or end - start <= 3 * _CONTEXT:
        return Text.assemble(shown(document[start:end]))
    is_all = not style and (start, end) == (0, len(document))
    head = start + (_SHOWN_WHOLE // 3 if is_all else _CONTEXT if start or style else 0)
    tail = end - (_CONTEXT if end < len(document) or style else 0)
    head = max(document.rfind(" ", max(start, head - 20), head), 0) or head
    tail = document.find(" ", tail, min(end, tail + 20)) + 1 or tail
    note = f"... {tail - head:,} characters left out ..."
    return Text.assemble(
        shown(document[start:head]),
        "\n" if head else "",
        (note, "dim italic"),
        "\n",
        shown(document[tail:end]),
    )


def _legend(
    result: Result[Any], values: dict[str, tuple[Path, Json]], marks: dict[tuple[int, int], _Mark]
) -> Table:
    any_cut = any(evidence.cut for evidence in result.fields.values())
    legend = table(["#", "Field", "Value"], ["Confidence", *["Cut"] * any_cut])
    legend.columns[0].no_wrap = True
    for pointer, evidence in result.fields.items():
        mark = marks[evidence.span] if evidence.span else None
        colour = mark.colour if mark else "dim"
        legend.add_row(
            Text(str(mark.number) if mark else "-", colour),
            line(pointer or "(value)", colour),
            Text(brief(values[pointer][1]) if pointer in values else ""),
            "-" if evidence.confidence is None else f"{evidence.confidence:.2f}",
            *[Text("cut" if evidence.cut else "", "yellow")] * any_cut,
        )
    return legend
