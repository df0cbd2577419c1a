"""Validating a value that has gaps: nulls in fields whose types do not take None.

Each part without a gap is validated by its own core schema. A part with one gets a copy of its
schema, without the validators that would meet the None.
"""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Any

from pydantic_core import SchemaValidator

from structgen.schemas.loosening import has_gaps, needs_null, with_nulls
from structgen.schemas.pydantic_internals import Core, is_understood, set_private_defaults
from structgen.schemas.python_types import core, records
from structgen.schemas.shape import Property, Shape
from structgen.schemas.spelling import admits

_GAP: Core = {"type": "default", "schema": {"type": "none"}, "default": None}
_MODEL_STATE = ("__dict__", "__pydantic_extra__", "__pydantic_fields_set__", "__pydantic_private__")


class GapValidator:
    def __init__(self, definitions: Mapping[str, Core], shapes: Mapping[int, Shape]) -> None:
        """`shapes` has the shape of each part of the core schema, by the part's `id`."""
        self._definitions = definitions
        self._shapes = shapes

    def validate(self, schema: Core, config: Any, data: Any) -> Any:
        """Raises Pydantic's `ValidationError`, as the type's own validator does."""
        inner = _without(self._adapted(schema, config, data), "ref")
        definitions = list(self._definitions.values())
        whole: Any = {"type": "definitions", "schema": inner, "definitions": definitions}
        return SchemaValidator(whole, config or None).validate_json(json.dumps(data))

    def _has_gaps(self, schema: Core, data: Any) -> bool:
        return id(schema) in self._shapes and has_gaps(self._shapes[id(schema)], data)

    def _adapted(self, schema: Core, config: Core, data: Any) -> Core:
        if not self._has_gaps(schema, data):
            return schema
        kind, config = schema["type"], schema.get("config", config)
        inside = partial(self._adapted, config=config, data=data)
        if kind in (*core.WRAPPERS, "definitions", "nullable"):
            return inside(schema["schema"])
        if kind in core.RECORDS:
            return self._record(schema, config, data)
        match kind:
            case "definition-ref":
                return inside(self._definitions[schema["schema_ref"]])
            case "json-or-python" | "lax-or-strict":
                return inside(core.json_branch(schema, config))
            case "chain":
                return inside(schema["steps"][0])
            case "union" | "tagged-union":
                return {"type": "union", "choices": list(map(inside, self._fitting(schema, data)))}
            case "model" | "dataclass":
                return _of_class(schema, inside(schema["schema"]))
            case "function-before" | "function-after" | "function-wrap" | "function-plain":
                if "schema" in schema and is_understood(schema):  # Pydantic's own, of a container
                    return {**_without(schema, "ref"), "schema": inside(schema["schema"])}
                return inside(core.function_input(schema))
        return self._container(schema, config, data)

    def _fitting(self, union: Core, data: Any) -> list[Core]:
        """Told by their shapes, since the gap may be in the field that tags them."""
        members = [each for each in core.choices(union) if id(each) in self._shapes]
        fitting = [each for each in members if admits(with_nulls(self._shapes[id(each)]), data)]
        return fitting or members

    def _apart(self, schema: Core, config: Core) -> Core:
        """A schema that looks for gaps in each value that it is given."""
        function = {"type": "no-info", "function": partial(self.validate, schema, config)}
        return {"type": "function-plain", "function": function}

    def _container(self, schema: Core, config: Core, data: Any) -> Core:
        kind, schema = schema["type"], _without(schema, "ref")
        if kind in (*core.SEQUENCES, *core.MAPPINGS):
            key = "items_schema" if kind in core.SEQUENCES else "values_schema"
            return {**schema, key: self._apart(schema[key], config)}
        if kind == "any":  # with a JSON Schema of its own
            return schema
        items = [self._apart(each, config) for each in core.positions(schema)]
        if kind == "tuple":
            return {**schema, "items_schema": items}
        named = schema.get("cls") or schema["function"]
        return _then({"type": "tuple", "items_schema": items[: len(data)]}, lambda it: named(*it))

    def _record(self, schema: Core, config: Core, data: Any) -> Core:
        routes = records.written_routes(schema, config)
        fields: dict[str, Core] = {}
        with_gaps: list[str] = []
        for name, field in records.fields_of(schema):
            member = _at(data, routes[name])
            if member is None and self._takes_gap(field):
                optional = {"required": False} if "required" in field else {}
                fields[name] = {**field, "schema": _GAP, **optional}
                with_gaps.append(name)
            elif self._has_gaps(field, member):
                fields[name] = {**field, "schema": self._apart(field["schema"], config)}
                with_gaps.append(name)
            else:
                fields[name] = {**field, "schema": _blind_to(with_gaps[:], field["schema"])}
        adapted = dict(_without(schema, "ref"), fields=fields)
        if isinstance(schema["fields"], list):
            adapted["fields"] = [fields.get(each["name"], each) for each in schema["fields"]]
        if "extras_schema" in schema:
            adapted["extras_schema"] = self._apart(schema["extras_schema"], config)
        return adapted

    def _takes_gap(self, field: Core) -> bool:
        shape = self._shapes.get(id(field))
        return shape is not None and needs_null(Property("", shape, not records.is_optional(field)))


def _at(data: Any, route: records.Route) -> Any:
    """`...` if the key is absent. A null on the way stands for all that is below it."""
    try:
        for step in route:
            data = None if data is None else data[step]
    except (LookupError, TypeError):
        return ...
    return data


def _without(schema: Core, *keys: str) -> Core:
    return {key: part for key, part in schema.items() if key not in keys}


def _then(schema: Core, function: Callable[[Any], Any]) -> Core:
    after = {"type": "no-info", "function": function}
    return {"type": "function-after", "function": after, "schema": schema}


class _Blank:
    """Holds the fields for a moment. Given the real class, Pydantic would use its own validator."""

    __slots__ = _MODEL_STATE


def _of_class(schema: Core, fields: Core) -> Core:
    blank = _without(schema, "ref", "post_init", "custom_init", "generic_origin", "slots")
    build = _model if schema["type"] == "model" else _dataclass
    return _then({**blank, "cls": _Blank, "schema": fields}, partial(build, schema["cls"]))


def _model(cls: Any, blank: _Blank) -> Any:
    model = object.__new__(cls)
    for name in _MODEL_STATE:
        object.__setattr__(model, name, getattr(blank, name, None))
    set_private_defaults(model)
    return model


def _dataclass(cls: Any, blank: _Blank) -> Any:
    record = object.__new__(cls)
    # Those that __post_init__ would have set are missing too.
    unset = dict.fromkeys(each.name for each in dataclasses.fields(cls))
    for name, member in (unset | vars(blank)).items():
        object.__setattr__(record, name, member)
    return record


class _MeetsGap(Exception):
    pass


class _EarlierFields(Mapping[str, Any]):
    """A validator's `info.data`. Reading a field that has a gap ends the validator."""

    def __init__(self, data: Mapping[str, Any], with_gaps: Collection[str]) -> None:
        self._data = data
        self._with_gaps = with_gaps

    def __getitem__(self, name: str) -> Any:
        if name in self._with_gaps:
            raise _MeetsGap
        return self._data[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._data)

    def __len__(self) -> int:
        return len(self._data)


class _Info:
    def __init__(self, info: Any, with_gaps: Collection[str]) -> None:
        self._info = info
        self.data = _EarlierFields(info.data or {}, with_gaps)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._info, name)


def _blind_to(with_gaps: Collection[str], schema: Core) -> Core:
    """A field's schema, whose functions are skipped if they read an earlier field with a gap."""
    kind = schema["type"]
    if not with_gaps or not (kind in ("default", "nullable") or kind.startswith("function-")):
        return schema
    adapted = dict(_without(schema, "ref"))
    if "schema" in schema:
        adapted["schema"] = _blind_to(with_gaps, schema["schema"])
    if schema.get("default_factory_takes_data"):
        adapted["default_factory"] = partial(_default, schema["default_factory"], with_gaps)
    if (function := schema.get("function", {})).get("type") == "with-info":
        checked = partial(_checked, function["function"], with_gaps)
        adapted["function"] = {**function, "function": checked}
    return adapted


def _default(factory: Callable[[Any], Any], with_gaps: Collection[str], data: Any) -> Any:
    try:
        return factory(_EarlierFields(data, with_gaps))
    except _MeetsGap:
        return None


def _checked(
    function: Callable[..., Any], with_gaps: Collection[str], value: Any, *rest: Any
) -> Any:
    *handler, info = rest  # only a wrapping validator has a handler
    try:
        return function(value, *handler, _Info(info, with_gaps))
    except _MeetsGap:
        return handler[0](value) if handler else value
