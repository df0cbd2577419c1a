"""A result as a notebook shows it: the document with its evidence marked, beside the fields.

Notebooks strip scripts and style sheets from output, and tell it nothing of their theme. So styles
are inline, text keeps the notebook's colour, and every tint is translucent.
"""

from __future__ import annotations

import html
import json
import re
from collections import defaultdict

from structgen.documents import Document
from structgen.extraction.evidence import Evidence
from structgen.extraction.views.highlights import Mark, Stretch, Values, marks_by_span, stretches

_VALUE_SHOWN = 300
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff]")

_RULE = "1px solid rgba(128,128,128,.3)"
_PANE = "min-width:0;max-height:32em;overflow:auto;overflow-wrap:anywhere"
_CELL = f"padding:.25em .5em;text-align:start;vertical-align:top;border:0;border-bottom:{_RULE}"
_QUIET = "opacity:.7"
# One yellow for all fields. It is see-through, so that it suits a light notebook and a dark one.
_MARK = "padding:0;border-radius:2px;background:#f0c1304d;box-shadow:0 1px #c19512;color:inherit"


def result_html(
    document: Document, status: str, error: str | None, fields: dict[str, Evidence], values: Values
) -> str:
    panes = _document(document, fields, marks_by_span(fields, values)) + _fields(fields, values)
    remarks = filter(None, (error, *document.not_read))
    notes = "".join(f'<div dir="auto">{_text(remark)}</div>' for remark in remarks)
    # Without these classes, MathJax would take the text between two prices for a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="display:grid;gap:.6em;padding:.8em 1em;'
        f'border:{_RULE};border-radius:8px;line-height:1.6;white-space:normal">'
        f'{_heading(document, status)}{notes}<div style="display:flex;flex-wrap:wrap;gap:.8em 2em;'
        f'align-items:flex-start;min-width:0">{panes}</div></div>'
    )


def _heading(document: Document, status: str) -> str:
    names = dict.fromkeys(str(n) for n in (document.source, document.id) if n is not None)
    hue = {"ok": 135, "truncated": 40, "failed": 0}[status]
    named = ", ".join(f"<bdi>{_text(name)}</bdi>" for name in names) or "Document"
    return f"<div><b>{named}</b> {_tag(status, hue)}</div>"


def _document(
    document: Document, fields: dict[str, Evidence], marks: dict[tuple[int, int], Mark]
) -> str:
    if not document.text:
        return ""
    names = defaultdict(list)
    for pointer, evidence in fields.items():
        if evidence.span is not None:
            names[marks[evidence.span]].append(pointer or "(value)")
    text = "".join(_stretch(s, names) for s in stretches(document.text, marks.values()))
    return (
        f'<div dir="auto" style="flex:1 1 20em;{_PANE};white-space:pre-wrap;'
        f'unicode-bidi:plaintext;text-align:start">{text}</div>'
    )


def _stretch(stretch: Stretch, names: dict[Mark, list[str]]) -> str:
    """Marks nest within a stretch, so spans that cross each other need no crossing tags."""

    def marked(piece: str) -> str:
        shown = _text(piece)
        for mark in reversed(stretch.marks if piece else ()):
            title = _text(", ".join(names[mark]))
            shown = f'<mark title="{title}" style="{_MARK}">{shown}</mark>'
        return shown

    if not stretch.left_out:
        return marked(stretch.head)
    note = f"… {stretch.left_out:,} characters left out …"
    gap = f'<i dir="ltr" style="display:block;{_QUIET}">{note}</i>'
    return marked(stretch.head) + gap + marked(stretch.tail)


def _fields(fields: dict[str, Evidence], values: Values) -> str:
    rows = []
    for pointer, evidence in fields.items():
        value = json.dumps(values[pointer][1], ensure_ascii=False) if pointer in values else ""
        value = _text(value if len(value) <= _VALUE_SHOWN else f"{value[:_VALUE_SHOWN]}…")
        look = _MARK if evidence.span else ""
        steps = _text(pointer or "(value)").replace("/", "<wbr>/").removeprefix("<wbr>")
        name = f"<bdi>{steps}</bdi>"
        rows.append(_row("td", name, f'<bdi style="{look}">{value}</bdi>', _certainty(evidence)))
    if not rows:
        return ""
    return (
        f'<div style="flex:1 1 24em;{_PANE}"><table style="width:100%;margin:0;table-layout:auto;'
        'border-collapse:collapse;color:inherit;font-size:inherit">'
        f"{_row('th', 'Field', 'Value', 'Confidence')}{''.join(rows)}</table></div>"
    )


def _row(tag: str, name: str, value: str, certainty: str) -> str:
    return (
        f'<tr style="background:none"><{tag} style="{_CELL};overflow-wrap:normal">{name}</{tag}>'
        f'<{tag} style="{_CELL};min-width:8em">{value}</{tag}>'
        f'<{tag} style="{_CELL};white-space:nowrap">{certainty}</{tag}></tr>'
    )


def _certainty(evidence: Evidence) -> str:
    parts = ["-" if evidence.confidence is None else f"{evidence.confidence:.2f}"]
    if evidence.doubt is not None:
        parts.append(_tag(evidence.doubt, 40))
    if evidence.page is not None:
        parts.append(f'<span style="{_QUIET}">page {evidence.page:d}</span>')
    return " ".join(parts)


def _tag(word: str, hue: int) -> str:
    look = f"padding:.05em .6em;border-radius:1em;background:hsla({hue},75%,50%,.25)"
    return f'<span style="{look}">{word}</span>'


def _text(text: str) -> str:
    return html.escape(_UNPRINTABLE.sub("\ufffd", text.replace("\f", "\n")))
