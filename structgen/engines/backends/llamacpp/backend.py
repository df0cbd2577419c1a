"""Forward passes on a llama.cpp context."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from structgen.engines.backends.llamacpp.lanes import Lanes
from structgen.engines.backends.llamacpp.library import free_with, library, take_error
from structgen.engines.backends.llamacpp.model import Model
from structgen.engines.backends.llamacpp.state_lanes import StateLanes
from structgen.engines.decoding.backend import Backend, Extent, Feed, Limits, Masks
from structgen.engines.decoding.host_sampler import choose
from structgen.engines.policy import Pick
from structgen.errors import ModelError

_NO_SLOT, _NO_MEMORY = 1, -2


class _Row(NamedTuple):
    token: int
    position: int
    lane: int
    decides: bool


class LlamaCppBackend(Backend):
    def __init__(self, model: Model, settings: Any, limits: Limits) -> None:
        self.limits = limits
        if limits.cache_slots < limits.context_length:
            self.context_option = "cache_capacity"
        elif limits.context_length < model.trained_context:
            self.context_option = "n_ctx"
        self._model = model
        self._llama = llama = library()
        self._context = llama.llama_init_from_model(model.handle, settings)
        if not self._context:
            raise ModelError(
                f"llama.cpp could not set up its cache: {take_error()}. Lower n_ctx, "
                "cache_capacity or n_gpu_layers."
            )
        self._batch = llama.llama_batch_init(limits.step_tokens, 0, 1)
        self._free = free_with(self, _free, model, self._context, self._batch)
        self._memory = llama.llama_get_memory(self._context)
        self._lanes = (StateLanes if limits.has_states else Lanes)(self, settings.n_seq_max)
        # What `launch` leaves for `sample`.
        self._feeds: list[Feed] = []
        self._rows: list[_Row] = []  # of the last decode
        self._earlier: list[NDArray[np.float32]] = []  # the logits of the decodes before it

    def launch(self, feeds: list[Feed]) -> None:
        rows: list[_Row] = []
        for feed in feeds:
            lane, held = self._lanes.prepare(feed)
            deciding = {decision.index for decision in feed.decisions}
            places = range(held, len(feed.tokens))
            rows += (_Row(feed.tokens[at], at, lane, at in deciding) for at in places)
        self._feeds, self._rows, self._earlier = feeds, [], []
        with self._undoing():
            # One pass, unless a sequence has to be computed again.
            for start in range(0, len(rows), self.limits.step_tokens):
                self._earlier += [logits.copy() for logits in self._logits()]
                self._decode(rows[start : start + self.limits.step_tokens])

    def sample(self, masks: Masks) -> list[Pick]:
        decisions = [decision for feed in self._feeds for decision in feed.decisions]
        with self._undoing():
            all_logits = [*self._earlier, *self._logits()]
            picks = list(starmap(choose, zip(all_logits, decisions, masks, strict=True)))
        for feed in self._feeds:
            self._lanes.written(feed)
        self._feeds, self._earlier = [], []
        return picks

    def can_resume(self, slot: int) -> bool:
        return self._lanes.can_resume(slot)

    def release(self, owner: Hashable) -> None:
        self._lanes.release(owner)

    def evict(self, slots: Extent) -> None:
        self._lanes.evict(slots)

    def close(self) -> None:
        self._lanes = Lanes(self, 0)
        self._free()

    def share(self, source: int, target: int, length: int) -> None:
        self._llama.llama_memory_seq_cp(self._memory, source, target, 0, length)

    def cut(self, lane: int, length: int) -> None:
        self._llama.llama_memory_seq_rm(self._memory, lane, length, -1)

    def _decode(self, rows: list[_Row]) -> None:
        batch = self._batch
        batch.n_tokens = len(rows)
        for index, row in enumerate(rows):
            batch.token[index], batch.pos[index] = row.token, row.position
            batch.n_seq_id[index], batch.seq_id[index][0] = 1, row.lane
            batch.logits[index] = row.decides
        code = self._llama.llama_decode(self._context, batch)
        if code in (_NO_SLOT, _NO_MEMORY):
            raise MemoryError(take_error())
        if code:
            raise ModelError(f"llama.cpp failed in a pass: {take_error()}. Load the model again.")
        self._rows = rows

    def _logits(self) -> Iterator[NDArray[np.float32]]:
        """Waits for the last decode. The next one overwrites these arrays."""
        for index, row in enumerate(self._rows):
            if row.decides:
                logits = self._llama.llama_get_logits_ith(self._context, index)
                yield np.ctypeslib.as_array(logits, (self._model.vocabulary_size,))

    @contextmanager
    def _undoing(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            for feed in self._feeds:
                self._lanes.undo(feed)
            raise


def _free(model: Model, context: Any, batch: Any) -> None:
    """Takes the model, which must outlive its context."""
    library().llama_free(context)
    library().llama_batch_free(batch)
