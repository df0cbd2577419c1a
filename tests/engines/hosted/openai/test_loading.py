import gc
import multiprocessing
import sys
import threading

import pytest

import structgen
from structgen import ContextError, ModelError, OptionError, Sampling
from structgen.engines.hosted.openai.address import read_address
from tests.support.mock_server import PATIENCE, MockServer, fails, models

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ("", "/v1"),
        ("/v1/", "/v1"),
        ("/v1/chat/completions", "/v1"),
        ("/gateway", "/gateway/v1"),
        ("/v1beta/openai/", "/v1beta/openai"),
    ],
)
def test_an_address_may_end_in_any_usual_way(given, path):
    assert read_address(f"http://localhost:8080{given}").root == f"http://localhost:8080{path}"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"base_url": None}, "no default server"),
        ({"base_url": "/v1"}, "no HTTP address"),
        ({"base_url": "ftp://{}"}, "no HTTP address"),
        ({"base_url": "http://{}hunter2"}, "no HTTP address"),
        ({"base_url": "http://ada:hunter2@{}"}, "password"),
        ({"base_url": "http://{}/v1?key=hunter2"}, "query"),
        ({"api_key_env": "hunter2"}, "api_key_env"),
        ({"server": "vlm"}, "vllm"),
        ({"timeout": 0}, "timeout"),
        ({"retries": -1}, "retries"),
        ({"context_length": "8k"}, "context_length"),
        ({"dtype": "int8"}, "no option dtype"),
    ],
)
def test_a_bad_option_is_refused_before_any_request(options, words, monkeypatch):
    with MockServer() as mock:
        monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
        url = options.get("base_url", mock.url)
        url = url and url.format(mock.url.removeprefix("http://"))
        with pytest.raises(OptionError, match=words) as caught:
            structgen.load("tiny", engine="openai", **options | {"base_url": url})
    assert "hunter2" not in str(caught.value)
    assert mock.seen == []


def test_a_missing_extra_names_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "httpx2", None)
    with MockServer() as mock, pytest.raises(ModelError, match=r"pip install.*\[openai\]"):
        structgen.load(base_url=mock.url)


def test_the_only_model_is_used_and_several_are_listed(serve):
    mock, engine = serve("Hi", pages=models("solo"), model=None)
    assert (engine.generate(HELLO), engine.name, mock.bodies[0]["model"]) == ("Hi", "solo", "solo")
    with pytest.raises(ModelError, match=r"2 models.*: big, small"):
        serve(pages=models("big", "small"), model=None)


@pytest.mark.parametrize(
    "page",
    [[], {"data": 5}, {"data": [7, {"id": None}]}, b"<html>", fails(501), fails(403), fails(503)],
)
def test_a_server_need_not_list_its_models(serve, page):
    _, engine = serve("Hi", pages={"/v1/models": page})
    assert (engine.server, engine.generate(HELLO)) == ("generic", "Hi")


PROPS = {"/props": {"default_generation_settings": {"n_ctx": 512}, "total_slots": 3}}
RUNNING = {"/api/ps": {"models": [{"name": "tiny:latest", "context_length": 2048}]}}
LOADED = {
    "/api/v0/models": {
        "data": [
            {"id": "big", "loaded_context_length": 999},
            {"id": "tiny", "max_context_length": 32768, "loaded_context_length": 4096},
        ]
    }
}


@pytest.mark.parametrize(
    ("pages", "expected"),
    [
        (models("tiny", owned_by="llamacpp") | PROPS, ("llama-server", 512, 3)),
        (models("tiny", owned_by="vllm", max_model_len=900), ("vllm", 900, 64)),
        (models("big", "tiny:latest", owned_by="library") | RUNNING, ("ollama", 2048, 4)),
        (models("big", "tiny", owned_by="organization_owner") | LOADED, ("generic", 4096, 8)),
        (models("tiny", owned_by="openai"), ("generic", 8192, 8)),
    ],
)
def test_the_server_tells_its_kind_context_and_slots(serve, pages, expected):
    _, engine = serve(pages=pages)
    assert (engine.server, engine.context_length, engine.batch_size) == expected
    _, engine = serve(pages=pages, server="sglang", context_length=77, batch_size=2)
    assert (engine.server, engine.context_length, engine.batch_size) == ("sglang", 77, 2)


def test_a_sampler_that_a_server_may_ignore_is_refused(serve):
    mock, engine = serve("Hi")
    with pytest.raises(OptionError, match="top_k"):
        engine.generate(HELLO, sampling=Sampling(top_k=5))
    assert mock.posts == []


def test_a_prompt_that_ollama_would_cut_is_not_sent(serve):
    mock, engine = serve("Hi", server="ollama")
    with pytest.raises(ContextError, match="OLLAMA_CONTEXT_LENGTH"):
        engine.generate([{"role": "user", "content": "word " * 5000}])
    assert mock.posts == []


def test_an_engine_that_nobody_holds_ends_its_thread():
    with MockServer() as mock:
        before = set(threading.enumerate())
        engine = structgen.load("tiny", base_url=mock.url)
        (thread,) = (t for t in set(threading.enumerate()) - before if t.name == "structgen")
        del engine
        gc.collect()
        thread.join(PATIENCE)
        assert not thread.is_alive()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_can_use_its_parents_engine(serve):
    mock, engine = serve("Hi")
    engine.generate(HELLO)
    child = multiprocessing.get_context("fork").Process(target=engine.generate, args=[HELLO])
    child.daemon = True
    child.start()
    child.join(PATIENCE)
    assert (child.exitcode, len(mock.posts)) == (0, 2)
