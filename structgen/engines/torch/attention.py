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
from transformers import AttentionInterface

from structgen.engines.torch.fused import FusedAttention, can_fuse
from structgen.engines.torch.hardware import cpu_has
from structgen.engines.torch.layout import Block, Layout
from structgen.engines.torch.store import KEY_STEP, KeyValueStore
from structgen.engines.torch.transfer import to_device

NAME = "structgen_packed"
# The CPU kernels round a ragged edge differently. With rows and keys padded to whole steps, a
# token's result is the same to the bit whatever else is in the pass.
ROW_STEP = 4
_CACHED_ROWS = 192  # their scores stay in the processor's cache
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
        self._masks: dict[tuple[Any, ...], Tensor] = {}

    def attend(
        self, layer: object, query: Tensor, key: Tensor, value: Tensor, options: dict[str, Any]
    ) -> Tensor:
        """Takes [heads, tokens, dim] and returns [tokens, heads, dim]."""
        device = query.device
        if device not in self._slots:
            self._slots[device] = to_device(self.layout.slots, device)
        keys, values = self._store.write(layer, self._slots[device], key, value)

        window = options.get("sliding_window")
        settings = _Options(
            options.get("scaling") or query.shape[-1] ** -0.5,
            window if window is not None and window < self.layout.longest else None,
            options.get("softcap"),
        )
        if can_fuse(query, values) and settings.window is None and settings.softcap is None:
            if device not in self._fused:
                self._fused[device] = FusedAttention(self.layout, device)
            output, total = self._fused[device](query, keys, values, settings.scale)
        else:
            output, total = self._by_block(query, keys, values, settings)
        if (sinks := options.get("s_aux")) is not None:
            output = output * torch.sigmoid(total - sinks.float()).unsqueeze(-1)
        return output.to(query.dtype)

    def _by_block(
        self, query: Tensor, keys: Tensor, values: Tensor, options: _Options
    ) -> tuple[Tensor, Tensor]:
        heads, count, _ = query.shape
        groups = heads // len(keys)
        # The query heads that share a key head become extra rows, so no key is repeated.
        rows = query.unflatten(0, (-1, groups)).transpose(1, 2).flatten(1, 2)
        rows = torch.nn.functional.pad(rows, (0, 0, 0, ROW_STEP))[None]
        keys, values = keys[None], values[None]
        flash = rows.is_cpu and keys.shape == values.shape
        flash = flash and options.window is None and options.softcap is None

        def attend(block: Block, causal: bool) -> tuple[Tensor, Tensor]:
            height = (block.last - block.first) * groups
            start, width = block.keys
            if causal:
                width += -width % KEY_STEP
            q = rows.narrow(2, block.first * groups, height + -height % ROW_STEP)
            k, v = keys.narrow(2, start, width), values.narrow(2, start, width)
            mask = None
            if causal or options.window is not None:
                mask = self._mask(block, groups, options.window, q, width, flash)
            if flash and not causal and q.dtype == torch.bfloat16 and cpu_has("avx512_bf16"):
                output, total = _native(q[0], k[0], v[0], options.scale)
            elif flash:
                output, total = _cpu_flash(q, k, v, attn_mask=mask, scale=options.scale)
            else:
                output, total = _explicit(q, k, v, mask, options)
            return output.narrow(2, 0, height), total.narrow(2, 0, height)

        outputs, totals = zip(*(attend(block, True) for block in self.layout.own), strict=True)
        output, total = torch.cat(outputs, 2).float(), torch.cat(totals, 2).double()
        for block in self._shared:
            more, more_total = attend(block, False)
            span = (2, block.first * groups, more.shape[2])
            so_far = total.narrow(*span)
            # In double, because float32 rounds these differently at the end of a vector.
            weight = (more_total - so_far).sigmoid_().float()
            output.narrow(*span).lerp_(more.float(), weight[..., None])
            so_far.copy_(torch.logaddexp(so_far, more_total.double()))
        return (
            output[0].unflatten(1, (count, groups)).transpose(0, 1).flatten(1, 2),
            total[0].unflatten(1, (count, groups)).transpose(0, 1).flatten(1, 2),
        )

    @cached_property
    def _shared(self) -> list[Block]:
        return [block for level in self.layout.levels for block in level]

    def _mask(
        self, block: Block, groups: int, window: int | None, q: Tensor, width: int, flash: bool
    ) -> Tensor:
        name = (block.first, block.position, groups, window, flash, q.device)
        if name not in self._masks:
            first = self.layout.positions[block.first : block.last]
            positions = [position for position in first for _ in range(groups)]
            positions += positions[-1:] * (q.shape[2] - len(positions))
            keys = torch.arange(width, device=q.device) + block.position
            distance = to_device(positions, q.device)[:, None] - keys
            hidden = distance < 0 if window is None else (distance < 0) | (distance >= window)
            mask = torch.zeros_like(hidden, dtype=q.dtype if flash else torch.float32)
            self._masks[name] = mask.masked_fill_(hidden, -torch.inf if flash else _MASKED)
        return self._masks[name]


# The kernel behind `scaled_dot_product_attention`, which itself drops the denominator.
_cpu_flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu.default


def _native(q: Tensor, k: Tensor, v: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    """On the processor's bfloat16 instructions, which the flash kernel uses only with AMX."""
    keys, values = k.contiguous().mT, v.contiguous()
    outputs, totals = [], []
    for rows in (q * scale).split(_CACHED_ROWS, 1):
        scores = torch.bmm(rows, keys)
        shares = scores.softmax(-1)
        outputs.append(torch.bmm(shares, values))
        # Floats that are not negative sort as their bits do, which is several times quicker.
        largest = shares.view(torch.int16).amax(-1).view(q.dtype)
        totals.append(scores.amax(-1).double() - largest.double().log_())
    return torch.cat(outputs, 1)[None], torch.cat(totals, 1)[None]


def _explicit(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, options: _Options
) -> tuple[Tensor, Tensor]:
    scores = (q @ k.transpose(-1, -2)).float() * options.scale
    if options.softcap is not None:
        scores = torch.tanh(scores / options.softcap) * options.softcap
    if mask is not None:
        scores += mask
    return scores.softmax(-1).to(v.dtype) @ v, scores.logsumexp(-1)


def _attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    structgen_step: Step,
    **options: Any,
) -> tuple[Tensor, None]:
    return structgen_step.attend(module, query[0], key[0], value[0], options)[None], None


AttentionInterface.register(NAME, _attention)
