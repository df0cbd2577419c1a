"""Looser shapes, for a text that may lack required values: a whole one, or a long one's piece."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

from structgen.schemas.closing.layout import is_nullable
from structgen.schemas.shape import (
    NULL,
    Array,
    Enum,
    Json,
    Object,
    Property,
    Reference,
    Shape,
    Union,
    alternatives,
    children,
    nodes,
)
from structgen.schemas.spelling import admits, shapes_at


def loosen(shape: Shape, above: frozenset[Shape] = frozenset()) -> Shape:
    """Lets each required field be null, and each required list or map be empty.

    Optional fields are not loosened inside: no other piece is sure to supply what is missing.
    """
    match alternatives(shape):
        case [Object() as record] if record not in above:
            members = (
                replace(each, shape=loosen(each.shape, above | {record})) if each.required else each
                for each in record.properties
            )
            return replace(record, properties=tuple(members), min_members=0)
        case [Array(prefix=()) as array]:
            return replace(array, min_items=0)
        case [Enum(values=[_])]:
            return shape
        case _ if is_nullable(shape):
            return shape
        case _:
            return Union((shape, NULL))


def forces_members(shape: Shape) -> bool:
    """Whether some list or map in it cannot be empty."""
    return any(
        (isinstance(node, Array) and node.min_items > len(node.prefix))
        or (isinstance(node, Object) and node.min_members > 0)
        for node in nodes(shape)
    )


@lru_cache(maxsize=256)
def with_nulls(shape: Shape) -> Shape:
    """Lets each field of each record be null, unless it has another way to say nothing.

    The root is not made nullable. A part that needs no change is kept, not copied.
    """
    changing = _holders_of_gaps(shape)
    copies: dict[Shape, Shape] = {
        node: Reference(node.name) for node in changing if isinstance(node, Reference)
    }

    def copy(node: Shape) -> Shape:
        if node in changing and node not in copies:
            copies[node] = rebuilt(node)
        return copies.get(node, node)

    def field(member: Property) -> Property:
        inner = copy(member.shape)
        return replace(member, shape=_plus_null(inner) if needs_null(member) else inner)

    def rebuilt(node: Shape) -> Shape:
        match node:
            case Array():
                items = node.items and copy(node.items)
                return replace(node, items=items, prefix=tuple(map(copy, node.prefix)))
            case Object():
                entries = tuple(replace(each, value=copy(each.value)) for each in node.entries)
                return replace(node, properties=tuple(map(field, node.properties)), entries=entries)
            case _:
                return Union(tuple(map(copy, children(node))))

    for old, new in list(copies.items()):
        if isinstance(old, Reference) and isinstance(new, Reference):
            new.target = copy(old.target)
    return copy(shape)


def or_null(shape: Shape) -> Shape:
    return shape if is_nullable(shape) else _plus_null(shape)


def _plus_null(shape: Shape) -> Union:
    return Union((*shape.members, NULL) if isinstance(shape, Union) else (shape, NULL))


def has_gaps(shape: Shape, value: Json) -> bool:
    """Whether `value` has a null that only `with_nulls` allows. It may have other faults too."""
    if not isinstance(value, dict | list):
        return False
    kind = Object if isinstance(value, dict) else Array
    options = [option for option in alternatives(shape) if isinstance(option, kind)]
    if len(options) > 1 and any(admits(option, value) for option in options):
        return False
    if isinstance(value, dict):
        fields = (each for one in options if isinstance(one, Object) for each in one.properties)
        if any(value.get(each.name, ...) is None and needs_null(each) for each in fields):
            return True
    return any(
        has_gaps(Union(tuple(each for one in options for each in shapes_at(one, step))), member)
        for step, member in (value.items() if isinstance(value, dict) else enumerate(value))
        if options and isinstance(member, dict | list)
    )


def needs_null(member: Property) -> bool:
    """Whether it has no way yet to say that the text does not state it."""
    match alternatives(member.shape):
        case [Enum(values=[_])] | [Array(min_items=0)] | [Object(properties=(), min_members=0)]:
            return False
        case [Object(properties=[_, *_])]:
            return not member.required  # its own fields say what is missing
        case _:
            return not is_nullable(member.shape)


def _holders_of_gaps(shape: Shape) -> set[Shape]:
    """The records with a field that must become nullable, and all that lead to one."""
    parents: dict[Shape, list[Shape]] = {node: [] for node in nodes(shape)}
    for node in parents:
        for child in children(node):
            parents[child].append(node)
    pending: list[Shape] = [
        node
        for node in parents
        if isinstance(node, Object) and any(map(needs_null, node.properties))
    ]
    found: set[Shape] = set()
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += parents[node]
    return found
