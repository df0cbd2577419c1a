"""From a .gguf file and llama.cpp's options to an engine."""

from __future__ import annotations

import ctypes
import logging
import os
import re
from dataclasses import replace
from typing import Any

from structgen.engines.backends import machine as host
from structgen.engines.backends.llamacpp.backend import LlamaCppBackend
from structgen.engines.backends.llamacpp.library import library
from structgen.engines.backends.llamacpp.model import Model
from structgen.engines.decoding.backend import Limits
from structgen.engines.decoding.engine import TokenEngine
from structgen.engines.models.hub import fetch_file
from structgen.errors import ModelError, OptionError

_USUAL_CONTEXT = 8192  # llama.cpp allocates its whole cache at once, so more needs n_ctx
_BATCH_SLOTS = 4096  # beyond one context, for the other sequences of a batch
_CELL_STEP = 256  # llama.cpp rounds its cache up to this
_ALL_LAYERS = 999
_UNITS = {"": 1, "b": 1} | {
    f"{letter}{ending}": base**power
    for power, letter in enumerate("kmgt", 1)
    for ending, base in (("b", 1000), ("ib", 1024))
}
_NO_DEVICES = ctypes.c_void_p()  # an empty list, so that no card is even opened
_log = logging.getLogger("structgen")
_HUB_FILE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/(.+\.gguf)")


def load(
    name: str,
    *,
    device: str = "auto",
    batch_size: int | None = None,
    n_ctx: int | None = None,
    n_threads: int | None = None,
    n_batch: int = 512,
    n_gpu_layers: int | None = None,
    prefer_cpu: bool = False,
    seed: int | None = None,
    use_mmap: bool = True,
    use_mlock: bool = False,
    cache_capacity: int | str | None = None,
    flash_attn: bool | None = None,
) -> TokenEngine:
    _check_numbers(1, n_ctx=n_ctx, n_threads=n_threads, n_batch=n_batch)
    _check_numbers(-1, n_gpu_layers=n_gpu_layers, seed=seed)
    _check_flags(
        prefer_cpu=prefer_cpu, use_mmap=use_mmap, use_mlock=use_mlock, flash_attn=flash_attn
    )
    capacity = None if cache_capacity is None else parse_size(cache_capacity)
    path = _find(name)
    llama = library()
    layers = _gpu_layers(llama, device, n_gpu_layers, prefer_cpu)
    model = Model(path, _model_settings(llama, device, layers, use_mmap, use_mlock))

    context, slots = _sizes(name, model, n_ctx, capacity)
    limits = Limits(
        context_length=context,
        cache_slots=slots,
        batch_size=32,
        step_tokens=min(n_batch, slots),
        overhead_tokens=100.0,
    )
    if model.has_state:  # each state takes megabytes, which llama.cpp allocates at once
        limits = replace(limits, has_states=True, batch_size=8, kept_unshared=1, kept_shared=2)
    if not layers:
        # On a CPU a pass has little fixed cost, and each token's attention is computed over the
        # whole cache before the other sequences are masked. So the less is in it, the better.
        limits = replace(limits, batch_size=4, overhead_tokens=5.0, kept_unshared=1, kept_shared=2)
    limits = replace(limits, batch_size=batch_size or limits.batch_size)

    settings = llama.llama_context_default_params()
    settings.n_ctx, settings.n_seq_max = slots, _lanes(limits, llama.llama_max_parallel_sequences())
    # llama.cpp starts with a trial pass of one token per sequence id, which its batch must hold.
    settings.n_batch = settings.n_ubatch = max(min(n_batch, slots), settings.n_seq_max)
    settings.n_threads = settings.n_threads_batch = n_threads or host.cores()
    settings.kv_unified = settings.swa_full = True  # both are needed to share any prefix
    settings.offload_kqv = settings.op_offload = layers > 0
    if flash_attn is not None or not layers:  # on a CPU it is slower for the few tokens of a step
        settings.flash_attn_type = int(bool(flash_attn))
    backend = LlamaCppBackend(model, settings, limits)
    seed = None if seed == -1 else seed  # in llama.cpp, -1 asks for a random seed
    return TokenEngine(name, backend, model.tokenizer(), kind="llamacpp", seed=seed)


def parse_size(size: object) -> int:
    """Bytes, from a number or from a text such as "2GiB"."""
    found = re.fullmatch(r"\s*([0-9]+(?:\.[0-9]+)?)\s*([a-z]*)\s*", str(size).lower())
    if found is None or found[2] not in _UNITS:
        raise OptionError(f'cache_capacity is {size!r}; use bytes, or a size such as "2GiB".')
    return int(float(found[1]) * _UNITS[found[2]])


def _check_numbers(least: int, **options: object) -> None:
    for name, value in options.items():
        if value is not None and not (type(value) is int and least <= value < 2**31):
            raise OptionError(f"{name} is {value!r}; use a whole number from {least} up.")


def _check_flags(**options: object) -> None:
    for name, value in options.items():
        if not isinstance(value, bool | None):
            raise OptionError(f"{name} is {value!r}; use True or False.")


def _find(name: str) -> str:
    """A file on disk, or `owner/repository/file.gguf` on the hub."""
    path = name
    if not os.path.exists(name.partition("/")[0] or "/") and (hub := _HUB_FILE.fullmatch(name)):
        path = str(fetch_file(*hub.groups()))
    try:
        with open(path, "rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise ModelError(
            f"{name} cannot be read: {str(error.strerror).lower()}. Give the path of a .gguf file."
        ) from None
    if magic != b"GGUF":
        raise ModelError(
            f"{name} is not a GGUF file, or is corrupt. Download it again, or convert the model "
            "with llama.cpp's convert_hf_to_gguf.py."
        )
    return path


def _gpu_layers(llama: Any, device: str, layers: int | None, prefer_cpu: bool) -> int:
    if prefer_cpu or device == "cpu":
        if device.startswith(("cuda", "mps")) or (layers and not prefer_cpu):
            raise OptionError("The options ask for both the CPU and a GPU. Leave one of them out.")
        return 0
    if llama.llama_supports_gpu_offload():
        return _ALL_LAYERS if layers in (None, -1) else int(layers or 0)
    if layers or device != "auto":
        raise ModelError(
            "This build of llama-cpp-python sees no GPU. Leave out n_gpu_layers and device, or "
            'install it again with CMAKE_ARGS="-DGGML_CUDA=on".'
        )
    return 0


def _model_settings(llama: Any, device: str, layers: int, mmap: bool, mlock: bool) -> Any:
    settings = llama.llama_model_default_params()
    settings.n_gpu_layers = layers
    mode = "_".join(name for name, wanted in (("MMAP", mmap), ("MLOCK", mlock)) if wanted)
    settings.load_mode = getattr(llama, f"LLAMA_LOAD_MODE_{mode or 'NONE'}")
    if not layers:
        settings.devices = ctypes.addressof(_NO_DEVICES)
    elif card := device.partition(":")[2]:
        settings.split_mode, settings.main_gpu = llama.LLAMA_SPLIT_MODE_NONE, int(card)
    return settings


def _lanes(limits: Limits, most: int) -> int:
    size, idle = limits.batch_size, limits.kept_shared + limits.kept_unshared + 1
    if size > (largest := most - (1 if limits.has_states else idle)):
        raise OptionError(f"batch_size is {size}; llama.cpp takes at most {largest}.")
    forks = size if limits.has_states else 0
    return min(size + forks + idle, most)


def _sizes(name: str, model: Model, n_ctx: int | None, capacity: int | None) -> tuple[int, int]:
    """The longest sequence, and the slots of the cache."""
    trained = model.trained_context or _USUAL_CONTEXT
    if n_ctx is not None and n_ctx > trained:
        _log.warning("n_ctx is %d, but %s was trained on %d tokens at most.", n_ctx, name, trained)
    context = n_ctx or min(trained, _USUAL_CONTEXT)
    each, free = model.cache_bytes_per_token(), host.free_memory()
    room = min(free // 2, (context + _BATCH_SLOTS + _CELL_STEP) * each)
    needed = -(-(n_ctx or 1) // _CELL_STEP) * _CELL_STEP * each
    if capacity is not None and capacity < needed:
        raise OptionError(
            f"cache_capacity is {capacity:,} bytes, but {name} needs {needed:,} for "
            f"{needed // each:,} tokens. Raise it{', or lower n_ctx' if n_ctx else ''}."
        )
    # A large capacity is not used in full, because llama.cpp's work buffers grow with the slots.
    size = min(capacity, (4 * context + _BATCH_SLOTS) * each) if capacity else max(room, needed)
    if size > free:
        raise ModelError(
            f"The cache needs {size / 2**30:,.1f} GiB, and {free / 2**30:,.1f} GiB are free. Lower "
            "n_ctx or cache_capacity."
        )
    return context, size // each // _CELL_STEP * _CELL_STEP
