"""Helpers that build a regex tree from pattern strings and other trees."""

from __future__ import annotations

from structgen.schemas.regex.parse import parse_pattern
from structgen.schemas.regex.tree import ANY_CHAR, Regex, both, concat, repeat


def row(*parts: str | Regex) -> Regex:
    """The parts in order. Each string is a whole pattern of its own."""
    return concat(
        *(parse_pattern(p, search=False).regex if isinstance(p, str) else p for p in parts)
    )


def at_most(length: int, *parts: str | Regex) -> Regex:
    return both(row(*parts), repeat(ANY_CHAR, 0, length))
