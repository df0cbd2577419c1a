"""Packed steps for models in which some layers are recurrent or convolutional.

All other layers see the step as one row of tokens. Only such a *mixer* gets the sequences apart,
each with its own state; those that bring equally many tokens go through it together.
"""

from __future__ import annotations

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn
from transformers import DynamicCache, PreTrainedModel

from structgen.engines.backends.torch.attention.layout import Layout
from structgen.engines.backends.torch.pretrained.backends import (
    CACHE_NAMES,
    PackedBackend,
    StatefulBackend,
)
from structgen.engines.backends.torch.pretrained.overriding import overriding
from structgen.engines.backends.torch.transfer import to_device
from structgen.engines.decoding.backend import Feed, Limits, Masks
from structgen.engines.policy import Pick

_CHUNK = 64

# By layer: its convolution's last inputs, and its recurrent state if it has one.
State: TypeAlias = dict[int, tuple[Tensor, Tensor | None]]


def mixers_of(model: PreTrainedModel) -> dict[nn.Module, str]:
    """Each with its name for the cache. All known kinds begin with a short convolution."""
    return {
        module: name
        for module in model.modules()
        if hasattr(module, "layer_idx") and any(isinstance(c, nn.Conv1d) for c in module.children())
        for name in CACHE_NAMES
        if name in inspect.signature(module.forward).parameters
    }


class _Group:
    """Sequences with equally many new tokens, which all have a state or all begin."""

    def __init__(
        self, model: PreTrainedModel, members: list[tuple[range, State, State]], in_chunks: bool
    ) -> None:
        rows, self._before, self._after = zip(*members, strict=True)
        self.rows = [row for each in rows for row in each]
        places = to_device([list(each) for each in rows], model.device)
        self._chunks = places.split(1, 1) if self._before[0] and not in_chunks else (places,)
        self._cache = DynamicCache(config=model.config.get_text_config())

    def mix(self, mixer: Any, forward: Callable[..., Any], name: str, row: Tensor) -> Tensor:
        cache, layer = self._cache, mixer.layer_idx
        if self._before[0]:
            inputs, recurrent = zip(*(state[layer] for state in self._before), strict=True)
            cache.update_conv_state(torch.stack(inputs), layer)
            if recurrent[0] is not None:
                cache.update_recurrent_state(torch.stack(recurrent), layer)
        with _scanning(mixer, self._chunks[0].shape[1], row) as options:
            options[name] = cache
            mixed = [forward(row[chunk.to(row.device)], **options) for chunk in self._chunks]
        last, carried = cache.get_conv_state(layer), cache.get_recurrent_state(layer, state_idx=0)
        assert last is not None
        for index, state in enumerate(self._after):
            # Copies, since a view would keep the whole group's tensor alive.
            state[layer] = last[index].clone(), None if carried is None else carried[index].clone()
        return torch.cat(mixed, 1).flatten(0, 1)


class HybridBackend(StatefulBackend[State], PackedBackend):
    def __init__(self, model: PreTrainedModel, limits: Limits, *, in_chunks: bool = True) -> None:
        super().__init__(model, limits, in_chunks=in_chunks)
        self._mixers = mixers_of(model)
        self._computed: list[tuple[Feed, State]] = []

    def sample(self, masks: Masks) -> list[Pick]:
        picks = super().sample(masks)
        for feed, state in self._computed:  # only now, as a pass that fails is fed again
            self.states.advance(feed, state)
            self.state_bytes = self.state_bytes or _size(state)
        self._computed = []
        return picks

    def _run(self, layout: Layout) -> Tensor:
        self._computed = [(feed, {}) for feed in layout.feeds]
        alike = defaultdict(list)
        for block, (feed, after) in zip(layout.own, self._computed, strict=True):
            rows, before = range(block.first, block.last), self.states.before(feed)
            assert before or not feed.cached
            alike[len(rows), before is None].append((rows, before or {}, after))
        groups = [_Group(self.model, members, self._in_chunks) for members in alike.values()]
        rows_in_turn = [row for group in groups for row in group.rows]
        order = to_device(rows_in_turn, self._device).argsort()
        with overriding(self._mixers, partial(self._mix, groups, order)):
            return super()._run(layout)

    def _mix(
        self,
        groups: list[_Group],
        order: Tensor,
        mixer: Any,
        forward: Callable[..., Any],
        hidden_states: Tensor,
        *unused: object,
        **options: object,
    ) -> Tensor:
        name, row = self._mixers[mixer], hidden_states[0]
        mixed = torch.cat([group.mix(mixer, forward, name, row) for group in groups])
        return mixed[order.to(row.device)][None]


@contextmanager
def _scanning(mixer: Any, length: int, row: Tensor) -> Iterator[dict[str, Any]]:
    """On a CPU, transformers pads a few tokens to a chunk of 64 or 256, and computes all of that.

    Mamba 2 has the size as an attribute, and a delta net takes it among the options.
    """
    usual = getattr(mixer, "chunk_size", None)
    size = min(length, _CHUNK)
    if not row.is_cpu or usual is None:
        yield {"chunk_size": size} if row.is_cpu and "DeltaNet" in type(mixer).__name__ else {}
        return
    mixer.chunk_size = size
    try:
        yield {}
    finally:
        mixer.chunk_size = usual


def _size(state: State) -> int:
    return sum(each.nbytes for pair in state.values() for each in pair if each is not None)
