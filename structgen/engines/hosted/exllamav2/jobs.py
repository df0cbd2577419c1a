"""Sequences as jobs of ExLlamaV2's dynamic generator.

A job reserves cache pages for its whole budget, takes one token a pass and cannot go back. So a
sequence is run as a series of short jobs, each of which finds the pages of the one before.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from exllamav2.generator import ExLlamaV2DynamicGenerator, ExLlamaV2DynamicJob, ExLlamaV2Sampler

from structgen.engines.backends.torch.memory import is_out_of_memory
from structgen.engines.decoding.scheduler import as_structgen_error
from structgen.engines.decoding.sequence import Sequence
from structgen.engines.hosted.exllamav2.filter import Pieces, SequenceFilter

STRETCH = 128  # the most tokens that one job generates
_RESTART_PASSES = 2  # the rough cost of starting a job, in passes of one sequence


@dataclass(eq=False)
class Entry:
    sequence: Sequence
    negative: list[int] | None
    budget: int
    suspect: bool = False  # it was in a step that failed, and now runs alone

    @property
    def known(self) -> int:
        """How many tokens a job can take as its prompt: no logits are needed inside them."""
        return len(self.sequence.reusable()) + 1


class _Running(NamedTuple):
    job: Any
    filter: SequenceFilter


class Jobs:
    """Stepped by a `Worker`."""

    def __init__(self, model: Any, cache: Any, size: int, *, batch_size: int, paged: bool) -> None:
        self.batch_size = batch_size
        self.paged = paged
        self.cache_size: int = cache.max_seq_len
        self._model = model
        self._cache = cache
        self._pieces = Pieces(size)
        self._waiting: deque[Entry] = deque()
        self._running: dict[Entry, _Running] = {}
        self._generator: Any = self._new_generator()

    @property
    def idle(self) -> bool:
        return not (self._waiting or self._running)

    def add(self, entry: Entry) -> None:
        self._waiting.append(entry)

    def step(self) -> None:
        self._generator = self._generator or self._new_generator()
        try:
            self._admit()
            if self._running:
                self._generator.iterate()
            self._review()
        except Exception as error:
            self._recover(error)

    def abandon(self, error: BaseException) -> None:
        for entry in (*self._running, *self._waiting):
            entry.sequence.fail(error)
        self.forget()

    def forget(self) -> None:
        self._drop_generator()
        self._running.clear()
        self._waiting.clear()

    def close(self) -> None:
        self.forget()
        if self._model is not None:
            self._model.unload()
            self._model = self._cache = None
            torch.cuda.empty_cache()

    def _new_generator(self) -> Any:
        return ExLlamaV2DynamicGenerator(
            self._model,
            self._cache,
            self._pieces,
            max_batch_size=self.batch_size,
            max_q_size=1,
            paged=self.paged,
        )

    def _drop_generator(self) -> None:
        generator, self._generator = self._generator, None
        if generator is not None:
            generator.sampling_pool.shutdown()
            generator.filter_pool.shutdown()

    def _admit(self) -> None:
        while self._waiting and len(self._running) < self.batch_size:
            if self._running and any(e.suspect for e in (self._waiting[0], *self._running)):
                return
            entry = self._waiting.popleft()
            if not entry.sequence.future.done():
                self._enqueue(entry)

    def _enqueue(self, entry: Entry) -> None:
        sequence = entry.sequence
        tokens = sequence.tokens[: entry.known]
        output = tokens[sequence.prompt_length :]
        prompts = [tokens] if entry.negative is None else [tokens, entry.negative + output]
        scale = None if entry.negative is None else sequence.request.cfg_scale
        steering = SequenceFilter(self._model, self._pieces, sequence, len(tokens))
        job = ExLlamaV2DynamicJob(
            input_ids=[torch.tensor([prompt]) for prompt in prompts],
            max_new_tokens=min(STRETCH, entry.budget - len(output)),
            gen_settings=ExLlamaV2Sampler.Settings.greedy(cfg_scale=scale),
            filters=[steering],
        )
        self._running[entry] = _Running(job, steering)
        self._generator.enqueue(job)

    def _review(self) -> None:
        """Cancel finished jobs. Restart those whose sequence has gone back, or jumped far ahead."""
        worthwhile = _RESTART_PASSES * len(self._running)
        for entry, (job, steering) in list(self._running.items()):
            done = entry.sequence.future.done()
            left = steering.retired or job.is_finished
            if done or left or entry.known - steering.length > worthwhile:
                steering.retired = True
                self._generator.cancel(job)
                if done:
                    del self._running[entry]
                else:
                    self._enqueue(entry)
                    # It goes first, so that no other job is given its pages meanwhile.
                    pending = self._generator.pending_jobs
                    pending.insert(0, pending.pop())

    def _recover(self, error: Exception) -> None:
        """A half-done step spoils the page table. Start anew, and let only the culprit fail."""
        entries, active = list(self._running), self._generator.active_jobs
        suspects = [entry for entry in entries if self._running[entry].job in active] or entries
        self._drop_generator()
        self._running.clear()
        for entry in suspects:
            entry.suspect = True
        if len(suspects) == 1:
            cause = MemoryError() if is_out_of_memory(error) else error
            suspects[0].sequence.fail(as_structgen_error(cause))
        self._waiting.extendleft(reversed(entries))
