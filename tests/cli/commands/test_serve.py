import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import psutil
import pytest

from tests.support.serving import HELLO, eventually, metrics

RAMBLING = """
import resource, signal, structgen.cli, structgen.engines
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1000))
from tests.support.serving import rambling
engine = rambling()
signal.signal(signal.SIGUSR1, lambda *_: engine.enough.set())
structgen.engines.load = lambda *_, **__: engine
structgen.cli.main()
"""
ENDLESS = HELLO | {"max_tokens": 8000}


@contextmanager
def started(*arguments, **variables):
    with subprocess.Popen(
        [sys.executable, "-c", RAMBLING, "serve", "--port", "0", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])} | variables,
        preexec_fn=lambda: signal.alarm(90),
    ) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            with httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield process, client
        finally:
            process.kill()


def test_sigterm_finishes_what_is_in_flight(folder):
    names = ["-s", "Hero", "-s", "person.json", "-s", "Other=structgen.schemas:Hero"]
    options = [*names, "--served-name", "ours", "--max-queue", "3"]
    with started(*options, STRUCTGEN_API_KEY="s3cret\n") as (process, client):
        assert client.get("/v1/models").status_code == 401
        client.headers["Authorization"] = "Bearer s3cret"
        assert client.get("/v1/models").json()["data"][0]["id"] == "ours"
        listed = client.get("/v1/schemas").json()["data"]
        assert [each["id"] for each in listed] == ["Hero", "person", "Other"]
        assert metrics(client)["structgen_request_places"] == 4 + 3
        children = psutil.Process(process.pid).children()

        with ThreadPoolExecutor() as pool:
            asked = [ENDLESS, ENDLESS | {"stream": True}]
            answers = [pool.submit(client.post, "/v1/chat/completions", json=b) for b in asked]
            eventually(lambda: metrics(client)["structgen_sequences"] == 2)
            process.terminate()
            logged = "".join(iter(lambda: _until("Finishing", process.stderr), ""))
            eventually(lambda: _is_closed(client.base_url.port))
            process.send_signal(signal.SIGUSR1)
            whole, streamed = (each.result() for each in answers)
        out, err = process.communicate()

    assert whole.json()["choices"][0]["finish_reason"] == "stop"
    assert streamed.text.endswith("data: [DONE]\n\n")
    assert (process.returncode, out) == (0, "")
    assert err.count("POST /v1/chat/completions 200") == 2
    assert "s3cret" not in logged + err
    assert [child.is_running() for child in children] == [False]


def _until(words, lines):
    return "" if words in (line := lines.readline()) else line


def _is_closed(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_sigterm_while_the_model_loads_ends_it_cleanly():
    loading = RAMBLING.replace("__: engine", "__: signal.raise_signal(signal.SIGTERM) or 1 / 0")
    command = [sys.executable, "-c", loading, "serve", "--port", "0"]
    ran = subprocess.run(command, capture_output=True, cwd=Path(__file__).parents[3], timeout=60)
    assert (ran.returncode, ran.stderr) == (0, b"")


def test_it_takes_more_connections_than_the_usual_limit_of_open_files():
    with started() as (_, client), ExitStack() as stack:
        for _ in range(300):
            stack.enter_context(socket.create_connection(("127.0.0.1", client.base_url.port)))
        assert client.get("/health", timeout=20).status_code == 200


def test_a_second_interrupt_drops_it():
    with started() as (process, client), ThreadPoolExecutor() as pool:
        answer = pool.submit(client.post, "/v1/chat/completions", json=ENDLESS)
        eventually(lambda: metrics(client)["structgen_sequences"] == 1)
        process.send_signal(signal.SIGINT)
        assert "Finishing" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == 130
        assert isinstance(answer.exception(), httpx2.TransportError)


@pytest.mark.parametrize(
    ("arguments", "key", "words"),
    [
        (["--host", "0.0.0.0"], None, "Set STRUCTGEN_API_KEY to a secret, or pass --allow-no-key"),
        ([], " ", "is set, but empty"),
        (["-s", "Nobody"], None, "no schema named 'Nobody'"),
        (["-s", "Hero", "-s", "structgen.schemas:Hero"], None, "Two schemas are named Hero"),
    ],
)
def test_it_refuses_to_start_before_a_model_loads(cli, monkeypatch, arguments, key, words):
    monkeypatch.delenv("STRUCTGEN_API_KEY", raising=False)
    if key is not None:
        monkeypatch.setenv("STRUCTGEN_API_KEY", key)
    ran = cli("serve", "--port", 0, *arguments)
    assert (ran.code, ran.loads) == (2, [])
    assert words in ran.err


def test_a_taken_port_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = cli("serve", "--port", taken.getsockname()[1])
    assert (ran.code, ran.loads) == (2, [])
    assert "Choose another --port" in ran.err


def test_a_missing_extra_names_its_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install '.[serve]'" in cli("serve").err
