"""The engine around a loaded ExLlamaV2 model."""

from __future__ import annotations

import secrets
from collections import abc
from concurrent.futures import Future

from exllamav2.generator.dynamic import PAGED_PAGE_SIZE

from structgen.engines.decoding.context_budget import fit
from structgen.engines.decoding.sequence import Sequence
from structgen.engines.decoding.worker import Worker
from structgen.engines.features import ALL_FEATURES
from structgen.engines.hosted.exllamav2.jobs import Entry, Jobs
from structgen.engines.local import LocalEngine
from structgen.engines.models.tokenizer import Tokenizer
from structgen.engines.request import Completion, Request
from structgen.errors import OptionError


class ExLlamaV2Engine(LocalEngine):
    kind = "exllamav2"

    def __init__(self, name: str, jobs: Jobs, tokenizer: Tokenizer, context_length: int) -> None:
        super().__init__(name, tokenizer)
        self.context_length = context_length
        self.batch_size = jobs.batch_size
        # The generator would wait for ever for a pair of prompts that its cache cannot hold.
        half = jobs.cache_size // PAGED_PAGE_SIZE // 2 * PAGED_PAGE_SIZE
        self._guided_context = min(context_length, half)
        can_guide = jobs.batch_size > 1 and half > 0
        self.features = ALL_FEATURES if can_guide else ALL_FEATURES - {"guidance"}
        self._jobs = jobs
        self._worker = Worker(jobs)

    def check(self, requests: abc.Sequence[Request]) -> None:
        guided = any(request.negative_prompt is not None for request in requests)
        if guided and "guidance" not in self.features:
            fix = "Load the model with a larger batch_size and cache_size"
            raise OptionError(
                "The exllamav2 engine does not support guidance here: it has no room for two "
                f"prompts at once. {fix if self._jobs.paged else 'Install flash-attn'}, or leave "
                "out negative_prompt."
            )
        super().check(requests)

    def _start(self, requests: abc.Sequence[Request]) -> list[Future[Completion]]:
        entries = [self._entry(request) for request in requests]
        self._worker.submit(entries)
        return [entry.sequence.future for entry in entries]

    def close(self) -> None:
        self._worker.stop()
        self._jobs.close()

    def _entry(self, request: Request) -> Entry:
        context, limit = self.context_length, "max_seq_len"
        if request.cfg_scale != 1 and self._guided_context < context:
            context, limit = self._guided_context, "cache_size (guidance has half of cache_size)"
        prompt, negative, transcript = fit(request, self.tokenizer, context, self.name, limit)
        seed = secrets.randbits(64) if request.sampling.seed is None else request.sampling.seed
        # The generator mixes the two prompts' logits itself, so the sequence knows of only one.
        return Entry(Sequence(request, prompt, transcript, seed=seed), negative, transcript.budget)
