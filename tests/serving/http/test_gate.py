import asyncio
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from starlette.responses import Response

from structgen.serving.http import limits
from structgen.serving.http.gate import Gate
from structgen.serving.http.metrics import Metrics
from structgen.testing import scripted
from tests.support.serving import ADA, HELLO, client_of, eventually, metrics, rambling

CHAT = "/v1/chat/completions"
ENDLESS = HELLO | {"max_tokens": 8000}


def opened(client, path, body, length=None):
    """A connection on which a request has been sent."""
    data = json.dumps(body).encode()
    connection = socket.create_connection((client.base_url.host, client.base_url.port), 30)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length or len(data)}"
    connection.sendall(f"{head}\r\n\r\n".encode() + data)
    return connection


def in_flight(client):
    return metrics(client)["structgen_requests_in_flight"]


def test_requests_share_a_batch_and_the_excess_gets_429():
    engine = rambling(batch_size=4)
    with client_of(engine, queue=2) as client, ThreadPoolExecutor(6) as pool:
        waiting = [pool.submit(client.post, CHAT, json=ENDLESS) for _ in range(6)]
        eventually(lambda: in_flight(client) == 6 and engine.counters.running == 4)
        excess = [client.post(CHAT, json=HELLO), client.post("/v1/extract", json=ADA)]
        assert client.get("/health").status_code == 200
        engine.enough.set()

        assert [each.status_code for each in excess] == [429, 429]
        assert int(excess[0].headers["retry-after"]) >= 1
        assert [each.result().status_code for each in waiting] == [200] * 6
        assert client.post(CHAT, json=HELLO).status_code == 200


def test_a_place_is_free_by_the_time_that_its_answer_is_sent():
    counted, taken = Metrics(scripted(["a"])), []
    gate = Gate(Response("done"), 1, 100, counted)
    pieces = [{"type": "http.request", "body": b"{}"}]

    async def receive():
        return pieces.pop() if pieces else await asyncio.Future()

    async def send(message):
        taken.append(counted.registry.get_sample_value("structgen_requests_in_flight"))

    asyncio.run(gate({"type": "http", "method": "POST", "headers": []}, receive, send))
    assert taken == [1, 0]
    assert counted.registry.get_sample_value("structgen_requests_in_flight") == 0


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("path", [CHAT, "/v1/extract"])
def test_a_client_that_leaves_frees_its_sequence_and_its_place(path, stream):
    engine, futures = rambling(), []
    submit = engine.submit
    engine.submit = lambda requests: futures.extend(submit(requests)) or futures[-1:]
    long = {"type": "string", "minLength": 3000}
    body = ENDLESS if path == CHAT else {"text": "a" * 3000, "schema": long}
    with client_of(engine) as client:
        with opened(client, path, body | {"stream": stream}):
            eventually(lambda: engine.counters.passes > 2)
        eventually(lambda: in_flight(client) == 0 and engine.counters.running == 0)
        assert metrics(client)[f'structgen_requests_total{{route="{path}",status="499"}}'] == 1
    assert [future.cancelled() for future in futures] == [True]


def test_a_sequence_that_starts_after_its_client_left_is_freed_too():
    engine, arrived, left, futures = rambling(), threading.Event(), threading.Event(), []
    submit = engine.submit

    def late(requests):
        arrived.set()
        assert left.wait(30)
        futures.extend(submit(requests))
        return futures

    engine.submit = late
    with client_of(engine) as client:
        with opened(client, CHAT, ENDLESS):
            assert arrived.wait(30)
        eventually(lambda: in_flight(client) == 0)
        left.set()
        eventually(lambda: futures and futures[0].cancelled())


def test_a_large_body_is_refused_declared_or_not():
    with client_of(rambling(), body_bytes=1000) as client:
        with opened(client, CHAT, HELLO, length=10**12) as connection:
            assert connection.recv(12) == b"HTTP/1.1 413"
        closing = client.post(CHAT, content=b" " * 20_000_000, headers={"Connection": "close"})
        chunked = client.post(CHAT, content=iter([b" " * 600] * 3))
        fitting = client.post(CHAT, content=json.dumps(HELLO | {"max_tokens": 1}).ljust(1000))
    assert [each.status_code for each in (closing, chunked, fitting)] == [413, 413, 200]
    assert "--max-body-bytes" in chunked.json()["error"]["message"]


def test_too_many_input_tokens_are_refused():
    many = "word " * 200
    with client_of(rambling(), input_tokens=100) as client:
        answers = [
            client.post(CHAT, json={"messages": [{"role": "user", "content": many}]}),
            client.post("/v1/extract", json=ADA | {"text": many}),
            client.post("/v1/extract", json=ADA | {"instructions": many}),
            client.post("/v1/extract", json=ADA | {"examples": [["a", {"name": many}]]}),
        ]
    assert {(a.status_code, a.json()["error"]["code"]) for a in answers} == {
        (413, "input_too_long")
    }


def test_a_stalled_upload_holds_no_place_and_times_out(monkeypatch):
    with client_of(rambling(batch_size=1), queue=0) as client:
        with opened(client, CHAT, HELLO, length=500), opened(client, CHAT, HELLO, length=500):
            assert client.post(CHAT, json=HELLO | {"max_tokens": 1}).status_code == 200
        monkeypatch.setattr(limits, "PATIENCE", 0.05)
        with opened(client, CHAT, HELLO, length=500) as connection:
            assert connection.recv(12) == b"HTTP/1.1 408"


@pytest.mark.parametrize("stream", [False, True])
def test_a_reader_that_stalls_is_dropped(monkeypatch, stream):
    def ends():
        found = psutil.Process().net_connections()
        return [each for each in found if each.raddr and each.laddr.port == client.base_url.port]

    monkeypatch.setattr(limits, "PATIENCE", 0.5)
    body = ADA | {"id": "x" * 2**24, "stream": stream}  # more than the system's buffers take
    with (
        client_of(scripted(["{}"]), body_bytes=2**25) as client,
        opened(client, "/v1/extract", body) as connection,
    ):
        assert connection.recv(12) == b"HTTP/1.1 200"
        eventually(lambda: not ends())


@pytest.mark.parametrize("sent", [b"", b"POST /v1/ext"])
def test_a_connection_without_a_request_is_closed(monkeypatch, sent):
    monkeypatch.setattr(limits, "KEEP_ALIVE", 0.2)
    with (
        client_of(rambling()) as client,
        socket.create_connection((client.base_url.host, client.base_url.port), 30) as connection,
    ):
        connection.sendall(sent)
        assert connection.recv(1) == b""


def test_a_body_with_very_many_faults_gets_one_complaint():
    """Finding them all would hold up every other request."""
    keys = dict.fromkeys(range(1000), 0)
    asked = [
        ("/v1/extract", ADA | {"examples": [0] * 1000}, 'examples.0: Use {"text", "expected"}.'),
        (CHAT, {"messages": [{"role": "user"}] * 1000}, "messages.0.content is missing. Add it."),
        (CHAT, keys, "It has 1,000 keys. /openapi.json lists those to send."),
    ]
    with client_of(rambling()) as client:
        for path, body, message in asked:
            assert client.post(path, json=body).json()["error"]["message"] == message
