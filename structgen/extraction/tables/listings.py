"""A document's tables become listings: a header, and the rows that stand under it.

One table may hold several, as a layout table or a sheet does. One may go on in a later table.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import TypeAlias

from structgen.documents import Document
from structgen.documents.tables import Range, Row, Table
from structgen.extraction.evidence.spans.glossary import Meaning, meaning
from structgen.extraction.tables.cells import Cell, CellReader

IsHeading: TypeAlias = Callable[[str], bool]

MARGINS = 1500  # characters: the most that a page's footer and the next one's header take
_LINE = re.compile(r"\S(?:.*\S)?")
_LETTER = re.compile(r"[^\W\d_]")
_ROWS_COMPARED = 3


@dataclass(eq=False)
class Line:
    start: int
    end: int
    cells: dict[int, Cell]  # by column, without the blank ones
    is_header: bool = False
    is_loose: bool = False  # it is no row of the table, and its one cell is in no column
    is_apart: bool = False  # it begins another table, which may not belong to the list

    @property
    def span(self) -> Range:
        return self.start, self.end

    @property
    def own_cells(self) -> list[Cell]:
        """Without a second place of the same cell."""
        return list({cell.span: cell for cell in self.cells.values()}.values())

    @property
    def value_columns(self) -> set[int]:
        return {at for at, cell in self.cells.items() if cell.is_value}

    @property
    def numbers(self) -> list[Decimal]:
        """All that it states, even among words."""
        return [Decimal(n.plain) for cell in self.own_cells for n in cell.statements("number")]

    @property
    def named(self) -> Meaning:
        return meaning(" ".join(cell.text for cell in self.own_cells if not cell.is_value))


@dataclass(eq=False)
class Listing:
    header: list[Line] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    repeated_headers: list[Line] = field(default_factory=list)

    @cached_property
    def headings(self) -> dict[int, str]:
        columns = sorted({at for line in self.header for at in line.cells})
        return {
            at: " ".join(_heading(line, at) for line in self.header if at in line.cells)
            for at in columns
        }

    @property
    def start(self) -> int:
        return (self.header or self.lines)[0].start


def _heading(line: Line, column: int) -> str:
    """Headings that have run together are parted, if each column then gets a word."""
    cell = line.cells[column]
    columns = [at for at, each in line.cells.items() if each.span == cell.span]
    words = cell.text.split(" | " if " | " in cell.text else None)
    if len(columns) == 1:
        return cell.text
    return words[columns.index(column)] if len(words) == len(columns) else ""


def listings_of(document: Document, reader: CellReader, is_heading: IsHeading) -> list[Listing]:
    found: list[Listing] = []
    for table in document.find_tables():
        lines = [line for line in _lines(table, reader) if not _is_footer(line, document)]
        for part in _parts(lines, is_heading):
            earlier = next((e for e in reversed(found) if _goes_on(e, part, document)), None)
            if earlier is None:
                found.append(part)
            elif part.lines:
                _extend(earlier, part, table, document)
    return [listing for listing in found if listing.lines]


def loose_lines(reader: CellReader, start: int, end: int) -> Iterator[Line]:
    for line in _LINE.finditer(reader.text, start, end):
        yield Line(*line.span(), {-1: reader.cell(line.span())}, is_loose=True)


def _lines(table: Table, reader: CellReader) -> Iterator[Line]:
    """A row that only goes on with the words of the row above becomes part of that."""
    last: Line | None = None
    for row in table.rows:
        cells = ((at, reader.cell(span, table)) for at, span in enumerate(row.cells) if span)
        filled = {at: cell for at, cell in cells if not cell.is_blank}
        line = Line(row.start, row.end, filled, row.is_header)
        if last is not None and _wraps(last, line, row, reader.text):
            for at, cell in filled.items():
                if not (above := last.cells.get(at)) or not above.is_value:
                    last.cells[at] = above.wrapped(cell) if above else cell
            last.end = line.end
        elif filled:
            yield from [last] if last else ()
            last = line
    yield from [last] if last else ()


def _is_footer(line: Line, document: Document) -> bool:
    """The last line of a page, whose only value is that page's number."""
    page = document.page_at(line.start)
    if page is None or [c.number for c in line.own_cells if c.is_value] != [page]:
        return False
    end = document.pages[page] if page < len(document.pages) else len(document.text)
    return not document.text[line.end : end].strip()


def _wraps(above: Line, line: Line, row: Row, text: str) -> bool:
    under_words = line.cells.keys() <= above.cells.keys() - above.value_columns
    if not line.cells or line.is_header or text[above.end : line.start].strip():
        return False
    if row.wraps:
        if line.value_columns:
            return under_words and bool(above.value_columns)
        return len(above.cells) > 1 and not line.cells.keys() <= above.value_columns
    is_sparse = len(line.cells) == 1 < len(above.cells) and bool(above.value_columns)
    starts_small = all(_starts_small(cell) for cell in line.cells.values())
    return is_sparse and under_words and starts_small


def _starts_small(cell: Cell) -> bool:
    return cell.text.split()[0].islower() and cell.text[0].isalpha()


def _parts(lines: list[Line], is_heading: IsHeading) -> Iterator[Listing]:
    part = Listing()
    for index, line in enumerate(lines):
        before = [each for each in part.lines[-_ROWS_COMPARED:] if len(each.cells) > 1]
        after = lines[index + 1 : index + 1 + 2 * _ROWS_COMPARED]
        if part.header and not part.lines:
            goes_on = _goes_on_heading(part.header[-1], line, after, is_heading)
            (part.header if goes_on else part.lines).append(line)
        elif _repeats(part.header, line):
            part.repeated_headers.append(line)
        elif _is_header(line, before, after, is_heading):
            yield from [part] if part.header or part.lines else ()
            part = Listing([line])
        else:
            part.lines.append(line)
    yield from [part] if part.header or part.lines else ()


def _texts(line: Line) -> list[str]:
    return [cell.text.casefold() for cell in line.own_cells]


def _repeats(header: Sequence[Line], line: Line) -> bool:
    return any(_texts(each) == _texts(line) for each in header)


def _goes_on_heading(above: Line, line: Line, after: Sequence[Line], is_heading: IsHeading) -> bool:
    if line.is_header and above.is_header:
        return True
    if line.value_columns or _value_columns(after).isdisjoint(line.cells):
        return False
    is_named = 2 * sum(is_heading(cell.text) for cell in line.cells.values()) >= len(line.cells)
    return is_named or min(line.cells) > min(above.cells) or len(line.cells) > len(above.cells)


def _is_header(
    line: Line, before: Sequence[Line], after: Sequence[Line], is_heading: IsHeading
) -> bool:
    cells = line.own_cells
    if len(cells) < 2:
        return False
    has_numbers = any(cell.is_value and not _LETTER.search(cell.text) for cell in cells)
    if line.is_header:
        return not (has_numbers and before)  # a row of totals is often set as a header
    named = sum(is_heading(cell.text) for cell in cells)
    below = _value_columns(after)
    if named > 1 and not has_numbers and (below or not before) and 2 * named >= len(cells):
        return True
    if named and not before and not below and 2 * named >= len(cells):
        return not line.value_columns
    stands_over = len(below & line.cells.keys())
    if line.value_columns or not stands_over or 2 * stands_over < len(below):
        return False
    # Between rows that are alike, it is one of them, such as "Delivery | free".
    return not any(each.value_columns == below for each in before)


def _value_columns(lines: Sequence[Line]) -> set[int]:
    """Those of the first row that has values in its fullest form."""
    return max((line.value_columns for line in lines), key=len, default=set())


def _goes_on(earlier: Listing, part: Listing, document: Document) -> bool:
    if part.header:
        return _headings(earlier) == _headings(part)
    last = (earlier.lines or earlier.header)[-1]
    if not 0 <= part.start - last.end <= MARGINS:
        return False
    rows = earlier.lines[:_ROWS_COMPARED] or earlier.header
    width, own_width = (max(max(each.cells) for each in lines) for lines in (rows, part.lines))
    values, own = _value_columns(earlier.lines), _value_columns(part.lines)
    if width != own_width or not (own or width > 1):
        return False
    return not earlier.lines or (len(values ^ own) < 2 and max(values or [0]) == max(own or [0]))


def _headings(listing: Listing) -> list[frozenset[str]]:
    return [meaning(text).words for text in listing.headings.values()]


def _move_under(earlier: Listing, part: Listing) -> None:
    """Another page may have a column more, for a label. Its cells join a free neighbour."""
    places = dict(zip(part.headings, earlier.headings, strict=False))
    if all(own == other for own, other in places.items()):
        return
    for line in part.lines:
        moved = {places[at]: cell for at, cell in line.cells.items() if at in places}
        for at in line.cells.keys() - places.keys():
            nearest = sorted(places, key=lambda headed: (abs(headed - at), headed))
            free = (places[each] for each in nearest if places[each] not in moved)
            moved[next(free, max(moved, default=0) + 1)] = line.cells[at]
        line.cells = dict(sorted(moved.items()))


def _extend(earlier: Listing, part: Listing, table: Table, document: Document) -> None:
    if earlier.lines:
        end = earlier.lines[-1].end
        turns_page = document.page_at(end - 1) != document.page_at(part.start)
        part.lines[0].is_apart = not turns_page and table.start > end
    _move_under(earlier, part)
    earlier.repeated_headers += part.header + part.repeated_headers
    earlier.lines = sorted(earlier.lines + part.lines, key=lambda line: line.start)
