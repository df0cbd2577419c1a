"""An adapter that structgen merges gives the logits that PEFT gives."""

import gc
import json
import weakref

import peft
import pytest
import torch
from safetensors.torch import load_file, save_file

from structgen.engines.backends.torch.llama.decoder import LlamaBackend
from structgen.engines.loading import shared_engine
from structgen.engines.tuned import adapted_engine
from structgen.errors import ModelError
from tests.support.models import assert_plain_logits, record_logits, saved, tiny_model

EXACT = {"device": "cpu", "dtype": "float32", "batch_size": None}
PROMPT = "A prompt that is long enough for its page of the cache to be shared."
WEIGHTS, CONFIG = "adapter_model.safetensors", "adapter_config.json"


def adapt(model, folder, seed=0):
    torch.manual_seed(seed)
    config = peft.LoraConfig(
        r=4,
        lora_alpha=12,
        target_modules="all-linear",
        init_lora_weights=False,
        fan_in_fan_out=model.config.model_type == "gpt2",
    )
    adapted = peft.get_peft_model(model, config).eval()
    adapted.save_pretrained(folder, save_embedding_layers=False)
    return adapted


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    kinds = ("llama", "gpt2", "qwen2")
    return {kind: str(saved(tiny_model(kind), tmp_path_factory.mktemp(kind))) for kind in kinds}


@pytest.mark.parametrize("kind", ["llama", "qwen2", "gpt2"])
def test_merged_logits_are_pefts(kind, bases, tmp_path):
    adapted = adapt(tiny_model(kind), tmp_path)
    engine = adapted_engine(bases[kind], tmp_path, **EXACT)
    seen = record_logits(engine)

    engine.generate(PROMPT, max_new_tokens=4)

    assert isinstance(engine.backend, LlamaBackend) == (kind != "gpt2")
    assert_plain_logits(adapted, seen)
    with adapted.disable_adapter(), pytest.raises(AssertionError):
        assert_plain_logits(adapted, seen, tolerance=0.1)


def test_layers_that_transformers_fuses_are_merged_first(bases, tmp_path, monkeypatch):
    monkeypatch.setattr("structgen.engines.backends.torch.loading.Checkpoint.find", lambda *_: None)
    adapted = adapt(tiny_model(), tmp_path, seed=1)
    engine = adapted_engine(bases["llama"], tmp_path, **EXACT)
    seen = record_logits(engine)

    engine.generate(PROMPT, max_new_tokens=4)

    assert not isinstance(engine.backend, LlamaBackend)
    assert_plain_logits(adapted, seen)


def test_neither_the_base_nor_its_cache_is_shared(bases, tmp_path):
    base = shared_engine(bases["llama"])
    base.generate(PROMPT, max_new_tokens=8)  # a prompt that is cached is rounded otherwise
    before = base.generate(PROMPT, max_new_tokens=8)
    adapted = adapt(tiny_model(), tmp_path, seed=2)
    engine = adapted_engine(bases["llama"], tmp_path, **EXACT)
    seen = record_logits(engine)

    assert engine.generate(PROMPT, max_new_tokens=8) != before
    assert_plain_logits(adapted, seen)
    assert base.generate(PROMPT, max_new_tokens=8) == before


def test_an_engine_is_shared_until_its_adapter_changes_and_is_then_freed(bases, tmp_path):
    adapt(tiny_model(), tmp_path, seed=3)
    first = weakref.ref(adapted_engine(bases["llama"], tmp_path, **EXACT))
    gc.collect()
    assert adapted_engine(bases["llama"], tmp_path, **EXACT) is first()
    first().generate(PROMPT, max_new_tokens=1)

    adapt(tiny_model(), tmp_path, seed=4)
    second = adapted_engine(bases["llama"], tmp_path, **EXACT)
    gc.collect()

    assert first() is None
    assert adapted_engine(bases["llama"], tmp_path, **EXACT | {"batch_size": 2}).batch_size == 2
    assert adapted_engine(bases["llama"], tmp_path, **EXACT) is second


def test_an_adapter_keeps_the_commit_of_its_base_when_the_branch_moves(tmp_path, monkeypatch):
    cached, (old, new) = tmp_path / "hub" / "models--acme--base", ("a" * 40, "b" * 40)
    saved(tiny_model(), cached / "snapshots" / old)
    saved(tiny_model("qwen2"), cached / "snapshots" / new)
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text(new)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cached.parent))
    adapted = adapt(tiny_model(), tmp_path, seed=5)
    configured(json.loads((tmp_path / CONFIG).read_text()) | {"revision": old})(tmp_path)
    engine = adapted_engine("acme/base", tmp_path, **EXACT)
    seen = record_logits(engine)

    engine.generate(PROMPT, max_new_tokens=4)

    assert_plain_logits(adapted, seen)


def changing(change):
    return lambda folder: save_file(change(load_file(folder / WEIGHTS)), folder / WEIGHTS)


def configured(config):
    return lambda folder: (folder / CONFIG).write_text(json.dumps(config))


DAMAGE = {
    "No such file": lambda folder: (folder / WEIGHTS).unlink(),
    "safetensors cannot be used": lambda folder: (folder / WEIGHTS).write_bytes(b"\x80pickle"),
    "not finite": changing(lambda all_: {k: v * torch.nan for k, v in all_.items()}),
    "no weights": changing(lambda all_: {}),
    "no part of": changing(lambda all_: all_ | {"lm_head.weight": torch.ones(2, 2)}),
    "no two factors": changing(lambda all_: dict(list(all_.items())[1:])),
    "does not fit": changing(lambda all_: {k: v[:4, :4].clone() for k, v in all_.items()}),
    "has no other": changing(
        lambda all_: {k.replace("l.model.", "l.model.other", 1): v for k, v in all_.items()}
    ),
    "lacks 'r'": configured({}),
    "out of range": configured({"r": 4, "lora_alpha": float("inf")}),
    "of rank 8": configured({"r": 8, "lora_alpha": 1}),
}


@pytest.mark.parametrize(
    ("kind", "cause"), [*(("llama", cause) for cause in DAMAGE), ("gpt2", "does not fit")]
)
def test_a_damaged_adapter_is_refused(kind, cause, bases, tmp_path):
    adapt(tiny_model(kind), tmp_path)
    DAMAGE[cause](tmp_path)

    with pytest.raises(ModelError, match=f"{cause}.*tune again") as refusal:
        adapted_engine(bases[kind], tmp_path, **EXACT)

    assert str(tmp_path) in str(refusal.value)
    assert "\n" not in str(refusal.value)
