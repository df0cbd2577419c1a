"""From a name to an LMDeploy engine, on TurboMind and nothing else."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import torch

from structgen.engines.engine import Engine
from structgen.engines.models.folder import explain, load_tokenizer
from structgen.engines.models.hub import fetch
from structgen.errors import ModelError, OptionError
from structgen.extras import import_extra


def load(
    name: str,
    *,
    device: str = "cuda",
    dtype: str = "auto",
    batch_size: int | None = None,
    tp: int = 1,
    session_len: int | None = None,
    cache_max_entry_count: float = 0.8,
    revision: str | None = None,
) -> Engine:
    _check(dtype, tp, session_len, cache_max_entry_count)
    devices = _devices(device, tp)
    with redirect_stdout(sys.stderr):  # its log keeps the stream that is stdout at this moment
        library = import_extra("lmdeploy", "lmdeploy", "The lmdeploy engine", ModelError)
        turbomind = import_extra(
            "lmdeploy.turbomind", "lmdeploy", "The lmdeploy engine", ModelError
        )
    from structgen.engines.hosted.lmdeploy.engine import LMDeployEngine

    folder = fetch(name, revision)
    config = library.TurbomindEngineConfig(
        dtype=dtype,
        tp=tp,
        devices=devices,
        session_len=session_len,
        cache_max_entry_count=cache_max_entry_count,
        enable_prefix_caching=True,  # for a chat's history, and an extractor's instructions
        language_model_only=True,
        enable_metrics=False,
    )
    config.max_batch_size = batch_size  # None is its default, but is refused as an argument
    try:
        tokenizer = load_tokenizer(name, folder)
        _refuse_fallback(name, folder, turbomind)
        with redirect_stdout(sys.stderr):
            pipeline = library.pipeline(str(folder), backend_config=config)
    except Exception as error:
        fix = "Lower session_len or cache_max_entry_count, raise tp, or use a smaller model"
        raise explain(name, folder, error, to_save_memory=fix) from error
    return LMDeployEngine(name, pipeline, tokenizer)


def _check(dtype: str, tp: object, session_len: object, share: object) -> None:
    if dtype not in ("auto", "float16", "bfloat16"):
        raise OptionError(f"dtype is {dtype!r}; with lmdeploy, use auto, float16 or bfloat16.")
    if type(tp) is not int or tp < 1:
        raise OptionError(f"tp is {tp!r}; use the number of GPUs that share the model.")
    if session_len is not None and (type(session_len) is not int or session_len < 2):
        raise OptionError(f"session_len is {session_len!r}; use a number of tokens, such as 8192.")
    if not (isinstance(share, float) and 0 < share < 1):
        raise OptionError(
            f"cache_max_entry_count is {share!r}; use the cache's share of free GPU memory, above "
            "0 and below 1."
        )


def _devices(device: str, tp: int) -> list[int]:
    kind, _, index = device.partition(":")
    if kind != "cuda":
        raise OptionError(
            f"device is {device!r}, but the lmdeploy engine runs only on CUDA GPUs. Use cuda or "
            "cuda:N, or the torch or llamacpp engine."
        )
    if not torch.cuda.is_available():
        raise ModelError(
            f"The lmdeploy engine needs a CUDA GPU, and torch {torch.__version__} sees none. Use a "
            "machine with one and `pip install '.[lmdeploy]'`; on a CPU, use the torch or llamacpp "
            "engine."
        )
    devices = list(range(int(index or 0), int(index or 0) + tp))
    if devices[-1] and devices[-1] >= (count := torch.cuda.device_count()):
        raise OptionError(
            f"tp is {tp} and device is {device!r}, which takes GPUs up to number {devices[-1]}, "
            f"but torch sees {count}. Lower them, or check CUDA_VISIBLE_DEVICES."
        )
    return devices


def _refuse_fallback(name: str, folder: Path, turbomind: Any) -> None:
    """A pipeline would only log these, and start its PyTorch engine with other options."""
    if not turbomind.is_available():
        reason = str(getattr(turbomind, "_import_error", "")).partition("\n")[0].rstrip(".")
        raise ModelError(
            f"LMDeploy's TurboMind cannot be loaded: {reason:.200}. Check the NVIDIA driver, and "
            "run `pip install '.[lmdeploy]'` in a new environment."
        )
    from lmdeploy.turbomind.supported_models import is_supported

    if not is_supported(str(folder)):
        raise ModelError(
            f"TurboMind does not support the architecture or quantisation of {name}. Use the torch "
            "engine, or run `lmdeploy serve api_server` and give its address as base_url."
        )
