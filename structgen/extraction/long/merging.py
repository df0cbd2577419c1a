"""One value from the values of all pieces, put together along the schema."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from structgen.extraction.evidence import Evidence
from structgen.extraction.long.claims import Claim
from structgen.extraction.long.ranking import Ranking
from structgen.schemas.partial import Path
from structgen.schemas.shape import Array, Concrete, Object, Shape, Union, alternatives
from structgen.schemas.spelling import admits, identity, shapes_at


class Merger:
    def __init__(self, ranking: Ranking) -> None:
        self._ranking = ranking

    def merge(self, shape: Shape, claims: Sequence[Claim], path: Path = ()) -> Claim:
        """`claims` are in the order of their pieces, and one at least fits `shape`."""
        # A piece that says nothing has no vote.
        voting = [claim for claim in claims if claim.stated or _is_cut(claim)]
        options = alternatives(shape)
        if len(options) == 1 and isinstance(options[0], Object):
            return self._record(options[0], claims, path)
        fitting = [claim for claim in voting if _kind(options, claim) is not None]
        if not fitting:
            return next((claim for claim in claims if admits(shape, claim.value)), claims[0])

        best = self._ranking.best(fitting, path)
        kind = _kind(options, best)
        alike = [claim for claim in fitting if _kind(options, claim) is kind]
        if isinstance(kind, Object):
            return self._record(kind, alike, path)
        if isinstance(kind, Array) and kind.items is not None and not kind.prefix:
            return self._list(kind, alike, path)
        return best

    def _record(self, shape: Object, claims: Sequence[Claim], path: Path) -> Claim:
        members: dict[str, list[Claim]] = defaultdict(list)
        for claim in claims:
            for key, part in claim.parts.items():
                members[str(key)].append(part)
        declared = {member.name: member for member in shape.properties}
        keys = [
            *(key for key in declared if key in members),
            *(k for k in members if k not in declared),
        ]
        parts = {
            key: self.merge(Union(tuple(shapes_at(shape, key))), members[key], (*path, key))
            for key in keys
        }
        if shape.max_members is not None:
            free = [key for key in keys if not (key in declared and declared[key].required)]
            free.sort(key=lambda key: self._ranking.score(parts[key], (*path, key)))
            for key in free[: max(0, len(keys) - shape.max_members)]:
                del parts[key]
        value = {key: part.value for key, part in parts.items()}
        return Claim(value, claims[0].piece, _own_evidence(claims, parts), dict(parts.items()))

    def _list(self, shape: Array, claims: Sequence[Claim], path: Path) -> Claim:
        assert shape.items is not None
        groups = _same_items(claims, unique=shape.unique)
        items = [
            group[0] if len(group) == 1 else self.merge(shape.items, group, (*path, 0))
            for group in groups
        ]
        noise = self._ranking.noise(dict(zip(items, groups, strict=True)))
        ranks = {item: (item not in noise, self._ranking.score(item, path)) for item in items}
        if shape.unique:  # filling each other's gaps can make two items equal
            items = list({identity(item.value): item for item in items}.values())
        count = max(shape.min_items, sum(ranks[item][0] for item in items))
        best = set(sorted(items, key=ranks.__getitem__, reverse=True)[:count][: shape.max_items])
        kept = [item for item in items if item in best]
        parts: dict[str | int, Claim] = dict(enumerate(kept))
        return Claim(
            [item.value for item in kept], claims[0].piece, _own_evidence(claims, parts), parts
        )


def _kind(options: Sequence[Concrete], claim: Claim) -> Concrete | None:
    """The member of a union that a claim belongs to. A piece's list may be too short for it."""
    for option in options:
        loose = (
            replace(option, min_items=0)
            if isinstance(option, Array) and not option.prefix
            else option
        )
        if admits(loose, claim.value):
            return option
    return None


def _is_cut(claim: Claim) -> bool:
    return isinstance(claim.value, list | dict) and bool(claim.evidence and claim.evidence.cut)


def _own_evidence(claims: Sequence[Claim], parts: object) -> Evidence | None:
    if any(map(_is_cut, claims)):
        return Evidence(cut=True)
    return None if parts else claims[0].evidence


def _same_items(lists: Sequence[Claim], *, unique: bool) -> list[list[Claim]]:
    """The items of all lists, in order, with those together that are one and the same."""
    # Equal names are one item, however often the text has them, unless most pieces' own lists
    # repeat items.
    several = [each.parts.values() for each in lists if len(each.parts) > 1]
    repeating = [items for items in several if len(set(map(_folded, items))) < len(items)]
    repeats = 2 * len(repeating) > len(several)
    groups: list[list[Claim]] = []
    by_value: dict[Hashable, list[Claim]] = {}
    before: list[list[Claim]] = []
    for claim in lists:
        open_groups = [group for group in before if group[-1].piece == claim.piece - 1]
        # If lists repeat items, only their order tells whether an item without a span is new.
        seam = _seam(open_groups, list(claim.parts.values())) if repeating else None
        before = []
        for item in claim.parts.values():
            key = _folded(item) if unique or not (repeats or _has_number(item)) else None
            near = (
                g
                for g in open_groups
                if seam is None or _placed(g[-1], item) or seam.get(item) is g
            )
            group = next((g for g in near if _in_one_place(g[-1], item)), None)
            if group is not None:
                open_groups.remove(group)
            elif key is not None and key in by_value:
                group = by_value[key]
            else:
                groups.append(group := [])
            group.append(item)
            before.append(group)
            if key is not None:
                by_value.setdefault(key, group)
    return groups


def _seam(groups: list[list[Claim]], items: list[Claim]) -> dict[Claim, list[Claim]]:
    """The longest run that ends one list and begins the next, each item with its group."""
    for size in range(min(len(groups), len(items)), 0, -1):
        if all(_in_one_place(groups[n - size][-1], items[n]) for n in range(size)):
            return dict(zip(items, groups[-size:], strict=False))
    return {}


def _placed(first: Claim, second: Claim) -> list[tuple[Claim, Claim, bool]]:
    """The pairs of scalars that have a span in both claims, and whether the two spans overlap."""
    return [
        (one, other, one.span[0] < other.span[1] and other.span[0] < one.span[1])
        for pointer, one in first.stated.items()
        if one.span and (other := second.stated.get(pointer)) and other.span
    ]


def _in_one_place(first: Claim, second: Claim) -> bool:
    """Whether items of two neighbouring pieces come from the same words in their overlap."""
    if not (placed := _placed(first, second)):
        return identity(first.value) == identity(second.value)
    lead = 0
    for one, other, touching in placed:
        if touching:
            lead += 1
        elif one.value != other.value:
            return False
        elif not isinstance(one.value, int | float):  # a number's span is often the wrong one
            lead -= 1  # one vote only, as a common word such as "EUR" can be misplaced too
    return lead > 0


def _has_number(item: Claim) -> bool:
    """An item with a number, such as a payment, may rightly occur twice with the same value."""
    return any(isinstance(leaf.value, int | float) for leaf in item.stated.values())


def _folded(item: Claim) -> Hashable:
    if isinstance(item.value, str):
        return " ".join(item.value.casefold().split())
    return identity(item.value)
