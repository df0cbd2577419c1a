"""The private operators of torch that we use. No other module names one.

The public functions do not return a softmax's denominator, and do not keep a weight in the layout
that the processor wants. Each of these is None if this torch lacks it. Its callers then take a
slower path through public functions.
"""

from __future__ import annotations

from typing import Any

import torch


def _find(*path: str) -> Any:
    found: Any = torch
    for name in path:
        found = getattr(found, name, None)
    return found


# The kernel behind `scaled_dot_product_attention` on a CPU.
cpu_flash = _find("_scaled_dot_product_flash_attention_for_cpu")
# The CUDA kernel behind `varlen_attn`, which passes on `seqused_k` only from torch 2.12.
varlen_flash = _find("ops", "aten", "_flash_attention_forward", "default")
# oneDNN's matrix products, and the functions that lay out a weight for them.
pack_float = _find("ops", "mkldnn", "_reorder_linear_weight")
float_product = _find("ops", "mkldnn", "_linear_pointwise", "default")
pack_int8 = _find("ops", "onednn", "qlinear_prepack")
int8_product = _find("ops", "onednn", "qlinear_pointwise", "default")
