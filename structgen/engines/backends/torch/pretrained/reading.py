"""Read a model and its tokenizer with transformers, and explain what goes wrong in one line."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from huggingface_hub import try_to_load_from_cache
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedModel
from transformers.utils import logging as transformers_logging

from structgen.engines.backends.torch.memory import is_out_of_memory, room_for_weights, too_large
from structgen.errors import ModelError, StructgenError


def read_pretrained(
    name: str, dtype: torch.dtype, device: torch.device, *, may_spread: bool
) -> tuple[PreTrainedModel, Any]:
    try:
        config = _read(AutoConfig.from_pretrained, name)
        placement = _place(name, config, dtype, device, may_spread)
        tokenizer = _read(AutoTokenizer.from_pretrained, name)
        model, report = _read(
            AutoModelForCausalLM.from_pretrained,
            name,
            dtype=dtype,
            output_loading_info=True,
            **placement,
        )
    except StructgenError:
        raise
    except Exception as error:
        raise _explain(name, error) from error
    if missing := sorted(report["missing_keys"]):
        raise ModelError(
            f"{name} lacks {len(missing)} of a causal language model's weights, such as "
            f"{missing[0]}. Use a complete text-generation model."
        )
    return model, tokenizer


def _read(reader: Callable[..., Any], name: str, **options: Any) -> Any:
    """What is already on disk is used without asking the hub: quicker, and works offline."""
    if os.path.isdir(name) or _is_cached(name):
        try:
            with _no_progress_bars():
                return reader(name, local_files_only=True, trust_remote_code=False, **options)
        except OSError:
            if os.path.isdir(name):
                raise
    return reader(name, trust_remote_code=False, **options)


def _is_cached(name: str) -> bool:
    def cached(*files: str) -> bool:
        return any(isinstance(try_to_load_from_cache(name, file), str) for file in files)

    return cached("tokenizer_config.json") and cached("tokenizer.json", "tokenizer.model")


@contextmanager
def _no_progress_bars() -> Iterator[None]:
    enabled = transformers_logging.is_progress_bar_enabled()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        if enabled:
            transformers_logging.enable_progress_bar()


def _place(
    name: str, config: Any, dtype: torch.dtype, device: torch.device, may_spread: bool
) -> dict[str, Any]:
    """Where the weights go. A model that cannot fit is refused before they are downloaded."""
    on_one = {} if device.type == "cpu" else {"device_map": device}
    if getattr(config, "quantization_config", None):
        return on_one  # its size cannot be told from its number of parameters
    with torch.device("meta"):
        outline: PreTrainedModel = AutoModelForCausalLM.from_config(config, trust_remote_code=False)
    needed = outline.num_parameters() * dtype.itemsize

    room = {device.index or 0: room_for_weights(device)}
    if needed <= sum(room.values()):
        return on_one
    if may_spread:
        cards = range(torch.cuda.device_count())
        room = {n: room_for_weights(torch.device("cuda", n)) for n in cards}
        if needed <= sum(room.values()):
            return {"device_map": "balanced", "max_memory": room}
    raise too_large(name, needed, sum(room.values()), dtype, device)


def _explain(name: str, error: Exception) -> ModelError:
    reason = str(error).strip().partition("\n")[0].rstrip(".")
    if is_out_of_memory(error):
        return ModelError(f"{name} does not fit in memory. Use a smaller model or dtype.")
    if "gated" in reason:
        return ModelError(f"{name} is gated. Ask for access on its page, then run `hf auth login`.")
    if "Unrecognized configuration class" in reason:
        return ModelError(f"{name} is not a causal language model. Use a text-generation model.")
    if not os.path.isdir(name) and not isinstance(try_to_load_from_cache(name, "config.json"), str):
        return ModelError(
            f"The model {name!r} was not found: it is no folder here, and the Hugging Face hub "
            "did not supply it. Check the name and the network; a private model needs "
            "`hf auth login`."
        )
    return ModelError(
        f"{name} could not be loaded: {reason:.300}. Check that its files are complete, and that "
        "this version of transformers supports it."
    )
