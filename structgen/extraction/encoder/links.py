"""The head that puts spans together as the items of a list."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from structgen.extraction.encoder.form import Form
from structgen.extraction.encoder.passage import Indexes, Passage

_WIDTH = 128
_GAPS = np.array([1, 2, 3, 4, 6, 9, 14, 22, 40, 80])  # words; where each bucket begins
_MOST_LINES = 3
_DISTANCES = 2 * len(_GAPS) + 1 + 2 * _MOST_LINES + 1
_TABLE_GAIN = 10.0


class Pairs(NamedTuple):
    states: Tensor
    scores: Tensor  # by slot: how well the second span, in that slot, belongs with the first


class Links(nn.Module):
    def __init__(self, form: Form, width: int) -> None:
        super().__init__()
        self.parts = nn.Linear(width, 5 * _WIDTH)
        self.distance_states = nn.Parameter(torch.zeros(_DISTANCES, _WIDTH))
        self.distance_scores = nn.Parameter(torch.zeros(_DISTANCES, len(form.slots)))
        self.scores = nn.Linear(_WIDTH, len(form.slots))
        self.constants = nn.ModuleList(
            nn.Linear(_WIDTH, 1 + len(slot.constants)) for slot in form.slots
        )

    def forward(self, words: Tensor, passage: Passage, these: Indexes, those: Indexes) -> Pairs:
        """`these` and `those` have a span in each column, and are paired column by column.

        `words` have been through `parts`.
        """
        one, one_gate, other, other_gate, between = words.chunk(5, -1)
        is_after = those[0] > these[0]
        low, high = np.where(is_after, these[1], those[1]), np.where(is_after, those[0], these[0])
        gap = np.maximum(high - low, 0)
        lines = (passage.lines[those[0]] - passage.lines[these[0]]).clip(-_MOST_LINES, _MOST_LINES)
        bucket = np.where(is_after, 1, -1) * _GAPS.searchsorted(gap, "right")
        distances = torch.as_tensor(
            np.stack([bucket + len(_GAPS), 2 * len(_GAPS) + 1 + _MOST_LINES + lines])
        )
        a, b = torch.as_tensor(these), torch.as_tensor(those)
        so_far = between.cumsum(0)
        inner = so_far[torch.as_tensor(np.maximum(high - 1, low))] - so_far[torch.as_tensor(low)]
        states = functional.gelu(
            one[a].mean(0)
            + other[b].mean(0)
            + one_gate[a].mean(0) * other_gate[b].mean(0)
            + inner / words.new_tensor(np.maximum(gap - 1, 1))[:, None]
            + _TABLE_GAIN * self.distance_states[distances].sum(0)
        )
        # Until the labels say otherwise, what is near and on the same line belongs together.
        prior = words.new_tensor(2.0 - 0.3 * abs(bucket) - 2.0 * abs(lines))[:, None]
        scores = self.scores(states) + _TABLE_GAIN * self.distance_scores[distances].sum(0) + prior
        return Pairs(states, scores)

    def constant_scores(self, states: Tensor, slot: int) -> Tensor:
        """For each item: the scores of nothing, and of each of the slot's constants."""
        scores: Tensor = self.constants[slot](states)
        return scores


def crossed(these: Indexes, those: Indexes) -> tuple[Indexes, Indexes]:
    """Each of `these` with each of `those`."""
    return these.repeat(those.shape[1], 1), np.tile(those, these.shape[1])
