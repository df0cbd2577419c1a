"""The seam through which a caller steers decoding, without the engine knowing its reasons.

At any token a policy may open a *fork*: the sequence goes on with one token and remembers another.
The engine keeps the odds of the branch that it took, and asks after each token whether to stay on
it. If not, it rolls back its cache and filters, and takes the other token.

A *detour* also goes back, but when the policy asks for one, and as often.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from structgen.filters.masks import Mask
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.partial import Partial

CANDIDATES = 16  # how many of the likeliest allowed tokens a `Pick` lists


@dataclass(slots=True)
class Pick:
    """The sampler's token. Probabilities are the model's own, before mask and sampling."""

    token: int
    probability: float
    allowed: float  # of all allowed tokens together
    candidates: list[tuple[int, float]]  # the likeliest allowed tokens, best first
    watched: float = 0.0  # of the tokens that the policy watches, allowed or not
    row: NDArray[np.float32] | None = None  # every token's log-probability, if it was asked for


class Output(Protocol):
    """What a sequence has written so far. Its length counts tokens."""

    vocabulary: Vocabulary

    def __len__(self) -> int: ...

    def json_before(self, index: int) -> Partial:
        """The text of the first `index` tokens, scanned as JSON."""

    def probability(self, start: int, end: int) -> float:
        """The product of the scores that the tokens in this range have."""


class Move(NamedTuple):
    token: int
    alternative: int | None = None  # opens a fork, with this token as its other branch
    odds: float = 1.0  # of `token` against `alternative`
    is_free: bool = False  # the token's probability does not count against a fork that is open


class Step(NamedTuple):
    """A token for an earlier decision, with what the sampler had picked there."""

    at: int  # its index in the output
    token: int
    pick: Pick


@dataclass
class Fork:
    index: int  # in the output, of the first token of either branch
    alternative: int
    odds: float  # of the branch taken, as far as it is written, against the alternative


class Policy(ABC):
    """It is called on the engine's thread. One that makes detours serves a single request.

    A request with a policy gets `Completion.scores`.
    """

    def watched(self, vocabulary: Vocabulary) -> Sequence[int]:
        """A few tokens whose probability each `Score` reports, even where they are forbidden."""
        return ()

    @abstractmethod
    def choose(self, output: Output, pick: Pick, *, in_fork: bool) -> Move:
        """The next token. Only greedy sequences ask; a sampled token is taken as it is."""

    @abstractmethod
    def stays(self, output: Output, fork: Fork, seen: int) -> bool | None:
        """Whether the branch taken has won, or None if it is too early to say.

        The tokens after the first `seen` are new since the last call.
        """

    def detour(self, output: Output) -> Sequence[Step]:
        """Decisions to make anew, if any. Asked whenever all that is written has its scores.

        The sequence goes back to the first, and takes them one after another.
        """
        return ()

    @property
    def open_from(self) -> int | None:
        """The first token that a detour may still replace."""
        return None

    @abstractmethod
    def score(self, output: Output, token: int, pick: Pick) -> float:
        """The probability to record for `token`, which is about to be written."""

    @abstractmethod
    def scores_forced(self, output: Output) -> bool:
        """Whether the last token, which the filters forced, is worth a score."""

    @abstractmethod
    def equivalents(self, output: Output, index: int, token: int) -> Mask:
        """The tokens whose probabilities add up to the score of a forced `token` at `index`."""
