"""Which device and precision to use."""

from __future__ import annotations

import os
from functools import cache

import torch

from structgen.errors import ModelError, OptionError

_BEYOND_FLOAT16 = ("gemma", "glm4", "plamo")  # their activations overflow it


def pick_device(name: str) -> torch.device:
    if name == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        device = torch.device(name)
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda", "mps"):
        raise OptionError(f"device is {name!r}; use auto, cpu, cuda, cuda:N or mps.")
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    if device.type != "cpu" and (device.index or 0) >= counts[device.type]:
        raise ModelError(
            f"torch {torch.__version__} sees no device {name!r}. Use device 'auto' or 'cpu', or "
            "install a torch build and driver for this GPU."
        )
    return device


def pick_dtype(name: str, device: torch.device, architecture: str = "") -> torch.dtype:
    """The precision in which the weights are loaded. `architecture` is a `model_type`."""
    if name == "int8":
        if device.type != "cpu":
            raise OptionError("dtype 'int8' runs on CPUs only. Use device 'cpu', or dtype 'auto'.")
        name = "auto"  # int8 is for the linear layers; this is for the others
    if name != "auto":
        dtype: torch.dtype = getattr(torch, name)
        return dtype
    otherwise = torch.float32 if architecture.startswith(_BEYOND_FLOAT16) else torch.float16
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else otherwise
    if device.type == "mps":
        return torch.bfloat16 if torch.backends.mps.is_macos_or_newer(14, 0) else otherwise
    # Without processor instructions for it, bfloat16 is over ten times slower than float32.
    return torch.bfloat16 if cpu_has("avx512_bf16") else torch.float32


@cache
def cpu_has(feature: str) -> bool:
    """Whether the processor has an AVX-512 or AMX feature, and oneDNN is allowed to use it."""
    cap = os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper()
    if cap.startswith(("SSE", "AVX2")) or cap in ("AVX", "AVX512_CORE"):
        return False
    return bool(torch.cpu.get_capabilities().get(feature))
