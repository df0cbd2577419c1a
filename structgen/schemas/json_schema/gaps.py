"""A JSON Schema in which fields may be null, as `with_nulls` makes them in a shape."""

from __future__ import annotations

from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from structgen.schemas.scanned import unescaped

_BY_NAME = ("$defs", "definitions", "properties", "patternProperties", "dependentSchemas")
_INSIDE = {"items", "prefixItems", "additionalItems", "additionalProperties", "then", "else"}
_INSIDE |= {"allOf", "anyOf", "oneOf", "unevaluatedItems", "unevaluatedProperties"}
# Unlike `minimum` or `items`, these can refuse a null.
_OF_ANY_TYPE = {"type", "enum", "const", "$ref", "$dynamicRef", "allOf", "anyOf", "not", "if"}
_NULL = {"type": "null"}


def with_gaps(root: dict[str, Any]) -> dict[str, Any]:
    """The whole value may be null too. `root` is left as it is."""
    changed: dict[str, Any] = _or_null(_inside(root, root))
    return changed


def _inside(schema: Any, root: dict[str, Any]) -> Any:
    if isinstance(schema, list):
        return [_inside(each, root) for each in schema]
    if not isinstance(schema, dict):
        return schema
    changed = dict(schema)
    for key in schema.keys() & _INSIDE:
        changed[key] = _inside(schema[key], root)
    for key in schema.keys() & _BY_NAME:
        changed[key] = {name: _inside(each, root) for name, each in schema[key].items()}
    for name, field in schema.get("properties", {}).items():
        if _needs_null(_resolved(field, root), name in schema.get("required", ())):
            changed["properties"][name] = _or_null(changed["properties"][name])
    if "oneOf" in changed:  # with nulls, a value may fit several
        members = {"anyOf": changed.pop("oneOf")}
        changed |= (
            {"allOf": [*changed.get("allOf", ()), members]} if "anyOf" in changed else members
        )
    return changed


def _resolved(schema: Any, root: dict[str, Any]) -> Any:
    """With the keywords of what it refers to, if a plain pointer names that."""
    with suppress(LookupError, TypeError):
        if schema["$ref"].partition("/")[0] == "#":
            target = root
            for step in schema["$ref"].split("/")[1:]:
                target = target[unescaped(unquote(step))]
            return target | schema
    return schema


def _needs_null(field: Any, is_required: bool) -> bool:
    if not isinstance(field, dict) or "const" in field or len(field.get("enum", ())) == 1:
        return False
    if field.get("type") == "array":
        return bool(field.get("minItems"))
    if field.get("type") == "object":
        return not is_required if field.get("properties") else bool(field.get("minProperties"))
    return True


def _or_null(schema: dict[str, Any]) -> dict[str, Any]:
    """In place where it can be, so that pointers into it still hold."""
    rules = schema.keys() & _OF_ANY_TYPE
    if rules == {"anyOf"}:
        return schema if _NULL in schema["anyOf"] else schema | {"anyOf": [*schema["anyOf"], _NULL]}
    if not rules <= {"type", "enum"}:
        own = {key: schema[key] for key in schema if key in rules or key in ("then", "else")}
        return {key: schema[key] for key in schema if key not in own} | {"anyOf": [own, _NULL]}
    changed = dict(schema)
    if "type" in rules and "null" not in (kinds := _listed(schema["type"])):
        changed["type"] = [*kinds, "null"]
    if "enum" in rules and None not in schema["enum"]:
        changed["enum"] = [*schema["enum"], None]
    return changed


def _listed(kind: str | list[str]) -> list[str]:
    return [kind] if isinstance(kind, str) else kind
