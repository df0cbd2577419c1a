"""The normal form of a schema: the one source for grammar, closing, spelling and prompt.

A shape admits only values that its schema accepts, and at least one: readers prune what is
empty. Nodes compare by identity, so they are cheap dictionary keys. A node may be shared by
several parents, and every cycle passes through a `Reference`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import wraps
from typing import Any, Literal, Self, TypeAlias, TypeVar

from structgen.schemas.regex.tree import Regex

Json: TypeAlias = "bool | int | float | str | list[Json] | dict[str, Json] | None"
T = TypeVar("T")


class _Node:
    __slots__ = ("__dict__", "__weakref__", "_facts")
    _facts: dict[object, Any]

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        node = super().__new__(cls)
        object.__setattr__(node, "_facts", {})
        return node

    def __getstate__(self) -> dict[str, Any]:
        """A copy works out its own facts."""
        return vars(self)


Node = TypeVar("Node", bound=_Node)


def fact(function: Callable[[Node], T]) -> Callable[[Node], T]:
    """Its result is kept on the node. A cache would keep a server's past schemas alive."""

    @wraps(function, updated=())
    def known(node: Node) -> T:
        facts: dict[object, T] = node._facts
        if function not in facts:
            facts.setdefault(function, function(node))  # threads may race, and then agree
        return facts[function]

    return known


@dataclass(frozen=True, eq=False)
class Enum(_Node):
    """One of some fixed values. Null, booleans and constants are enums too."""

    values: tuple[Json, ...]


@dataclass(frozen=True, eq=False)
class String(_Node):
    """Lengths count code points. `pattern` must match the whole unescaped string."""

    min_length: int = 0
    max_length: int | None = None
    pattern: Regex | None = None
    quote: bool = False
    hint: str | None = None  # the format's name or the pattern's source, for prompts and messages


@dataclass(frozen=True, eq=False)
class Number(_Node):
    """`kind` says how the validator reads the digits; a `quoted` number stands in a JSON string."""

    kind: Literal["integer", "float", "decimal"] = "float"
    minimum: Decimal | None = None
    maximum: Decimal | None = None
    exclusive_minimum: bool = False
    exclusive_maximum: bool = False
    multiple_of: Decimal | None = None
    max_digits: int | None = None
    decimal_places: int | None = None
    quoted: bool = False


@dataclass(frozen=True, eq=False)
class Array(_Node):
    """A list, set or tuple: the `prefix` positions, then any number of `items` (None: no more)."""

    items: Shape | None
    prefix: tuple[Shape, ...] = ()
    min_items: int = 0
    max_items: int | None = None
    unique: bool = False

    def item(self, index: int) -> Shape | None:
        """The shape at `index`, whatever `max_items` is."""
        return self.prefix[index] if index < len(self.prefix) else self.items


@dataclass(frozen=True, eq=False)
class Property:
    name: str
    shape: Shape
    required: bool = True
    description: str | None = None


@dataclass(frozen=True, eq=False)
class Entries:
    """Members with free keys. `key` admits JSON strings only, and no declared property's name."""

    key: Shape
    value: Shape


@dataclass(frozen=True, eq=False)
class Object(_Node):
    """A record or a map: its properties in this order, then any entries, each key once."""

    properties: tuple[Property, ...] = ()
    entries: tuple[Entries, ...] = ()
    min_members: int = 0
    max_members: int | None = None
    title: str | None = None
    description: str | None = None


@dataclass(frozen=True, eq=False)
class Union(_Node):
    """Any of the members, which may overlap."""

    members: tuple[Shape, ...]


class Reference(_Node):
    """A stand-in for a shape that contains itself. Its reader sets `target` once."""

    target: Shape

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"Reference({self.name!r})"


Shape: TypeAlias = Enum | String | Number | Array | Object | Union | Reference
Concrete: TypeAlias = Enum | String | Number | Array | Object

NULL = Enum((None,))
BOOLEAN = Enum((True, False))
ANY = Reference("any")
ANY.target = Union(
    (NULL, BOOLEAN, Number(), String(), Array(ANY), Object(entries=(Entries(String(), ANY),)))
)


def alternatives(*shapes: Shape) -> list[Concrete]:
    """What `shapes` stand for, with unions and references opened: in order, and once each."""
    found: list[Concrete] = []
    seen: set[Shape] = set()
    pending = list(reversed(shapes))
    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if isinstance(node, Reference):
            pending.append(node.target)
        elif isinstance(node, Union):
            pending.extend(reversed(node.members))
        else:
            found.append(node)
    return found


def children(shape: Shape) -> tuple[Shape, ...]:
    match shape:
        case Array():
            return shape.prefix if shape.items is None else (*shape.prefix, shape.items)
        case Object():
            free = (part for entries in shape.entries for part in (entries.key, entries.value))
            return (*(member.shape for member in shape.properties), *free)
        case Union():
            return shape.members
        case Reference():
            return (shape.target,)
        case _:
            return ()


def nodes(shape: Shape) -> list[Shape]:
    """Every node that can be reached from `shape`, once, parents first."""
    found = [shape]
    seen = {shape}
    for node in found:
        for child in children(node):
            if child not in seen:
                seen.add(child)
                found.append(child)
    return found


def quotes_in(shape: Shape) -> list[String]:
    return [node for node in nodes(shape) if isinstance(node, String) and node.quote]


def unfold(shape: Shape) -> list[Concrete]:
    """The alternatives of `shape`, with lists and dicts among constants turned into shapes."""
    found: list[Concrete] = []
    for node in alternatives(shape):
        if isinstance(node, Enum) and any(isinstance(v, list | dict) for v in node.values):
            found += _unfold_constants(node)
        else:
            found.append(node)
    return found


@fact
def _unfold_constants(shape: Enum) -> tuple[Concrete, ...]:
    return tuple(map(_constant, shape.values))


def _constant(value: Json) -> Concrete:
    if isinstance(value, list):
        return Array(None, tuple(map(_constant, value)), len(value), len(value))
    if isinstance(value, dict):
        return Object(tuple(Property(key, _constant(member)) for key, member in value.items()))
    return Enum((value,))
