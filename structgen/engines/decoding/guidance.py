"""Classifier-free guidance: a negative prompt is fed the same output, and steers it away.

The two prompts are two *halves*, and the scheduler runs each as a sequence of its own. They need
not share a pass: whichever has its log-probabilities first waits for the other.
"""

from __future__ import annotations

import sys
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from structgen.engines.decoding.backend import Decision, Feed, Masks
from structgen.engines.decoding.host_sampler import choose
from structgen.engines.decoding.sequence import Sequence
from structgen.engines.decoding.transcript import Transcript
from structgen.engines.policy import Pick
from structgen.engines.request import Request


class GuidedSequence(Sequence):
    def __init__(
        self,
        request: Request,
        prompt: list[int],
        negative: list[int],
        transcript: Transcript,
        seam: int,
        seed: int,
    ) -> None:
        super().__init__(request, prompt, transcript, seam=seam, seed=seed)
        self.partner = NegativeHalf(self, negative)
        self._rows: dict[BatchMember, NDArray[np.float32]] = {}

    def plan(self, end: int, cached: int, saving: float) -> tuple[list[int], list[Decision]]:
        return _plan(self, end)

    def masks(self, feed: Feed) -> Masks:
        return [None] * len(feed.decisions)

    def accept(self, feed: Feed, picks: list[Pick]) -> int:
        return self.accept_half(self, feed, picks)

    def accept_half(self, half: BatchMember, feed: Feed, picks: list[Pick]) -> int:
        # A half that was recomputed may answer for a token that has been decided meanwhile.
        if picks and len(feed.tokens) == half.length and not self.future.done():
            assert picks[0].row is not None
            self._rows[half] = picks[0].row
        if len(self._rows) == 2:
            scale = self.request.cfg_scale
            scores = scale * self._rows.pop(self) + (1 - scale) * self._rows.pop(self.partner)
            self._take(choose(scores, self._decision(self.tokens), self._transcript.mask()))
            self._report()
        return len(feed.tokens)


class NegativeHalf:
    seam = 0
    settled = sys.maxsize

    def __init__(self, partner: GuidedSequence, prompt: list[int]) -> None:
        self.partner = partner
        self.request = partner.request
        self.future = partner.future
        self.fail = partner.fail
        self.prompt_length = len(prompt)
        self._prompt = prompt

    @property
    def tokens(self) -> list[int]:
        return self._prompt + self.partner.tokens[self.partner.prompt_length :]

    @property
    def length(self) -> int:
        return self.prompt_length + len(self.partner.tokens) - self.partner.prompt_length

    def reusable(self) -> list[int]:
        return self.tokens[:-1]

    def page_size(self, cached: int) -> int:
        return self.partner.output_room(cached - self.prompt_length)

    def plan(self, end: int, cached: int, saving: float) -> tuple[list[int], list[Decision]]:
        return _plan(self, end)

    def masks(self, feed: Feed) -> Masks:
        return [None] * len(feed.decisions)

    def accept(self, feed: Feed, picks: list[Pick]) -> int:
        return self.partner.accept_half(self, feed, picks)


BatchMember: TypeAlias = Sequence | NegativeHalf  # what the scheduler gives a place to


def partner_of(member: BatchMember) -> BatchMember | None:
    return member.partner if isinstance(member, GuidedSequence | NegativeHalf) else None


def _plan(half: BatchMember, end: int) -> tuple[list[int], list[Decision]]:
    """It asks for the whole row of logits, as the token is chosen once both halves have one."""
    tokens = half.tokens[:end]
    return tokens, [Decision(len(tokens) - 1, whole=True)] if end >= half.length else []
