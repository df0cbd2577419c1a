"""Our CPU kernels against torch's operations. Without AVX-512 bfloat16, both sides are torch."""

import logging

import pytest
import torch

from structgen.engines.backends.torch.attention import step as steps
from structgen.engines.backends.torch.attention.layout import Layout
from structgen.engines.backends.torch.attention.store import KeyValueStore
from structgen.engines.backends.torch.hardware import cpu_has
from structgen.engines.backends.torch.linear import int8
from structgen.engines.backends.torch.linear.kernels import float_kernel
from structgen.engines.backends.torch.linear.panels import suits_panels
from structgen.engines.backends.torch.llama.architecture import Architecture
from structgen.engines.backends.torch.llama.rows import Rows, rows_for
from structgen.engines.backends.torch.native import library
from structgen.engines.decoding.backend import Extent, Feed
from structgen.engines.request import Request
from tests.support.models import tiny_model

PREFIX = Extent(3, 150)


def noise(*size):
    return torch.randn(size).bfloat16()


def feed(own, new, pages=(PREFIX,)):
    length = sum(page.length for page in (*pages, own))
    return Feed(Request(""), length, [0] * length, length - new, [], (*pages, own))


def attend(feeds, tensors, store, **options):
    return steps.Step(Layout(feeds), store).attend("layer", *tensors, options)


def filled_store(heads, width):
    store = KeyValueStore(700)
    store.write("layer", torch.arange(700), noise(heads, 700, width), noise(heads, 700, width))
    return store


def test_they_are_built_where_the_processor_suits():
    assert (library.kernels_for(torch.bfloat16) is not None) == cpu_has("avx512_bf16")
    assert library.kernels_for(torch.float32) is None
    assert library.kernels_for(torch.bfloat16, 64, 40) is None


def test_without_a_compiler_a_warning_names_it(monkeypatch, caplog):
    monkeypatch.setattr(library, "_COMMAND", ("no-such-compiler",))
    with caplog.at_level(logging.WARNING):
        assert library._library.__wrapped__() is None
    assert "no-such-compiler" in caplog.text
    assert "need gcc" in caplog.text


@pytest.mark.parametrize(("heads", "key_heads", "width"), [(6, 2, 64), (3, 3, 16), (7, 1, 256)])
@pytest.mark.parametrize("options", [{}, {"sliding_window": 70}, {"s_aux": torch.ones(1)}], ids=str)
def test_attention_equals_torchs(heads, key_heads, width, options, monkeypatch):
    torch.manual_seed(0)
    feeds = [
        feed(Extent(160, 131), 131),
        feed(Extent(301, 9), 1),
        feed(Extent(320, 5), 2, (PREFIX, Extent(331, 65))),
        feed(Extent(501, 199), 3, ()),  # up to the cache's last slot
    ]
    store = filled_store(key_heads, width)
    tensors = [3 * noise(heads, 137, width), *noise(2, key_heads, 137, width)]
    ours = attend(feeds, tensors, store, **options)
    monkeypatch.setattr(steps, "has_compiled", lambda *tensors: False)
    exact_store = KeyValueStore(700)
    cached = (each[:, :700].float() for each in store.of("layer", *tensors[1:]))
    exact_store.write("layer", torch.arange(700), *cached)
    exact = attend(feeds, [each.float() for each in tensors], exact_store, **options)
    assert (ours - exact).norm() < 0.02 * exact.norm()
    assert (ours - exact).abs().max() < 0.2


def test_a_rows_attention_is_the_same_bits_in_any_step():
    torch.manual_seed(0)
    store, tensors = filled_store(2, 64), [noise(6, 100, 64), *noise(2, 2, 100, 64)]
    together = attend([feed(Extent(160, 30), 30), feed(Extent(201, 70), 70)], tensors, store)
    for row in (30, 31, 94, 99):
        one = [each[:, row : row + 1] for each in tensors]
        assert torch.equal(attend([feed(Extent(201, row - 29), 1)], one, store)[0], together[row])


@pytest.mark.parametrize("count", [1, 37])
def test_the_steps_between_products_equal_torchs(count):
    torch.manual_seed(0)
    config = tiny_model(hidden_size=64, head_dim=32, intermediate_size=96).config
    shape = Architecture.of(config.to_dict())
    state, change, weight = noise(count, 64), noise(count, 64), noise(64)
    halves, heads, angles = 40 * noise(count, 192), noise(count, 5, 32), torch.randn(count, 1, 16)

    def outputs(rows, dtype):
        summed, own_heads = state.to(dtype, copy=True), heads.to(dtype, copy=True)
        normed = rows.add_and_norm(summed, change.to(dtype), weight.to(dtype))
        turned = rows.turn(own_heads[:, :3], angles.cos(), angles.sin())
        return summed, normed, rows.gate(halves.to(dtype)), turned, own_heads[:, 3:]

    ours = outputs(rows_for(shape, torch.bfloat16), torch.bfloat16)
    for found, exact in zip(ours, outputs(Rows(shape), torch.float32), strict=True):
        torch.testing.assert_close(found.float(), exact, rtol=0.02, atol=0.01)


@pytest.mark.parametrize("count", [0, 1, 2, 3, 4, 5, 6, 7, 40])
def test_a_product_equals_torchs_and_treats_all_rows_alike(count):
    torch.manual_seed(0)
    weight, bias, inputs = noise(192, 80), noise(192), noise(1, 40, 160)[..., ::2]
    product = float_kernel(torch.bfloat16)(weight, bias)
    found = product(inputs[:, :count])
    exact = torch.nn.functional.linear(inputs[:, :count].float(), weight.float(), bias.float())
    torch.testing.assert_close(found.float(), exact, rtol=0.02, atol=0.1)
    assert not suits_panels(weight) or torch.equal(found, product(inputs)[:, :count])


# Our own product; oneDNN's, as on AMX; and a width that only torch can rotate.
@pytest.mark.parametrize(("outputs", "width"), [(320, 192), (304, 192), (320, 160)])
@pytest.mark.parametrize("compiled", [True, False])
def test_int8_withstands_an_outlier(compiled, outputs, width, monkeypatch):
    if not compiled:
        monkeypatch.setattr(int8, "kernels_for", lambda *arguments: None)
    torch.manual_seed(0)
    weight, bias, inputs = noise(outputs, width), noise(outputs), noise(1, 20, width)
    inputs[0, :, 7], inputs[0, 3] = 60, 0
    exact = torch.nn.functional.linear(inputs.float(), weight.float(), bias.float())
    torch.set_default_dtype(torch.bfloat16)  # as a user's program may have
    try:
        found = int8.Int8Kernel(weight, bias)(inputs)
    finally:
        torch.set_default_dtype(torch.float32)
    errors = (found - exact).norm(dim=-1) / exact.norm(dim=-1)
    assert errors.max() < 0.025
