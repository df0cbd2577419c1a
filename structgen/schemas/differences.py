"""Where two shapes admit different values. Titles, descriptions and order do not count."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from structgen.schemas.shape import (
    Array,
    Concrete,
    Enum,
    Number,
    Object,
    Shape,
    String,
    Union,
    alternatives,
)
from structgen.schemas.spelling import number_limits, pointer_to, spell_constant

_CHOICES_SHOWN = 4
_NUMBERS = {"integer": "an integer", "float": "a number", "decimal": "a decimal"}


class Difference(NamedTuple):
    field: str  # a pointer without list positions
    how: str  # words that follow the field's name


def differences(new: Shape, old: Shape) -> list[Difference]:
    return list(dict.fromkeys(_compare(new, old, "", set())))


def _compare(new: Shape, old: Shape, field: str, above: set[Hashable]) -> Iterator[Difference]:
    """`above` holds the pairs that are being compared, or have been found equal."""
    pair = (tuple(alternatives(new)), tuple(alternatives(old)))
    if pair in above:
        return
    above.add(pair)
    found = list(_compare_options(new, old, field, above))
    if found:
        above.remove(pair)
    yield from found


def _compare_options(
    new: Shape, old: Shape, field: str, above: set[Hashable]
) -> Iterator[Difference]:
    now, then = _choices(new), _choices(old)
    these, those = _others(new), _others(old)
    if sorted(map(_kind, these)) != sorted(map(_kind, those)) or bool(now) != bool(then):
        yield Difference(field, f"is {_words(new)}, and was {_words(old)}")
        return
    if added := now - then:
        yield Difference(field, f"may now be {_listed(added)}")
    if removed := then - now:
        yield Difference(field, f"may no longer be {_listed(removed)}")
    for option in these:
        if isinstance(option, Array | Object):
            alike = (other for other in those if _kind(other) == _kind(option))
            trials = {other: list(_inside(option, other, field, above)) for other in alike}
            nearest = min(trials, key=lambda other: len(trials[other]))
            those.remove(nearest)
            yield from trials[nearest]


def _inside(new: Concrete, old: Concrete, field: str, above: set[Hashable]) -> Iterator[Difference]:
    if isinstance(new, Array) and isinstance(old, Array):
        for this, that in zip(_items(new), _items(old), strict=True):
            yield from _compare(this, that, field, above)
    elif isinstance(new, Object) and isinstance(old, Object):
        earlier = {member.name: member for member in old.properties}
        for member in new.properties:
            place = pointer_to(field, member.name)
            if (before := earlier.pop(member.name, None)) is None:
                yield Difference(place, "is new")
                continue
            if member.required != before.required:
                yield Difference(place, f"is {'now' if member.required else 'no longer'} required")
            yield from _compare(member.shape, before.shape, place, above)
        yield from (Difference(pointer_to(field, name), "is missing") for name in earlier)
        for part in ("key", "value"):
            now, then = (Union(tuple(getattr(e, part) for e in o.entries)) for o in (new, old))
            yield from _compare(now, then, f"{field}/*", above)


def _items(shape: Array) -> list[Shape]:
    """One for each position that its kind names."""
    rest = () if shape.items is None or _is_tuple(shape) else (shape.items,)
    return [*shape.prefix, *rest]


def _is_tuple(shape: Array) -> bool:
    return bool(shape.prefix) and (shape.items is None or shape.max_items == len(shape.prefix))


def _choices(shape: Shape) -> set[str]:
    enums = (option for option in alternatives(shape) if isinstance(option, Enum))
    return {spell_constant(value) for option in enums for value in option.values}


def _others(shape: Shape) -> list[Concrete]:
    return [option for option in alternatives(shape) if not isinstance(option, Enum)]


def _words(shape: Shape) -> str:
    choices = [_listed(found)] if (found := _choices(shape)) else []
    return " or ".join([*map(_kind, _others(shape)), *choices]) or "not allowed"


def _listed(choices: set[str]) -> str:
    shown = [each[:40] for each in sorted(choices)[:_CHOICES_SHOWN]]
    more = len(choices) - len(shown)
    return " or ".join(shown) + (f" or {more} more" if more else "")


def _kind(shape: Concrete) -> str:
    """Equal for two shapes if only what is inside them can differ."""
    noun, limits = "a choice", []
    match shape:
        case String():
            noun = "a quote" if shape.quote else "a string"
            limits = [*filter(None, [shape.hint]), *_sizes(shape.min_length, shape.max_length)]
        case Number():
            noun = _NUMBERS[shape.kind]
            limits = [each.removesuffix(".0") for each in number_limits(shape, "divisible by")]
        case Array():
            noun = "a tuple" if _is_tuple(shape) else "a set" if shape.unique else "a list"
            limits = _sizes(shape.min_items, shape.max_items)
            limits += [f"{len(shape.prefix)} fixed places"] if shape.prefix else []
            limits += [] if _items(shape) else ["empty"]
        case Object():
            noun, limits = "an object", _sizes(shape.min_members, shape.max_members)
    return f"{noun} ({', '.join(limits)})" if limits else noun


def _sizes(least: int, most: int | None) -> list[str]:
    ends = {">=": least or None, "<=": most}
    return [f"length {sign} {end}" for sign, end in ends.items() if end is not None]
