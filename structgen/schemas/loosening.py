"""A looser shape for one piece of a long document, which may lack required values."""

from __future__ import annotations

from dataclasses import replace

from structgen.schemas.closing.layout import is_nullable
from structgen.schemas.shape import NULL, Array, Enum, Object, Shape, Union, alternatives, nodes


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
