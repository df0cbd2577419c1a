"""Helpers that read the parts of a Pydantic core schema."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from structgen.schemas.pydantic_internals import Core, has_json_schema_hook

SEQUENCES = ("list", "deque", "set", "frozenset")
MAPPINGS = ("dict", "frozendict", "ordered-dict", "counter")
RECORDS = ("model-fields", "dataclass-args", "typed-dict")
WRAPPERS = ("default", "custom-error", "model-field", "dataclass-field", "typed-dict-field")
ANYTHING: Core = {"type": "any"}


def json_branch(schema: Core, config: Core) -> Core:
    strict = schema.get("strict", config.get("strict"))
    branch: Core = schema.get("json_schema") or schema["strict_schema" if strict else "lax_schema"]
    return branch


def choices(schema: Core) -> list[Core]:
    members = schema["choices"]
    members = members.values() if isinstance(members, dict) else members
    found = (member[0] if isinstance(member, tuple) else member for member in members)
    return list({id(member): member for member in found}.values())


def positions(schema: Core) -> list[Core]:
    """The items of a tuple or a named tuple, which older releases of Pydantic treat as a call."""
    if schema["type"] == "tuple":
        return list(schema["items_schema"])
    fields = schema.get("fields") or schema.get("arguments_schema", {}).get("arguments_schema", [])
    return [field["schema"] for field in fields]


def function_input(schema: Core) -> Core:
    """What a validator expects: what it declares, else the type that it annotates."""
    declared: Core = schema.get("json_schema_input_schema", ANYTHING)
    if declared["type"] != "any":
        return declared
    # A plain validator replaces the annotated type's schema, but the serializer still has it.
    inner: Core = schema.get("schema") or schema.get("serialization", {}).get("schema", ANYTHING)
    return inner


def declared_json_schema(schema: Core) -> dict[str, Any] | None:
    """The JSON Schema from `WithJsonSchema` or the type's own hook, if it needs no definitions."""
    if has_json_schema_hook(schema):
        whole: Any = schema
        with suppress(Exception):  # it needs definitions from elsewhere, or has no JSON Schema
            return GenerateJsonSchema().generate(whole)
    return None
