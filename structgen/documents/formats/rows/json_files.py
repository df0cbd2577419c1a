"""The rows of a JSON file, in each of the layouts that programs write."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, count, islice, starmap
from typing import Any

from structgen.documents.document import Document
from structgen.documents.formats.rows.fields import ID, ROWS_SEARCHED, TEXT, Row, row_documents
from structgen.documents.formats.rows.json_stream import JsonStream, Taken
from structgen.documents.formats.rows.jsonl import json_object, line_rows, not_an_object
from structgen.documents.io.files import File
from structgen.documents.io.limits import MIB
from structgen.documents.options import ReadOptions
from structgen.errors import InputError

_NOT_LINES = re.compile(r'\[\s*\{|\{\s*\n\s*"')  # an array of objects, or an indented object
_LONGEST_HELD = MIB  # a longer array inside an object is streamed


def read_jsonl(file: File, options: ReadOptions) -> Iterator[Document]:
    rows = jsonl_rows(file, options.text_field or TEXT)
    return row_documents(rows, file.name, options.text_field, options.id_field)


def read_json(file: File, options: ReadOptions) -> Iterator[Document]:
    text_field = options.text_field or TEXT
    first = json_object(file.first_line)
    if first is not None and _rows_inside(first, text_field) is None:
        rows = line_rows(file)
    else:
        rows = _streamed_rows(file, text_field)
    return row_documents(rows, file.name, options.text_field, options.id_field)


def jsonl_rows(file: File, text_field: str = TEXT) -> Iterator[Row]:
    """The rows of a file that should be JSON Lines, but may have been saved as plain JSON."""
    return _streamed_rows(file, text_field) if _NOT_LINES.match(file.start) else line_rows(file)


def _streamed_rows(file: File, text_field: str) -> Iterator[Row]:
    stream, numbers = JsonStream(file), count(1)

    def row(value: Any, text: str | None = None) -> Row:
        place = f"{file.name}, row {(number := next(numbers))}"
        try:
            value = value if text is None else stream.settled((value, text), place)
            if not isinstance(value, dict | str):
                raise not_an_object(place)
        except InputError as error:
            return Row(number, place, {}, str(error))
        return Row(number, place, {text_field: value} if isinstance(value, str) else value)

    def items() -> Iterator[Taken]:
        return (stream.take() for _ in stream.parts("]"))

    if stream.peek() == "{":
        members: dict[str, Any] = {}
        was_streamed = False
        for _ in stream.parts("}"):
            key = stream.key()
            if _has(members, text_field) or not stream.has_objects_beyond(_LONGEST_HELD):
                members[key] = stream.settled(stream.take(), file.name)
                continue
            opening, has_texts = _up_to_a_text(rest := items(), text_field)
            if has_texts:
                yield from map(row, _listed_rows(members, text_field))  # those that came before
                members, was_streamed = {}, True
                yield from starmap(row, chain(opening, rest))
            else:  # kept for the message, in case no other array has rows
                members[key] = [value for value, _ in opening]
                deque(rest, maxlen=0)
        if was_streamed and not _has(members, text_field):
            yield from map(row, _listed_rows(members, text_field))
        else:
            inside = None if stream.peek() else _rows_inside(members, text_field)
            yield from map(row, [members] if inside is None else inside)
    while start := stream.peek():
        yield from starmap(row, items() if start == "[" else [stream.take()])


def _up_to_a_text(items: Iterator[Taken], text_field: str) -> tuple[list[Taken], bool]:
    """The opening items, and whether the last of them has the text field."""
    opening = []
    for value, text in islice(items, ROWS_SEARCHED):
        opening.append((value, text))
        if isinstance(value, dict) and _has(value, text_field):
            return opening, True
    return opening, False


def _rows_inside(members: dict[str, Any], text_field: str) -> Iterable[Any] | None:
    """The rows that an object stands for; None if it is a row itself."""
    if _has(members, text_field):
        return _by_column(members) if isinstance(_get(members, text_field), dict | list) else None
    columns, data = members.get("columns"), members.get("data")
    if _is_list_of(columns, str) and _is_list_of(data, list):  # pandas' "split"
        return (dict(zip(members["columns"], cells, strict=False)) for cells in members["data"])
    if listed := _listed_rows(members, text_field):
        return listed
    values = list(members.values())
    if _is_list_of(values, dict):
        if any(_has(each, text_field) for each in values):  # rows by their ids
            return (each if _has(each, ID) else {ID: key} | each for key, each in members.items())
        return _by_column(members)
    # These lack the text field too, but the message about it should list their fields.
    lists = [each for each in values if _is_list_of(each, dict)]
    has_prose = any(isinstance(each, str) and " " in each for each in values)
    return lists[0] if len(lists) == 1 and not has_prose else None


def _by_column(members: dict[str, Any]) -> Iterable[Any] | None:
    """Columns that are lists of one length, or objects with the same keys, as pandas writes."""
    columns = list(members.values())
    if _is_list_of(columns, list) and len(set(map(len, columns))) == 1:
        return (dict(zip(members, cells, strict=True)) for cells in zip(*columns, strict=True))
    if _is_list_of(columns, dict) and all(each.keys() == columns[0].keys() for each in columns):
        return ({name: column[key] for name, column in members.items()} for key in columns[0])
    return None


def _listed_rows(members: dict[str, Any], text_field: str) -> list[Any]:
    """The items of each list in which an object has the text field."""
    return [
        item
        for value in members.values()
        if isinstance(value, list)
        and any(isinstance(each, dict) and _has(each, text_field) for each in value)
        for item in value
    ]


def _is_list_of(value: object, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)


def _has(fields: Mapping[str, Any], name: str) -> bool:
    return Row(0, "", fields).key(name) is not None


def _get(fields: Mapping[str, Any], name: str) -> Any:
    return Row(0, "", fields).get(name)
