"""Downloads, by the real client, from a small hub on this machine."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest

import structgen
from structgen.engines.backends.torch.llama.decoder import LlamaBackend
from structgen.engines.models.hub import fetch, fetch_file, fetch_small_files
from structgen.errors import ModelError
from tests.support.models import choose_dtypes_as_on_a_t4, saved, tiny_model

NAME, COMMIT = "some/model", "c" * 40
SMALL = {"config.json": b"{}", "tokenizer.json": b"{}", "tokenizer_config.json": b"{}"}
NEEDLESS = ["onnx/model.onnx", "onnx/config.json", "trainer_state.json", "training_args.bin"]
SHARDS = [f"model-0000{n}-of-00001.safetensors" for n in (0, 1)]  # some count from 0


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.asked.append(path)
        file = path.partition("/resolve/")[2].partition("/")[2]
        status, body, headers = 404, b"", {"X-Repo-Commit": COMMIT}
        if hub.refusal:
            status, headers = hub.refusal[0], {"X-Error-Code": hub.refusal[1]}
        elif "/tree/" in path and hub.lists:
            entries = [{"type": "file", "path": each, "size": 1, "oid": ""} for each in hub.files]
            status, body = 200, json.dumps(entries).encode()
        elif file in hub.files and file not in hub.broken:
            status, body = 200, hub.files[file]
            headers["ETag"] = hashlib.sha256(file.encode() + body).hexdigest()
        elif hub.lists:  # a mirror does not say what is missing
            headers["X-Error-Code"] = "EntryNotFound"
        self.send_response(status)
        for header in (headers | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.files, hub.asked, hub.broken, hub.lists, hub.refusal = {}, [], [], True, None
        url, constants = f"http://127.0.0.1:{hub.server_port}", huggingface_hub.constants
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        api = huggingface_hub.HfApi(url, token=False)
        monkeypatch.setattr(huggingface_hub, "list_repo_files", api.list_repo_files)
        threading.Thread(target=hub.serve_forever, args=[0.01]).start()
        yield hub
        hub.shutdown()


def index(*shards):
    return json.dumps({"weight_map": dict(enumerate(shards))}).encode()


def empty(*files):
    return dict.fromkeys(files, b"0")


def names(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*")}


def publish(hub, model, folder):
    hub.files = {file.name: file.read_bytes() for file in saved(model, folder).iterdir()}


@pytest.mark.parametrize("lists", [True, False])
@pytest.mark.parametrize(
    ("wanted", "unwanted"),
    [
        (empty("model.safetensors", "chat_template.jinja"), ["pytorch_model.bin"]),
        (empty("pytorch_model.bin"), ["tf_model.h5"]),
        (empty(*SHARDS) | {"model.safetensors.index.json": index(*SHARDS)}, ["whole.safetensors"]),
    ],
)
def test_only_what_is_needed_is_downloaded_and_only_once(hub, lists, wanted, unwanted):
    hub.files, hub.lists = SMALL | wanted | empty(*unwanted, *NEEDLESS), lists
    folder = fetch(NAME)
    assert names(folder) == {*SMALL, *wanted}
    hub.asked.clear()
    assert (fetch(NAME), hub.asked) == (folder, [])


@pytest.mark.parametrize(
    "shards", [SHARDS, [f"output-0000{n}-of-00002.safetensors" for n in (1, 2)]]
)
def test_an_interrupted_download_is_finished(hub, shards):
    """The index of the second case is the original model's, as a quantiser leaves it."""
    hub.files = SMALL | empty(*shards) | {"model.safetensors.index.json": index(*SHARDS)}
    hub.broken = shards[1:]
    with pytest.raises(ModelError, match="did not supply it"):
        fetch(NAME, "4.0bpw")
    hub.broken = []
    assert names(fetch(NAME, "4.0bpw")) == hub.files.keys()
    assert f"/{NAME}/resolve/4.0bpw/config.json" in hub.asked


def test_weights_can_be_left_until_they_are_needed(hub):
    hub.files = SMALL | empty("model.safetensors")
    assert names(fetch_small_files(NAME)) == {*SMALL}
    assert names(fetch(NAME)) == hub.files.keys()


def test_a_model_without_tokenizer_settings_loads_offline(hub, monkeypatch):
    hub.files = {"config.json": b"{}"} | empty("vocab.json", "model.safetensors")
    folder = fetch(NAME)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert fetch(NAME) == folder


@pytest.mark.parametrize("files", [empty("measurement.json"), SMALL])
def test_a_branch_without_weights_points_to_revision(hub, files):
    hub.files = files
    with pytest.raises(ModelError, match=r"branch main.*revision"):
        fetch(NAME)


@pytest.mark.parametrize(
    ("refusal", "message"), [((404, "RepoNotFound"), "not found"), ((403, "GatedRepo"), "is gated")]
)
@pytest.mark.parametrize("name", [NAME, f"{NAME}/tiny.gguf"])
def test_a_refusal_is_explained_for_every_kind_of_model(hub, name, refusal, message):
    hub.refusal = refusal
    with pytest.raises(ModelError, match=message):
        structgen.load(name)


def test_one_file_is_downloaded_once(hub):
    hub.files = {"q4/tiny.gguf": b"GGUF"}
    path = fetch_file(NAME, "q4/tiny.gguf")
    hub.asked.clear()
    assert (fetch_file(NAME, "q4/tiny.gguf"), path.read_bytes(), hub.asked) == (path, b"GGUF", [])


@pytest.mark.parametrize("kind", ["llama", "granite"])
def test_a_first_load_computes_as_later_ones_do_and_those_ask_nothing(hub, kind, tmp_path):
    publish(hub, tiny_model(kind), tmp_path / "model")
    first = structgen.load(NAME, device="cpu")
    assert isinstance(first.backend, LlamaBackend) == (kind == "llama")
    hub.asked.clear()
    later = structgen.load(NAME, device="cpu")
    assert hub.asked == []
    assert later.generate("Hi", max_new_tokens=5) == first.generate("Hi", max_new_tokens=5)


@pytest.mark.parametrize(("kind", "dtype"), [("llama", "float16"), ("gemma3_text", "float32")])
def test_a_model_too_large_is_refused_before_its_weights_are_downloaded(
    kind, dtype, hub, tmp_path, monkeypatch
):
    choose_dtypes_as_on_a_t4(monkeypatch)
    publish(hub, tiny_model(kind), tmp_path / "model")
    config = json.loads(hub.files["config.json"]) | {"intermediate_size": 2**36}
    hub.files["config.json"] = json.dumps(config).encode()
    with pytest.raises(ModelError, match=f"does not fit in memory.* as {dtype},"):
        structgen.load(NAME, device="cpu")
    assert not any(path.endswith(".safetensors") for path in hub.asked)
