"""Numbers written out in English words."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal

from structgen.extraction.evidence.spans.place import Place

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NTH = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_CARDINALS = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_ORDINALS = {word: n for n, word in enumerate(_NTH.split(), 1)}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
SCALES |= {"trillion": 10**12, "lakh": 10**5, "crore": 10**7}
_KNOWN = _CARDINALS.keys() | _ORDINALS.keys() | SCALES.keys()

_WORD = re.compile(r"[^\W\d]+")
_NEXT = re.compile(r"(?:-|\s+(and\s+)?)([^\W\d]+)", re.I)
_ARTICLE = re.compile(r"\ban?\s\Z", re.I)
_DETERMINER = re.compile(
    r"\b(?:an?|no)(?= (?!few|couple|lot|dozen)(?P<first>[^\W\d]+)(?: (?P<second>[^\W\d]+))?)", re.I
)
_MINUS = re.compile(r"\b(?:minus|negative)\s\Z", re.I)
_HALF = re.compile(r"\s+and\s+a\s+half\b", re.I)
_NOT_A_COUNT = re.compile(
    r"[-\s](?:half|thirds?|quarters?|fourths?|fifths?|tenths?|o['’]?clock|[ap]\.?m)\b", re.I
)
_PRONOUN_BEFORE = re.compile(r"\b(?:no|the|this|that|which|any|every|each|some)[-\s]\Z", re.I)
_PRONOUN_AFTER = re.compile(r"\s(?:of|another|can|could|must|should|might|would)\b|['’]s", re.I)


def number_words(document: str) -> Iterator[tuple[Decimal, Place]]:
    end = 0
    for first in _WORD.finditer(document):
        word, start = first[0].lower(), first.start()
        if word not in _KNOWN or start < end:
            continue
        window = max(0, start - 10), start
        if word in SCALES:
            if (article := _ARTICLE.search(document, *window)) is None:
                continue
            start = article.start()
        number, end, is_ordinal = _read(document, word, first.end())
        value = Decimal(number)
        if half := _HALF.match(document, end):
            value, end = value + Decimal("0.5"), half.end()
        if minus := _MINUS.search(document, *window):
            value, start = -value, minus.start()
        is_pronoun = value == 1 and bool(
            _PRONOUN_BEFORE.search(document, *window) or _PRONOUN_AFTER.match(document, end)
        )
        if not _NOT_A_COUNT.match(document, end):
            yield value, Place(start, end, 0.5, needs_cue=is_ordinal or is_pronoun)


def implied_counts(document: str) -> Iterator[tuple[Decimal, Place]]:
    """The 1 of "a new tyre" and the 0 of "no pets", for a field that is named for the thing."""
    for match in _DETERMINER.finditer(document):
        for noun in filter(None, match.group("first", "second")):
            yield Decimal(match[0].lower() != "no"), Place(*match.span(), doubt=2.0, role=noun)


def _read(document: str, word: str, end: int) -> tuple[int, int, bool]:
    """The number that begins with `word`, where it ends, and whether it is an ordinal."""
    total = group = 0
    for _ in range(24):
        if word in _ORDINALS:
            return total + group + _ORDINALS[word], end, True
        if word not in SCALES:
            group += _CARDINALS[word]
        elif SCALES[word] <= 100:
            group = (group or 1) * SCALES[word]
        else:
            total, group = total + (group or 1) * SCALES[word], 0
        following = _NEXT.match(document, end)
        if not (following and _continues(word, following[2].lower(), bool(following[1]))):
            break
        word, end = following[2].lower(), following.end()
    return total + group, end, False


def _continues(word: str, following: str, after_and: bool) -> bool:
    if following in SCALES:
        return not after_and
    if word in SCALES:
        return following in _CARDINALS
    unit = _CARDINALS.get(following) or _ORDINALS.get(following, 0)
    return not after_and and _CARDINALS[word] >= 20 and 1 <= unit <= 9
