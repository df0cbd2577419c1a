"""Matrix products for the CPU whose weights are laid out once, and the choice among them."""

from __future__ import annotations

import os
import platform
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from structgen.engines.backends.torch import internals
from structgen.engines.backends.torch.hardware import cpu_has
from structgen.engines.backends.torch.linear.panels import Panels, suits_panels

Kernel = Callable[[Tensor], Tensor]
MakeKernel = Callable[[Tensor, Tensor | None], Kernel]

# oneDNN and torch each cache compiled kernels for 1,024 matrix shapes, at over half a megabyte
# apiece. Each number of tokens in a pass makes new shapes, so memory would grow for a long time.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "192")

# MKL picks its kernels for cos, exp and the like at the first call. If two threads make that call
# together on an Intel processor, one may get only four correct digits (pytorch/pytorch#188792).
torch.ones(1, device="cpu").cos()


class PrepackedKernel:
    """torch's own product reorders the weight at every call, which is most of a small pass."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._packed = internals.pack_float(weight, None)
        self._bias = bias
        self._multiply = internals.float_product

    def __call__(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self._multiply(inputs, self._packed, self._bias, "none", [], "")
        return outputs


def _packed_kernel(weight: Tensor, bias: Tensor | None) -> Kernel:
    if not suits_panels(weight):
        return PrepackedKernel(weight, bias)
    panels = Panels(weight)
    return panels if bias is None else lambda inputs: panels(inputs).add_(bias)


def plain_kernel(weight: Tensor, bias: Tensor | None) -> Kernel:
    return partial(torch.nn.functional.linear, weight=weight, bias=bias)


def float_kernel(dtype: torch.dtype) -> MakeKernel:
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    native = cpu_has("avx512_bf16") if dtype == torch.bfloat16 else dtype == torch.float32
    present = internals.pack_float and internals.float_product
    packs = is_x86 and native and present and torch.backends.mkldnn.is_available()
    return _packed_kernel if packs else plain_kernel
