"""A valid value from the options that the encoder gives, whatever they are."""

from __future__ import annotations

import json
import sys
from collections.abc import Container, Hashable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TypeAlias

from structgen.extraction.encoder.form import FieldPath, Option, Picks
from structgen.extraction.evidence.fields import leaves
from structgen.schemas.closing import Closer
from structgen.schemas.quoting import occurrences
from structgen.schemas.shape import Array, Json, Number, Object, Shape, alternatives
from structgen.schemas.spelling import admits, identity, pointer_to, spell

Banned: TypeAlias = Container[tuple[FieldPath, Hashable]]  # values that validators have refused

# A missed item costs a reader as much as a wrong one, so F1 is best a little below even odds.
_LIKELY = 0.4
# An item that lacks a required field is taken for a false start, unless it is at least this likely.
_SURE = 0.9


@dataclass
class Part:
    """A value, with what is known of its fields. The pointers start from the value itself."""

    value: Json
    chances: dict[str, float] = field(default_factory=dict)
    places: dict[str, tuple[int, int]] = field(default_factory=dict)
    filled: list[str] = field(default_factory=list)  # required, and not found in the text
    chance: float = 1.0  # that it belongs in its list
    is_stated: bool = True
    unstated: list[str] = field(default_factory=list)  # required, though nothing was likelier

    @property
    def is_guess(self) -> bool:
        """Whether it is there only because its shape asks for something."""
        return bool(self.filled) or (isinstance(self.value, dict) and not self.is_stated)

    @classmethod
    def of(cls, value: Json, parts: dict[str, Part] | dict[int, Part]) -> Part:
        whole = cls(value, is_stated=any(part.is_stated for part in parts.values()))
        for step, part in parts.items():
            prefix = pointer_to("", step)
            whole.chances |= {prefix + at: chance for at, chance in part.chances.items()}
            whole.places |= {prefix + at: place for at, place in part.places.items()}
            whole.filled += (prefix + at for at in part.filled)
            whole.unstated += (prefix + at for at in part.unstated)
        return whole


class Assembler:
    def __init__(self, text: str, banned: Banned = ()) -> None:
        self._text = text
        self._banned = banned

    def assemble(self, shape: Shape, picks: Picks, path: FieldPath = ()) -> Part | None:
        """None if the text allows no value of this shape at all."""
        part = self._best(shape, picks, path)
        if part is not None and admits(shape, part.value):
            return part
        if (ending := Closer(shape, self._text).ending(b"")) is None:
            return None
        value = json.loads(ending.text)
        if value in (None, []):
            return Part(value, {"": 0.0}, is_stated=False)
        return Part(value, filled=list(ending.cut or [""]), is_stated=False)

    def _best(self, shape: Shape, picks: Picks, path: FieldPath) -> Part | None:
        if path in picks.fields:
            return self._first(shape, picks.fields[path], path, picks.chance)
        is_list = path in picks.lists or path in picks.groups
        part = None
        for option in alternatives(shape):
            if isinstance(option, Array) and is_list:
                part = self._list(option, picks, path, may_be_null=admits(shape, None))
            elif isinstance(option, Object) and not is_list:
                part = self._record(option, picks, path)
        if part is not None and not part.is_stated and not is_list and admits(shape, None):
            return Part(None, {"": min(part.chances.values(), default=0.0)}, is_stated=False)
        return part

    def _first(
        self, shape: Shape, options: list[Option], path: FieldPath, odds: float
    ) -> Part | None:
        for option in options:
            values = _spellings(option.value, shape)
            if any((path, identity(value)) in self._banned for value in values):
                continue
            for value in values:
                if admits(shape, value) and not self._is_misquoted(shape, value):
                    places = {"": option.place} if option.place else {}
                    chance = min(option.chance * odds, 1.0)
                    is_forced = options[0].value is None and not admits(shape, None)
                    unstated = [""] if is_forced else []
                    return Part(
                        value, {"": chance}, places, [], chance, value is not None, unstated
                    )
        return None

    def _is_misquoted(self, shape: Shape, value: Json) -> bool:
        """In a union with a quote, a parsed value or a constant could pass for one."""
        if not isinstance(value, str):
            return False
        return next(leaves(shape, value)).is_quote and not occurrences(self._text, value)

    def _record(self, shape: Object, picks: Picks, path: FieldPath) -> Part | None:
        parts = {}
        nothing = {}
        for member in shape.properties:
            inner = (*path, member.name)
            options = picks.fields.get(inner)
            if options and options[0].value is None and not admits(member.shape, None):
                nothing[member.name] = options[0].chance
                if not member.required:
                    continue
            part = self.assemble(member.shape, picks, inner)
            if part is None and member.required:
                return None
            if part is not None and (member.required or not part.is_guess):
                parts[member.name] = part
        record = Part.of({name: part.value for name, part in parts.items()}, parts)
        record.is_stated = any(
            part.is_stated for name, part in parts.items() if name not in nothing
        )
        if not parts:
            record.chances[""] = min(nothing.values(), default=1.0)
        return record

    def _list(
        self, shape: Array, picks: Picks, path: FieldPath, *, may_be_null: bool
    ) -> Part | None:
        if shape.items is None:
            return None
        found = [self._first(shape.items, [each], path, 1.0) for each in picks.lists.get(path, ())]
        for each in picks.groups.get(path, ()):
            if each.chance >= _LIKELY or shape.min_items:
                found.append(item := self.assemble(shape.items, each, path))
                if item is not None:
                    item.chance = each.chance
        usable = [each for each in found if each and (not each.filled or each.chance >= _SURE)]
        if shape.unique:
            usable = list({identity(item.value): item for item in usable}.values())
        ranked = sorted(range(len(usable)), key=lambda n: -usable[n].chance)
        count = sum(item.chance >= _LIKELY for item in usable)
        if may_be_null and shape.min_items and (not count or len(usable) < shape.min_items):
            chance = 1 - max((item.chance for item in usable), default=0.0)
            return Part(None, {"": chance}, is_stated=False)
        count = max(shape.min_items, count)
        items = [usable[n] for n in sorted(ranked[:count][: shape.max_items])]
        whole = Part.of([item.value for item in items], dict(enumerate(items)))
        if not items:
            passed_over = [*picks.lists.get(path, ()), *picks.groups.get(path, ())]
            whole.chances[""] = 1 - max((each.chance for each in passed_over), default=0.0)
        elif len(items) < shape.min_items:
            begun = "[" + "".join(f"{spell(shape.items, item.value)}, " for item in items)
            if ending := Closer(shape, self._text).ending(begun.encode()):
                whole.value, whole.filled = json.loads(begun.encode() + ending.text), [*ending.cut]
        return whole


def _spellings(value: Json | Decimal, shape: Shape) -> list[Json]:
    """A number as an integer, a float or a string: the field's shape takes one of them."""
    if not isinstance(value, Decimal):
        return [value]
    if abs(value.adjusted()) > sys.float_info.max_10_exp:  # a run of digits, and no quantity
        return []
    whole: list[Json] = [int(value)] if value == value.to_integral_value() else []
    plain, written = [*whole, float(value)], [f"{value:f}", f"{value.normalize():f}"]
    # A decimal keeps every digit, which a float would not.
    is_decimal = any(isinstance(each, Number) and each.quoted for each in alternatives(shape))
    return [*written, *plain] if is_decimal else [*plain, *written]
