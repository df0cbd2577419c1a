"""What an evaluation found."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, get_args

from structgen.evaluation.aligning import aligned_right
from structgen.evaluation.scoring import Comparison, Fact, Score
from structgen.extraction.result import Result, Status
from structgen.schemas.shape import Json

THRESHOLDS = (0.0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
_BINS = 10


@dataclass(frozen=True, kw_only=True)
class ScoredRow:
    result: Result[Any]
    expected: Json
    comparison: Comparison = field(repr=False)
    by_value: Score = field(repr=False)
    confidences: list[tuple[float, bool]] = field(repr=False)  # for each value: was it right?
    accepted: Score = field(default=Score(), repr=False)  # of the values without a doubt

    @property
    def score(self) -> Score:
        return self.comparison.score

    @property
    def mistakes(self) -> int:
        return len(self.comparison.wrong) + len(self.comparison.missed)

    @property
    def is_right(self) -> bool:
        return not self.mistakes and self.result.status != "failed"

    @cached_property
    def aligned(self) -> Score:
        """A value is right only in the item that is paired with its labelled one."""
        return replace(self.score, right=aligned_right(self.result.data, self.expected))

    @property
    def misplaced(self) -> int:
        """How many values are right, but stand in the wrong item of a list."""
        return self.score.right - self.aligned.right

    @property
    def is_wholly_right(self) -> bool:
        return self.is_right and not self.misplaced

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.result.id,
            "status": self.result.status,
            "error": self.result.error,
            "f1": self.score.f1,
            "text": self.result.document.text,
            "expected": self.expected,
            "value": self.result.data,
            "wrong": _by_field(self.comparison.wrong),
            "missed": _by_field(self.comparison.missed),
            "misplaced": self.misplaced,
        }


@dataclass(frozen=True)
class Threshold:
    """Shares from 0 to 1: of all that reach this confidence, and of those that are right."""

    confidence: float
    values_kept: float
    values_right: float | None
    rows_kept: float
    rows_right: float | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """docs/evaluation.md says what each figure means."""

    rows: list[ScoredRow]  # in input order
    seconds: float  # without loading the model
    left_out: list[str | int | float]  # the ids of rows that also serve as examples
    misfits: list[str]  # one line for each labelled value that the schema cannot give
    learnt: list[str | int | float] = field(default_factory=list)  # ids that it was trained on
    wanted_precision: float | None = None

    @cached_property
    def overall(self) -> Score:
        return sum((row.score for row in self.rows), Score())

    @property
    def precision(self) -> float:
        return self.overall.precision

    @property
    def recall(self) -> float:
        return self.overall.recall

    @property
    def f1(self) -> float:
        return self.overall.f1

    @property
    def f1_by_value(self) -> float:
        """With labels as the schema would write them: defaults filled in, decimals as numbers."""
        return sum((row.by_value for row in self.rows), Score()).f1

    @property
    def f1_aligned(self) -> float:
        return sum((row.aligned for row in self.rows), Score()).f1

    @property
    def wholly_right(self) -> float:
        return sum(row.is_wholly_right for row in self.rows) / max(len(self.rows), 1)

    @property
    def calibration_error(self) -> float | None:
        return calibration_error(pair for row in self.rows for pair in row.confidences)

    @property
    def accepted(self) -> float | None:
        """The share of the answered values that have no doubt."""
        accepted = sum(row.accepted.answered for row in self.rows)
        return accepted / self.overall.answered if self.overall.answered else None

    @property
    def accepted_right(self) -> float | None:
        accepted = sum((row.accepted for row in self.rows), Score())
        return accepted.precision if accepted.answered else None

    @cached_property
    def fields(self) -> dict[str, Score]:
        scores: dict[str, Score] = defaultdict(Score)
        worths = Score(1, 1, 1), Score(answered=1), Score(expected=1)
        for row in self.rows:
            for found, worth in zip(row.comparison, worths, strict=True):
                for fact in found:
                    scores[fact.field] += worth
        return dict(sorted(scores.items()))

    @property
    def validity(self) -> dict[Status, int]:
        statuses = [row.result.status for row in self.rows]
        return {status: statuses.count(status) for status in get_args(Status)}

    @property
    def rows_per_second(self) -> float:
        return len(self.rows) / self.seconds

    @property
    def output_tokens_per_second(self) -> float:
        return sum(row.result.usage.output_tokens for row in self.rows) / self.seconds

    @cached_property
    def thresholds(self) -> list[Threshold]:
        """Empty if the engine gave no confidences. A row without one needs review at any level."""
        fields = [each for row in self.rows for each in row.result.fields.values()]
        if fields and all(each.confidence is None for each in fields):
            return []
        values = [pair for row in self.rows for pair in row.confidences]
        rows = [(row.result.confidence or 0.0, row.is_right) for row in self.rows]
        return [Threshold(at, *_kept(values, at), *_kept(rows, at)) for at in THRESHOLDS]

    @cached_property
    def auroc(self) -> float | None:
        """The chance that a right value is surer than a wrong one. None without both kinds."""
        pairs = sorted(pair for row in self.rows for pair in row.confidences)
        wins, right, wrong = 0.0, 0, 0
        for _, tied in groupby(pairs, key=lambda pair: pair[0]):
            verdicts = [is_right for _, is_right in tied]
            wins += verdicts.count(True) * (wrong + verdicts.count(False) / 2)
            right, wrong = right + verdicts.count(True), wrong + verdicts.count(False)
        return wins / (right * wrong) if right and wrong else None

    def worst(self, count: int = 5) -> list[ScoredRow]:
        """Of the rows that are not wholly right, those with the most wrong and missed values."""
        faulty = (row for row in self.rows if not row.is_wholly_right)
        return sorted(faulty, key=lambda row: (-row.mistakes, row.score.f1, -row.misplaced))[:count]

    def to_dict(self, worst: int = 5) -> dict[str, Any]:
        """Plain data, as `structgen eval --json` prints it."""
        return {
            "rows": len(self.rows),
            **_figures(self.overall),
            "f1_by_value": self.f1_by_value,
            "f1_aligned": self.f1_aligned,
            "wholly_right": self.wholly_right,
            "fields": {name: _figures(score) for name, score in self.fields.items()},
            "validity": self.validity,
            "speed": {
                "seconds": self.seconds,
                "rows_per_second": self.rows_per_second,
                "output_tokens_per_second": self.output_tokens_per_second,
            },
            "thresholds": [asdict(threshold) for threshold in self.thresholds],
            "auroc": self.auroc,
            "calibration_error": self.calibration_error,
            "accepted": self.accepted,
            "accepted_right": self.accepted_right,
            "worst": [row.to_dict() for row in self.worst(worst)],
            "left_out": self.left_out,
            "misfits": self.misfits,
            "learnt": self.learnt,
        }

    def __repr__(self) -> str:
        return (
            f"<Report on {len(self.rows):,} rows: precision {self.precision:.3f}, "
            f"recall {self.recall:.3f}, F1 {self.f1:.3f}>"
        )


def calibration_error(pairs: Iterable[tuple[float, bool]]) -> float | None:
    """The mean gap between confidence and the share that is right, in ten bins of confidence."""
    gaps: dict[int, list[float]] = defaultdict(list)
    for confidence, is_right in pairs:
        gaps[min(int(confidence * _BINS), _BINS - 1)].append(confidence - is_right)
    count = sum(map(len, gaps.values()))
    return sum(abs(sum(each)) for each in gaps.values()) / count if count else None


def _figures(score: Score) -> dict[str, float]:
    return {"precision": score.precision, "recall": score.recall, "f1": score.f1, **asdict(score)}


def _kept(pairs: list[tuple[float, bool]], least: float) -> tuple[float, float | None]:
    kept = [is_right for confidence, is_right in pairs if confidence >= least]
    return (len(kept) / len(pairs), sum(kept) / len(kept)) if kept else (0.0, None)


def _by_field(found: list[Fact]) -> dict[str, list[Json]]:
    values: dict[str, list[Json]] = {}
    for fact in found:
        values.setdefault(fact.field, []).append(fact.value)
    return values
