"""What engines share whose model, and so whose tokenizer, is in this process."""

from __future__ import annotations

from collections.abc import Sequence

from structgen.engines.engine import Engine
from structgen.engines.models.tokenizer import Tokenizer
from structgen.engines.request import Prompt
from structgen.filters import Filter
from structgen.filters.constraints.constraint import minimum_tokens


class LocalEngine(Engine):
    def __init__(self, name: str, tokenizer: Tokenizer) -> None:
        self.name = name
        self.tokenizer = tokenizer
        self.control_tokens = tokenizer.control_tokens

    def count_tokens(self, prompt: Prompt) -> int:
        return len(self.tokenizer.encode(prompt))

    def minimum_tokens(self, filters: Sequence[Filter]) -> int:
        return minimum_tokens(filters, self.tokenizer.vocabulary)
