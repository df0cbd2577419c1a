"""Whether a wire schema may be sent with `strict`. OpenAI refuses one that breaks these rules."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

_MOST_LEVELS = 10
_MOST_PROPERTIES = 5_000
_MOST_CONSTANTS = 1_000
_MOST_CHARACTERS = 120_000
_LONG_ENUM, _MOST_IN_A_LONG_ENUM = 250, 15_000  # values, and characters
_UNKNOWN = {"minLength", "maxLength", "prefixItems"}


def is_strict(schema: dict[str, Any]) -> bool:
    names: list[str] = []
    constants: list[object] = []
    for node, level in _subschemas(schema, 1):
        properties = node.get("properties", {})
        is_open = node.get("additionalProperties") or len(node.get("required", ())) < len(
            properties
        )
        has_compounds = "enum" in node and node["type"] in ("array", "object")
        if is_open or has_compounds or level > _MOST_LEVELS or _UNKNOWN & node.keys():
            return False
        texts = [each for each in node.get("enum", ()) if isinstance(each, str)]
        if len(texts) > _LONG_ENUM and sum(map(len, texts)) > _MOST_IN_A_LONG_ENUM:
            return False
        names += properties
        constants += node.get("enum", ())
    return (
        schema.get("type") == "object"
        and len(names) <= _MOST_PROPERTIES
        and len(constants) <= _MOST_CONSTANTS
        and sum(len(str(each)) for each in (*names, *constants)) <= _MOST_CHARACTERS
    )


def _subschemas(node: dict[str, Any], level: int) -> Iterator[tuple[dict[str, Any], int]]:
    yield node, level
    for beside in (*node.get("anyOf", ()), *node.get("$defs", {}).values()):
        yield from _subschemas(beside, level)
    for inner in (*node.get("properties", {}).values(), node.get("items")):
        if inner is not None:
            yield from _subschemas(inner, level + 1)
