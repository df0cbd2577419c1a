"""Choosing the pages whose pictures are worth their bytes, and drawing them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from structgen.documents import Document
from structgen.documents.printed import PrintedPage
from structgen.errors import InputError
from structgen.review.finding import no_warnings
from structgen.review.matching import Match
from structgen.review.page.sheets import Picture, Sheet
from structgen.review.page.writing import Entry
from structgen.review.readings import Reading

_USUAL_BYTES = 150_000  # of a picture, until some have been drawn


class _Original(NamedTuple):
    """Enough to read a document again. Keeping its means of drawing would keep its whole file."""

    reading: Reading
    source: str | None
    text: str


class _Rank(NamedTuple):
    has_no_evidence: bool
    is_settled: bool
    is_digital: bool
    confidence: float


@dataclass
class _Wish:
    original: _Original
    document: Document
    index: int
    rank: _Rank
    sheet: Sheet


def with_pictures(
    entries: Sequence[Entry], matches: Sequence[Match | None], budget: int
) -> list[Entry]:
    """Only a document whose text is shown gets any. They add at most `budget` bytes to the page."""
    wishes: dict[tuple[_Original, int], _Wish] = {}  # records of one document share its pictures
    illustrated = []
    for entry, match in zip(entries, matches, strict=True):
        sheets = []
        if entry.text and match and match.reading and (document := match.document):
            original = _Original(match.reading, document.source, document.text)
            for index, rank in enumerate(_ranks(entry, document)):
                new = _Wish(original, document, index, rank, Sheet.of(document.printed[index]))
                wish = wishes.setdefault((original, index), new)
                wish.rank = min(wish.rank, rank)
                sheets.append(wish.sheet)
        illustrated.append(replace(entry, sheets=sheets))
    with no_warnings():
        _grant(sorted(wishes.values(), key=lambda wish: wish.rank), budget)
    return illustrated


def _ranks(entry: Entry, document: Document) -> Iterator[_Rank]:
    fields = entry.fields.values()
    is_settled = entry.record["status"] == "ok" and not any(
        each.get("doubt") or each["cut"] or each.get("is_lost") for each in fields
    )
    lowest: dict[int, float] = {}  # by the start of each page that has evidence
    for each in fields:
        sure = 1.0 if each["confidence"] is None else each["confidence"]
        for page in document.printed_in(*each["span"]) if each["span"] else ():
            lowest[page.start] = min(sure, lowest.get(page.start, 1.0))
    for index, page in enumerate(document.printed):
        # Where nothing was found, a reviewer starts on the first page.
        is_wanted = page.start in lowest and page.length > 0 if lowest else index == 0
        yield _Rank(not is_wanted, is_settled, not page.is_recognised, lowest.get(page.start, 1.0))


def _grant(wishes: list[_Wish], budget: int) -> None:
    """In order, until one does not fit. A file is read once for as many as are likely to."""
    spent, count = 0, 0
    while wishes and spent < budget:
        likely = (budget - spent) // (spent // count if count else _USUAL_BYTES) + 1
        batch, wishes = wishes[:likely], wishes[likely:]
        _draw(batch)
        is_full = False
        for sheet in (wish.sheet for wish in batch):
            if sheet.picture is None:
                continue
            is_full = is_full or spent + sheet.picture.size > budget
            if is_full:
                sheet.picture = None
            else:
                spent, count = spent + sheet.picture.size, count + 1
        if is_full:
            return


def _draw(wishes: list[_Wish]) -> None:
    by_reading: dict[Reading, dict[_Original, list[_Wish]]] = defaultdict(lambda: defaultdict(list))
    for wish in wishes:
        by_reading[wish.original.reading][wish.original].append(wish)
    for reading, waiting in by_reading.items():
        piped = [group[0].document for group in waiting.values()]
        for document in piped if reading.is_pipe else reading.with_pictures():
            for wish in waiting.pop(_Original(reading, document.source, document.text), []):
                _draw_page(wish.sheet, document.printed[wish.index], document.text)
            if not waiting:
                break
        for wish in (wish for group in waiting.values() for wish in group):
            wish.sheet.fault = f"{reading.file} changed while it was being read. Try again."


def _draw_page(sheet: Sheet, page: PrintedPage, text: str) -> None:
    try:
        if page.picture is None:
            raise InputError("Its reader gives no pictures. Save it as a file of its own.")
        sheet.picture = Picture.of(page.picture(), page, text)
    except InputError as error:
        sheet.fault = str(error)
