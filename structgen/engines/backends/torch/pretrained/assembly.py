"""Turn a transformers model and tokenizer into an engine that suits the hardware."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from transformers import PreTrainedModel

from structgen.engines.backends.torch.backend import choose_limits
from structgen.engines.backends.torch.linear.int8 import Int8Kernel
from structgen.engines.backends.torch.linear.kernels import float_kernel, plain_kernel
from structgen.engines.backends.torch.linear.replacing import replace_linears
from structgen.engines.backends.torch.memory import cache_bytes_per_token
from structgen.engines.backends.torch.pretrained.packing import way_to_run
from structgen.engines.decoding.backend import Limits
from structgen.engines.decoding.engine import TokenEngine
from structgen.engines.models.folder import wrap_tokenizer

_UNSTATED_CONTEXT = 8192


def assemble(
    name: str,
    model: PreTrainedModel,
    tokenizer: Any,
    *,
    int8: bool = False,
    batch_size: int | None = None,
) -> TokenEngine:
    model.eval()
    stated_eos = getattr(model.generation_config, "eos_token_id", None)
    wrapped = wrap_tokenizer(name, tokenizer, model.config.get_text_config().vocab_size, stated_eos)
    way = way_to_run(model)
    kernel = Int8Kernel if int8 else float_kernel(model.dtype)
    if model.device.type == "cpu" and kernel is not plain_kernel:
        replace_linears(model, kernel)
    limits = _limits(model, batch_size, way.state_bytes)
    if not way.is_packed:
        limits = replace(limits, batch_size=batch_size or 8, has_states=True)
    return TokenEngine(name, way.make(model, limits), wrapped)


def context_of(model: PreTrainedModel) -> int:
    config = model.config.get_text_config()
    names = ("max_position_embeddings", "max_seq_len", "seq_length")
    return next(filter(None, (getattr(config, n, None) for n in names)), _UNSTATED_CONTEXT)


def _limits(model: PreTrainedModel, batch_size: int | None, state_bytes: int) -> Limits:
    config, context = model.config.get_text_config(), context_of(model)
    devices = list(dict.fromkeys(parameter.device for parameter in model.parameters()))
    token_bytes = cache_bytes_per_token(config, model.dtype)
    return choose_limits(devices, context, token_bytes, batch_size, state_bytes)
