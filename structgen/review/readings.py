"""The ways in which a file may have been read, since a record does not keep the options."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from structgen.documents.formats.rows.json_files import jsonl_rows
from structgen.documents.formats.table import FORMATS
from structgen.documents.io.files import open_file
from structgen.documents.options import ReadOptions
from structgen.documents.sources import Source
from structgen.errors import StructgenError

_MOST_COLUMNS = 100
_ROWS_SAMPLED = 100


def other_readings(
    path: str, options: ReadOptions, detected: str | None, places: Collection[str]
) -> Iterator[Source]:
    """With another format, sheet or text column, wherever `options` leaves that open."""
    for format in _formats(options, detected, places):
        sheets = [options.sheet]
        if "sheet" in FORMATS[format].options and options.sheet is None:
            sheets = [*dict.fromkeys(filter(None, map(_sheet, places)))] or sheets
        for sheet in sheets:
            varied = replace(options, format=format, sheet=sheet)
            if (format, sheet) != (detected, options.sheet):
                yield Source(path, varied)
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


def _other_columns(path: str, options: ReadOptions) -> Iterator[Source]:
    if options.format in ("json", "jsonl"):
        for name in _json_fields(path, options):
            yield Source(path, replace(options, text_field=name))
    elif options.format and "text_field" in FORMATS[options.format].options:
        for number in range(1, _MOST_COLUMNS + 1):
            source = Source(path, replace(options, text_field=str(number)))
            source.probe(keep=True)
            if source.fault is not None:  # past the last column
                return
            yield source


def _json_fields(path: str, options: ReadOptions) -> list[str]:
    """The keys that could hold the text, also one level down, where rows may be nested."""
    names: dict[str, object] = {}
    with suppress(StructgenError), open_file(path, options.encoding) as file:
        for row in islice(jsonl_rows(file), _ROWS_SAMPLED):
            inner = [v[0] if v and isinstance(v, list) else v for v in row.fields.values()]
            for fields in (row.fields, *(each for each in inner if isinstance(each, dict))):
                names |= {k: v for k, v in fields.items() if isinstance(v, str | list | dict)}
    return [name for name in names if name and name != "text"][:_MOST_COLUMNS]
