"""Give each field the likeliest of its places, or none.

Each place has a cost. Fields with one place go first and anchor their neighbours; then come
those with a clear favourite, and last the rest. A small number that is still tied gets no place.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from structgen.extraction.evidence.spans.cues import NEAR_CUE, distance, name_of
from structgen.extraction.evidence.spans.place import Claim, Place
from structgen.schemas.partial import Path

# Costs, in the unit of `Place.doubt`. Twice the distance from a neighbour costs about 1.
_CUE = -4.0
_TAKEN = 8.0
_INSIDE_ANOTHER = 4.0
_BEFORE_PREVIOUS_ITEM = 2.0
_AFTER_NEXT_ITEM = 1.0
_AGAINST_FIELD_ORDER = 0.4
_CLEAR_LEAD = 1.0

_NEIGHBOURS = 8  # fields on either side that count as near
_SHORTLIST = 4  # places on either side of a neighbour; all of them would take quadratic time
_CROWD = 16  # above this many fields and places for one value, try only places near a name
_NEXT_WORD = re.compile(r" ?([^\W\d_]+)")


@dataclass
class _Pool:
    """The places that are open to one value of one field, and the list items that want them."""

    places: list[Place] = field(default_factory=list)
    costs: dict[Place, float] = field(default_factory=dict)  # before other fields are placed
    cues: dict[Place, float] = field(default_factory=dict)
    cheapest: list[Place] = field(default_factory=list)
    members: list[int] = field(default_factory=list)


def choose(document: str, claims: list[Claim]) -> dict[str, tuple[int, int]]:
    chosen = _Chooser(document, claims).run()
    return {claims[i].leaf.pointer: (chosen[i].start, chosen[i].end) for i in sorted(chosen)}


class _Chooser:
    def __init__(self, document: str, claims: list[Claim]) -> None:
        self._document = document
        self._claims = claims
        self._chosen: dict[int, Place] = {}
        self._owners: dict[tuple[int, int], int] = {}
        self._extents: dict[Path, tuple[int, int]] = {}  # of each list item's fields so far
        self._absent = {name_of(c.leaf.field[-1:]) for c in claims if c.leaf.value is None}
        self._inside = _inside_others(claims)
        self._pools: dict[int, _Pool] = {}
        self._waiting: dict[int, int] = defaultdict(int)  # fields without a place, by their value

    def run(self) -> dict[int, Place]:
        pools: dict[tuple[int, Path], _Pool] = {}
        fields = Counter(value for value, _ in {(id(c.places), c.leaf.field) for c in self._claims})
        for index, claim in enumerate(self._claims):
            if claim.places:
                if (key := (id(claim.places), claim.leaf.field)) not in pools:
                    crowded = min(fields[id(claim.places)], len(claim.places)) > _CROWD
                    pools[key] = self._pool(claim, crowded=crowded)
                if pools[key].places:
                    pools[key].members.append(index)
                    self._pools[index] = pools[key]
                    self._waiting[id(claim.places)] += 1

        lone = [pool for pool in pools.values() if len(pool.places) == len(pool.members) == 1]
        for pool in sorted(lone, key=lambda pool: pool.costs[pool.places[0]]):
            self._settle(pool.members[0], last_round=False)
        for pool in pools.values():
            self._deal(pool)
        for last_round in (False, False, True):
            for index in self._pools:
                if index not in self._chosen:
                    self._settle(index, last_round=last_round)
        return self._chosen

    @cached_property
    def _lowered(self) -> str:
        return self._document.replace("İ", "I").lower()  # İ alone would change the length

    def _pool(self, claim: Claim, *, crowded: bool) -> _Pool:
        name = name_of(claim.leaf.field)
        contested = claim.bare or len(claim.places) > 1
        pool = _Pool()
        for place in name.near(self._lowered, claim.places) if crowded else claim.places:
            if not name.may_mean(self._document, place):
                continue
            cue = name.cue(self._document, place) if contested or place.needs_cue else 0.0
            cue += place.role is not None
            if cue < NEAR_CUE and claim.bare and self._is_other(place):
                continue
            pool.places.append(place)
            pool.cues[place] = cue
            inside = place[:2] in self._inside
            pool.costs[place] = place.doubt + _CUE * cue + _INSIDE_ANOTHER * inside
        pool.cheapest = sorted(pool.places, key=pool.costs.__getitem__)[: 2 * _SHORTLIST]
        return pool

    def _is_other(self, place: Place) -> bool:
        """Whether a number is in a name ("Apollo 11"), or counts the subject of a null field."""
        outer = self._inside.get(place[:2])
        if outer is not None and self._document[outer.start : outer.end].istitle():
            return True
        word = _NEXT_WORD.match(self._document, place.end)
        return word is not None and any(name.ends_with(word[1]) for name in self._absent)

    def _deal(self, pool: _Pool) -> None:
        """Equal items of a list take successive places, if there is just one for each."""
        if len(pool.members) < 2:
            return
        free = [p for p in pool.places if p[:2] not in self._owners and p[:2] not in self._inside]
        if len(free) == len(pool.members):
            # The list need not be in the document's order; an item's other fields tell.
            items = {i: self._extents.get(_item(self._claims[i].leaf.path)) for i in pool.members}
            known = {index: extent for index, extent in items.items() if extent}
            order = sorted(known, key=known.__getitem__) if known == items else pool.members
            for index, place in zip(order, free, strict=True):
                self._take(index, place)

    def _settle(self, index: int, *, last_round: bool) -> None:
        claim, pool = self._claims[index], self._pools[index]
        kin, weight = self._kin(index) if len(pool.places) > 1 else ({}, 0.0)
        ranked = sorted(
            (self._cost(index, place, kin, weight), place.start, position, place)
            for position, place in enumerate(self._shortlist(pool, kin))
            if not (claim.bare and self._is_lost(index, place))
        )
        if not ranked:
            return
        close = [entry[-1] for entry in ranked if entry[0] < ranked[0][0] + _CLEAR_LEAD]
        if len(close) == 1 or (last_round and not claim.bare):
            self._take(index, close[0])
        elif last_round and len(close) <= self._waiting[id(claim.places)]:
            self._take(index, min(close, key=lambda place: place.start))  # as in "5 by 5"
        elif last_round and pool.cues[close[0]] >= NEAR_CUE:
            self._take(index, close[0])  # the text says it twice

    def _is_lost(self, index: int, place: Place) -> bool:
        """Whether another item of this list, or a field with a better cue, has the place."""
        if (owner := self._owners.get(place[:2])) is None:
            return False
        mine, theirs = self._pools[index], self._pools[owner]
        return mine is theirs or theirs.cues[self._chosen[owner]] > mine.cues[place] + NEAR_CUE

    def _kin(self, index: int) -> tuple[dict[int, Place], float]:
        """The placed fields that are most closely related, and how much nearness to them counts."""
        path = self._claims[index].leaf.path
        depths = {
            other: _shared_steps(path, self._claims[other].leaf.path)
            for other in range(index - _NEIGHBOURS, index + _NEIGHBOURS + 1)
            if other in self._chosen
        }
        deepest = max(depths.values(), default=0)
        kin = {other: self._chosen[other] for other in depths if depths[other] == deepest}
        if deepest or _item(path[:1]):
            return kin, 1.0
        # The fields of the whole document may lie anywhere in it.
        return kin, 0.5 if self._claims[index].bare else 0.2

    def _shortlist(self, pool: _Pool, kin: dict[int, Place]) -> list[Place]:
        if len(pool.places) <= 4 * _SHORTLIST:
            return pool.places
        places = list(pool.cheapest)
        for anchor in kin.values():
            at = bisect_left(pool.places, anchor.start, key=lambda place: place.start)
            places += pool.places[max(0, at - _SHORTLIST) : at + _SHORTLIST]
        return list(dict.fromkeys(places))

    def _cost(self, index: int, place: Place, kin: dict[int, Place], weight: float) -> float:
        cost = self._pools[index].costs[place] + _TAKEN * (place[:2] in self._owners)
        if kin:
            cost += weight * min(
                math.log2(8 + distance(self._document, place, anchor))
                + _AGAINST_FIELD_ORDER * ((other < index) != (anchor.start < place.start))
                for other, anchor in kin.items()
            )
        if (item := _item(self._claims[index].leaf.path)) and isinstance(at := item[-1], int):
            if previous := self._extents.get((*item[:-1], at - 1)):
                cost += _BEFORE_PREVIOUS_ITEM * (place.start < previous[1])
            if following := self._extents.get((*item[:-1], at + 1)):
                cost += _AFTER_NEXT_ITEM * (place.start > following[0])
        return cost

    def _take(self, index: int, place: Place) -> None:
        claim = self._claims[index]
        self._chosen[index] = place
        self._owners.setdefault(place[:2], index)
        self._waiting[id(claim.places)] -= 1
        item = _item(claim.leaf.path)
        while item:
            start, end = self._extents.get(item, place[:2])
            self._extents[item] = min(start, place.start), max(end, place.end)
            item = _item(item[:-1])


def _inside_others(claims: list[Claim]) -> dict[tuple[int, int], Place]:
    """The places that lie within a longer one, as "York" in "New York", each with that one."""
    lists = {id(claim.places): claim.places for claim in claims}.values()
    inside = {}
    outer = Place(0, 0)
    for place in sorted((p for each in lists for p in each), key=lambda p: (p.start, -p.end)):
        if place.end > outer.end:
            outer = place
        elif place[:2] != outer[:2]:
            inside[place[:2]] = outer
    return inside


def _item(path: Path) -> Path:
    """The innermost list item that holds `path`, or () if there is none."""
    while path and not isinstance(path[-1], int):
        path = path[:-1]
    return path


def _shared_steps(one: Path, other: Path) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((depth for depth, (a, b) in pairs if a != b), min(len(one), len(other)))
