"""What the schema requires and no piece states, taken from a forced answer."""

from __future__ import annotations

from structgen.extraction.long.claims import Claim
from structgen.schemas.shape import Array, Object, Shape, Union, alternatives
from structgen.schemas.spelling import admits, identity, shapes_at


def fill(shape: Shape, stated: Claim, forced: Claim) -> Claim:
    """Complete `stated` with as little of `forced` as makes it fit `shape`, which `forced` does."""
    if admits(shape, stated.value):
        return stated
    parts = dict(stated.parts)
    match alternatives(shape), stated.value:
        case [Object() as record], dict():
            for key, part in forced.parts.items():
                if key in parts:
                    parts[key] = fill(Union(tuple(shapes_at(record, key))), parts[key], part)
                elif len(parts) < record.min_members:
                    parts[key] = part
            value = {str(key): part.value for key, part in parts.items()}
            return Claim(value, stated.piece, stated.evidence if stated.parts else None, parts)
        case [Array() as array], list() if parts:
            known = {identity(part.value) for part in parts.values()}
            for part in sorted(forced.parts.values(), key=lambda p: identity(p.value) in known):
                if len(parts) < array.min_items:
                    parts[len(parts)] = part
            return Claim(
                [each.value for each in parts.values()], stated.piece, stated.evidence, parts
            )
    return forced
