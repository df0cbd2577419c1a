"""The labels of list items, which HTML and Word leave to the program that shows them.

A style writes a number. One that has no way to write it gives digits, as those programs do.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

from roman_numerals import RomanNumeral

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

Style: TypeAlias = Callable[[int], str]

LATIN = "abcdefghijklmnopqrstuvwxyz"
AIUEO = (
    "アイウエオカキクケコサシスセソタチツテトナニヌネノ"
    "ハヒフヘホマミムメモヤユヨラリルレロワヰヱヲン"
)
IROHA = (
    "イロハニホヘトチリヌルヲワカヨタレソツネナラムウヰノオクヤマケフコエテアサキユメミシヱヒモセス"
)
GANADA, CHOSUNG = "가나다라마바사아자차카타파하", "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ"
STEMS, BRANCHES = "甲乙丙丁戊己庚辛壬癸", "子丑寅卯辰巳午未申酉戌亥"
HAN_DIGITS = "一二三四五六七八九"

_END = 4000  # of Roman numerals, and far past that of any list


def bounded(style: Style, end: int = _END) -> Style:
    return lambda number: style(number) if 0 < number < end else str(number)


def upper(style: Style) -> Style:
    return lambda number: style(number).upper()


def padded(width: int) -> Style:
    return lambda number: f"{number:0{width}}"


def positional(digits: str) -> Style:
    """`digits` are all ten, or only the zero if the others follow it in Unicode."""
    table = str.maketrans("0123456789", digits if digits[1:] else run_of(digits, 10))
    return lambda number: str(number).translate(table)


def run_of(first: str, count: int) -> str:
    return "".join(chr(ord(first) + step) for step in range(count))


def fixed(signs: str) -> Style:
    return bounded(lambda number: signs[number - 1], len(signs) + 1)


def cyclic(signs: str) -> Style:
    return bounded(lambda number: signs[(number - 1) % len(signs)])


def repeating(*signs: str) -> Style:
    """After z come aa, bb, cc, as in Word."""
    count = len(signs)
    return bounded(lambda number: signs[(number - 1) % count] * ((number - 1) // count + 1))


def alphabetic(signs: str) -> Style:
    """After z come aa, ab, ac, as in HTML."""

    def spell(number: int) -> str:
        before, last = divmod(number - 1, len(signs))
        return (spell(before) if before else "") + signs[last]

    return bounded(spell)


def additive(*places: str) -> Style:
    """`places` are the signs for 1 to 9, for 10 to 90 and so on, with spaces between them."""
    signs = [["", *place.split()] for place in reversed(places)]

    def spell(number: int) -> str:
        digits = str(number).zfill(len(signs))
        return "".join(place[int(digit)] for place, digit in zip(signs, digits, strict=True))

    return bounded(spell, 10 ** len(signs))


def in_words(language: str, rules: str = "spellout-numbering") -> Style:
    """By one of the `word_rules` of the language. Raises `LookupError` where they have gaps."""

    def spell(number: int) -> str:
        from unicode_rbnf.engine import RbnfError

        try:
            words = _speller(language).format_number(number, ruleset_names=[rules]).text
        except RbnfError:
            raise LookupError(rules) from None
        return words.replace("\u200b", "")

    return bounded(spell, 10_000)


def word_rules(language: str) -> list[str]:
    """The names of the ways in which Unicode's locale data spells out its numbers."""
    from unicode_rbnf import RbnfEngine

    is_known = language in RbnfEngine.get_supported_languages()
    return list(_speller(language).rulesets) if is_known else []


@cache
def _speller(language: str) -> RbnfEngine:
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(language)


def _legal(signs: str, zero: str = "零") -> Style:
    """The forms that a stroke of the pen cannot alter. Their ten is always "one ten"."""
    table = str.maketrans(dict(zip(f"{HAN_DIGITS}十百千零", [*signs, zero], strict=True)))
    return lambda number: ("一" * (9 < number < 20) + chinese(number)).translate(table)


roman = bounded(lambda number: RomanNumeral(number).to_lowercase())
chinese = in_words("zh", "spellout-cardinal")
chinese_legal = _legal("壹贰叁肆伍陆柒捌玖拾佰仟")
taiwanese_legal = _legal("壹貳參肆伍陸柒捌玖拾佰仟")
japanese = in_words("ja", "spellout-cardinal")
japanese_legal = _legal("壱弐参四伍六七八九拾百阡", zero="")
korean = in_words("ko", "spellout-cardinal-sinokorean")
_hebrew = additive("א ב ג ד ה ו ז ח ט", "י כ ל מ נ ס ע פ צ", "ק ר ש ת תק תר תש תת תתק")


def hebrew(number: int) -> str:
    """15 and 16 are 9 + 6 and 9 + 7, so as not to spell a name of God."""
    return _hebrew(number).replace("יה", "טו").replace("יו", "טז")


def whole_number(text: str | None, default: int) -> int:
    """An attribute's value as a number, or `default` if it is missing or no number."""
    try:
        return int((text or "")[:12])
    except ValueError:
        return default
