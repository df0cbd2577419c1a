"""Sets of tokens as packed bits: token `i` is bit `i & 31` of word `i >> 5`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Mask: TypeAlias = NDArray[np.int32]


def pack(tokens: Sequence[int], size: int) -> Mask:
    """The mask of `tokens` in a vocabulary of `size`."""
    bits = np.zeros((size + 31) // 32 * 32, np.bool_)
    bits[np.asarray(tokens, np.intp)] = True
    return np.packbits(bits, bitorder="little").view(np.int32)


@cache
def all_of(size: int) -> Mask:
    """Every token. Not all ones, because the last word of a mask has bits to spare."""
    return pack(range(size), size)


def unpack(mask: Mask) -> list[int]:
    """The tokens in `mask`, in order."""
    bits = np.unpackbits(mask.view(np.uint8), bitorder="little").view(np.bool_)
    tokens: list[int] = np.flatnonzero(bits).tolist()
    return tokens


def has(mask: Mask, token: int) -> bool:
    return bool(mask.item(token >> 5) >> (token & 31) & 1)


def only(token: int, size: int) -> Mask:
    words = np.zeros((size + 31) // 32, np.uint32)
    words[token >> 5] = 1 << (token & 31)
    return words.view(np.int32)
