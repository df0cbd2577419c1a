"""`Json[T]`: a string that holds the JSON text of another value."""

from __future__ import annotations

from structgen.schemas.formats.compose import row
from structgen.schemas.numbers import needs_check, number_pattern
from structgen.schemas.python_types.place import Place
from structgen.schemas.regex.tree import (
    ANYTHING,
    EMPTY,
    NOTHING,
    Regex,
    both,
    concat,
    either,
    literal,
    optional,
    repeat,
)
from structgen.schemas.shape import Array, Enum, Number, Object, Reference, Shape, String, Union
from structgen.schemas.spelling import spell_constant, spell_string

# A pattern cannot count brackets, so a type that contains itself is unrolled this often.
_UNROLLED = 3
_PLAIN = r'[^"\\\x00-\x1f]'
_COMMA = literal(", ")


def embedded_json(shape: Shape, place: Place) -> Shape:
    return String(pattern=_text(shape, place, _UNROLLED), hint="JSON text")


def _text(shape: Shape, place: Place, depth: int) -> Regex:
    match shape:
        case Reference():
            if not hasattr(shape, "target"):
                raise place.error("a type holds itself as Json", "Nest it directly")
            return _text(shape.target, place, depth - 1) if depth else NOTHING
        case Union():
            return either(*(_text(member, place, depth) for member in shape.members))
        case Enum():
            return either(*(literal(spell_constant(value)) for value in shape.values))
        case String() if not shape.quote:
            character = row(_PLAIN if shape.pattern else rf'{_PLAIN}|\\["\\nrt]')
            characters = repeat(character, shape.min_length, shape.max_length)
            return row('"', both(characters, shape.pattern or ANYTHING), '"')
        case Number() if not needs_check(shape):
            return row('"', number_pattern(shape), '"') if shape.quoted else number_pattern(shape)
        case Array() if not (shape.unique and shape.min_items > 1):
            return row(r"\[", _items(shape, place, depth), r"\]")
        case Object() if shape.min_members <= 1:
            return row(r"\{", _members(shape, place, depth), r"\}")
    raise place.error("a constraint inside Json[...] cannot be enforced", "Use the type directly")


def _items(shape: Array, place: Place, depth: int) -> Regex:
    parts = [_text(item, place, depth) for item in shape.prefix]
    if shape.items is None or parts:
        return _joined(parts[: shape.max_items])
    return _list(_text(shape.items, place, depth), shape.min_items, shape.max_items)


def _members(shape: Object, place: Place, depth: int) -> Regex:
    if not shape.properties:
        entries = (
            row(_text(entry.key, place, depth), ": ", _text(entry.value, place, depth))
            for entry in shape.entries
        )
        return _list(either(*entries), shape.min_members, shape.max_members)
    # The remaining members: `first` if none has been written yet, `later` if a comma must lead.
    first, later = EMPTY, EMPTY
    for field in reversed(shape.properties):
        member = concat(literal(f"{spell_string(field.name)}: "), _text(field.shape, place, depth))
        first = either(concat(member, later), NOTHING if field.required else first)
        later = concat(
            concat(_COMMA, member) if field.required else optional(_COMMA, member), later
        )
    return first


def _joined(parts: list[Regex]) -> Regex:
    return concat(*parts[:1], *(concat(_COMMA, part) for part in parts[1:]))


def _list(item: Regex, least: int, most: int | None) -> Regex:
    more = repeat(concat(_COMMA, item), max(least - 1, 0), None if most is None else most - 1)
    return either(concat(item, more), NOTHING if least else EMPTY)
