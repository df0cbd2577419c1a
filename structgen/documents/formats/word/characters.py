"""The elements of a run that stand for characters."""

from __future__ import annotations

import re

from structgen.documents.formats.lines import tick_box, visible
from structgen.documents.formats.numerals import whole_number
from structgen.documents.formats.word.package import Element, attribute, child, is_on, setting

_FIXED = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_SYMBOL_FONT = dict(
    zip(
        b"abgdezhqiklmnxoprstufcywDSW\xa3\xb3\xb1\xb4\xb8\xb9\xbb\xb0\xb7\xae\xd2\xd3\xd4-+=<>",
        "αβγδεζηθικλμνξοπρστυφχψωΔΣΩ≤≥±×÷≠≈°•→®©™-+=<>",
        strict=True,
    )
)
_SYMBOLS = {
    "Symbol": _SYMBOL_FONT,
    "Wingdings": dict(zip(b"\x6f\x71\x72\xa8\x78\xfd\xfe\xfb\xfc\xe0", "☐☐☐☐☒☒☑✗✓→", strict=True)),
    "Wingdings 2": dict(zip(b"\xa3\x2a\x4f\x50\x52\x53\x54", "☐☐✗✓☑☒☒", strict=True)),
}


def characters(name: str, element: Element) -> str | None:
    """None if the element is of another kind."""
    match name:
        case "t":
            return visible(element.text or "").replace("\n", " ")
        case "sym":
            code = re.fullmatch("[0-9a-fA-F]{2,4}", attribute(element, "char") or "")
            font = _SYMBOLS.get(attribute(element, "font") or "", {})
            return font.get(int(code[0][-2:], 16) if code else 0, "\ufffd")
        case "checkBox":
            state = "default" if child(element, "checked") is None else "checked"
            return tick_box(is_on(element, state))
        case "ddList":
            entries = [attribute(each, "val") for each in element.iterchildren("{*}listEntry")]
            return dict(enumerate(entries)).get(whole_number(setting(element, "result"), 0)) or ""
        case "textpath":  # a watermark, or WordArt
            return attribute(element, "string") or ""
    return _FIXED.get(name)
