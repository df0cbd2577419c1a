"""A document's finished result gets calibrated confidences, and doubts where they are too low."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypeVar

from structgen.errors import OptionError
from structgen.extraction.calibration import Calibration
from structgen.extraction.evidence import Evidence, doubted
from structgen.extraction.result import Result, written_values
from structgen.extraction.views.highlights import Values
from structgen.schemas.partial import to_pointer

T = TypeVar("T")


@dataclass(frozen=True)
class Assessor:
    """Without a calibration, it leaves a result as it is."""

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
        if self.calibration is None:
            return result
        values = written_values(result)
        fields = {at: self._assess(each, at, values) for at, each in result.fields.items()}
        return replace(result, fields=fields)

    def _assess(self, evidence: Evidence, pointer: str, values: Values) -> Evidence:
        calibration, precision = self.calibration, self.precision
        if calibration is None or evidence.cut:  # the model did not write what was cut
            return evidence
        if evidence.confidence is None:
            return evidence if precision is None else doubted(evidence, "unsure")
        path, value = values[pointer]
        field = to_pointer(step for step in path if isinstance(step, str))
        is_empty = value in (None, "", [], {})
        chance = calibration.confidence(field, is_empty, evidence.confidence)
        evidence = replace(evidence, confidence=round(chance, 4))
        if precision is not None and chance < calibration.threshold(field, is_empty, precision):
            return doubted(evidence, "unsure")
        return evidence


UNCALIBRATED = Assessor()


def unsure_below(result: Result[T], least: float) -> Result[T]:
    """One threshold for all fields. An unknown confidence counts as 0."""
    fields = {
        pointer: doubted(each, "unsure") if (each.confidence or 0) < least else each
        for pointer, each in result.fields.items()
    }
    return replace(result, fields=fields)
