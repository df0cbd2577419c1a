"""A sequence's filters, sampling and closing, as one `ExLlamaV2Filter`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from exllamav2.generator.filters import ExLlamaV2Filter
from torch import Tensor

from structgen.engines.decoding.backend import Feed, Masks
from structgen.engines.decoding.host_sampler import choose
from structgen.engines.decoding.scheduler import as_structgen_error
from structgen.engines.decoding.sequence import Sequence
from structgen.errors import ModelError


class Pieces:
    """All that the generator asks of a tokenizer. Its text is not used, so there is none."""

    def __init__(self, size: int) -> None:
        self._pieces = [""] * size

    def get_vocab_size(self) -> int:
        return len(self._pieces)

    def get_id_to_piece_list(self, include_special_tokens: bool = False) -> list[str]:
        return self._pieces


class SequenceFilter(ExLlamaV2Filter):  # type: ignore[misc]
    """Steers one job, which starts with the first `length` tokens of `sequence`.

    Only a filter sees the logits before they are masked, so it makes the whole decision and lets
    one token through. It never raises, as that would abort the step of every job.
    """

    def __init__(self, model: object, pieces: Pieces, sequence: Sequence, length: int) -> None:
        super().__init__(model, pieces)
        self.length = length
        self.retired = False  # the generator still calls the filter of a job that has ended
        self._sequence = sequence
        self._size = pieces.get_vocab_size()
        self._feed: Feed | None = None
        self._masks: Masks = ()
        self._token = 0

    def begin(self, prefix_str: str) -> None:
        """Nothing to do, because the sequence keeps the state."""

    def use_background_worker(self) -> bool:
        return True  # the mask is computed while the GPU runs the pass

    def can_mask_logits(self) -> bool:
        return True

    def prepare_logit_mask(self) -> bool:
        self._feed = None
        if not self._is_over():
            with self._failing_alone():
                sequence, cached = self._sequence, self.length - 1
                tokens, decisions = sequence.plan(self.length, cached, saving=0.0)
                feed = Feed(sequence.request, sequence.prompt_length, tokens, cached, decisions, ())
                self._masks, self._feed = sequence.masks(feed), feed
        return True

    def mask_logits(self, logits: Tensor) -> Tensor:
        self._token = 0  # any will do for a job that is about to be cancelled
        if self._feed is not None:
            with self._failing_alone():
                self._decide(self._feed, logits)
        masked = torch.full_like(logits, -torch.inf)
        masked[self._token] = 0.0
        return masked

    def feed(self, token: Tensor) -> None:
        self.length += 1
        if int(token) != self._token and not self._is_over():
            self._sequence.fail(
                ModelError("ExLlamaV2 sampled a token that was masked. Reinstall its extension.")
            )

    def _decide(self, feed: Feed, logits: Tensor) -> None:
        row = logits[: self._size].numpy()
        picks = [choose(row, *each) for each in zip(feed.decisions, self._masks, strict=True)]
        right = self._sequence.accept(feed, picks)
        if right < self.length:  # it went back on an earlier token, which no job can do
            self.retired = True
        elif not self._is_over():
            self._token = self._sequence.tokens[self.length]

    def _is_over(self) -> bool:
        return self.retired or self._sequence.future.done()

    @contextmanager
    def _failing_alone(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._sequence.fail(as_structgen_error(error))
