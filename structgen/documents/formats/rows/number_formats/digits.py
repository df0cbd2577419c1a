"""A number that is not negative, written into one section of a format."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext
from fractions import Fraction
from itertools import takewhile

from structgen.documents.formats.rows.number_formats.sections import Part

# Wide enough for any float in any format. Spreadsheets round a half away from zero.
_EXACT = Context(prec=10_000, rounding=ROUND_HALF_UP)
_SECONDS = {"h": 3600, "m": 60, "s": 1}


def general(number: Decimal) -> str:
    """With all its digits: how many of them a sheet shows depends on the column's width."""
    is_plain = number.as_tuple().exponent == 0 or -10 < number.adjusted() < 16
    return format(number, "f" if is_plain else "E")


def spelt(number: Decimal, parts: Sequence[Part]) -> str:
    kinds = [kind for kind, _ in parts]
    with localcontext(_EXACT):
        number *= 100 ** kinds.count("percent")
        if "general" in kinds:
            return "".join(general(number) if kind == "general" else text for kind, text in parts)
        if "elapsed" in kinds:
            return _duration(number, parts)
        if "digit" not in kinds:
            return _literal(parts)
        if "over" in kinds:
            return _fraction(number, parts, kinds.index("over"))
        if "exponent" in kinds:
            return _scientific(number, parts, kinds.index("exponent"))
        return _decimal(number, parts)


def _decimal(number: Decimal, parts: Sequence[Part]) -> str:
    kept: list[Part] = []
    is_grouped = False
    for index, part in enumerate(parts):
        if part.kind != "comma" or not kept or kept[-1].kind != "digit":
            kept.append(part)
        elif _places(_before_point(parts[index:])):
            is_grouped = True
        else:
            number /= 1000  # a comma after the last digit counts in thousands
    before = _before_point(kept)
    after = kept[len(before) + 1 :]
    whole, _, decimals = f"{number:.{_places(after)}f}".partition(".")
    needed = "".join(text for kind, text in after if kind == "digit").rfind("0") + 1
    decimals = decimals.rstrip("0").ljust(needed, "0")
    digits = iter(decimals)
    rest = "".join(next(digits, "") if kind == "digit" else text for kind, text in after)
    return _whole(whole, before, is_grouped) + "." * bool(decimals) + rest


def _whole(digits: str, parts: Sequence[Part], is_grouped: bool = False) -> str:
    """Places are filled from the right, and the first takes all the digits that are left."""
    places = "".join(text for kind, text in parts if kind == "digit")
    left = list(digits.lstrip("0").zfill(len(places.lstrip("#?"))))
    if is_grouped:
        left[-4::-3] = [f"{digit}," for digit in left[-4::-3]]
    if not places:
        return _literal(parts) + "".join(left)
    left[:0] = [""] * (len(places) - len(left))
    first = len(left) - len(places) + 1
    shares = iter(["".join(left[:first]), *left[first:]])
    return "".join(next(shares) if kind == "digit" else text for kind, text in parts)


def _scientific(number: Decimal, parts: Sequence[Part], at: int) -> str:
    width = _places(_before_point(parts[:at]))
    decimals, step = _places(parts[:at]) - width, max(width, 1)
    power = number.adjusted() // step * step if number else 0
    if Decimal(f"{number.scaleb(-power):.{decimals}f}") >= 10**step:  # 9.99 is rounded to 10.0
        power += step
    letter, sign = parts[at].text[0], parts[at].text[1]
    sign = "-" if power < 0 else sign.strip("-")
    exponent = _whole(str(abs(power)), parts[at + 1 :]) or "0"
    return f"{_decimal(number.scaleb(-power), parts[:at])}{letter}{sign}{exponent}"


def _fraction(number: Decimal, parts: Sequence[Part], at: int) -> str:
    start = at - len(list(takewhile(lambda part: part.kind == "digit", reversed(parts[:at]))))
    before, after, below = parts[:start], _literal(parts[at + 1 :]), parts[at].text.strip("/ ")
    if below.isdigit():
        top, bottom = int(f"{number * int(below):.0f}"), int(below)
    else:
        top, bottom = Fraction(number).limit_denominator(10 ** len(below) - 1).as_integer_ratio()
    if not _places(before):
        return f"{_literal(before)}{top}/{bottom}{after}"
    whole, top = divmod(top, bottom)
    if top:
        return f"{_decimal(Decimal(whole), before)}{top}/{bottom}{after}"
    text = _decimal(Decimal(whole), before).rstrip()
    return f"{text}{'' if whole or text.endswith('0') else 0}{after}"


def _duration(days: Decimal, parts: Sequence[Part]) -> str:
    whole, _, decimals = f"{days * 86400:.{_places(parts)}f}".partition(".")
    digits, pieces = iter(decimals), []
    for kind, text in parts:
        if kind in ("elapsed", "clock"):
            count = int(whole) // _SECONDS[text[0].lower()]
            text = str(count if kind == "elapsed" else count % 60).zfill(len(text))
        pieces.append(next(digits) if kind == "digit" else text)
    return "".join(pieces)


def _before_point(parts: Sequence[Part]) -> list[Part]:
    return list(takewhile(lambda part: part.kind != "point", parts))


def _places(parts: Sequence[Part]) -> int:
    return sum(kind == "digit" for kind, _ in parts)


def _literal(parts: Sequence[Part]) -> str:
    return "".join(text for kind, text in parts if kind != "digit")
