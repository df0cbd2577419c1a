"""The formats in which Word numbers a list, by the names that ECMA-376 gives them."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from structgen.documents.formats import numerals as n
from structgen.documents.formats.numerals import Style

_RUSSIAN = n.repeating(*"абвгдежзиклмнопрстуфхцчшщыэюя")
_HEBREW = "אבגדהוזחטיכלמנסעפצקרשת"
_GREEK = n.additive("α β γ δ ε στ ζ η θ", "ι κ λ μ ν ξ ο π ϟ", "ρ σ τ υ φ χ ψ ω ϡ")
_HALF_WIDTH = {ord(unicodedata.normalize("NFKC", kana)): kana for kana in n.run_of("ｦ", 56)}
_AIUEO, _IROHA = n.AIUEO.replace("ヰヱ", ""), f"{n.IROHA}ン"
_HAN = n.positional(f"〇{n.HAN_DIGITS}")
_RINGED_HAN = n.positional(f"○{n.HAN_DIGITS}")


def _to_99(small: Style, large: Style) -> Style:
    return lambda number: (small if 0 < number < 100 else large)(number)


def _hebrew_letters(number: int) -> str:
    rounds, last = divmod(number - 1, len(_HEBREW))
    return _HEBREW[-1] * rounds + _HEBREW[last]


_STYLES: dict[str, Style] = {
    "none": lambda _: "",
    "bullet": lambda _: "",
    "decimal": str,
    "decimalHalfWidth": str,
    "decimalZero": n.padded(2),
    "decimalFullWidth": n.positional("０"),
    "decimalFullWidth2": n.positional("０"),
    "numberInDash": "- {} -".format,
    "hex": "{:X}".format,
    "chicago": n.repeating(*"*†‡§"),
    "lowerLetter": n.repeating(*n.LATIN),
    "upperLetter": n.repeating(*n.LATIN.upper()),
    "lowerRoman": n.roman,
    "upperRoman": n.upper(n.roman),
    "decimalEnclosedCircle": n.fixed(n.run_of("①", 20)),
    "decimalEnclosedCircleChinese": n.fixed(n.run_of("①", 20)),
    "decimalEnclosedFullstop": n.fixed(n.run_of("⒈", 20)),
    "decimalEnclosedParen": n.fixed(n.run_of("⑴", 20)),
    "ideographEnclosedCircle": n.fixed(n.run_of("㈠", 10)),
    "ideographDigital": _HAN,
    "ideographTraditional": n.fixed(n.STEMS),
    "ideographZodiac": n.fixed(n.BRANCHES),
    "ideographZodiacTraditional": n.bounded(
        lambda number: n.STEMS[(number - 1) % 10] + n.BRANCHES[(number - 1) % 12]
    ),
    "ideographLegalTraditional": n.taiwanese_legal,
    "chineseCounting": _to_99(n.chinese, _RINGED_HAN),
    "chineseCountingThousand": n.chinese,
    "chineseLegalSimplified": n.chinese_legal,
    "taiwaneseCounting": _to_99(n.chinese, _RINGED_HAN),
    "taiwaneseCountingThousand": n.chinese,
    "taiwaneseDigital": _RINGED_HAN,
    "japaneseCounting": n.japanese,
    "japaneseDigitalTenThousand": _HAN,
    "japaneseLegal": n.japanese_legal,
    "aiueo": n.cyclic(_AIUEO.translate(_HALF_WIDTH)),
    "aiueoFullWidth": n.cyclic(_AIUEO),
    "iroha": n.cyclic(_IROHA.translate(_HALF_WIDTH)),
    "irohaFullWidth": n.cyclic(_IROHA),
    "ganada": n.cyclic(n.GANADA),
    "chosung": n.cyclic(n.CHOSUNG),
    "koreanCounting": n.korean,
    "koreanDigital": n.positional("영일이삼사오육칠팔구"),
    "koreanDigital2": n.positional(f"零{n.HAN_DIGITS}"),
    "koreanLegal": _to_99(
        lambda number: n.in_words("ko", "spellout-cardinal-native")(number).replace(" ", ""),
        n.korean,
    ),
    "vietnameseCounting": n.in_words("vi"),
    "russianLower": _RUSSIAN,
    "russianUpper": n.upper(_RUSSIAN),
    "hebrew1": n.hebrew,
    "hebrew2": n.bounded(_hebrew_letters),
    "arabicAlpha": n.repeating(*"أبتثجحخدذرزسشصضطظعغفقكلمنهوي"),
    "arabicAbjad": n.repeating(*"أبجدهوزحطيكلمنسعفصقرشتثخذضظغ"),
    # Word has the names of these two the wrong way round.
    "hindiVowels": n.repeating(*"कखगघङचछजझञटठडढणतथदधनपफबभमयरलवशषसह"),
    "hindiConsonants": n.repeating(*n.run_of("अ", 16), "अं", "अः"),
    "hindiNumbers": n.positional("०"),
    "hindiCounting": n.in_words("hi"),
    "thaiLetters": n.repeating(*"กขคงจฉชซฌญฎฏฐฑฒณดตถทธนบปผฝพฟภมยรลวศษสหฬอฮ"),
    "thaiNumbers": n.positional("๐"),
    "thaiCounting": n.in_words("th"),
    # A custom format is named by how it begins.
    "α, β, γ, ...": _GREEK,
    "Α, Β, Γ, ...": n.upper(_GREEK),
}
_WORD_RULES = {
    "cardinalText": ("spellout-numbering",),
    "ordinalText": ("spellout-ordinal-masculine", "spellout-ordinal-common", "spellout-ordinal"),
}
# By language, and then by Unicode's class of the ordinal.
_ENDINGS = {
    "en": {"one": "st", "two": "nd", "few": "rd", "other": "th"},
    "fr": {"one": "er", "other": "e"},
    "sv": {"one": ":a", "other": ":e"},
    "nl": {"other": "e"},
    "it": {"other": "°"},
    "ru": {"other": "-й"},
    **{language: {"other": "º"} for language in ("es", "pt")},
    **{
        language: {"other": "."}
        for language in ("cs", "da", "de", "fi", "hr", "hu", "nb", "pl", "sk", "sl", "tr")
    },
}
IN_A_LANGUAGE = ("ordinal", *_WORD_RULES)


@lru_cache(maxsize=256)
def number_style(name: str, language: str) -> Style:
    """Raises `LookupError` if it is not known, or not in this language."""
    if zeros := re.match("0{1,9}1,", name):
        return n.padded(len(zeros[0]) - 1)
    if name == "ordinal" and (endings := _ENDINGS.get(language)):
        from babel import Locale

        kind = Locale(language).ordinal_form
        return lambda number: f"{number}{endings.get(kind(number), endings['other'])}"
    for rules in _WORD_RULES.get(name, ()):
        if rules in n.word_rules(language):
            return _capitalised(n.in_words(language, rules))
    return _STYLES[name]


def _capitalised(style: Style) -> Style:
    return lambda number: style(number).capitalize()
