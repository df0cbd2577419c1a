"""JSON Lines: one object a line. A bad line spoils only itself."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from structgen.documents.formats.rows.fields import MAX_ROW_LENGTH, Row, too_long
from structgen.documents.io.files import File
from structgen.documents.io.limits import MAX_NESTING, too_deep, too_many
from structgen.errors import InputError

DECODER = json.JSONDecoder(strict=False)  # a raw tab in a string can mean only one thing

_MOST_BRACKETS = 2_000_000  # parsed, a pair of them takes about 70 bytes


def line_rows(file: File) -> Iterator[Row]:
    for number, line in enumerate(file.lines(MAX_ROW_LENGTH), 1):
        place = f"{file.name}, line {number}"
        try:
            if len(line) > MAX_ROW_LENGTH:
                raise too_long(place)
            if line := line.strip():
                yield Row(number, place, _parse(file.checked(line, place), place))
        except InputError as error:
            yield Row(number, place, {}, str(error))


def json_object(line: str) -> dict[str, Any] | None:
    try:
        return _parse(line, "") if line.startswith("{") else None
    except InputError:
        return None


def check_brackets(text: str, place: str) -> None:
    if len(text) > _MOST_BRACKETS and _brackets(text) > _MOST_BRACKETS:
        raise too_many(place, _MOST_BRACKETS, "arrays and objects in a row")


def check_nesting(value: Any, text: str, place: str) -> None:
    """`text` is the JSON of `value`. With few brackets, as is usual, it cannot be too deep."""
    if isinstance(value, str) or _brackets(text) <= MAX_NESTING:
        return
    level = [value]
    for _ in range(MAX_NESTING):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
        if not level:
            return
    raise too_deep(place, MAX_NESTING)


def not_an_object(place: str) -> InputError:
    return InputError(f'{place} is not a JSON object. Write each row as {{"text": "..."}}.')


def _brackets(text: str) -> int:
    return text.count("[") + text.count("{")


def _parse(line: str, place: str) -> dict[str, Any]:
    check_brackets(line, place)
    try:
        fields = DECODER.decode(line)
    except json.JSONDecodeError as error:
        reason = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    except RecursionError:
        raise too_deep(place, MAX_NESTING) from None
    except ValueError:
        reason = "a number has too many digits"
    else:
        if not isinstance(fields, dict):
            raise not_an_object(place)
        check_nesting(fields, line, place)
        return fields
    raise InputError(f"{place} is not valid JSON: {reason}. Write one whole object on each line.")
