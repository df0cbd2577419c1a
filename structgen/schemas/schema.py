"""`Schema`: a Python type or a JSON Schema, with its shape and its validator."""

from __future__ import annotations

import copy
import json
import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, Protocol

from structgen.errors import SchemaError, StructgenError
from structgen.schemas.loosening import has_gaps, or_null, with_nulls
from structgen.schemas.shape import Json, Shape, quotes_in
from structgen.schemas.spelling import Unspellable, admits, spell
from structgen.schemas.storing import StoredSchema, shape_from

_PROBLEMS_SHOWN = 5


class InvalidValue(StructgenError):
    """A text is not a valid value. `problems` holds a JSON pointer and a message for each fault."""

    def __init__(self, problems: list[tuple[str, str]]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        shown = [f"{at}: {why}" if at else why for at, why in self.problems[:_PROBLEMS_SHOWN]]
        if len(self.problems) > _PROBLEMS_SHOWN:
            shown.append(f"and {len(self.problems) - _PROBLEMS_SHOWN} more")
        return " ".join("; ".join(shown).split())


class _Definition(Protocol):
    """What the two ways of writing a schema have in common."""

    name: str
    description: str | None
    shape: Shape
    follows_clock: bool  # a bound such as PastDate's was fixed when the shape was built
    may_refuse: bool

    def json_schema(self) -> dict[str, Any]: ...

    def validate(self, text: str) -> tuple[Any, list[tuple[str, str]]]: ...

    def validate_with_gaps(self, text: str) -> tuple[Any, list[tuple[str, str]]]:
        """For a value that has nulls where only `with_nulls` allows them."""

    def to_json(self, value: Any) -> Json: ...


@dataclass(frozen=True)
class _Gapped:
    """The source of `Schema.with_gaps`."""

    whole: Schema


class Schema:
    """Anything that `pydantic.TypeAdapter` takes, or a JSON Schema, whose values are plain data."""

    def __init__(self, source: Any, *, name: str | None = None) -> None:
        self._definition = _define(source)
        self.source = source
        self.name = name or self._definition.name
        self.description = self._definition.description
        self.shape = self._definition.shape
        # Whether validation can refuse a text that the shape admits, as Python code can.
        self.may_refuse = self._definition.may_refuse
        self.follows_clock = self._definition.follows_clock

    @staticmethod
    def of(source: Any) -> Schema:
        """`source` if it is a Schema already; otherwise its Schema, which is read only once."""
        if isinstance(source, Schema):
            return source
        try:
            hash(source)
        except TypeError:
            return Schema(source)
        # Unions and literals compare equal in any order, so the repr is part of the key.
        schema = _cached(source, repr(source))
        return Schema(source) if schema.follows_clock else schema

    @cached_property
    def json_schema(self) -> dict[str, Any]:
        return self._definition.json_schema()

    @cached_property
    def has_quotes(self) -> bool:
        return bool(quotes_in(self.shape))

    @cached_property
    def with_gaps(self) -> Schema:
        """The same, but null may stand for a field that the text lacks, or for the whole value."""
        return self if isinstance(self.source, _Gapped) else Schema(_Gapped(self))

    @property
    def without_gaps(self) -> Schema:
        return self.source.whole if isinstance(self.source, _Gapped) else self

    def slips(self) -> list[str]:
        """Warnings about a schema to extract by. Raises if it plainly fails to name its fields."""
        if not isinstance(self.source, dict):
            return []
        from structgen.schemas.json_schema.slips import slips

        return slips(self.json_schema)

    def validate(self, text: str) -> Any:
        """The value that the JSON `text` stands for. Raises `InvalidValue`."""
        value, problems = self._definition.validate(text)
        if problems:
            raise InvalidValue(problems)
        return value

    def to_json(self, value: Any) -> Json:
        """A validated value as plain data, under the keys that the grammar writes."""
        return self._definition.to_json(value)

    def __repr__(self) -> str:
        return f"Schema({self.name})"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Schema, name=self.name), (self.source,)


@lru_cache(maxsize=256)
def _cached(source: Any, spelling: str) -> Schema:
    return Schema(source)


def _define(source: Any) -> _Definition:
    if isinstance(source, dict | bool):
        return _JsonSchema(source)
    if isinstance(source, Shape):
        return _BareShape(source)
    if isinstance(source, StoredSchema):
        return _Stored(source)
    if isinstance(source, _Gapped):
        return _WithGaps(source.whole)
    if isinstance(source, str):
        raise SchemaError(
            f"A schema is a type or a JSON Schema dict, not the string {source[:40]!r}. "
            "Pass the class itself, or parse JSON text with json.loads."
        )
    from structgen.schemas.python_types import PythonType

    return PythonType(source)


class _JsonSchema:
    follows_clock = False
    may_refuse = False  # a JSON Schema that the grammar cannot enforce is refused up front

    def __init__(self, source: dict[str, Any] | bool) -> None:
        from structgen.schemas.json_schema import read_json_schema, validator
        from structgen.schemas.json_schema.slips import check_unwrapped

        try:
            self.shape = read_json_schema(source)
        except SchemaError:
            check_unwrapped(source)  # whose "type" is none of JSON Schema's
            raise
        # A copy, so that the validator still agrees with the shape if the caller edits theirs.
        self._schema = copy.deepcopy(source) if isinstance(source, dict) else {}
        self._problems = validator(self._schema)
        title, description = self._schema.get("title"), self._schema.get("description")
        self.name = title if isinstance(title, str) and title else "Value"
        self.description = description if isinstance(description, str) else None

    def json_schema(self) -> dict[str, Any]:
        return copy.deepcopy(self._schema)

    def validate(self, text: str) -> tuple[Any, list[tuple[str, str]]]:
        try:
            value = json.loads(text, parse_float=_finite, parse_constant=_finite)
            return value, self._problems(value)
        except ValueError as error:
            return None, [("", f"Invalid JSON: {error}")]
        except RecursionError:
            return None, [("", "The value is nested too deeply")]

    def validate_with_gaps(self, text: str) -> tuple[Any, list[tuple[str, str]]]:
        return _BareShape(self.shape).validate_with_gaps(text)  # which enforces all of it

    def to_json(self, value: Any) -> Json:
        data: Json = value
        return data


class _BareShape:
    """A schema made from a shape alone, for the pieces of a long document."""

    name = "Value"
    description: str | None = None
    follows_clock = False
    may_refuse = False

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def json_schema(self) -> dict[str, Any]:
        raise SchemaError("A piece's schema has no JSON Schema of its own. Use its shape.")

    def validate(self, text: str) -> tuple[Any, list[tuple[str, str]]]:
        try:
            spell(self.shape, value := json.loads(text))
        except Unspellable as error:
            return None, [(error.pointer, error.reason)]
        except (ValueError, RecursionError) as error:
            return None, [("", f"Invalid JSON: {error}")]
        return value, []

    def validate_with_gaps(self, text: str) -> tuple[Any, list[tuple[str, str]]]:
        return _BareShape(with_nulls(self.shape)).validate(text)

    def to_json(self, value: Any) -> Json:
        data: Json = value
        return data


class _Stored:
    """A shape from a tuned folder. Without a judge, whatever it admits is valid."""

    follows_clock = False

    def __init__(self, source: StoredSchema) -> None:
        self.shape = shape_from(source.table)
        self._schema = source.json_schema
        self.may_refuse = source.judge is not None
        self._judge = _define(source.judge if self.may_refuse else self.shape)
        self.name = self._judge.name
        description = self._schema.get("description")
        self.description = description if isinstance(description, str) else None

    def json_schema(self) -> dict[str, Any]:
        return copy.deepcopy(self._schema)

    def validate(self, text: str) -> tuple[Any, list[tuple[str, str]]]:
        return self._judge.validate(text)

    def validate_with_gaps(self, text: str) -> tuple[Any, list[tuple[str, str]]]:
        return self._judge.validate_with_gaps(text)

    def to_json(self, value: Any) -> Json:
        return self._judge.to_json(value)


class _WithGaps:
    """A value that has no gaps is validated by the schema itself, just as ever."""

    def __init__(self, whole: Schema) -> None:
        self._whole = whole
        self.name, self.description = whole.name, whole.description
        self.shape = or_null(with_nulls(whole.shape))
        self.follows_clock, self.may_refuse = whole.follows_clock, whole.may_refuse

    def json_schema(self) -> dict[str, Any]:
        from structgen.schemas.json_schema.gaps import with_gaps

        return with_gaps(copy.deepcopy(self._whole.json_schema))

    def validate(self, text: str) -> tuple[Any, list[tuple[str, str]]]:
        shape, definition = self._whole.shape, self._whole._definition
        with suppress(ValueError, RecursionError):  # the schema says what is wrong with it
            if (data := json.loads(text)) is None and not admits(shape, None):
                return None, []
            if has_gaps(shape, data):
                return definition.validate_with_gaps(text)
        return definition.validate(text)

    validate_with_gaps = validate

    def to_json(self, value: Any) -> Json:
        return None if value is None else self._whole.to_json(value)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number
