"""How a file was read: with the options that are known, or else with those worth a guess."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from structgen.documents import Document
from structgen.documents.formats.rows.json_files import jsonl_rows
from structgen.documents.formats.table import FORMATS
from structgen.documents.io.files import open_file
from structgen.documents.options import ReadOptions
from structgen.documents.sources import Source
from structgen.errors import StructgenError

_MOST_COLUMNS = 100
_ROWS_SAMPLED = 100


@dataclass(frozen=True)
class Reading:
    file: str
    options: ReadOptions
    is_pipe: bool = False

    @cached_property
    def source(self) -> Source:
        # A pipe cannot be read a second time for its pictures.
        options = replace(self.options, with_pictures=self.is_pipe)
        return Source(self.file, options, is_pipe=self.is_pipe)

    def with_pictures(self) -> Iterator[Document]:
        return Source(self.file, replace(self.options, with_pictures=True)).documents()


def other_readings(first: Reading, places: Collection[str]) -> Iterator[Reading]:
    """With another format, sheet or text column, wherever the `first` leaves that open."""
    path, detected = first.file, first.source.format
    options = replace(first.options, ocr="never")  # too slow for a guess
    for format in _formats(options, detected, places):
        sheets = [options.sheet]
        if "sheet" in FORMATS[format].options and options.sheet is None:
            sheets = [*dict.fromkeys(filter(None, map(_sheet, places)))] or sheets
        for sheet in sheets:
            varied = replace(options, format=format, sheet=sheet)
            if (format, sheet) != (detected, options.sheet):
                yield Reading(path, varied)
            if options.text_field is None:
                yield from _other_columns(path, varied)


def _formats(options: ReadOptions, detected: str | None, places: Collection[str]) -> list[str]:
    if detected is None:
        return []
    if options.format is not None or not FORMATS[detected].is_text or not places:
        return [detected]
    if not any(places):
        return ["text"]
    return [detected] if FORMATS[detected].has_rows else ["json", "csv", "mailbox"]


def _sheet(place: str) -> str:
    return place.rpartition(":")[0][1:]


def _other_columns(path: str, options: ReadOptions) -> Iterator[Reading]:
    if options.format in ("json", "jsonl"):
        for name in _json_fields(path, options):
            yield Reading(path, replace(options, text_field=name))
    elif options.format and "text_field" in FORMATS[options.format].options:
        for number in range(1, _MOST_COLUMNS + 1):
            reading = Reading(path, replace(options, text_field=str(number)))
            reading.source.probe(keep=True)
            if reading.source.fault is not None:  # past the last column
                return
            yield reading


def _json_fields(path: str, options: ReadOptions) -> list[str]:
    """The keys that could hold the text, also one level down, where rows may be nested."""
    names: dict[str, object] = {}
    with suppress(StructgenError), open_file(path, options.encoding) as file:
        for row in islice(jsonl_rows(file), _ROWS_SAMPLED):
            inner = [v[0] if v and isinstance(v, list) else v for v in row.fields.values()]
            for fields in (row.fields, *(each for each in inner if isinstance(each, dict))):
                names |= {k: v for k, v in fields.items() if isinstance(v, str | list | dict)}
    return [name for name in names if name and name != "text"][:_MOST_COLUMNS]
