"""Rows as the tokens that an engine will be fed and must write, and the order of their batches."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import NamedTuple

from structgen.engines.decoding.transcript import Transcript
from structgen.engines.models.tokenizer import Tokenizer
from structgen.engines.request import Request
from structgen.extraction.examples import Example
from structgen.extraction.generative.adapted import TUNED_PROMPT
from structgen.extraction.generative.weighing import Weighing
from structgen.extraction.settings import Settings

_BATCH_TOKENS, _BATCH_ROWS = 512, 8  # small, because few labels gain more from more steps
_JITTER = 0.15  # of a length, so that batches differ from one round to the next


class Tokens(NamedTuple):
    ids: list[int]
    targets: list[int]  # the places of those that the model chooses, or that make a confidence


class Sample:
    def __init__(self, row: Example, settings: Settings, tokenizer: Tokenizer, most: int) -> None:
        """Of the prompt and the answer together, the first `most` tokens are learnt."""
        self._row = row
        self._settings = settings
        self._vocabulary = tokenizer.vocabulary
        self._prompt = tokenizer.encode(TUNED_PROMPT.ask(row.text))
        self._most = most
        length = len(self._prompt) + len(self._vocabulary.encode(row.answer.encode()))
        self.length, self.is_cut = min(length, most), length > most  # within a few tokens
        self._tokens: Tokens | None = None

    @property
    def tokens(self) -> Tokens:
        """Made at the first use, since a short plan over many rows needs only some of them."""
        if self._tokens is None:
            ids, targets = list(self._prompt), []
            for token, counts in self._written()[: self._most - len(ids)]:
                targets += [len(ids)] * counts
                ids.append(token)
            self._tokens = Tokens(ids, targets or [len(ids) - 1])
        return self._tokens

    def _written(self) -> list[tuple[int, bool]]:
        """The answer goes through the filters, as they split forced text in a way of their own."""
        text, vocabulary = self._row.text, self._vocabulary
        rest = self._row.answer.encode()
        filters, policy = self._settings.filters(text, tidy=True), Weighing(None)
        request = Request(text, filters, prefer_eos=True, policy=policy)
        transcript = Transcript(request, vocabulary, budget=1 << 30)
        written, natural = [], vocabulary.encode(rest)
        while rest and transcript.ending() is None:
            if not (run := transcript.advance_forced()):
                run = [(natural[0], True)]
                transcript.advance(natural[0])
            ids = [token for token, _ in run]
            if not rest.startswith(piece := vocabulary.decode(ids)):
                break
            written += run
            rest = rest[len(piece) :]
            natural = natural[len(ids) :] if natural[: len(ids)] == ids else vocabulary.encode(rest)
        # Something is left only if the filters stopped early, as they do at what looks like a loop.
        written += [(token, True) for token in natural]
        return written if transcript.ending() else [*written, (vocabulary.eos[0], True)]


def batches(samples: Sequence[Sample], chance: random.Random) -> list[list[Sample]]:
    """One round through `samples`. Those of a batch are about as long, so little is padded."""
    found: list[list[Sample]] = []
    for sample in sorted(samples, key=lambda s: s.length * chance.uniform(1, 1 + _JITTER)):
        if found and len(found[-1]) < _BATCH_ROWS and size([*found[-1], sample]) <= _BATCH_TOKENS:
            found[-1].append(sample)
        else:
            found.append([sample])
    chance.shuffle(found)
    return found


def size(batch: Sequence[Sample]) -> int:
    """In tokens, with the padding."""
    return len(batch) * max(sample.length for sample in batch)
