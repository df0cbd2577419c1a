"""A real server on a free port of loopback, in a thread of the test's process."""

import json
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import httpx2
import numpy as np
import openai

from structgen.schemas.schema import Schema
from structgen.serving.http.app import create_app
from structgen.serving.http.limits import Limits
from structgen.serving.http.listener import bind, url_of
from structgen.serving.http.server import Server
from structgen.serving.http.service import Service
from structgen.serving.reading import PLAIN
from structgen.testing.pretend import LIMITS, pretend, small_tokenizer


@contextmanager
def serving(engine, schemas=None, api_key=None, *, any_host=False, reading=PLAIN, port=0, **limits):
    """Yields its URL. Trials get ample time, unless a test is about that limit."""
    named = {name: Schema.of(each) for name, each in (schemas or {}).items()}
    service = Service(engine, named, Limits(**{"schema_seconds": 20, **limits}), reading=reading)
    with closing(service), bind("127.0.0.1", port) as listener:
        server = Server(create_app(service, api_key, any_host=any_host), listener)
        ready = threading.Event()
        thread = threading.Thread(target=server.run_until_stopped, args=[ready.set], daemon=True)
        thread.start()
        assert ready.wait(30)
        try:
            yield url_of(listener)
        finally:
            server.should_exit = True
            thread.join(30)
            assert not thread.is_alive()


PERSON = {
    "title": "Person",
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer"}},
    "required": ["name", "age"],
}
ADA = {"text": "Ada is 36.", "schema": PERSON}
HELLO = {"messages": [{"role": "user", "content": "Hello"}]}


@contextmanager
def client_of(engine, schemas=None, api_key=None, **options):
    with (
        engine,
        serving(engine, schemas, api_key, **options) as url,
        httpx2.Client(base_url=url, timeout=60, trust_env=False) as client,
    ):
        yield client


@contextmanager
def connected(engine, **options):
    """OpenAI's client, with the requests that reached the engine as `seen`."""
    seen, submit = [], engine.submit
    engine.submit = lambda requests: seen.extend(requests) or submit(requests)
    with (
        engine,
        serving(engine, api_key="secret", **options) as url,
        openai.OpenAI(base_url=f"{url}/v1", api_key="secret", max_retries=0) as client,
    ):
        client.seen = seen
        yield client


def events(response):
    """The names and data of a stream's events."""
    blocks = [block for block in response.text.split("\n\n") if block and block[0] != ":"]
    fields = [dict(line.split(": ", 1) for line in block.split("\n")) for block in blocks]
    return [(f.get("event"), json.loads(f["data"])) for f in fields if f["data"] != "[DONE]"]


def metrics(client):
    lines = [line for line in client.get("/metrics").text.splitlines() if line[0] != "#"]
    return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines)}


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def rambling(batch_size=4):
    """An engine that says "a" slowly until its `enough` is set, and then ends."""
    vocabulary, enough = small_tokenizer().vocabulary, threading.Event()

    def logits(request, prompt, output):
        scores = np.zeros(vocabulary.size)
        scores[vocabulary.eos[0] if enough.wait(0.01) else vocabulary.encode(b"a")[0]] = 30
        return scores

    engine = pretend(logits, limits=replace(LIMITS, batch_size=batch_size), drafts=False)
    engine.enough = enough
    return engine
