"""Which back end can run a model. A wrong choice gives wrong logits without any error."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import torch
from transformers import PreTrainedModel

from structgen.engines.backends.torch.pretrained.backends import PackedBackend, TransformersBackend
from structgen.engines.backends.torch.pretrained.hybrid import HybridBackend, mixers_of
from structgen.engines.backends.torch.pretrained.plain import PlainBackend
from structgen.engines.decoding.backend import Decision, Extent, Feed, Limits
from structgen.engines.request import Request

# The tests compare these with their own attention, so loading them needs no probe.
VERIFIED = frozenset(
    {"gemma2", "gemma3_text", "gemma4_text", "gpt2", "gpt_oss", "llama", "ministral", "mistral"}
    | {"olmo3", "phi3", "qwen2", "qwen3"}
)
_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "attention"}
_TOKENS = 12
_STEPS = ((0, 6), (6, 7), (7, _TOKENS))

Make: TypeAlias = Callable[[PreTrainedModel, Limits], TransformersBackend]


class Way(NamedTuple):
    make: Make
    is_packed: bool = True
    state_bytes: int = 0  # of a hybrid model's recurrent layers, for one sequence


def way_to_run(model: PreTrainedModel) -> Way:
    config = model.config.get_text_config()
    if _may_pack(model):
        if config.model_type in VERIFIED:
            return Way(PackedBackend)
        hybrids: list[Make] = [HybridBackend, partial(HybridBackend, in_chunks=False)]
        makes: list[Make] = hybrids if mixers_of(model) else [PackedBackend]
        # A window shows only on long inputs, and some architectures never pass theirs on.
        for make in () if _has_window(config) else makes:
            if probed := _probe(model, make):
                return Way(make, state_bytes=probed.state_bytes)
    in_chunks = _probe(model, PlainBackend) is not None
    return Way(partial(PlainBackend, in_chunks=in_chunks), is_packed=False)


def _may_pack(model: PreTrainedModel) -> bool:
    config = model.config.get_text_config()
    kinds = set(getattr(config, "layer_types", None) or ())
    return (
        "logits_to_keep" in inspect.signature(model.forward).parameters
        and not getattr(config, "attention_chunk_size", None)
        and not _rope_depends_on_batch(getattr(config, "rope_parameters", None))
        and (
            bool(mixers_of(model)) or (model.is_backend_compatible() and kinds <= _ATTENTION_LAYERS)
        )
    )


def _has_window(config: Any) -> bool:
    kinds = getattr(config, "layer_types", None) or ["sliding_attention"]
    return bool(getattr(config, "sliding_window", None)) and "sliding_attention" in kinds


def _rope_depends_on_batch(parameters: object, *, is_nested: bool = False) -> bool:
    """These kinds pick their frequencies from the largest position in the call."""
    if not isinstance(parameters, dict):
        return False
    kind = str(parameters.get("rope_type"))
    nested = any(_rope_depends_on_batch(each, is_nested=True) for each in parameters.values())
    return nested or "dynamic" in kind or (kind == "longrope" and is_nested)


@torch.inference_mode()
def _probe(model: PreTrainedModel, make: Make) -> TransformersBackend | None:
    """The back end, if two sequences fed in three steps give the model's own logits."""
    size = model.config.get_text_config().vocab_size
    texts = [[(7 + 31 * at + 101 * text) % size for at in range(_TOKENS)] for text in range(2)]
    first = _STEPS[-1][0]

    def feeds(cached: int, end: int) -> list[Feed]:
        decisions = [Decision(index) for index in range(max(cached, first), end)]
        return [
            Feed(Request(""), end, tokens[:end], cached, decisions, (Extent(_TOKENS * n, end),), n)
            for n, tokens in enumerate(texts)
        ]

    slots = len(texts) * _TOKENS
    limits = Limits(context_length=_TOKENS, cache_slots=slots, batch_size=2, step_tokens=slots)
    try:
        inputs = (torch.tensor([tokens], device=model.device) for tokens in texts)
        expected = torch.cat([model(input_ids=each).logits[0, first:] for each in inputs]).float()
        backend = make(model, limits)
        for step in _STEPS[:-1]:
            backend.launch(feeds(*step))
            backend.sample([])
        found = backend.forward(feeds(*_STEPS[-1])).float()
    except Exception:  # whatever the architecture trips over, a plainer way serves it
        return None
    finally:
        model.set_attn_implementation(model.get_correct_attn_implementation(None))  # its default
    tolerance = 1e-3 if model.dtype == torch.float32 else 0.1
    is_close = (found - expected).norm() <= tolerance * (expected - expected.mean()).norm()
    return backend if is_close else None
