"""For each document, the examples that are nearest to it in meaning."""

from __future__ import annotations

import numpy as np

from structgen.engines import Engine
from structgen.engines.sentences import Vectors, sentence_vectors
from structgen.extraction.examples import Example, example_costs, room_for_examples, warn

_MOST_TOKENS = 2048  # fewer than for a fixed set, because they are read anew for each document


class NearestExamples:
    def __init__(
        self, examples: list[Example], count: int, engine: Engine, vectors: Vectors | None = None
    ) -> None:
        """`vectors` are those of the examples' texts, if they are known already."""
        room = min(_MOST_TOKENS, room_for_examples(engine))
        costs = example_costs(examples, engine, room)
        usable = [index for index, cost in enumerate(costs) if cost <= room]
        if too_long := len(examples) - len(usable):
            warn(
                f"{too_long} of the {len(examples)} examples are never shown, because each is "
                f"longer than the {room:,} tokens that the nearest ones share. Use excerpts."
            )
        self.examples = [examples[index] for index in usable]
        self._count = count
        self._costs = [costs[index] for index in usable]
        texts = [example.text for example in self.examples]
        self._vectors = sentence_vectors(texts) if vectors is None else vectors[usable]
        self.most_tokens = min(room, sum(sorted(self._costs)[-count:]))
        self.usual_tokens = min(self.most_tokens, count * sum(self._costs) // len(usable))

    def to(self, text: str) -> list[Example]:
        """Those of the nearest that fit. The very nearest is last, where a model heeds it most."""
        (vector,) = sentence_vectors([text])
        nearness = np.einsum("ij,j->i", self._vectors, vector)  # `@` would start BLAS's threads
        chosen, room = [], self.most_tokens
        for index in np.argsort(-nearness, kind="stable")[: self._count]:
            if self._costs[index] <= room:
                chosen.append(self.examples[index])
                room -= self._costs[index]
        return chosen[::-1]
