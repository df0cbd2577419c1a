"""What all torch back ends share: logits in, picks out, and sizes that suit the device."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from structgen.engines.backends.machine import trim_heap
from structgen.engines.backends.torch.attention.store import KeyValueStore
from structgen.engines.backends.torch.memory import free_bytes, is_out_of_memory
from structgen.engines.backends.torch.sampler import choose_all
from structgen.engines.decoding.backend import Backend, Extent, Feed, Limits, Masks
from structgen.engines.policy import Pick

_CACHE_SHARE = 0.5  # of the memory that is free once the weights are loaded
_SLOTS_PER_SEQUENCE = 2048
_STATES_PER_SEQUENCE = 4  # at a fork, at its end, and the two that a step makes
_TRIM_TOKENS = 500
# Sequences in flight, tokens in a pass, and a pass's fixed cost in tokens.
# The last figure is the host's cost of a guess, in tokens; CUDA's is from benchmarks/replay.py.
_STEPS = {
    "cpu": (32, 512, 16.0, 0.4),
    "mps": (32, 1024, 100.0, 0.0),
    "cuda": (256, 8192, 1000.0, 24.0),
}


class TorchBackend(Backend):
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._store = KeyValueStore(limits.cache_slots)
        self._untrimmed = 0
        self._launched: tuple[list[Feed], Tensor] | None = None

    @torch.inference_mode()
    def launch(self, feeds: list[Feed]) -> None:
        with _memory_errors():
            self._launched = feeds, self.forward(feeds)

    @torch.inference_mode()
    def sample(self, masks: Masks) -> list[Pick]:
        assert self._launched is not None
        (feeds, rows), self._launched = self._launched, None
        decisions = [decision for feed in feeds for decision in feed.decisions]
        with _memory_errors():
            picks = choose_all(self.logits(rows, feeds, masks), decisions, masks) if masks else []
        # Steps of ever new sizes leave freed memory all over the heap.
        self._untrimmed += sum(len(feed.tokens) - feed.cached for feed in feeds)
        if rows.is_cpu and self._untrimmed > _TRIM_TOKENS:
            self._untrimmed = 0
            trim_heap()
        return picks

    def evict(self, slots: Extent) -> None:
        self._store.free(slots)

    @abstractmethod
    def forward(self, feeds: list[Feed]) -> Tensor:
        """The part of a pass that needs no masks. It gives one row for each decision, in order."""

    def logits(self, rows: Tensor, feeds: list[Feed], masks: Masks) -> Tensor:
        """The rest of the pass, for a back end whose `forward` stops short of the logits."""
        return rows


@contextmanager
def _memory_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_out_of_memory(error):
            raise MemoryError from error
        raise


def choose_limits(
    devices: list[torch.device],
    context: int,
    token_bytes: int,
    batch_size: int | None,
    state_bytes: int = 0,
) -> Limits:
    """`token_bytes` is what one token takes of the cache, on all of the model's devices.

    `state_bytes` is what recurrent layers keep of one text.
    """
    sequences, step_tokens, overhead, guess = _STEPS[devices[0].type]
    # Layers keep their cache on their own device, so the fullest card sets the size.
    room = _CACHE_SHARE * min(map(free_bytes, devices)) * len(devices)
    if state_bytes:
        room /= 2
        sequences = max(1, min(sequences, int(room / (_STATES_PER_SEQUENCE * state_bytes))))
    batch_size = batch_size or sequences
    wanted = context + batch_size * _SLOTS_PER_SEQUENCE
    return Limits(
        context_length=context,
        cache_slots=max(1, min(int(room / token_bytes), wanted)),
        batch_size=batch_size,
        step_tokens=step_tokens,
        overhead_tokens=overhead,
        guess_tokens=guess,
        has_states=bool(state_bytes),
    )
