"""Quotes as a model likes to write them, and the way back to the document's own spelling.

A model writes a space where a line wraps, and a straight mark for a curly one. A filter that
refused those would make it end its quote there.
"""

from __future__ import annotations

import functools
import re

from structgen.schemas.quoting import occurrences
from structgen.schemas.shape import Array, Shape, nodes, quotes_in

# None of these is a letter, so tidying moves no edge of a word.
_STANDS_FOR = {"'": "‘’", '"': "“”„", "-": "‐‑‒–—−", "/": "⁄"}
PLAIN_MARKS = str.maketrans({mark: plain for plain, marks in _STANDS_FOR.items() for mark in marks})
_SEAM = "\udfff"  # no quote holds a lone surrogate, so none runs from one spelling into the next


def with_tidy_spellings(document: str, shape: Shape) -> str:
    """A text to quote from: the document, and then the same in each tidier spelling."""
    if (gap := _gap(shape)) is None:
        return document
    spacings = (document, gap.sub(" ", document))
    spellings = (each for text in spacings for each in (text, text.translate(PLAIN_MARKS)))
    return _SEAM.join(dict.fromkeys(spellings))


def with_other_spelling(document: str, other: str, shape: Shape) -> str:
    """A text to quote from: both, unless going back to the document could break the schema."""
    is_bounded = any(
        each.min_length > 1 or each.max_length is not None for each in quotes_in(shape)
    )
    if other == document or is_bounded or _gap(shape) is None:
        return document
    return document + _SEAM + other


def without_tidy_spellings(quoted: str) -> str:
    return quoted.partition(_SEAM)[0]


def own_spellings(document: str, quote: str, *, any_case: bool = False) -> list[tuple[int, int]]:
    """Where `quote` stands exactly; or else where it does but for spacing and typography."""
    if (exact := occurrences(document, quote)) or not (words := quote.split()):
        return exact
    pattern = r"\s+".join("".join(map(_alike, word)) for word in words)
    found = re.finditer(f"(?=({pattern}))", document, re.IGNORECASE if any_case else re.NOFLAG)
    passages = dict.fromkeys(match[1] for match in found)
    return sorted(place for passage in passages for place in occurrences(document, passage))


def own_spelling(document: str, quote: str, *, any_case: bool = False) -> str | None:
    """Of several, the nearest in length, which keeps within any bounds that `quote` did."""
    found = (document[slice(*each)] for each in own_spellings(document, quote, any_case=any_case))
    return min(found, key=lambda own: (len(own) < len(quote), len(own)), default=None)


def _alike(character: str) -> str:
    return f"[{re.escape(character + _STANDS_FOR.get(character, ''))}]"


@functools.lru_cache(maxsize=128)
def _gap(shape: Shape) -> re.Pattern[str] | None:
    """What one space may stand for. None if going back to the document could break the schema."""
    quotes = quotes_in(shape)
    sets = (node for node in nodes(shape) if isinstance(node, Array) and node.unique)
    if not quotes or any(each.pattern for each in quotes) or any(map(quotes_in, sets)):
        return None
    return re.compile(r"\s+" if all(each.max_length is None for each in quotes) else r"\s")
