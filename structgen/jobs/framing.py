"""A written record's bytes, taken out of one file and put into another without being rewritten."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable
from typing import NamedTuple

from structgen.documents import Document
from structgen.documents.writers.csv import unguarded
from structgen.documents.writers.json import Record, encode_json
from structgen.extraction.result import Result

_CSV_LINE = re.compile(rb'(?:[^"\n]++|"[^"]*+")*+\n')
_ID_AND_SOURCE = re.compile(rb'(?:(?:[^",]++|"[^"]*+")*+,){2}')


class Label(NamedTuple):
    """Which document a record is of."""

    id: str
    source: str
    text_digest: str | None = None  # "" if it had no text, and None if the record does not say

    @classmethod
    def of(cls, own_id: object, source: object, text_digest: str | None = None) -> Label:
        return cls("" if own_id is None else str(own_id), str(source or ""), text_digest)

    @property
    def is_whole(self) -> bool:
        """It stands for a file, a sheet or a folder, and is no row."""
        return self.id == self.source


class JsonLines:
    """A record's *body* is its bytes without what depends on its place in the file."""

    def body(self, data: bytes, *, is_first: bool) -> bytes:
        return data

    def framed(self, body: bytes, *, is_first: bool) -> bytes:
        return body

    def label(self, body: bytes) -> Label:
        """Raises `ValueError`, `KeyError` or `TypeError` if it is no record."""
        record = json.loads(body)
        digest = (record["text_digest"] or "") if "text_digest" in record else None
        return Label.of(record["id"], record["source"], digest)

    def moved(self, body: bytes, document: Document) -> bytes:
        record = json.loads(body) | {"id": document.id, "source": document.source}
        return encode_json(record) + b"\n" * body.endswith(b"\n")


class JsonArray(JsonLines):
    def body(self, data: bytes, *, is_first: bool) -> bytes:
        return data[2:]

    def framed(self, body: bytes, *, is_first: bool) -> bytes:
        return (b"[\n" if is_first else b",\n") + body


class Csv(JsonLines):
    def __init__(self, spell: Callable[[Record], bytes]) -> None:
        self._spell = spell
        self._header = b""

    def body(self, data: bytes, *, is_first: bool) -> bytes:
        if is_first:
            self._header = _start(_CSV_LINE, data)
        return data[len(self._header) * is_first :]

    def framed(self, body: bytes, *, is_first: bool) -> bytes:
        return self._header * is_first + body

    def label(self, body: bytes) -> Label:
        own_id, source, _ = next(csv.reader([_start(_ID_AND_SOURCE, body).decode()]))
        return Label.of(unguarded(own_id), unguarded(source))

    def moved(self, body: bytes, document: Document) -> bytes:
        new = self._spell(Result[None](document=document, status="failed").to_record())
        return _start(_ID_AND_SOURCE, new) + body[len(_start(_ID_AND_SOURCE, body)) :]


def framing_of(format: str, spell: Callable[[Record], bytes]) -> JsonLines:
    """`spell` gives the bytes of a record that is not the first."""
    return Csv(spell) if format == "csv" else JsonArray() if format == "json" else JsonLines()


def _start(pattern: re.Pattern[bytes], data: bytes) -> bytes:
    if not (found := pattern.match(data)):
        raise ValueError("It is no row.")
    return found[0]
