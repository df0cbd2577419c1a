"""The amounts, dates and times of a text as extraction reads them, for the page to look up."""

from __future__ import annotations

import re
from typing import Any

from structgen.extraction.evidence.spans import numbers
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.evidence.spans.locales import months, scales
from structgen.extraction.evidence.spans.statements import Statement, statements
from structgen.extraction.generative.restating import wants
from structgen.schemas.shape import Shape

_ZONE = re.compile(r":\d\d.*(?:Z|[-+]\d\d:?\d\d)\Z")


def stated(text: str, shape: Shape, locale: str | None) -> dict[str, Any]:
    """Each statement is `[start, end, kind, value]`, and has no value if that would be a guess."""
    kinds, _, scaled = wants(shape)
    conventions = Conventions(text, locale)
    found = statements(text, conventions, kinds, scaled=scaled) if kinds else []
    return {
        "stated": [
            [each.start, each.end, each.kind, each.plain if _is_sure(text, each) else None]
            for each in found
        ],
        "decimalMark": conventions.decimal_mark if "number" in kinds else None,
    }


def month_numbers(shape: Shape) -> list[tuple[str, int]]:
    """For dates that are typed: the names that stand for one month in all languages."""
    known = months() if "date" in wants(shape)[0] else {}
    return sorted((name, min(it.numbers)) for name, it in known.items() if len(it.numbers) == 1)


def _is_sure(text: str, statement: Statement) -> bool:
    """Not if the reading leaves something out, as the "k" of "5k" or the zone of a time."""
    start, end = statement.start, statement.end
    if statement.kind != "number":
        return not (statement.is_ambiguous or _ZONE.search(text, start, end))
    scale, word = numbers.SCALE.match(text, end), numbers.NEXT_WORD.match(text, end)
    return not (
        statement.is_ambiguous
        or (scale and scale[0].strip().lower() in numbers.FACTORS)
        or (word and word[1].lower() in scales())
    )
