"""A value as a cell: typed where a spreadsheet holds it unchanged, and text where it does not."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from structgen.documents.writers.json import encode_json
from structgen.documents.writers.kinds import Exact, Kind, ListOf, MapOf, Struct

TEXT, GENERAL = "@", "General"

_DIGITS = 15
_MOST_PLACES = 20
_SMALLEST, _LARGEST = 1e-307, 1e307
_FIRST_DAY = "1900-03-01"  # Excel has no day before 1900, and a 29 February in it
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(?:\.([0-9]+))?")
_DAY, _CLOCK = "[0-9]{4}-[0-9]{2}-[0-9]{2}", "[0-9]{2}:[0-9]{2}:[0-9]{2}"
_DATE_TIME = re.compile(f"{_DAY}T{_CLOCK}"), dt.datetime.fromisoformat, "yyyy-mm-dd hh:mm:ss"
_MOMENTS: dict[str, tuple[re.Pattern[str], Callable[[str], Any], str]] = {
    "date": (re.compile(_DAY), dt.date.fromisoformat, "yyyy-mm-dd"),
    "time": (re.compile(_CLOCK), dt.time.fromisoformat, "hh:mm:ss"),
    "date-time": _DATE_TIME,
    "naive-date-time": _DATE_TIME,
}
# An item that can stand between semicolons, and be read back as it was.
_PLAIN_ITEM = re.compile(r"[^\s;\[{'][^;\r\n]*(?<!\s)")


class Cell(NamedTuple):
    content: Any
    number_format: str


def cell(value: Any, kind: Kind) -> Cell:
    """`value` is not null."""
    if isinstance(value, bool):
        return Cell(value, GENERAL)
    if isinstance(value, int) and abs(value) < 10**_DIGITS:
        return Cell(value, "0")
    if isinstance(value, float) and _is_held(value):
        return Cell(value, GENERAL)
    if isinstance(value, str):
        return _typed(value, kind) or Cell(value, TEXT)
    readable = _listed(value) if isinstance(value, list) and _has_scalars(kind) else None
    return Cell(readable or encode_json(value).decode(), TEXT)


def is_typed(kind: Kind) -> bool:
    """Whether a column is meant for numbers or dates."""
    return isinstance(kind, Exact) or kind in ("integer", "float", *_MOMENTS)


def _is_held(number: float) -> bool:
    in_range = not number or _SMALLEST < abs(number) < _LARGEST
    return in_range and float(f"{number:.{_DIGITS}g}") == number


def _typed(text: str, kind: Kind) -> Cell | None:
    if isinstance(kind, Exact) and (match := _DECIMAL.fullmatch(text)):
        whole, places = match[1], match[2] or ""
        if len((whole + places.rstrip("0")).lstrip("0")) <= _DIGITS and len(places) <= _MOST_PLACES:
            return Cell(float(Decimal(text)), f"0.{'0' * len(places)}".rstrip("."))
    if isinstance(kind, str) and kind in _MOMENTS:
        form, parse, number_format = _MOMENTS[kind]
        if form.fullmatch(text) and (kind == "time" or text >= _FIRST_DAY):
            with suppress(ValueError):
                return Cell(parse(text), number_format)
    return None


def _has_scalars(kind: Kind) -> bool:
    return isinstance(kind, ListOf) and not isinstance(kind.item, ListOf | MapOf | Struct)


def _listed(items: list[Any]) -> str | None:
    """As people type a list. None if that could be read in another way."""
    if any(isinstance(item, list | dict | None) for item in items):
        return None
    texts = [item if isinstance(item, str) else encode_json(item).decode() for item in items]
    if not all(map(_PLAIN_ITEM.fullmatch, texts)):
        return None
    may_be_several = len(texts) == 1 and re.search("[,|]", texts[0])
    return "; ".join(texts) + (";" if may_be_several else "")
