"""A torch that lacks its private operators is slower, and gives the same results."""

import platform
from types import SimpleNamespace

import pytest
import torch

import structgen
from structgen.engines.backends.torch import internals
from structgen.engines.backends.torch.attention import fused
from structgen.engines.backends.torch.linear.int8 import Int8Kernel
from tests.support.models import assert_plain_logits, record_logits, saved, tiny_model

OPERATORS = [
    "cpu_flash",
    "varlen_flash",
    "pack_float",
    "float_product",
    "pack_int8",
    "int8_product",
]
PROMPTS = ["Hi", "0987654321 " * 30 + "pilot", "0987654321 " * 30 + "king"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other builds may lack oneDNN")
def test_the_pinned_torch_has_them_all():
    assert [name for name in OPERATORS if getattr(internals, name) is None] == []


def test_a_missing_operator_is_none():
    assert internals._find("ops", "mkldnn", "no_such_operator", "default") is None


@pytest.mark.parametrize("kind", ["llama", "granite"])  # read directly, and by transformers
@pytest.mark.parametrize("missing", [["cpu_flash", "pack_float"], ["float_product"]], ids=str)
def test_the_public_path_gives_the_same_texts_and_logits(kind, missing, monkeypatch, tmp_path):
    model = tiny_model(kind)
    folder, options = saved(model, tmp_path), {"device": "cpu", "dtype": "float32"}
    expected = structgen.load(folder, **options).generate(PROMPTS, max_new_tokens=10)
    for name in missing:
        monkeypatch.setattr(internals, name, None)
    engine = structgen.load(folder, **options)
    seen = record_logits(engine)
    assert engine.generate(PROMPTS, max_new_tokens=10) == expected
    assert_plain_logits(model, seen)


@pytest.mark.parametrize("missing", ["pack_int8", "int8_product"])
def test_the_public_int8_product_equals_the_private_one(missing, monkeypatch):
    torch.manual_seed(0)
    weight, bias, inputs = torch.randn(48, 128), torch.randn(48), torch.randn(1, 5, 128)
    expected = Int8Kernel(weight, bias)(inputs)
    monkeypatch.setattr(internals, missing, None)
    torch.testing.assert_close(Int8Kernel(weight, bias)(inputs), expected)


def test_kernels_for_other_hardware_are_not_chosen_without_their_operators(monkeypatch):
    monkeypatch.setattr(fused, "_has_flash", lambda device: True)
    on_gpu = SimpleNamespace(is_cuda=True, dtype=torch.float16, shape=(4, 9, 64), device="cuda")
    for operator in (print, None):
        monkeypatch.setattr(internals, "varlen_flash", operator)
        assert fused.can_fuse(on_gpu, on_gpu) == bool(operator)
