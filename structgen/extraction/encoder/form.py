"""What an encoder fills in: one slot for each field of a schema, and how items are put together."""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, NamedTuple, TypeAlias

from structgen.schemas.shape import Json

FieldPath: TypeAlias = tuple[str, ...]  # without list positions
Span: TypeAlias = tuple[int, int]  # its first and its last word
# How a run of words becomes a value: copied, or parsed as a number, a date and so on.
Kind: TypeAlias = Literal["words", "number", "date", "minute", "second", "moment"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Slot:
    """Its value is nothing, or one of its constants, or what a span of the text says."""

    path: FieldPath
    many: bool = False  # a list of scalars
    repeats: bool = False  # which may hold a value twice
    group: int | None = None  # the list of objects that it is part of
    constants: tuple[Any, ...] = ()  # JSON values
    kind: Kind | None = None  # None if it points at no span
    longest: int = 0  # span, in words
    layer: int = 0  # the spans of slots in one layer never overlap

    @property
    def is_single(self) -> bool:
        return not self.many and self.group is None


@dataclass(frozen=True, kw_only=True)
class Group:
    """A list of objects. Each span of the `anchor` slot starts an item.

    Where items share their anchors, each linked pair of an anchor and a `partner` does.
    """

    path: FieldPath
    anchor: int
    partner: int | None = None


@dataclass(frozen=True)
class Form:
    slots: tuple[Slot, ...]
    groups: tuple[Group, ...] = ()

    def __post_init__(self) -> None:
        keyed = [
            (n, key) for n, each in enumerate(self.groups) for key in (each.anchor, each.partner)
        ]
        members = {(slot.group, n) for n, slot in enumerate(self.slots)}
        if not all(key is None or (n, key) in members for n, key in keyed):
            raise ValueError("a group's items start at a slot that is not its own")

    def members(self, group: int) -> list[int]:
        """The slots of a group, but for those that start its items."""
        keys = self.groups[group].anchor, self.groups[group].partner
        return [n for n, slot in enumerate(self.slots) if slot.group == group and n not in keys]


class Option(NamedTuple):
    value: Json | Decimal
    chance: float
    place: tuple[int, int] | None = None  # in characters
    span: Span | None = None


@dataclass
class Picks:
    """For a record: the whole value, or an item of a list."""

    chance: float = 1.0
    fields: dict[FieldPath, list[Option]] = field(default_factory=dict)  # None is an option too
    lists: dict[FieldPath, list[Option]] = field(default_factory=dict)  # in the text's order
    groups: dict[FieldPath, list[Picks]] = field(default_factory=dict)
