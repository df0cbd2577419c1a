"""The fields of a schema that an encoder can fill, and why it cannot fill the others."""

from __future__ import annotations

from dataclasses import dataclass, field

from structgen.extraction.encoder.form import FieldPath
from structgen.schemas.partial import to_pointer
from structgen.schemas.shape import Array, Concrete, Enum, Json, Object, Shape, alternatives


@dataclass(frozen=True)
class Field:
    path: FieldPath
    shapes: tuple[Concrete, ...]  # scalars, without null
    many: bool
    within: FieldPath | None  # the list of objects that it is part of


@dataclass
class Fields:
    found: list[Field] = field(default_factory=list)
    beyond: dict[str, str] = field(default_factory=dict)  # what each of the others is, by pointer

    @classmethod
    def of(cls, shape: Shape) -> Fields:
        fields = cls()
        fields._add(shape, (), None, frozenset())
        if not fields.found and not fields.beyond:
            fields.beyond[""] = "has no field to fill"
        return fields

    def _add(
        self, shape: Shape, path: FieldPath, within: FieldPath | None, above: frozenset[Shape]
    ) -> None:
        options = _stated(shape)
        if _are_scalars(options):
            if options:
                self.found.append(Field(path, options, False, within))
            return
        only = options[0]
        if len(options) > 1:
            why = "may take several forms, of which one is a list or an object"
        elif only in above:
            why = "contains itself"
        elif isinstance(only, Object):
            if only.properties or not only.entries:
                for member in only.properties:
                    self._add(member.shape, (*path, member.name), within, above | {only})
                return
            why = "is a map with free keys"
        elif not isinstance(only, Array) or only.prefix or only.items is None:
            why = "is a tuple"
        elif within is not None or any(isinstance(o, Array) for o in _stated(only.items)):
            why = "is a list within a list"
        elif _are_scalars(items := _stated(only.items)):
            self.found.append(Field(path, items, True, None))
            return
        else:
            faults = len(self.beyond)
            self._add(only.items, path, path, above | {only})
            own = [each for each in self.found if each.within == path]
            is_stated = any(not isinstance(o, Enum) for each in own for o in each.shapes)
            if is_stated or len(self.beyond) > faults:
                return
            why = "has items of which no field stands in the text"
        self.beyond[to_pointer(path)] = why


def value_at(value: Json, path: FieldPath) -> Json:
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def listed_at(value: Json, path: FieldPath) -> list[Json]:
    found = value_at(value, path)
    return found if isinstance(found, list) else []


def _stated(shape: Shape) -> tuple[Concrete, ...]:
    return tuple(
        o for o in alternatives(shape) if not (isinstance(o, Enum) and o.values == (None,))
    )


def _are_scalars(options: tuple[Concrete, ...]) -> bool:
    return not any(isinstance(option, Array | Object) for option in options)
