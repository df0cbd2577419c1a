"""Read a model and its tokenizer with transformers, and explain what goes wrong in one line."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedModel,
)
from transformers.utils import logging as transformers_logging

from structgen.engines.backends.torch.memory import is_out_of_memory, room_for_weights, too_large
from structgen.engines.models.folder import processors_template
from structgen.engines.models.hub import fetch
from structgen.errors import ModelError

_TEXT_WEIGHTS = {r"^language_model\.": "", r"^model\.language_model\.": "model."}


def read_pretrained(
    name: str, dtype: torch.dtype, device: torch.device, may_spread: bool
) -> tuple[PreTrainedModel, Any]:
    """The files must be on disk already: see `hub.fetch`."""
    placement = place_weights(name, dtype, device, may_spread)
    tokenizer = read_part(AutoTokenizer.from_pretrained, name)
    tokenizer.chat_template = tokenizer.chat_template or processors_template(fetch(name))
    options = {"dtype": dtype, "output_loading_info": True, **placement}
    if (part := _text_part(read_part(AutoConfig.from_pretrained, name))) is not None:
        options |= {"config": part, "key_mapping": _TEXT_WEIGHTS}
    model, report = read_part(AutoModelForCausalLM.from_pretrained, name, **options)
    if missing := sorted(report["missing_keys"]):
        raise ModelError(
            f"{name} lacks {len(missing)} of a causal language model's weights, such as "
            f"{missing[0]}. Use a complete text-generation model."
        )
    return model, tokenizer


def read_part(reader: Callable[..., Any], name: str, **options: Any) -> Any:
    # By name and not by cache folder, because transformers picks some tokenizers by the name.
    with _explained(name), no_progress_bars():
        return reader(name, local_files_only=True, trust_remote_code=False, **options)


@contextmanager
def no_progress_bars() -> Iterator[None]:
    enabled = transformers_logging.is_progress_bar_enabled()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        if enabled:
            transformers_logging.enable_progress_bar()


def outline(name: str) -> PreTrainedModel:
    """The model's layers, without their weights."""
    whole = read_part(AutoConfig.from_pretrained, name)
    config = _text_part(whole) or whole
    with _explained(name), torch.device("meta"):
        model: PreTrainedModel = AutoModelForCausalLM.from_config(config, trust_remote_code=False)
    return model


def _text_part(config: Any) -> Any:
    """Of a model that also sees, such as Mistral 3, if transformers will not pick that out."""
    part = getattr(config, "text_config", None)
    if type(config) in MODEL_FOR_CAUSAL_LM_MAPPING or type(part) not in MODEL_FOR_CAUSAL_LM_MAPPING:
        return None
    for setting in ("tie_word_embeddings", "quantization_config"):
        if hasattr(config, setting):
            setattr(part, setting, getattr(config, setting))
    return part


def place_weights(
    name: str, dtype: torch.dtype, device: torch.device, may_spread: bool
) -> dict[str, Any]:
    """The options that say where the weights go. Raises if config.json shows no room."""
    config = read_part(AutoConfig.from_pretrained, name)
    on_one = {} if device.type == "cpu" else {"device_map": device}
    if getattr(config, "quantization_config", None):
        return on_one  # its size cannot be told from its number of parameters
    needed = outline(name).num_parameters() * dtype.itemsize

    room = {device.index or 0: room_for_weights(device)}
    if needed <= sum(room.values()):
        return on_one
    if may_spread:
        cards = range(torch.cuda.device_count())
        room = {n: room_for_weights(torch.device("cuda", n)) for n in cards}
        if needed <= sum(room.values()):
            return {"device_map": "balanced", "max_memory": room}
    raise too_large(name, needed, sum(room.values()), dtype, device)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        if is_out_of_memory(error):
            message = "does not fit in memory. Use a smaller model or dtype."
        elif "Unrecognized configuration class" in reason:
            message = "is not a causal language model. Use a text-generation model."
        else:
            message = (
                f"could not be loaded: {reason:.300}. Check that its files are complete, and that "
                "this version of transformers supports it."
            )
        raise ModelError(f"{name} {message}") from error
