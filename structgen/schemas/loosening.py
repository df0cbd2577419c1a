"""A shape for a part of a document, which need not state what the whole must."""

from __future__ import annotations

from dataclasses import replace

from structgen.schemas.closing.layout import is_nullable
from structgen.schemas.shape import NULL, Array, Enum, Object, Shape, Union, alternatives, nodes


def loosen(shape: Shape, above: frozenset[Shape] = frozenset()) -> Shape:
    """Each field that the whole value is sure to have may be null, and each list or map empty.

    What is optional stays all or nothing, because no other part need have the rest of it.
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
