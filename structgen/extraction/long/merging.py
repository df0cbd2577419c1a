"""One value from the values of all pieces, put together along the schema."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from structgen.extraction.evidence import Evidence
from structgen.extraction.long.claims import Claim
from structgen.extraction.long.items import same_items
from structgen.extraction.long.ranking import Ranking
from structgen.extraction.long.splitting import Range
from structgen.schemas.partial import Path
from structgen.schemas.shape import Array, Concrete, Object, Shape, Union, alternatives
from structgen.schemas.spelling import admits, identity, shapes_at


class Merger:
    def __init__(self, document: str, pieces: Sequence[Range]) -> None:
        self._document = document
        self._ranking = Ranking(document, pieces)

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
        groups = same_items(self._document, shape, claims)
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
