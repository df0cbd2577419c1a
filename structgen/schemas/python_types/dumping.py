"""From a validated value back to the JSON that validates to it.

Pydantic's serializer is made for output: it follows serialization aliases, adds computed fields,
drops excluded ones and masks secrets. This follows the validator instead.
"""

from __future__ import annotations

import datetime as dt
import enum
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from typing import Any

from pydantic import BaseModel
from pydantic_core import SchemaSerializer, to_jsonable_python

from structgen.schemas.pydantic_internals import Core, format_of
from structgen.schemas.python_types import core, records
from structgen.schemas.python_types.scalars import as_key
from structgen.schemas.shape import Json
from structgen.schemas.spelling import spell_constant

_ABSENT = object()
_SCALARS: dict[str, Any] = {
    "none": type(None),
    "bool": bool,
    "int": int,
    "float": int | float,
    "str": str,
    "bytes": bytes,
    "date": dt.date,
    "datetime": dt.datetime,
    "time": dt.time,
    "timedelta": dt.timedelta,
}


class _Mismatch(Exception):
    """The value does not fit this schema: it is another union member's, or was converted."""


class Dumper:
    def __init__(self, definitions: Mapping[str, Core]) -> None:
        self._definitions = definitions

    def dump(self, schema: Core, value: Any, config: Core) -> Json:
        try:
            return self._dump(schema, value, config)
        except _Mismatch:
            return _plain(value, config)

    def _dump(self, schema: Core, value: Any, config: Core) -> Json:
        kind = schema["type"]
        if kind in (*core.WRAPPERS, "definitions"):
            return self._dump(schema["schema"], value, config)
        match kind:
            case "definition-ref":
                return self._dump(self._definitions[schema["schema_ref"]], value, config)
            case "json-or-python" | "lax-or-strict":
                return self._dump(core.json_branch(schema, config), value, config)
            case "chain":
                return self._dump(schema["steps"][0], value, config)
            case "nullable":
                return None if value is None else self._dump(schema["schema"], value, config)
            case "union" | "tagged-union":
                for member in core.choices(schema):
                    with suppress(_Mismatch):
                        return self._dump(member, value, config)
                raise _Mismatch
            case "json":
                inner = schema.get("schema", core.ANYTHING)
                return spell_constant(self._dump(inner, value, config))
            case "model" | "dataclass":
                _expect(isinstance(value, schema.get("generic_origin") or schema["cls"]))
                inner = value.root if schema.get("root_model") else value
                return self.dump(schema["schema"], inner, schema.get("config", config))
            case "function-before" | "function-after" | "function-wrap" | "function-plain":
                return self._function(schema, value, config)
        if kind in core.RECORDS:
            return self._record(schema, value, schema.get("config", config))
        if kind in core.MAPPINGS:
            _expect(isinstance(value, Mapping))
            keys, values = (schema.get(f"{p}_schema", core.ANYTHING) for p in ("keys", "values"))
            return {
                as_key(self._dump(keys, key, config)): self._dump(values, member, config)
                for key, member in value.items()
            }
        if kind in (*core.SEQUENCES, "tuple", "named-tuple", "call"):
            return self._items(schema, value, config)
        _expect(_is_scalar_of(schema, value))
        return _plain(value, config)

    def _items(self, schema: Core, value: Any, config: Core) -> Json:
        _expect(isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping))
        if schema["type"] in core.SEQUENCES:
            parts = [schema.get("items_schema", core.ANYTHING)]
        else:
            parts = core.positions(schema)
            _expect("variadic_item_index" in schema or len(value) == len(parts))
        items = [
            self._dump(parts[min(at, len(parts) - 1)], v, config) for at, v in enumerate(value)
        ]
        if isinstance(value, set | frozenset):  # their order changes from one process to the next
            items.sort(
                key=lambda v: (v, "") if isinstance(v, int | float) else (0, spell_constant(v))
            )
        return items

    def _function(self, schema: Core, value: Any, config: Core) -> Json:
        if hasattr(value, "get_secret_value"):
            value = value.get_secret_value()
        form = format_of(schema)
        if form and form.startswith("base64"):
            _expect(isinstance(value, str | bytes))
            return self._serialized(schema, value)
        if form:
            _expect(value is not None and not _is_structure(value))
            return _plain(value, config)
        try:
            return self._dump(core.function_input(schema), value, config)
        except _Mismatch:
            if value is None or "serialization" not in schema:
                raise
            return self._serialized(schema, value)

    def _serialized(self, schema: Core, value: Any) -> Json:
        """Only a type's own serializer can undo what its validator has converted."""
        definitions = list(self._definitions.values())
        inner = {key: part for key, part in schema.items() if key != "ref"}
        whole: Any = {"type": "definitions", "schema": inner, "definitions": definitions}
        try:
            data: Json = SchemaSerializer(whole).to_python(value, mode="json", warnings="error")
        except Exception:
            raise _Mismatch from None
        return data

    def _record(self, schema: Core, value: Any, config: Core) -> Json:
        routes = records.written_routes(schema, config)
        is_dict = schema["type"] == "typed-dict"
        extras = (value.model_extra or {}) if isinstance(value, BaseModel) else {}
        if is_dict:
            _expect(isinstance(value, Mapping))
            extras = {key: member for key, member in value.items() if key not in routes}
            _expect(not extras or schema.get("extra_behavior") == "allow")
        data: dict[Any, Any] = {}
        for name, field in records.fields_of(schema):
            member = value.get(name, _ABSENT) if is_dict else _attribute(value, name)
            if member is _ABSENT:
                _expect(not (is_dict and field.get("required", True)))
                continue
            try:
                dumped = self._dump(field, member, config)
            except _Mismatch:
                if field["schema"].get("default", _ABSENT) is member:
                    continue  # a default need not be valid, as in `count: int = None`
                if is_dict and field["schema"]["type"] == "literal":
                    raise
                dumped = _plain(member, config)
            *parents, last = routes[name]
            holder = data
            for step in parents:
                holder = holder.setdefault(step, _Branch())
            holder[last] = dumped
        further = schema.get("extras_schema", core.ANYTHING)
        data |= {key: self.dump(further, member, config) for key, member in extras.items()}
        return {key: _settled(member) for key, member in data.items()}


class _Branch(dict[Any, Any]):
    """A step of an alias path: an object, or an array if its keys are indexes."""


def _settled(data: Any) -> Any:
    if not isinstance(data, _Branch):
        return data
    members = {key: _settled(member) for key, member in data.items()}
    if isinstance(next(iter(members)), str):
        return members
    return records.spread(members, None)


def _attribute(value: Any, name: str) -> Any:
    # Reading a deprecated field as an attribute would warn.
    stored = getattr(value, "__dict__", {})
    return stored[name] if name in stored else getattr(value, name, _ABSENT)


def _is_structure(value: Any) -> bool:
    is_collection = isinstance(value, list | tuple | set | frozenset | Mapping)
    return is_collection or isinstance(value, BaseModel) or is_dataclass(value)


def _is_scalar_of(schema: Core, value: Any) -> bool:
    match schema["type"]:
        case "any":
            return True
        case "literal":
            return value in schema["expected"]
        case "enum":
            return isinstance(value, enum.Enum) or value in [m.value for m in schema["members"]]
        case "is-instance" | "is-subclass" | "callable" | "missing-sentinel" | "ellipsis":
            return False
        case kind if kind in _SCALARS:
            return isinstance(value, _SCALARS[kind])
    return value is not None and not _is_structure(value)


def _plain(value: Any, config: Core) -> Json:
    encoding = config.get("val_json_bytes", "utf8")
    data: Json = to_jsonable_python(value, bytes_mode=encoding, fallback=str)
    return data


def _expect(condition: bool) -> None:
    if not condition:
        raise _Mismatch
