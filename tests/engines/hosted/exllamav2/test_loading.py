import json
import shutil
import sys

import pytest

import structgen
from structgen.engines.hosted.exllamav2.configuration import readable
from structgen.errors import ModelError, OptionError
from tests.support.engines.exllamav2 import open_engine, open_with_model
from tests.support.stand_ins.exllamav2 import library, standing_in
from tests.support.stand_ins.predictor import tiny_folder


def load(folder=None, **options):
    return structgen.load(folder or tiny_folder(), engine="exllamav2", **options)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(tiny_folder(), tmp_path / "model")


def test_without_a_gpu_nothing_is_imported(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setitem(sys.modules, "exllamav2", None)
    with pytest.raises(ModelError, match=r"needs a CUDA GPU.*\.gguf"):
        load()


def test_a_missing_extra_names_its_command(monkeypatch):
    folder = tiny_folder()
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setitem(sys.modules, "exllamav2", None)
    with pytest.raises(ModelError, match=r"not installed.*pip install '\.\[exllamav2\]'"):
        load(folder)


def test_an_extension_that_does_not_build_names_the_toolkit(monkeypatch, tmp_path):
    folder = tiny_folder()
    (tmp_path / "exllamav2.py").write_text("raise OSError('CUDA_HOME is not set.')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "exllamav2", raising=False)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    with pytest.raises(ModelError, match=r"CUDA_HOME is not set\. Install the CUDA toolkit"):
        load(folder)


@pytest.mark.parametrize(
    "options",
    [
        {"device": "cpu"},
        {"device": "cuda:1"},
        {"dtype": "int8"},
        {"cache_bits": 5},
        {"max_seq_len": 0},
        {"cache_size": "2GiB"},
        {"tp": 2},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(OptionError, match=next(iter(options))):
        load(**options)


@pytest.mark.heavy
class TestWithTheLibrary:
    @pytest.mark.parametrize(
        "options",
        [
            {"max_seq_len": 5000},
            {"cache_size": 512, "max_seq_len": 1024},
            {"batch_size": 3000},
            {"batch_size": 2, "flash_attention": False},
        ],
        ids=str,
    )
    def test_an_option_that_the_model_rules_out_is_named(self, options):
        with pytest.raises(OptionError, match=next(iter(options))), open_engine(**options):
            pass

    def test_lengths_are_rounded_to_pages_inside_only(self):
        with open_with_model(max_seq_len=1000, cache_size=3000) as (engine, model):
            assert (engine.context_length, model.cache.max_seq_len) == (1000, 3072)

    def test_the_cache_can_be_quantised(self):
        with open_with_model(cache_bits=8) as (_, model):
            assert type(model.cache).__name__ == "ExLlamaV2Cache_Q8"

    def test_an_exl2_folder_needs_no_engine_named(self, folder):
        config = json.loads((folder / "config.json").read_text())
        config["quantization_config"] = {"quant_method": "exl2", "bits": 4.0}
        (folder / "config.json").write_text(json.dumps(config))
        with standing_in(), structgen.load(folder) as engine:
            assert engine.kind == "exllamav2"

    def test_without_flash_attention_it_says_what_is_lost(self, caplog):
        with open_engine(flash_attention=False) as engine:
            assert engine.batch_size == 1
        assert "one at a time" in caplog.text

    def test_progress_and_warnings_stay_off_stdout(self, folder, monkeypatch, capsys):
        config = folder / "config.json"
        config.write_text(config.read_text().replace("LlamaForCausalLM", "NewForCausalLM"))
        monkeypatch.setenv("TTY_COMPATIBLE", "1")
        monkeypatch.setenv("TERM", "xterm")
        with standing_in():
            capsys.readouterr()
            load(folder).close()
        out, err = capsys.readouterr()
        assert out == ""
        assert "Loading layers" in err
        assert "unknown architecture" in err

    @pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
    def test_a_damaged_file_is_named(self, folder, file):
        (folder / file).write_bytes((folder / file).read_bytes()[:100])
        with standing_in(), pytest.raises(ModelError, match=f"{file} of .* is damaged"):
            load(folder)

    def test_missing_weights_are_named(self, folder):
        (folder / "model.safetensors").unlink()
        with standing_in(), pytest.raises(ModelError, match=r"No \.safetensors files"):
            load(folder)

    def test_a_model_that_does_not_fit_is_unloaded(self):
        def overflow(*arguments, **options):
            model.loaded = True
            raise RuntimeError("Insufficient VRAM for model and cache")

        with standing_in() as model:
            model.load_autosplit = overflow
            with pytest.raises(ModelError, match=r"GPU memory\. Lower max_seq_len"):
                load()
        assert not model.loaded


@pytest.mark.heavy
@pytest.mark.parametrize("stretch", [{}, {"rope_type": "linear", "factor": 4.0}], ids=str)
def test_the_rotary_settings_of_transformers_5_are_read(folder, stretch):
    config = json.loads((folder / "config.json").read_text())
    config.pop("rope_theta", None)
    config["rope_parameters"] = {"rope_type": "default", "rope_theta": 123456.0} | stretch
    (folder / "config.json").write_text(json.dumps(config))
    with standing_in(), readable(folder) as older:
        read = library().ExLlamaV2Config(str(older))
    assert (read.rotary_embedding_base, read.scale_pos_emb) == (123456.0, stretch.get("factor", 1))
