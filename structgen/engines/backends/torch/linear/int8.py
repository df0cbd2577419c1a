"""Linear layers in 8-bit integers on the CPU.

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
from structgen.engines.backends.torch.linear.panels import Panels, suits_panels
from structgen.engines.backends.torch.native.library import kernels_for

_LARGEST_ROTATION = 64  # the only size that the compiled kernel takes


class Int8Kernel:
    """Its inputs and outputs have the weight's own precision."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._dtype = weight.dtype
        self._block = math.gcd(weight.shape[1], _LARGEST_ROTATION)
        is_whole = self._block == _LARGEST_ROTATION
        self._library = kernels_for(weight.dtype) if is_whole else None
        self._bias = bias
        scales = torch.empty(len(weight), dtype=torch.float32)
        integers = torch.empty(weight.shape, dtype=torch.int8)
        for start in range(0, len(weight), 256):  # in pieces that stay in the processor's cache
            rows = slice(start, start + 256)
            unsigned, scales[rows, None] = self._quantise(weight[rows], 128)
            integers[rows] = unsigned.sub_(128).view(torch.int8)
        has_panels = self._library is not None and suits_panels(weight)
        self._product = (
            Panels(integers, scales) if has_panels else _Product(integers, scales, weight.dtype)
        )

    def __call__(self, inputs: Tensor) -> Tensor:
        # Signed inputs would get a far slower product.
        outputs = self._product(*self._quantise(inputs, _zero()))
        return outputs if self._bias is None else outputs.add_(self._bias)

    def _quantise(self, rows: Tensor, zero: int) -> tuple[Tensor, Tensor]:
        """The rotated rows as bytes around `zero`, and the scale of each."""
        if self._library is not None:
            rows = rows.to(self._dtype).contiguous()
            unsigned = torch.empty_like(rows, dtype=torch.uint8)
            scales = rows.new_empty(*rows.shape[:-1], 1, dtype=torch.float32)
            tensors = (unsigned, scales, rows, _signs(self._block))
            size = scales.numel(), rows.shape[-1]
            self._library.quantise(*(each.data_ptr() for each in tensors), *size, zero)
            return unsigned, scales
        turn = _rotation(self._block, self._dtype)
        rotated = turn(rows.reshape(-1, self._block)).view(rows.shape)
        largest = torch.maximum(rotated.amax(-1, keepdim=True), -rotated.amin(-1, keepdim=True))
        scales = largest.clamp_min_(1e-20).div_(zero - 2)  # 1 to spare, as the scale is rounded
        return rotated.div_(scales).round_().add_(zero).to(torch.uint8), scales


class _Product:
    """oneDNN's, which has AMX too."""

    def __init__(self, integers: Tensor, scales: Tensor, dtype: torch.dtype) -> None:
        self._scales, self._dtype = scales, dtype
        self._multiply = internals.pack_int8 and internals.int8_product
        self._weight = internals.pack_int8(integers, None) if self._multiply else integers
        self._zeros = torch.zeros(len(integers), dtype=torch.int64)
        self._library = kernels_for(dtype, len(integers))

    def __call__(self, unsigned: Tensor, scales: Tensor) -> Tensor:
        if self._multiply:
            weights = (self._weight, self._scales, self._zeros)
            outputs: Tensor = self._multiply(
                unsigned, 1.0, _zero(), *weights, None, 1.0, 0, self._dtype, "none", [], ""
            )
        else:
            sums = (unsigned.float() - _zero()) @ self._weight.float().T
            outputs = sums.mul_(self._scales).to(self._dtype)
        if self._library is None:
            return outputs.mul_(scales)
        scales, size = scales.float(), (scales.numel(), outputs.shape[-1])
        self._library.rescale(outputs.data_ptr(), scales.data_ptr(), *size)
        return outputs


def _zero() -> int:
    """Without VNNI, pairs of products are summed in 16 bits, so activations get only 7 bits."""
    return 128 if cpu_has("avx512_vnni") else 64


@cache
def _signs(size: int) -> Tensor:
    """Without random signs, a constant part of the input would gather in one output."""
    signs = torch.randint(2, (size, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return signs.float() / math.sqrt(size)


@cache
def _rotation(size: int, dtype: torch.dtype) -> Kernel:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return float_kernel(dtype)((matrix * _signs(size)).T.contiguous().to(dtype), None)
