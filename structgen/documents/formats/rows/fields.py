"""Rows that each name their own fields, as JSON objects do, and what all rows have in common."""

from __future__ import annotations

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

from structgen.documents.document import Document
from structgen.documents.io.decoding import SURROGATES
from structgen.documents.io.limits import MIB, in_units
from structgen.errors import InputError, OptionError

TEXT, ID = "text", "id"  # the fields that are read unless others are named
MAX_ROW_LENGTH = 32 * MIB

# A field that none of this many opening rows has is a mistake in the options, not in the rows.
ROWS_SEARCHED = 1000
_NAMES_SHOWN = 12
_LONGEST_NAME = 1000
_GAPS = re.compile("[\\s_\u200b\ufeff-]+")


def plain_name(name: object) -> str:
    """What is left of a field's name without its letter case and its stray spaces."""
    return _plain(str(name)[:_LONGEST_NAME])


@lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    spaced = _GAPS.sub(" ", unicodedata.normalize("NFKC", name).casefold()).strip()
    return f"_{spaced}" if name.startswith("_") else spaced  # "_id" is not "id"


def listed(names: Iterable[object]) -> str:
    quoted = [shown(name) for name in names]
    return ", ".join(quoted[:_NAMES_SHOWN]) + (", ..." if len(quoted) > _NAMES_SHOWN else "")


def shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    if isinstance(value, str) and len(value) > 60:
        value = f"{value[:57]}..."
    return f"{json.dumps(value, ensure_ascii=False, default=repr):.80}"


def too_long(place: str) -> InputError:
    return InputError(
        f"{place} is too large: the limit for a row is {in_units(MAX_ROW_LENGTH)}. "
        "Save its text as a file of its own."
    )


def usable_text(text: str, place: str) -> str:
    if not text or text.isspace():
        raise InputError(f"{place} has an empty text. Fill it, or leave the row out.")
    if len(text) > MAX_ROW_LENGTH:
        raise too_long(place)
    return SURROGATES.sub("\ufffd", text)  # half an emoji; the length stays the same


@dataclass(frozen=True)
class Row:
    number: int
    place: str  # for messages
    fields: Mapping[str, Any]
    error: str | None = None

    def key(self, name: str) -> str | None:
        """`name` as this row spells it: as it is, or else in any case and with stray spaces."""
        if name in self.fields:
            return name
        plain = plain_name(name)
        alike = [key for key in self.fields if plain_name(key) == plain]
        return alike[0] if len(alike) == 1 else None

    def get(self, name: str) -> Any:
        key = self.key(name)
        return None if key is None else self.fields[key]

    def text(self, name: str) -> str:
        if self.error is not None:
            raise InputError(self.error)
        if self.key(name) is None:
            raise InputError(f'{self.place} has no "{name}" field. Add it, or leave the row out.')
        if not isinstance(text := self.get(name), str):
            raise InputError(f'{self.place}: "{name}" is {shown(text)}. Make it a string.')
        return SURROGATES.sub("\ufffd", text)

    def id(self, name: str) -> str | int | float | None:
        value = self.get(name)
        if isinstance(value, float) and math.isnan(value):  # how data frames spell "missing"
            return None
        if isinstance(value, str | int | float | None) and value not in (math.inf, -math.inf):
            return value
        raise InputError(f'{self.place}: "{name}" is {shown(value)}. Use a string or a number.')


def row_documents(
    rows: Iterable[Row], name: str, text_field: str | None, id_field: str | None
) -> Iterator[Document]:
    """A row without an id gets its number, unless the opening rows have ids that could clash."""
    remaining = iter(rows)
    wanted = {"--text-field": text_field or TEXT} | ({"--id-field": id_field} if id_field else {})
    opening = _opening(remaining, name, wanted)
    id_field = id_field or ID
    numbered = all(row.key(id_field) is None for row in opening)
    for row in chain(opening, remaining):
        source = f"{name}:{row.number}"
        row_id: str | int | float | None = row.number if numbered else None
        try:
            if row.key(id_field) is not None:
                row_id = row.id(id_field)
            text = usable_text(row.text(wanted["--text-field"]), row.place)
        except InputError as error:
            yield Document("", id=row_id, source=source, error=str(error))
        else:
            yield Document(text, id=row_id, source=source)


def _opening(rows: Iterator[Row], name: str, wanted: dict[str, str]) -> list[Row]:
    """The first rows, until each `wanted` field has been seen. Raises if one is in none of them."""
    opening: list[Row] = []
    for row in rows:
        opening.append(row)
        wanted = {option: field for option, field in wanted.items() if row.key(field) is None}
        if not wanted:
            return opening
        if len(opening) == ROWS_SEARCHED:
            break
    if not opening:
        raise InputError(f"{name} has no rows. Check that it was saved.")
    if all(row.error for row in opening):
        raise InputError(opening[0].error)
    option, field = next(iter(wanted.items()))
    names = listed(dict.fromkeys(key for row in opening for key in row.fields))
    whole = ", or pass --input-format text to take the file as one document"
    raise OptionError(
        f'The rows of {name} have no "{field}" field; they have {names or "none"}. '
        f"Name the right one with {option}{whole if len(opening) == 1 else ''}."
    )
