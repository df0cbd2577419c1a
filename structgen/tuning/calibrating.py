"""Fit the curves from a student's own confidence to the chance of being right.

A curve is Platt's, below a ceiling that stands for the errors which no confidence foretells:

    chance = ceiling * sigmoid(level + slope * (own log-odds - centre))

Each field has a level and a slope of its own, drawn from around those that all fields share. No one
curve is picked: all on a grid are averaged, each weighed by how well it explains the answers. So a
curve always rises, and claims no certainty that a few values cannot bear out.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from structgen.extraction.calibration import KNOTS, Calibration, Curve, Curves, position
from structgen.tuning.judging import Judged

Floats: TypeAlias = NDArray[np.float64]

_FOLDS = 10
_CENTRE = 4.0  # an own confidence of 0.98; around here, level and slope hardly depend on each other
_CEILINGS = np.array([1.0, 0.99, 0.97, 0.92])
_LEVELS = np.linspace(-6, 9, 61)
_SLOPES = np.geomspace(0.03, 2.5, 16)


def _bell(distances: Floats, spread: float) -> Floats:
    heights = np.exp(-0.5 * (distances / spread) ** 2)
    return np.asarray(heights / heights.sum(axis=-1, keepdims=True))


def _straying(grid: Floats, usual: float, rare: float) -> Floats:
    """From a shared figure to a field's. One field in ten is unlike the rest, and may go far."""
    distances = grid[:, None] - grid
    return 0.9 * _bell(distances, usual) + 0.1 * _bell(distances, rare)


# Arrays over the grid have the axes ceiling, level and slope. Before any value is seen, a student
# is taken to be a little too sure of itself, and about right where it says "even odds".
_PRIOR = np.einsum(
    "c,sl,s->cls",
    [0.55, 0.25, 0.13, 0.07],
    _bell(_LEVELS - _CENTRE * _SLOPES[:, None], 2.5),
    _bell(np.log(_SLOPES / 0.7), 0.8),
)
_LEVEL_STRAYS = _straying(_LEVELS, 0.6, 3.0)
_SLOPE_STRAYS = _straying(np.log(_SLOPES), 0.3, 1.5)
_ODDS = _LEVELS[:, None, None] + _SLOPES[:, None] * (np.array(KNOTS) - _CENTRE)
_CHANCES = _CEILINGS[:, None, None, None] / (1 + np.exp(-_ODDS)).clip(min=1 + 1e-9)
_LOG_RIGHT, _LOG_WRONG = np.log(_CHANCES), np.log1p(-_CHANCES)


def calibrate(values: Sequence[Judged], labelled_rows: int, measured_rows: int) -> Calibration:
    stated = _curves([value for value in values if not value.is_empty])
    empty = _curves([value for value in values if value.is_empty])
    return Calibration(stated, empty, labelled_rows, measured_rows)


def cross_fitted(values: Sequence[Judged]) -> Iterator[tuple[Judged, Calibration]]:
    """Each value with a calibration that knows nothing of its row, to measure calibration by."""
    rows = sorted({value.row for value in values})
    for fold in range(min(_FOLDS, len(rows))):
        held = set(rows[fold::_FOLDS])
        others = [value for value in values if value.row not in held]
        calibration = calibrate(others, len(rows), len(rows))
        yield from ((value, calibration) for value in values if value.row in held)


def _curves(values: Sequence[Judged]) -> Curves:
    fields: dict[str, list[Judged]] = defaultdict(list)
    for value in values:
        fields[value.field].append(value)
    fits = {name: _likelihood(own) for name, own in sorted(fields.items())}
    # What each field says of the shared level and slope, as a logarithm.
    says = {name: np.log(_LEVEL_STRAYS @ fit @ _SLOPE_STRAYS.T) for name, fit in fits.items()}
    shared = sum(says.values(), np.log(_PRIOR))
    return Curves(
        {
            name: _curve(_around(shared - says[name]) * fit, fields[name])
            for name, fit in fits.items()
        },
        other=_curve(_around(shared), []),
    )


def _likelihood(values: Sequence[Judged]) -> Floats:
    counts = np.zeros((2, len(KNOTS)))
    for value in values:
        counts[int(value.is_right), round(position(value.own))] += 1
    return _weights(_LOG_WRONG @ counts[0] + _LOG_RIGHT @ counts[1])


def _around(shared: Floats) -> Floats:
    """What to expect of a field before its own values are seen."""
    return _LEVEL_STRAYS.T @ _weights(shared) @ _SLOPE_STRAYS


def _weights(logarithms: Floats) -> Floats:
    return np.asarray(np.exp((logarithms - logarithms.max()).clip(min=-300)))  # never quite 0


def _curve(weights: Floats, values: Sequence[Judged]) -> Curve:
    chances = np.tensordot(weights / weights.sum(), _CHANCES, 3)
    return Curve(chances.round(4).tolist(), sorted(value.own for value in values))
