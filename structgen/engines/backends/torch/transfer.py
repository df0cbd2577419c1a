"""Host data goes to a device without waiting for the work queued there."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor


def to_device(data: Any, device: torch.device, dtype: torch.dtype = torch.int64) -> Tensor:
    tensor = torch.as_tensor(data, dtype=dtype)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
