"""From a name to a torch engine: straight from its files if possible, else by transformers."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch

from structgen.engines.backends.torch.adapter import Adapter
from structgen.engines.backends.torch.hardware import pick_device, pick_dtype
from structgen.engines.backends.torch.llama.checkpoint import Checkpoint
from structgen.engines.backends.torch.memory import is_out_of_memory, room_for_weights, too_large
from structgen.engines.decoding.engine import TokenEngine
from structgen.engines.models.folder import MALFORMED, read_json
from structgen.engines.models.hub import fetch
from structgen.errors import ModelError


def load(
    name: str, *, device: str = "auto", dtype: str = "auto", batch_size: int | None = None
) -> TokenEngine:
    return load_adapted(name, None, device=device, dtype=dtype, batch_size=batch_size)


def load_adapted(
    name: str, adapter: Adapter | None, *, device: str, dtype: str, batch_size: int | None
) -> TokenEngine:
    """The adapter is merged first, before the weights are fused and packed."""
    place = pick_device(device)
    int8 = dtype == "int8"
    may_spread = device == "auto" and place.type == "cuda"

    def refuse_if_too_large(folder: Path) -> None:
        from structgen.engines.backends.torch.pretrained.reading import place_weights

        place_weights(name, pick_dtype(dtype, place, _architecture(folder)), place, may_spread)

    folder = fetch(name, before_weights=refuse_if_too_large)
    precision = pick_dtype(dtype, place, _architecture(folder))
    checkpoint = Checkpoint.find(name, folder) if place.type == "cpu" else None
    if checkpoint is None:
        from structgen.engines.backends.torch.pretrained.assembly import assemble
        from structgen.engines.backends.torch.pretrained.merging import merge
        from structgen.engines.backends.torch.pretrained.reading import read_pretrained

        model, tokenizer = read_pretrained(name, precision, place, may_spread)

        def assembled() -> TokenEngine:
            if adapter is not None:
                merge(name, model, adapter)
            return assemble(name, model, tokenizer, int8=int8, batch_size=batch_size)

        return _in_a_brief_thread(name, assembled)
    needed = checkpoint.parameters * (1 if int8 else precision.itemsize)
    if needed > (room := room_for_weights(torch.device("cpu"))):
        raise too_large(name, needed, room, "int8" if int8 else precision, place)
    build = partial(
        checkpoint.engine, name, precision, int8=int8, batch_size=batch_size, adapter=adapter
    )
    return _in_a_brief_thread(name, build)


def _architecture(folder: Path) -> str:
    try:
        return str(read_json(folder / "config.json")["model_type"])
    except MALFORMED:  # transformers says what is wrong with the file
        return ""


def _in_a_brief_thread(name: str, build: Callable[[], TokenEngine]) -> TokenEngine:
    # A thread that computes with torch keeps its OpenMP threads until it ends. If the caller's
    # stayed alive beside those of the engine's worker, they would outnumber the cores. OpenMP then
    # sleeps between operations instead of spinning, which makes a small pass a third slower.
    with ThreadPoolExecutor(1) as briefly:
        try:
            return briefly.submit(build).result()
        except (MemoryError, RuntimeError, OSError) as error:
            if not is_out_of_memory(error):
                raise
            message = f"{name} does not fit in memory. Use a smaller model or dtype."
            raise ModelError(message) from error
