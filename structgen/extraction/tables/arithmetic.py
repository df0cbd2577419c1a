"""What a table's numbers say of its columns, in any language."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import permutations
from typing import NamedTuple

from structgen.extraction.tables.listings import Line

_CENT = Decimal("0.01")
_ROWS_TRIED = 30
_ROWS_TRIED_FIRST = 4
_MOST_COLUMNS_TRIED = 10  # the last ones


class Product(NamedTuple):
    """Three columns, of which the first two multiply to the third."""

    quantity: int
    price: int
    amount: int

    def holds(self, line: Line) -> bool:
        quantity, price, amount = (number_at(line, at) for at in self)
        if quantity is None or price is None or amount is None:
            return False
        rates = (cell.number for cell in line.cells.values() if cell.is_percent)
        shares = [Decimal(1), *(1 - abs(rate or Decimal()) / 100 for rate in rates)]
        # Either factor may be rounded too.
        moved = max(abs(quantity) * last_place(price), abs(price) * last_place(quantity)) / 2
        slack = last_place(amount) + min(moved, abs(amount) / 500)
        return any(abs(abs(quantity * price * share) - abs(amount)) <= slack for share in shares)


def number_at(line: Line, column: int) -> Decimal | None:
    return cell.number if (cell := line.cells.get(column)) else None


def last_place(number: Decimal) -> Decimal:
    """How far rounding may have moved it. A whole number is taken as exact."""
    return _CENT if int(number.as_tuple().exponent) < 0 else Decimal()


def agree(stated: Decimal, worked_out: Decimal) -> bool:
    apart = abs(stated - worked_out)
    return apart <= _CENT and apart <= max(last_place(stated), last_place(worked_out))


def column_sum(lines: Iterable[Line], column: int) -> Decimal:
    return sum(filter(None, (number_at(line, column) for line in lines)), Decimal())


def number_columns(lines: Sequence[Line]) -> list[int]:
    """Those that hold mostly numbers, other than percentages and the rows' own numbers."""
    votes: Counter[int] = Counter()
    fullest = max((len(line.value_columns) for line in lines), default=0)
    rows = [line for line in lines if 2 * len(line.value_columns) > fullest]
    for line in rows:
        for at, cell in line.cells.items():
            votes[at] += 1 if cell.number is not None and not cell.is_percent else -1
    found = sorted(at for at, lead in votes.items() if lead > 0)
    return found[1:] if len(found) > 1 and _counts_rows(rows, found[0]) else found


def _counts_rows(lines: Sequence[Line], column: int) -> bool:
    numbers = [number for line in lines if (number := number_at(line, column)) is not None]
    return len(numbers) > 3 and numbers == list(range(1, len(numbers) + 1))


def product_of(lines: Sequence[Line], columns: Sequence[int]) -> Product | None:
    columns = columns[-_MOST_COLUMNS_TRIED:]
    rows = [line for line in lines if len(line.value_columns) > 2][:_ROWS_TRIED]

    def merit(product: Product) -> tuple[int, ...]:
        held = [line for line in rows if product.holds(line) and number_at(line, product.amount)]
        # A price has a currency or decimals, so it is the longer. Where all else is equal, the
        # quantity comes first, and the amount last.
        lead = sum(
            len(r.cells[product.price].raw) - len(r.cells[product.quantity].raw) for r in held
        )
        is_money = sum(_looks(r, product.price) == _looks(r, product.amount) for r in held)
        is_money -= sum(_looks(r, product.quantity) == _looks(r, product.amount) for r in held)
        ordered = product.amount > max(product.price, product.quantity)
        return len(held), ordered, is_money, lead > 0, -product.amount, product.price, product[0]

    every = (Product(*each) for each in permutations(columns, 3))
    likely = (each for each in every if any(map(each.holds, rows[:_ROWS_TRIED_FIRST])))
    best = max(likely, key=merit, default=None)
    return best if best is not None and 2 * merit(best)[0] >= max(len(rows), 1) else None


def _looks(line: Line, column: int) -> tuple[str, bool]:
    """Its currency or unit, and whether it has decimals."""
    cell = line.cells[column]
    unit = "".join(mark for mark in cell.raw if not mark.isdigit() and mark not in " .,'-()")
    return unit, bool(last_place(cell.number or Decimal()))
