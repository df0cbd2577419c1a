"""Forward passes of a transformers model, on our own attention and cache."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Generic

import torch
from torch import Tensor
from transformers import AttentionInterface, PreTrainedModel

from structgen.engines.backends.torch.attention.layout import Layout
from structgen.engines.backends.torch.attention.step import Step
from structgen.engines.backends.torch.backend import TorchBackend
from structgen.engines.backends.torch.pretrained.long_rope import LongRope
from structgen.engines.backends.torch.transfer import to_device
from structgen.engines.decoding.backend import Extent, Feed, Limits
from structgen.engines.decoding.states import S, States

# What architectures call their cache, in their output and in their arguments.
CACHE_NAMES = ("cache", "past_key_values", "cache_params", "state")
_ATTENTION = "structgen_packed"


def _attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    structgen_step: Step,
    **options: Any,
) -> tuple[Tensor, None]:
    return structgen_step.attend(module, query[0], key[0], value[0], options)[None], None


AttentionInterface.register(_ATTENTION, _attention)


class TransformersBackend(TorchBackend):
    state_bytes = 0  # of the recurrent layers' state for one sequence, once it has made one

    def __init__(self, model: PreTrainedModel, limits: Limits) -> None:
        self._rope = LongRope(model)
        super().__init__(replace(limits, short_length=self._rope.short_length))
        self.model = model
        self._device = model.device


class StatefulBackend(TransformersBackend, Generic[S]):
    """Remembers more of a text than the KV cache holds."""

    def __init__(self, model: PreTrainedModel, limits: Limits, *, in_chunks: bool = True) -> None:
        """Some models take only one token at a time once they have a state: not `in_chunks`."""
        super().__init__(model, limits)
        self._in_chunks = in_chunks
        self.states: States[S] = States()

    def can_resume(self, slot: int) -> bool:
        return slot in self.states

    def release(self, owner: Hashable) -> None:
        self.states.release(owner)

    def evict(self, slots: Extent) -> None:
        super().evict(slots)
        self.states.evict(slots)


class PackedBackend(TransformersBackend):
    """All feeds as one row of tokens, without padding, on the shared KV cache."""

    def __init__(self, model: PreTrainedModel, limits: Limits) -> None:
        super().__init__(model, limits)
        if hasattr(model.config.get_text_config(), "num_attention_heads"):  # Mamba has none
            model.set_attn_implementation(_ATTENTION)

    def forward(self, feeds: list[Feed]) -> Tensor:
        return self._run(Layout(feeds))

    def _run(self, layout: Layout) -> Tensor:
        runs = [(each.is_long, len(each.tokens) - each.cached) for each in layout.feeds]
        with self._rope.for_rows(runs):
            output = self.model(
                input_ids=to_device([layout.tokens], self._device),
                position_ids=to_device([layout.positions], self._device),
                # One row at least: not every kernel takes an empty matrix.
                logits_to_keep=to_device(layout.decision_rows or [0], self._device),
                use_cache=False,
                structgen_step=Step(layout, self._store),
            )
        logits: Tensor = output.logits[0, : len(layout.decision_rows)]
        return logits
