"""95% intervals. Rows are drawn again whole, since the values of one row err together."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from structgen.evaluation.scoring import Score

_DRAWS = 2000
_TAILS = (0.025, 0.975)
_Z = NormalDist().inv_cdf(_TAILS[1])


def f1_interval(rows: Sequence[Score]) -> tuple[float, float]:
    """No narrower than Wilson's, since a bootstrap of five right values finds only right ones."""
    total = sum(rows, Score())
    low, high = _wilson(total.f1, (total.answered + total.expected) / 2)
    drawn_low, drawn_high = np.quantile(_drawn_f1(rows), _TAILS).tolist()
    return min(low, drawn_low), max(high, drawn_high)


def is_surely_better(these: Sequence[Score], those: Sequence[Score]) -> bool:
    """Whether the gain in F1 on the same rows is more than chance would give."""
    pairs = zip(these, those, strict=True)
    # Even if one wins every row in which they differ, five such rows can be luck.
    differing = sum(this != that for this, that in pairs)
    gains = _drawn_f1(these) - _drawn_f1(those)
    return 0.5**differing < _TAILS[0] and bool(np.quantile(gains, _TAILS[0]) > 0)


def _drawn_f1(rows: Sequence[Score]) -> NDArray[np.float64]:
    """The same draws each time, so that figures repeat and two models' rows stay paired."""
    times = np.random.default_rng(0).multinomial(len(rows), [1 / len(rows)] * len(rows), _DRAWS)
    right, total = (times @ [(row.right, row.answered + row.expected) for row in rows]).T
    return np.where(total > 0, 2 * right / total.clip(min=1), 1.0)


def _wilson(share: float, count: float) -> tuple[float, float]:
    middle = (count * share + _Z**2 / 2) / (count + _Z**2)
    half = _Z * math.sqrt(count * share * (1 - share) + _Z**2 / 4) / (count + _Z**2)
    return max(middle - half, 0.0), min(middle + half, 1.0)
