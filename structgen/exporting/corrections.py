"""Corrections: rows of labels, with what tells which record each is about."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass

from structgen.documents.formats.rows.fields import ID, TEXT
from structgen.documents.io.files import display_name
from structgen.documents.labelled.header import FILE, SOURCE
from structgen.documents.labelled.statements import Reader, Statement
from structgen.documents.records import text_digest
from structgen.errors import InputError
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Json


@dataclass(frozen=True, eq=False, slots=True)
class Correction:
    place: str
    folder: str  # that of its file
    digests: tuple[str, ...]  # of the text that it was made on
    id: str | int | float | None
    source: str | None
    file: str | None
    expected: Json
    is_relevant: bool
    is_from_cells: bool
    is_reviewed: bool


def read_corrections(path: str, schema: Schema) -> list[Correction]:
    def correction(stated: Statement) -> Correction | None:
        row = stated.row
        if stated.is_unanswered:
            return None
        try:
            json.dumps(stated.expected, allow_nan=False)
        except ValueError:
            raise InputError(f"{row.place} holds NaN or an infinite number. Write null.") from None
        text, source, file = (row.text(n) if row.get(n) else None for n in (TEXT, SOURCE, FILE))
        digests = (stated.digest, text_digest(text) if text and not text.isspace() else None)
        return Correction(
            *(row.place, os.path.dirname(path), tuple(filter(None, digests)), row.id(ID)),
            *(source, file, stated.expected),
            *(stated.is_relevant, stated.is_from_cells, stated.is_reviewed),
        )

    rows = list(Reader(schema, correction, needs_text=False).file(path))
    if not rows:
        raise InputError(f"{display_name(path)} holds no corrections. Check that it was saved.")
    return [row for row in rows if row is not None]
