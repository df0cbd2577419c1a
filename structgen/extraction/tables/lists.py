"""The lists of objects in a schema, and the shapes in which the model is asked about them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from structgen.extraction.evidence.spans.glossary import meaning
from structgen.schemas.closing.layout import is_nullable
from structgen.schemas.shape import (
    Array,
    Concrete,
    Enum,
    Json,
    Object,
    Property,
    Shape,
    alternatives,
)

Keys: TypeAlias = tuple[str, ...]

# A list of these names the lines that a table's items leave out.
_NO_ITEMS = ("tax", "discount")


@dataclass(frozen=True, eq=False)
class ListOfObjects:
    keys: Keys  # from the root
    array: Array
    item: Object

    def alone(self, members: Collection[Property], fewest: int, most: int) -> Shape:
        """The root with this list only, whose items have these `members` only."""
        kept = tuple(each for each in self.item.properties if each in members)
        shape: Shape = Array(Object(kept), min_items=fewest, max_items=most)
        for key in reversed(self.keys):
            shape = Object((Property(key, shape),))
        return shape

    def within(self, root: Json) -> list[dict[str, Json]]:
        """Its items, in a value of a shape that `alone` gave."""
        for key in self.keys:
            assert isinstance(root, dict)
            root = root[key]
        assert isinstance(root, list)
        return [item for item in root if isinstance(item, dict)]


def besides_null(shape: Shape) -> list[Concrete]:
    options = alternatives(shape)
    return [each for each in options if not (isinstance(each, Enum) and each.values == (None,))]


def is_demanded(member: Property) -> bool:
    return member.required and not is_nullable(member.shape)


def lists_in(
    shape: Shape, keys: Keys = (), above: frozenset[Shape] = frozenset()
) -> Iterator[ListOfObjects]:
    """Those that occur once in a value: not in another list, and not in one member of a union."""
    match besides_null(shape):
        case [Object() as record] if record not in above:
            for member in record.properties:
                if meaning(member.name).role not in _NO_ITEMS:
                    yield from lists_in(member.shape, (*keys, member.name), above | {record})
        case [Array(prefix=(), items=items) as array] if items is not None:
            match besides_null(items):
                case [Object(properties=[_, *_]) as item]:
                    yield ListOfObjects(keys, array, item)


def without(shape: Shape, paths: Collection[Keys]) -> Shape | None:
    """What is left for the model, if anything. The records that lead to a list must be there."""
    if () in paths:
        return None
    (record,) = besides_null(shape)
    assert isinstance(record, Object)
    members = []
    for member in record.properties:
        if not (inner := [path[1:] for path in paths if path[0] == member.name]):
            members.append(member)
        elif (rest := without(member.shape, inner)) is not None:
            members.append(replace(member, shape=rest, required=True))
    return replace(record, properties=tuple(members), min_members=0) if members else None


def with_list(root: Json, keys: Keys, items: Json) -> Json:
    if not keys:
        return items
    members = root if isinstance(root, dict) else {}
    return {**members, keys[0]: with_list(members.get(keys[0]), keys[1:], items)}
