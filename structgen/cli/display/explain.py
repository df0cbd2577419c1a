"""`--explain`: the document with each field's evidence marked, and a legend."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from structgen.cli.display.messages import printable
from structgen.cli.display.tables import brief, line, table
from structgen.extraction.result import Result, written_values
from structgen.extraction.views.highlights import Mark, Stretch, Values, marks_by_span, stretches

_COLOURS = ("cyan", "yellow", "magenta", "green", "bright_blue", "bright_red")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def explain(result: Result[Any], console: Console) -> None:
    """Brackets and numbers tie the text to the legend, so it reads without colour too."""
    values = written_values(result)
    marks = marks_by_span(result.fields, values)
    parts: list[Text | Table] = [
        _heading(result),
        _document(result.document.text, marks.values(), console.encoding.startswith("utf")),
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


def _heading(result: Result[Any]) -> Text:
    names = dict.fromkeys(str(n) for n in (result.document.source, result.id) if n is not None)
    return line(f"{', '.join(names) or 'Document'}: {result.status}", "bold")


def _colour(mark: Mark) -> str:
    return _COLOURS[mark.colour % len(_COLOURS)]


def _document(document: str, marks: Iterable[Mark], is_unicode: bool) -> Text:
    def label(mark: Mark) -> str:
        return str(mark.number).translate(_RAISED) if is_unicode else f"({mark.number})"

    text = Text()
    for stretch in stretches(document, marks):
        for depth, mark in enumerate(stretch.marks):
            if mark.start == stretch.start:
                # Brackets that cross do not pair up by eye, so this one is numbered at both ends.
                crosses = any(other.end < mark.end for other in stretch.marks[:depth])
                text.append(f"{label(mark) if crosses else ''}[", _colour(mark))
        text.append_text(_stretch(stretch))
        for mark in reversed(stretch.marks):
            if mark.end == stretch.end:
                text.append(f"]{label(mark)}", _colour(mark))
    text.rstrip()
    return text


def _stretch(stretch: Stretch) -> Text:
    style = f"bold underline {_colour(stretch.marks[-1])}" if stretch.marks else ""

    def shown(piece: str) -> tuple[str, str]:
        return printable(piece.replace("\r\n", "\n").replace("\f", "\n")), style

    if not stretch.left_out:
        return Text.assemble(shown(stretch.head))
    return Text.assemble(
        shown(stretch.head),
        "\n" if stretch.start or stretch.head else "",
        (f"... {stretch.left_out:,} characters left out ...", "dim italic"),
        "\n",
        shown(stretch.tail),
    )


def _legend(result: Result[Any], values: Values, marks: dict[tuple[int, int], Mark]) -> Table:
    any_doubt = result.needs_review
    legend = table(["#", "Field", "Value"], ["Confidence", *["Doubt"] * any_doubt])
    legend.columns[0].no_wrap = True
    for pointer, evidence in result.fields.items():
        mark = marks[evidence.span] if evidence.span else None
        colour = _colour(mark) if mark else "dim"
        legend.add_row(
            Text(str(mark.number) if mark else "-", colour),
            line(pointer or "(value)", colour),
            Text(brief(values[pointer][1]) if pointer in values else ""),
            "-" if evidence.confidence is None else f"{evidence.confidence:.2f}",
            *[Text(evidence.doubt or "", "yellow")] * any_doubt,
        )
    return legend
