"""Which lines of a listing are its items, and which are totals or notes.

A total restates the sum of the items above it, or is named as one. What follows it is no item,
unless it is as full as the items are or has a sum of its own. In the end, a sum that the document
states clears the doubts.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import accumulate, islice

from structgen.documents import Document
from structgen.extraction.tables.arithmetic import agree, column_sum, last_place, number_at
from structgen.extraction.tables.bodies import LINES_AROUND, Body, stated_near
from structgen.extraction.tables.cells import CellReader
from structgen.extraction.tables.listings import MARGINS, Line, Listing, loose_lines
from structgen.extraction.tables.sums import Sums

_TOTALS_BLOCK = 6  # the most lines that follow the last item: subtotal, taxes, delivery and so on
_USUAL_CHARGES = 2  # between two totals; more may be items
_TELLING_DIGITS = 3  # a sum with fewer may equal the next item by chance
_OF_TAXES = frozenset(("tax", "net", "gross"))
_OF_TOTALS = _OF_TAXES | {"total", "carry", "amount", "rate", "price"}


def body_of(listing: Listing, document: Document, reader: CellReader) -> Body:
    return _Sorter(Body.unsorted(listing), document, reader).sorted()


class _Sorter:
    def __init__(self, body: Body, document: Document, reader: CellReader) -> None:
        self._body, self._document, self._reader = body, document, reader
        self._sums = Sums(body)
        filled = [len(line.own_cells) for line in body.listing.lines if self._has_values(line)]
        self._is_of_values = 2 * len(filled) > len(body.listing.lines) or bool(body.product)
        filled = filled or [len(line.own_cells) for line in body.listing.lines]
        # How many cells make a row plainly an item.
        self._full = Counter(n for n in filled if n + 1 >= max(filled)).most_common(1)[0][0]
        self._pending: list[Line] = []  # after a total: items, or what is added to it
        self._strays: list[Line] = []  # loose lines with an amount
        self._notes: list[Line] = []
        self._totals: list[Line] = []
        self._last_carried: Line | None = None
        self._is_closed = False
        self._is_apart = False

    def sorted(self) -> Body:
        lines = list(self._lines())
        valued = [line for line in lines if self._has_values(line)]
        places = {line: index for index, line in enumerate(valued, 1)}
        for line in lines:
            self._is_apart |= line.is_apart
            if self._is_preamble(line):
                self._notes.append(line)
            elif place := places.get(line):
                self._sort_valued(line, valued[place : place + _TOTALS_BLOCK + 1])
            elif not (line.is_loose or self._is_closed):
                self._sort_wordy(line)
        self._end_pending(are_items=False)
        if self._body.items:
            self._conclude()
        return self._body

    def _lines(self) -> Iterator[Line]:
        """The rows, and the text between and just after them, where a row may have gone astray."""
        listing, reader = self._body.listing, self._reader
        known = sorted(listing.lines + listing.repeated_headers, key=lambda line: line.start)
        rows = set(listing.lines)
        for line, below in zip(known, [*known[1:], None], strict=True):
            yield from [line] if line in rows else ()
            end = min(below.start if below else len(reader.text), line.end + MARGINS)
            yield from islice(loose_lines(reader, line.end, end), None if below else LINES_AROUND)

    def _has_values(self, line: Line) -> bool:
        if not line.is_loose:
            return bool(line.value_columns - {self._body.label})
        (cell,) = line.own_cells
        is_row = any(map(last_place, line.numbers)) or "%" in cell.raw or "|" in cell.raw
        is_footer = is_row and self._reader.text.count(cell.raw) > 1
        return bool(self._sums.columns and line.numbers) and is_row and not is_footer

    def _is_preamble(self, line: Line) -> bool:
        """With no header, only its amount shows where the list begins."""
        body = self._body
        is_early = not (body.items or body.listing.header or line.is_loose)
        return is_early and body.amounts is not None and number_at(line, body.amounts) is None

    def _is_full(self, line: Line) -> bool:
        is_full = not line.is_loose and len(line.own_cells) >= self._full
        return is_full and not self._sums.looks_odd(line)

    def _sort_wordy(self, line: Line) -> None:
        words = len(line.own_cells)
        if _is_plainly(line, _OF_TOTALS) and "total" in line.named.concepts:
            self._notes.append(line)
        elif words > 1 or not self._body.numbers:
            self._take(line, is_sure=words > 1 and not self._is_of_values)
        else:
            self._notes.append(line)

    def _sort_valued(self, line: Line, later: Sequence[Line]) -> None:
        body = self._body
        multiplies = body.product is not None and body.product.holds(line)
        is_named = _is_plainly(line, _OF_TOTALS) and "total" in line.named.concepts
        if multiplies and not is_named and (body.label in line.cells or not self._restates(line)):
            self._take(line)
        elif self._is_total(line, later):
            self._close(line, later)
        elif line.is_loose:
            is_amount = any(map(last_place, line.numbers)) or not self._sums.has_decimals
            self._strays += [line] if is_amount and not self._is_closed else []
        elif self._is_closed and not (self._is_full(line) and len(line.value_columns) > 1):
            self._pending.append(line)
        else:
            has_amount = body.amounts is None or body.amounts in line.cells
            is_among_items = bool(body.items) and any(map(self._is_full, later))
            is_sure = self._is_full(line) or (has_amount and is_among_items)
            may_be_sum = is_named or (len(body.items) > 1 and self._restates(line))
            self._take(line, is_sure=is_sure and not (may_be_sum or self._sums.looks_odd(line)))

    def _restates(self, line: Line, *plus: Line) -> bool:
        return self._sums.restates(line, [*self._pending, *plus])

    def _is_total(self, line: Line, later: Sequence[Line]) -> bool:
        body, concepts, is_full = self._body, line.named.concepts, self._is_full(line)
        in_tail = self._is_closed or not any(map(self._is_like_an_item, later))
        if _is_plainly(line, _OF_TOTALS):
            if "total" in concepts and (in_tail or not is_full or not body.items):
                return True
            # "Transport" and "Report" carry a sum only if they restate it.
            if (concepts & _OF_TAXES and in_tail) or ("carry" in concepts and not body.items):
                return bool(body.items) or len(line.named.words) > 1
        if not body.items:
            return False
        over_numbers = line.cells.keys() - line.value_columns & {*body.numbers}
        is_aside = bool(over_numbers) and body.label not in line.cells
        if in_tail and not is_full and (is_aside or concepts & {"total", "tax"}):
            return True
        if self._restates(line):
            return bool(concepts & {"total", "carry"}) or self._is_a_sum(line, later)
        # Where items have two cells, the last total looks like one of them.
        is_late = in_tail or (self._full < 3 and len(later) < 3)
        return is_late and self._sums.is_share(line) and (not is_full or self._full < 3)

    def _is_a_sum(self, line: Line, later: Sequence[Line]) -> bool:
        """For a line that equals the sum: whether it does so by more than chance."""
        if self._is_closed or (later and self._sums.is_share(later[0])):
            return True
        if any(self._restates(each, line) and not self._restates(each) for each in later):
            return False
        digits = max(len(each.normalize().as_tuple().digits) for each in line.numbers)
        is_placed = len(later) <= _TOTALS_BLOCK or self._turns_page(line, later[0])
        is_telling = len(self._body.items) > 1 and digits >= _TELLING_DIGITS and is_placed
        return is_telling or not self._is_full(line)

    def _is_like_an_item(self, line: Line) -> bool:
        is_named = _is_plainly(line, _OF_TOTALS) or "%" in line.named.words
        return self._is_full(line) and not is_named

    def _turns_page(self, line: Line, below: Line) -> bool:
        return self._document.page_at(line.start) != self._document.page_at(below.start)

    def _close(self, line: Line, later: Sequence[Line]) -> None:
        is_section = len(self._pending) > 1 or "total" in line.named.concepts
        self._end_pending(are_items=is_section and self._sums.sums_up(line, self._pending))
        last = (self._totals or [line])[-1]
        is_repeated = self._turns_page(last, line) and last.numbers[-1:] == line.numbers[-1:]
        is_carried = "carry" in line.named.concepts or (is_repeated and bool(later))
        self._totals.append(line)
        self._last_carried = line if is_carried else self._last_carried
        self._sums.end_section()
        self._is_closed = bool(self._body.items) and not is_carried

    def _end_pending(self, *, are_items: bool) -> None:
        pending, self._pending = self._pending, []
        if are_items or len(pending) > _TOTALS_BLOCK:
            for line in pending:
                self._take(line)
        else:
            self._totals += pending
            self._body.left_out += pending if len(pending) > _USUAL_CHARGES else []

    def _take(self, line: Line, *, is_sure: bool = True) -> None:
        self._end_pending(are_items=True)
        body = self._body
        self._is_apart |= self._is_closed and not self._turns_page(body.items[-1], line)
        if self._is_apart or not is_sure:
            body.doubtful.add(line)
        self._adopt_label(line)
        body.items.append(line)
        self._sums.add(line)
        self._is_closed = False

    def _adopt_label(self, line: Line) -> None:
        """A description whose numbers stand on the line below it."""
        label, note = self._body.label, (self._notes or [line])[-1]
        is_above = note is not line and not self._reader.text[note.end : line.start].strip()
        if label is not None and label not in line.cells and is_above and label in note.cells:
            line.cells[label], line.start = note.cells[label], note.start
            self._notes.pop()

    def _conclude(self) -> None:
        body, items = self._body, self._body.items
        sure = [line for line in items if line not in body.doubtful or self._is_full(line)]
        with_strays = sorted(items + self._strays, key=lambda line: line.start)
        for rows in (items, sure, with_strays):
            stated = (at for at in self._sums.columns if rows and self._is_stated(rows, at))
            if (column := next(stated, None)) is not None:
                body.items, body.summed = rows, column
                break
        first, last = body.items[0], body.items[-1]
        among = [line for line in self._totals if first.start < line.start < last.start]
        spans_pages = self._turns_page(first, last)
        body.carried = [line for line in among if spans_pages or "carry" in line.named.concepts]
        if (carried := self._last_carried) and carried.start > last.start:  # but carried where?
            body.left_out += [line for line in self._strays if line.start > carried.start]
        if body.summed is None:
            notes = [note for note in self._notes if note.start < last.start or not self._totals]
            body.left_out += self._strays + notes
            if product := body.product:
                whole = (line for line in body.items if line.cells.keys() >= {*product})
                body.doubtful.update(line for line in whole if not product.holds(line))
            return
        # A sum vouches for no row without an amount, nor for a tax that only the last total has.
        after = self._after(last)
        may_be_tax = len(last.cells) < 3 and len(after) == 1 and not after[0].named.concepts
        body.doubtful &= {
            line
            for line in body.items
            if body.summed not in line.value_columns or (may_be_tax and line is last)
        }

    def _after(self, item: Line) -> list[Line]:
        totals = (line for line in self._totals if line.start > item.start and line.numbers)
        return [line for line in totals if "carry" not in line.named.concepts]

    def _is_stated(self, rows: Sequence[Line], column: int) -> bool:
        """Their sum as it is, or with the taxes and charges that follow them."""
        loose = sum((line.numbers[-1] for line in rows if line.is_loose), Decimal())
        after = self._after(rows[-1])
        totals = list(
            accumulate(
                (line.numbers[-1] for line in after), initial=column_sum(rows, column) + loose
            )
        )
        if not totals[0]:
            return False
        in_rows = zip(after, totals, strict=False)
        if any(
            agree(n, total) for line, total in in_rows if not line.is_loose for n in line.numbers
        ):
            return True
        return any(stated_near(self._reader, rows, total) for total in totals[:_TOTALS_BLOCK])


def _is_plainly(line: Line, concepts: frozenset[str]) -> bool:
    """Whether its words are all of these: "Total due" is, and "Total Care shampoo" is not."""
    named = line.named
    return named.is_plain and bool(named.concepts) and named.concepts <= concepts
