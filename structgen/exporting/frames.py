"""Results as a pandas frame."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any, get_args

from structgen.documents.formats.rows.fields import Row
from structgen.documents.writers.columns import EXPORTED, Table
from structgen.documents.writers.json import Record
from structgen.documents.writers.kinds import Choice, Exact, Kind, ListOf, MapOf, Struct
from structgen.errors import InputError, OptionError
from structgen.extraction.result import Result, Status, kind_of_result
from structgen.extras import import_extra
from structgen.results.reading import checked_record

if TYPE_CHECKING:
    import pandas

_PARSERS: dict[str, Callable[[str], Any]] = {
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "date-time": dt.datetime.fromisoformat,
    "naive-date-time": dt.datetime.fromisoformat,
}
_PLAIN = {bool: "boolean", int: "Int64", float: "Float64", str: "string"}
_TYPES: dict[str, type] = {"boolean": bool, "integer": int, "float": float, "text": str}


def to_frame(
    results: Iterable[Result[Any] | Mapping[str, Any]], index: Any = None
) -> pandas.DataFrame:
    """A row for each result or record, with the columns of `structgen export`.

    `index` has a label for each, such as the index of the frame that the texts came from.
    """
    library = import_extra("pandas", "pandas", "to_frame", OptionError)
    records, kind = _records(results)
    if index is not None:
        if isinstance(index, str) or not isinstance(index, Sized):
            raise OptionError(
                f"index is {index!r:.40}; use one label for each result, as df.index."
            )
        if len(index) != len(records):
            raise OptionError(
                f"index has {len(index):,} labels, but there are {len(records):,} results. Give "
                "the index of the texts that were extracted; `map` can be read only once."
            )
    if kind is None:
        kind = _kind_by([record["value"] for record in records])
    table = Table(kind, reviewed=True).extended(*EXPORTED)
    kinds = table.columns | {"status": Choice(get_args(Status))}
    rows = [table.row(record) for record in records]
    columns = {
        name: _column(library, [_typed(row[at], kind) for row in rows], kind)
        for at, (name, kind) in enumerate(kinds.items())
    }
    frame: pandas.DataFrame = library.DataFrame(columns)
    return frame if index is None else frame.set_axis(index)


def _records(results: Iterable[object]) -> tuple[list[Record], Kind | None]:
    if isinstance(results, str | Mapping) or not isinstance(results, Iterable):
        raise InputError(f"The results are {results!r:.40}. Pass several, as `map` gives them.")
    records: list[Record] = []
    kind = None
    for number, each in enumerate(results):
        place = f"Result {number}"
        if isinstance(each, Result):
            own = kind_of_result(each)
            if kind is not None and own not in (None, kind):
                raise InputError(f"{place} is of another schema. Make a frame for each schema.")
            kind = kind or own
            records.append(each.to_record())
        elif isinstance(each, Mapping):
            records.append(checked_record(Row(number, place, each)))
        else:
            raise InputError(f"{place} is {each!r:.40}. Pass what `map` or `run` gives.")
    return records, kind


def _kind_by(values: Sequence[Any]) -> Kind:
    """For records, which do not know their schema."""
    present = [value for value in values if value is not None]
    if not all(isinstance(value, dict) for value in present):
        return "mixed"
    keys = dict.fromkeys(key for value in present for key in value)
    members = {key: [value.get(key) for value in present] for key in keys}
    return Struct({key: _kind_by(each) if any(each) else "mixed" for key, each in members.items()})


def _typed(value: Any, kind: Kind) -> Any:
    """With dates and decimals for their spellings. What a validator made of one stays as it is."""
    match kind, value:
        case ListOf(inner), list():
            return [_typed(item, inner) for item in value]
        case MapOf(inner), dict():
            return {key: _typed(member, inner) for key, member in value.items()}
        case Struct(fields), dict():
            return {key: _typed(member, fields.get(key, "json")) for key, member in value.items()}
    with suppress(ValueError, ArithmeticError):
        if isinstance(kind, Exact) and type(value) in (str, int, float):
            return Decimal(str(value))
        if isinstance(kind, str) and kind in _PARSERS and isinstance(value, str):
            return _PARSERS[kind](value)
        if kind in ("integer", "float") and type(value) in (int, float):
            number = _TYPES[str(kind)](value)
            return number if number == value else value
    return value


def _column(pandas: Any, values: list[Any], kind: Kind) -> Any:
    """Of Python's objects, if no dtype holds all of `values` unchanged."""
    if (dtype := _dtype(pandas, [each for each in values if each is not None], kind)) is not None:
        with suppress(OverflowError, TypeError, ValueError):  # as for an integer of 20 digits
            return pandas.Series(values, dtype=dtype)
    return pandas.Series(values, dtype=object)


def _dtype(pandas: Any, present: list[Any], kind: Kind) -> Any:
    types = set(map(type, present))
    if isinstance(kind, Choice) and types <= {str}:
        return pandas.CategoricalDtype(list(dict.fromkeys((*kind.values, *present))))
    if kind == "date" and types <= {dt.date}:
        return "datetime64[s]"
    if kind in ("date-time", "naive-date-time") and types <= {dt.datetime}:
        zoned = {each.tzinfo is not None for each in present}
        return None if len(zoned) > 1 else "datetime64[us, UTC]" if any(zoned) else "datetime64[us]"
    if isinstance(kind, str) and kind in _TYPES:
        return _PLAIN[_TYPES[kind]] if types <= {_TYPES[kind]} else None
    if kind in ("id", "mixed"):
        if types == {int, float} and kind == "mixed" and all(float(n) == n for n in present):
            return "Float64"
        return _PLAIN.get(types.pop()) if len(types) == 1 else None
    return None
