"""A text to extract from, and where it came from."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Document:
    """A reader that cannot get at a text sets `error`; that document then gives a failed result."""

    text: str
    _: KW_ONLY
    id: str | int | float | None = None
    source: str | None = None
    pages: tuple[int, ...] = ()  # where in the text each page starts
    error: str | None = None
    not_read: tuple[str, ...] = ()  # a sentence for each part that `text` lacks, such as a scan

    def page_at(self, offset: int) -> int | None:
        """Counted from 1; None if the document has no pages."""
        return bisect_right(self.pages, offset) or None
