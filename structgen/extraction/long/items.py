"""Which items in the lists of a document's pieces are one and the same."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from itertools import pairwise

from structgen.extraction.evidence.fields import leaves
from structgen.extraction.long.claims import Claim
from structgen.schemas.shape import Array, Number, Shape, String
from structgen.schemas.spelling import identity

_NEXT_LINE = re.compile(r"[^\n]*\n\s*+[^\n]*")
_MOMENT = re.compile(r"(?:naive-|aware-)?(?:date|time|duration)\b")


def same_items(document: str, shape: Array, lists: Sequence[Claim]) -> list[list[Claim]]:
    """The items of all lists, in order, with those together that are one and the same."""
    assert shape.items is not None
    # Equal items at different places are different items. Only a name is one, however often the
    # text has it; and not even that in a table, or if most pieces' own lists repeat items.
    several = [each.parts.values() for each in lists if len(each.parts) > 1]
    repeating = [items for items in several if len(set(map(_folded, items))) < len(items)]
    may_be_names = 2 * len(repeating) <= len(several) and not _is_table(document, lists)
    groups: list[list[Claim]] = []
    by_value: dict[Hashable, list[Claim]] = {}
    before: list[list[Claim]] = []
    for claim in lists:
        open_groups = [group for group in before if group[-1].piece == claim.piece - 1]
        # If lists repeat items, only their order tells whether an item without a span is new.
        seam = _seam(open_groups, list(claim.parts.values())) if repeating else None
        before = []
        for item in claim.parts.values():
            is_name = may_be_names and not _has_figure(shape.items, item)
            key = _folded(item) if shape.unique or is_name else None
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


def _is_table(document: str, lists: Sequence[Claim]) -> bool:
    """Whether most items begin on the line after the one before them."""
    rows = 0
    for claim in lists:
        spans = (
            [leaf.span for leaf in item.stated.values() if leaf.span]
            for item in claim.parts.values()
        )
        for above, below in pairwise(filter(None, spans)):
            rows += bool(_NEXT_LINE.fullmatch(document, max(above)[1], min(below)[0]))
    return 2 * rows > sum(len(claim.parts) for claim in lists)


def _has_figure(shape: Shape, item: Claim) -> bool:
    """A number, a date or a flag makes it an entry, such as a payment, which may occur twice."""
    return any(
        isinstance(leaf.value, int | float)
        or any(
            isinstance(each, Number)
            or (isinstance(each, String) and _MOMENT.match(each.hint or ""))
            for each in leaf.shapes
        )
        for leaf in leaves(shape, item.value)
        if not leaf.is_empty
    )


def _folded(item: Claim) -> Hashable:
    if isinstance(item.value, str):
        return " ".join(item.value.casefold().split())
    return identity(item.value)
