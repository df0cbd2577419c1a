"""For models that cannot be packed: one sequence at a time, on the model's own cache."""

from __future__ import annotations

import copy
import inspect
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from structgen.engines.backends.torch.pretrained.backends import CACHE_NAMES, StatefulBackend
from structgen.engines.backends.torch.transfer import to_device
from structgen.engines.decoding.backend import Feed, Limits


class PlainBackend(StatefulBackend[dict[str, Any]]):
    def __init__(self, model: PreTrainedModel, limits: Limits, *, in_chunks: bool = True) -> None:
        super().__init__(model, limits, in_chunks=in_chunks)
        self._trims_logits = "logits_to_keep" in inspect.signature(model.forward).parameters

    def forward(self, feeds: list[Feed]) -> Tensor:
        rows = [row for feed in feeds for row in self._rows(feed)]
        return torch.stack(rows) if rows else torch.empty(0)

    def _rows(self, feed: Feed) -> list[Tensor]:
        states = self.states
        is_kept = states.is_needed_again(feed)
        # A pass that failed may have used it up.
        cache = (copy.deepcopy(states.before(feed)) if is_kept else states.take_before(feed)) or {}
        wanted = [decision.index for decision in feed.decisions]
        rows: list[Tensor] = []
        start = feed.cached if cache else 0
        while start < len(feed.tokens):
            end = len(feed.tokens) if self._in_chunks or not cache else start + 1
            here = [index - end for index in wanted if start <= index < end]
            with self._rope.for_rows([(feed.is_long, end - start)]):
                output = self.model(
                    input_ids=to_device([feed.tokens[start if cache else 0 : end]], self._device),
                    use_cache=True,
                    **cache,
                    **({"logits_to_keep": -min(here, default=-1)} if self._trims_logits else {}),
                )
            cache = {name: output[name] for name in [n for n in CACHE_NAMES if n in output][:1]}
            rows += (output.logits[0, index] for index in here)
            start = end
        states.advance(feed, cache)
        return rows
