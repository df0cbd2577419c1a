"""How the next token is picked."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from numbers import Real

from structgen.errors import OptionError


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """`temperature=0` is greedy. With a `seed`, a prompt gives the same text in any batch."""

    temperature: float = 1.0
    top_k: int = 0
    top_p: float = 1.0
    seed: int | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.temperature, Real) and 0 <= self.temperature < math.inf):
            raise OptionError(f"temperature is {self.temperature!r}; use 0 (greedy) or more.")
        if not (isinstance(self.top_k, int) and self.top_k >= 0):
            raise OptionError(f"top_k is {self.top_k!r}; use a whole number, or 0 for no limit.")
        if not (isinstance(self.top_p, Real) and 0 < self.top_p <= 1):
            raise OptionError(f"top_p is {self.top_p!r}; use a number above 0 and at most 1.")
        if not (self.seed is None or isinstance(self.seed, int)):
            raise OptionError(f"seed is {self.seed!r}; use a whole number, or None.")

    @property
    def greedy(self) -> bool:
        return self.temperature == 0 or self.top_k == 1


GREEDY = Sampling(temperature=0)


def uniform(seed: int, position: int) -> float:
    """The random number in [0, 1) for one position of one output.

    It has no state, so batch-mates, rejected drafts and recomputation cannot shift it.
    """
    digest = hashlib.blake2b(f"{seed}:{position}".encode(), digest_size=3).digest()
    return int.from_bytes(digest, "big") / 2**24  # 24 bits stay below 1 as a float32
