import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import structgen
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


def test_what_is_no_model_is_named(tmp_path):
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
