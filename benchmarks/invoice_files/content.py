"""What an invoice says and how it is laid out, drawn at random."""

import datetime
import random
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from babel.dates import format_date
from babel.numbers import format_currency, format_decimal, format_percent, get_currency_precision

from benchmarks.invoice_files.languages import Language

POSITION, CODE, DESCRIPTION, QUANTITY, PRICE, RATE, AMOUNT = range(7)
_COLUMNS = (
    (DESCRIPTION, QUANTITY, PRICE, AMOUNT),
    (QUANTITY, DESCRIPTION, PRICE, AMOUNT),
    (DESCRIPTION, PRICE, QUANTITY, AMOUNT),
    (POSITION, DESCRIPTION, QUANTITY, PRICE, AMOUNT),
    (CODE, DESCRIPTION, QUANTITY, PRICE, RATE, AMOUNT),
    (POSITION, CODE, DESCRIPTION, QUANTITY, PRICE, AMOUNT, RATE),
    (DESCRIPTION, QUANTITY, AMOUNT),
    (DESCRIPTION, AMOUNT),
)
_FIRMS = ("Northwind", "Halcyon", "Lumo", "Verdana Works", "Atlas & Co", "Kestrel")


class Row(NamedTuple):
    cells: list[str]  # one alone spans the table
    amount: Decimal | None = None  # None for a heading


@dataclass(frozen=True)
class Invoice:
    seller: str
    title: str
    facts: list[list[str]]  # a small table above the items
    columns: tuple[int, ...]
    header: list[str] | None
    rows: list[Row]
    totals: list[tuple[str, str]]
    total: Decimal
    carried: str
    terms: str
    language: Language
    has_signs: bool
    totals_place: str  # "spanning", "beside", "first", "apart" or "lines"

    @property
    def amounts(self) -> list[Decimal]:
        return [row.amount for row in self.rows if row.amount is not None]

    def money(self, amount: Decimal) -> str:
        return _money(amount, self.language, self.has_signs)

    def total_rows(self) -> list[list[str]]:
        """As rows of the items' table, if they stand in it."""
        if self.totals_place in ("apart", "lines"):
            return []
        rows, at = [], self.columns.index(AMOUNT)
        for label, amount in self.totals:
            rows.append(cells := [""] * len(self.columns))
            cells[at - 1 if self.totals_place == "beside" else 0], cells[at] = label, amount
        return rows


def _money(amount: Decimal, language: Language, has_sign: bool) -> str:
    if has_sign:
        return format_currency(amount, language.currency, locale=language.locale)
    pattern = "#,##0.00" if get_currency_precision(language.currency) else "#,##0"
    return format_decimal(amount, pattern, locale=language.locale)


def make_invoice(dice: random.Random, language: Language, count: int) -> Invoice:
    def pick(choices: str) -> str:
        return dice.choice(choices.split("|"))

    def money(amount: Decimal) -> str:
        return _money(amount, language, has_signs)

    locale, columns, has_signs = language.locale, dice.choice(_COLUMNS), dice.random() < 0.5
    headings = [pick(each) for each in language.headings.split(";")]
    subtotal_word, tax_word, total_word, carried, delivery, discount = map(
        pick, language.totals.split(";")
    )
    cent = Decimal(1).scaleb(-get_currency_precision(language.currency))
    rate = Decimal(dice.choice((7, 10, 19, 20, 21))) / 100
    percent = format_percent(rate, locale=locale)
    has_sections, has_round_prices = dice.random() < 0.15, dice.random() < 0.25

    rows: list[Row] = []

    def add(description: str, quantity: Decimal | None, price: Decimal) -> None:
        amount = (price * (quantity or 1)).quantize(cent)
        cells = {
            POSITION: str(1 + sum(row.amount is not None for row in rows)),
            CODE: dice.choice((f"A-{dice.randrange(100, 999)}", str(dice.randrange(10**4, 10**5)))),
            DESCRIPTION: description,
            QUANTITY: "" if quantity is None else format_decimal(quantity, locale=locale),
            PRICE: "" if quantity is None else money(price),
            RATE: percent,
            AMOUNT: money(amount),
        }
        rows.append(Row([cells[at] for at in columns], amount))

    for index in range(count):
        if has_sections and index % 3 == 0:
            rows.append(Row([f"{dice.choice(_FIRMS)} {dice.choice('ABCD')}"]))
        price = dice.randrange(2, 60) * 500 if has_round_prices else int(10 ** dice.uniform(2, 5.3))
        quantity = Decimal(dice.choice(("1", "1", "1", "2", "2", "3", "5", "12", "40", "1.5")))
        detail = f" {language.detail}" if dice.random() < 0.25 else ""
        add(pick(language.goods) + detail, quantity, price * cent)
    if dice.random() < 0.15:
        add(discount, None, -dice.randrange(100, 200) * cent)
    if dice.random() < 0.2:
        add(delivery, None, dice.randrange(300, 2000) * cent)

    net = sum((row.amount or 0 for row in rows), Decimal())
    tax = (net * rate).quantize(cent)
    totals = [(subtotal_word, net), (f"{tax_word} {percent}", tax), (total_word, net + tax)]
    totals = dice.choice((totals, totals, totals, totals[1:], [(total_word, net)]))
    day = datetime.date(2026, 1, 1) + datetime.timedelta(dice.randrange(365))
    number = f"{day.year}-{dice.randrange(1000):04}"
    seller, buyer = dice.sample(_FIRMS, 2)
    return Invoice(
        seller=seller,
        title=f"{language.title} {number}",
        facts=[
            [
                f"{language.customer}:",
                buyer,
                format_date(day, dice.choice(("short", "long")), locale),
            ],
            ["", f"{dice.randrange(1, 99)} Park Road", f"+44 20 7946 0{dice.randrange(100, 999)}"],
        ],
        columns=columns,
        header=[headings[at] for at in columns] if dice.random() < 0.9 else None,
        rows=rows,
        totals=[(label, money(amount)) for label, amount in totals],
        total=totals[-1][1],
        carried=carried,
        terms=language.terms,
        language=language,
        has_signs=has_signs,
        totals_place=dice.choice(("spanning", "beside", "first", "apart", "lines")),
    )
