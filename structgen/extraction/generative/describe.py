"""A shape in a few tokens, for the prompt. Small models follow this better than JSON Schema."""

from __future__ import annotations

from collections import Counter

from structgen.schemas.shape import (
    ANY,
    Array,
    Enum,
    Number,
    Object,
    Reference,
    Shape,
    String,
    Union,
    children,
    nodes,
)
from structgen.schemas.spelling import number_limits, spell_constant, spell_string

_MOST_CHOICES = 100  # the grammar enforces the rest all the same
_LONGEST_REPEAT = 200  # characters; a longer part that is used again gets a name


def describe(shape: Shape) -> str:
    return _Describer(shape).text


class _Describer:
    def __init__(self, root: Shape) -> None:
        self._uses = Counter(child for node in nodes(root) for child in children(node))
        self._names: dict[Shape, str] = {}
        self._inline: dict[Shape, str] = {}
        self._named: list[Shape] = []
        root = root.target if isinstance(root, Reference) else root
        parts = [self._write(root)]
        if root in self._names:  # it contains itself, so it is written once, under its name
            parts.clear()
            self._named.sort(key=lambda node: node is not root)
        for node in self._named:  # grows meanwhile
            parts.append(f"{self._names[node]} = {self._write(node)}")
        self.text = "\n".join(parts)

    def _mention(self, shape: Shape) -> str:
        if shape is ANY:
            return "any"
        if isinstance(shape, Reference):
            return self._name(shape.target, shape.name)
        if shape in self._names:
            return self._names[shape]
        if shape not in self._inline:
            self._inline[shape] = self._write(shape)
        if self._uses[shape] > 1 and len(self._inline[shape]) > _LONGEST_REPEAT:
            return self._name(shape, getattr(shape, "title", None))
        return self._inline[shape]

    def _name(self, shape: Shape, wanted: str | None) -> str:
        if shape not in self._names:
            free = wanted and wanted.isidentifier() and wanted not in self._names.values()
            self._names[shape] = wanted if wanted and free else f"Type{len(self._names) + 1}"
            self._named.append(shape)
        return self._names[shape]

    def _write(self, shape: Shape) -> str:
        match shape:
            case Enum(values):
                more = ["..."] if len(values) > _MOST_CHOICES else []
                return " | ".join([*map(spell_constant, values[:_MOST_CHOICES]), *more])
            case String():
                length = _range(shape.min_length, shape.max_length, "characters")
                return _qualified("string", shape.hint, length)
            case Number():
                return _number(shape)
            case Array():
                return self._array(shape)
            case Object():
                return self._object(shape)
            case Union(members):
                return " | ".join(dict.fromkeys(map(self._mention, members)))
            case Reference():
                return self._mention(shape)

    def _array(self, shape: Array) -> str:
        parts = [self._mention(item) for item in shape.prefix]
        if shape.items is None:
            return f"[{', '.join(parts)}]"
        listed = ", ".join([*parts, self._mention(shape.items), "..."])
        count = _range(shape.min_items, shape.max_items, "items")
        return _qualified(f"[{listed}]", count, "all different" if shape.unique else None)

    def _object(self, shape: Object) -> str:
        lines = []
        for member in shape.properties:
            notes = [member.description or "", "" if member.required else "(optional)"]
            note = " ".join(" ".join(notes).split())
            line = f"{spell_string(member.name)}: {self._mention(member.shape)}"
            lines.append(f"{line} // {note}" if note else line)
        lines += [f"<{self._mention(e.key)}>: {self._mention(e.value)}" for e in shape.entries]
        body = "\n".join(lines).replace("\n", "\n  ")
        count = _range(shape.min_members, shape.max_members, "keys")
        return _qualified(f"{{\n  {body}\n}}", count) if lines else "{}"


def _number(shape: Number) -> str:
    stated = number_limits(shape, "multiple of")
    noun = "integer" if shape.kind == "integer" else "number"
    return _qualified(noun, *stated, "in quotes" if shape.quoted else None)


def _range(least: int, most: int | None, unit: str) -> str | None:
    if most is None:
        return f"at least {least} {unit}" if least else None
    return f"{least} to {most} {unit}" if least else f"at most {most} {unit}"


def _qualified(noun: str, *notes: str | None) -> str:
    stated = ", ".join(filter(None, notes))
    return f"{noun} ({stated})" if stated else noun
