"""A checked schema document: its draft, its references and its validator."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any

from structgen.errors import SchemaError
from structgen.schemas import limits
from structgen.schemas.scanned import to_pointer
from structgen.schemas.shape import Json

Draft = Any  # one of jsonschema's validator classes, which it makes at run time

_LONGEST_MESSAGE = 200
_TYPES = ("string", "number", "integer", "boolean", "object", "array", "null")


def validator(schema: dict[str, Any] | bool) -> Callable[[Json], list[tuple[str, str]]]:
    """A function that lists a value's problems, each as a JSON pointer and a message."""
    from jsonschema.exceptions import best_match

    checker = Document.of(schema).validator

    def problems(value: Json) -> list[tuple[str, str]]:
        try:
            errors = [best_match([error]) for error in checker.iter_errors(value)]
        except RecursionError:
            return [("", "the value is nested too deeply to validate")]
        return [(to_pointer(error.absolute_path), _shorten(error.message)) for error in errors]

    return problems


class Document:
    """A private copy of a schema that its draft's meta-schema accepts."""

    def __init__(self, text: str) -> None:
        import jsonschema
        from referencing import Registry

        self.root = json.loads(text)
        named = self.draft_named(self.root)
        self.names_draft = named is not None
        # Without `$schema`, take the newest draft in which the schema is well formed.
        guesses = [
            jsonschema.Draft202012Validator,
            jsonschema.Draft201909Validator,
            jsonschema.Draft4Validator,
        ]
        self.draft = self.check(self.root, [named] if named else guesses)
        # An empty registry, unlike the default one, never fetches a URL.
        self.registry: Any = Registry()
        self.validator = self.draft(
            self.root, registry=self.registry, format_checker=self.draft.FORMAT_CHECKER
        )

    @staticmethod
    def of(schema: object) -> Document:
        if not isinstance(schema, dict | bool):
            raise SchemaError(
                f"A JSON Schema is an object or a boolean, not {type(schema).__name__}. "
                "Pass a dict."
            )
        _check_size(schema)
        try:
            text = json.dumps(schema, ensure_ascii=False, allow_nan=False)
            text.encode()
        except (TypeError, ValueError) as error:
            raise SchemaError(
                f"The schema is not JSON: {_shorten(str(error))}. Use plain JSON values only."
            ) from None
        return _load(text)

    def draft_named(self, schema: Any) -> Draft | None:
        import jsonschema

        if not isinstance(schema, dict) or not isinstance(schema.get("$schema"), str):
            return None
        try:
            draft = jsonschema.validators.validator_for(schema, default=None)  # type: ignore[arg-type]
        except ValueError:
            raise self.error(schema, "$schema", "is not a URI", "Correct it") from None
        if draft is jsonschema.Draft3Validator:
            raise self.error(schema, "$schema", "names draft 3", "Use draft 4 or a later one")
        return draft

    def check(self, schema: Any, drafts: list[Draft]) -> Draft:
        """The first of the drafts in which `schema` is well formed."""
        complaints = []
        for draft in drafts:
            try:
                complaint = next(draft(draft.META_SCHEMA).iter_errors(schema), None)
            except RecursionError:
                raise limits.too_deep() from None
            if complaint is None:
                return draft
            complaints.append(complaint)
        error, cause, fix = _explained(complaints[0])
        place = self.path(schema) + to_pointer(error.absolute_path)
        raise SchemaError(
            f"The schema is malformed at {_printable(place)}: {_shorten(cause)}. {fix}."
        )

    def error(self, schema: Any, keyword: str, cause: str, fix: str) -> SchemaError:
        return SchemaError(f"'{keyword}' at {self.path(schema)} {_shorten(cause)}. {fix}.")

    def path(self, schema: Any) -> str:
        return _printable(self._paths.get(id(schema), "#"))

    @cached_property
    def has_inner_ids(self) -> bool:
        return any(
            isinstance(value.get("$id"), str) and value is not self.root
            for _, value in _objects(self.root)
        )

    @cached_property
    def _paths(self) -> dict[int, str]:
        return {id(value): path for path, value in _objects(self.root)}


def specification(draft: Draft) -> Any:
    from referencing.jsonschema import specification_with

    return specification_with(draft.ID_OF(draft.META_SCHEMA))


@lru_cache(maxsize=16)
def _load(text: str) -> Document:
    return Document(text)


def _explained(complaint: Any) -> tuple[Any, str, str]:
    """The part of a meta-schema's complaint that says the most, with its cause and its fix."""
    from jsonschema.exceptions import best_match

    # `type` is a name or a list of names, so jsonschema would only say that neither fits.
    errors = [complaint]
    for error in errors:
        errors += error.context
        is_about_types = error.validator == "enum" and set(error.validator_value) == set(_TYPES)
        if is_about_types and not isinstance(error.instance, list):
            cause = f"{json.dumps(error.instance, ensure_ascii=False)} is not a type"
            return error, cause, f"Use {', '.join(_TYPES[:-1])} or {_TYPES[-1]}"
    error = best_match([complaint])
    return error, error.message, "Correct that keyword"


def _objects(root: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    pending = [("#", root)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, dict):
            yield path, value
        if isinstance(value, dict | list):
            steps = value.items() if isinstance(value, dict) else enumerate(value)
            pending.extend((path + to_pointer([step]), child) for step, child in steps)


def _check_size(schema: object) -> None:
    """Goes level by level, so a dict that contains itself is refused as too deep."""
    level = [schema]
    values = characters = objects = 0
    for _ in range(limits.MAX_DOCUMENT_DEPTH):
        below: list[object] = []
        for value in level:
            if isinstance(value, str):
                characters += len(value)
            elif isinstance(value, dict):
                objects += 1
                characters += sum(len(key) for key in value if isinstance(key, str))
                below.extend(value.values())
            elif isinstance(value, list | tuple):
                below.extend(value)
            if values + len(below) > limits.MAX_DOCUMENT_VALUES:
                raise limits.too_large(f"has more than {limits.MAX_DOCUMENT_VALUES:,} JSON values")
        if characters > limits.MAX_DOCUMENT_CHARACTERS:
            raise limits.too_large(f"has more than {limits.MAX_DOCUMENT_CHARACTERS:,} characters")
        if objects > limits.MAX_SUBSCHEMAS:
            raise limits.too_large(f"has more than {limits.MAX_SUBSCHEMAS:,} JSON objects")
        if not below:
            return
        values += len(below)
        level = below
    raise limits.too_deep()


def _shorten(message: str) -> str:
    """Cuts the middle: a message may quote a long value, and says what is wrong at its end."""
    if len(message) > _LONGEST_MESSAGE:
        half = _LONGEST_MESSAGE // 2
        message = f"{message[:half]} ... {message[-half:]}"
    return _printable(message)


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]", lambda found: repr(found[0])[1:-1], text)
