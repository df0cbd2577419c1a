"""JSON Lines: one object a line. A bad line spoils only itself."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from structgen.documents.files import File
from structgen.documents.rows import Row
from structgen.errors import InputError


def json_rows(file: File) -> Iterator[Row]:
    for number, line in file.lines():
        place = f"{file.name}, line {number}"
        try:
            yield Row(number, place, _parse(file.decode(line, place), place))
        except InputError as error:
            yield Row(number, place, {}, str(error))


def is_json_object(line: str) -> bool:
    try:
        return bool(_parse(line, ""))
    except InputError:
        return False


def _parse(line: str, place: str) -> dict[str, Any]:
    try:
        fields = json.loads(line, strict=False)  # a raw tab in a string can mean only one thing
    except json.JSONDecodeError as error:
        reason = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    except RecursionError:
        reason = "it is nested too deeply"
    except ValueError:
        reason = "a number has too many digits"
    else:
        if isinstance(fields, dict):
            return fields
        raise InputError(f'{place} is not a JSON object. Write each row as {{"text": "..."}}.')
    raise InputError(f"{place} is not valid JSON: {reason}. Write one whole object on each line.")
