"""A listing's rows once they are sorted, and what its columns hold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice

from structgen.extraction.tables.arithmetic import (
    Product,
    agree,
    last_place,
    number_columns,
    product_of,
)
from structgen.extraction.tables.cells import CellReader
from structgen.extraction.tables.listings import MARGINS, Line, Listing, loose_lines

LINES_AROUND = 15
_LEAST_TELLING = 100  # a smaller whole number stands anywhere by chance


@dataclass(eq=False)
class Body:
    listing: Listing
    numbers: list[int]  # its columns of numbers
    product: Product | None
    label: int | None  # the column with the most words
    items: list[Line] = field(default_factory=list)
    carried: list[Line] = field(default_factory=list)  # totals that only bridge a page break
    doubtful: set[Line] = field(default_factory=set)  # items that may be none
    left_out: list[Line] = field(default_factory=list)  # lines that may be items
    summed: int | None = None  # the column whose sum the document states, if any

    @classmethod
    def unsorted(cls, listing: Listing) -> Body:
        numbers = number_columns(rows := listing.lines)
        return cls(listing, numbers, product_of(rows, numbers), _label_column(rows))

    @property
    def amounts(self) -> int | None:
        """The column that is likeliest to be summed."""
        if self.summed is not None:
            return self.summed
        return self.product.amount if self.product else next(reversed(self.numbers), None)


def stated_near(reader: CellReader, items: Sequence[Line], total: Decimal) -> bool:
    """Whether a line shortly after or before the `items` states `total`, and not to carry it."""
    if not last_place(total) and abs(total) < _LEAST_TELLING:
        return False
    start, end = items[0].start, items[-1].end
    after = islice(loose_lines(reader, end, end + 2 * MARGINS), 3 * LINES_AROUND)
    before = list(loose_lines(reader, max(start - MARGINS, 0), start))[-LINES_AROUND:]
    return any(
        any(agree(each, total) for each in line.numbers) and "carry" not in line.named.concepts
        for line in (*after, *before)
    )


def _label_column(rows: Sequence[Line]) -> int | None:
    fullest = max(len(line.cells) for line in rows)
    letters: Counter[int] = Counter()
    for line in rows:
        for at, cell in line.cells.items() if 3 * len(line.cells) > 2 * fullest else ():
            # A value's letters are mostly those of its unit.
            letters[at] += sum(map(str.isalpha, cell.text)) // (4 if cell.is_value else 1)
    return max(+letters, key=letters.__getitem__, default=None)
