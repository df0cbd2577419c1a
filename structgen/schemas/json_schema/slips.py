"""Schemas that are legal, as unknown keywords constrain nothing, but cannot be what was meant."""

from __future__ import annotations

import difflib
import itertools
import json
from collections.abc import Iterator
from typing import Any

from structgen.errors import SchemaError
from structgen.schemas.json_schema.document import Document, specification

_ANNOTATIONS = {
    *("title", "description", "default", "example", "examples", "deprecated", "id"),
    *("definitions", "readOnly", "writeOnly", "contentEncoding", "contentMediaType"),
    *("then", "else", "minContains", "maxContains", "additionalItems", "dependencies"),
}
_WRAPPING = ("response_format", "json_schema", "function", "schema", "parameters", "input_schema")
_LIKENESS = 0.8
_KEYS_LOOKED_AT = 200


def check_unwrapped(schema: object) -> None:
    """Raises if this is an API's request around a schema."""
    path: list[str] = []
    while isinstance(schema, dict) and "properties" not in schema and len(path) < len(_WRAPPING):
        key = next((key for key in _WRAPPING if isinstance(schema.get(key), dict)), None)
        if key is None:
            break
        path.append(key)
        schema = schema[key]
    if path:
        raise SchemaError(
            "The schema is wrapped as for an API such as OpenAI's, so it describes no value. "
            f"Give only what stands under {'.'.join(path)!r}."
        )


def slips(schema: dict[str, Any]) -> list[str]:
    """Warnings. Raises if the fields to extract are written so that none of them counts."""
    document = Document.of(schema)
    known = {*document.draft.VALIDATORS, *_ANNOTATIONS}
    every = ((each, key) for each in _subschemas(document) for key in each if key not in known)
    own = ((each, key) for each, key in every if not key.startswith(("$", "x-")))
    unknown = list(itertools.islice(own, _KEYS_LOOKED_AT))
    typos = [
        f"{key!r:.40} at {document.path(each)} is no keyword of JSON Schema, so it constrains "
        f"nothing. Did you mean {keyword!r}?"
        for each, key in unknown
        if (keyword := _nearest(key, known - each.keys()))
    ]
    if not _is_blank(schema, document):
        return typos
    check_unwrapped(schema)
    if unknown and unknown[0][0] is document.root:
        raise SchemaError(typos[0] if typos else _not_a_keyword(unknown[0][1]))
    return ['The schema names no fields, so the model makes up its own. List them as "properties".']


def _subschemas(document: Document) -> Iterator[dict[str, Any]]:
    pending = [document.root]
    while pending:
        if isinstance(schema := pending.pop(), dict):
            yield schema
            pending += specification(document.draft).subresources_of(schema)


def _is_blank(schema: dict[str, Any], document: Document) -> bool:
    """Whether it says nothing, or only that the value is an object."""
    said = {key: value for key, value in schema.items() if key in document.draft.VALIDATORS}
    return all(
        key == "required"
        or (key, value) == ("type", "object")
        or (key == "additionalProperties" and isinstance(value, bool))
        for key, value in said.items()
    )


def _nearest(key: str, keywords: set[str]) -> str | None:
    return next(iter(difflib.get_close_matches(key, sorted(keywords), 1, _LIKENESS)), None)


def _not_a_keyword(key: str) -> str:
    example = {"type": "object", "properties": {key[:40]: {"type": "string"}}}
    return (
        f"The schema describes no value, because {key!r:.40} is no keyword of JSON Schema. "
        f"If it is a field, write {json.dumps(example)}."
    )
