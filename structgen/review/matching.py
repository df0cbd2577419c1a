"""Whether a document is a record's own, and whether it still reads as it did."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, Protocol

from structgen.documents import Document
from structgen.documents.options import ReadOptions
from structgen.documents.records import text_digest
from structgen.results.options import read_options
from structgen.review.agreement import agreement
from structgen.review.origins import PIPED, Origin, Trust, origins
from structgen.review.readings import Reading
from structgen.schemas.shape import Shape

_LEAST_FOUND = 1 / 3  # of a record's values, in a text that is to pass for a later version
_LEAST_SIMILAR = 1 / 2  # in one that they are to be highlighted in
# Their text is what the file holds. That of other formats is a reader's work, which can improve.
_VERBATIM = ("text", "csv", "tsv", "json", "jsonl", "parquet")


class Fit(IntEnum):
    """How a document was matched to a record, from the weakest evidence to the strongest."""

    NONE = 0
    BY_PLACE = 1
    BY_TEXT = 2
    BY_ID = 3
    CERTAIN = 4


class Likeness(IntEnum):
    """How a text compares with the one that a record was made from."""

    OTHER = 0
    SIMILAR = 1  # it may be the same file, read differently, and has most of the values
    ALIKE = 2  # and has all of them
    UNCHANGED = 3  # it is the same file, read differently
    SAME = 4


class Job(Protocol):
    def is_unchanged(self, path: str, file: str) -> bool | None:
        """Whether `file` has the bytes of the job's input `path`; None if that cannot be told."""


@dataclass(frozen=True)
class Match:
    fit: Fit
    document: Document | None = None  # None if it may not be shown
    likeness: Likeness = Likeness.OTHER
    found: float = 0.0  # 1 if a digest or all the values say so
    is_confirmed: bool = False  # other records' texts were found by the same reading
    reading: Reading | None = None

    @property
    def is_proven(self) -> bool:
        return self.likeness >= Likeness.UNCHANGED and self.found == 1

    def beats(self, other: Match | None) -> bool:
        return other is None or self._rank > other._rank

    @property
    def _rank(self) -> tuple[bool, Fit, Likeness, float]:
        return self.is_confirmed, self.fit, self.likeness, self.found


@dataclass(eq=False)
class Claim:
    """A record, and what the search for its document has found so far."""

    record: dict[str, Any]
    given: Mapping[str, str]  # the reading options that the user has stated
    kept: Mapping[str, str] | None  # those of the record's job, if they are known
    job: Job | None = None
    match: Match | None = None
    files: list[str] = field(default_factory=list)  # those that its source leads to
    fault: str | None = None  # why one of them could not be read

    @cached_property
    def origins(self) -> list[Origin]:
        return origins(self.record["source"])

    @cached_property
    def options(self) -> ReadOptions:
        return read_options(**{**(self.kept or {}), **self.given})

    @property
    def needs_guess(self) -> bool:
        """Rows in a pipe may have been taken for another format than their file is."""
        return self.kept is None or any(way.path == PIPED and way.place for way in self.origins)

    @property
    def steers_reading(self) -> bool:
        """Whether the results pick the part of a file that is read, which could be any column."""
        kept = (self.kept or {}).keys() - self.given.keys()
        return not kept <= {"encoding", "ocr"}

    def is_unchanged(self, reading: Reading) -> bool | None:
        """Whether it reads the bytes that the job read, in the same way; None if unknown."""
        if self.job is None or reading.options != read_options(**self.kept or {}):
            return None
        answers = (self.job.is_unchanged(way.path, reading.file) for way in self.origins)
        return next((answer for answer in answers if answer is not None), None)

    @property
    def is_from_earlier_readers(self) -> bool:
        """The release that had them wrote no doubts."""
        return not any("doubt" in each for each in self.record["fields"].values())

    @property
    def was_printed(self) -> bool:
        return any("boxes" in each for each in self.record["fields"].values())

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
        return self.match is not None and self.match.likeness >= Likeness.UNCHANGED

    @property
    def is_proven(self) -> bool:
        return self.match is not None and self.match.is_proven


@dataclass(frozen=True)
class Candidate:
    document: Document
    place: str
    position: int  # among the documents of its file, from 1
    trust: Trust
    reading: Reading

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
    document, is_related = candidate.document, places is not None
    text = document.text
    has_id = claim.id is not None and claim.id == candidate.id
    # If the source names no row, a row's number also counts as its id.
    by_id = has_id and (candidate.has_own_id or bool(candidate.place and places == [""]))
    is_another = candidate.has_own_id and claim.id is not None and not has_id
    is_there = candidate.place in (places or ())
    if claim.digest == candidate.digest:
        fit = Fit.CERTAIN if is_there or has_id else Fit.BY_TEXT
        return Match(fit, document, Likeness.SAME, 1.0)
    is_unchanged = claim.is_unchanged(candidate.reading) if text and is_related else None
    if is_unchanged and is_there and (claim.digest or claim.had_no_text):
        return Match(Fit.CERTAIN, document, Likeness.UNCHANGED, 1.0)
    if claim.had_no_text:  # nothing else could tell a row from one that has taken its place
        is_its_own = is_related and (by_id if candidate.place else is_there)
        shown = document if text and candidate.trust >= Trust.EXPECTED else None
        return Match(Fit.BY_PLACE, shown) if is_its_own else Match(Fit.NONE)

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
            return Match(Fit.CERTAIN if is_meant else Fit.BY_TEXT, document, Likeness.SAME, found)
        if is_meant and is_related and candidate.trust >= Trust.EXPECTED:
            return Match(Fit.BY_ID if by_id else Fit.BY_PLACE, document, Likeness.SAME)
    if is_guess and not candidate.place:  # a whole table read as one text matches any row
        return Match(Fit.NONE)
    is_edited = is_unchanged is False and not candidate.place
    may_be_same = not is_edited and _may_read_differently(claim, candidate)
    # Without a digest, it may be the record that is wrong about a whole file.
    is_undecided = not candidate.place and (claim.digest is None or (may_be_same and found is None))
    enough = Trust.EXPECTED if is_undecided else Trust.NAMED
    is_vouched_for = is_related and (by_id or candidate.trust >= enough)
    if is_meant and (is_vouched_for or (found or 0) >= _LEAST_FOUND):
        likeness = Likeness.OTHER
        if may_be_same and (found or 0) >= _LEAST_SIMILAR:
            likeness = Likeness.ALIKE if found == 1 else Likeness.SIMILAR
        return Match(Fit.BY_ID if by_id else Fit.BY_PLACE, document, likeness, found or 0.0)
    return withheld


def _may_read_differently(claim: Claim, candidate: Candidate) -> bool:
    """Whether a file can have given another text without being changed."""
    if any(page.is_recognised for page in candidate.document.printed):
        return True
    return claim.is_from_earlier_readers and candidate.reading.source.format not in _VERBATIM


def _id_text(value: object) -> str | None:
    """The id 7 of a JSON row is "7" once the rows are saved as CSV."""
    return None if value is None else str(value)
