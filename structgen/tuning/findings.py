"""What a run of `tune` measured. The calibration and the report are made from this."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from structgen.documents.labelled import LabelledRow
from structgen.evaluation.report import ScoredRow
from structgen.schemas.schema import Schema


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One model's answers to rows that it had not learnt from."""

    student: str  # a student's name, or "untuned"
    base: str
    # By position in `Findings.rows`. A slow model answers only the first few of those kept aside.
    answers: Mapping[int, ScoredRow]
    documents_per_second: float
    seconds: float  # spent on training and measuring it


@dataclass(frozen=True, kw_only=True)
class Findings:
    schema: Schema
    rows: Sequence[LabelledRow]  # all that were used
    taught: frozenset[int]  # the positions of those that a teacher labelled
    teacher: str | None
    chosen: Trial  # with the student's own confidences, not yet calibrated
    others: Sequence[Trial]  # students that were tried and not taken
    untuned: Trial | None  # None if it could not be measured; `notes` then says why
    # The finished model's answers to rows that it learnt from. Where it still disagrees with a
    # label, that label may be wrong.
    recited: Mapping[int, ScoredRow]
    holds_texts: bool
    holds_values: Sequence[str]
    notes: Sequence[str]  # whole sentences: rows left out, students not tried and why, and so on
    seed: int
    device: str
    seconds: float
