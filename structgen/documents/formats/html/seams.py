"""What stands between two pieces of text that the markup, but no space, keeps apart.

That depends on both sides. So the places are marked with control characters, which a page's text
never has by then, and settled when the line is complete.
"""

from __future__ import annotations

import re
from collections.abc import Callable

RAISED, LOWERED, LEVEL = "\x01", "\x02", "\x03"  # before a superscript, a subscript, and after both
MARGIN, BOX = "\x04", "\x05"  # on both sides of text with room around it, and of a box of its own
FLOAT = "\x06"  # on both sides of a box that text flows around

_MARK = re.compile("[\x01-\x06]")
_EDGE = f"[{MARGIN}{BOX}]"
_SMALL = "[a-zß-öø-ÿа-я]"
_RULES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (rf"\A ?{FLOAT}([^\W\d_]){FLOAT}(?={_SMALL})", r"\1"),  # a paragraph's large initial
    (FLOAT, BOX),
    (f"[{RAISED}{LOWERED}]{LEVEL}", ""),
    (f"{_EDGE}{{2,}}", lambda edges: max(edges[0])),
    (f"{_EDGE}(?=[{RAISED}{LOWERED}])|(?<=[{RAISED}{LOWERED}]){_EDGE}", ""),
    # A fraction, perhaps after a whole number.
    (rf"{RAISED}(\d++){LEVEL}{_EDGE}? ?[/⁄∕] ?{LOWERED}?(\d++)", rf"{MARGIN}\1/\2"),
    # Or 10 with a raised 2 would read as 102, and with a raised -3 as a range.
    (rf"(?<=\d){RAISED}(?=\d|[nxk]{LEVEL})|(?<=[\w)]){RAISED}(?=[-+−–] ?\d)", "^"),
    (rf"(?<=\d){LEVEL}?{LOWERED}(?=\d)", "_"),
    (rf"(?<=\d){LEVEL}(?=\d)", BOX),
    (f"[{RAISED}{LOWERED}{LEVEL}]", ""),
    (f"{_EDGE}{{2,}}", lambda edges: max(edges[0])),
    # An animated heading has a box for each letter.
    (rf"(?<={BOX})[^\W\d_](?:{BOX}{_SMALL}(?={BOX})){{2,}}", lambda word: word[0].replace(BOX, "")),
    # Punctuation stays with its word, and the parts of a price stay together.
    (rf"(?<=[(\[$€£¥₹]){_EDGE}|{_EDGE}(?=[.,;:!?)\]%])", ""),
    (rf"{MARGIN}(?=[-'’][^\W\d])", ""),
    # With a space, "Suite 12" and "400 Main St" would have the number 12 400.
    (rf"(?<=\d){BOX}(?=\d{{3}}(?!\d))", "\n"),
    (rf"(?<=\S){_EDGE}(?=\S)", " "),
    (_EDGE, ""),
]
_COMPILED = [(re.compile(pattern), replacement) for pattern, replacement in _RULES]


def settled(line: str) -> str:
    if _MARK.search(line):
        for pattern, replacement in _COMPILED:
            line = pattern.sub(replacement, line)
    return line
