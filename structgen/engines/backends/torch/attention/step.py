"""Attention for a packed step, read in place from the KV cache.

Each block of a `Layout` gives an output and the log of its softmax's denominator. From those,
the blocks of a row merge into exactly the attention over all of its keys.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from structgen.engines.backends.torch import internals
from structgen.engines.backends.torch.attention.compiled import CompiledAttention, has_compiled
from structgen.engines.backends.torch.attention.fused import FusedAttention, can_fuse
from structgen.engines.backends.torch.attention.layout import Block, Layout
from structgen.engines.backends.torch.attention.store import KEY_STEP, KeyValueStore
from structgen.engines.backends.torch.transfer import to_device
from structgen.engines.decoding.backend import Extent

# The CPU kernels work on groups of rows and keys, and round an incomplete group differently. Padded
# to whole groups, a token's result is the same to the bit whatever else is in the pass.
ROW_STEP = 4
_TILE_TOKENS = 128  # a long block is cut into tiles, so that early rows skip the later keys
_MASKED = -1e30  # finite, so that a row with no visible key in a block merges with weight 0


@dataclass(frozen=True)
class _Options:
    scale: float
    window: int | None
    softcap: float | None


class Step:
    """What the attention of all layers shares in one pass."""

    def __init__(self, layout: Layout, store: KeyValueStore) -> None:
        self.layout = layout
        self._store = store
        self._slots: dict[torch.device, Tensor] = {}
        self._fused: dict[torch.device, FusedAttention] = {}
        self._blockwise: dict[tuple[Any, ...], _Blockwise] = {}

    def attend(
        self, layer: object, query: Tensor, key: Tensor, value: Tensor, options: dict[str, Any]
    ) -> Tensor:
        """Takes [heads, tokens, dim] and returns [tokens, heads, dim]."""
        window = options.get("sliding_window")
        settings = _Options(
            options.get("scaling") or query.shape[-1] ** -0.5,
            window if window is not None and window < self.layout.longest else None,
            options.get("softcap"),
        )
        if settings.softcap is None and has_compiled(query, key, value):
            cache = self._store.of(layer, key, value)
            output, total = self._compiled((query, key, value), cache, settings.scale, window)
        else:
            output, total = self._with_torch(query, *self._write(layer, key, value), settings)
        if (sinks := options.get("s_aux")) is not None:
            output = output * torch.sigmoid(total - sinks.float()).unsqueeze(-1)
        return output.to(query.dtype)

    @cached_property
    def _compiled(self) -> CompiledAttention:
        return CompiledAttention(self.layout)

    def _write(self, layer: object, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        if key.device not in self._slots:
            self._slots[key.device] = to_device(self.layout.slots, key.device)
        return self._store.write(layer, self._slots[key.device], key, value)

    def _with_torch(
        self, query: Tensor, keys: Tensor, values: Tensor, settings: _Options
    ) -> tuple[Tensor, Tensor]:
        device = query.device
        if can_fuse(query, values) and settings.window is None and settings.softcap is None:
            if device not in self._fused:
                self._fused[device] = FusedAttention(self.layout, device)
            return self._fused[device](query, keys, values, settings.scale)
        kind = (device, settings, query.shape, keys.shape, values.shape)
        if kind not in self._blockwise:
            self._blockwise[kind] = _Blockwise(self.layout, settings, query, keys, values)
        return self._blockwise[kind](query, keys[None], values[None])


class _Blockwise:
    """One kernel call for each block. Rows and masks are worked out once, for all layers.

    The query heads that share a key head become extra rows, so no key is repeated.
    """

    def __init__(
        self, layout: Layout, options: _Options, query: Tensor, keys: Tensor, values: Tensor
    ) -> None:
        self._options = options
        self._groups = groups = len(query) // len(keys)
        self._device = query.device
        simple = options.window is None and options.softcap is None
        has_flash = query.is_cpu and internals.cpu_flash is not None
        self._flash = simple and has_flash and keys.shape == values.shape
        self._mask_dtype = query.dtype if self._flash else torch.float32
        self._positions = layout.positions

        padded: list[int] = []
        unpadded: list[int] = []
        self._heights: list[int] = []
        self._own: list[tuple[Extent, Tensor]] = []
        for tile in (tile for block in layout.own for tile in _tiles(block)):
            rows = range(tile.first * groups, tile.last * groups)
            unpadded += range(len(padded), len(padded) + len(rows))
            padded += [*rows, *[rows[-1]] * (-len(rows) % ROW_STEP)]
            self._heights.append(_whole(len(rows), ROW_STEP))
            extent = Extent(tile.keys.start, _whole(tile.keys.length, KEY_STEP))
            self._own.append((extent, self._mask(tile, extent.length)))
        self._padded = to_device(padded, query.device)
        self._unpadded = to_device(unpadded, query.device)
        self._shared = [
            (block, None if options.window is None else self._mask(block, block.keys.length))
            for level in layout.levels
            for block in level
        ]

    def __call__(self, query: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        groups = self._groups
        rows = query.unflatten(0, (-1, groups)).transpose(1, 2).flatten(1, 2)[None]
        pieces = rows.index_select(2, self._padded).split_with_sizes(self._heights, 2)
        outputs, totals = zip(
            *(
                self._attend(q, keys.narrow(2, *extent), values.narrow(2, *extent), mask)
                for q, (extent, mask) in zip(pieces, self._own, strict=True)
            ),
            strict=True,
        )
        output = torch.cat(outputs, 2).index_select(2, self._unpadded)
        # In float32, a CPU would merge the last few rows differently. Apple's GPUs have no float64.
        total = torch.cat(totals, 2).index_select(2, self._unpadded)
        total = total.double() if self._flash else total

        output = output.float() if self._shared else output
        for block, mask in self._shared:
            span = (2, block.first * groups, (block.last - block.first) * groups)
            so_far = total.narrow(*span)
            k, v = keys.narrow(2, *block.keys), values.narrow(2, *block.keys)
            more, more_total = self._attend_padded(rows.narrow(*span), k, v, mask)
            weight = (more_total - so_far).sigmoid_().float()
            output.narrow(*span).lerp_(more.float(), weight[..., None])
            so_far.copy_(torch.logaddexp(so_far, more_total.to(total.dtype)))
        output, total = (
            each[0].unflatten(1, (-1, groups)).transpose(0, 1).flatten(1, 2)
            for each in (output.to(query.dtype), total)
        )
        return output, total

    def _attend_padded(
        self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        height = q.shape[2]
        rows = torch.nn.functional.pad(q, (0, 0, 0, -height % ROW_STEP))
        output, total = self._attend(rows, k, v, mask)
        return output.narrow(2, 0, height), total.narrow(2, 0, height)

    def _attend(
        self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        options = self._options
        if self._flash:
            output, total = internals.cpu_flash(q, k, v, attn_mask=mask, scale=options.scale)
            return output, total
        scores = (q @ k.transpose(-1, -2)).float() * options.scale
        if options.softcap is not None:
            scores = torch.tanh(scores / options.softcap) * options.softcap
        if mask is not None:
            scores += mask
        return scores.softmax(-1).to(v.dtype) @ v, scores.logsumexp(-1)

    def _mask(self, block: Block, width: int) -> Tensor:
        positions = [
            p for p in self._positions[block.first : block.last] for _ in range(self._groups)
        ]
        positions += positions[-1:] * (-len(positions) % ROW_STEP)
        keys = torch.arange(width, device=self._device) + block.position
        distance = to_device(positions, self._device)[:, None] - keys
        window = self._options.window
        hidden = distance < 0 if window is None else (distance < 0) | (distance >= window)
        mask = torch.zeros_like(hidden, dtype=self._mask_dtype)
        return mask.masked_fill_(hidden, -torch.inf if self._flash else _MASKED)


def _tiles(block: Block) -> list[Block]:
    start, length = block.keys
    spans = [
        (at, min(at + _TILE_TOKENS, block.last))
        for at in range(block.first, block.last, _TILE_TOKENS)
    ]
    return [Block(a, b, Extent(start, length - (block.last - b)), block.position) for a, b in spans]


def _whole(count: int, step: int) -> int:
    return count + -count % step
