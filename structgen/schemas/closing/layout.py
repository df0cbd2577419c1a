"""Facts about one shape that closing looks up again and again."""

from __future__ import annotations

from typing import NamedTuple

from structgen.schemas.partial import to_pointer
from structgen.schemas.shape import Array, Concrete, Enum, Json, Object, Shape, alternatives, fact
from structgen.schemas.spelling import spell_constant


class Member(NamedTuple):
    """A member that an ending can add to an object."""

    rank: int  # its place among the properties; free keys come after them all
    key: bytes  # with its quotes
    pointer: str
    shape: Shape


class Layout:
    def __init__(self, shape: Object) -> None:
        fields = shape.properties
        self.members = [
            Member(rank, spelled(field.name), to_pointer((field.name,)), field.shape)
            for rank, field in enumerate(fields)
        ]
        self.ranks = {field.name: rank for rank, field in enumerate(fields)}
        self.required = [member for member in self.members if fields[member.rank].required]
        self.optional = [member for member in self.members if not fields[member.rank].required]
        # reach[rank] is the last property that may come next, since no required one is skipped.
        self.reach = [len(fields)] * (len(fields) + 1)
        for rank in reversed(range(len(fields))):
            self.reach[rank] = rank if fields[rank].required else self.reach[rank + 1]


layout = fact(Layout)
options = fact(alternatives)


@fact
def compared(shape: Array | Object) -> list[Concrete]:
    """The shapes of a container's items or free keys, which are compared with each other."""
    if isinstance(shape, Object):
        return alternatives(*(entries.key for entries in shape.entries))
    return alternatives(*shape.prefix, *filter(None, [shape.items]))


@fact
def constants(shape: Enum) -> dict[bytes, None]:
    """An enum's spellings as an ordered set: null, false, and then the shortest first."""
    texts = map(spelled, shape.values)
    return dict.fromkeys(sorted(texts, key=lambda t: (t != b"null", t != b"false", len(t))))


@fact
def is_nullable(shape: Shape) -> bool:
    return any(isinstance(option, Enum) and None in option.values for option in options(shape))


def item_shape(shape: Array, index: int) -> Shape | None:
    return shape.item(index) if shape.max_items is None or index < shape.max_items else None


def spelled(value: Json) -> bytes:
    return spell_constant(value).encode(errors="backslashreplace")
