"""What many languages call the months, large numbers and currencies, from Babel's locale data."""

from __future__ import annotations

import functools
import unicodedata
from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from babel import Locale

# Those that set their words apart and have the Gregorian months. Each takes 3 ms to load.
_LANGUAGES = (
    "en ar bg ca cs da de de_AT el es et fi fr he hr hu id it lt lv nb nl pl pt ro ru sk sl sr "
    "sr_Latn sv tr uk"
)
_SHORTEST_WORD = 3  # a shorter one is likelier a unit
_LARGEST_SCALE = 10**9  # above it, languages differ on what "billion" means


class Month(NamedTuple):
    numbers: frozenset[int]  # "listopad" is October in Croatia, and November in Poland
    is_abbreviated: bool
    is_english: bool


@functools.cache
def months() -> dict[str, Month]:
    """By name in lower case, without a full stop. Accents may be left out."""
    found = {"mrz": Month(frozenset([3]), True, False)}  # as German Excel writes it
    for locale in _locales():
        for widths in locale.months.values():
            for width in ("wide", "abbreviated"):
                for number, written in widths[width].items():
                    for name in _spellings(written):
                        new = Month(frozenset([number]), width != "wide", locale.language == "en")
                        old = found.get(name, new)
                        found[name] = Month(
                            old.numbers | new.numbers,
                            old.is_abbreviated and new.is_abbreviated,
                            old.is_english or new.is_english,
                        )
    return found | {"sept": found["sep"]}


@functools.cache
def scales() -> dict[str, set[int]]:
    """What words such as "Mio." may multiply by. "mil" is 1,000 in Spain, and more in Prague."""
    found: dict[str, set[int]] = defaultdict(set)
    for locale in _locales():
        for name, sizes in scales_of(locale).items():
            found[name] |= sizes
    return dict(found)


@functools.cache
def scales_of(locale: Locale) -> dict[str, set[int]]:
    found = defaultdict(set)
    for width in ("short", "long"):
        for patterns in locale.compact_decimal_formats[width].values():
            for size, pattern in patterns.items():
                zeros, *words = pattern.pattern.replace("'", "").split()
                if zeros == "0" and len(words) == 1 and int(size) <= _LARGEST_SCALE:
                    for name in _spellings(words[0]):
                        found[name].add(int(size))
    return dict(found)


@functools.cache
def currencies() -> frozenset[str]:
    """Their codes, and their symbols that are letters."""
    from babel.numbers import list_currencies

    symbols = (each for locale in _locales() for each in locale.currency_symbols.values())
    letters = (each for each in symbols if each.isalpha() and len(each) > 1)
    return frozenset({*list_currencies(), *letters, "Rs", "RM"})


@functools.cache
def _locales() -> list[Locale]:
    from babel import Locale

    return [Locale.parse(name) for name in _LANGUAGES.split()]


def _spellings(word: str) -> set[str]:
    word = word.lower().removesuffix(".")
    bare = "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))
    return {word, bare} if len(word) >= _SHORTEST_WORD else set()
