"""A file's pages become one document, which knows where each page, table and word stands."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

from structgen.documents.checksums import checksum
from structgen.documents.document import Document
from structgen.documents.formats.layout.hyphens import Mended, mend_words
from structgen.documents.formats.layout.page import Page
from structgen.documents.printed import PrintedPage
from structgen.documents.tables import Table
from structgen.documents.tables.aligned import Aligned, joined_up

_PAGE_BREAK = "\n\n"


def document_of(
    pages: Sequence[Page],
    name: str,
    not_read: Sequence[str],
    draw: Callable[[int], bytes] | None = None,
) -> Document:
    """`draw` gives the picture of the page with a number."""
    mended = mend_words([page.text for page in pages])
    starts = tuple(accumulate((len(m.text) + len(_PAGE_BREAK) for m in mended[:-1]), initial=0))
    text = _PAGE_BREAK.join(each.text for each in mended)
    aligned = joined_up(text, map(_placed_tables, pages, mended, starts))
    printed = (
        PrintedPage(
            number=number,
            start=start,
            length=len(own.text),
            checksum=checksum(own.text),
            words=page.words.moved(own.place) if own.cuts else page.words,
            view=page.view,
            is_recognised=page.is_recognised,
            turn=_turn(page),
            picture=draw and partial(draw, number),
        )
        for number, (page, own, start) in enumerate(zip(pages, mended, starts, strict=True), 1)
    )
    return Document(
        text,
        id=name,
        source=name,
        pages=starts,
        not_read=tuple(not_read),
        tables=tuple(Table.of(text, table.rows) for table in aligned),
        printed=tuple(printed),
    )


def _placed_tables(page: Page, mended: Mended, start: int) -> list[Aligned]:
    def place(offset: int) -> int:
        return start + mended.place(offset)

    return [table._replace(rows=[row.moved(place) for row in table.rows]) for table in page.tables]


def _turn(page: Page) -> int:
    right, down = page.view._replace(e=0, f=0).point(math.cos(page.angle), math.sin(page.angle))
    return round(math.atan2(-down, right) / math.tau * 4) % 4
