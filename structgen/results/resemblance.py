"""Whether records were made with a schema.

Validity cannot tell: a validator may have changed a value, a schema may have gained a field since,
and an invalid value is one to correct.
"""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import Any

from structgen.documents.formats.rows.fields import listed, shown
from structgen.errors import SchemaError
from structgen.schemas.loosening import has_gaps
from structgen.schemas.scanned import unescaped
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Array, Concrete, Enum, Json, Object, Shape, alternatives
from structgen.schemas.spelling import admits, shapes_at

_log = logging.getLogger("structgen")


def check_schema(records: Iterable[dict[str, Any]], schema: Schema, name: str) -> None:
    """Refuses `schema` if most records are plainly another's, and warns if some are."""
    answered = strangers = 0
    number, value = 0, None  # of the first stranger
    for at, record in enumerate(records, 1):
        if record["status"] != "failed" and record["value"] is not None:
            answered += 1
            if not _belongs(record, schema):
                strangers += 1
                number, value = (number, value) if number else (at, record["value"])
    if not strangers:
        return
    has = f"has the fields {listed(value)}" if isinstance(value, dict) else f"is {shown(value)}"
    if 2 * strangers > answered:
        raise SchemaError(
            f"The records in {name} do not fit the schema {schema.name}: the value of record "
            f"{number} {has}. Give --schema the one that they were extracted with."
        )
    _log.warning(
        "Another schema than %s seems to have made %d of the records in %s: the value of record "
        "%d %s.",
        *(schema.name, strangers, name, number, has),
    )


def needs_gaps(records: Iterable[dict[str, Any]], schema: Schema) -> bool:
    """Whether some record has a null that only `allow_missing` gives."""
    values = (
        record.get("attempt", record["value"])
        for record in records
        if record["status"] != "failed" or "attempt" in record
    )
    return any(
        not admits(schema.shape, None) if value is None else has_gaps(schema.shape, value)
        for value in values
    )


def _belongs(record: dict[str, Any], schema: Schema) -> bool:
    if _resembles(schema.shape, record["value"]):
        return True
    # A validator may have reshaped the value, but the pointers still show the model's answer.
    if isinstance(schema.source, dict | bool) or not record["fields"]:
        return False
    steps = [pointer.split("/")[1:2] for pointer in record["fields"]]
    keys = {unescaped(key): None for step in steps for key in step}
    if not keys:
        return _resembles(schema.shape, "")
    is_list = "0" in keys and not isinstance(record["value"], list)
    return _resembles(schema.shape, [] if is_list else dict(keys))


def _resembles(shape: Shape, value: Json) -> bool:
    return any(_is_like(option, value) for option in alternatives(shape))


def _is_like(shape: Concrete, value: Json) -> bool:
    if isinstance(shape, Object):
        if not isinstance(value, dict):
            return False
        required = {member.name for member in shape.properties if member.required}
        known = sum(bool(shapes_at(shape, key)) for key in value)
        return 2 * known >= len(required | value.keys())
    if isinstance(shape, Array):
        if not isinstance(value, list):
            return False
        return not value or any(_resembles(item, value[0]) for item in shapes_at(shape, 0))
    return not isinstance(value, dict | list) or (isinstance(shape, Enum) and value in shape.values)
