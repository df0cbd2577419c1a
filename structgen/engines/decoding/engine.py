"""An engine made of a back end that runs forward passes, under structgen's own scheduler."""

from __future__ import annotations

import random
from collections import abc
from concurrent.futures import Future

from structgen.engines.decoding.backend import Backend
from structgen.engines.decoding.context_budget import fit
from structgen.engines.decoding.drafts import Drafter, Habits
from structgen.engines.decoding.guidance import GuidedSequence
from structgen.engines.decoding.scheduler import Counters, Scheduler
from structgen.engines.decoding.sequence import Sequence
from structgen.engines.decoding.worker import Worker
from structgen.engines.features import ALL_FEATURES
from structgen.engines.local import LocalEngine
from structgen.engines.models.tokenizer import Tokenizer, common_length
from structgen.engines.request import Completion, Message, Request
from structgen.filters import SchemaFilter


class TokenEngine(LocalEngine):
    features = ALL_FEATURES

    def __init__(
        self,
        name: str,
        backend: Backend,
        tokenizer: Tokenizer,
        *,
        kind: str = "torch",
        drafts: bool = True,
        seed: int | None = None,
    ) -> None:
        """`seed` is for the requests that sample without one: each takes the next of a series."""
        limits = backend.limits
        super().__init__(name, tokenizer)
        self.kind = kind
        self._seeds = random.SystemRandom() if seed is None else random.Random(seed)
        self.backend = backend
        self.context_length = min(limits.context_length, limits.cache_slots)
        self.batch_size = limits.batch_size
        self.drafts = drafts and not limits.has_states
        self._habits = Habits(tokenizer.vocabulary) if self.drafts else None
        self._scheduler = Scheduler(backend)
        self._worker = Worker(self._scheduler)

    @property
    def counters(self) -> Counters:
        return self._scheduler.counters

    def _start(self, requests: abc.Sequence[Request]) -> list[Future[Completion]]:
        sequences = [self._sequence(request) for request in requests]
        self._worker.submit(sequences)
        return [sequence.future for sequence in sequences]

    def close(self) -> None:
        self._worker.stop()
        self.backend.close()

    def _sequence(self, request: Request) -> Sequence:
        if (seed := request.sampling.seed) is None:
            seed = self._seeds.getrandbits(64)
        prompt, negative, transcript = fit(
            request, self.tokenizer, self.context_length, self.name, self.backend.context_option
        )
        seam = 0
        if request.shared_messages and not isinstance(request.prompt, str):
            shared = self.tokenizer.shared_length(request.prompt, request.shared_messages)
            seam = min(shared, len(prompt) - 1)
        if negative is not None:
            return GuidedSequence(request, prompt, negative, transcript, seam, seed)
        drafter = None
        if self._habits is not None:
            shapes = [f.schema.shape for f in request.filters if isinstance(f, SchemaFilter)]
            drafter = Drafter(self._habits, request.text, shapes[0] if shapes else None)
        sequence = Sequence(request, prompt, transcript, drafter, seam, seed)
        if self.backend.limits.has_states and not (seam or isinstance(request.prompt, str)):
            sequence.page_ends = self._turning_points(request.prompt, prompt)
        return sequence

    def _turning_points(self, chat: abc.Sequence[Message], prompt: list[int]) -> list[int]:
        """Where other chats part from this one: after its system message, and at its next turn."""
        reply, more = Message(role="assistant", content="A"), Message(role="user", content="A")
        others = [[*chat, reply, more]] if chat[-1]["role"] == "user" else []
        if chat[0]["role"] == "system":
            others.insert(0, [chat[0], more])
        # Less one, as a last line break can merge with what follows it.
        return [common_length(prompt, self.tokenizer.encode(other)) - 1 for other in others]
