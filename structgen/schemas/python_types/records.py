"""The fields of models, dataclasses and typed dicts, and the keys under which they are read."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from structgen.schemas.pydantic_internals import Core, json_keywords
from structgen.schemas.python_types.place import NotJson, Place
from structgen.schemas.regex.tree import ANYTHING, both, either, literal, negate
from structgen.schemas.shape import NULL, Array, Entries, Object, Property, Shape, String

Route = tuple[str | int, ...]  # the keys and indexes that lead to a field's value
ANY_LITERAL = "*"  # in `Place.tags`: a function picks the member, so any literal may be the tag
_Item = TypeVar("_Item")

# Their docstrings describe Python, not the data.
_UNDESCRIPTIVE = {"builtins", "collections", "datetime", "decimal", "pathlib", "pydantic", "uuid"}


class Member(NamedTuple):
    route: Route
    shape: Shape
    required: bool
    description: str | None


def fields_of(schema: Core) -> list[tuple[str, Core]]:
    fields = schema["fields"]
    if isinstance(fields, dict):
        return list(fields.items())
    return [(field["name"], field) for field in fields if field.get("init", True)]


def is_optional(field: Core) -> bool:
    return field["schema"]["type"] == "default" or not field.get("required", True)


def routes(name: str, field: Core, config: Core) -> list[Route]:
    """Where Pydantic looks for a field, in its own order."""
    alias = field.get("validation_alias")
    if alias is None or not config.get("validate_by_alias", True):
        return [(name,)]
    paths = (
        [[alias]] if isinstance(alias, str) else alias if isinstance(alias[0], list) else [alias]
    )
    return [*map(tuple, paths), *([(name,)] if config.get("validate_by_name") else [])]


def written_routes(schema: Core, config: Core) -> dict[str, Route]:
    """The key or alias path to write for each field: its first plain key, else its first path."""
    return {
        name: min(routes(name, field, config), key=lambda route: len(route) > 1)
        for name, field in fields_of(schema)
    }


def docstring(cls: Any) -> str | None:
    text = vars(cls).get("__doc__") if isinstance(cls, type) else None
    if not text or cls.__module__.partition(".")[0] in _UNDESCRIPTIVE:
        return None
    generated = dataclasses.is_dataclass(cls) or issubclass(cls, tuple)
    return None if generated and text.startswith(f"{cls.__name__}(") else inspect.cleandoc(text)


def description(schema: Core) -> str | None:
    text: str | None = json_keywords(schema).get("description")
    if text is None and schema["type"] in ("nullable", "default"):
        return description(schema["schema"])
    return text


def read_record(schema: Core, place: Place, read: Callable[[Core, Place], Shape]) -> Object:
    written = written_routes(schema, place.config)
    members = []
    for name, field in fields_of(schema):
        route = written[name]
        others = set(routes(name, field, place.config)) - {route}
        optional = is_optional(field)
        try:
            shape = read(field, place.inside(f".{name}", quote=False))
        except NotJson:
            if optional:
                continue
            raise
        required = (
            not optional
            or not place.tags.isdisjoint((name, route[0]))
            or (ANY_LITERAL in place.tags and _is_literal(field))
            or place.counted  # or two items could differ only by spelling out a default
            or not others.isdisjoint(written.values())  # or it would read another field's key
        )
        members.append(
            Member(route, shape, required, description(field) or description(field["schema"]))
        )

    entries: tuple[Entries, ...] = ()
    if schema.get("extra_behavior", place.config.get("extra_fields_behavior")) == "allow":
        taken = {
            str(route[0])
            for name, field in fields_of(schema)
            for route in [(name,), *routes(name, field, place.config)]
        }
        key_place = place.inside(".*", key=True, quote=False)
        key = read(schema.get("extras_keys_schema", {"type": "any"}), key_place)
        if not isinstance(key, String):
            raise key_place.error("the keys of extra fields must be strings", "Use str for them")
        free = negate(either(*map(literal, taken)))
        key = dataclasses.replace(key, pattern=both(key.pattern or ANYTHING, free))
        extras = schema.get("extras_schema", {"type": "any"})
        entries = (Entries(key, read(extras, place.inside(".*", quote=False))),)
    return Object(_properties(members, place), entries)


def _is_literal(schema: Core) -> bool:
    return _is_literal(schema["schema"]) if "schema" in schema else schema["type"] == "literal"


def _properties(members: list[Member], place: Place) -> tuple[Property, ...]:
    """One member for each first step. Members that share one are nested under it."""
    groups: dict[str | int, list[Member]] = {}
    for member in members:
        groups.setdefault(member.route[0], []).append(member._replace(route=member.route[1:]))
    return tuple(
        Property(
            str(step),
            _nested(group, place.inside(f".{step}")),
            any(member.required for member in group),
            group[0].description if len(group) == 1 else None,
        )
        for step, group in groups.items()
    )


def _nested(members: list[Member], place: Place) -> Shape:
    if len(members) == 1 and not members[0].route:
        return members[0].shape
    steps = {member.route[0] if member.route else None for member in members}
    if all(isinstance(step, str) for step in steps):
        return Object(_properties(members, place))
    if not all(isinstance(step, int) for step in steps):
        raise place.error("several fields read this one key", "Give each field an alias of its own")
    found = {int(member.name): member.shape for member in _properties(members, place)}
    items = tuple(spread(found, NULL))
    return Array(None, items, len(items), len(items))


def spread(found: Mapping[int, _Item], filler: _Item) -> list[_Item]:
    """The shortest list with these items at their indexes, which may count from the end."""
    size = max(max(found) + 1, 0) - min(min(found), 0)
    return [found.get(index, found.get(index - size, filler)) for index in range(size)]
