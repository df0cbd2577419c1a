"""Arrow types for columns.

A schema allows more than any one Arrow type holds: integers of 39 digits, decimals of any scale,
date-times with and without an offset. So each kind has a list of types, the last of which is
text, and a column takes the first that holds all of its values unchanged.
"""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable
from decimal import Context, Decimal, Inexact, InvalidOperation
from typing import Any, NamedTuple

from structgen.documents.writers.json import encode_json
from structgen.documents.writers.kinds import Exact, Kind, ListOf, MapOf, Struct

_DIGITS = 38  # Spark, DuckDB and Polars read no wider decimal
_PLACES = (9, 18, 28, 2, 0)
_UNROUNDED = Context(prec=_DIGITS, traps=[Inexact, InvalidOperation])
_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = r"[0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6}0*)?)?"
_OFFSET = "(Z|[+-][0-9]{2}:[0-9]{2})"
_MISFITS = (ValueError, TypeError, ArithmeticError)


class _Type(NamedTuple):
    arrow: Any
    convert: Callable[[Any], Any]  # raises one of `_MISFITS` for what the type cannot hold


class Slot:
    """A column, or a part of a nested one. It sees every value before it converts any."""

    def __init__(self, pyarrow: Any, kind: Kind) -> None:
        self._pyarrow = pyarrow
        self._kind = kind
        self._inner = {name: Slot(pyarrow, inner) for name, inner in _parts(kind).items()}
        self._types = _types(pyarrow, kind)
        self._is_nested = bool(self._inner)
        self._misfit: Any = None

    def see(self, value: Any) -> None:
        if value is None:
            return
        if self._is_nested:
            self._see_inside(value)
            return
        for each in self._types[:-1]:
            try:
                each.convert(value)
            except _MISFITS:
                self._misfit = value if each is self._types[0] else self._misfit
                self._types = [other for other in self._types if other is not each]

    def _see_inside(self, value: Any) -> None:
        match self._kind, value:
            case (ListOf(), list()) | (MapOf(), dict()):
                for item in value.values() if isinstance(value, dict) else value:
                    self._inner[""].see(item)
            case Struct(), dict() if value.keys() <= self._inner.keys():
                for name, member in value.items():
                    self._inner[name].see(member)
            case _:
                self._is_nested, self._misfit = False, value

    @property
    def type(self) -> Any:
        if not self._is_nested:
            return self._types[0].arrow
        if isinstance(self._kind, ListOf):
            return self._pyarrow.list_(self._inner[""].type)
        if isinstance(self._kind, MapOf):
            return self._pyarrow.map_(self._pyarrow.string(), self._inner[""].type)
        return self._pyarrow.struct([(text(n), slot.type) for n, slot in self._inner.items()])

    @property
    def misfit(self) -> Any:
        """A value that did not fit the type that the schema suggests, if there was one."""
        if self._is_nested:
            found = (slot.misfit for slot in self._inner.values())
            return next((value for value in found if value is not None), None)
        is_still_a_moment = self._kind == "date-time" and len(self._types) > 1
        return None if self._kind == "id" or is_still_a_moment else self._misfit

    def convert(self, value: Any) -> Any:
        if value is None:
            return None
        if not self._is_nested:
            return self._types[0].convert(value)
        if isinstance(self._kind, ListOf):
            return [self._inner[""].convert(item) for item in value]
        if isinstance(self._kind, MapOf):
            return [(text(key), self._inner[""].convert(item)) for key, item in value.items()]
        return tuple(slot.convert(value.get(name)) for name, slot in self._inner.items())


def text(value: Any) -> str:
    """Arrow holds UTF-8 only, so a lone surrogate is spelt out."""
    if not isinstance(value, str):
        return _json(value)
    return value if value.isascii() else value.encode(errors="backslashreplace").decode()


def _parts(kind: Kind) -> dict[str, Kind]:
    match kind:
        case ListOf(inner) | MapOf(inner):
            return {"": inner}
        case Struct(is_open=False):
            return kind.fields
    return {}


def _types(pyarrow: Any, kind: Kind) -> list[_Type]:
    def decimal(places: int) -> _Type:
        return _Type(pyarrow.decimal128(_DIGITS, places), _decimal(places, isinstance(kind, Exact)))

    integer = _Type(pyarrow.int64(), _int64)
    naive = _Type(pyarrow.timestamp("us"), _moment(f"{_DATE}T{_TIME}", dt.datetime.fromisoformat))
    match kind:
        case "json" | ListOf() | MapOf() | Struct():
            return [_Type(pyarrow.string(), _json)]
        case "boolean":
            typed = [_Type(pyarrow.bool_(), _boolean)]
        case "id":
            typed = [integer]
        case "integer":
            typed = [integer, decimal(0)]
        case "float":
            typed = [_Type(pyarrow.float64(), _float64), decimal(_PLACES[0])]
        case Exact(places):
            stated = () if places is None or places > _DIGITS else (places,)
            typed = [decimal(each) for each in dict.fromkeys((*stated, *_PLACES))]
        case "date":
            typed = [_Type(pyarrow.date32(), _moment(_DATE, dt.date.fromisoformat))]
        case "time":
            typed = [_Type(pyarrow.time64("us"), _moment(_TIME, dt.time.fromisoformat))]
        case "date-time":
            in_utc = _moment(f"{_DATE}T{_TIME}{_OFFSET}", _in_utc)
            typed = [_Type(pyarrow.timestamp("us", "UTC"), in_utc), naive]
        case "naive-date-time":
            typed = [naive]
        case _:
            typed = []
    return [*typed, _Type(pyarrow.string(), text)]


def _json(value: Any) -> str:
    return encode_json(value).decode()


def _boolean(value: Any) -> Any:
    if type(value) is not bool:
        raise TypeError
    return value


def _int64(value: Any) -> int:
    # JSON Schema counts 3.0 as an integer.
    if type(value) not in (int, float) or value % 1 or not -(2**63) <= value < 2**63:
        raise ValueError
    return int(value)


def _float64(value: Any) -> float:
    if type(value) not in (int, float) or float(value) != value:
        raise ValueError
    return float(value)


def _decimal(places: int, from_text: bool) -> Callable[[Any], Decimal]:
    step = Decimal(1).scaleb(-places)
    accepted = (int, float, str) if from_text else (int, float)

    def convert(value: Any) -> Decimal:
        if type(value) not in accepted or not (number := Decimal(str(value))).is_finite():
            raise ValueError
        return _UNROUNDED.quantize(number, step)

    return convert


def _moment(pattern: str, parse: Callable[[str], Any]) -> Callable[[Any], Any]:
    """Python's parsers take other spellings too, and drop nanoseconds without a word."""
    form = re.compile(pattern)

    def convert(value: Any) -> Any:
        if not form.fullmatch(value):
            raise ValueError
        return parse(value)

    return convert


def _in_utc(value: str) -> dt.datetime:
    return dt.datetime.fromisoformat(value).astimezone(dt.UTC)
