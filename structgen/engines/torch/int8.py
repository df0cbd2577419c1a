"""Linear layers in 8-bit integers on the CPU, on oneDNN's kernels.

Weights have a scale for each output, and activations one for each token. A few activations are
hundreds of times larger than the rest, and would leave the others no precision. So both sides
are first rotated by the same orthogonal matrix, which spreads those out and leaves the product
as it was.
"""

from __future__ import annotations

import math
from functools import cache

import torch
from torch import Tensor

from structgen.engines.torch.hardware import cpu_has

_LARGEST_ROTATION = 64


class Int8Kernel:
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._rotation = _hadamard(math.gcd(weight.shape[1], _LARGEST_ROTATION))
        # Without VNNI, pairs of products are summed in 16 bits, so activations must keep to 7.
        self._top = 127 if cpu_has("vnni") else 63
        self._bias = None if bias is None else bias.float()
        self._scales = torch.empty(len(weight))
        integers = torch.empty(weight.shape, dtype=torch.int8)
        for start in range(0, len(weight), 256):  # in pieces that stay in the processor's cache
            rows = slice(start, start + 256)
            rounded, scales = self._quantise(weight[rows], 127)
            integers[rows], self._scales[rows] = rounded, scales[:, 0]
        self._packed = torch.ops.onednn.qlinear_prepack(integers, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._multiply = torch.ops.onednn.qlinear_pointwise.default

    def __call__(self, inputs: Tensor) -> Tensor:
        rounded, scales = self._quantise(inputs, self._top)
        zero = self._top + 1
        unsigned = rounded.add_(zero).to(torch.uint8)
        weights = (self._packed, self._scales, self._zeros)
        outputs: Tensor = self._multiply(
            unsigned, 1.0, zero, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        if self._bias is not None:
            return torch.addcmul(self._bias, outputs, scales).to(inputs.dtype)
        return outputs.mul_(scales).to(inputs.dtype)

    def _quantise(self, rows: Tensor, top: int) -> tuple[Tensor, Tensor]:
        blocks = rows.float().reshape(-1, len(self._rotation))
        rotated = (blocks @ self._rotation).view(rows.shape)
        scales = rotated.abs().amax(-1, keepdim=True).clamp_min_(1e-20).div_(top)
        return rotated.div_(scales).round_(), scales


@cache
def _hadamard(size: int) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    # Without random signs, a constant part of the input would gather in one output.
    signs = torch.randint(2, (size, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return matrix * signs / math.sqrt(size)
