"""Pick a token from one row of logits on the host. Also the reference for device samplers."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from structgen.engines.backend import CANDIDATES, Choice, Decision
from structgen.engines.sampling import Sampling


def choose(logits: NDArray[np.floating], decision: Decision) -> Choice:
    scores = np.nan_to_num(logits.astype(np.float64), nan=-1e30, posinf=1e30, neginf=-1e30)
    probabilities = _softmax(scores)
    if decision.mask is None:
        allowed = np.arange(len(scores))
    else:
        bits = np.unpackbits(decision.mask.view(np.uint8), count=len(scores), bitorder="little")
        allowed = np.flatnonzero(bits)

    ranked = allowed[np.argsort(-scores[allowed], kind="stable")]
    if decision.sampling.greedy:
        token = int(ranked[0])
    else:
        token = _sample(ranked, scores[ranked], decision.sampling, decision.uniform)
    best = ranked[:CANDIDATES]
    return Choice(
        token,
        float(probabilities[token]),
        float(probabilities[allowed].sum()),
        list(zip(best.tolist(), probabilities[best].tolist(), strict=True)),
    )


def _sample(
    ranked: NDArray[np.intp], scores: NDArray[np.float64], sampling: Sampling, uniform: float
) -> int:
    weights = _softmax((scores - scores[0])[: sampling.top_k or None] / sampling.temperature)
    kept = int((np.cumsum(weights) - weights < sampling.top_p).sum())
    # Drawing in token order keeps the pick steady when rounding swaps two similar ranks.
    order = np.argsort(ranked[:kept])
    total = np.cumsum(weights[order])
    return int(ranked[order[np.searchsorted(total, uniform * total[-1], side="right")]])


def _softmax(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    weights: NDArray[np.float64] = np.exp(scores - scores.max())
    return weights / float(weights.sum())
