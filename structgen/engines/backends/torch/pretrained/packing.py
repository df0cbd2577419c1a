"""Whether a model's steps can be packed. A wrong yes gives wrong logits without any error."""

from __future__ import annotations

import inspect
from typing import Any

import torch
from transformers import PreTrainedModel

from structgen.engines.backends.torch.pretrained.backends import PackedBackend
from structgen.engines.decoding.backend import Decision, Extent, Feed, Limits
from structgen.engines.request import Request

# The tests compare these with their own attention, so loading them needs no probe.
VERIFIED = frozenset(
    {"gemma2", "gemma3_text", "gpt2", "gpt_oss", "llama", "mistral", "phi3", "qwen2", "qwen3"}
)
_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "attention"}


def can_pack(model: PreTrainedModel) -> bool:
    config = model.config.get_text_config()
    if (
        not model.is_backend_compatible()
        or "logits_to_keep" not in inspect.signature(model.forward).parameters
        or not set(getattr(config, "layer_types", None) or ()) <= _ATTENTION_LAYERS
        or getattr(config, "attention_chunk_size", None)
        or _rope_depends_on_batch(getattr(config, "rope_parameters", None))
    ):
        return False
    if config.model_type in VERIFIED:
        return True
    # A window shows only on long inputs, and some architectures never pass theirs on.
    return not _has_window(config) and _probe(model)


def _has_window(config: Any) -> bool:
    kinds = getattr(config, "layer_types", None) or ["sliding_attention"]
    return bool(getattr(config, "sliding_window", None)) and "sliding_attention" in kinds


def _rope_depends_on_batch(parameters: object) -> bool:
    """These kinds pick their frequencies from the largest position in the call."""
    if not isinstance(parameters, dict):
        return False
    kind = str(parameters.get("rope_type"))
    nested = any(map(_rope_depends_on_batch, parameters.values()))
    return nested or "dynamic" in kind or kind == "longrope"


@torch.inference_mode()
def _probe(model: PreTrainedModel) -> bool:
    """Compare the model's own logits with those of two sequences packed over two steps."""
    size = model.config.get_text_config().vocab_size
    texts = [[(7 + 31 * index + 101 * text) % size for index in range(12)] for text in range(2)]
    expected = torch.cat(
        [
            model(input_ids=torch.tensor([tokens], device=model.device)).logits[0, 8:]
            for tokens in texts
        ]
    ).float()

    def feeds(cached: int, end: int) -> list[Feed]:
        decisions = [Decision(index) for index in range(max(cached, 8), end)]
        return [
            Feed(Request(""), end, tokens[:end], cached, decisions, (Extent(12 * text, end),))
            for text, tokens in enumerate(texts)
        ]

    limits = Limits(context_length=12, cache_slots=24, batch_size=2, step_tokens=24)
    try:
        backend = PackedBackend(model, limits)
        backend.forward(feeds(0, 8))
        found = backend.forward(feeds(8, 12)).float()
    except Exception:  # whatever the architecture trips over, the plain loop serves it
        return False
    finally:
        model.set_attn_implementation(model.get_correct_attn_implementation(None))  # its default
    tolerance = 1e-3 if model.dtype == torch.float32 else 0.1
    return bool((found - expected).norm() <= tolerance * (expected - expected.mean()).norm())
