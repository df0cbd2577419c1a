"""Cells become a value of a shape: empty ones, lists, and objects that span several columns."""

from __future__ import annotations

import ast
import datetime as dt
import json
import os
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, TypeAlias

from structgen.documents.formats.rows.columns import BadCell
from structgen.documents.formats.rows.fields import shown
from structgen.documents.formats.rows.jsonl import check_nesting
from structgen.documents.labelled.scalars import Dialect, Unreadable, scalar
from structgen.documents.writers.csv import unguarded
from structgen.documents.writers.kinds import kind_of
from structgen.errors import InputError
from structgen.schemas.scanned import unescaped
from structgen.schemas.shape import (
    Array,
    Concrete,
    Enum,
    Json,
    Object,
    Shape,
    String,
    alternatives,
    unfold,
)
from structgen.schemas.spelling import admits, shapes_at

_EXCEL_DIGITS = 10**15
_BETWEEN_ITEMS = re.compile(r"[;\n]")


@dataclass(frozen=True)
class Cell:
    content: object
    place: str  # with its column's name


Cells: TypeAlias = "Cell | dict[str, Cells]"  # those of an object, by the names of its fields


@dataclass(frozen=True)
class Spread:
    """A value that is spread over a row: its cells by their fields' paths, and `other_values`."""

    cells: Mapping[tuple[str, ...], Cell]
    others: Cell

    def value(self, shape: Shape, dialect: Dialect) -> Json:
        tree: dict[str, Any] = {}
        for path, cell in self.cells.items():
            _put(tree, ("", *path), cell)
        whole = {"": typed(tree[""], shape, dialect)}
        if not is_empty(others := self.others.content):
            try:
                for pointer, member in json_in(others).items():
                    _put(whole, [unescaped(step) for step in pointer.split("/")], member)
            except (Unreadable, AttributeError, TypeError):
                raise InputError(
                    f'{self.others.place} is {shown(others)}. Write it as {{"/key": "value"}}.'
                ) from None
        return whole[""]


def typed(cells: Cells, shape: Shape, dialect: Dialect) -> Json:
    """A value of the right types. Whether it keeps the schema's limits is for callers to see."""
    if isinstance(cells, Cell) and isinstance(cells.content, Spread):
        return cells.content.value(shape, dialect)
    if _all_empty(cells) and (isinstance(cells, Cell) or admits(shape, None)):
        return None if admits(shape, None) else _nothing(shape)
    if isinstance(cells, dict):
        return _object(cells, unfold(shape), dialect)
    try:
        return _filled(cells, shape, dialect)
    except Unreadable as error:
        raise InputError(f"{cells.place} {error}") from None


def is_empty(content: object) -> bool:
    if isinstance(content, str):
        return not content.strip()
    # Data frames spell "missing" as a number or a date that is not equal to itself.
    return content is None or (isinstance(content, float | dt.date) and content != content)


def as_text(content: object) -> str:
    """A spreadsheet stores what looks like a number as one."""
    if isinstance(content, BadCell):
        raise Unreadable(content.complaint)
    if isinstance(content, str | os.PathLike):
        return str(content)
    if isinstance(content, int | Decimal) and not isinstance(content, bool):
        return str(content)
    if isinstance(content, float) and abs(content) < _EXCEL_DIGITS:
        return str(int(content) if content.is_integer() else content)
    given = content if isinstance(content, dt.date | dt.time | dt.timedelta) else shown(content)
    raise Unreadable(f"is {given}, not text. Format the cell as text, and type it again.")


def json_in(content: object) -> Any:
    """As we write a list or an object in a cell, or as pandas does, in Python's spelling."""
    text, faults = str(content).strip(), (ValueError, SyntaxError, TypeError, RecursionError)
    with suppress(*faults, MemoryError), warnings.catch_warnings(action="ignore"):
        try:
            value = json.loads(text, strict=False)
        except ValueError:
            # Python would join the items that numpy prints without commas.
            if re.search(r"""['"]\s+['"]""", text):
                raise
            value = json.loads(json.dumps(ast.literal_eval(text)))
        with suppress(InputError):
            check_nesting(value, text, "")
            return value
    raise Unreadable(
        f'is {shown(content)}, which is not JSON. Write a list as ["a", "b"], and an object as '
        '{"key": "value"}.'
    )


def _put(tree: dict[str, Any], path: Sequence[str], value: object) -> None:
    for step in path[:-1]:
        if tree.get(step) is None:
            tree[step] = {}
        tree = tree[step]
    tree[path[-1]] = value


def _all_empty(cells: Cells) -> bool:
    return (
        is_empty(cells.content) if isinstance(cells, Cell) else all(map(_all_empty, cells.values()))
    )


def _nothing(shape: Shape) -> Json:
    """What an empty cell stands for where null is not allowed. None if there is no such value."""
    empties: list[Json] = [[], {}, ""]
    return next((each for each in empties if admits(shape, each)), None)


def _object(cells: dict[str, Cells], options: list[Concrete], dialect: Dialect) -> Json:
    """In a union, the first member that the filled cells fit."""
    filled = [name for name, cell in cells.items() if not _all_empty(cell)]
    objects = [option for option in options if isinstance(option, Object)]
    values: list[Json] = []
    faults = []
    for option in [each for each in objects if all(shapes_at(each, name) for name in filled)]:
        optional = {member.name for member in option.properties if not member.required}
        value = {}
        try:
            for name, cell in cells.items():
                if shapes := shapes_at(option, name):
                    member = typed(cell, shapes[0], dialect)
                    is_lacking = member is None and not admits(shapes[0], None)
                    is_unset = name in optional and name not in filled and member not in (None, [])
                    if not (is_lacking or is_unset):
                        value[name] = member
        except InputError as fault:
            faults.append(fault)
            continue
        if admits(option, value):
            return value
        values.append(value)
    if values:
        return values[0]
    if faults:
        raise faults[0]
    cell = cells[filled[-1]]
    while isinstance(cell, dict):
        cell = next(each for each in cell.values() if not _all_empty(each))
    raise InputError(
        f"{cell.place} is filled, but the schema has no object with all of the fields "
        f"{', '.join(map(shown, filled))}. Clear those that do not belong."
    )


def _filled(cell: Cell, shape: Shape, dialect: Dialect) -> Json:
    content, options = cell.content, unfold(shape)
    if hasattr(content, "tolist"):  # numpy's
        content = content.tolist()
    if isinstance(content, BadCell):
        raise Unreadable(content.complaint)
    array = next((option for option in options if isinstance(option, Array)), None)
    has_objects = any(isinstance(option, Object) for option in options)
    if isinstance(content, list | tuple) and array is not None:
        return _items([replace(cell, content=item) for item in content], array, dialect)
    if has_objects and isinstance(content, Mapping | list):
        members = content if isinstance(content, Mapping) else _arrow_map(content)
        inner: dict[str, Cells] = {key: replace(cell, content=v) for key, v in members.items()}
        return _object(inner, options, dialect)
    if isinstance(content, str):
        content = (unguarded(content) if dialect.guards_formulas else content).strip()
    if any(isinstance(option, String) and kind_of(option) == "text" for option in options):
        return _text(content, shape, options)
    if array is None and not has_objects:
        return scalar(content, options, dialect)
    with suppress(Unreadable):
        return scalar(content, options, dialect)
    if array is None or str(content).startswith(("[", "{")):
        value: Json = json_in(content)
        return value
    return _listed(replace(cell, content=content), array, dialect)


def _arrow_map(pairs: list[Any]) -> dict[str, object]:
    if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
        raise Unreadable('is a list, not an object. Write it as {"key": "value"}.')
    return dict(pairs)


def _text(content: object, shape: Shape, options: list[Concrete]) -> Json:
    """Text, unless the field may be something else too, and the cell is exactly that."""
    if isinstance(content, dt.date | dt.time):
        spellings = [(whole := content.isoformat()), whole[:10], whole[:5]]
        exact = [each for each in spellings if not whole.removeprefix(each).strip("T:0")]
        has_pattern = any(isinstance(option, String) and option.pattern for option in options)
        if has_pattern and (fitting := [each for each in exact if admits(shape, each)]):
            return fitting[0]
    other: Any = content
    if isinstance(content, str):
        with suppress(ValueError, RecursionError):
            other = json.loads(content)
    others = [option for option in options if not isinstance(option, String)]
    is_json = isinstance(other, int | float | list | dict)
    return other if is_json and any(admits(each, other) for each in others) else as_text(content)


def _listed(cell: Cell, array: Array, dialect: Dialect) -> Json:
    """A list as people type one: with semicolons or line breaks between its items."""
    if not isinstance(text := cell.content, str):
        return _items([cell], array, dialect)
    options = alternatives(*filter(None, (*array.prefix, array.items)))
    if any(isinstance(option, Array | Object) for option in options):
        raise Unreadable(f'is {shown(text)}, not a list in JSON. Write it as [{{"key": "value"}}].')
    choices = [value for option in options if isinstance(option, Enum) for value in option.values]
    parts = [text] if text in choices else _BETWEEN_ITEMS.split(text)
    if len(parts) == 1 and text not in choices and re.search("[,|]", text):
        if not all(isinstance(option, Enum) for option in options):
            raise Unreadable(
                f"is {shown(text)}, which may be one item or several. Put a semicolon after each "
                'item, or write the list as ["a", "b"].'
            )
        parts = re.split("[,|]", text)
    return _items([replace(cell, content=part) for part in parts if part.strip()], array, dialect)


def _items(cells: list[Cell], array: Array, dialect: Dialect) -> Json:
    shapes = [array.item(index) for index in range(len(cells))]
    if None in shapes:
        raise Unreadable(f"has {len(cells)} items. Leave no more than {len(array.prefix)}.")
    return [typed(*pair, dialect) for pair in zip(cells, filter(None, shapes), strict=True)]
