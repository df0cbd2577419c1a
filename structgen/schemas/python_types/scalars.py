"""Numbers, booleans, literals and enums."""

from __future__ import annotations

import math
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal

from pydantic_core import SchemaValidator, to_jsonable_python

from structgen.schemas.pydantic_internals import Core
from structgen.schemas.python_types.place import NotJson, Place
from structgen.schemas.shape import BOOLEAN, NULL, Enum, Json, Number, Shape
from structgen.schemas.spelling import spell_constant


def read_number(schema: Core, place: Place) -> Shape:
    # Of two equal bounds, the exclusive one is the tighter.
    low, open_low = max(_bounds(schema, place, "ge", "gt"), default=(None, False))
    ceilings = [(value, not is_open) for value, is_open in _bounds(schema, place, "le", "lt")]
    high, closed_high = min(ceilings, default=(None, True))
    step = _common_multiple([_exact(v, place) for v in place.stated(schema, "multiple_of")], place)
    kind: Literal["integer", "float", "decimal"] = "decimal"
    if schema["type"] == "int":
        kind = "integer"
    elif schema["type"] == "float" and (step is None or step % 1 == 0):
        # Pydantic takes 19.99 for a multiple of 0.01, as decimals do and binary floats do not.
        kind = "float"
    return Number(
        kind,
        minimum=None if low is None or low == -math.inf else low,
        maximum=None if high is None or high == math.inf else high,
        exclusive_minimum=open_low,
        exclusive_maximum=not closed_high,
        multiple_of=step,
        max_digits=min(place.stated(schema, "max_digits"), default=None),
        decimal_places=min(place.stated(schema, "decimal_places"), default=None),
        quoted=place.key or schema["type"] == "decimal",
    )


def read_bool(schema: Core, place: Place) -> Shape:
    return Enum(("true", "false")) if place.key else BOOLEAN


def read_none(schema: Core, place: Place) -> Shape:
    if place.key:
        raise place.error("None cannot be a key in JSON", "Use string keys", NotJson)
    return NULL


def read_choices(schema: Core, place: Place) -> Shape:
    """A literal or an enum. Pydantic cannot read every member from JSON, so each is tried."""
    alone: Any = {key: value for key, value in schema.items() if key not in ("ref", "missing")}
    if place.key:
        alone = {"type": "dict", "keys_schema": alone}
    validator = SchemaValidator(alone, {"strict": bool(place.config.get("strict"))})
    values: dict[str, Json] = {}
    for member in schema["members" if schema["type"] == "enum" else "expected"]:
        try:
            value = to_jsonable_python(member)
            if place.key:
                value = as_key(value)
            validator.validate_json(spell_constant({value: None} if place.key else value))
        except (ValueError, TypeError):
            role = "a key" if place.key else "a value"
            raise place.error(
                f"Pydantic cannot read {member!r} from JSON as {role}",
                "Use strings, or an enum that derives from str",
            ) from None
        if _within_limits(value, place):
            values[spell_constant(value)] = value
    return Enum(tuple(values.values()))


def as_key(value: Json) -> str:
    return value if isinstance(value, str) else spell_constant(value)


def _within_limits(value: Any, place: Place) -> bool:
    kind = "str" if isinstance(value, str) else "float"
    try:
        for name, limit in place.limits:
            limited: Any = {"type": kind, name: limit}
            SchemaValidator(limited).validate_python(value)
    except ValueError:
        return False
    return True


def _bounds(schema: Core, place: Place, closed: str, strict: str) -> list[tuple[Decimal, bool]]:
    return [
        (_exact(value, place), name == strict)
        for name in (closed, strict)
        for value in place.stated(schema, name)
    ]


def _exact(value: Any, place: Place) -> Decimal:
    try:
        if not (number := Decimal(str(value))).is_nan():
            return number
    except ArithmeticError:
        pass
    raise place.error(f"the limit {value!r} is not a number", "Use an int, a float or a Decimal")


def _common_multiple(steps: Iterable[Decimal], place: Place) -> Decimal | None:
    common = None
    for step in steps:
        if not step or not step.is_finite():
            raise place.error(f"multiple_of is {step}", "Make it a positive number")
        common = abs(step) * (
            1 if common is None else (Fraction(common) / Fraction(abs(step))).numerator
        )
    return common
