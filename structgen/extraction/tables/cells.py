"""A cell's text, and the number, date or time that it holds."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, cached_property

from structgen.documents.tables import Range, Table
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.evidence.spans.locales import currencies
from structgen.extraction.evidence.spans.statements import Kind, Statement, statements

_STRUCK = re.compile("~~.*?~~")
# In a PDF, the space between thousands may have been taken for the end of a cell.
_PARTED_THOUSANDS = re.compile(r"\D*\d{1,3}(?: (?:\| )?\d{3})+(?:[.,]\d+)?\D*")
# How a sheet's number formats mark a negative number: -CHF 5, ▲5, $(5), (5%) and 5-.
_NEGATIVE_FORMAT = re.compile(
    r"[-−▲△](?:[^\d\s]{1,4} ?)?[\d.,]++\D*|(?:\W{0,2}|[A-Z]{3} ?)\([\d.,]++\D*\)\W*|\D{0,4}[\d.,]+-"
)
_WORD = re.compile(r"[^\W\d_]+")
_DIGIT = re.compile(r"\d")
_BLANK = re.compile(r"[\s$€£¥]*+(?:n/?a|[-–—./]*+)[\s$€£¥]*+", re.I)
_LONGEST_UNIT = 16  # characters after a number, as in "12 square metres"


class CellReader:
    """One for each document. Cells repeat, so each text is read once."""

    def __init__(self, text: str, conventions: Conventions) -> None:
        self.text = text
        self._conventions = conventions
        self.statements = cache(self._statements)

    def cell(self, span: Range, table: Table | None = None) -> Cell:
        return Cell(self, (span,), table)

    def _statements(self, raw: str, kind: Kind, locale: str | None) -> list[Statement]:
        if not _DIGIT.search(raw):
            return []
        shown = _STRUCK.sub(lambda struck: " " * len(struck[0]), raw)
        conventions = Conventions("", locale) if locale else self._conventions
        parted = _PARTED_THOUSANDS.fullmatch(raw) if kind == "number" else None
        found = statements(shown.replace(" | ", " ") if parted else shown, conventions, [kind])
        if locale and len(found) == 1 and _NEGATIVE_FORMAT.fullmatch(raw):
            found = [found[0]._replace(plain=f"-{found[0].plain.lstrip('-')}")]
        grown = 2 * raw.count(" | ") if parted else 0
        return [each._replace(end=each.end + grown) for each in found]


@dataclass(frozen=True, eq=False)
class Cell:
    reader: CellReader
    spans: tuple[Range, ...]  # several if it wraps, and other cells stand between its lines
    table: Table | None

    @property
    def span(self) -> Range:
        return self.spans[0]

    @cached_property
    def raw(self) -> str:
        """Its first line, to which `statements` refer."""
        return self.reader.text[slice(*self.span)]

    @cached_property
    def text(self) -> str:
        text = " ".join(word for at in self.spans for word in self.reader.text[slice(*at)].split())
        escape = self.table.escape if self.table else ""
        return text.replace(escape, escape[1]) if escape else text

    @property
    def is_blank(self) -> bool:
        return _BLANK.fullmatch(self.text) is not None

    def statements(self, kind: Kind) -> list[Statement]:
        locale = self.table.number_locale if self.table and kind == "number" else None
        return self.reader.statements(self.raw, kind, locale)

    @cached_property
    def number(self) -> Decimal | None:
        """If it holds one number and no more than its currency or unit."""
        if len(found := self.statements("number")) != 1:
            return None
        before, after = self.raw[: found[0].start], _STRUCK.sub("", self.raw[found[0].end :])
        words = _WORD.findall(_STRUCK.sub("", before))
        # Two letters are a currency too, as in "kr 5", but not in a code such as "A-100".
        is_alone = all(
            word in currencies() or (len(word) < 3 and f"{word}-" not in before) for word in words
        )
        if is_alone and len(after) <= _LONGEST_UNIT and not _DIGIT.search(after):
            return Decimal(found[0].plain)
        return None

    @cached_property
    def is_value(self) -> bool:
        """Whether it is a number, a date or a time, and not words."""
        if self.number is not None:
            return True
        stated = sum(each.end - each.start for each in self.statements("date"))
        stated += sum(each.end - each.start for each in self.statements("time"))
        return 3 * stated > 2 * len(self.raw)

    @property
    def is_percent(self) -> bool:
        return self.number is not None and "%" in self.raw

    def wrapped(self, below: Cell) -> Cell:
        return Cell(self.reader, self.spans + below.spans, self.table)
