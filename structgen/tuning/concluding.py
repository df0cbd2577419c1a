"""The last step of `tune`: findings become the calibration, the report and the model card."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from structgen.evaluation.labels import read_label
from structgen.evaluation.report import ScoredRow, calibration_error
from structgen.evaluation.scoring import Fact, Score, facts
from structgen.extraction.calibration import Calibration
from structgen.schemas.shape import Shape
from structgen.tuning.advice import suspect_labels, why_more_labels
from structgen.tuning.calibrating import calibrate, cross_fitted
from structgen.tuning.card import model_card
from structgen.tuning.findings import Findings, Trial
from structgen.tuning.intervals import f1_interval, is_surely_better
from structgen.tuning.judging import Judged, field_name, judge
from structgen.tuning.report import Acceptance, FieldFigures, Rival, TuningReport

PRECISIONS = (0.9, 0.95, 0.99)


def conclude(findings: Findings, folder: Path) -> TuningReport:
    """Writes calibration.json, report.json and README.md. `chosen` has answered a row or more."""
    chosen, schema, rows = findings.chosen, findings.schema, findings.rows
    values = judge(chosen.answers, rows, schema)
    taught_aside = findings.taught & chosen.answers.keys()
    # Where only real labels judge the model, only more of those can bear out a precision.
    judging = len(rows) if taught_aside else len(rows) - len(findings.taught)
    calibration = calibrate(values, judging, len(chosen.answers))
    unseen = list(cross_fitted(values))
    recited = [(value, calibration) for value in judge(findings.recited, rows, schema)]
    scores = [row.score for row in chosen.answers.values()]
    helps, verdict = _verdict(chosen, findings.untuned)
    report = TuningReport(
        schema=schema.name,
        student=chosen.student,
        base=without_path(chosen.base),
        rows=len(rows),
        kept_aside=len(scores),
        f1=sum(scores, Score()).f1,
        interval=f1_interval(scores),
        documents_per_second=chosen.documents_per_second,
        helps=helps,
        verdict=verdict,
        fields=_fields(findings, values),
        untuned=_rival(findings.untuned, chosen, schema.shape) if findings.untuned else None,
        others=[_rival(trial, chosen, schema.shape) for trial in findings.others],
        calibration_error=_calibration_error(unseen),
        acceptance=[_acceptance(unseen, at, calibration.rows_lacking(at)) for at in PRECISIONS],
        teacher=findings.teacher and without_path(findings.teacher),
        kept_aside_from_teacher=len(taught_aside),
        holds_texts=findings.holds_texts,
        holds_values=list(findings.holds_values),
        seed=findings.seed,
        device=findings.device,
        seconds=findings.seconds,
        suspect_labels=suspect_labels(unseen, recited, rows),
        notes=list(findings.notes),
    )
    public = report.to_dict()
    del public["suspect_labels"], public["notes"]
    calibration.write(folder)
    (folder / "report.json").write_text(json.dumps(public, indent=2) + "\n")
    card = model_card(replace(report, suspect_labels=[], notes=[]))
    (folder / "README.md").write_text(card, encoding="utf-8", errors="backslashreplace")
    return report


def without_path(model: str) -> str:
    return Path(model).resolve().name if os.path.exists(model) else model


def _on_shared_rows(one: Trial, other: Trial) -> tuple[list[ScoredRow], list[ScoredRow]]:
    shared = sorted(one.answers.keys() & other.answers.keys())
    return [one.answers[at] for at in shared], [other.answers[at] for at in shared]


def _verdict(chosen: Trial, untuned: Trial | None) -> tuple[bool | None, str]:
    shared = _on_shared_rows(chosen, untuned) if untuned else ([], [])
    after, before = ([row.score for row in rows] for rows in shared)
    if not after:
        return None, "The untuned model was not measured, so it is not known whether tuning helps."
    tuned_f1, untuned_f1 = sum(after, Score()).f1, sum(before, Score()).f1
    rows = "row" if len(after) == 1 else f"{len(after):,} rows"
    figures = f"F1 {tuned_f1:.3f} against {untuned_f1:.3f} untuned, on the same {rows}"
    if tuned_f1 <= untuned_f1:
        return False, f"Tuning did not help: {figures}."
    if is_surely_better(after, before):
        return True, f"Tuning helps: {figures}."
    return None, f"Tuning seems to help: {figures}, but on so few that could be chance."


def _by_field(rows: Sequence[ScoredRow], shape: Shape) -> dict[str, list[Score]]:
    """Each field's score in each row."""
    scores: dict[str, list[Score]] = defaultdict(lambda: [Score()] * len(rows))
    worths = Score(1, 1, 1), Score(answered=1), Score(expected=1)
    for index, row in enumerate(rows):
        for found, worth in zip(row.comparison, worths, strict=True):
            for fact in found:
                scores[field_name(shape, fact.path)][index] += worth
    return scores


def _fields(findings: Findings, values: Sequence[Judged]) -> dict[str, FieldFigures]:
    shape = findings.schema.shape
    labelled: dict[str, list[Fact]] = defaultdict(list)
    for row in findings.rows:
        for fact in facts(read_label(row, row.text, findings.schema).value):
            labelled[field_name(shape, fact.path)].append(fact)
    scores = _by_field(list(findings.chosen.answers.values()), shape)
    names = {*labelled, *scores}
    # A field that no label fills shows only among the empty answers.
    parents = {name[:at] for name in names for at, sign in enumerate(name) if sign == "/"}
    figures = {}
    for name in sorted(names | ({value.field for value in values} - parents)):
        total = sum(scores.get(name, []), Score())
        f1, interval = (total.f1, f1_interval(scores[name])) if name in scores else (None, None)
        figures[name] = FieldFigures(
            f1=f1,
            interval=interval,
            labelled=len(labelled[name]),
            kept_aside=total.expected,
            needs_labels=why_more_labels(shape, labelled[name], f1, interval[0] if interval else 0),
        )
    return figures


def _rival(trial: Trial, chosen: Trial, shape: Shape) -> Rival:
    own, tuned = _on_shared_rows(trial, chosen)
    sides = {"f1": _by_field(own, shape), "tuned_f1": _by_field(tuned, shape)}
    return Rival(
        student=trial.student,
        base=without_path(trial.base),
        rows=len(own),
        f1=sum((row.score for row in own), Score()).f1,
        tuned_f1=sum((row.score for row in tuned), Score()).f1,
        fields={
            name: {side: sum(scores[name], Score()).f1 for side, scores in sides.items()}
            for name in sorted({*sides["f1"], *sides["tuned_f1"]})
        },
        documents_per_second=trial.documents_per_second,
    )


def _calibration_error(unseen: Sequence[tuple[Judged, Calibration]]) -> float | None:
    return calibration_error(
        (calibration.confidence(value.field, False, value.own), value.is_right)
        for value, calibration in unseen
        if not value.is_empty
    )


def _acceptance(
    unseen: Sequence[tuple[Judged, Calibration]], precision: float, rows_lacking: int
) -> Acceptance:
    if rows_lacking:
        return Acceptance(precision=precision, accepted=None, right=None, rows_lacking=rows_lacking)
    stated = [(value, calibration) for value, calibration in unseen if not value.is_empty]
    verdicts = [
        value.is_right
        for value, calibration in stated
        if calibration.confidence(value.field, False, value.own)
        >= calibration.threshold(value.field, False, precision)
    ]
    return Acceptance(
        precision=precision,
        accepted=len(verdicts) / len(stated),
        right=fmean(verdicts) if verdicts else None,
        rows_lacking=0,
    )
