"""Classifier-free guidance: a second prompt that is fed the same output, and has a say in it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from structgen.engines.decoding.backend import Decision, Feed, Pick

if TYPE_CHECKING:
    from structgen.engines.decoding.sequence import Sequence

Row = NDArray[np.float32]


class Shadow:
    """The negative prompt's half. The scheduler treats it as a sequence of its own.

    The halves need not share a pass: whichever has its log-probabilities first waits for the other.
    """

    seam = 0

    def __init__(self, leader: Sequence, prompt: list[int], decide: Callable[[Row], None]) -> None:
        self.partner = leader
        self.request = leader.request
        self.future = leader.future
        self.fail = leader.fail
        self.prompt_length = len(prompt)
        self._prompt = prompt
        self._decide = decide
        self._rows: dict[bool, Row] = {}  # by whether it is the positive prompt's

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
        tokens = self.tokens[:end]
        return tokens, [Decision(len(tokens) - 1, whole=True)] if end >= self.length else []

    def accept(self, feed: Feed, choices: list[Pick]) -> int:
        self.offer(feed, choices, positive=False)
        return len(feed.tokens)

    def offer(self, feed: Feed, choices: list[Pick], *, positive: bool) -> None:
        half = self.partner if positive else self
        # A half that was recomputed may answer for a token that has been decided meanwhile.
        if not choices or len(feed.tokens) != half.length or self.future.done():
            return
        assert choices[0].row is not None
        self._rows[positive] = choices[0].row
        if len(self._rows) == 2:
            scale = self.request.cfg_scale
            self._decide(scale * self._rows.pop(True) + (1 - scale) * self._rows.pop(False))
