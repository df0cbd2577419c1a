"""Masks and sampling on the model's device, with one transfer back to the host."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from structgen.engines.backends.torch.native.library import kernels_for
from structgen.engines.backends.torch.transfer import to_device
from structgen.engines.decoding.backend import Decision, Masks, not_numbers
from structgen.engines.policy import CANDIDATES, Pick
from structgen.filters.masks import all_of

_FLOOR = -1e30  # an allowed token always beats a masked one, even if the model gives it -inf
_FEW = 256  # up to this many allowed tokens are gathered, which beats masking a whole row
_TINY = 1e-20  # anything smaller may be 0 as a float32


def choose_all(logits: Tensor, decisions: list[Decision], masks: Masks) -> list[Pick]:
    """Answer each decision from its row of `logits`."""
    device = logits.device
    totals = _log_totals(logits)
    penalised = _penalised(logits, decisions) if any(d.seen for d in decisions) else None
    words = _stacked(masks, logits.shape[1])
    is_narrow, padded = _few_allowed(words)
    narrow, wide = np.flatnonzero(is_narrow).tolist(), np.flatnonzero(~is_narrow).tolist()

    def scores(rows: Tensor, ids: Tensor | None = None) -> Tensor:
        """Log-probabilities: for whole rows, or for a row of `ids` each."""
        some = logits[rows] if ids is None else logits[rows[:, None], ids]
        return (some - totals[rows, None]).clamp_min_(_FLOOR)

    tables = []
    if narrow:
        rows, ids = to_device(narrow, device), to_device(padded, device)
        allowed = scores(rows, ids).masked_fill_(ids < 0, -torch.inf)
        moved = None if penalised is None else penalised[rows[:, None], ids]
        tables.append(_table(allowed, moved, ids, [decisions[row] for row in narrow]))
    if wide:
        rows = to_device(wide, device)
        allowed = scores(rows).masked_fill_(_hidden(words[wide], logits), -torch.inf)
        moved = None if penalised is None else penalised[rows]
        tables.append(_table(allowed, moved, None, [decisions[row] for row in wide]))
    rows, ids = to_device(narrow + wide, device), _watched(decisions, narrow + wide, device)
    watched = scores(rows, ids).exp_().masked_fill_(ids < 0, 0.0).sum(1, keepdim=True)
    columns = [totals[rows, None], watched, torch.cat(tables)]
    table = torch.cat(columns, dim=1).cpu().numpy()[np.argsort(narrow + wide)]
    if not np.isfinite(table[:, 0]).all():
        raise not_numbers(str(logits.dtype).removeprefix("torch."))
    table = table[:, 1:]

    counts = np.isfinite(table[:, -CANDIDATES:]).sum(1).tolist()
    best = table[:, 4:-CANDIDATES].astype(np.int64).tolist()
    probabilities = np.exp(table[:, -CANDIDATES:]).tolist()
    picks = [
        Pick(int(token), probability, mass, list(zip(some[:count], shares, strict=False)), wish)
        for (wish, token, probability, mass), some, shares, count in zip(
            table[:, :4].tolist(), best, probabilities, counts, strict=True
        )
    ]
    if whole := [row for row, decision in enumerate(decisions) if decision.whole]:
        for row, logs in zip(whole, scores(to_device(whole, device)).cpu().numpy(), strict=True):
            picks[row] = replace(picks[row], row=logs)
    return picks


def _log_totals(logits: Tensor) -> Tensor:
    """The log of the sum of each row's exponentials, in float32."""
    library = kernels_for(logits.dtype, logits.shape[1]) if logits.is_cpu else None
    if library is None:  # logsumexp would round a lone row differently
        return logits.amax(-1) - logits.log_softmax(-1, dtype=torch.float32).amax(-1)
    logits, totals = logits.contiguous(), torch.empty(len(logits), dtype=torch.float32)
    library.log_totals(totals.data_ptr(), logits.data_ptr(), *logits.shape)
    return totals


def _watched(decisions: list[Decision], rows: list[int], device: torch.device) -> Tensor:
    """The watched tokens of each row's decision, padded with -1."""
    lists = [decisions[row].watched for row in rows]
    width = max(1, *map(len, lists))
    return to_device([[*each, *[-1] * (width - len(each))] for each in lists], device)


def _penalised(logits: Tensor, decisions: list[Decision]) -> Tensor:
    places = [(row, token) for row, each in enumerate(decisions) for token in each.seen]
    rows, tokens = to_device(places, logits.device).T
    penalties = [decision.sampling.repetition_penalty for decision in decisions]
    penalty = to_device(penalties, logits.device, torch.float32)[rows]
    scores = logits.to(torch.float32, copy=True)
    seen = scores[rows, tokens]
    scores[rows, tokens] = torch.where(seen < 0, seen * penalty, seen / penalty)
    return scores.clamp_(_FLOOR, -_FLOOR)


def _stacked(masks: Masks, size: int) -> NDArray[np.int32]:
    everything = all_of(size)
    return np.stack([everything if mask is None else mask[: len(everything)] for mask in masks])


def _few_allowed(words: NDArray[np.int32]) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Which rows allow few tokens, and for each of those its tokens, padded with -1."""
    used = words != 0
    used[used.sum(1, dtype=np.int32) > _FEW] = False
    rows, columns = np.divmod(np.flatnonzero(used), words.shape[1])
    bits = np.unpackbits(words[rows, columns].view(np.uint8), bitorder="little").view(np.bool_)
    word, bit = np.divmod(np.flatnonzero(bits), 32)
    rows, tokens = rows[word], columns[word] * 32 + bit
    counts = np.bincount(rows, minlength=len(words))
    is_narrow = (counts > 0) & (counts <= _FEW)
    places, kept = np.arange(len(rows)) - (counts.cumsum() - counts)[rows], is_narrow[rows]
    padded = np.full((len(words), _FEW), -1)
    padded[rows[kept], places[kept]] = tokens[kept]
    return is_narrow, padded[is_narrow]


def _table(
    allowed: Tensor, penalised: Tensor | None, ids: Tensor | None, decisions: list[Decision]
) -> Tensor:
    """One row for each decision, so that a single array goes back to the host.

    It holds the token, its probability, the probability of all allowed tokens, the candidates, and
    their log-probabilities. Token ids are exact in float32.
    """
    penalised = allowed if penalised is None else penalised.where(allowed > -torch.inf, allowed)
    best, places = allowed.topk(CANDIDATES)
    # Rows without a penalty keep the best token of `topk`, so batch-mates cannot change a tie.
    picked = places[:, :1].clone()
    if moved := [row for row, each in enumerate(decisions) if each.seen]:
        rows = to_device(moved, allowed.device)
        picked[rows, 0] = penalised[rows].argmax(-1)
    if sampled := [row for row, each in enumerate(decisions) if not each.sampling.greedy]:
        rows = to_device(sampled, allowed.device)
        picked[rows, 0] = _sample(penalised[rows], [decisions[row] for row in sampled])
    mass = best[:, :1].exp() / allowed.softmax(-1).gather(1, places[:, :1])
    probability = allowed.gather(1, picked).exp()
    if ids is not None:
        picked, places = ids.gather(1, picked), ids.gather(1, places)
    return torch.cat([picked, probability, mass, places, best], dim=1)


def _hidden(words: NDArray[np.int32], logits: Tensor) -> Tensor:
    packed = to_device(words.view(np.uint8), logits.device, torch.uint8)
    bits = 1 << torch.arange(8, dtype=torch.uint8, device=logits.device)
    return (packed[..., None] & bits).flatten(1)[:, : logits.shape[1]] == 0


def _sample(scores: Tensor, decisions: list[Decision]) -> Tensor:
    size = scores.shape[1]
    settings = [
        (max(s.temperature, _TINY), s.top_k or size, max(s.top_p, _TINY), s.top_a, s.min_p, chance)
        for s, chance in ((decision.sampling, decision.uniform) for decision in decisions)
    ]
    columns = to_device(settings, scores.device, torch.float32).T[..., None]
    temperature, top_k, top_p, top_a, min_p, uniform = columns
    scores = (scores - scores.amax(-1, keepdim=True)) / temperature

    if any(d.sampling.top_k or d.sampling.top_p < 1 for d in decisions):
        ranked, order = scores.sort(dim=-1, descending=True, stable=True)
        beyond_k = torch.arange(size, device=scores.device) >= top_k
        shares = ranked.masked_fill(beyond_k, -torch.inf).softmax(-1)
        dropped = beyond_k | ((shares.cumsum(-1) - shares >= top_p) & (top_p < 1))
        scores = scores.masked_fill(dropped.scatter(1, order, dropped), -torch.inf)

    weights = scores.exp()  # the best has 1
    least = torch.maximum(min_p, top_a / weights.sum(-1, keepdim=True))
    weights = weights.masked_fill(weights < least, 0.0)
    # A parallel sum can rise by rounding at a token of weight 0, which must never be drawn.
    total = weights.cumsum(-1).masked_fill(weights == 0, -1.0)
    reached: Tensor = total > uniform * total.amax(-1, keepdim=True)
    return reached.to(torch.uint8).argmax(-1)
