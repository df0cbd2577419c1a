"""How an element's style sets its text apart from the text beside it."""

from __future__ import annotations

from collections.abc import Mapping

from structgen.documents.formats.html.seams import BOX, FLOAT, LEVEL, LOWERED, MARGIN, RAISED
from structgen.documents.formats.html.styles import SIDES

LINE = "\n"

_BLOCKS = ("block", "flex", "grid", "flow-root", "list-item", "table", "-webkit-box")
_REPLACED = ("img", "svg", "video", "audio", "canvas", "object", "meter", "progress")
_SHIFTS = {"sup": RAISED, "super": RAISED, "sub": LOWERED}


def edge(tag: str, style: Mapping[str, str], parent: Mapping[str, str]) -> str:
    """`LINE`, a mark of `seams` or nothing: what stands before and after an inline element."""
    if not (style or parent or "-" in tag or tag in _REPLACED):
        return ""
    display, around = style.get("display", ""), parent.get("display", "")
    is_column = parent.get("flex-direction", "").startswith("column")
    if around.endswith("flex"):
        return LINE if is_column else BOX
    if display.startswith(_BLOCKS) or around.endswith("grid"):
        return LINE
    if style.get("float", "none") != "none":
        return FLOAT
    if (
        # What only a style sheet hides is read, as it is often a tab that a click would show.
        display.startswith(("inline-", "none"))
        or style.get("position") in ("absolute", "fixed")
        or tag in _REPLACED
        or ("-" in tag and ":" not in tag and not display)  # a script gives it its style
    ):
        return BOX
    return MARGIN if "content" in style or any(map(style.get, SIDES)) else ""


def shift(tag: str, style: Mapping[str, str]) -> tuple[str, str]:
    """The marks around a superscript or a subscript."""
    mark = _SHIFTS.get(tag) or _SHIFTS.get(style.get("vertical-align", ""))
    return (mark, LEVEL) if mark else ("", "")
