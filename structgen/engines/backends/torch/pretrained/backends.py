"""Forward passes of a transformers model: packed, or one sequence at a time."""

from __future__ import annotations

import inspect
from collections.abc import Hashable
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, PreTrainedModel

from structgen.engines.backends.torch.attention.layout import Layout
from structgen.engines.backends.torch.attention.step import Step
from structgen.engines.backends.torch.backend import TorchBackend
from structgen.engines.backends.torch.transfer import to_device
from structgen.engines.decoding.backend import Feed, Limits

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


class _Wrapped(TorchBackend):
    def __init__(self, model: PreTrainedModel, limits: Limits) -> None:
        super().__init__(limits)
        self.model = model
        self._device = model.device


class PackedBackend(_Wrapped):
    """All feeds as one row of tokens, without padding, on the shared KV cache."""

    def __init__(self, model: PreTrainedModel, limits: Limits) -> None:
        super().__init__(model, limits)
        model.set_attn_implementation(_ATTENTION)

    def forward(self, feeds: list[Feed]) -> Tensor:
        layout = Layout(feeds)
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


class PlainBackend(_Wrapped):
    """The model's own attention and cache: the first feed at once, then token by token."""

    # What architectures call their cache, in their output and in their arguments.
    _CACHE_NAMES = ("cache", "past_key_values", "cache_params", "state")

    def __init__(self, model: PreTrainedModel, limits: Limits) -> None:
        super().__init__(model, limits)
        self._caches: dict[Hashable, tuple[int, dict[str, Any]]] = {}  # with their lengths
        self._trims_logits = "logits_to_keep" in inspect.signature(model.forward).parameters

    def forward(self, feeds: list[Feed]) -> Tensor:
        rows = [row for feed in feeds for row in self._rows(feed)]
        return torch.stack(rows) if rows else torch.empty(0)

    def release(self, owner: Hashable) -> None:
        self._caches.pop(owner, None)

    def _discard(self, feeds: list[Feed]) -> None:
        for feed in feeds:
            self.release(feed.owner)

    def _rows(self, feed: Feed) -> list[Tensor]:
        wanted = [decision.index for decision in feed.decisions]
        rows: dict[int, Tensor] = {}
        if self._caches.get(feed.owner, (0, {}))[0] != feed.cached:
            self.release(feed.owner)  # such a cache cannot be rolled back
        start, cache = self._caches.get(feed.owner, (0, {}))
        end = start + 1 if start else min(wanted, default=len(feed.tokens) - 1) + 1
        while end <= len(feed.tokens):
            output = self.model(
                input_ids=to_device([feed.tokens[start if cache else 0 : end]], self._device),
                use_cache=True,
                **cache,
                **({"logits_to_keep": 1} if self._trims_logits else {}),
            )
            names = [name for name in self._CACHE_NAMES if name in output][:1]
            cache = {name: output[name] for name in names}
            self._caches[feed.owner] = (end, cache)
            if end - 1 in wanted:
                rows[end - 1] = output.logits[0, -1]
            start, end = end, end + 1
        return [rows[index] for index in wanted]
