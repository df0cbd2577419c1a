"""How HTML, Word and PDF all spell a table row, a tick box and a link as plain text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

CELL_BREAK = " | "
STRUCK = "~~"  # on both sides of text that is crossed out
MOST_COLUMNS_SPANNED = 64  # a merged cell is followed by at most this many empty ones

# Controls, soft hyphens and zero-width spaces. Zero-width joiners stay, as some scripts need them.
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\xad\u200b\ufeff]")
_NO_BREAK_SPACES = re.compile("[\xa0\u202f]")
_BLANK_LINES = re.compile("\n{3,}")


class TableRow(str):
    """A line that must stay a line of its own, even inside another table's cell."""


def row_lines(cells: Sequence[list[str]]) -> list[str]:
    """A row as one line, from the lines of its cells. The rows of a nested table follow it."""
    filled = [cell for cell in cells if any(cell)]
    if len(filled) == 1 and (len(cells) == 1 or any(isinstance(x, TableRow) for x in filled[0])):
        return filled[0]  # a table used only for layout, as is common in e-mails
    own, below = [], []
    for cell in cells:
        nested = [index for index, line in enumerate(cell) if isinstance(line, TableRow)]
        end = nested[0] if len(nested) > 1 else len(cell)
        own.append(" ".join(" ".join(cell[:end]).split()))
        below += cell[end:]
    while own and not own[-1]:
        own.pop()
    return [TableRow(CELL_BREAK.join(own).lstrip()), *below] if own else below


def tick_box(ticked: bool) -> str:
    return "[x]" if ticked else "[ ]"


def link_lines(links: Iterable[tuple[str, str]], text: str) -> list[str]:
    """A line for each (label, address) in `links`, unless `text` shows that address already."""
    shown = {word.strip("<>()[].,;:/") for word in text.split()}
    lines = []
    for label, address in links:
        scheme, _, rest = address.strip().partition(":")
        bare = rest.partition("?")[0] if scheme.lower() in ("mailto", "tel") else address.strip()
        if shown.isdisjoint((bare.strip("/"), rest.strip("/"))) and bare != label.strip():
            lines.append(f"[Link: {' '.join([*label.split(), bare])}]")
    return list(dict.fromkeys(lines))


def visible(text: str) -> str:
    return _NO_BREAK_SPACES.sub(" ", _INVISIBLE.sub("", text))


def joined(lines: Iterable[str]) -> str:
    """The lines as one text, with each run of empty lines reduced to one."""
    return _BLANK_LINES.sub("\n\n", "\n".join(line.rstrip() for line in lines)).strip("\n")
