"""Phi's rotary embedding has two sets of frequencies: for short texts, and for long ones.

transformers picks one for a whole call, by its largest position. Here each sequence has its own.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from structgen.engines.backends.torch.pretrained.overriding import overriding
from structgen.engines.backends.torch.transfer import to_device


class LongRope:
    def __init__(self, model: PreTrainedModel) -> None:
        rope = getattr(model.config.get_text_config(), "rope_parameters", None) or {}
        has_two = rope.get("rope_type") == "longrope"
        self.short_length: int | None = (
            rope["original_max_position_embeddings"] if has_two else None
        )
        self._modules = [
            each for each in model.modules() if type(each).__name__.endswith("RotaryEmbedding")
        ]

    def for_rows(self, runs: Sequence[tuple[bool, int]]) -> AbstractContextManager[None]:
        """For each sequence of a call: whether it is long, and how many rows it has."""

        def run(
            module: nn.Module, forward: Callable[..., Any], x: Tensor, position_ids: Tensor
        ) -> tuple[Tensor, ...]:
            assert self.short_length is not None
            short = forward(x, position_ids.clamp(max=self.short_length - 1))
            beyond = position_ids.new_full((1, 1), self.short_length)
            long = forward(x, torch.cat([position_ids, beyond], 1))
            are_long = [is_long for is_long, count in runs for _ in range(count)]
            rows = to_device(are_long, x.device, torch.bool)[:, None]
            return tuple(a[:, :-1].where(rows, b) for a, b in zip(long, short, strict=True))

        return overriding(self._modules if any(is_long for is_long, _ in runs) else (), run)
