"""An evaluation's report, for people."""

from __future__ import annotations

from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.text import Text

from structgen.cli.display.messages import count
from structgen.cli.display.progress import duration
from structgen.cli.display.tables import brief, line, table
from structgen.evaluation.report import Report, ScoredRow
from structgen.evaluation.scoring import Fact, Score

_FIELDS_SHOWN = 40
_VALUES_SHOWN = 8
_TEXT_SHOWN = 300


def show_report(report: Report, worst: int, console: Console) -> None:
    for part in _parts(report, worst):
        console.print(part)


def _parts(report: Report, worst: int) -> Iterator[RenderableType]:
    yield from _summary(report)
    yield ""
    yield from _fields(report)
    yield ""
    yield from _thresholds(report)
    yield from _accepted(report)
    if rows := report.worst(worst):
        faulty = sum(not row.is_wholly_right for row in report.rows)
        yield Text(f"\nThe worst {len(rows)} of {count(faulty, 'row')} with mistakes", "bold")
    for row in rows:
        yield from _row(row)


def _summary(report: Report) -> Iterator[RenderableType]:
    yield Text.assemble(
        (f"F1 {report.f1:.3f}", "bold"),
        f" on {count(len(report.rows), 'row')}: ",
        f"precision {report.precision:.3f}, recall {report.recall:.3f}",
    )
    if f"{report.f1_by_value:.3f}" != f"{report.f1:.3f}":
        yield Text(
            f"F1 {report.f1_by_value:.3f} by value: some labels spell a value differently from "
            "the schema, or leave out a default."
        )
    yield Text("Validity: " + ", ".join(f"{n:,} {status}" for status, n in report.validity.items()))
    aligned = f"; F1 {report.f1_aligned:.3f} with list items aligned"
    is_worth_saying = any(row.misplaced for row in report.rows)
    yield Text(f"Wholly right: {report.wholly_right:.0%} of the rows{aligned * is_worth_saying}")
    yield Text(
        f"Speed: {report.rows_per_second:,.2f} rows and {report.output_tokens_per_second:,.0f} "
        f"output tokens a second; {duration(report.seconds)} without loading"
    )
    if report.left_out:
        yield Text(f"Left out: {count(len(report.left_out), 'row')} also among the examples")
    if report.learnt:
        yield Text(f"Seen in training: {count(len(report.learnt), 'row')}, which flatters it")
    if report.misfits:
        values = count(len(report.misfits), "labelled value")
        yield Text(f"Cannot be matched: {values}; --json lists them")


def _fields(report: Report) -> Iterator[RenderableType]:
    fields = report.fields
    commonest = sorted(fields, key=lambda name: -fields[name].expected - fields[name].answered)
    scores = table(["Field"], ["Precision", "Recall", "F1", "Expected", "Answered"])
    for name in sorted(commonest[:_FIELDS_SHOWN]):
        scores.add_row(line(name or "(value)"), *_figures(fields[name]))
    scores.add_row("overall", *_figures(report.overall), style="bold")
    yield scores
    if rest := commonest[_FIELDS_SHOWN:]:
        yield Text(f"{count(len(rest), 'rarer field')} not shown; --json has them all.", "dim")


def _figures(score: Score) -> list[str]:
    return [
        f"{score.precision:.3f}" if score.answered else "-",
        f"{score.recall:.3f}" if score.expected else "-",
        f"{score.f1:.3f}",
        f"{score.expected:,}",
        f"{score.answered:,}",
    ]


def _thresholds(report: Report) -> Iterator[RenderableType]:
    if not report.thresholds:
        yield Text("No accuracy by confidence: this engine gives no token probabilities.")
        return
    kept = table(["Confidence"], ["Values kept", "right", "Rows kept", "right"])
    for at in report.thresholds:
        shares = at.values_kept, at.values_right, at.rows_kept, at.rows_right
        label = f"{at.confidence:.2f} and up" if at.confidence else "any"
        kept.add_row(label, *("-" if share is None else f"{share:.0%}" for share in shares))
    yield kept
    if report.auroc is not None:
        yield Text(f"AUROC {report.auroc:.3f} (1: every right value is surer than every wrong one)")
    if report.calibration_error is not None:
        yield Text(
            f"Calibration error {report.calibration_error:.3f} (0: values at 0.9 are right nine "
            "times in ten, and so on)"
        )


def _accepted(report: Report) -> Iterator[RenderableType]:
    wanted = report.wanted_precision
    if report.accepted is not None and (wanted is not None or report.accepted < 1):
        how = "without a doubt" if wanted is None else f"at precision {wanted:g}"
        right = report.accepted_right
        of_those = "" if right is None else f", and {right:.1%} of those are right"
        yield Text(f"Accepted {how}: {report.accepted:.1%} of the values{of_those}")


def _row(row: ScoredRow) -> Iterator[RenderableType]:
    result, (_, wrong, missed) = row.result, row.comparison
    yield Text.assemble("\n", line(f"Row {result.id}", "bold"), f": F1 {row.score.f1:.3f}")
    yield line(result.document.text, "dim", _TEXT_SHOWN)
    if result.error:
        yield line(f"{result.status.capitalize()}: {result.error}", "yellow")
    if row.misplaced:
        yield Text(f"In the wrong item of a list: {count(row.misplaced, 'value')}", "red")
    if names := list(dict.fromkeys(fact.field for fact in missed + wrong)):
        sides = table(["Field", "Expected", "Got"])
        for name in names[:_FIELDS_SHOWN]:
            sides.add_row(
                line(name or "(value)"), _values(missed, name, "green"), _values(wrong, name, "red")
            )
        if rest := names[_FIELDS_SHOWN:]:
            sides.add_row(f"and {len(rest):,} more")
        yield sides


def _values(found: list[Fact], field: str, style: str) -> Text:
    values = [brief(fact.value) for fact in found if fact.field == field]
    if len(values) > _VALUES_SHOWN:
        values[_VALUES_SHOWN:] = [f"and {len(values) - _VALUES_SHOWN:,} more"]
    return Text("\n".join(values), style) if values else Text("-", "dim")
