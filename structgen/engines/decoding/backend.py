"""What the scheduler asks of a back end that runs forward passes."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from structgen.engines.policy import Pick
from structgen.engines.request import Request
from structgen.engines.sampling import GREEDY, Sampling
from structgen.errors import ModelError
from structgen.filters.masks import Mask

# One for each decision. None allows every token.
Masks: TypeAlias = Sequence[Mask | None]


class Extent(NamedTuple):
    """Neighbouring slots of the KV cache, one for each token."""

    start: int
    length: int


@dataclass(slots=True)
class Decision:
    """A place where logits are needed: for the token that follows `tokens[index]`."""

    index: int
    sampling: Sampling = GREEDY
    uniform: float = 0.0  # the random number to sample with
    forced: int | None = None  # the token, if it is known and only its score is wanted
    seen: Sequence[int] = ()  # the tokens that a repetition penalty falls on
    watched: Sequence[int] = ()  # tokens whose probability is wanted, whatever the mask
    whole: bool = False  # nothing is chosen yet, and the whole row is wanted


@dataclass(slots=True)
class Feed:
    """One sequence's part of a step: `tokens[cached:]` are to be computed."""

    request: Request
    prompt_length: int
    tokens: list[int]
    cached: int
    decisions: list[Decision]
    context: tuple[Extent, ...]  # where `tokens` stand in the cache; the last holds all new ones
    owner: Hashable = None  # the same for all feeds of a sequence, until it is released
    settled: int = sys.maxsize  # with `has_states`: how many tokens no fork can take back
    is_long: bool = False  # the sequence is longer than `short_length`


@dataclass(frozen=True, kw_only=True)
class Limits:
    context_length: int
    cache_slots: int
    batch_size: int  # sequences in flight
    step_tokens: int  # tokens in one pass
    overhead_tokens: float = 0.0  # a pass's fixed cost, in tokens; it decides what drafts are worth
    guess_tokens: float = 0.0  # the host's cost of guessing a decision, in tokens
    has_states: bool = False  # a sequence can go on only from a slot of which `can_resume` says so
    short_length: int | None = None  # all tokens of a longer sequence are computed differently
    # How many pages stay cached with no sequence using them. Few unshared ones, because a document
    # is seldom seen twice.
    kept_unshared: int = 4
    kept_shared: int = 32


class Backend(ABC):
    """Each `launch` that succeeds is followed by one `sample`; masks are made in between.

    If either raises, the cache must be as before the launch. `MemoryError` asks for a smaller step.
    """

    limits: Limits
    context_option: str | None = None  # the option of `load` that gives a longer context

    @abstractmethod
    def launch(self, feeds: list[Feed]) -> None:
        """Start one pass. It may return before the device has finished."""

    @abstractmethod
    def sample(self, masks: Masks) -> list[Pick]:
        """Wait for the pass that was launched, and answer its decisions, feed after feed."""

    def can_resume(self, slot: int) -> bool:
        """Whether a feed may begin after the token in `slot`."""
        return True

    def release(self, owner: Hashable) -> None:  # noqa: B027 (optional to override)
        """Forget what is kept for a sequence that ended or gave up its place."""

    def evict(self, slots: Extent) -> None:  # noqa: B027
        """Take note that nothing will read these slots before they are written again."""

    def close(self) -> None:  # noqa: B027
        """Free what the garbage collector cannot."""


def not_numbers(dtype: str = "") -> ModelError:
    """For logits that hold NaN or have overflowed: any token chosen from them would be noise."""
    fix = "Load it with dtype float32, or bfloat16 where the device has that"
    if dtype != "float16":
        fix = "Its weights may be damaged, so download or convert it again; or try dtype float32"
    place = f" in {dtype}" if dtype else ""
    return ModelError(f"The model's scores{place} are not numbers (NaN or infinite). {fix}.")
