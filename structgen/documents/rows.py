"""One document a row, whatever format the rows came from."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from structgen.documents.decoding import SURROGATES
from structgen.documents.document import Document
from structgen.errors import InputError, OptionError

# A field that none of this many opening rows has is a mistake in the options, not in the rows.
_ROWS_SEARCHED = 1000
_NAMES_SHOWN = 12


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
        alike = [key for key in self.fields if str(key).strip().lower() == name.strip().lower()]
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
            raise InputError(f'{self.place}: "{name}" is {_shown(text)}. Make it a string.')
        return SURROGATES.sub("\ufffd", text)  # half an emoji; one for one, so that spans hold

    def id(self, name: str) -> str | int | float | None:
        value = self.get(name)
        if isinstance(value, float) and math.isnan(value):  # how data frames spell "missing"
            return None
        if isinstance(value, str | int | float | None) and value not in (math.inf, -math.inf):
            return value
        raise InputError(f'{self.place}: "{name}" is {_shown(value)}. Use a string or a number.')


def row_documents(
    rows: Iterable[Row], name: str, text_field: str | None, id_field: str | None
) -> Iterator[Document]:
    """Rows without ids are numbered, unless others have ids that a number could be taken for."""
    remaining = iter(rows)
    wanted = {"--text-field": text_field or "text"} | ({"--id-field": id_field} if id_field else {})
    opening = _opening(remaining, name, wanted)
    id_field = id_field or "id"
    numbered = all(row.key(id_field) is None for row in opening)
    for row in chain(opening, remaining):
        source = f"{name}:{row.number}"
        row_id: str | int | float | None = row.number if numbered else None
        try:
            if row.key(id_field) is not None:
                row_id = row.id(id_field)
            text = row.text(wanted["--text-field"])
            if not text.strip():
                raise InputError(f"{row.place} has an empty text. Fill it, or leave the row out.")
        except InputError as error:
            yield Document("", id=row_id, source=source, error=str(error))
        else:
            yield Document(text, id=row_id, source=source)


def _opening(rows: Iterator[Row], name: str, wanted: dict[str, str]) -> list[Row]:
    """The rows up to the one by which each wanted field has been seen."""
    opening: list[Row] = []
    for row in rows:
        opening.append(row)
        wanted = {option: field for option, field in wanted.items() if row.key(field) is None}
        if not wanted:
            return opening
        if len(opening) == _ROWS_SEARCHED:
            break
    if not opening:
        raise InputError(f"{name} has no rows. Check that it was saved.")
    if all(row.error for row in opening):
        raise InputError(opening[0].error)
    option, field = next(iter(wanted.items()))
    names = [_shown(key) for key in dict.fromkeys(key for row in opening for key in row.fields)]
    listed = ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")
    raise OptionError(
        f'The rows of {name} have no "{field}" field; they have {listed or "none"}. '
        f"Name the right one with {option}."
    )


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    return f"{json.dumps(value, ensure_ascii=False, default=repr):.40}"
