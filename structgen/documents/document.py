"""A text to extract from, and where it came from."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Document:
    """A reader that cannot get at a text sets `error`; that document then gives a failed result."""

    text: str
    _: KW_ONLY
    id: str | int | float | None = None
    source: str | None = None
    error: str | None = None
