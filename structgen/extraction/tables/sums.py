"""The running sums of a table's items, and whether a line restates one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from structgen.extraction.tables.arithmetic import agree, column_sum, last_place, number_at
from structgen.extraction.tables.bodies import Body
from structgen.extraction.tables.listings import Line

_MOST_SUMS = 4
_NEARLY_ALL = 0.7
_PERCENT = re.compile(r"(\d+(?:[.,]\d+)?) ?%|% ?(\d+)")


class Sums:
    def __init__(self, body: Body) -> None:
        self._amounts = body.amounts
        self._with_decimals = {at: _share_with_decimals(body, at) for at in body.numbers}
        # A sum of quantities would equal some number by chance.
        likeliest = (body.amounts, *body.numbers[-1:])
        money = (at for at in body.numbers if at in likeliest or self._with_decimals[at] > 0.5)
        self.columns = sorted(money, key=lambda at: (at != body.amounts, -at))[:_MOST_SUMS]
        self._whole = dict.fromkeys(self.columns, Decimal())
        self._section = dict(self._whole)

    @property
    def has_decimals(self) -> bool:
        return any(map(last_place, self._whole.values()))

    def looks_odd(self, line: Line) -> bool:
        """Whether it has a whole number among amounts with decimals, as a page's footer may."""
        if self._amounts is None or not (number := number_at(line, self._amounts)):
            return False
        return self._with_decimals[self._amounts] > _NEARLY_ALL and not last_place(number)

    def add(self, line: Line) -> None:
        for at in self.columns:
            self._whole[at] += number_at(line, at) or 0
            self._section[at] += number_at(line, at) or 0

    def end_section(self) -> None:
        self._section = dict.fromkeys(self.columns, Decimal())

    def restates(self, line: Line, plus: Sequence[Line] = ()) -> bool:
        """Whether it states the sum of all the items so far, or of those since the last total."""
        known = (*self._whole.items(), *self._section.items())
        return _states(line, (total + column_sum(plus, at) for at, total in known))

    def sums_up(self, line: Line, rows: Sequence[Line]) -> bool:
        return _states(line, (column_sum(rows, at) for at in self.columns))

    def is_share(self, line: Line) -> bool:
        """Whether it names a percentage, and states that much of the sum, as a tax does."""
        found = (_PERCENT.search(cell.raw) for cell in line.own_cells)
        rates = [Decimal((each[1] or each[2]).replace(",", ".")) for each in found if each]
        shares = (total * rate / 100 for total in self._whole.values() for rate in rates)
        return any(
            abs(abs(each) - share) < (last_place(each) or 1)
            for share in shares
            for each in line.numbers[-1:]
            if share
        )


def _states(line: Line, totals: Iterable[Decimal]) -> bool:
    stated = [cell.number for cell in line.own_cells if cell.number is not None] or line.numbers
    return any(agree(each, total) for total in totals if total for each in stated)


def _share_with_decimals(body: Body, column: int) -> float:
    numbers = list(filter(None, (number_at(line, column) for line in body.listing.lines)))
    return sum(bool(last_place(each)) for each in numbers) / max(len(numbers), 1)
