"""Which of a text's amounts is its total. Its words and its arithmetic tell, in any language."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal

from structgen.extraction.evidence.spans.amounts import has_currency
from structgen.extraction.evidence.spans.glossary import Meaning, meaning
from structgen.extraction.evidence.spans.place import Statement

_OF_A_TOTAL = frozenset(("total", "amount", "price", "gross"))
_OF_A_PART = frozenset(("sub", "subtotal", "line", "row", "page"))
_MOST_PARTS = 4  # such as the net amount, a discount, the delivery and a tax
_LONGEST_LABEL = 60


def names_the_total(field: str) -> bool:
    name = meaning(field)
    is_whole = name.is_plain and name.words.isdisjoint(_OF_A_PART)
    return is_whole and "total" in name.concepts and name.concepts <= _OF_A_TOTAL


def total_of(text: str, amounts: Sequence[Statement], field: str) -> dict[Statement, int]:
    """The last that is called a total or adds up those before it; or else a last and largest.

    With it comes the number of those signs that it shows.
    """
    money = [a for a in amounts if "." in a.plain or has_currency(text, a.start, a.end)]
    values = [Decimal(each.plain) for each in money]
    totals = {}
    for at, (amount, value) in enumerate(zip(money, values, strict=True)):
        sums = (sum(values[at - count : at]) for count in range(2, min(at, _MOST_PARTS) + 1))
        if value and (signs := (value in sums) + ("total" in label_of(text, amount).concepts)):
            totals[amount] = signs
    if not totals:
        is_largest = len(values) > 2 and abs(values[-1]) > max(map(abs, values[:-1]))
        return {money[-1]: 1} if is_largest else {}
    # What is left after a payment is smaller than the total, and goes by another name.
    *_, last = totals
    named = [each for each in totals if label_of(text, each).words == meaning(field).words]
    best = max([last, *named[-1:]], key=lambda each: abs(Decimal(each.plain)))
    return {best: totals[best]}


def label_of(text: str, amount: Statement) -> Meaning:
    """What its line says before it."""
    return meaning(text[max(amount.start - _LONGEST_LABEL, 0) : amount.start].rpartition("\n")[2])
