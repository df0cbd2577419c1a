"""Masks and sampling on the model's device, with one transfer back to the host."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from structgen.engines.backend import CANDIDATES, Choice, Decision
from structgen.engines.torch.transfer import to_device

_FLOOR = -1e30  # an allowed token always beats a masked one, even if the model gives it -inf


def choose_all(logits: Tensor, decisions: list[Decision]) -> list[Choice]:
    """Answer each decision from its row of `logits`."""
    device = logits.device
    scores = logits.float().nan_to_num(_FLOOR, -_FLOOR, _FLOOR).log_softmax(-1)
    allowed = _apply_masks(scores, decisions)
    best, best_tokens = allowed.topk(min(CANDIDATES, scores.shape[1]))

    given = to_device([-1 if each.given is None else each.given for each in decisions], device)
    tokens = torch.where(given < 0, best_tokens[:, 0], given)
    sampled = [i for i, each in enumerate(decisions) if not each.sampling.greedy]
    if sampled:
        rows = to_device(sampled, device)
        tokens[rows] = _sample(allowed[rows], [decisions[i] for i in sampled])

    tokens = tokens[:, None]
    # Token ids are exact in float32, so one array carries everything home.
    columns = (tokens, scores.gather(1, tokens).exp(), allowed.exp().sum(1, keepdim=True))
    table = torch.cat([*columns, best_tokens, best], dim=1).cpu().numpy()

    width = best.shape[1]
    counts = np.isfinite(table[:, -width:]).sum(1).tolist()
    ids = table[:, 3:-width].astype(np.int64).tolist()
    probabilities = np.exp(table[:, -width:]).tolist()
    return [
        Choice(int(token), probability, mass, list(zip(some[:count], shares, strict=False)))
        for (token, probability, mass), some, shares, count in zip(
            table[:, :3].tolist(), ids, probabilities, counts, strict=True
        )
    ]


def _apply_masks(scores: Tensor, decisions: list[Decision]) -> Tensor:
    if all(decision.mask is None for decision in decisions):
        return scores
    size = scores.shape[1]
    words = np.full((len(decisions), -(-size // 32)), -1, dtype=np.int32)
    for row, decision in zip(words, decisions, strict=True):
        if decision.mask is not None:
            row[:] = decision.mask[: len(row)]
    packed = to_device(words.view(np.uint8), scores.device, torch.uint8)
    bits = 1 << torch.arange(8, dtype=torch.uint8, device=scores.device)
    hidden = (packed[..., None] & bits).flatten(1)[:, :size] == 0
    return scores.masked_fill(hidden, -torch.inf)


def _sample(scores: Tensor, decisions: list[Decision]) -> Tensor:
    size = scores.shape[1]
    settings = [
        (max(d.sampling.temperature, 1e-20), d.sampling.top_k or size, d.sampling.top_p, d.uniform)
        for d in decisions
    ]
    columns = to_device(settings, scores.device, torch.float32).T[..., None]
    temperature, top_k, top_p, uniform = columns
    scores = (scores - scores.amax(-1, keepdim=True)) / temperature

    if any(d.sampling.top_k or d.sampling.top_p < 1 for d in decisions):
        ranked, order = scores.sort(dim=-1, descending=True, stable=True)
        beyond_k = torch.arange(size, device=scores.device) >= top_k
        shares = ranked.masked_fill(beyond_k, -torch.inf).softmax(-1)
        dropped = beyond_k | ((shares.cumsum(-1) - shares >= top_p) & (top_p < 1))
        scores = scores.masked_fill(dropped.scatter(1, order, dropped), -torch.inf)

    weights = scores.exp()
    # A parallel sum can rise by rounding at a token of weight 0, which must never be drawn.
    total = weights.cumsum(-1).masked_fill(weights == 0, -1.0)
    reached: Tensor = total > uniform * total.amax(-1, keepdim=True)
    return reached.to(torch.uint8).argmax(-1)
