"""Which columns of a table hold the text and the id, and how their cells become a document."""

from __future__ import annotations

import datetime
import logging
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from structgen.documents.document import Document
from structgen.documents.formats.rows.fields import ID, TEXT, listed, plain_name, shown, usable_text
from structgen.documents.options import ReadOptions
from structgen.errors import InputError, OptionError

LETTER = re.compile(r"[^\W\d_]")
TEXT_NAMES = re.compile(
    r"\b(text|body|content|message|description|comment|note|review|summary|title|subject)s?\b"
)

# Words with a space between them, or a script that is written without spaces.
_WORDS = re.compile("\\S\\s+\\S|[\u0e00-\u0eff\u3040-\u9fff]")
_LARGEST_EXACT = 2**53

_log = logging.getLogger("structgen")


@dataclass(frozen=True)
class BadCell:
    """A cell without a usable value, such as #N/A. It fails its row if it is the text or the id."""

    complaint: str  # the rest of a message that begins with the column's name
    sign: str = "#N/A"  # what stands for it in a text


NO_RESULT = BadCell(
    "is a formula whose result was never saved. Open the file in a spreadsheet and save it."
)


@dataclass(frozen=True)
class Columns:
    names: Sequence[str]
    text: int
    id: int | None

    def document(
        self, text: object, own_id: object, place: str, source: str, n: int | None
    ) -> Document:
        """`n` is the row's id if the table has no column for that."""
        row_id: str | int | float | None = n if self.id is None else None
        try:
            if self.id is not None:
                row_id = _id(self._scalar(own_id, self.id, place))
            value = self._scalar(text, self.text, place)
            text = usable_text("" if value is None else str(value), place)
        except InputError as error:
            return Document("", id=row_id, source=source, error=str(error))
        return Document(text, id=row_id, source=source)

    def _scalar(self, cell: object, column: int, place: str) -> str | int | float | None:
        if isinstance(cell, str | int | None):
            return cell
        if isinstance(cell, float):
            if not math.isfinite(cell):  # how data frames spell "missing"
                return None
            return int(cell) if cell.is_integer() and abs(cell) < _LARGEST_EXACT else cell
        if isinstance(cell, dict | list):
            cell = BadCell(f"is {shown(cell)}. Make it a string.")
        if isinstance(cell, BadCell):
            raise InputError(f"{place}: {shown(self.names[column])} {cell.complaint}")
        return written(cell)


def written(cell: object) -> str:
    """A date is written as in ISO 8601, whatever its format, so that it has only one reading."""
    if isinstance(cell, datetime.datetime) and not cell.tzinfo:
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return str(cell)


def choose_columns(
    table: str, names: Sequence[str], sample: Sequence[Sequence[object]], options: ReadOptions
) -> Columns:
    """`sample` is some rows, for a table that has no column of the usual name."""
    text = _find(table, names, options.text_field, TEXT, "--text-field")
    own_id = _find(table, names, options.id_field, ID, "--id-field")
    if text is not None:
        return Columns(names, text, own_id)
    possible = _possible_texts(names, sample, own_id)
    labels = [names[each] or each + 1 for each in possible]
    if len(possible) > 1:
        raise OptionError(
            f'{table} has no "{TEXT}" column, and more than one could hold the text: '
            f"{listed(labels)}. Name the right one with --text-field."
        )
    if not possible:
        raise _missing(table, names, TEXT, "--text-field")
    advice = options.worded("Name another with --text-field.")
    _log.warning('%s has no "%s" column, so %s is read. %s', table, TEXT, listed(labels), advice)
    return Columns(names, possible[0], own_id)


def _find(
    table: str, names: Sequence[str], stated: str | None, usual: str, option: str
) -> int | None:
    """A column goes by its name, or else by its number."""
    wanted = stated or usual
    found = [index for index, name in enumerate(names) if name == stated]
    found = found or [i for i, name in enumerate(names) if plain_name(name) == plain_name(wanted)]
    if len(found) > 1:
        raise OptionError(
            f"{table} has {len(found)} columns named {shown(wanted)}: numbers "
            f"{listed(index + 1 for index in found)}. Give the right one's number to {option}."
        )
    if found or not stated:
        return found[0] if found else None
    if stated in map(str, range(1, len(names) + 1)):
        return int(stated) - 1
    raise _missing(table, names, stated, option)


def _missing(table: str, names: Sequence[str], wanted: str, option: str) -> OptionError:
    return OptionError(
        f"{table} has no {shown(wanted)} column; it has {listed(filter(None, names)) or 'none'}. "
        f"Name the right one with {option}."
    )


def _possible_texts(
    names: Sequence[str], sample: Sequence[Sequence[object]], own_id: int | None
) -> list[int]:
    """The columns with several words in a cell or a name like "body"; else those with letters."""
    lettered, likely = [], []
    for index, name in enumerate(names):
        cells = [row[index] for row in sample if index < len(row)]
        values = [cell for cell in cells if isinstance(cell, str) and LETTER.search(cell)]
        if index == own_id:
            continue
        if values:
            lettered.append(index)
        # A column that is empty in the sample may be filled further down.
        is_blank = all(cell is None or cell == "" or isinstance(cell, BadCell) for cell in cells)
        is_so_named = (values or is_blank) and TEXT_NAMES.search(plain_name(name))
        if is_so_named or any(map(_WORDS.search, values)):
            likely.append(index)
    return likely or lettered


def _id(value: str | int | float | None) -> str | int | float | None:
    return value.strip() or None if isinstance(value, str) else value
