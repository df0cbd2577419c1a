"""The form for a task: the schema gives its slots, and the labels say how each is best filled."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple, get_args

from structgen.extraction.encoder.form import FieldPath, Form, Group, Kind, Slot
from structgen.extraction.encoder.passage import Splitter
from structgen.extraction.examples import Example
from structgen.schemas.partial import to_pointer
from structgen.schemas.shape import Enum, Json, Number, String
from structgen.schemas.spelling import identity
from structgen.tuning.students.encoder.fields import Field, listed_at, value_at
from structgen.tuning.students.encoder.locating import Item, Locator, Target, aligned, overlap
from structgen.tuning.students.encoder.samples import Sample

_ROWS_THAT_DECIDE_A_KIND = 100
_RARE = 0.03  # a share of the labels that is taken for noise, and does not shape the form


class Reach(NamedTuple):
    pointer: str
    missed: int  # values that are neither a span nor a constant
    labelled: int


@dataclass(frozen=True)
class Formed:
    form: Form
    samples: list[Sample]  # one for each row
    reach: list[Reach]
    quoting: list[str]  # the pointers of slots that hold strings of the labels as constants


def formed(fields: Sequence[Field], rows: Sequence[Example], splitter: Splitter) -> Formed:
    labels = [(Locator(splitter.passage(row.text)), json.loads(row.answer)) for row in rows]
    lists = list(dict.fromkeys(each.within for each in fields if each.within is not None))
    slots = [_slot(field, lists, labels) for field in fields]
    loose = [_located(slots, lists, *label) for label in labels]
    samples = [replace(sample, items=[]) for sample in loose]
    groups = []
    for index, path in enumerate(lists):
        anchor = _anchor(slots, index, [sample.items[index] for sample in loose])
        for sample, own in zip(samples, loose, strict=True):
            sample.items.append(aligned(own.items[index], anchor, sample.passage))
        partner = _partner(slots, anchor, [sample.items[index] for sample in samples])
        groups.append(Group(path=path, anchor=anchor, partner=partner))

    totals = Counter(n for sample in loose for n, _ in sample.targets())
    reached: Counter[int] = Counter()
    longest: Counter[int] = Counter()
    for n, target in (each for sample in samples for each in sample.targets()):
        reached[n] += bool(target.spans) or constant_of(slots[n], target.value) is not None
        longest[n] = max([longest[n], *(last - first + 1 for first, last in target.spans)])
    slots = [
        replace(slot, longest=longest[n] * 3 // 2 + 4, layer=layer)
        for n, (slot, layer) in enumerate(zip(slots, _layers(len(slots), samples), strict=True))
    ]
    reach = [
        Reach(to_pointer(slots[n].path), count - reached[n], count) for n, count in totals.items()
    ]
    quoting = [
        to_pointer(slot.path)
        for slot, field in zip(slots, fields, strict=True)
        if slot.kind == "words"
        and any(isinstance(v, str) and v not in _choices(field) for v in slot.constants if v)
    ]
    return Formed(Form(tuple(slots), tuple(groups)), samples, reach, quoting)


def constant_of(slot: Slot, value: Json) -> int | None:
    """Its place among the slot's scores, in which nothing comes first."""
    key = identity(value)
    return next((n for n, each in enumerate(slot.constants, 1) if identity(each) == key), None)


def _choices(field: Field) -> list[Json]:
    return [value for shape in field.shapes if isinstance(shape, Enum) for value in shape.values]


def _values(field: Field | Slot, within: FieldPath | None, label: Json) -> list[Json]:
    if within is not None:
        found = [value_at(item, field.path[len(within) :]) for item in listed_at(label, within)]
    else:
        found = listed_at(label, field.path) if field.many else [value_at(label, field.path)]
    return [value for value in found if value is not None]


def _slot(field: Field, lists: list[FieldPath], labels: Sequence[tuple[Locator, Json]]) -> Slot:
    rows = [(locator, _values(field, field.within, label)) for locator, label in labels]
    values = [(locator, value) for locator, row in rows for value in row]
    kinds: list[Kind] = []
    for shape in field.shapes:
        if isinstance(shape, String):
            kinds += ["words"] if shape.quote else get_args(Kind)
        elif isinstance(shape, Number):
            kinds.append("number")
    if not any(isinstance(shape, Number) for shape in field.shapes):
        kinds = [kind for kind in kinds if kind != "number"]
    # On a tie the last wins: a date that is read is better than one that is copied.
    some = values[:_ROWS_THAT_DECIDE_A_KIND]
    found = {kind: sum(bool(at.spans(value, kind)) for at, value in some) for kind in kinds}
    kind = max(
        found, key=lambda kind: (found[kind], bool(found[kind]) and kinds.index(kind)), default=None
    )

    constants = _choices(field)
    # What labels repeatedly say without the text spelling it out, as 1 for "a room", is a class.
    unstated = [value for at, value in values if kind and not at.spans(value, kind)]
    counts = Counter(map(identity, unstated))
    constants += (value for value in unstated if counts[identity(value)] > 1)
    repeating = sum(len(set(map(identity, row))) < len(row) for _, row in rows)
    return Slot(
        path=field.path,
        many=field.many,
        repeats=field.many and repeating > _RARE * len(rows),
        group=None if field.within is None else lists.index(field.within),
        constants=tuple({identity(v): v for v in constants if v is not None}.values()),
        kind=kind,
    )


def _located(slots: list[Slot], lists: list[FieldPath], locator: Locator, label: Json) -> Sample:
    def target(slot: Slot, value: Json) -> Target:
        return Target(value, locator.spans(value, slot.kind))

    fields = {
        n: [target(slot, value) for value in _values(slot, None, label)]
        for n, slot in enumerate(slots)
        if slot.group is None
    }
    items = [
        [
            {
                n: target(slot, value)
                for n, slot in enumerate(slots)
                if slot.group == group
                and (value := value_at(item, slot.path[len(path) :])) is not None
            }
            for item in listed_at(label, path)
        ]
        for group, path in enumerate(lists)
    ]
    return Sample(locator.readings, fields, items)


def _anchor(slots: list[Slot], group: int, rows: list[list[Item]]) -> int:
    """The slot that most items have, and that best tells them apart."""

    def merit(n: int) -> float:
        found = [[item[n].value for item in row if n in item and item[n].spans] for row in rows]
        return sum(len(row) + len(set(map(identity, row))) / 4 for row in found)

    return max((n for n, slot in enumerate(slots) if slot.group == group and slot.kind), key=merit)


def _partner(slots: list[Slot], anchor: int, rows: list[list[Item]]) -> int | None:
    """A second slot, if clearly more items can be told apart with it than by the anchor alone."""

    def distinct(*keys: int) -> int:
        return sum(
            len(
                {
                    tuple(item[n].spans[0] for n in keys)
                    for item in row
                    if all(n in item and item[n].spans for n in keys)
                }
            )
            for row in rows
        )

    others = [n for n, slot in enumerate(slots) if slot.group == slots[anchor].group]
    best = max(others, key=lambda n: distinct(anchor, n))
    return best if distinct(anchor, best) > (1 + _RARE) * distinct(anchor) else None


def _layers(count: int, samples: Iterable[Sample]) -> list[int]:
    """Slots share a layer unless their values need the same words more than rarely."""
    clashes: Counter[tuple[int, int]] = Counter()
    rows: Counter[int] = Counter()
    for sample in samples:
        targets = [(n, target.spans[:4]) for n, target in sample.targets() if target.spans]
        rows.update({n for n, _ in targets})
        clashes.update(
            {
                (min(m, n), max(m, n))
                for (m, these), (n, those) in combinations(targets, 2)
                if m != n
                and all(any(overlap(a, b) for b in those) for a in these)
                and all(any(overlap(a, b) for a in these) for b in those)
            }
        )
    layers: list[int] = []
    for n in range(count):
        rivals = {layers[m] for m in range(n) if clashes[m, n] > _RARE * min(rows[m], rows[n])}
        layers.append(min(set(range(n + 1)) - rivals))
    return layers
