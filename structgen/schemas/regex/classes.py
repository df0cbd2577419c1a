"""What `\\w`, `\\p{L}`, `[:alpha:]` and ignoring case mean, where dialects differ.

Each function gives the narrow meaning (what every validator accepts) or the wide one (what any
does). A negated class is therefore the complement of the other meaning. Unicode tables are
read from `re` and `regex` on first use.
"""

from __future__ import annotations

import re
import sys
import unicodedata
from array import array
from functools import cache, lru_cache
from itertools import groupby
from typing import Any

from structgen.schemas.regex.ranges import (
    LAST_CODE_POINT,
    Ranges,
    complement,
    contains,
    intersect,
    normalize,
    of_text,
    subtract,
)

_ASCII: Ranges = ((0, 0x7F),)
_POSIX = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\x00\x7f",
    "blank": "\t\t  ",
    "cntrl": "\x00\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\r  ",
    "upper": "AZ",
    "word": "09AZ__az",
    "xdigit": "09AFaf",
}
_SPACES = "\t\r  \xa0\xa0\u1680\u1680\u2000\u200a\u2028\u2029\u202f\u202f\u205f\u205f\u3000\u3000"
_DISPUTED_SPACES = "\x1c\x1f\x85\x85\ufeff\ufeff"
_LETTERS_END = 0x40000  # the planes above hold only tags, selectors and private use


def dot(wide: bool) -> Ranges:
    return complement(of_text("\n" if wide else "\n\r\u2028\u2029"))


@cache
def shorthand(letter: str, wide: bool, ascii_only: bool = False) -> Ranges:
    """`\\d`, `\\s`, `\\w` or, for a capital, its opposite."""
    if letter.isupper():
        return complement(shorthand(letter.lower(), not wide, ascii_only))
    if ascii_only or (letter == "d" and not wide):
        return _pairs(_POSIX[{"d": "digit", "s": "space", "w": "word"}[letter]])
    if letter == "s":
        return _pairs(_SPACES + _DISPUTED_SPACES if wide else _SPACES)
    if letter == "d":
        return _scan(_unicode_class(r"\p{Nd}"), _LETTERS_END)
    # Python counts ² and ½ as word characters; Rust counts combining marks instead.
    python = _scan(re.compile(r"\w+"), _LETTERS_END)
    if wide:
        selectors = (0xE0100, 0xE01EF)
        return normalize((*python, *_scan(_unicode_class(r"\w"), _LETTERS_END), selectors))
    return intersect(python, _scan(_unicode_class(r"\w"), _LETTERS_END))


def posix(name: str, wide: bool) -> Ranges | None:
    if name not in _POSIX:
        return None
    beyond = _scan(_unicode_class(f"[[:{name}:]]"), _LETTERS_END) if wide else ()
    return normalize(_pairs(_POSIX[name]) + beyond)


@lru_cache(maxsize=256)
def unicode_property(name: str, wide: bool) -> Ranges | None:
    """`\\p{name}`. Python's tables stand for the oldest Unicode, and regex's for the newest."""
    import regex

    if not re.fullmatch(r"[\w =:&.-]+", name):
        return None
    try:
        found = _scan(_unicode_class(rf"\p{{{name}}}"), LAST_CODE_POINT + 1)
    except regex.error:
        return None
    categories = _categories()
    older = [span for key, spans in categories.items() if key.startswith(name) for span in spans]
    if wide:
        return normalize((*found, *older))
    if older:
        return intersect(found, normalize((*older, (_LETTERS_END, LAST_CODE_POINT))))
    return subtract(found, normalize(categories["Cn"]))


@lru_cache(maxsize=1024)
def fold_case(ranges: Ranges, wide: bool, ascii_only: bool = False) -> Ranges:
    """The class with the other cases of its letters."""
    plain = ascii_only or (not wide and intersect(ranges, _ASCII) == ranges)
    letters = "".join(filter(str.isalpha, map(chr, range(128)))) if plain else _cased()
    members = [letter for letter in letters if contains(ranges, ord(letter))]
    if wide and members and not plain:
        import regex

        # `re` and `regex` each fold some extra letters, such as the Kelvin sign to k.
        source = f"(?i)[{''.join(members)}]"
        others = re.findall(source, letters) + regex.findall(source, letters)
    else:
        swapped = ((letter, letter.swapcase()) for letter in members)
        others = [
            other for letter, other in swapped if len(other) == 1 and other.swapcase() == letter
        ]
    return normalize(ranges + of_text("".join(others)))


def _pairs(bounds: str) -> Ranges:
    return normalize(zip(map(ord, bounds[::2]), map(ord, bounds[1::2]), strict=True))


def _unicode_class(source: str) -> Any:
    import regex

    return regex.compile(source + "+")


@cache
def _code_points(end: int) -> str:
    encoding = "utf-32-le" if sys.byteorder == "little" else "utf-32-be"
    return array("I", range(end)).tobytes().decode(encoding, "surrogatepass")


def _scan(runs: Any, end: int) -> Ranges:
    return normalize((run.start(), run.end() - 1) for run in runs.finditer(_code_points(end)))


@cache
def _cased() -> str:
    ranges = _scan(_unicode_class(r"\p{Cased}"), _LETTERS_END)
    return "".join(_code_points(_LETTERS_END)[low : high + 1] for low, high in ranges)


@cache
def _categories() -> dict[str, list[tuple[int, int]]]:
    """Python's general categories, below the last planes."""
    runs: dict[str, list[tuple[int, int]]] = {}
    start = 0
    for category, run in groupby(map(unicodedata.category, _code_points(_LETTERS_END))):
        end = start + len(list(run))
        runs.setdefault(category, []).append((start, end - 1))
        start = end
    return runs
