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

from structgen.engines.backends.torch import internals
from structgen.engines.backends.torch.hardware import cpu_has
from structgen.engines.backends.torch.linear.kernels import Kernel, float_kernel

_LARGEST_ROTATION = 64


class Int8Kernel:
    """Its inputs and outputs have the weight's own precision."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._block = math.gcd(weight.shape[1], _LARGEST_ROTATION)
        self._turn = _rotation(self._block, weight.dtype)
        # Without VNNI, pairs of products are summed in 16 bits, so activations get only 7 bits.
        self._zero = 128 if cpu_has("avx512_vnni") else 64
        self._bias = bias
        self._scales = torch.empty(len(weight))
        integers = torch.empty(weight.shape, dtype=torch.int8)
        for start in range(0, len(weight), 256):  # in pieces that stay in the processor's cache
            rows = slice(start, start + 256)
            integers[rows], self._scales[rows, None] = self._quantise(weight[rows], 127)
        self._multiply = internals.pack_int8 and internals.int8_product
        self._weight = internals.pack_int8(integers, None) if self._multiply else integers
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, inputs: Tensor) -> Tensor:
        rounded, scales = self._quantise(inputs, self._zero - 1)
        outputs = self._product(rounded).mul_(scales)
        return outputs if self._bias is None else outputs.add_(self._bias)

    def _product(self, rounded: Tensor) -> Tensor:
        if not self._multiply:
            return (rounded.float() @ self._weight.float().T).mul_(self._scales).to(rounded.dtype)
        unsigned = rounded.add_(self._zero).to(torch.uint8)  # signed ones get a far slower kernel
        weights = (self._weight, self._scales, self._zeros)
        outputs: Tensor = self._multiply(
            unsigned, 1.0, self._zero, *weights, None, 1.0, 0, rounded.dtype, "none", [], ""
        )
        return outputs

    def _quantise(self, rows: Tensor, top: int) -> tuple[Tensor, Tensor]:
        rotated = self._turn(rows.reshape(-1, self._block)).view(rows.shape)
        largest = torch.maximum(rotated.amax(-1, keepdim=True), -rotated.amin(-1, keepdim=True))
        scales = largest.clamp_min_(1e-20).div_(top - 1)  # 1 to spare, as the scale is rounded
        return rotated.div_(scales).round_(), scales


@cache
def _rotation(size: int, dtype: torch.dtype) -> Kernel:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    # Without random signs, a constant part of the input would gather in one output.
    signs = torch.randint(2, (size, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return float_kernel(dtype)((matrix * signs / math.sqrt(size)).T.contiguous().to(dtype), None)
