"""Attention on a CPU with our own kernel: one call writes the cache and reads all blocks."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from structgen.engines.backends.torch.attention.layout import Layout
from structgen.engines.backends.torch.native.library import kernels_for

_WIDEST = 256  # as in attention.c


def has_compiled(query: Tensor, key: Tensor, value: Tensor) -> bool:
    width = query.shape[-1]
    return (
        query.is_cpu
        and query.dtype == key.dtype == value.dtype
        and width == value.shape[-1] <= _WIDEST
        and query.stride(-1) == key.stride(-1) == value.stride(-1) == 1
        and kernels_for(query.dtype, width) is not None
    )


class CompiledAttention:
    def __init__(self, layout: Layout) -> None:
        library = kernels_for(torch.bfloat16)
        assert library is not None
        self._attend = library.attend
        self._longest = layout.longest
        blocks = [block for level in (*layout.levels, layout.own) for block in level]
        table = [(block.first, block.last, *block.keys, block.position) for block in blocks]
        self._arrays = [
            np.array(each, np.int64) for each in (layout.slots, layout.positions, table)
        ]
        self._places = (*(array.ctypes.data for array in self._arrays), len(blocks))

    def __call__(
        self,
        new: tuple[Tensor, Tensor, Tensor],
        cache: tuple[Tensor, Tensor],
        scale: float,
        window: int | None,
    ) -> tuple[Tensor, Tensor]:
        """From a new query, key and value to an output and its log denominator, by token."""
        heads, rows, width = new[0].shape
        key_heads, capacity, _ = cache[0].shape
        output = new[0].new_empty(rows, heads, width)
        total = torch.empty(rows, heads, dtype=torch.float32)
        strides = np.array([each.stride()[:2] for each in new], np.int64)
        self._attend(
            *(each.data_ptr() for each in (output, total, *new, *cache)),
            strides.ctypes.data,
            *self._places,
            *(rows, heads, key_heads, width, capacity, window or self._longest, scale),
        )
        return output, total
