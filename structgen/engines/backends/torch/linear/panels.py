"""Our own matrix products, for processors on which they beat oneDNN's: those without AMX."""

from __future__ import annotations

import torch
from torch import Tensor

from structgen.engines.backends.torch.hardware import cpu_has
from structgen.engines.backends.torch.native.library import kernels_for

_COLUMNS = 64  # of a panel, as in products.c


def suits_panels(weight: Tensor) -> bool:
    fits = len(weight) % _COLUMNS == 0 and not cpu_has("amx_tile")
    return fits and kernels_for(weight.dtype, weight.shape[1]) is not None


class Panels:
    """A weight in bfloat16, or in int8 with the `scales` of its rows."""

    def __init__(self, weight: Tensor, scales: Tensor | None = None) -> None:
        library = kernels_for(torch.bfloat16)
        assert library is not None
        self._multiply = library.multiply
        words = weight.contiguous().view(torch.int32)
        self._columns, self._depth = words.shape
        self._tensors = [words.view(-1, _COLUMNS, self._depth).mT.contiguous()]
        if scales is not None:
            self._tensors += [scales, weight.sum(1, dtype=torch.int32).mul_(128)]
        self._weights, *self._scaling = [each.data_ptr() for each in self._tensors]

    def __call__(self, inputs: Tensor, scales: Tensor | None = None) -> Tensor:
        """For an int8 weight, `inputs` are bytes around 128, and each row has a scale."""
        inputs = inputs.contiguous()
        outputs = torch.empty((*inputs.shape[:-1], self._columns), dtype=torch.bfloat16)
        assert inputs.shape[-1] * inputs.itemsize == 4 * self._depth
        scaling = (None, None, None) if scales is None else (scales.data_ptr(), *self._scaling)
        size = outputs.numel() // self._columns, self._columns, self._depth
        self._multiply(outputs.data_ptr(), inputs.data_ptr(), self._weights, *scaling, *size)
        return outputs
