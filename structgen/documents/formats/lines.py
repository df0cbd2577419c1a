"""How HTML, Word and PDF all spell a table row, a tick box and a link as plain text."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from structgen.documents.document import Document
from structgen.documents.tables import Range, Row, Table

CELL_BREAK = " | "
STRUCK = "~~"  # on both sides of text that is crossed out
MOST_COLUMNS_SPANNED = 64  # a merged cell is followed by at most this many empty ones

# Controls, soft hyphens and zero-width spaces. Zero-width joiners stay, as some scripts need them.
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\xad\u200b\ufeff]")
_NO_BREAK_SPACES = re.compile("[\xa0\u202f]")
_BLANK_LINES = re.compile("\n{3,}")


class TableRow(str):
    """A line that must stay a line of its own, even inside another table's cell."""

    cells: tuple[Range | None, ...]  # within the line
    place: RowPlace | None


class RowPlace(NamedTuple):
    table: object  # anything that the rows of one table share
    is_header: bool = False
    merged: Collection[int] = ()  # the columns that go on with the cell above


def row_lines(cells: Sequence[list[str]], place: RowPlace | None = None) -> list[str]:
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
    if not own:
        return below
    row = TableRow(CELL_BREAK.join(own).lstrip())
    ranges, start = [], 0 if own[0] else -1
    for text in own:
        ranges.append((start, start + len(text)) if text else None)
        start += len(text) + len(CELL_BREAK)
    row.cells, row.place = tuple(ranges), place
    return [row, *below]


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


def starts_of(lines: Iterable[str], text: str) -> Iterator[int]:
    """Where each line's first word stands in `text`, which begins with `joined(lines)`."""
    at = 0
    for line in lines:
        start = None
        for part in map(str.strip, line.split("\n")):
            at = text.index(part, at) + len(part)
            start = at - len(part) if start is None else start
        yield start or 0


def tables_of(
    lines: Sequence[str], text: str, number_locale: str | None = None
) -> tuple[Table, ...]:
    """The tables whose rows are among `lines`, as ranges of their joined `text`."""
    tables: dict[object, list[Row]] = defaultdict(list)
    for line, start in zip(lines, starts_of(lines, text), strict=True):
        if isinstance(line, TableRow) and (place := line.place):
            rows = tables[place.table]
            row = Row(0, len(line), line.cells, place.is_header).moved(start.__add__)
            if place.merged and rows:
                own, above = dict(enumerate(row.cells)), dict(enumerate(rows[-1].cells))
                own |= {at: own.get(at) or above.get(at) for at in place.merged}
                row = row._replace(cells=tuple(map(own.get, range(max(own) + 1))))
            rows.append(row)
    return tuple(Table.of(text, rows, number_locale=number_locale) for rows in tables.values())


def with_parts(whole: Document, parts: Iterable[Document]) -> Document:
    """Adds the tables and pages of those `parts` that went into its text, in this order."""
    tables, printed, at = list(whole.tables or ()), list(whole.printed), 0
    for part in parts:
        body = part.text.strip()
        if (part.tables or part.printed) and (start := whole.text.find(body, at)) >= 0:
            offset, at = start - part.text.index(body), start + len(body)
            tables += (table.shifted(offset) for table in part.tables or ())
            printed += (page.shifted(offset, part.source) for page in part.printed)
    return replace(whole, tables=tuple(tables), printed=tuple(printed))
