"""From a name to a torch engine: straight from its files if possible, else by transformers."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch

from structgen.engines.backends.torch.hardware import pick_device, pick_dtype
from structgen.engines.backends.torch.llama.checkpoint import Checkpoint
from structgen.engines.backends.torch.memory import is_out_of_memory, room_for_weights, too_large
from structgen.engines.decoding.engine import TokenEngine
from structgen.errors import ModelError


def load(
    name: str, *, device: str = "auto", dtype: str = "auto", batch_size: int | None = None
) -> TokenEngine:
    place = pick_device(device)
    precision = pick_dtype(dtype, place)
    int8 = dtype == "int8"
    checkpoint = Checkpoint.find(name) if place.type == "cpu" else None
    if checkpoint is None:
        from structgen.engines.backends.torch.pretrained.assembly import assemble
        from structgen.engines.backends.torch.pretrained.reading import read_pretrained

        spread = device == "auto" and place.type == "cuda"
        model, tokenizer = read_pretrained(name, precision, place, may_spread=spread)
        # If that was a download, this first run should compute as the later ones will.
        checkpoint = Checkpoint.find(name) if place.type == "cpu" else None
        if checkpoint is None:
            build = partial(assemble, name, model, tokenizer, int8=int8, batch_size=batch_size)
            return _in_a_brief_thread(name, build)
        del model
    needed = checkpoint.parameters * (1 if int8 else precision.itemsize)
    if needed > (room := room_for_weights(torch.device("cpu"))):
        raise too_large(name, needed, room, "int8" if int8 else precision, place)
    build = partial(checkpoint.engine, name, precision, int8=int8, batch_size=batch_size)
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
