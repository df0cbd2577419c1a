"""The one way in which the grammar writes a value: declared key order, `", "` and `": "`."""

from __future__ import annotations

import json
from collections.abc import Hashable
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import lru_cache

from structgen.errors import StructgenError
from structgen.schemas.numbers import spell_number
from structgen.schemas.quoting import is_quotable
from structgen.schemas.regex.search import matches
from structgen.schemas.scanned import to_pointer
from structgen.schemas.shape import (
    Array,
    Concrete,
    Enum,
    Json,
    Number,
    Object,
    Shape,
    String,
    alternatives,
)


class Unspellable(StructgenError):
    """The shape does not admit a value. `pointer` says where, and `reason` why."""

    def __init__(self, pointer: str, reason: str) -> None:
        super().__init__(pointer, reason)
        self.pointer = pointer
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.pointer}: {self.reason}" if self.pointer else self.reason


def spell_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def spell_constant(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)


def spell(shape: Shape, value: Json) -> str:
    """The text that the grammar writes for `value`, whose own spelling and key order are free."""
    try:
        return _Speller().spell(shape, value, "")
    except RecursionError:
        raise Unspellable("", "the value is nested too deeply") from None


def admits(shape: Shape, value: Json) -> bool:
    # The commonest questions, for which no text or reason need be made.
    if isinstance(shape, Enum) and (value is None or isinstance(value, str)):
        return value in shape.values
    if value is None and isinstance(shape, String | Number):
        return False
    if isinstance(shape, String) and isinstance(value, str) and shape.pattern is None:
        fits = shape.max_length is None or len(value) <= shape.max_length
        return fits and len(value) >= shape.min_length and is_quotable(value)
    try:
        spell(shape, value)
    except Unspellable:
        return False
    return True


def shapes_at(shape: Concrete, step: str | int | None) -> list[Shape]:
    """What may stand at an index or a key of `shape`."""
    if isinstance(shape, Array) and isinstance(step, int):
        return [] if (item := shape.item(step)) is None else [item]
    if isinstance(shape, Object):
        if (declared := _declared(shape).get(step)) is not None:
            return [declared]
        return [each.value for each in shape.entries if admits(each.key, step)]
    return []


@lru_cache(maxsize=256)
def _declared(shape: Object) -> dict[str | int | None, Shape]:
    return {member.name: member.shape for member in shape.properties}


def pointer_to(parent: str, step: str | int) -> str:
    return parent + to_pointer((step,))


def identity(value: Json) -> Hashable:
    """Equal for values that JSON Schema calls equal: 1 is 1.0, but it is not true."""
    if isinstance(value, list):
        return tuple(map(identity, value))
    if isinstance(value, dict):
        return frozenset((key, identity(member)) for key, member in value.items())
    return (bool, value) if isinstance(value, bool) else value


class _Speller:
    def __init__(self) -> None:
        # Look-alike members of nested unions would otherwise be tried exponentially often.
        self._known: dict[tuple[Shape, str], str | Unspellable] = {}

    def spell(self, shape: Shape, value: Json, pointer: str) -> str:
        if (shape, pointer) not in self._known:
            self._known[shape, pointer] = self._choose(shape, value, pointer)
        outcome = self._known[shape, pointer]
        if isinstance(outcome, Unspellable):
            raise outcome.with_traceback(None)
        return outcome

    def _choose(self, shape: Shape, value: Json, pointer: str) -> str | Unspellable:
        options = alternatives(shape)
        failures = []
        # A number is put in quotes only if no member of the union takes it unquoted.
        for option in sorted(options, key=lambda option: _changes_type(option, value)):
            try:
                if (text := self._concrete(option, value, pointer)) is not None:
                    return text
            except Unspellable as failure:
                failures.append(failure)
        if failures:
            return max(failures, key=lambda failure: failure.pointer.count("/"))
        expected = " or ".join(dict.fromkeys(map(expectation, options)))
        return Unspellable(pointer, f"expected {expected}, not {_brief(value)}")

    def _concrete(self, shape: Concrete, value: Json, pointer: str) -> str | None:
        """None if the value has another JSON type than the shape, or is none of its constants."""
        match shape, value:
            case Enum(), _:
                return _enum(shape, value)
            case String(), str(text):
                return _string(shape, text, pointer)
            case Number(), _:
                return _number(shape, value, pointer)
            case Array(), list(items):
                return self._array(shape, items, pointer)
            case Object(), dict(members):
                return self._object(shape, members, pointer)
        return None

    def _array(self, shape: Array, items: list[Json], pointer: str) -> str:
        _check_size(len(items), shape.min_items, shape.max_items, "items", pointer)
        texts = []
        for index, item in enumerate(items):
            if (item_shape := shape.item(index)) is None:
                raise Unspellable(pointer, f"expected at most {index} items, not {len(items)}")
            texts.append(self.spell(item_shape, item, pointer_to(pointer, index)))
        if shape.unique and min(len(set(texts)), len(set(map(identity, items)))) < len(items):
            raise Unspellable(pointer, "the items must differ from each other")
        return f"[{', '.join(texts)}]"

    def _object(self, shape: Object, members: dict[str, Json], pointer: str) -> str:
        _check_size(len(members), shape.min_members, shape.max_members, "keys", pointer)
        texts = {}
        for field in shape.properties:
            if field.name in members:
                place = pointer_to(pointer, field.name)
                texts[spell_string(field.name)] = self.spell(
                    field.shape, members[field.name], place
                )
            elif field.required:
                raise Unspellable(pointer, f"the key {spell_string(field.name)} is missing")
        declared = {field.name for field in shape.properties}
        for key, value in members.items():
            if key not in declared:
                key_text, text = self._entry(shape, key, value, pointer)
                if key_text in texts:
                    raise Unspellable(pointer, f"the key {key_text} occurs twice")
                texts[key_text] = text
        return "{" + ", ".join(f"{key}: {text}" for key, text in texts.items()) + "}"

    def _entry(self, shape: Object, key: str, value: Json, pointer: str) -> tuple[str, str]:
        failure = Unspellable(pointer, f"the key {_brief(key)} is not allowed")
        for entries in shape.entries:
            key_text = self._choose(entries.key, key, pointer)
            if isinstance(key_text, str):
                try:
                    return key_text, self.spell(entries.value, value, pointer_to(pointer, key))
                except Unspellable as error:
                    failure = error
        raise failure


def _changes_type(shape: Concrete, value: Json) -> bool:
    return isinstance(shape, Number) and shape.quoted and not isinstance(value, str)


def _enum(shape: Enum, value: Json) -> str | None:
    equal = (known for known in shape.values if known == value)
    return next((spell_constant(v) for v in equal if identity(v) == identity(value)), None)


def _string(shape: String, text: str, pointer: str) -> str:
    _check_size(len(text), shape.min_length, shape.max_length, "characters", pointer)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise Unspellable(pointer, "a lone surrogate cannot be written in UTF-8") from None
    if shape.pattern is not None and not matches(shape.pattern, text):
        raise Unspellable(pointer, f"{_brief(text)} does not match {shape.hint or 'the pattern'}")
    return spell_string(text)


def _number(shape: Number, value: Json, pointer: str) -> str | None:
    number: Decimal | int | float | None = None
    if isinstance(value, int | float) and not isinstance(value, bool):
        number = value
    elif isinstance(value, str) and shape.quoted:
        with suppress(InvalidOperation):
            number = Decimal(value)
    if number is None or not Decimal(number).is_finite():
        return None
    digits = spell_number(shape, number)
    if digits is None:
        raise Unspellable(pointer, f"expected {expectation(shape)}, not {_brief(value)}")
    return f'"{digits}"' if shape.quoted else digits


def _check_size(size: int, least: int, most: int | None, unit: str, pointer: str) -> None:
    if size < least:
        raise Unspellable(pointer, f"expected at least {least} {unit}, not {size}")
    if most is not None and size > most:
        raise Unspellable(pointer, f"expected at most {most} {unit}, not {size}")


def expectation(shape: Concrete) -> str:
    match shape:
        case Enum(values):
            return ", ".join(map(_brief, values[:8])) + (", ..." if len(values) > 8 else "")
        case Number():
            noun = "an integer" if shape.kind == "integer" else "a number"
            limits = number_limits(shape, multiple="divisible by", before_counts="with ")
            return f"{noun} {' and '.join(limits)}".rstrip()
        case String():
            return "a string"
        case Array():
            return "an array"
        case Object():
            return "an object"


def number_limits(shape: Number, multiple: str, before_counts: str = "") -> list[str]:
    """Each limit that the number has, in words, such as ">= 0"."""
    limits = {
        ">" if shape.exclusive_minimum else ">=": shape.minimum,
        "<" if shape.exclusive_maximum else "<=": shape.maximum,
        multiple: shape.multiple_of,
        f"{before_counts}digits <=": shape.max_digits,
        f"{before_counts}decimal places <=": shape.decimal_places,
    }
    return [f"{words} {limit}" for words, limit in limits.items() if limit is not None]


def _brief(value: Json) -> str:
    if isinstance(value, list | dict):
        return "an array" if isinstance(value, list) else "an object"
    text = spell_constant(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
