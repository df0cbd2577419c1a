"""Whether a document is a record's own, and whether it still reads as it did."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

from structgen.documents import Document
from structgen.documents.records import text_digest
from structgen.review.agreement import agreement
from structgen.review.origins import Origin, Trust, origins
from structgen.schemas.shape import Shape

_LEAST_FOUND = 1 / 3  # of a record's values, in a text that is to pass for a later version


class Fit(IntEnum):
    """How a document was matched to a record, from the weakest evidence to the strongest."""

    NONE = 0
    BY_PLACE = 1
    BY_TEXT = 2
    BY_ID = 3
    CERTAIN = 4


@dataclass(frozen=True)
class Match:
    fit: Fit
    text: str | None = None  # None if it may not be shown
    is_same: bool = False
    found: float = 0.0  # 1 if the digest or all the values say so
    is_confirmed: bool = False  # other records' texts were found by the same reading

    @property
    def is_proven(self) -> bool:
        return self.is_same and self.found == 1

    def beats(self, other: Match | None) -> bool:
        return other is None or self._rank > other._rank

    @property
    def _rank(self) -> tuple[bool, Fit, bool, float]:
        return self.is_confirmed, self.fit, self.is_same, self.found


@dataclass(eq=False)
class Claim:
    """A record, and what the search for its document has found so far."""

    record: dict[str, Any]
    match: Match | None = None
    files: list[str] = field(default_factory=list)  # those that its source leads to
    fault: str | None = None  # why one of them could not be read

    @cached_property
    def origins(self) -> list[Origin]:
        return origins(self.record["source"])

    @property
    def digest(self) -> str | None:
        return self.record.get("text_digest")

    @property
    def id(self) -> str | None:
        return _id_text(self.record["id"])

    @cached_property
    def spans(self) -> list[list[int]]:
        return [each["span"] for each in self.record["fields"].values() if each["span"]]

    @property
    def had_no_text(self) -> bool:
        """A failed record with a null digest or, lacking that key, with an unreadable source."""
        is_said = "text_digest" in self.record or self.fault is not None
        return self.record["status"] == "failed" and self.digest is None and is_said

    @property
    def is_settled(self) -> bool:
        return self.match is not None and self.match.is_same

    @property
    def is_proven(self) -> bool:
        return self.match is not None and self.match.is_proven


@dataclass(frozen=True)
class Candidate:
    document: Document
    place: str
    position: int  # among the documents of its file, from 1
    trust: Trust

    @cached_property
    def digest(self) -> str:
        return text_digest(self.document.text)

    @cached_property
    def id(self) -> str | None:
        return _id_text(self.document.id)

    @cached_property
    def has_own_id(self) -> bool:
        """Whether the id is in the data, and not a row number or source put in by the reader."""
        given = (None, self.document.source, str(self.position), self.place.rpartition(":")[2])
        return self.id not in given


def compare(
    claim: Claim, candidate: Candidate, shape: Shape, places: list[str] | None, *, is_guess: bool
) -> Match:
    """`places` are those that the claim has in the candidate's file; None if it names another."""
    text, is_related = candidate.document.text, places is not None
    has_id = claim.id is not None and claim.id == candidate.id
    # If the source names no row, a row's number also counts as its id.
    by_id = has_id and (candidate.has_own_id or bool(candidate.place and places == [""]))
    is_another = candidate.has_own_id and claim.id is not None and not has_id
    is_there = candidate.place in (places or ())
    if claim.digest == candidate.digest:
        return Match(Fit.CERTAIN if is_there or has_id else Fit.BY_TEXT, text, True, 1.0)

    # A column that holds just a field's value would agree with the record, but is no document.
    is_a_value = is_guess and any(end - start >= len(text) for start, end in claim.spans)
    if is_a_value or not (text or candidate.place):  # the latter is a file that cannot be read
        return Match(Fit.NONE)
    withheld = Match(Fit.BY_PLACE if is_there and not is_another else Fit.NONE)
    if candidate.trust == Trust.PRIVATE or not text:
        return withheld
    holds, found = agreement(claim.record, shape, text)
    is_meant = by_id or (is_there and not is_another)
    if claim.digest is None and holds:
        if found is not None:
            return Match(Fit.CERTAIN if is_meant else Fit.BY_TEXT, text, True, found)
        if is_meant and is_related and candidate.trust >= Trust.EXPECTED:
            return Match(Fit.BY_ID if by_id else Fit.BY_PLACE, text, True)
    if is_guess and not candidate.place:  # a whole table read as one text matches any row
        return Match(Fit.NONE)
    # Without a digest, it may be the record that is wrong about a whole file.
    is_undecided = claim.digest is None and not candidate.place
    enough = Trust.EXPECTED if is_undecided else Trust.NAMED
    is_vouched_for = is_related and (by_id or candidate.trust >= enough)
    if is_meant and (is_vouched_for or (found or 0) >= _LEAST_FOUND):
        return Match(Fit.BY_ID if by_id else Fit.BY_PLACE, text, False, found or 0.0)
    return withheld


def _id_text(value: object) -> str | None:
    """The id 7 of a JSON row is "7" once the rows are saved as CSV."""
    return None if value is None else str(value)
