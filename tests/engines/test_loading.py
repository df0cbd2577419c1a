import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import structgen
from structgen.cli.app import run
from structgen.engines import loading
from structgen.engines.backends import machine as host
from structgen.engines.backends.torch import hardware
from tests.support.models import saved, tiny_model


@pytest.fixture
def folder(tmp_path):
    return saved(tiny_model(), tmp_path)


def refusal(*arguments, **options):
    with pytest.raises(structgen.StructgenError) as caught:
        structgen.load(*arguments, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("dtype", ["auto", "float32", "bfloat16", "float16", "int8"])
def test_a_folder_loads_in_every_precision(folder, dtype):
    engine = structgen.load(folder, device="cpu", dtype=dtype)
    assert structgen.Extractor(bool, model=engine)("text") in (True, False)


def test_a_named_model_loads_once_for_all_threads(folder, monkeypatch):
    monkeypatch.setenv("STRUCTGEN_MODEL", str(folder))
    with ThreadPoolExecutor() as pool:
        engines = list(pool.map(loading.shared_engine, [None, folder, f"{folder}/", None]))
    assert len(set(map(id, engines))) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "vllm"}, "the engines are torch"),
        ({"dtype": "fp8"}, "bfloat16"),
        ({"device": "tpu"}, "cuda"),
        ({"device": "cuda:63"}, "sees no device"),
        ({"batch_size": 0}, "batch_size"),
    ],
)
def test_bad_options_are_named(folder, options, message):
    assert message in refusal(folder, **options)


def test_what_is_no_model_is_named_before_torch_is_imported(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, loading.ENGINES["torch"].module, None)
    (tmp_path / "weights.bin").touch()
    assert "no such folder" in refusal(tmp_path / "missing")
    assert "no config.json" in refusal(tmp_path)
    assert "is a file" in refusal(tmp_path / "weights.bin")


def test_a_name_that_the_hub_does_not_supply_is_named(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "was not found" in refusal("nobody/no-such-model")


def test_a_model_too_large_is_refused_before_its_weights_are_read(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"intermediate_size": 2**36}))
    assert "does not fit in memory" in refusal(folder)


def test_damaged_folders_are_named(folder):
    weights = (folder / "model.safetensors").read_bytes()
    (folder / "model.safetensors").write_bytes(weights[:100])
    assert "could not be loaded" in refusal(folder)

    (folder / "model.safetensors").write_bytes(weights)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 3}))
    assert "lacks" in refusal(folder)


def test_the_precision_follows_the_processor(monkeypatch):
    cpu = torch.device("cpu")
    for native, expected in ((True, torch.bfloat16), (False, torch.float32)):
        monkeypatch.setattr(hardware, "cpu_has", lambda feature, native=native: native)
        assert hardware.pick_dtype("auto", cpu) == expected


def test_a_container_limit_counts_as_the_memory(tmp_path):
    (tmp_path / "memory.max").write_text("1000\n")
    (tmp_path / "memory.stat").write_text("anon 300\nfile 500\n")
    assert host._container_room(tmp_path) == 700
    (tmp_path / "memory.max").write_text("max\n")
    assert host._container_room(tmp_path) > 2**50


def test_a_misspelt_device_is_refused_before_torch_is_imported(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "structgen.engines.backends.torch.loading", None)
    assert "device is 'gpu'" in refusal(folder, device="gpu")


@pytest.mark.parametrize(
    ("name", "options", "kind"),
    [
        ("some/model", {}, "torch"),
        ("some/model-EXL2", {}, "exllamav2"),
        ("some/model-gptq/q4.gguf", {}, "llamacpp"),
        ("without-extension", {}, "llamacpp"),
        ("model.gguf", {"base_url": "http://127.0.0.1:1"}, "openai"),
    ],
)
def test_the_model_picks_the_engine(name, options, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "without-extension").write_bytes(b"GGUF")
    assert f"The {kind} engine has no option" in refusal(name, unheard_of=1, **options)


TOY_ENGINE = """
from structgen.testing import scripted

def load(name, *, says="7"):
    return scripted([str(says)])
"""


def test_a_new_engine_is_one_module_and_one_line(tmp_path, monkeypatch, capsys):
    (tmp_path / "toy_engine.py").write_text(TOY_ENGINE)
    monkeypatch.syspath_prepend(tmp_path)
    entry = loading.Entry("toy_engine", claims=lambda name, options: name.endswith(".toy"))
    monkeypatch.setitem(loading.ENGINES, "toy", entry)

    assert structgen.Extractor(int, model=structgen.load(engine="toy"))("text") == 7
    assert structgen.Extractor(int, model=structgen.load("any thing.toy", says=8))("text") == 8
    assert "Its options are says." in refusal(engine="toy", n_ctx=1)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "number.json").write_text('{"type": "integer"}')
    (tmp_path / "nine.txt").write_text("Nine lamps.")
    engine = ["--engine", "toy", "--engine-option", "says=9"]
    assert run(["extract", "nine.txt", "--schema", "number.json", *engine]) == 0
    assert json.loads(capsys.readouterr().out) == 9
