"""Replace a model's linear layers by kernels whose weights are laid out once for the CPU."""

from __future__ import annotations

import inspect
import re
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from structgen.engines.backends.torch.linear.kernels import Kernel, MakeKernel

_LINEAR = (nn.Linear, Conv1D)
_READS_A_LAYER = re.compile(r"(\w+)\.(?:weight|bias|in_features|out_features)\b")
# Neighbours that usually read the same input, and are then cheaper as one product.
_SIBLINGS: list[tuple[str, ...]] = [("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj")]


class _Product:
    """One kernel for several layers. The first to see an input computes it for all."""

    def __init__(self, kernel: Kernel, widths: list[int]) -> None:
        self._kernel = kernel
        self._widths = widths
        self._inputs: Tensor | None = None
        self._unclaimed: dict[int, Tensor] = {}

    def part(self, index: int, inputs: Tensor) -> Tensor:
        if len(self._widths) == 1:
            return self._kernel(inputs)
        if inputs is not self._inputs or index not in self._unclaimed:
            self._unclaimed = dict(enumerate(self._kernel(inputs).split(self._widths, -1)))
        outputs = self._unclaimed.pop(index)
        self._inputs = inputs if self._unclaimed else None
        return outputs


class FastLinear(nn.Module):
    def __init__(self, product: _Product, index: int) -> None:
        super().__init__()
        self._product = product
        self._index = index

    def forward(self, inputs: Tensor) -> Tensor:
        return self._product.part(self._index, inputs)


def replace_linears(model: nn.Module, make_kernel: MakeKernel) -> None:
    """A few at a time, so that the weights are never all held twice."""
    for parent in [module for module in model.modules() if next(module.children(), None)]:
        names = [name for name, child in parent.named_children() if type(child) in _LINEAR]
        kind: type = type(parent)
        names = [name for name in names if name not in read_directly(kind)]
        groups = [group for group in _SIBLINGS if _can_fuse(parent, group, names)]
        groups += [(name,) for name in names if not any(name in group for group in groups)]
        for group in groups:
            weights, biases = zip(*(_parameters(getattr(parent, n)) for n in group), strict=True)
            bias = None if biases[0] is None else torch.cat(biases)
            weight = torch.cat(weights) if len(group) > 1 else weights[0].contiguous()
            product = _Product(make_kernel(weight, bias), list(map(len, weights)))
            for index, name in enumerate(group):
                setattr(parent, name, FastLinear(product, index))


@cache
def read_directly(kind: Any) -> frozenset[str]:
    """The layers whose weight a class reads itself, as Mamba's mixer does. Those must stay.

    A trial pass would miss the branches that it does not take, so the source is searched.
    """
    methods = [
        method
        for name, method in inspect.getmembers_static(kind, inspect.isfunction)
        if not name.startswith(("__", "_init")) and not hasattr(PreTrainedModel, name)
    ]
    source = "".join(map(inspect.getsource, [*methods, kind.forward]))
    return frozenset(_READS_A_LAYER.findall(source))


def _parameters(layer: nn.Linear | Conv1D) -> tuple[Tensor, Tensor | None]:
    weight = layer.weight.detach()
    bias = None if layer.bias is None else layer.bias.detach()
    return weight.T if isinstance(layer, Conv1D) else weight, bias


def _can_fuse(parent: nn.Module, group: tuple[str, ...], names: list[str]) -> bool:
    if not set(group) <= set(names):
        return False
    layers = [_parameters(getattr(parent, name)) for name in group]
    return len({(weight.shape[1], bias is None) for weight, bias in layers}) == 1
