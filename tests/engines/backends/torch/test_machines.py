"""What other machines lack, taken away from this one."""

import pytest
import torch
from torch.overrides import TorchFunctionMode

import structgen
from structgen.engines.backends.torch import internals
from structgen.engines.backends.torch.native import library
from tests.conftest import PERSON
from tests.support.families import model_of
from tests.support.models import choose_dtypes_as_on_a_t4, saved, tiny_engine, tiny_model


class NoFloat64(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if getattr(result, "dtype", None) == torch.float64:
            raise TypeError(f"{function.__name__} made a float64, which Apple's GPUs lack")
        return result


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["Qwen3", "Gemma 4", "LFM2"])
def test_it_runs_without_float64_and_private_kernels(name, dtype, monkeypatch):
    for operator in ("cpu_flash", "varlen_flash", "pack_float", "float_product"):
        monkeypatch.setattr(internals, operator, None)
    monkeypatch.setattr(library, "_library", lambda: None)
    engine = tiny_engine(model_of(name).to(dtype))

    def without_float64(stage):
        def run(given):
            with NoFloat64():
                return stage(given)

        return run

    backend = engine.backend
    backend.launch, backend.sample = map(without_float64, (backend.launch, backend.sample))
    for sampling in (None, structgen.Sampling(top_p=0.9, repetition_penalty=1.1, seed=0)):
        extractor = structgen.Extractor(PERSON, model=engine, max_tokens=30, sampling=sampling)
        assert [
            each.error for each in extractor.map(["Ada", "Bo"]) if each.status == "failed"
        ] == []


@pytest.mark.parametrize(("kind", "dtype"), [("gemma3_text", "float32"), ("qwen3", "float16")])
def test_a_card_without_bfloat16_runs_gemma_in_float32(kind, dtype, tmp_path, monkeypatch):
    choose_dtypes_as_on_a_t4(monkeypatch)
    engine = structgen.load(saved(tiny_model(kind), tmp_path), device="cpu")
    assert engine.backend.model.dtype == getattr(torch, dtype)


def test_a_model_that_overflows_fails_with_the_fix_and_gives_no_value(tmp_path):
    model = tiny_model("gemma3_text")
    model.model.layers[0].post_feedforward_layernorm.weight.data += 6e4
    folder = saved(model, tmp_path)
    results = {
        dtype: structgen.Extractor(int, model=structgen.load(folder, dtype=dtype)).run("Ada is 36")
        for dtype in ("float16", "float32")
    }
    assert results["float16"].status == "failed" != results["float32"].status
    assert "in float16 are not numbers" in results["float16"].error
    assert "dtype float32" in results["float16"].error
