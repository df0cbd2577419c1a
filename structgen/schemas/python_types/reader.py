"""From a core schema to a shape."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any

from structgen.errors import SchemaError
from structgen.schemas import pydantic_internals as internals
from structgen.schemas.pydantic_internals import Core
from structgen.schemas.python_types import records, scalars, strings, times
from structgen.schemas.python_types.core import (
    ANYTHING,
    MAPPINGS,
    RECORDS,
    SEQUENCES,
    WRAPPERS,
    choices,
    declared_json_schema,
    function_input,
    json_branch,
    positions,
)
from structgen.schemas.python_types.embedded import embedded_json
from structgen.schemas.python_types.place import NotJson, Place
from structgen.schemas.quote import QUOTE_KEYWORD
from structgen.schemas.shape import (
    ANY,
    BOOLEAN,
    NULL,
    Array,
    Entries,
    Enum,
    Number,
    Object,
    Reference,
    Shape,
    String,
    Union,
)

_LEAVES: dict[str, Callable[[Core, Place], Shape]] = {
    "none": scalars.read_none,
    "bool": scalars.read_bool,
    **dict.fromkeys(("int", "float", "decimal"), scalars.read_number),
    **dict.fromkeys(("literal", "enum"), scalars.read_choices),
    "str": strings.read_string,
    "bytes": strings.read_bytes,
    "uuid": strings.read_uuid,
    **dict.fromkeys(("url", "multi-host-url"), strings.read_url),
    **dict.fromkeys(("fraction", "complex"), strings.read_named),
    **dict.fromkeys(("date", "time", "datetime"), times.read_moment),
    "timedelta": times.read_duration,
}
_PYTHON_ONLY = ("is-instance", "is-subclass", "callable", "missing-sentinel", "ellipsis")

# The constraints from wrappers that each kind of value can enforce.
_LENGTHS = {"min_length", "max_length"}
_ORDER = {"gt", "ge", "lt", "le"}
_ENFORCED: dict[str, set[str]] = {
    **{kind: set() for kind in ("none", "bool", "uuid", "fraction", "complex", "json", *RECORDS)},
    **dict.fromkeys(("int", "float"), _ORDER | {"multiple_of"}),
    "decimal": _ORDER | {"multiple_of", "max_digits", "decimal_places"},
    **dict.fromkeys(("date", "time", "datetime", "timedelta"), _ORDER),
    "str": _LENGTHS | set(strings.CONSTRAINTS),
    **dict.fromkeys(("bytes", "url", "multi-host-url", "tuple", *SEQUENCES, *MAPPINGS), _LENGTHS),
}


class Reader:
    def __init__(self) -> None:
        self.definitions: dict[str, Core] = {}
        self.shapes: dict[int, Shape] = {}  # of each part of the core schema, by the part's id
        self.leaves: list[tuple[Place, Shape]] = []  # to name the one that admits no value
        self.quotes: list[tuple[Place, Shape]] = []  # each must turn out to hold a string
        self._references: dict[Hashable, Reference] = {}

    def read(self, schema: Core, place: Place) -> Shape:
        if place.quote or internals.json_keywords_with_extra(schema).get(QUOTE_KEYWORD) is not True:
            shape = self._read(schema, place)
        else:
            shape = self._read(schema, replace(place, quote=True))
            self.quotes.append((place, shape))
        self.shapes[id(schema)] = shape
        return shape

    def _read(self, schema: Core, place: Place) -> Shape:
        kind = schema["type"]
        place = _enforceable(kind, place)
        if kind in _LEAVES:
            shape = _LEAVES[kind](schema, place)
            self.leaves.append((place, shape))
            return shape
        if kind in WRAPPERS:
            place.findings.may_refuse |= bool(schema.get("validate_default"))
            return self.read(schema["schema"], place)
        if kind in _PYTHON_ONLY:
            name = getattr(schema.get("cls"), "__name__", kind)
            raise place.error(f"JSON cannot hold a {name}", "Use a type that it can", NotJson)
        match kind:
            case "definitions":
                self.definitions |= {part["ref"]: part for part in schema["definitions"]}
                return self.read(schema["schema"], place)
            case "definition-ref":
                return self._reference(schema["schema_ref"], place)
            case "json-or-python" | "lax-or-strict":
                return self.read(json_branch(schema, place.config), place)
            case "function-before" | "function-after" | "function-wrap" | "function-plain":
                return self._function(schema, place)
            case "chain":
                return self._chain(schema["steps"], place)
            case "nullable":
                return self._union([schema["schema"], {"type": "none"}], place)
            case "union":
                return self._union(choices(schema), place)
            case "tagged-union":
                return self._union(choices(schema), _tagged(schema["discriminator"], place))
            case "model" | "dataclass":
                return self._class(schema, place)
            case "any":
                return _any(schema, place)
            case "json":
                inner = self.read(schema.get("schema", ANYTHING), place.inside("", quote=False))
                return embedded_json(inner, place)
            case "generator":
                raise place.error("an Iterable is validated only as it is used", "Use a list")
        return self._container(schema, place)

    def _container(self, schema: Core, place: Place) -> Shape:
        kind = schema["type"]
        if kind not in (*SEQUENCES, *MAPPINGS, *RECORDS, "tuple", "named-tuple", "call"):
            raise place.error(f"the kind {kind!r} is not supported", "Use a plainer type")
        if place.key:
            raise place.error(f"a {kind} cannot be a key in JSON", "Use a list of pairs")
        if place.hashed and kind in ("list", "deque", "set", "typed-dict", "dict", "counter"):
            raise place.error(f"a set cannot hold a {kind}", "Use a tuple or a frozenset")
        if kind in RECORDS:
            place = replace(place, config=schema.get("config", place.config))
            return _titled(records.read_record(schema, place, self.read), schema)
        least, most = place.lengths(schema)
        if kind in MAPPINGS:
            key_place = place.inside("[key]", key=True, quote=False, counted=least > 1)
            key = self.read(schema.get("keys_schema", ANYTHING), key_place)
            counts = {"type": "int"} if kind == "counter" else ANYTHING
            value = self.read(schema.get("values_schema", counts), place.inside("[]"))
            return Object((), (Entries(key, value),), least, most)
        if kind in SEQUENCES:
            unique = kind.endswith("set")
            if unique:
                place = replace(place, hashed=True, counted=place.counted or least > 1)
            items = self.read(schema.get("items_schema", ANYTHING), place.inside("[]"))
            return Array(items, (), least, most, unique)
        return self._tuple(schema, place, least, most)

    def _tuple(self, schema: Core, place: Place, least: int, most: int | None) -> Shape:
        parts = positions(schema)
        shapes = [self.read(part, place.inside(f"[{at}]")) for at, part in enumerate(parts)]
        variadic = schema.get("variadic_item_index")
        if variadic is None:
            needed = [at + 1 for at, part in enumerate(parts) if part["type"] != "default"]
            most = len(parts) if most is None else min(most, len(parts))
            return Array(None, tuple(shapes), max(least, *needed, 0), most)
        if variadic != len(parts) - 1:
            raise place.error("items follow the tuple's repeated part", "Move that part to the end")
        return Array(shapes[-1], tuple(shapes[:-1]), max(least, variadic), most)

    def _reference(self, name: str, place: Place) -> Shape:
        key = (name, place.demands())
        if key not in self._references:
            reference = self._references[key] = Reference(name.partition(":")[0].split(".")[-1])
            known = len(self._references)
            try:
                reference.target = self.read(self.definitions[name], place)
            except NotJson:
                # Whatever was read meanwhile may point at this reference.
                for stale in list(self._references)[known - 1 :]:
                    del self._references[stale]
                raise
        reference = self._references[key]
        return getattr(reference, "target", reference)

    def _union(self, members: Iterable[Core], place: Place) -> Shape:
        shapes, failures = [], []
        for member in members:
            try:
                shapes.append(self.read(member, place))
            except NotJson as failure:
                failures.append(failure)
        if not shapes:
            raise failures[0]
        return Union(tuple(shapes))

    def _class(self, schema: Core, place: Place) -> Shape:
        cls = schema["cls"]
        if place.hashed and cls.__hash__ is None:
            raise place.error(f"a set cannot hold {cls.__name__}", "Make that class frozen")
        place.findings.may_refuse |= bool(schema.get("post_init") or schema.get("custom_init"))
        inner = replace(place, config=schema.get("config", place.config))
        return _titled(self.read(schema["schema"], inner), schema)

    def _function(self, schema: Core, place: Place) -> Shape:
        if internals.imports_a_name(schema):
            raise place.error("a model must not choose what is imported", "Use a Literal")
        if internals.is_time_zone(schema):
            from zoneinfo import available_timezones

            return Enum(tuple(sorted(available_timezones())))
        place = place.limited(internals.limits_of(schema))
        if not internals.is_understood(schema):
            place.findings.may_refuse = True
            place = replace(place, converted=True)
        if form := internals.format_of(schema):
            # Limits on an encoded string, or a size, are limits on what it is decoded to.
            if place.limits and (form.endswith("-ascii") or form == "byte-size"):
                raise place.error(f"limits on a {form} cannot be enforced", "Use a validator")
            return self.read(schema.get("schema", {"type": "str"}), replace(place, format=form))
        inner = function_input(schema)
        return _any(schema, place) if inner is ANYTHING else self.read(inner, place)

    def _chain(self, steps: list[Core], place: Place) -> Shape:
        """The first step reads the JSON, and the others check or convert what it gives."""
        for step in steps[1:]:
            if "function" in step and internals.is_understood(step):
                step = step.get("schema", step)
            if step["type"] == "str":
                names = (*strings.CONSTRAINTS, *_LENGTHS)
                place = place.limited({name: step[name] for name in names if name in step})
            elif step["type"] == "is-instance" and step["cls"] is Hashable:
                place = replace(place, hashed=True)
            else:
                place.findings.may_refuse = True
        return self.read(steps[0], place)


def _enforceable(kind: str, place: Place) -> Place:
    unknown = [name for name, _ in place.limits if name not in _ENFORCED.get(kind, {name})]
    if not unknown:
        return place
    if kind == "none":
        raise place.error(f"None does not satisfy {unknown[0]}", "Remove one of them", NotJson)
    if not place.converted:
        raise place.error(f"{unknown[0]} cannot be enforced on a {kind}", "Use a validator")
    # These limits apply to the validator's result, so they are left to validation.
    return replace(place, limits=tuple(limit for limit in place.limits if limit[0] not in unknown))


def _tagged(discriminator: Any, place: Place) -> Place:
    if callable(discriminator):
        place.findings.may_refuse = True
        return replace(place, tags=place.tags | {records.ANY_LITERAL})
    paths = [discriminator] if isinstance(discriminator, str) else discriminator
    names = {path[0] if isinstance(path, list) else path for path in paths}
    return replace(place, tags=place.tags | names)


def _any(schema: Core, place: Place) -> Shape:
    """A value of which the core schema says nothing."""
    if place.limits and not place.converted:
        raise place.error(f"{place.limits[0][0]} cannot be enforced on Any", "Name the type")
    if place.key:
        return String()
    if declared := declared_json_schema(schema):
        from structgen.schemas.json_schema import read_json_schema

        try:
            return read_json_schema(declared)
        except SchemaError as error:
            raise SchemaError(f"{place.path}: {error}") from None
    return Union((NULL, BOOLEAN, Number(), String())) if place.hashed else ANY


def _titled(shape: Shape, schema: Core) -> Shape:
    if not isinstance(shape, Object) or "cls" not in schema:
        return shape
    title = schema.get("config", {}).get("title") or schema["cls"].__name__
    return replace(shape, title=title, description=records.docstring(schema["cls"]))
