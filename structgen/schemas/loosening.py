"""A shape for a part of a document, which need not state what the whole must."""

from __future__ import annotations

from dataclasses import replace

from structgen.schemas.shape import NULL, Array, Enum, Object, Shape, Union, alternatives


def loosen(shape: Shape, above: frozenset[Shape] = frozenset()) -> Shape:
    """Each field that the whole value is sure to have may be null, and each such list empty.

    What is optional stays all or nothing, because no other part need have the rest of it.
    """
    match alternatives(shape):
        case [Object() as record] if record not in above:
            members = (
                replace(each, shape=loosen(each.shape, above | {record})) if each.required else each
                for each in record.properties
            )
            return replace(record, properties=tuple(members))
        case [Array(prefix=()) as array]:
            return replace(array, min_items=0)
        case [Enum(values=[_])]:
            return shape
        case options if any(isinstance(each, Enum) and None in each.values for each in options):
            return shape
        case _:
            return Union((shape, NULL))
