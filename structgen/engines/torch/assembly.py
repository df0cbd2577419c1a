"""Turn a transformers model and tokenizer into an engine that suits the hardware."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from jinja2 import TemplateError
from transformers import PreTrainedModel

from structgen.engines.backend import Limits
from structgen.engines.request import Message
from structgen.engines.token_engine import TokenEngine
from structgen.engines.tokenizer import ChatTemplate, Tokenizer
from structgen.engines.torch.backends import PackedBackend, PlainBackend
from structgen.engines.torch.hardware import cpu_has
from structgen.engines.torch.int8 import Int8Kernel
from structgen.engines.torch.linear import PrepackedKernel, replace_linears
from structgen.engines.torch.memory import cache_bytes_per_token, free_bytes
from structgen.engines.torch.packing import can_pack
from structgen.errors import InputError, ModelError
from structgen.filters.vocabulary import Vocabulary

_CACHE_SHARE = 0.5  # of the memory that is free once the weights are loaded
_UNSTATED_CONTEXT = 8192
_SLOTS_PER_SEQUENCE = 2048
# Sequences in flight, tokens in a pass, and a pass's fixed cost in tokens.
_STEPS = {"cpu": (32, 512, 24.0), "mps": (32, 1024, 100.0), "cuda": (256, 8192, 1000.0)}
# Chat models often leave the token that ends a turn out of their configuration.
_END_OF_TURN = ("<|im_end|>", "<|eot_id|>", "<end_of_turn>", "<|end|>")


def assemble(
    name: str,
    model: PreTrainedModel,
    tokenizer: Any,
    *,
    int8: bool = False,
    batch_size: int | None = None,
) -> TokenEngine:
    model.eval()
    wrapped = wrap_tokenizer(name, model, tokenizer)
    packed = can_pack(model)
    _prepare_weights(model, int8=int8)
    limits = choose_limits(model, batch_size)
    if packed:
        return TokenEngine(name, PackedBackend(model, limits), wrapped)
    plain = replace(limits, batch_size=batch_size or 8, packed=False)
    return TokenEngine(name, PlainBackend(model, plain), wrapped)


def choose_limits(model: PreTrainedModel, batch_size: int | None = None) -> Limits:
    config = model.config.get_text_config()
    names = ("max_position_embeddings", "max_seq_len", "seq_length")
    context = next(filter(None, (getattr(config, n, None) for n in names)), _UNSTATED_CONTEXT)
    sequences, step_tokens, overhead = _STEPS[model.device.type]
    batch_size = batch_size or sequences

    # Layers keep their cache on their own device, so the fullest card sets the size.
    devices = {parameter.device for parameter in model.parameters()}
    room = _CACHE_SHARE * min(map(free_bytes, devices)) * len(devices)
    affordable = int(room / cache_bytes_per_token(config, model.dtype))
    return Limits(
        context_length=context,
        cache_slots=max(1, min(affordable, context + batch_size * _SLOTS_PER_SEQUENCE)),
        batch_size=batch_size,
        step_tokens=step_tokens,
        overhead_tokens=overhead,
    )


def _prepare_weights(model: PreTrainedModel, *, int8: bool) -> None:
    if int8:
        replace_linears(model, Int8Kernel)
        if not cpu_has("avx512_bf16"):
            model.float()
    elif model.device.type == "cpu" and model.dtype == torch.bfloat16 and cpu_has("avx512_bf16"):
        replace_linears(model, PrepackedKernel)


def wrap_tokenizer(name: str, model: PreTrainedModel, tokenizer: Any) -> Tokenizer:
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend is None or backend.get_vocab_size() <= len(backend.get_added_tokens_decoder()):
        raise ModelError(
            f"{name} has no tokenizer.json, and none could be made from its files. Save its fast "
            "tokenizer beside it with save_pretrained."
        )
    size = model.config.get_text_config().vocab_size
    stated = getattr(model.generation_config, "eos_token_id", None)
    template = str(tokenizer.chat_template or "")
    turn_ends = [backend.token_to_id(token) for token in _END_OF_TURN if token in template]
    ends = [tokenizer.eos_token_id, *(stated if isinstance(stated, list) else [stated])]
    eos = [token for token in (*ends, *turn_ends[:1]) if token is not None and token < size]
    return Tokenizer(
        backend,
        Vocabulary(backend.to_str(), eos, size),
        bos=tokenizer.bos_token_id,
        template=_chat_template(name, tokenizer) if template else None,
    )


def _chat_template(name: str, tokenizer: Any) -> ChatTemplate:
    def apply(messages: Sequence[Message]) -> str:
        return str(
            tokenizer.apply_chat_template(
                list(messages), tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        )

    def render(messages: Sequence[Message]) -> str:
        first, *rest = messages
        if first["role"] == "system" and rest:
            try:
                if first["content"].strip() in (text := apply(messages)):
                    return text
            except TemplateError:
                pass
            # This template refuses or drops a system message, so the first turn carries it.
            content = f"{first['content']}\n\n{rest[0]['content']}"
            messages = [Message(role=rest[0]["role"], content=content), *rest[1:]]
        try:
            return apply(messages)
        except TemplateError as error:
            raise InputError(
                f"The chat template of {name} refuses these messages: {error}. Change their "
                "roles, or pass the prompt as a string."
            ) from error

    return render
