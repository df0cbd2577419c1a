"""Llama-like models read without transformers, against transformers."""

import json
import subprocess
import sys

import pytest
import torch
from transformers import AutoTokenizer

import structgen
from structgen.engines.backends.torch.llama.architecture import KINDS, Architecture
from structgen.engines.backends.torch.llama.decoder import LlamaBackend
from structgen.engines.request import Request
from structgen.engines.sampling import GREEDY
from structgen.filters import ChoiceFilter, RegexFilter
from tests.support.models import (
    REAL_MODEL,
    assert_plain_logits,
    plain_logits,
    record_logits,
    saved,
    tiny_engine,
    tiny_model,
)

STRETCHED = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
READ_DIRECTLY = [
    ("llama", {}),
    ("llama", {"tie_word_embeddings": True, "attention_bias": True, "num_key_value_heads": 4}),
    ("llama", {"rope_parameters": STRETCHED}),
    ("mistral", {"sliding_window": 20}),
    ("qwen2", {}),
    ("qwen3", {"head_dim": 16}),
]
LEFT_TO_TRANSFORMERS = [
    ("llama", {"hidden_act": "gelu"}),
    ("llama", {"mlp_bias": True}),
    ("llama", {"rope_parameters": {"rope_type": "linear", "factor": 2.0, "rope_theta": 1e4}}),
    ("qwen2", {"sliding_window": 20, "use_sliding_window": True, "max_window_layers": 1}),
    ("granite", {}),
]
PROMPTS = ["Hi", "0987654321 " * 30 + "pilot", "0987654321 " * 30 + "king", "xyz " * 9]


def shaken(model):
    """Norms and biases start as ones and zeros, which would hide a fault in their use."""
    for parameter in model.parameters():
        if parameter.ndim == 1:
            parameter.data += 0.3 * torch.randn_like(parameter)
    return model


@pytest.mark.parametrize(("kind", "changes"), READ_DIRECTLY + LEFT_TO_TRANSFORMERS)
def test_a_saved_model_gives_its_own_logits(kind, changes, tmp_path):
    model = shaken(tiny_model(kind, **changes))
    engine = structgen.load(saved(model, tmp_path), device="cpu", dtype="float32", batch_size=3)
    assert isinstance(engine.backend, LlamaBackend) == ((kind, changes) in READ_DIRECTLY)
    seen = record_logits(engine)
    engine.generate(PROMPTS, max_new_tokens=20)
    assert len(seen) > 20
    assert_plain_logits(model, seen)


def test_every_kind_is_tested():
    assert {kind for kind, _ in READ_DIRECTLY} == set(KINDS)


def test_shards_and_an_older_configuration_are_read(tmp_path):
    model = tiny_model(rope_parameters=STRETCHED)
    saved(model, tmp_path, max_shard_size="40KB")
    config = json.loads((tmp_path / "config.json").read_text())
    rope = config.pop("rope_parameters")
    config |= {"rope_theta": rope.pop("rope_theta"), "rope_scaling": rope}
    (tmp_path / "config.json").write_text(json.dumps(config))
    engine = structgen.load(tmp_path, device="cpu", dtype="float32")
    assert isinstance(engine.backend, LlamaBackend)
    seen = record_logits(engine)
    engine.generate(PROMPTS, max_new_tokens=5)
    assert_plain_logits(model, seen)


@pytest.mark.parametrize("sampling", [GREEDY, structgen.Sampling(seed=3)])
def test_logits_for_the_allowed_tokens_alone_choose_the_same(sampling, tmp_path):
    model = tiny_model()
    engine = structgen.load(saved(model, tmp_path), device="cpu", dtype="float32")
    seen = record_logits(engine)
    filters = [[RegexFilter("[0-9]{9}")], [ChoiceFilter(["hero", "king", "pilot"])]] * 2
    options = {"filters": filters, "sampling": sampling}
    assert engine.generate(PROMPTS, **options) == tiny_engine(model).generate(PROMPTS, **options)
    assert {bool(row.isinf().any()) for _, row, _ in seen} == {True}


@pytest.mark.parametrize(("dtype", "most"), [("bfloat16", 0.06), ("int8", 0.12)])
@pytest.mark.parametrize("sharpness", [1, 40])
def test_low_precision_stays_near_and_ignores_batch_mates(dtype, most, sharpness, tmp_path):
    model = tiny_model(hidden_size=64, head_dim=32, num_hidden_layers=1, initializer_range=0.12)
    model.model.layers[0].self_attn.q_proj.weight.data *= sharpness
    engine = structgen.load(saved(model, tmp_path), device="cpu", dtype=dtype)
    system = {"role": "system", "content": " ".join(map(str, range(150)))}
    requests = [
        Request([system, {"role": "user", "content": text}], max_tokens=8, shared_messages=1)
        for text in PROMPTS
    ]
    seen = record_logits(engine)
    together = [future.result().text for future in engine.submit(requests)]
    assert together == [engine.submit([request])[0].result().text for request in requests]
    exact = torch.stack([plain_logits(model, context)[-1] for context, _, _ in seen])
    errors = (torch.stack([row for _, row, _ in seen]) - exact).norm(dim=1) / exact.norm(dim=1)
    assert errors.median() < most * (1 if sharpness == 1 else 2)


def test_the_tokenizer_and_template_agree_with_transformers():
    ours = structgen.load(REAL_MODEL, device="cpu").tokenizer
    theirs = AutoTokenizer.from_pretrained(REAL_MODEL)
    text = "Café 123456 naïve\n\n😀 it's"
    chat = [{"role": "user", "content": text}]
    assert ours.encode(text) == theirs.encode(text)
    expected = theirs.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
    assert ours.encode(chat) == expected


def test_transformers_is_not_imported(tmp_path):
    program = (
        "import sys, structgen; structgen.load(sys.argv[1], device='cpu').generate('a');"
        "sys.exit('transformers' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, saved(tiny_model(), tmp_path)], check=True)


@pytest.mark.parametrize(
    "changes",
    [
        {"model_type": "mistral", "sliding_window": 20, "layer_types": ["full_attention"] * 2},
        {"is_causal": False},
        {"rope_parameters": {k: v for k, v in STRETCHED.items() if not k.startswith("original")}},
    ],
)
def test_a_configuration_that_transformers_reads_otherwise_is_declined(changes):
    config = tiny_model().config.to_dict()
    assert Architecture.of(config) is not None
    assert Architecture.of(config | changes) is None


def test_banning_eos_stays_within_a_small_vocabulary_of_odd_size(tmp_path):
    model = tiny_model(vocab_size=517)
    engine = structgen.load(saved(model, tmp_path), device="cpu", dtype="float32")
    options = {"sampling": structgen.Sampling(temperature=0, ban_eos=True), "max_new_tokens": 5}
    assert engine.generate("Hi", **options) == tiny_engine(model).generate("Hi", **options)
