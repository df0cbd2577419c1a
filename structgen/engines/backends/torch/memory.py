"""How much memory a device has left, and what a model needs of it."""

from __future__ import annotations

from typing import Any

import torch

from structgen.engines.backends.machine import free_memory
from structgen.errors import ModelError

_WEIGHTS_SHARE = 0.9  # of free memory; the cache and the activations need the rest


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        held = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return int(torch.cuda.mem_get_info(device)[0]) + held
    return free_memory()


def room_for_weights(device: torch.device) -> int:
    return int(_WEIGHTS_SHARE * free_bytes(device))


def too_large(
    name: str, needed: int, room: int, dtype: torch.dtype | str, device: torch.device
) -> ModelError:
    precision = str(dtype).removeprefix("torch.")
    return ModelError(
        f"{name} does not fit in memory: it needs {needed / 2**30:,.1f} GiB as {precision}, and "
        f"{device.type} has {room / 2**30:,.1f} GiB for it. Use a smaller model"
        + (", or dtype bfloat16." if dtype == torch.float32 else ".")
    )


def cache_bytes_per_token(config: Any, dtype: torch.dtype) -> int:
    if getattr(config, "is_heterogeneous", False):  # as Gemma 4, whose layers' heads differ
        return sum(map(_cached_numbers, config.per_layer_config)) * dtype.itemsize
    layers = getattr(config, "num_hidden_layers", None) or 1
    return int(layers * _cached_numbers(config) * dtype.itemsize)


def _cached_numbers(layer: Any) -> int:
    heads = getattr(layer, "num_attention_heads", None) or 1
    key_heads = getattr(layer, "num_key_value_heads", None) or heads
    hidden = getattr(layer, "hidden_size", None) or heads
    width = getattr(layer, "qk_head_dim", None) or getattr(layer, "head_dim", None)
    return int(2 * key_heads * (width or hidden // heads))


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    # The CPU and Apple allocators raise a plain RuntimeError.
    signs = ("out of memory", "can't allocate memory", "cannot allocate memory")
    return isinstance(error, RuntimeError | OSError) and any(s in str(error).lower() for s in signs)
