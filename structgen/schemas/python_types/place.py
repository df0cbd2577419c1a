"""A position inside a type, with the constraints that enclosing types put on it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from structgen.errors import SchemaError
from structgen.schemas.pydantic_internals import Core


class NotJson(SchemaError):
    """No JSON text gives this type. A union, or a field with a default, can do without it."""


@dataclass
class Findings:
    """What the reading learns about the type as a whole."""

    may_refuse: bool = False
    follows_clock: bool = False


@dataclass(frozen=True)
class Place:
    path: str
    findings: Findings
    config: Core = field(default_factory=dict)
    limits: tuple[tuple[str, Any], ...] = ()  # constraints that wrappers state for this value
    converted: bool = False  # a validator may change the value before `limits` are checked
    format: str | None = None
    quote: bool = False
    key: bool = False  # a dict's key, so JSON writes it as a string
    hashed: bool = False  # inside a member of a set
    counted: bool = False  # in a set item or dict key, where two distinct ones are required
    tags: frozenset[str] = frozenset()  # the fields by which a union tells its members apart

    def inside(self, step: str, **changes: Any) -> Place:
        """The place of a part of this value."""
        inherited = Place(self.path + step, self.findings, self.config, quote=self.quote)
        return replace(inherited, **{"hashed": self.hashed, "counted": self.counted, **changes})

    def limited(self, limits: Mapping[str, Any]) -> Place:
        return replace(self, limits=(*self.limits, *limits.items()))

    def demands(self) -> Hashable:
        """A cache key: a type has the same shape in all places with equal demands."""
        flags = (self.format, self.quote, self.key, self.hashed, self.counted, self.tags)
        return repr(self.config), repr(self.limits), self.converted, flags

    def stated(self, schema: Core, name: str) -> list[Any]:
        """Every value that a constraint has here, from the schema itself and from its wrappers."""
        values = [schema.get(name), *(value for key, value in self.limits if key == name)]
        return [value for value in values if value is not None]

    def lengths(self, schema: Core) -> tuple[int, int | None]:
        least = max(self.stated(schema, "min_length"), default=0)
        most = min(self.stated(schema, "max_length"), default=None)
        if most is not None and least > most:
            raise self.error(f"min_length {least} is above max_length {most}", "Change one of them")
        return least, most

    def error(self, cause: str, fix: str, kind: type[SchemaError] = SchemaError) -> SchemaError:
        return kind(f"{self.path}: {cause}. {fix}.")
