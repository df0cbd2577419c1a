"""The labels of a list's items, by the `type` attribute or by CSS's `list-style-type`."""

from __future__ import annotations

from structgen.documents.formats import numerals as n
from structgen.documents.formats.numerals import Style

BULLETS = ("disc", "circle", "square")

_HIRAGANA = {ord(kana): ord(kana) - ord("ア") + ord("あ") for kana in n.AIUEO}
_ZEROS = {"arabic-indic": "٠", "persian": "۰", "devanagari": "०", "bengali": "০", "thai": "๐"}
_WESTERN: dict[str, Style] = {
    **dict.fromkeys(("1", "decimal"), str),
    **dict.fromkeys(("a", "lower-alpha", "lower-latin"), n.alphabetic(n.LATIN)),
    **dict.fromkeys(("A", "upper-alpha", "upper-latin"), n.alphabetic(n.LATIN.upper())),
    **dict.fromkeys(("i", "lower-roman"), n.roman),
    **dict.fromkeys(("I", "upper-roman"), n.upper(n.roman)),
    **{name: n.positional(zero) for name, zero in _ZEROS.items()},
    "decimal-leading-zero": n.padded(2),
    "lower-greek": n.alphabetic("αβγδεζηθικλμνξοπρστυφχψω"),
    "hebrew": n.hebrew,
    "hangul": n.alphabetic(n.GANADA),
    "hangul-consonant": n.alphabetic(n.CHOSUNG),
}
_EASTERN: dict[str, Style] = {
    **dict.fromkeys(
        ("cjk-ideographic", "simp-chinese-informal", "trad-chinese-informal"), n.chinese
    ),
    "cjk-decimal": n.positional(f"〇{n.HAN_DIGITS}"),
    "cjk-heavenly-stem": n.fixed(n.STEMS),
    "cjk-earthly-branch": n.fixed(n.BRANCHES),
    "simp-chinese-formal": n.chinese_legal,
    "trad-chinese-formal": n.taiwanese_legal,
    "japanese-informal": n.japanese,
    "japanese-formal": n.japanese_legal,
    "katakana": n.alphabetic(n.AIUEO),
    "katakana-iroha": n.alphabetic(n.IROHA),
    "hiragana": n.alphabetic(n.AIUEO.translate(_HIRAGANA)),
    "hiragana-iroha": n.alphabetic(n.IROHA.translate(_HIRAGANA)),
}
# Not "none": a page that hides its markers mostly draws the same numbers with CSS counters.
KINDS = frozenset((*BULLETS, *_WESTERN, *_EASTERN))


def marker(kind: str, number: int) -> str:
    """`kind` is one of `KINDS`."""
    if kind in BULLETS:
        return "-"
    return f"{_WESTERN[kind](number)}." if kind in _WESTERN else f"{_EASTERN[kind](number)}、"
