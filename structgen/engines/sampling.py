"""How the next token is picked."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from structgen.errors import OptionError

_RANGES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "temperature": (lambda x: 0 <= x < math.inf, "0 (greedy) or more"),
    "top_k": (lambda x: isinstance(x, int) and x >= 0, "a whole number, or 0 for no limit"),
    "top_p": (lambda x: 0 < x <= 1, "a number above 0 and at most 1"),
    "top_a": (lambda x: 0 <= x <= 1, "a number from 0 (off) to 1"),
    "min_p": (lambda x: 0 <= x <= 1, "a number from 0 (off) to 1"),
    "repetition_penalty": (lambda x: 0 < x < math.inf, "a number above 0; 1 is no penalty"),
}


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """`temperature=0` is greedy. With a `seed`, a prompt gives the same text in any batch."""

    temperature: float = 1.0
    top_k: int = 0
    top_p: float = 1.0
    top_a: float = 0.0
    min_p: float = 0.0
    repetition_penalty: float = 1.0
    ban_eos: bool = False
    seed: int | None = None

    def __post_init__(self) -> None:
        for name, (fits, advice) in _RANGES.items():
            value = getattr(self, name)
            if isinstance(value, bool) or not (isinstance(value, Real) and fits(value)):
                raise OptionError(f"{name} is {value!r}; use {advice}.")
        if not isinstance(self.ban_eos, bool):
            raise OptionError(f"ban_eos is {self.ban_eos!r}; use True or False.")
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
