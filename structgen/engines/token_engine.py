"""An engine made of a back end that runs forward passes, under structgen's own scheduler."""

from __future__ import annotations

from collections import abc
from concurrent.futures import Future

from structgen.engines.backend import Backend
from structgen.engines.drafts import Drafter, Habits
from structgen.engines.engine import Engine
from structgen.engines.request import Completion, Prompt, Request
from structgen.engines.scheduler import Counters, Scheduler
from structgen.engines.sequence import Sequence
from structgen.engines.tokenizer import Tokenizer
from structgen.engines.transcript import Transcript
from structgen.engines.worker import Worker
from structgen.errors import BudgetError, ContextError, OptionError
from structgen.filters import Filter, SchemaFilter
from structgen.filters.constraint import minimum_tokens


class TokenEngine(Engine):
    def __init__(
        self, name: str, backend: Backend, tokenizer: Tokenizer, *, drafts: bool = True
    ) -> None:
        limits = backend.limits
        self.name = name
        self.backend = backend
        self.tokenizer = tokenizer
        self.context_length = min(limits.context_length, limits.cache_slots)
        self.batch_size = limits.batch_size
        self._habits = Habits(tokenizer.vocabulary) if drafts and limits.packed else None
        self._scheduler = Scheduler(backend)
        self._worker = Worker(self._scheduler)

    @property
    def counters(self) -> Counters:
        return self._scheduler.counters

    def submit(self, requests: abc.Sequence[Request]) -> list[Future[Completion]]:
        sequences = [self._sequence(request) for request in requests]
        self._worker.submit(sequences)
        return [sequence.future for sequence in sequences]

    def count_tokens(self, prompt: Prompt) -> int:
        return len(self.tokenizer.encode(prompt))

    def minimum_tokens(self, filters: abc.Sequence[Filter]) -> int:
        return minimum_tokens(filters, self.tokenizer.vocabulary)

    def close(self) -> None:
        self._worker.stop()

    def _sequence(self, request: Request) -> Sequence:
        size = self.tokenizer.vocabulary.size
        if unknown := [token for token in request.stop_tokens if not 0 <= token < size]:
            raise OptionError(
                f"stop_conditions holds {unknown[0]}, which is no token of {self.name}. Use ids "
                f"from 0 to {size - 1}, or text."
            )
        prompt = self.tokenizer.encode(request.prompt, request.add_bos)
        room = self.context_length - len(prompt)
        if room < 1:
            raise self._too_long(len(prompt))
        try:
            budget = min(room, request.max_tokens)
            transcript = Transcript(request, self.tokenizer.vocabulary, budget)
        except BudgetError:
            if room < request.max_tokens:
                raise self._too_long(len(prompt)) from None
            raise

        drafter = None
        if self._habits is not None:
            shapes = [f.schema.shape for f in request.filters if isinstance(f, SchemaFilter)]
            drafter = Drafter(self._habits, request.text, shapes[0] if shapes else None)
        seam = 0
        if request.shared_messages and not isinstance(request.prompt, str):
            shared = self.tokenizer.shared_length(request.prompt, request.shared_messages)
            seam = min(shared, len(prompt) - 1) if self.backend.limits.packed else 0
        return Sequence(request, prompt, transcript, drafter, seam)

    def _too_long(self, length: int) -> ContextError:
        return ContextError(
            f"The prompt has {length:,} tokens, which leaves no room for an answer in the "
            f"{self.context_length:,}-token context of {self.name}. Shorten or split the text, "
            "or use a model with a longer context."
        )
