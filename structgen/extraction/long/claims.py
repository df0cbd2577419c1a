"""What one piece says, as a tree whose nodes know their evidence."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from structgen.extraction.evidence import Evidence
from structgen.extraction.evidence.no_answers import is_no_answer
from structgen.schemas.shape import Json
from structgen.schemas.spelling import pointer_to


@dataclass(eq=False)
class Claim:
    value: Json
    piece: int
    evidence: Evidence | None = None  # a scalar's, or an empty or cut container's
    parts: dict[str | int, Claim] = field(default_factory=dict)

    @classmethod
    def of(
        cls, value: Json, fields: Mapping[str, Evidence], piece: int, offset: int, pointer: str = ""
    ) -> Claim:
        """`offset` is where the piece starts in the whole text."""
        evidence = fields.get(pointer)
        if evidence is not None and evidence.span is not None:
            start, end = evidence.span
            evidence = replace(evidence, span=(start + offset, end + offset))
        claim = cls(value, piece, evidence)
        if isinstance(value, dict | list):
            for step, part in value.items() if isinstance(value, dict) else enumerate(value):
                claim.parts[step] = cls.of(part, fields, piece, offset, pointer_to(pointer, step))
        return claim

    def walk(self, pointer: str = "") -> Iterator[tuple[str, Claim]]:
        """Children first, as a result lists its fields."""
        for step, part in self.parts.items():
            yield from part.walk(pointer_to(pointer, step))
        yield pointer, self

    @cached_property
    def stated(self) -> dict[str, Claim]:
        """The scalars in it that say something, by pointer."""
        return {
            pointer: claim
            for pointer, claim in self.walk()
            if not claim.parts and claim.value is not None and claim.value not in ("", [], {})
        }

    @property
    def is_evasive(self) -> bool:
        """Whether it says only "unknown" or the like, in words that are not from the text."""
        return all(leaf.span is None and is_no_answer(leaf.value) for leaf in self.stated.values())

    @property
    def span(self) -> tuple[int, int] | None:
        return self.evidence.span if self.evidence else None
