"""Attention over a shared prefix in bfloat16, as two matrix products with no softmax between.

torch's flash kernel uses the processor's bfloat16 instructions only with AMX, and a separate
softmax costs as much as both products. oneDNN can apply a sigmoid as it writes a product, and far
below zero, sigmoid(x) equals exp(x). So each row's scores are shifted far below zero, the sigmoid
serves as the softmax's exponential, and the shift is added back to the log of the denominator.
"""

from __future__ import annotations

import torch
from torch import Tensor

from structgen.engines.backends.torch import internals
from structgen.engines.backends.torch.hardware import cpu_has

# How far below zero the row's other keys are put. bfloat16 goes down to exp(-87), so a weight that
# underflows is too small to matter beside theirs.
_DEPTH = 60.0
_MOST_WEIGHT = 1e-3  # up to here, sigmoid and exponential agree within bfloat16's rounding
_LARGEST_SHIFT = 500.0  # bfloat16 is too coarse to hold a larger shift
_CACHED_ROWS = 768  # the weights of this many rows fit in the processor's cache


def has_prefix_kernel() -> bool:
    suits = cpu_has("avx512_bf16") and not cpu_has("amx_tile")
    return suits and internals.float_product is not None


def attend_to_prefix(
    rows: Tensor, keys: Tensor, values: Tensor, scale: float, so_far: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The output, the log of its denominator, and for which rows those can be trusted.

    Takes [heads, rows or keys, dim], and each row's log denominator over its other keys.
    """
    shift = (so_far + _DEPTH).to(rows.dtype).unsqueeze(-1)
    # The product itself subtracts the shift, through extra columns: two of them, each with half,
    # because the bfloat16 instructions take columns in pairs.
    rows = torch.cat([rows * scale, shift, shift], -1)
    keys = torch.nn.functional.pad(keys, (0, 2), value=-0.5)
    outputs, sums = [], []
    for own_rows, key, value in zip(rows.unbind(), keys.unbind(), values.unbind(), strict=True):
        for part in own_rows.split(_CACHED_ROWS) if len(own_rows) > _CACHED_ROWS else [own_rows]:
            weights = internals.float_product(part, key, None, "sigmoid", [], "")
            outputs.append(weights.mm(value))
            sums.append(weights.sum(1))
    total = torch.cat(sums).view_as(shift).float().clamp_min_(1e-37)
    trusted = (total < _MOST_WEIGHT) & (shift.abs() < _LARGEST_SHIFT)
    output = torch.cat(outputs).view(*rows.shape[:2], -1).float().div_(total)
    return output, total.double().log_().add_(shift).squeeze(-1), trusted.squeeze(-1)
