"""Reading labels as plain data, and finding the labelled values that no answer can match."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from structgen.documents import Document
from structgen.documents.labelled import LabelledRow
from structgen.errors import InputError
from structgen.evaluation.scoring import Fact, facts, plain_form
from structgen.extraction.evidence.fields import options_along
from structgen.extraction.verbatim import verbatim
from structgen.schemas.partial import to_pointer
from structgen.schemas.schema import InvalidValue, Schema
from structgen.schemas.shape import Concrete, Enum, Json, Number, Shape, String
from structgen.schemas.spelling import admits


@dataclass(frozen=True)
class Label:
    row: LabelledRow
    text: str  # the document; a function's body may have built it from the row's text
    value: Json  # as it is written, but with quotes in the text's own spelling
    validated: Json  # as the schema would write it, or `value` if the schema refuses that
    misfits: tuple[str, ...]  # one line for each value that no answer can match

    @property
    def document(self) -> Document:
        row = self.row
        pages, printed = (row.pages, row.printed) if self.text == row.text else ((), ())
        return Document(self.text, id=row.id, pages=pages, tables=row.tables, printed=printed)


def read_label(row: LabelledRow, text: str, schema: Schema) -> Label:
    written = verbatim(schema, _as_json(row, schema), text)
    value = validated = json.loads(written)
    is_valid = False
    with suppress(InvalidValue, TypeError, ValueError):  # a validator may make what is no JSON
        validated, is_valid = schema.to_json(schema.validate(written)), True
    misfits = tuple(_misfits(value, text, schema, is_valid=is_valid))
    return Label(row, text, value, validated, misfits)


def typed_facts(value: Json, shape: Shape) -> Iterator[Fact]:
    """With decimals as numbers, so that "7.50" is "7.5" and 7.5."""
    for fact in facts(value):
        options = options_along(shape, fact.path) if isinstance(fact.value, str) else []
        if any(isinstance(option, Number) and option.quoted for option in options):
            with suppress(ValueError):
                fact = fact._replace(form=plain_form(float(fact.form)))
        yield fact


def _as_json(row: LabelledRow, schema: Schema) -> str:
    from pydantic_core import to_jsonable_python

    with suppress(TypeError, ValueError):
        return json.dumps(row.expected)
    try:
        if isinstance(row.expected, dict):  # with a date or a Decimal in it
            return json.dumps(to_jsonable_python(row.expected))
        return json.dumps(schema.to_json(row.expected))
    except (TypeError, ValueError):
        raise InputError(
            f"{row.place}: {row.expected!r:.60} cannot be written as JSON. "
            f"Use plain data, or an instance of {schema.name}."
        ) from None


def _misfits(value: Json, text: str, schema: Schema, *, is_valid: bool) -> Iterator[str]:
    """Fields that a label leaves out are simply empty, so only those it has are checked."""
    document = plain_form(text)
    for fact in facts(value):
        options = options_along(schema.shape, fact.path)
        name = to_pointer(fact.path) or "the value"
        if not options:
            yield f"{schema.name} has no field {name}"
        elif {isinstance(o, String) and o.quote for o in options if not _is_null(o)} == {True}:
            if fact.form not in document:
                yield f"{name} is a quote, but {fact.value!r:.60} is not in the text"
        elif not (is_valid or any(_can_give(option, fact) for option in options)):
            yield f"{name} cannot be {fact.value!r:.60} in {schema.name}"


def _is_null(shape: Concrete) -> bool:
    return isinstance(shape, Enum) and shape.values == (None,)


def _can_give(shape: Concrete, fact: Fact) -> bool:
    if isinstance(shape, Enum):
        return any(plain_form(choice) == fact.form for choice in shape.values)
    return admits(shape, fact.value)
