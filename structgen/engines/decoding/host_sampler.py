"""Pick a token from one row of logits on the host. Also the reference for the device sampler."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from structgen.engines.decoding.backend import Decision, not_numbers
from structgen.engines.policy import CANDIDATES, Pick
from structgen.engines.sampling import Sampling
from structgen.filters.masks import Mask


def choose(logits: NDArray[np.floating], decision: Decision, mask: Mask | None) -> Pick:
    if not np.isfinite(logits.max()):
        raise not_numbers()
    scores = np.maximum(logits, -1e30, dtype=np.float32)
    logs = scores - scores.max()
    probabilities = np.exp(logs)
    total = probabilities.sum(dtype=np.float64)
    if decision.whole:
        return Pick(0, 0.0, 1.0, [], row=logs - np.float32(np.log(total)))
    if mask is None:
        allowed = np.arange(len(scores))
    else:
        bits = np.unpackbits(mask.view(np.uint8), count=len(scores), bitorder="little")
        allowed = np.flatnonzero(bits.view(np.bool_))

    best = allowed[_largest(scores[allowed], CANDIDATES)]
    sampling = decision.sampling
    if decision.seen:
        seen, penalty = scores[decision.seen], sampling.repetition_penalty
        scores[decision.seen] = np.where(seen < 0, seen * penalty, seen / penalty)
    if sampling.greedy:
        token = int(allowed[scores[allowed].argmax()])
    else:
        token = int(
            allowed[_sample(scores[allowed].astype(np.float64), sampling, decision.uniform)]
        )
    return Pick(
        token,
        float(probabilities[token] / total),
        float(probabilities[allowed].sum(dtype=np.float64) / total),
        list(zip(best.tolist(), (probabilities[best] / total).tolist(), strict=True)),
        float(probabilities[list(decision.watched)].sum() / total),
    )


def _largest(scores: NDArray[np.floating], count: int) -> NDArray[np.intp]:
    """The places of the `count` largest, best first; of equal ones, the earliest."""
    places = np.arange(len(scores))
    if count < len(scores):
        places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def _sample(scores: NDArray[np.float64], sampling: Sampling, uniform: float) -> int:
    scores = (scores - scores.max()) / max(sampling.temperature, 1e-20)
    weights = np.exp(scores)  # the best has 1
    if sampling.top_k or sampling.top_p < 1:
        ranked = _largest(scores, sampling.top_k or len(scores))
        shares = weights[ranked] / weights[ranked].sum()
        kept = ranked[np.cumsum(shares) - shares < sampling.top_p]
        weights = np.bincount(kept, weights[kept], len(weights)).astype(np.float64)
    weights[weights < max(sampling.min_p, sampling.top_a / weights.sum())] = 0
    # Drawing in token order keeps the pick steady when rounding swaps two similar ranks.
    total = np.cumsum(weights)
    return int(np.searchsorted(total, uniform * total[-1], side="right"))
