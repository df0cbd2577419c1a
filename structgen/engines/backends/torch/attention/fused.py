"""Variable-length flash attention on CUDA: one kernel call for all blocks of one depth."""

from __future__ import annotations

from functools import cache
from itertools import pairwise

import torch
from torch import Tensor

from structgen.engines.backends.torch import internals
from structgen.engines.backends.torch.attention.layout import Block, Layout
from structgen.engines.backends.torch.transfer import to_device
from structgen.engines.decoding.backend import Extent


def can_fuse(query: Tensor, values: Tensor) -> bool:
    width = query.shape[-1]
    return (
        internals.varlen_flash is not None
        and query.is_cuda
        and query.dtype in (torch.bfloat16, torch.float16)
        and width == values.shape[-1]
        and width % 8 == 0
        and width <= 256
        and _has_flash(query.device)
    )


@cache
def _has_flash(device: torch.device) -> bool:
    built = torch.backends.cuda.is_flash_attention_available()
    return built and torch.version.hip is None and torch.cuda.get_device_capability(device)[0] >= 8


class FusedAttention:
    def __init__(self, layout: Layout, device: torch.device) -> None:
        count = len(layout.tokens)
        self._own = _Call(layout.own, count, device, causal=True)
        self._levels = [_Call(level, count, device, causal=False) for level in layout.levels]

    def __call__(
        self, query: Tensor, keys: Tensor, values: Tensor, scale: float
    ) -> tuple[Tensor, Tensor]:
        """From [heads, tokens or slots, dim] to an output and its log denominator, by token."""
        query, keys, values = (tensor.transpose(0, 1) for tensor in (query, keys, values))
        output, total = self._own(query, keys, values, scale)
        for level in self._levels:
            more, more_total = level(query, keys, values, scale)
            weight = (more_total - total).sigmoid_().unsqueeze(-1)
            output = torch.lerp(output.float(), more.float(), weight)
            total = torch.logaddexp(total, more_total)
        return output, total


class _Call:
    def __init__(
        self, blocks: list[Block], count: int, device: torch.device, *, causal: bool
    ) -> None:
        # The kernel needs every row to be in a block, so each gap becomes a block with no keys.
        tiles: list[tuple[int, Extent]] = []
        row = 0
        for block in blocks:
            if block.first > row:
                tiles.append((row, Extent(0, 0)))
            tiles.append((block.first, block.keys))
            row = block.last
        if row < count:
            tiles.append((row, Extent(0, 0)))

        bounds = [first for first, _ in tiles] + [count]
        self._causal = causal
        self._has_gaps = len(tiles) > len(blocks)
        self._bounds = to_device(bounds, device, torch.int32)
        self._starts = to_device([keys.start for _, keys in tiles] + [0], device, torch.int32)
        self._lengths = to_device([keys.length for _, keys in tiles], device, torch.int32)
        # At least 2: for one row, the kernel returns the denominators in another layout.
        self._most_rows = max(2, *(end - first for first, end in pairwise(bounds)))
        self._most_keys = max(keys.length for _, keys in tiles)

    def __call__(
        self, query: Tensor, keys: Tensor, values: Tensor, scale: float
    ) -> tuple[Tensor, Tensor]:
        output, total = internals.varlen_flash(
            query,
            keys,
            values,
            self._bounds,
            self._starts,
            self._most_rows,
            self._most_keys,
            0.0,
            self._causal,
            False,
            scale=scale,
            seqused_k=self._lengths,  # with `_starts`, each block's keys are read in place
        )[:2]
        if self._has_gaps:  # a row without keys reports +inf
            total = total.nan_to_num(posinf=-torch.inf, neginf=-torch.inf)
        return output, total.transpose(0, 1)
