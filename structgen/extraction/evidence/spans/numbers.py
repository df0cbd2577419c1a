"""The numbers that a document states in digits, under the conventions of many languages."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import TypeAlias

from structgen.extraction.evidence.spans.locales import currencies, scales
from structgen.extraction.evidence.spans.number_words import SCALES
from structgen.extraction.evidence.spans.place import Place

Reading: TypeAlias = tuple[Decimal, Place]

_VULGAR = "¼½¾⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
_TOKEN = re.compile(
    rf"(?:(?P<whole>\d{{1,3}}) ?)?(?P<vulgar>[{_VULGAR}])"
    r"|(?:(?P<units>\d{1,3})[ -])?(?P<above>\d{1,3})[/⁄](?P<below>\d{1,3})(?![/.,]?\d)"
    r"|(?P<digits>(?:\d{1,3}(?:[ \u00a0\u2009\u202f]\d{3}(?!\d))++|\d++|(?<![\w.)])\.\d++)"
    r"(?:[.,'’٫٬]\d++)*+)(?P<exponent>[eE][-+]?\d{1,3}\b)?"
)
_MARKS = str.maketrans("٫٬’\u00a0\u2009\u202f", ".,''''")
_GROUPED = {
    point: re.compile(
        rf"(\d*|(?!0)\d{{1,3}}(?:[ '{group}]\d{{3}})+|\d\d?(?:{group}\d\d)+{group}\d{{3}})"
        rf"(?:[{point}](\d+))?"
    )
    for point, group in ((".", ","), (",", r"\."))
}
_CENTS = re.compile(r"[.,]\d\d\Z")
_LONGEST = 400  # digits; a longer run is data, not a number

_SIGN = r"[A-Z]{0,2}[$£¥฿￥\u20a0-\u20bf]"
_CURRENCY = rf"(?:{_SIGN}|[A-Z]{{3}}|R[sMp]|kr|zł|Kč)"
_MINUS = re.compile(
    rf"(?:(?<![^\s(\[{{=:;,|~$€£¥₹\u3000-\u9fff])[-−–](?:{_SIGN}[^\S\n]|{_CURRENCY})?"
    r"|−|\b(?i:minus|negative)\s)\Z"
)
_MINUS_AFTER_CODE = re.compile(r"(?<=\b([A-Z]{3}))-(?=[\d'’]+\.\d\d\b)")  # CHF-12.50
_OPENED = re.compile(rf"\((?:{_CURRENCY}[^\S\n]?)?\Z")
_CLOSED = re.compile(rf"(?:\s?{_CURRENCY})?\)")
_RANGE = re.compile(r"\d ?[-–]\Z")
_PREFIX = re.compile(r"(?:\b[^\W\d_]+|(?<=\d)x)\Z")
MINUS_AFTER = re.compile(r"(?<=[.,]\d\d)[-−](?![\w-]| \d)")
NEXT_WORD = re.compile(r"\s?([^\W\d_]+)")
_CODE_PREFIX = re.compile(r"[A-Za-z][-_/]\Z|\d[/:]\Z")
_CHAIN = re.compile(r"(?<=\d-)\d+-\d|\d+-\d+-\d")
_CHAIN_END = re.compile(r"(?:\d-\d+-|\d\.|\d:\d\d[-+]|\d[-+]\d\d:)\Z")  # or of a time
_LIST_MARKER = re.compile(r"^\d\d?[.)] +[^\W\d]", re.M)
_SUFFIX = re.compile(r"[A-Za-z]+\d*")
_ONE_LETTER_UNITS = "ghlmpsxCFLVW"
SCALE = re.compile(
    rf"(?P<short>[kKmMB]|bn|mn)\b|\s?(?P<long>{'|'.join(SCALES)}|bn|[万億亿]|%|per\s?cent)(?![a-z])"
)
FACTORS = SCALES | {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
FACTORS |= {"万": 10**4, "億": 10**8, "亿": 10**8}


class Numbers:
    """A document's numbers, by value, so that a list of many costs no more than one reading."""

    def __init__(
        self,
        document: str,
        parts: Mapping[int, tuple[int, Place]],
        usual_mark: Callable[[], str | None] = lambda: None,
    ) -> None:
        """`parts` are the numbers in dates and times.

        `usual_mark` is asked for the decimal mark, where that matters.
        """
        self._document = document
        tokens = digit_runs(document, parts)
        point = decimal_mark(tokens)
        self._runs = [
            (
                token,
                [
                    *(
                        _read_digits(token, point, usual_mark)
                        if token["digits"]
                        else _read_fraction(token)
                    )
                ],
            )
            for token in tokens
        ]

    def every(self) -> Iterator[Reading]:
        """Those in digits, with none taken apart."""
        return self._read(range(len(self._runs)), ())

    def stating(self, wanted: Collection[Decimal]) -> Iterator[Reading]:
        """Readings among which are all of the `wanted` values. Those decide if "2 150" is one."""
        runs = {at for value in wanted for at in self._may_state.get(value, ())}
        return self._read(sorted(runs), wanted)

    def _read(self, runs: Iterable[int], wanted: Container[Decimal]) -> Iterator[Reading]:
        document = self._document
        for token, readings in map(self._runs.__getitem__, runs):
            if token["digits"] and not any(value in wanted for value, _ in readings):
                readings = readings + _read_apart(document, token, wanted, is_number=bool(readings))
            for value, place in readings:
                yield from _in_context(document, value, place, wanted)

    @cached_property
    def _may_state(self) -> dict[Decimal, set[int]]:
        found = defaultdict(set)
        for index, (token, readings) in enumerate(self._runs):
            for value, place in chain(readings, _every_part(token)):
                for meant, _ in _in_context(self._document, value, place, {value.copy_negate()}):
                    found[meant].add(index)
        return found


def in_dates(parts: Mapping[int, tuple[int, Place]]) -> Iterator[Reading]:
    return ((Decimal(number), place) for number, place in parts.values())


def digit_runs(document: str, parts: Mapping[int, tuple[int, Place]]) -> list[re.Match[str]]:
    """Digits with their marks, and fractions, outside the `parts` of dates and times."""
    rest = list(document)
    for _, place in parts.values():
        rest[place.start : place.end] = "_" * (place.end - place.start)
    return [token for token in _TOKEN.finditer("".join(rest)) if len(token[0]) <= _LONGEST]


def parse(digits: str, point: str) -> Decimal | None:
    if digits.isdecimal():
        return Decimal(digits)
    if (match := _GROUPED[point].fullmatch(digits.translate(_MARKS))) is None:
        return None
    return Decimal(f"0{''.join(filter(str.isdecimal, match[1]))}.{match[2] or ''}")


def decimal_mark(tokens: list[re.Match[str]]) -> str | None:
    """The one that the document uses, if its numbers tell. A stray "1.2" may be a section."""
    seen: Counter[str] = Counter()
    for token in tokens:
        if (digits := token["digits"]) and not digits.isdecimal():
            possible = [point for point in ".," if parse(digits, point) is not None]
            if len(possible) == 1:
                seen[possible[0]] += 2 if _CENTS.search(digits) else 1
    return next((point for point, votes in seen.items() if 3 * votes >= 2 * seen.total()), None)


def _read_digits(
    token: re.Match[str], point: str | None, usual_mark: Callable[[], str | None]
) -> Iterator[Reading]:
    digits = token["digits"]
    by_point, by_comma = parse(digits, "."), parse(digits, ",")
    values = {value: 0.0 for value in (by_point, by_comma) if value is not None}
    if by_point is not None and by_comma is not None and by_point != by_comma:
        # Without a hint, "1,249" is 1249, and "1.249" may be either.
        if point is not None or "," in digits:
            values = {by_comma if point == "," else by_point: 0.0}
        else:
            values = {by_comma: 0.0} if digits.endswith("000") else {by_point: 0.0, by_comma: 1.0}
        if mark := usual_mark():
            values.setdefault(by_comma if mark == "," else by_point, 0.0)
    padded = digits.isdecimal() and digits.startswith("0") and len(digits) > 1
    for value, doubt in values.items():
        scaled = Decimal(f"{value:f}{token['exponent']}") if token["exponent"] else value
        yield scaled, Place(*token.span(), doubt + padded)


def _read_fraction(token: re.Match[str]) -> Iterator[Reading]:
    if token["vulgar"]:
        value = int(token["whole"] or 0) + unicodedata.numeric(token["vulgar"])
    else:
        above, below = int(token["above"]), int(token["below"])
        is_score = below in (5, 10, 20, 100)
        yield Decimal(above), Place(*token.span("above"), 1.0, needs_cue=not is_score)
        if token["units"]:
            yield Decimal(token["units"]), Place(*token.span("units"), 1.0, needs_cue=not is_score)
        if not above < below:
            return
        value = int(token["units"] or 0) + above / below
    for rounded in {value, round(value, 2), round(value, 3)}:
        yield Decimal(repr(rounded)), Place(*token.span())


def _read_apart(
    document: str, token: re.Match[str], wanted: Container[Decimal], *, is_number: bool
) -> list[Reading]:
    """Reads "2 150.00" or "3,5,8" as separate numbers, if those are the values being looked for."""
    digits, (start, end) = token["digits"], token.span("digits")
    if " " in digits:
        mark = " "
    elif "," in digits and (
        not is_number or re.search(r"\w,\Z", document[max(0, start - 2) : start])
    ):
        mark = ","
    else:
        return []
    readings = []
    for cell in digits.split(mark):
        end = start + len(cell)
        value = next((v for point in ".," if (v := parse(cell, point)) in wanted), None)
        if value is not None and not re.match(r"0\d", cell):
            readings.append((value, Place(start, end, 1.0)))
        elif is_number:
            return []
        start = end + 1
    return readings


def _every_part(token: re.Match[str]) -> Iterator[Reading]:
    """All that `_read_apart` might give."""
    digits, start = token["digits"] or "", token.start("digits")
    cells = digits.split(" " if " " in digits else ",")
    for cell in cells if len(cells) > 1 else ():
        for value in {parse(cell, point) for point in ".,"}:
            if value is not None:
                yield value, Place(start, start + len(cell), 1.0)
        start += len(cell) + 1


def _in_context(
    document: str, value: Decimal, place: Place, wanted: Container[Decimal]
) -> Iterator[Reading]:
    """What stands around the digits can change their value, or make them part of a code."""
    start, end = place.start, place.end
    before = max(0, start - 10), start
    if is_in_code(document, start):
        return
    minus = minus_before(document, start)
    if not minus and (
        _CODE_PREFIX.search(document, *before) or _LIST_MARKER.match(document, start)
    ):
        place = place._replace(needs_cue=True, doubt=place.doubt + 1)
    if minus:
        value, place = value.copy_negate(), place._replace(start=minus.start())
    elif _OPENED.search(document, *before) and _CLOSED.match(document, end):
        if money_brackets(document, start, end) or value.copy_negate() in wanted:
            yield value.copy_negate(), place._replace(doubt=2.0)
    elif minus := MINUS_AFTER.match(document, end):
        yield value.copy_negate(), place._replace(end=minus.end(), doubt=2.0)

    if scale := SCALE.match(document, end):
        name = (scale["short"] or scale["long"]).lower()
        factor = FACTORS.get(name, Decimal("0.01"))
        yield value * factor, place._replace(end=scale.end(), doubt=place.doubt + 0.5)
        if name in FACTORS and scale["short"] != "m":
            yield value, place._replace(role=name)  # for a field such as `revenue_millions`
            return
    elif word := NEXT_WORD.match(document, end):
        for size in scales().get(word[1].lower(), ()):
            yield value * size, place._replace(end=word.end(), doubt=place.doubt + 1)
    if _ends_well(document, end, value):
        yield value, place


def is_in_code(document: str, start: int) -> bool:
    """Whether the digits at `start` go on from letters, or from a chain of other digits."""
    before = max(0, start - 10), start
    if _is_cased(document[start - 1 : start]):
        prefix = _PREFIX.search(document, *before)
        if not (prefix and (prefix[0] == "x" or prefix[0] in currencies())):
            return True
    return bool(_CHAIN.match(document, start) or _CHAIN_END.search(document, *before))


def minus_before(document: str, start: int) -> re.Match[str] | None:
    before = max(0, start - 10), start
    if (swiss := _MINUS_AFTER_CODE.match(document, start - 1)) and swiss[1] in currencies():
        return swiss
    return None if _RANGE.search(document, *before) else _MINUS.search(document, *before)


def money_brackets(document: str, start: int, end: int) -> tuple[int, int] | None:
    """As accountants write a minus. Bare digits are likelier an aside: "thirty (30) days"."""
    opened = _OPENED.search(document, max(0, start - 10), start)
    if not (opened and (closed := _CLOSED.match(document, end))):
        return None
    inside = document[opened.start() + 1 : closed.end() - 1]
    is_money = not inside.isdecimal() and {*re.findall("[A-Z]{3}", inside)} <= currencies()
    return (opened.start(), closed.end()) if is_money else None


def _ends_well(document: str, end: int, value: Decimal) -> bool:
    """A unit may follow: 5kg, 3rd, 2x4. Not so in 3D, 7c1e or the 1990s."""
    if (suffix := _SUFFIX.match(document, end)) is None:
        return True
    letters = suffix[0].rstrip("0123456789")
    if letters != suffix[0]:
        return letters == "x" or suffix[0] in ("m2", "m3")
    if letters == "s" and value >= 1000:
        return False
    return len(letters) > 1 or letters in _ONE_LETTER_UNITS


def _is_cased(char: str) -> bool:
    """Scripts without case, such as Chinese, set their numbers close against words."""
    return char.lower() != char.upper()
