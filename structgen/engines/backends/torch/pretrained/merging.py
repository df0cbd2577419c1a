"""Add an adapter to the weights of a transformers model."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from structgen.engines.backends.torch.adapter import Adapter


def adaptable(model: PreTrainedModel) -> dict[str, Tensor]:
    """The weight of each linear layer, as outputs by inputs. Not the last, which is often tied."""
    return {
        f"{name}.weight": layer.weight.T if isinstance(layer, Conv1D) else layer.weight
        for name, layer in model.named_modules()
        if type(layer) in (nn.Linear, Conv1D) and layer is not model.get_output_embeddings()
    }


@torch.no_grad()
def merge(name: str, model: PreTrainedModel, adapter: Adapter) -> None:
    weights = adaptable(model)
    adapter.check(name, {key: weight.shape for key, weight in weights.items()})
    for key in adapter.factors:
        weights[key].copy_(adapter.merged(key, weights[key]))
