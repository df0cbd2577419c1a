"""From a name to a torch engine: straight from its files if possible, else by transformers."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch

from structgen.engines.token_engine import TokenEngine
from structgen.engines.torch.hardware import pick_device, pick_dtype
from structgen.engines.torch.llama.checkpoint import Checkpoint
from structgen.engines.torch.memory import is_out_of_memory, room_for_weights, too_large
from structgen.errors import ModelError


def load(
    name: str, *, device: str = "auto", dtype: str = "auto", batch_size: int | None = None
) -> TokenEngine:
    return _load(name, device, dtype, batch_size)


def _load(name: str, device_name: str, dtype_name: str, batch_size: int | None) -> TokenEngine:
    device = pick_device(device_name)
    dtype = pick_dtype(dtype_name, device)
    int8 = dtype_name == "int8"
    checkpoint = Checkpoint.find(name) if device.type == "cpu" else None
    if checkpoint is None:
        from structgen.engines.torch.assembly import assemble
        from structgen.engines.torch.pretrained import read_pretrained

        spread = device_name == "auto" and device.type == "cuda"
        model, tokenizer = read_pretrained(name, dtype, device, may_spread=spread)
        # If that was a download, this first run should compute as the later ones will.
        checkpoint = Checkpoint.find(name) if device.type == "cpu" else None
        if checkpoint is None:
            build = partial(assemble, name, model, tokenizer, int8=int8, batch_size=batch_size)
            return _in_a_brief_thread(name, build)
        del model
    needed = checkpoint.parameters * (1 if int8 else dtype.itemsize)
    if needed > (room := room_for_weights(torch.device("cpu"))):
        raise too_large(name, needed, room, "int8" if int8 else dtype, device)
    build = partial(checkpoint.engine, name, dtype, int8=int8, batch_size=batch_size)
    return _in_a_brief_thread(name, build)


def _in_a_brief_thread(name: str, build: Callable[[], TokenEngine]) -> TokenEngine:
    # A thread keeps its OpenMP team for life. With a second team beside the worker's, their
    # threads outnumber the cores and stop spinning, which makes a small pass a third slower.
    with ThreadPoolExecutor(1) as briefly:
        try:
            return briefly.submit(build).result()
        except (MemoryError, RuntimeError, OSError) as error:
            if not is_out_of_memory(error):
                raise
            message = f"{name} does not fit in memory. Use a smaller model or dtype."
            raise ModelError(message) from error
