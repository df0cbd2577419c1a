"""A text to extract from, and where it came from."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from dataclasses import KW_ONLY, dataclass, field

from structgen.documents.printed import PrintedPage
from structgen.documents.tables import Table
from structgen.documents.tables.written import written_tables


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
    # Those that its reader knew. With None, not even the text is searched for any.
    tables: tuple[Table, ...] | None = field(default=(), repr=False, compare=False)
    # The pages of a PDF or a picture, or of those that are attached, in the order of the text.
    printed: tuple[PrintedPage, ...] = field(default=(), repr=False, compare=False)

    def page_at(self, offset: int) -> int | None:
        """Counted from 1; None if the document has no pages."""
        return bisect_right(self.pages, offset) or None

    def printed_in(self, start: int, end: int) -> tuple[PrintedPage, ...]:
        """The pages that `text[start:end]` touches."""
        first = bisect_right(self.printed, start, key=lambda page: page.start + page.length)
        return self.printed[first : bisect_left(self.printed, end, key=lambda page: page.start)]

    def find_tables(self) -> list[Table]:
        """Its `tables`, and any that the rest of the text spells out, in order."""
        if self.tables is None:
            return []
        found, searched = [], 0
        for table in sorted(self.tables, key=lambda table: table.start):
            if table.stands_in(self.text):
                found += [
                    *written_tables(self.text, min(searched, table.start), table.start),
                    table,
                ]
                searched = max(searched, table.end)
        return found + written_tables(self.text, searched, len(self.text))
