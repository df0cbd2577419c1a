import shutil
import sys
from unittest import mock

import pytest

import structgen
from structgen.errors import ModelError, OptionError
from tests.support.engines.lmdeploy import open_with_model
from tests.support.models import saved, tiny_model
from tests.support.stand_ins.lmdeploy import library, standing_in
from tests.support.stand_ins.predictor import tiny_folder


def load(folder=None, **options):
    return structgen.load(folder or tiny_folder(), engine="lmdeploy", **options)


def test_without_a_gpu_nothing_is_imported(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setitem(sys.modules, "lmdeploy", None)
    with pytest.raises(ModelError, match=r"needs a CUDA GPU.*llamacpp"):
        load()


def test_a_missing_extra_names_its_command(monkeypatch):
    folder = tiny_folder()
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setitem(sys.modules, "lmdeploy", None)
    with pytest.raises(ModelError, match=r"not installed.*pip install '\.\[lmdeploy\]'"):
        load(folder)


@pytest.mark.parametrize(
    "options",
    [
        {"device": "cpu"},
        {"dtype": "int8"},
        {"tp": 0},
        {"session_len": "8k"},
        {"cache_max_entry_count": 1.5},
        {"n_ctx": 9},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(OptionError, match=next(iter(options))):
        load(**options)


@pytest.mark.heavy
class TestWithTheLibrary:
    def test_options_reach_its_configuration(self):
        options = {"tp": 2, "session_len": 900, "dtype": "float16", "cache_max_entry_count": 0.5}
        with open_with_model(batch_size=3, **options) as (engine, model):
            assert {name: getattr(model.engine_config, name) for name in options} == options
            assert (engine.context_length, engine.batch_size) == (900, 3)
        with open_with_model(device="cuda:1") as (engine, model):
            assert (model.engine_config.devices, engine.context_length) == ([1], 4096)

    @pytest.mark.parametrize("options", [{"tp": 4}, {"tp": 2, "device": "cuda:1"}], ids=str)
    def test_more_gpus_than_there_are(self, options):
        with standing_in(gpus=2), pytest.raises(OptionError, match="torch sees 2"):
            load(**options)

    def test_an_architecture_that_turbomind_lacks_does_not_fall_back(self, tmp_path):
        saved(tiny_model("gemma"), tmp_path)
        with standing_in(), pytest.raises(ModelError, match="TurboMind does not support"):
            load(tmp_path)

    def test_a_missing_native_module_does_not_fall_back(self, monkeypatch):
        monkeypatch.setattr(library(), "_tm", None)
        monkeypatch.setattr(library(), "_import_error", ImportError("libcuda.so.1: not found"))
        with standing_in(), pytest.raises(ModelError, match=r"libcuda\.so\.1.*driver"):
            load()

    def test_a_damaged_file_is_named(self, tmp_path):
        folder = shutil.copytree(tiny_folder(), tmp_path / "model")
        (folder / "model.safetensors").write_bytes(b"<html>")
        with standing_in() as model:
            model.from_pretrained = mock.Mock(side_effect=RuntimeError("header too large"))
            with pytest.raises(ModelError, match=r"model\.safetensors of .* is damaged"):
                load(folder)

    def test_a_model_that_does_not_fit_names_the_options(self):
        with standing_in() as model:
            model.from_pretrained = mock.Mock(side_effect=RuntimeError("CUDA: out of memory"))
            with pytest.raises(ModelError, match=r"GPU memory\. Lower session_len"):
                load()
