"""What `tune` gives back. docs/calibration.md says what each figure means."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from typing import Any

from structgen.schemas.shape import Json


@dataclass(frozen=True, kw_only=True)
class FieldFigures:
    f1: float | None  # None if neither a label nor an answer had it in the rows kept aside
    interval: tuple[float, float] | None
    labelled: int  # values in all labelled rows
    kept_aside: int  # those of them that it was measured on
    needs_labels: str | None  # why it needs more, if it does


@dataclass(frozen=True, kw_only=True)
class Rival:
    """Another model beside the tuned one, on the rows that both have answered."""

    student: str
    base: str
    rows: int
    f1: float
    tuned_f1: float
    fields: dict[str, dict[str, float]]  # "f1" and "tuned_f1" for each
    documents_per_second: float


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    """The share of stated values that `precision` accepts, and the share of those that is right."""

    precision: float
    accepted: float | None  # None if there are too few labels to promise the precision
    right: float | None
    rows_lacking: int


@dataclass(frozen=True, kw_only=True)
class SuspectLabel:
    place: str
    field: str
    label: Json
    answer: Json
    confidence: float
    was_learnt: bool  # the model disagrees even though it was trained on this row


@dataclass(frozen=True, kw_only=True, repr=False)
class TuningReport:
    """How good a tuned model is, on labelled rows that were kept aside from its training."""

    schema: str
    student: str
    base: str
    rows: int
    kept_aside: int
    f1: float
    interval: tuple[float, float]
    documents_per_second: float
    helps: bool | None  # None if the rows kept aside cannot tell
    verdict: str
    fields: dict[str, FieldFigures]
    untuned: Rival | None
    others: list[Rival]
    calibration_error: float | None
    acceptance: list[Acceptance]
    teacher: str | None
    kept_aside_from_teacher: int  # on these rows, "right" means that the teacher says the same
    holds_texts: bool
    holds_values: list[str]  # fields of which the folder has some labelled values as plain text
    seed: int
    device: str
    seconds: float
    # These two may quote users' values and paths, so they are never written into the folder.
    suspect_labels: list[SuspectLabel]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `structgen tune --json` prints it."""
        plain: dict[str, Any] = json.loads(json.dumps(asdict(self)))
        return plain

    def __repr__(self) -> str:
        low, high = self.interval
        measure = "F1 against the teacher" if self.kept_aside_from_teacher else "F1"
        return (
            f"<TuningReport of the {self.student} student: {measure} {self.f1:.3f} ({low:.3f} to "
            f"{high:.3f}) on {self.kept_aside:,} rows kept aside. {self.verdict}>"
        )
