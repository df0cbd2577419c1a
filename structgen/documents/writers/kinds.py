"""What a column holds, as far as the schema tells. Any of it may be null."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from structgen.schemas.shape import (
    ANY,
    Array,
    Concrete,
    Enum,
    Json,
    Number,
    Object,
    Reference,
    Shape,
    String,
    alternatives,
    nodes,
)

# Past these limits a nested value is one JSON column: definitions that refer to each other could
# otherwise expand to millions of columns.
_MOST_PARTS = 2000
_DEEPEST = 16

Scalar: TypeAlias = Literal[
    "text",
    "boolean",
    "integer",
    "float",
    "date",
    "time",
    "date-time",
    "naive-date-time",
    "id",
    "mixed",  # scalars of several types, numbers among them
    "json",
]


@dataclass(frozen=True)
class Exact:
    """A decimal number, which JSON spells as a string."""

    places: int | None


@dataclass(frozen=True)
class Choice:
    """One of these texts."""

    values: tuple[str, ...]


@dataclass(frozen=True)
class ListOf:
    item: Kind
    may_be_null: bool = field(default=False, compare=False)  # by the schema, in a valid value


@dataclass(frozen=True)
class MapOf:
    value: Kind


@dataclass(frozen=True)
class Struct:
    fields: dict[str, Kind]
    is_open: bool = False  # it may have other keys too


Kind: TypeAlias = Scalar | Exact | Choice | ListOf | MapOf | Struct

_TIMES: dict[str, Scalar] = {
    "date": "date",
    "time": "time",
    "naive-time": "time",
    "date-time": "date-time",
    "aware-date-time": "date-time",
    "naive-date-time": "naive-date-time",
}
_CONSTANTS: dict[type, Scalar] = {bool: "boolean", int: "integer", float: "float", str: "text"}


def kind_of(shape: Shape) -> Kind:
    return _Reader().read([shape], ())


class _Reader:
    def __init__(self) -> None:
        self._parts = 0

    def read(self, shapes: Sequence[Shape], around: tuple[Sequence[Concrete], ...]) -> Kind:
        """The kind that holds the values of all `shapes`. `around` has the enclosing shapes."""
        self._parts += 1
        every = alternatives(*shapes)
        options = [
            option
            for option in every
            if not (isinstance(option, Enum) and all(value is None for value in option.values))
        ]
        arrays = [option for option in options if isinstance(option, Array)]
        objects = [option for option in options if isinstance(option, Object)]
        if not arrays and not objects:
            kinds = {kind for option in options for kind in _scalars(option)}
            return _choice(options) or _common(kinds)
        outer = [each for level in around for each in level]
        recurs = any(_repeats(option, outer) for option in options)
        if recurs or len(around) >= _DEEPEST or self._parts > _MOST_PARTS:
            return "json"
        if len(arrays) == len(options):
            return self._list(arrays, (*around, options), len(options) < len(every))
        if len(objects) == len(options):
            return self._object(objects, (*around, options))
        return "json"

    def _list(
        self, arrays: list[Array], around: tuple[Sequence[Concrete], ...], may_be_null: bool
    ) -> Kind:
        items = [item for each in arrays for item in (*each.prefix, each.items) if item is not None]
        item = self.read(items, around)
        return "json" if item in ("json", "mixed") else ListOf(item, may_be_null)

    def _object(self, objects: list[Object], around: tuple[Sequence[Concrete], ...]) -> Kind:
        declared: dict[str, list[Shape]] = {}
        for member in (member for each in objects for member in each.properties):
            declared.setdefault(member.name, []).append(member.shape)
        free = [entries.value for each in objects for entries in each.entries]
        if declared:
            fields = {name: self.read(shapes, around) for name, shapes in declared.items()}
            return Struct(fields, is_open=bool(free))
        value = self.read(free, around) if free else "json"
        return "json" if value in ("json", "mixed") else MapOf(value)


def _repeats(option: Concrete, outer: list[Concrete]) -> bool:
    """Whether `option` is recursive: one of the `outer` shapes around it, or a copy of one.

    A recursive schema may spell out its first level as a copy, which must not add columns.
    """
    if option in outer:
        return True
    if not isinstance(option, Object) or not option.properties:
        return False
    names = [member.name for member in option.properties]
    copies = (each for each in outer if isinstance(each, Object))
    return any([member.name for member in each.properties] == names for each in copies) and any(
        isinstance(node, Reference) and node is not ANY for node in nodes(option)
    )


def _choice(options: Sequence[Concrete]) -> Choice | None:
    enums = [option for option in options if isinstance(option, Enum)]
    values = [value for each in enums for value in each.values if value is not None]
    texts = [value for value in values if isinstance(value, str)]
    is_choice = texts and len(texts) == len(values) and len(enums) == len(options)
    return Choice(tuple(dict.fromkeys(texts))) if is_choice else None


def _scalars(option: Concrete) -> list[Kind]:
    match option:
        case Enum():
            return [_constant(value) for value in option.values if value is not None]
        case Number(kind="integer"):
            return ["integer"]
        case Number():
            return [Exact(option.decimal_places) if option.quoted else "float"]
        case String():
            return [_TIMES.get((option.hint or "").partition(" ")[0], "text")]
    return ["json"]


def _constant(value: Json) -> Scalar:
    return _CONSTANTS.get(type(value), "json")


def _common(kinds: set[Kind]) -> Kind:
    if len(kinds) == 1:
        return next(iter(kinds))
    if "json" in kinds:
        return "json"
    numbers = {kind for kind in kinds if kind in ("integer", "float") or isinstance(kind, Exact)}
    if not numbers:
        return "text"
    if numbers != kinds:
        return "mixed"
    return "float" if kinds == {"integer", "float"} else Exact(None)
