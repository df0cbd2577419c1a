"""Checking a text against a record's values and spans, for when no digest identifies it."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from structgen.extraction.evidence.fields import Leaf, shapes_along
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.evidence.spans.mentions import Mentions
from structgen.extraction.views.highlights import values_by_pointer
from structgen.schemas.partial import Path
from structgen.schemas.shape import Json, Shape

_WORD = re.compile(r"\w+")


class Agreement(NamedTuple):
    holds: bool  # no span is seen to be wrong
    found: float | None  # the share of values with a span that the text has; None if none


def agreement(record: dict[str, Any], shape: Shape, text: str) -> Agreement:
    values, mentions = values_by_pointer(record.get("attempt", record["value"])), Mentions(text)
    holds, found, total = True, 0, 0
    for pointer, evidence in record["fields"].items():
        if evidence["span"] is None:
            continue
        start, end = evidence["span"]
        path, value = values.get(pointer, ((), None))
        is_whole = end <= len(text) and not (_splits(text, start) or _splits(text, end))
        if isinstance(value, bool | list | dict | None) or value == "":
            holds &= is_whole
            continue
        leaf = leaf_in(text, shape, path, value)
        is_stated = end <= len(text) and _states(leaf, text, start, end, mentions)
        is_found = is_stated or bool(mentions.of(leaf))
        if leaf.is_choice and not is_found:  # a text may imply a choice in other words
            holds &= is_whole
            continue
        holds &= is_stated
        # Weighted by length, because nearly any text has a 1 in it.
        total += len(str(value))
        found += len(str(value)) * is_found
    return Agreement(holds, found / total if total else None)


def leaf_in(text: str, shape: Shape, path: Path, value: Json) -> Leaf:
    """A quote that `text` now spaces differently is looked for as any other string is."""
    leaf = Leaf(path, value, shapes_along(shape, path, value))
    return Leaf(path, value, ()) if leaf.is_quote and str(value) not in text else leaf


def _states(leaf: Leaf, text: str, start: int, end: int, mentions: Mentions) -> bool:
    evidence = text[start:end]
    seams = [text[at - 1 : at + 1] for at in (start, end) if _splits(text, at)]
    if evidence.casefold() == str(leaf.value).casefold() and not any(map(str.isdigit, seams)):
        return True
    # A record does not say which decimal mark it was read with.
    readers = (Mentions(evidence, (), Conventions(marks)) for marks in ("0.5", "0,5"))
    if not seams and (any(each.of(leaf) for each in readers) or _is_reworded(evidence, leaf.value)):
        return True
    # Some spans state the value only in context, as the 3 does in "3 to 5 May".
    return any(place[:2] == (start, end) for place in mentions.of(leaf))


def _is_reworded(evidence: str, value: object) -> bool:
    """Another program may point to "Ada Lovelace" for "Lovelace, Ada (Countess)"."""
    if not isinstance(value, str) or not evidence[:1].isalpha() or not evidence[-1].isalnum():
        return False
    return set(_WORD.findall(evidence.casefold())) <= set(_WORD.findall(value.casefold()))


def _splits(text: str, offset: int) -> bool:
    """Whether `offset` is inside a word, in a script that sets its words apart."""
    pair = text[offset - 1 : offset + 1] if offset else ""
    return len(pair) == 2 and pair.isalnum() and max(pair) < "\u0e00"
