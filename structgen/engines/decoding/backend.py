"""What the scheduler asks of a back end that runs forward passes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from structgen.engines.sampling import GREEDY, Sampling

if TYPE_CHECKING:
    from structgen.engines.request import Request

CANDIDATES = 16  # how many of the likeliest allowed tokens a `Pick` lists


class Extent(NamedTuple):
    """Neighbouring slots of the KV cache, one for each token."""

    start: int
    length: int


@dataclass(frozen=True, slots=True)
class Decision:
    """A place where logits are needed: for the token that follows `tokens[index]`."""

    index: int
    mask: NDArray[np.int32] | None = None  # packed bits; None allows every token
    sampling: Sampling = GREEDY
    uniform: float = 0.0
    forced: bool = False  # the token is known, and only the probability of `mask` is wanted
    seen: Sequence[int] = ()  # the tokens that a repetition penalty falls on
    whole: bool = False  # nothing is chosen yet, and the whole row is wanted


@dataclass(frozen=True, slots=True)
class Pick:
    """The answer to a `Decision`. Probabilities are the model's own, before mask and sampling."""

    token: int
    probability: float
    allowed: float  # of all allowed tokens together
    candidates: list[tuple[int, float]]  # the likeliest allowed tokens, best first
    row: NDArray[np.float32] | None = None  # every token's log-probability, if it was asked for


@dataclass(frozen=True, slots=True)
class Feed:
    """One sequence's part of a step: `tokens[cached:]` are to be computed."""

    request: Request
    prompt_length: int
    tokens: list[int]
    cached: int
    decisions: list[Decision]
    context: tuple[Extent, ...]  # where `tokens` stand in the cache; the last holds all new ones
    owner: Hashable = None  # the same for all feeds of a sequence, until it is released


@dataclass(frozen=True, kw_only=True)
class Limits:
    context_length: int
    cache_slots: int
    batch_size: int  # sequences in flight
    step_tokens: int  # tokens in one pass
    overhead_tokens: float = 0.0  # a pass's fixed cost, in tokens; it decides what drafts are worth
    packed: bool = True  # False: each sequence has a cache of its own, which cannot be rolled back
    # Idle pages that stay. A document is seldom seen twice, so few of those; memory stays flat.
    kept_unshared: int = 4
    kept_shared: int = 32


class Backend(ABC):
    limits: Limits
    context_option: str | None = None  # of `load`, if it could give a longer context

    @abstractmethod
    def run(self, feeds: list[Feed]) -> list[list[Pick]]:
        """One pass, answering each feed's decisions. `MemoryError` asks for a smaller step."""

    def release(self, owner: Hashable) -> None:  # noqa: B027 (optional to override)
        """Forget what is kept for a sequence that ended or gave up its place."""

    def evict(self, slots: Extent) -> None:  # noqa: B027
        """Take note that nothing will read these slots before they are written again."""

    def close(self) -> None:  # noqa: B027
        """Free what the garbage collector cannot."""
