"""From a student's own confidence to the chance that a value is right, field by field.

`tuning/calibrating.py` fits the curves, and docs/calibration.md explains them.
"""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

from annotated_types import Gt, Interval, Len

from structgen.errors import ModelError
from structgen.extraction.tuned import CONTENTS

FILE = "calibration.json"
ANY_KEY = "*"  # in a field's name, for the keys of a map, which come from users' texts

# A curve gives the chance at each of these log-odds of the student's own confidence. That has four
# decimals, so the last knot stands for 1.0.
KNOTS = tuple(step / 2 for step in range(-20, 21))

# `tune` keeps one row in five aside. With few rows it takes each fifth in turn, up to this many.
FOLDS = 5
ROWS_TO_CALIBRATE = 100

_FIELD_ALLOWANCE = 2  # one field may have this many times the share of errors that is allowed
_DOUBT = 0.25  # errors added to those expected, which counts only in a small sample
_CHANCE_OF_A_FLUKE = 0.05
_THRESHOLDS_KEPT = 64  # a server's clients may ask for any number of precisions

_Chance = Annotated[float, Interval(ge=0, le=1)]
_Count = Annotated[int, Gt(0)]


def position(own: float) -> float:
    """Where a confidence lies among the knots: from 0 to the index of the last."""
    odds = math.log(max(own, 1e-9) / max(1 - own, 1e-9))
    return (min(max(odds, KNOTS[0]), KNOTS[-1]) - KNOTS[0]) / (KNOTS[1] - KNOTS[0])


@dataclass(frozen=True)
class Curve:
    chances: Annotated[list[_Chance], Len(len(KNOTS), len(KNOTS))]
    seen: list[_Chance]  # the own confidences that it was fitted on

    def at(self, own: float) -> float:
        place = position(own)
        left = min(int(place), len(KNOTS) - 2)
        low, high = self.chances[left : left + 2]
        return round(low + (high - low) * (place - left), 4)


@dataclass(frozen=True)
class Curves:
    fields: dict[str, Curve]
    other: Curve  # for a field that was never measured

    def name_for(self, field: str) -> str | None:
        if field in self.fields:
            return field
        steps = field.split("/")
        for name in self.fields:
            pattern = name.split("/")
            if len(pattern) == len(steps) and all(
                wanted in (step, ANY_KEY) for wanted, step in zip(pattern, steps, strict=True)
            ):
                return name
        return None

    def thresholds(self, precision: float) -> dict[str | None, float]:
        """First each field meets a looser precision alone, and then all meet the full one."""
        least = min(0.5, precision)  # no surplus elsewhere pays for a value that is likely wrong
        loose = max(1 - _FIELD_ALLOWANCE * (1 - precision), least)
        bars: dict[str | None, float] = {None: loose}
        passing: list[float] = []
        for name, curve in self.fields.items():
            chances = [curve.at(own) for own in curve.seen]
            lowest = _lowest_accepted(chances, loose, doubt=0)
            bars[name] = bar = max(lowest, least) if lowest > min(chances, default=0) else least
            passing += [chance for chance in chances if chance >= bar]
        common = _lowest_accepted(passing, precision, _DOUBT)
        return {name: max(bar, common) for name, bar in bars.items()}


@dataclass(frozen=True)
class Calibration:
    """A field is named by its pointer without list positions, as in "/items/price"."""

    stated: Curves
    empty: Curves  # for null and empty lists, which are right if the label has nothing there
    labelled_rows: _Count
    measured_rows: _Count

    @classmethod
    def read(cls, folder: Path) -> Calibration | None:
        """None while `tune` is still measuring the folder."""
        from pydantic import TypeAdapter, ValidationError

        file = folder / FILE
        if not (file.exists() or (folder / CONTENTS).exists()):
            return None
        try:
            return TypeAdapter(cls).validate_json(file.read_bytes())
        except OSError as error:
            raise ModelError(
                f"{file} cannot be read: {error.strerror}. Copy the folder again, or tune it anew."
            ) from None
        except ValidationError as error:
            first = error.errors()[0]
            fault = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
            raise ModelError(
                f"{file} is damaged ({fault}). Copy the folder again, or tune it anew."
            ) from None

    def write(self, folder: Path) -> None:
        (folder / FILE).write_text(json.dumps(asdict(self)) + "\n")

    def confidence(self, field: str, is_empty: bool, own: float) -> float:
        curves = self.empty if is_empty else self.stated
        name = curves.name_for(field)
        return (curves.other if name is None else curves.fields[name]).at(own)

    def threshold(self, field: str, is_empty: bool, precision: float) -> float:
        """Values whose calibrated confidence is below this are unsure."""
        curves = self.empty if is_empty else self.stated
        if (bars := self._thresholds.get(key := (is_empty, precision))) is None:
            if len(self._thresholds) >= _THRESHOLDS_KEPT:
                self._thresholds.clear()
            bars = self._thresholds[key] = curves.thresholds(precision)
        return bars[curves.name_for(field)]

    def rows_lacking(self, precision: float) -> int:
        """About how many more labelled rows it takes to promise `precision`, which is below 1."""
        if self._values >= (needed := _values_needed(precision)):
            return 0
        # Where no value was measured, each row that is kept aside may bring one.
        growth = needed / (self._values or self.measured_rows)
        rows, measured = growth * self.labelled_rows, growth * self.measured_rows
        if measured > ROWS_TO_CALIBRATE:
            rows = max(rows, FOLDS * measured)
        return max(math.ceil(round(rows, 6)) - self.labelled_rows, 1)

    def shortfall(self, precision: float) -> str | None:
        """If too few labels were measured to promise `precision`: how many more are needed."""
        if not (rows := self.rows_lacking(precision)):
            return None
        return (
            f"Too few labels to promise a precision of {precision:g}: that takes "
            f"{_values_needed(precision):,} measured values, and this model has {self._values:,}. "
            f"Label about {rows:,} more row{'s' * (rows > 1)}, and tune again."
        )

    @property
    def _values(self) -> int:
        return sum(len(curve.seen) for curve in self.stated.fields.values())

    @cached_property
    def _thresholds(self) -> dict[tuple[bool, float], dict[str | None, float]]:
        return {}


def _lowest_accepted(chances: Iterable[float], precision: float, doubt: float) -> float:
    """Takes the surest values for as long as the errors to be expected among them are allowed.

    A value whose own chance reaches the precision needs no others to carry it.
    """
    lowest, values, errors = precision, 0, doubt
    for chance, count in sorted(Counter(chances).items(), reverse=True):
        values, errors = values + count, errors + count * (1 - chance)
        if errors <= (1 - precision) * values:
            lowest = min(chance, precision)
    return lowest


def _values_needed(precision: float) -> int:
    """With fewer, a model that falls short of `precision` could well get them all right."""
    return math.ceil(math.log(_CHANCE_OF_A_FLUKE) / math.log(precision))
