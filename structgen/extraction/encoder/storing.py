"""An encoder's files. They are JSON and safetensors, and nothing in them names code to run."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModel
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES
from transformers.utils import logging

from structgen.errors import ModelError
from structgen.extraction.encoder.form import Form, Group, Slot
from structgen.extraction.encoder.network import Network
from structgen.extraction.encoder.passage import Splitter

_LAYOUT, _WEIGHTS, _TOKENIZER = "encoder.json", "encoder.safetensors", "tokenizer.json"
# Through these, a configuration could have transformers fetch a kernel or a class from the hub.
_NAMES_CODE = ("implementation", "auto_map", "quantization", "_name_or_path")


@dataclass
class _Layout:
    slots: tuple[Slot, ...]
    groups: tuple[Group, ...]
    window: int
    config: dict[str, Any]


def save(network: Network, folder: Path) -> None:
    form, splitter = network.form, network.splitter
    config = _harmless(network.body.config.to_dict())
    layout = _Layout(form.slots, form.groups, splitter.window, config)
    (folder / _LAYOUT).write_bytes(TypeAdapter(_Layout).dump_json(layout, indent=1))
    splitter.tokenizer.save(str(folder / _TOKENIZER))
    save_file(
        {
            name: weight.to("cpu", torch.float16 if name.startswith("body.") else None).contiguous()
            for name, weight in network.state_dict().items()
        },
        folder / _WEIGHTS,
    )


def load(folder: Path, dtype: torch.dtype = torch.float32) -> Network:
    try:
        layout = TypeAdapter(_Layout).validate_python(json.loads((folder / _LAYOUT).read_bytes()))
        # Models of other types may download parts of themselves while they are built.
        if (kind := layout.config.get("model_type")) not in MODEL_FOR_MASKED_LM_MAPPING_NAMES:
            raise ValueError(f"{kind!r} is no text encoder that this transformers knows")
        splitter = Splitter(Tokenizer.from_file(str(folder / _TOKENIZER)), layout.window)
        with quietly():
            config = AutoConfig.for_model(**_harmless(layout.config))
            body = AutoModel.from_config(config, dtype=dtype, trust_remote_code=False)
        network = Network(body, splitter, Form(layout.slots, layout.groups))
        network.load_state_dict(load_file(folder / _WEIGHTS))
    except Exception as error:  # each library has its own ways of saying that a file is damaged
        reason = " ".join(str(error).split())
        raise ModelError(
            f"The encoder in {folder} cannot be loaded: {reason:.200}. Copy the whole folder again."
        ) from error
    return network.eval()


@contextmanager
def quietly() -> Iterator[None]:
    """transformers reports the heads that a base had, which are of no use here."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def _harmless(config: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _harmless(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if not any(name in str(key) for name in _NAMES_CODE)
    }
