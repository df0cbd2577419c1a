"""Attention over a shared prefix in bfloat16, as two matrix products with nothing between.

torch's flash kernel uses the processor's bfloat16 instructions only with AMX, and a separate
softmax costs as much as both products. oneDNN can apply a sigmoid as it writes a product, and far
below zero a sigmoid is the exponential. So each row's scores are shifted down there.
"""

from __future__ import annotations

import torch
from torch import Tensor

_DEPTH = 60.0  # bfloat16 reaches exp(-87), so nothing is lost that the row's other keys would show
_MOST_WEIGHT = 1e-3  # up to here, sigmoid and exponential agree within bfloat16's rounding
_LARGEST_SHIFT = 500.0  # beyond it, bfloat16 is too coarse to hold one
_CACHED_ROWS = 768  # their weights stay in the processor's cache


def attend_to_prefix(
    rows: Tensor, keys: Tensor, values: Tensor, scale: float, so_far: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The output, the log of its denominator, and for which rows those can be trusted.

    Takes [heads, rows or keys, dim], and each row's log denominator over its other keys.
    """
    shift = (so_far + _DEPTH).to(rows.dtype).unsqueeze(-1)
    # The shift rides on two more columns, as the instructions take them in pairs.
    rows = torch.cat([rows * scale, shift, shift], -1)
    keys = torch.nn.functional.pad(keys, (0, 2), value=-0.5)
    product = torch.ops.mkldnn._linear_pointwise.default
    outputs, sums = [], []
    for own_rows, key, value in zip(rows.unbind(), keys.unbind(), values.unbind(), strict=True):
        for part in own_rows.split(_CACHED_ROWS) if len(own_rows) > _CACHED_ROWS else [own_rows]:
            weights = product(part, key, None, "sigmoid", [], "")
            outputs.append(weights.mm(value))
            sums.append(weights.sum(1))
    total = torch.cat(sums).view_as(shift).float().clamp_min_(1e-37)
    trusted = (total < _MOST_WEIGHT) & (shift.abs() < _LARGEST_SHIFT)
    output = torch.cat(outputs).view(*rows.shape[:2], -1).float().div_(total)
    return output, total.double().log_().add_(shift).squeeze(-1), trusted.squeeze(-1)
