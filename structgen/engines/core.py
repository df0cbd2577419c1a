"""What each engine implements: requests in, completions out. `Engine` builds users' calls on it."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from types import MappingProxyType

from structgen.engines.features import Feature, check_supported
from structgen.engines.request import Completion, Prompt, Request
from structgen.filters import Filter


class EngineCore(ABC):
    name: str
    kind: str  # as `load` calls it
    features: frozenset[Feature]
    context_length: int
    knows_context = True  # False: `context_length` is only the least that is likely
    most_tokens = sys.maxsize  # for an answer, where the caller has set no budget
    batch_size: int
    control_tokens: Mapping[str, int] = MappingProxyType({})  # the id of each, by its text

    def submit(self, requests: Sequence[Request]) -> list[Future[Completion]]:
        """Start all the requests, or raise and start none. Cancelling a future frees its place."""
        self.check(requests)
        return self._start(requests)

    def check(self, requests: Sequence[Request]) -> None:
        """Refuse what this engine does not support."""
        for request in requests:
            check_supported(request, self.features, self.kind)

    @abstractmethod
    def _start(self, requests: Sequence[Request]) -> list[Future[Completion]]:
        """Do the work of `submit`. The requests have been checked against `features`."""

    @abstractmethod
    def count_tokens(self, prompt: Prompt) -> int:
        """How much of the context `prompt` takes."""

    @abstractmethod
    def minimum_tokens(self, filters: Sequence[Filter]) -> int:
        """The smallest budget in which `filters` can be satisfied."""

    @abstractmethod
    def close(self) -> None:
        """Stop for good. Unfinished requests fail."""
