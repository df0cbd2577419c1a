"""MathML, written on one line as people type it: 1/2, x^2, (a+b)/c."""

from __future__ import annotations

import re
from collections.abc import Mapping

from structgen.documents.formats.html.seams import MARGIN

_LAYOUTS = {
    "mfrac": f"{MARGIN}{{}}/{{}}",
    "msup": "{}^{}",
    "msub": "{}_{}",
    "msubsup": "{}_{}^{}",
    "munder": "{}_{}",
    "munderover": "{}_{}^{}",
    "mroot": "{}^(1/{})",
}
_BETWEEN = {"mtable": "; ", "mtr": ", ", "mlabeledtr": ", "}
_ONE_TERM = re.compile(r"[-+−]?(?:[\d.,]+|[^\W\d_]+)|\W|\([^()]*\)")
_OPERATOR = "[-+−=<>≤≥±×·/]"
# Invisible operators, and room beside visible ones.
_NEEDLESS = re.compile(f"[\u2061-\u2064]|{MARGIN}(?={_OPERATOR})|(?<={_OPERATOR}){MARGIN}")


def formula(tag: str, attributes: Mapping[str, str], parts: list[str]) -> str:
    """An element's text, from the texts of its children."""
    layout = _LAYOUTS.get(tag, "")
    if layout and layout.count("{}") == len(parts):
        return layout.format(*map(_term, parts)) + MARGIN
    if tag == "mfenced":
        between = attributes.get("separators", ",").strip()[:1]
        return attributes.get("open", "(") + between.join(parts) + attributes.get("close", ")")
    text = _NEEDLESS.sub("", _BETWEEN.get(tag, "").join(parts))
    if tag == "msqrt":
        return f"√{_term(text)}{MARGIN}"
    return f" {text} " if tag in ("mtext", "mspace", "mtable") else text


def _term(text: str) -> str:
    text = text.strip(f"{MARGIN} ")
    return text if _ONE_TERM.fullmatch(text) else f"({text})"
