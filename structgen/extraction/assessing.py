"""A finished result gets places on the page, calibrated confidences, and doubts where low."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypeVar

from structgen.errors import OptionError
from structgen.extraction.calibration import Calibration
from structgen.extraction.evidence import Evidence, doubted
from structgen.extraction.evidence.placing import on_the_page
from structgen.extraction.result import Result, written_values
from structgen.extraction.views.highlights import Written
from structgen.schemas.partial import to_pointer

T = TypeVar("T")


@dataclass(frozen=True)
class Assessor:
    """Without a calibration, only a recogniser's doubt about a word changes a confidence."""

    calibration: Calibration | None = None
    precision: float | None = None

    def __post_init__(self) -> None:
        if (precision := self.precision) is None:
            return
        if not (isinstance(precision, float) and 0 < precision < 1):
            raise OptionError(
                f"precision is {precision!r:.40}; use a share between 0 and 1, as in 0.95."
            )
        if self.calibration is None:
            raise OptionError(
                "precision needs a calibrated model, and this one is not. Check that the model "
                "names a tuned folder, or make one from labelled rows with `structgen tune`."
            )

    @property
    def shortfall(self) -> str | None:
        """Why the precision cannot be promised, if it cannot."""
        if self.calibration is None or self.precision is None:
            return None
        return self.calibration.shortfall(self.precision)

    def __call__(self, result: Result[T]) -> Result[T]:
        values = {} if self.calibration is None else written_values(result)
        fields = {}
        for pointer, evidence in result.fields.items():
            placed, legibility = on_the_page(evidence, result.document)
            fields[pointer] = self._assess(placed, legibility, values.get(pointer))
        return replace(result, fields=fields)

    def _assess(self, evidence: Evidence, legibility: float, written: Written | None) -> Evidence:
        calibration, precision = self.calibration, self.precision
        if evidence.cut:  # the model did not write what was cut
            return evidence
        if (chance := evidence.confidence) is None:
            return evidence if precision is None else doubted(evidence, "unsure")
        least = 0.0
        if calibration is not None and written is not None:
            path, value = written
            field = to_pointer(step for step in path if isinstance(step, str))
            is_empty = value in (None, "", [], {})
            chance = calibration.confidence(field, is_empty, chance)
            least = 0 if precision is None else calibration.threshold(field, is_empty, precision)
        # After calibrating, which on clean texts has learnt nothing about misread words.
        chance *= legibility
        if chance != evidence.confidence:
            evidence = replace(evidence, confidence=round(chance, 4))
        return doubted(evidence, "unsure") if chance < least else evidence


UNCALIBRATED = Assessor()


def unsure_below(result: Result[T], least: float) -> Result[T]:
    """One threshold for all fields. An unknown confidence counts as 0."""
    fields = {
        pointer: doubted(each, "unsure") if (each.confidence or 0) < least else each
        for pointer, each in result.fields.items()
    }
    return replace(result, fields=fields)
