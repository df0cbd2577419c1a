"""The one reading of each number in digits: its marks, its sign and its scale."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal

from structgen.extraction.evidence.spans import numbers
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.evidence.spans.locales import currencies, scales, scales_of
from structgen.extraction.evidence.spans.place import Place, Statement

_CURRENCY = re.compile(r"[$€£¥￥₹₩₺₽₪]|(?<![^\W\d])[^\W\d_]{2,3}(?![^\W\d])")
_NEAR = len(" EUR ")
_LAST_GROUP = re.compile(r"(?<= )[1-9]\d\d[.,]\d+\Z")
_IN_ROW_BEFORE = re.compile(r"(?:\d |\+)\Z")
_IN_ROW_AFTER = re.compile(r" (?:\S )?\d")
_IN_LIST_BEFORE, _IN_LIST_AFTER = re.compile(r"\w,\Z"), re.compile(r",\w")
_GOES_ON = re.compile(r"\. (?:[$€£¥]|[A-Z]{3}\b|Euro|[a-z])")  # the dot of "Mio." ends no sentence
_LABELLED = re.compile(r"(?:\A|[:\t\n|]) *\Z")
_IN_PROSE_BEFORE = re.compile(r"\w \Z")
_IN_PROSE_AFTER = re.compile(r"[,.;]| [a-zß-ÿ]")


def amounts(
    text: str, parts: Mapping[int, tuple[int, Place]], conventions: Conventions, *, scaled: bool
) -> Iterator[Statement]:
    """`parts` are the numbers in dates and times."""
    for run in numbers.digit_runs(text, parts):
        start, end = run.span()
        if not run["digits"] or run["exponent"] or numbers.is_in_code(text, start):
            continue
        is_money = has_currency(text, start, end)
        if " " in run[0] and _may_be_cells(text, run, is_money):
            if (last := _LAST_GROUP.search(text, start, end)) is None:
                continue
            start = last.start()
        if "," in run[0] and not is_money and _may_be_list(text, run, conventions):
            continue
        if (reading := _value(text[start:end], conventions, is_money)) is None:
            continue
        value, is_ambiguous = reading
        if scaled and (scale := _scale(text, run, conventions, is_money)):
            factor, end = scale
            value = (value * factor).normalize()
        yield _signed(text, Statement(start, end, "number", f"{value:f}", is_ambiguous))


def has_currency(text: str, start: int, end: int) -> bool:
    return bool(_currency(text, start - _NEAR, start) or _currency(text, end, end + _NEAR))


def _currency(text: str, start: int, end: int) -> str:
    found = (each[0] for each in _CURRENCY.finditer(text, max(start, 0), end))
    return next((each for each in found if len(each) == 1 or each in currencies()), "")


def _before(pattern: re.Pattern[str], text: str, start: int) -> re.Match[str] | None:
    return pattern.search(text, max(0, start - 10), start)


def _may_be_cells(text: str, run: re.Match[str], is_money: bool) -> bool:
    """Whether "2 150.00" may be a quantity and a price, or "555 123" a part of a phone number."""
    if " 0" in run[0] and not run[0].replace(" ", "").isdecimal():
        return False
    if _before(_IN_ROW_BEFORE, text, run.start()) or _IN_ROW_AFTER.match(text, run.end()):
        return True
    # Those who write a decimal point seldom put spaces between thousands.
    return "." in run[0] and not (is_money or _before(_LABELLED, text, run.start()))


def _may_be_list(text: str, run: re.Match[str], conventions: Conventions) -> bool:
    """As in "pages 3,5", or in a line of CSV."""
    if _before(_IN_LIST_BEFORE, text, run.start()) or _IN_LIST_AFTER.match(text, run.end()):
        return True
    return numbers.parse(run[0], ".") is None and conventions.shown_mark == "."


def _value(digits: str, conventions: Conventions, is_money: bool) -> tuple[Decimal, bool] | None:
    """And whether it is a guess."""
    by_point, by_comma = numbers.parse(digits, "."), numbers.parse(digits, ",")
    if by_point is None or by_comma is None or by_point == by_comma:
        only = by_comma if by_point is None else by_point
        return None if only is None else (only, False)
    small, large = sorted((by_point, by_comma))
    if (mark := conventions.decimal_mark) is None:
        # Whoever writes "1,250" in English means more than a thousand. "1.250" may be either.
        is_large = "," in digits or is_money or digits.endswith("000")
        return large if is_large else small, "." in digits
    if mark not in digits:
        return large, False
    is_guess = conventions.mark_is_guessed
    return large if is_guess and is_money else small, is_guess


def _scale(
    text: str, run: re.Match[str], conventions: Conventions, is_money: bool
) -> tuple[int, int] | None:
    """The factor of a word such as "million" after the number, and where that word ends."""
    if scale := numbers.SCALE.match(text, run.end()):
        factor = numbers.FACTORS.get((scale["short"] or scale["long"]).lower())
        # "5m" may be a length, and "4K" a screen.
        return (factor, scale.end()) if factor and (is_money or scale["long"]) else None
    word = numbers.NEXT_WORD.match(text, run.end())
    if word is None or (name := word[1].lower()) not in scales():
        return None
    sizes = scales_of(conventions.locale).get(name) if conventions.locale else None
    if sizes is None and (is_money or not run[0].isdecimal()):  # not the "2 bin" of "2 bin liners"
        sizes = scales()[name]
    end = word.end() + bool(_GOES_ON.match(text, word.end()))
    return (min(sizes), end) if sizes and len(sizes) == 1 else None


def _signed(text: str, amount: Statement) -> Statement:
    start, end = amount.start, amount.end
    is_ambiguous = amount.is_ambiguous
    if minus := numbers.minus_before(text, start):
        start = minus.start()
    elif minus := numbers.MINUS_AFTER.match(text, end):
        end = minus.end()
    elif brackets := numbers.money_brackets(text, start, end):
        start, end = brackets
        if _before(_IN_PROSE_BEFORE, text, start) and _IN_PROSE_AFTER.match(text, end):
            if _currency(text, start, end):  # an aside: "the fee (£250.00) is due"
                return amount
            is_ambiguous = True
    else:
        return amount
    currency = _currency(text, start, end)
    return Statement(start, end, "number", f"-{amount.plain}", is_ambiguous, currency)
