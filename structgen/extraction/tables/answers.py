"""Values with their evidence, whether code or the model gave them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from structgen.extraction.evidence import Evidence
from structgen.extraction.tables.lists import ListOfObjects
from structgen.schemas.partial import to_pointer
from structgen.schemas.shape import Json, Property
from structgen.schemas.spelling import pointer_to


class Said(NamedTuple):
    """An answer, with its spans in the whole document."""

    value: Json
    fields: dict[str, Evidence]
    shortfall: str | None = None


class Filled(NamedTuple):
    """A field of one item. Its evidence is by pointer from the field."""

    value: Json
    fields: dict[str, Evidence]

    @property
    def span(self) -> tuple[int, int] | None:
        return next((each.span for each in self.fields.values() if each.span), None)


Item: TypeAlias = dict[Property, Filled]


def items_of(target: ListOfObjects, said: Said) -> Iterator[Item]:
    for index, item in enumerate(target.within(said.value)):
        found = {}
        for member in target.item.properties:
            if member.name in item:
                own = pointer_to(to_pointer((*target.keys, index)), member.name)
                inside = (at for at in said.fields if f"{at}/".startswith(f"{own}/"))
                fields = {at.removeprefix(own): said.fields[at] for at in inside}
                found[member] = Filled(item[member.name], fields)
        yield found
