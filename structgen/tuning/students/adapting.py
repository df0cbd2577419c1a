"""A language model with a PEFT adapter: its loss on a batch, and its files."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import Module, ModuleList
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint

from structgen.engines.backends.torch.adapter import ADAPTER_CONFIG, ADAPTER_WEIGHTS
from structgen.engines.backends.torch.linear.replacing import read_directly
from structgen.engines.backends.torch.pretrained.merging import adaptable
from structgen.engines.backends.torch.pretrained.reading import no_progress_bars, read_pretrained
from structgen.engines.models.hub import fetch
from structgen.errors import ModelError
from structgen.extras import import_extra
from structgen.tuning.machine import Machine
from structgen.tuning.students.samples import Tokens

_RANK, _ALPHA = 16, 32
_RATE, _AT_WIDTH = 1e-3, 576  # a wider model needs a lower rate
_KEPT_STATES = 50  # about what a layer keeps for the backward pass, in multiples of its width
_SHORT = 160  # tokens; up to here, a CPU trains plain attention faster than the fused kernel
_MOST_KEPT_BYTES = 2 << 30  # beyond this they are computed again


def import_peft() -> Any:
    return import_extra("peft", "tune", "The lora student", ModelError)


class Adapting:
    def __init__(self, base: str, machine: Machine, seed: int, copy_to: Path | None = None) -> None:
        """`copy_to` gets the base as it is before training, in safetensors and JSON."""
        self._peft = peft = import_peft()
        self._machine = machine
        dtype = torch.bfloat16 if machine.halves else torch.float32
        self._model, tokenizer = read_pretrained(base, dtype, machine.device, may_spread=False)
        if copy_to is not None:
            with no_progress_bars():
                self._model.save_pretrained(copy_to, save_original_format=False)
            tokenizer.save_pretrained(copy_to, save_jinja_files=False)
        self._config = {
            "peft_type": "LORA",
            "r": _RANK,
            "lora_alpha": _ALPHA,
            "target_modules": _targets(self._model),
            "fan_in_fan_out": not any(w.is_contiguous() for w in adaptable(self._model).values()),
        }
        torch.manual_seed(seed)
        try:
            self._wrapped = peft.get_peft_model(self._model, peft.LoraConfig(**self._config))
        except ValueError as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            raise ModelError(f"PEFT cannot adapt {base}: {reason:.200}. Use another.") from error
        self._config["base_model_name_or_path"] = base if copy_to is None else copy_to.name
        self._config["revision"] = None if os.path.isdir(base) else fetch(base).name
        self._spares_memory = False
        lists = (each for each in self._model.modules() if isinstance(each, ModuleList))
        for layer in max(lists, key=len, default=()):
            layer.forward = partial(self._run, layer, layer.forward)
        sizes = self._model.config.get_text_config()
        self._kept = _KEPT_STATES * sizes.hidden_size * sizes.num_hidden_layers * dtype.itemsize
        self.weights = [weight for weight in self._model.parameters() if weight.requires_grad]
        self.rate: float = _RATE * (_AT_WIDTH / sizes.hidden_size) ** 0.5

    def expect(self, longest: int) -> None:
        """Prepare for samples of up to so many tokens."""
        if longest <= _SHORT and self._machine.device.type == "cpu":
            self._model.set_attn_implementation("eager")

    def go_on_from(self, folder: Path) -> None:
        self._peft.set_peft_model_state_dict(self._wrapped, load_file(folder / ADAPTER_WEIGHTS))

    def loss(self, batch: Sequence[Tokens]) -> Tensor:
        # Padding comes last, where no token that counts can see it, so nothing is masked.
        ids = pad_sequence([torch.tensor(each.ids) for each in batch], batch_first=True)
        ids = ids.to(self._machine.device)
        places = [(row, place) for row, each in enumerate(batch) for place in each.targets]
        rows, targets = torch.tensor(places, device=ids.device).T
        self._spares_memory = ids.numel() * self._kept > _MOST_KEPT_BYTES

        # The last layer gets only the states that matter; what a model does after it still happens.
        def narrowed(layer: Module, inputs: tuple[Tensor]) -> Tensor:
            return inputs[0][rows, targets - 1][None]

        hook = self._model.get_output_embeddings().register_forward_pre_hook(narrowed)
        with hook, self._machine.autocast():
            fed = ids[:, :-1]
            output = self._model(fed, attention_mask=torch.ones_like(fed), use_cache=False)
        return torch.nn.functional.cross_entropy(output.logits[0].float(), ids[rows, targets])

    def save(self, folder: Path) -> None:
        """Not by PEFT's `save_pretrained`, which also asks the hub and writes a model card."""
        tensors = self._peft.get_peft_model_state_dict(self._wrapped, save_embedding_layers=False)
        save_file(tensors, folder / ADAPTER_WEIGHTS)
        (folder / ADAPTER_CONFIG).write_text(json.dumps(self._config, indent=2) + "\n")

    def _run(self, layer: Module, forward: Callable[..., Any], *inputs: Any, **options: Any) -> Any:
        def run(*inputs: Any) -> Any:
            # PEFT would widen each input to float32, only for autocast to narrow it again.
            with self._peft.helpers.disable_input_dtype_casting(layer):
                return forward(*inputs, **options)

        if self._spares_memory:
            return checkpoint(run, *inputs, use_reentrant=False)
        return run(*inputs)


def _targets(model: Any) -> list[str]:
    """Not the layers whose weight the model reads itself, which would go round an adapter."""
    targets = []
    for name in (name.removesuffix(".weight") for name in adaptable(model)):
        parent, _, own = name.rpartition(".")
        kind: type = type(model.get_submodule(parent))
        if own not in read_directly(kind):
            targets.append(name)
    return targets
