"""A report in words and tables of plain text, which the terminal and the model card both show."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from structgen.schemas.shape import Json
from structgen.tuning.report import TuningReport

_FIELDS_SHOWN = 40
_ADVICE_SHOWN = 10
_VALUE_SHOWN = 60


class Heading(NamedTuple):
    text: str


class Grid(NamedTuple):
    words: Sequence[str]  # the headers of the first columns
    figures: Sequence[str]  # and of the others, which are right-aligned
    rows: Sequence[Sequence[str]]


Part: TypeAlias = Heading | Grid | str


def outline(report: TuningReport) -> Iterator[Part]:
    for section in (_summary, _fields, _models, _acceptance, _needs, _suspects, _notes):
        yield from section(report)


def _summary(report: TuningReport) -> Iterator[Part]:
    yield (
        f"F1 {report.f1:.3f} (95% interval {_range(report.interval)}) on {report.kept_aside:,} of "
        f"{report.rows:,} labelled rows, kept aside from training."
    )
    yield report.verdict
    if (taught := report.kept_aside_from_teacher) == report.kept_aside:
        yield (
            f"All figures are agreement with the teacher, {report.teacher}, which labelled those "
            "rows. Where it is wrong, they do not show it: label some rows yourself to find out."
        )
    elif taught:
        yield (
            f"The figures are in part agreement with the teacher, {report.teacher}, which "
            f"labelled {taught:,} of those rows."
        )
    elif report.teacher:
        yield (
            f"The teacher, {report.teacher}, labelled rows for training, but none of those that "
            "were kept aside."
        )


def _fields(report: TuningReport) -> Iterator[Part]:
    untuned = report.untuned if report.untuned and report.untuned.rows else None
    beside = {} if untuned is None else {"f1": "Untuned"}
    if untuned and untuned.rows < report.kept_aside:
        beside = {"tuned_f1": f"F1 on {untuned.rows:,}", "f1": f"Untuned on {untuned.rows:,}"}
    commonest = sorted(report.fields, key=lambda name: -report.fields[name].labelled)
    rows = []
    for name in sorted(commonest[:_FIELDS_SHOWN]):
        field, rival = report.fields[name], untuned.fields.get(name, {}) if untuned else {}
        row = [_name(name), _figure(field.f1), _range(field.interval)]
        rows.append([*row, *(_figure(rival.get(side)) for side in beside), f"{field.labelled:,}"])
    overall = ["overall", _figure(report.f1), _range(report.interval)]
    overall += [_figure(getattr(untuned, side)) for side in beside]
    overall.append(f"{sum(field.labelled for field in report.fields.values()):,}")
    yield Heading("Fields")
    yield Grid(["Field"], ["F1", "95% interval", *beside.values(), "Labels"], [*rows, overall])
    if rest := commonest[_FIELDS_SHOWN:]:
        yield f"The JSON report has {len(rest):,} more, which are rarer."


def _models(report: TuningReport) -> Iterator[Part]:
    speed = _speed(report.documents_per_second)
    taken = f"{report.student} (taken)"
    rows = [[taken, report.base, f"{report.kept_aside:,}", _figure(report.f1), "", speed]]
    for rival in filter(None, [*report.others, report.untuned]):
        scores = [_figure(f1 if rival.rows else None) for f1 in (rival.f1, rival.tuned_f1)]
        speed = _speed(rival.documents_per_second)
        rows.append([rival.student, rival.base, f"{rival.rows:,}", *scores, speed])
    yield Heading("Models")
    yield Grid(["Student", "Base"], ["Rows", "F1", "Taken, same rows", "Documents/s"], rows)


def _acceptance(report: TuningReport) -> Iterator[Part]:
    rows = []
    for at in report.acceptance:
        if at.accepted is None:
            outcome = f"too few labels to promise it: label about {at.rows_lacking:,} more"
            outcome += " row" if at.rows_lacking == 1 else " rows"
        elif at.right is None:
            outcome = "none: no value is that sure"
        else:
            outcome = f"{at.accepted:.0%} of values, of which {at.right:.1%} were right"
        rows.append([f"{at.precision:.0%}", outcome])
    yield Heading("What can be accepted unchecked")
    yield Grid(["Precision", "Accepted"], [], rows)
    if report.calibration_error is not None:
        yield (
            f"Calibration error {report.calibration_error:.3f}: the mean gap between a confidence "
            "and how often such values were right."
        )


def _needs(report: TuningReport) -> Iterator[Part]:
    needy = [(name, field) for name, field in report.fields.items() if field.needs_labels]
    # Those that cost the most mistakes come first.
    needy.sort(key=lambda pair: -pair[1].labelled * (1 - (pair[1].f1 or 0)))
    if needy:
        rows = [[_name(name), f"{field.needs_labels}"] for name, field in needy]
        yield Heading("Fields that need more labels")
        yield from _first_rows(Grid(["Field", "Why"], [], rows))


def _suspects(report: TuningReport) -> Iterator[Part]:
    if report.suspect_labels:
        rows = [
            [each.place, _name(each.field), _brief(each.label), _brief(each.answer)]
            for each in report.suspect_labels
        ]
        yield Heading("Labels that look wrong")
        yield from _first_rows(Grid(["Row", "Field", "Label", "The model is sure of"], [], rows))


def _notes(report: TuningReport) -> Iterator[Part]:
    yield Heading("Notes")
    yield from report.notes
    yield (
        "The folder holds your labelled texts. Share it only with those who may read them."
        if report.holds_texts
        else "The folder holds no copy of your texts, though weights can betray what they learnt."
    )
    if report.holds_values:
        fields = ", ".join(map(_name, report.holds_values))
        yield (
            f"It holds, as readable text, those values of {fields} that several rows give though "
            "their texts do not spell them out."
        )


def _first_rows(grid: Grid) -> Iterator[Part]:
    yield grid._replace(rows=grid.rows[:_ADVICE_SHOWN])
    if rest := grid.rows[_ADVICE_SHOWN:]:
        yield f"The JSON report has {len(rest):,} more."


def _name(field: str) -> str:
    return field or "(value)"


def _figure(f1: float | None) -> str:
    return "-" if f1 is None else f"{f1:.3f}"


def _range(interval: tuple[float, float] | None) -> str:
    return "-" if interval is None else f"{interval[0]:.2f} to {interval[1]:.2f}"


def _speed(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 10 else f"{rate:.2f}"


def _brief(value: Json) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _VALUE_SHOWN else f"{text[: _VALUE_SHOWN - 3]}..."
