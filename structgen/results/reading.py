"""The records in a file of results, whether structgen wrote it or another program did."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, pairwise
from typing import Any, get_args

from structgen.documents.formats.rows.fields import Row, shown
from structgen.documents.formats.rows.json_files import jsonl_rows
from structgen.documents.formats.table import FORMATS, detect_format
from structgen.documents.io.files import File, open_file
from structgen.documents.records import FORMAT_VERSION, check_version
from structgen.errors import InputError, OptionError
from structgen.extraction.result import Status
from structgen.results.options import OPTIONS, read_options

_FIX = "Name the records that `structgen extract --format jsonl` writes."
_IF_TORN = "If the job was cut off, finish it with --resume, or delete its torn last line."
_OBJECTS = re.compile(r"(\[\s*)?\{")
_OTHER_VALUE = re.compile(r'\[|("[^\n]*"|-?[0-9][0-9.eE+-]*|true|false|null)\s*\Z')
_TABLE_HEADER = re.compile(r'"?id"?[,;\t]"?source"?[,;\t]')
_READERS_ADVICE = re.compile(r" Write (one whole object|each row).*")

_Rule = tuple[Callable[[Any], bool], str]


def _is(*kinds: type) -> Callable[[Any], bool]:
    """Tests the exact type, because `isinstance` takes a boolean for an int."""
    return lambda value: type(value) in kinds


def _is_span(span: Any) -> bool:
    return type(span) is list and list(map(type, span)) == [int, int] and 0 <= span[0] <= span[1]


# Any of these may be null or absent.
_VERSION: dict[str, _Rule] = {"format_version": (_is(int), "a whole number")}
_RECORD: dict[str, _Rule] = {
    "id": (_is(str, int, float), "a string or a number"),
    "source": (_is(str), "a string"),
    "fields": (_is(dict), "an object"),
    "error": (_is(str), "a string"),
    "usage": (_is(dict), "an object"),
    "text_digest": (_is(str), "a string"),
    "not_read": (lambda x: type(x) is list and all(map(_is(str), x)), "a list of strings"),
    "read_with": (_is(dict), "an object"),
    "needs_review": (lambda x: x in (True, False), "true or false"),
    "review": (_is(str), "a string"),
}
_OPTIONS: dict[str, _Rule] = dict.fromkeys(OPTIONS, (_is(str), "a string"))
_EVIDENCE: dict[str, _Rule] = {
    "span": (_is_span, "[start, end] in whole numbers"),
    "page": (_is(int), "a whole number"),
    "confidence": (lambda x: type(x) in (int, float) and 0 <= x <= 1, "a number from 0 to 1"),
    "cut": (_is(bool), "true or false"),
    "doubt": (_is(str), "a string"),
    "boxes": (lambda x: type(x) is list and all(map(_is(dict), x)), "a list of objects"),
}


def read_results(path: str) -> Iterator[dict[str, Any]]:
    """From JSON Lines or a JSON array, one at a time. Each record gets the keys that it lacks."""
    with open_file(path) as file:
        _check_format(file)
        rows = _rows(file)
        if (first := next(rows, None)) is None:
            raise InputError(f"{file.name} holds no records. {_FIX}")
        if first.error is None and not _is_record(first):
            if "text" in first.fields and "status" not in first.fields:
                raise InputError(f"{file.name} holds texts or labelled rows, not results. {_FIX}")
            raise _bare_value(file.name)
        for row, following in pairwise(chain([first], rows, [None])):
            assert row is not None
            yield checked_record(row, is_last=following is None)


def kept_options(stored: Mapping[str, Any], place: str) -> dict[str, str]:
    """The reading options among those that a job has stored."""
    kept = {k: v for k, v in _checked(stored, _OPTIONS, place).items() if v is not None}
    try:
        read_options(**kept)
    except OptionError as error:
        raise InputError(f"{place} has an option that cannot be used. {error}") from None
    return kept


def _rows(file: File) -> Iterator[Row]:
    try:
        yield from jsonl_rows(file, "status")
    except InputError as error:
        raise InputError(f"{error} {_IF_TORN}") from None


def _check_format(file: File) -> None:
    name = detect_format(file, None)
    if _OBJECTS.match(file.start):  # whatever the file is called
        return
    if _OTHER_VALUE.match(file.start):
        raise _bare_value(file.name)
    if _TABLE_HEADER.match(file.start):
        name = "csv"
    kind = "not JSON records" if name in ("json", "jsonl", "text") else FORMATS[name].kind
    raise InputError(f"{file.name} is {kind}. {_FIX}")


def _is_record(row: Row) -> bool:
    keys = row.fields.keys()
    return "status" in keys and len(keys & {"value", "fields", "source", "usage"}) > 1


def _bare_value(name: str) -> InputError:
    return InputError(f"{name} holds a bare value, and no records with their evidence. {_FIX}")


def checked_record(row: Row, *, is_last: bool = False) -> dict[str, Any]:
    if row.error is not None:
        fix = _IF_TORN if is_last else "Correct that line, or delete it."
        raise InputError(f"{_READERS_ADVICE.sub('', row.error)} {fix}")
    if (version := _checked(row.fields, _VERSION, row.place))["format_version"] is not None:
        check_version(version, FORMAT_VERSION, row.place)
    if not _is_record(row):
        raise InputError(f'{row.place} is no record with a "status" and a "value". Delete it.')
    if "item" in row.fields:
        raise InputError(f"{row.place} is one item of a record, as --explode writes it. {_FIX}")
    record = {**row.fields, **_checked(row.fields, _RECORD, row.place)}
    record.setdefault("value", None)
    if record["status"] not in get_args(Status):
        raise _malformed(row.place, "status", record["status"], '"ok", "truncated" or "failed"')
    if record["status"] != "failed" and "value" not in row.fields:
        raise InputError(f'{row.place} has no "value". Correct the record, or delete it.')
    if record["status"] != "failed" or not record["fields"]:  # a data frame fills it in everywhere
        record.pop("attempt", None)
    if "text_digest" not in row.fields:  # a null digest says "no text"
        del record["text_digest"]
    for key in ("not_read", "needs_review", "review"):
        if record[key] is None:
            del record[key]
    record["read_with"] = kept_options(record["read_with"] or {}, f'{row.place}, "read_with"')
    record["usage"] = record["usage"] or {"input_tokens": 0, "output_tokens": 0}
    record["fields"] = {
        pointer: _evidence(pointer, evidence, row.place)
        for pointer, evidence in (record["fields"] or {}).items()
    }
    try:
        json.dumps(record, allow_nan=False)
    except ValueError:
        raise InputError(
            f"{row.place} holds NaN or an infinite number, which is not JSON. Write null instead."
        ) from None
    return record


def _evidence(pointer: str, evidence: object, place: str) -> dict[str, Any]:
    if pointer and not pointer.startswith("/"):
        raise InputError(
            f'{place}: {shown(pointer)} in "fields" is no JSON pointer. Begin it with "/".'
        )
    if not isinstance(evidence, dict):
        raise _malformed(place, pointer, evidence, "an object")
    checked = _checked(evidence, _EVIDENCE, f"{place}, field {shown(pointer)}")
    if "doubt" not in evidence:  # which tells the age of a record
        del checked["doubt"]
    if checked["boxes"] is None:
        del checked["boxes"]
    if checked["confidence"] is not None:
        checked["confidence"] = float(checked["confidence"])
    return checked | {"cut": bool(checked["cut"])}


def _checked(given: Any, rules: dict[str, _Rule], place: str) -> dict[str, Any]:
    checked = {}
    for key, (fits, wanted) in rules.items():
        value = _plain(given.get(key))
        if value is not None and not fits(value):
            raise _malformed(place, key, value, wanted)
        checked[key] = value
    return checked


def _plain(value: Any) -> Any:
    """Data frames write NaN for what is missing, and 3.0 for 3."""
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, float) and (math.isnan(value) or value.is_integer()):
        return None if math.isnan(value) else int(value)
    return value


def _malformed(place: str, key: str, value: object, wanted: str) -> InputError:
    spelt = f"{json.dumps(value):.40}" if isinstance(value, list) else shown(value)
    return InputError(f"{place}: {shown(key)} is {spelt}. Make it {wanted}.")
