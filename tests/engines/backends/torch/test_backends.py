from dataclasses import replace

import pytest
import torch

from structgen import Sampling
from structgen.engines.backends.torch import internals
from structgen.engines.backends.torch.attention import step as attention
from structgen.engines.backends.torch.pretrained.backends import PackedBackend
from structgen.engines.backends.torch.pretrained.packing import VERIFIED
from structgen.engines.backends.torch.pretrained.plain import PlainBackend
from structgen.engines.decoding.engine import TokenEngine
from structgen.filters import RegexFilter, SchemaFilter
from structgen.schemas import Event
from tests.support.families import FAMILIES, model_of
from tests.support.models import assert_plain_logits, record_logits, tiny_engine, tiny_model

SHARED = "Here is some information about the hero, who is a 123456789012345678 "
PROMPTS = [
    "Hi",
    SHARED + "reporter",
    SHARED + "0987654321" * 4 + " pilot",
    "A prompt of another length, xyz " * 3,
    SHARED + "0987654321" * 4 + " king",
    SHARED + "queen",
]
WINDOW = {"sliding_window": 20}
VERIFIED_FAMILIES = {"Gemma 4": "gemma4_text", "Ministral": "ministral", "OLMo 3": "olmo3"}
PACKED = {
    "llama": {},
    "gpt2": {"num_key_value_heads": "unset", "head_dim": "unset"},
    "qwen2": {**WINDOW, "use_sliding_window": True, "max_window_layers": 1},
    "qwen3": {},
    "mistral": WINDOW,
    "phi3": WINDOW,
    "gemma2": {**WINDOW, "attn_logit_softcapping": 2.0},
    "gemma3_text": {**WINDOW, "layer_types": ["sliding_attention", "full_attention"]},
    "gpt_oss": {**WINDOW, "num_local_experts": 4, "num_experts_per_tok": 2},
    **{kind: FAMILIES[name].settings for name, kind in VERIFIED_FAMILIES.items()},
    "granite": {},  # not listed as verified, so it goes through the probe
}
PLAIN = {
    "bloom": {},
    "falcon": {"head_dim": "unset", "num_key_value_heads": "unset"},
    "phimoe": {**WINDOW, "num_local_experts": 2},
    "llama": {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}},
}


def run_mixed_batch(engine, longest=(30, 70)):
    """Three places for six prompts of uneven length and budget: some join in mid-flight."""
    seen = record_logits(engine)
    filters = [None, [SchemaFilter(Event)], None, None, [SchemaFilter(list[int])], None]
    engine.generate(PROMPTS, filters=filters, max_new_tokens=[*longest, 9, 25, 30, 14])
    assert len(seen) > 50
    return seen


def with_limits(engine, **changes):
    backend = type(engine.backend)(engine.backend.model, replace(engine.backend.limits, **changes))
    return TokenEngine("tiny", backend, engine.tokenizer)


@pytest.mark.parametrize("kind", PACKED)
def test_packed_steps_give_the_plain_logits(kind):
    model = tiny_model(kind, **PACKED[kind])
    engine = with_limits(tiny_engine(model), batch_size=3, step_tokens=40)
    assert isinstance(engine.backend, PackedBackend)
    # Long answers do not depend on the architecture, except on whether it has a window.
    seen = run_mixed_batch(engine, (150, 100) if kind in ("llama", "mistral") else (30, 70))
    assert max(mates for _, _, mates in seen) == 3
    assert_plain_logits(model, seen)


def test_every_architecture_that_skips_the_probe_is_tested():
    assert PACKED.keys() >= VERIFIED


@pytest.mark.parametrize("kind", PLAIN)
def test_other_architectures_take_the_plain_loop(kind):
    model = tiny_model(kind, **PLAIN[kind])
    engine = tiny_engine(model, batch_size=3)
    assert isinstance(engine.backend, PlainBackend)
    assert_plain_logits(model, run_mixed_batch(engine), tolerance=2e-3)


@pytest.mark.parametrize("name", ["Qwen3.5", "LFM2", "Granite 4 H"])
@pytest.mark.parametrize("limits", [{"step_tokens": 40}, {"cache_slots": 300}], ids=str)
def test_a_hybrid_gives_the_plain_logits_in_small_steps_and_a_small_cache(name, limits):
    model = model_of(name)
    seen = run_mixed_batch(with_limits(tiny_engine(model), batch_size=3, **limits), (150, 100))
    assert max(mates for _, _, mates in seen) > 1
    assert_plain_logits(model, seen, tolerance=3e-3)


def test_the_probe_catches_mixing_that_the_configuration_hides():
    model = tiny_model("granite")
    model.model.norm.register_forward_hook(lambda module, inputs, output: output.cumsum(1))
    assert isinstance(tiny_engine(model).backend, PlainBackend)


def test_packed_and_plain_loop_write_the_same_texts():
    model, sampling = tiny_model(), [Sampling(temperature=n % 2, seed=n) for n in range(6)]
    packed = tiny_engine(model, batch_size=4)
    plain = PlainBackend(model, replace(packed.backend.limits, has_states=True, batch_size=1))
    options = {"sampling": sampling, "max_new_tokens": 100, "filters": [SchemaFilter(Event)]}
    expected = TokenEngine("plain", plain, packed.tokenizer).generate(PROMPTS, **options)
    assert packed.generate(PROMPTS, **options) == expected


def test_recomputing_after_a_full_cache_gives_the_plain_logits():
    model = tiny_model()
    engine = with_limits(tiny_engine(model), cache_slots=400)
    seen = record_logits(engine)
    engine.generate(PROMPTS, max_new_tokens=160, filters=[RegexFilter("[a-z]{160,}")])
    assert engine.counters.preemptions > 0
    assert_plain_logits(model, seen)


def varlen_on_the_host(q, k, v, bounds, starts, rows, keys, dropout, causal, debug, **options):
    """What the CUDA kernel is documented to do."""
    outputs, totals = [], []
    for block, length in enumerate(options["seqused_k"].tolist()):
        query = q[bounds[block] : bounds[block + 1]].transpose(0, 1)
        key, value = (
            t[starts[block] :][:length]
            .transpose(0, 1)
            .repeat_interleave(len(query) // t.shape[1], 0)
            for t in (k, v)
        )
        assert query.shape[1] <= rows
        assert length <= keys
        scores = query @ key.mT * options["scale"]
        if causal:
            scores += torch.full_like(scores, -torch.inf).triu(length - query.shape[1] + 1)
        outputs.append((scores.softmax(-1) @ value).transpose(0, 1))
        totals.append(scores.logsumexp(-1) if length else torch.full(query.shape[:2], torch.inf))
    return torch.cat(outputs), torch.cat(totals, 1)


def test_the_fused_path_hands_its_kernel_the_right_blocks(monkeypatch):
    monkeypatch.setattr(attention, "can_fuse", lambda query, values: True)
    monkeypatch.setattr(internals, "varlen_flash", varlen_on_the_host)
    model = tiny_model()
    assert_plain_logits(model, run_mixed_batch(tiny_engine(model, batch_size=5), (150, 100)))
