"""Linear layers whose weights are laid out once for the CPU's matrix kernels."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn


class PrepackedLinear(nn.Module):
    """oneDNN otherwise reorders a bfloat16 weight at every call, which is most of a small pass."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), None)
        self._bias = None if linear.bias is None else linear.bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = _linear(inputs, self._packed, self._bias, "none", [], "")
        return outputs


def _linear(*arguments: object) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(*arguments)  # type: ignore[no-any-return]


def replace_linears(model: nn.Module, replace: Callable[[nn.Linear], nn.Module]) -> None:
    """One at a time, so that only one weight is ever held twice."""
    for name in [name for name, module in model.named_modules() if type(module) is nn.Linear]:
        parent, _, attribute = name.rpartition(".")
        owner = model.get_submodule(parent)
        setattr(owner, attribute, replace(getattr(owner, attribute)))
