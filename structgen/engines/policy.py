"""The seam through which a caller steers decoding, without the engine knowing its reasons.

At any token a policy may open a *fork*: the sequence goes on with one token and remembers another.
The engine keeps the odds of the branch that it took, and asks after each token whether to stay on
it. If not, it rolls back its cache and filters, and takes the other token.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from structgen.filters.masks import Mask
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.partial import Partial

CANDIDATES = 16  # how many of the likeliest allowed tokens a `Pick` lists


@dataclass(frozen=True, slots=True)
class Pick:
    """The sampler's token. Probabilities are the model's own, before mask and sampling."""

    token: int
    probability: float
    allowed: float  # of all allowed tokens together
    candidates: list[tuple[int, float]]  # the likeliest allowed tokens, best first
    row: NDArray[np.float32] | None = None  # every token's log-probability, if it was asked for


class Output(Protocol):
    """What a sequence has written so far. Its length counts tokens."""

    vocabulary: Vocabulary

    def __len__(self) -> int: ...

    def json_before(self, index: int) -> Partial:
        """The text of the first `index` tokens, scanned as JSON."""


class Move(NamedTuple):
    token: int
    alternative: int | None = None  # opens a fork, with this token as its other branch
    odds: float = 1.0  # of `token` against `alternative`
    is_free: bool = False  # the token's probability does not count against a fork that is open


@dataclass
class Fork:
    index: int  # in the output, of the first token of either branch
    alternative: int
    odds: float  # of the branch taken, as far as it is written, against the alternative


class Policy(ABC):
    """It keeps no state of a sequence, and is called on the engine's thread.

    A request with a policy gets `Completion.scores`.
    """

    @abstractmethod
    def choose(self, output: Output, pick: Pick, *, in_fork: bool) -> Move:
        """The next token. Only greedy sequences ask; a sampled token is taken as it is."""

    @abstractmethod
    def stays(self, output: Output, fork: Fork, seen: int) -> bool | None:
        """Whether the branch taken has won, or None if it is too early to say.

        The tokens after the first `seen` are new since the last call.
        """

    @abstractmethod
    def score(self, output: Output, token: int, pick: Pick) -> float:
        """The probability to record for `token`, which is about to be written."""

    @abstractmethod
    def scores_forced(self, output: Output) -> bool:
        """Whether the last token, which the filters forced, is worth a score."""

    @abstractmethod
    def equivalents(self, output: Output, index: int, token: int) -> Mask:
        """The tokens whose probabilities add up to the score of a forced `token` at `index`."""
