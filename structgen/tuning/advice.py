"""What to do next: which fields need more labels, and which labels to look at again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from structgen.documents.labelled import LabelledRow
from structgen.evaluation.scoring import Fact, plain_form
from structgen.extraction.calibration import Calibration
from structgen.extraction.evidence.fields import options_along
from structgen.schemas.shape import Enum, Shape
from structgen.tuning.judging import Judged
from structgen.tuning.report import SuspectLabel

_GOOD_F1 = 0.8
_FEW = 5  # labels of one choice
_CHOICES_NAMED = 3
_SURE = 0.9


def why_more_labels(
    shape: Shape, labelled: Sequence[Fact], f1: float | None, low: float
) -> str | None:
    """None for a field that is shown to be good: the `low` end of its interval is."""
    if not labelled:
        return "no row has a value for it"
    if low >= _GOOD_F1:
        return None
    if f1 is None:
        return "no row that was kept aside has a value for it"
    reason = f"its F1 is {f1:.2f}" if f1 < _GOOD_F1 else f"its F1 may be as low as {low:.2f}"
    if rare := _rare_choices(shape, labelled):
        more = f" and {len(rare) - _CHOICES_NAMED:,} more" if rare[_CHOICES_NAMED:] else ""
        reason += f"; fewer than {_FEW} labels say {', '.join(rare[:_CHOICES_NAMED])}{more}"
    return reason


def suspect_labels(
    kept_aside: Iterable[tuple[Judged, Calibration]],
    recited: Iterable[tuple[Judged, Calibration]],
    rows: Sequence[LabelledRow],
) -> list[SuspectLabel]:
    """Where the model is sure of another value, the likeliest mistakes first."""
    found: dict[tuple[int, str, str], SuspectLabel] = {}
    for was_learnt, values in ((False, kept_aside), (True, recited)):
        for value, calibration in values:
            chance = calibration.confidence(value.field, value.is_empty, value.own)
            differs = not value.is_right and value.answer != value.label  # and is no mere repeat
            # Most empty answers are right, so even one that the student doubts has a high chance.
            if differs and min(chance, value.own) >= _SURE:
                found[value.row, value.field, repr(value.answer)] = SuspectLabel(
                    place=rows[value.row].place,
                    field=value.field,
                    label=value.label,
                    answer=value.answer,
                    confidence=chance,
                    was_learnt=was_learnt,
                )
    # A model that finds nothing has more often overlooked a value than found a wrong label.
    return sorted(
        found.values(),
        key=lambda each: (each.answer in (None, []), not each.was_learnt, -each.confidence),
    )


def _rare_choices(shape: Shape, labelled: Sequence[Fact]) -> list[str]:
    counts = Counter(fact.form for fact in labelled)
    options = options_along(shape, labelled[0].path)
    choices = [value for each in options if isinstance(each, Enum) for value in each.values]
    rare = [each for each in choices if plain_form(each) and counts[plain_form(each)] < _FEW]
    return [str(each) for each in sorted(rare, key=lambda each: counts[plain_form(each)])]
