import logging
import socket
import threading
import traceback
from types import SimpleNamespace

import pytest

import structgen
from structgen import ContextError, Extractor, ModelError
from structgen.engines.hosted.openai import asking
from structgen.engines.hosted.openai.faults import retry_after
from structgen.engines.request import Request
from tests.support.mock_server import PATIENCE, Exchange, MockServer, deltas, fails, models, says

HELLO = [{"role": "user", "content": "Hello"}]
KEY = "sk-live-4fGh7JkL0pQr9StUv2"


@pytest.fixture
def pauses(monkeypatch):
    """The pauses that the engine takes, on a clock that only they move."""
    taken = []

    async def sleep(seconds):
        taken.append(seconds)

    monkeypatch.setattr(asking.asyncio, "sleep", sleep)
    monkeypatch.setattr(asking, "time", SimpleNamespace(monotonic=lambda: sum(taken)))
    return taken


@pytest.mark.parametrize(
    "fault",
    [
        fails(429),
        fails(500),
        lambda exchange: exchange.send(502, b"<html><h1>Bad Gateway</h1></html>"),
        lambda exchange: None,
        lambda exchange: exchange.send(200, b"{", {"Content-Length": 90}),
        lambda exchange: exchange.send(200, b"<html>"),
        lambda exchange: exchange.send(200, {"choices": []}),
        lambda exchange: exchange.send(200, {"choices": [{"message": {"content": 5}}]}),
        lambda exchange: exchange.send(200, {"error": "overloaded"}),
        says("1", "abort"),
    ],
)
def test_a_passing_fault_is_retried_and_a_lasting_one_fails_one_document(serve, fault):
    mock, engine = serve(fault, fault, "7", fault, retries=2)
    extractor = Extractor(int, model=engine)
    assert extractor("Seven.") == 7
    result = extractor.run("Eight.")
    assert (result.status, len(mock.posts)) == ("failed", 6)
    assert result.error.startswith(f"The server at {mock.url}/v1")
    assert "\n" not in result.error


def test_pauses_grow_unless_the_server_names_one(serve, pauses):
    _, engine = serve(fails(500), fails(500), fails(429, headers={"Retry-After": 30}), "Hi")
    assert engine.generate(HELLO) == "Hi"
    assert pauses[0] < pauses[1] < pauses[2] == pytest.approx(30)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "2.5"}, 2.5),
        ({"retry-after": "1", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "Mon, 02 Jan 2006 15:04:12 GMT", "date": "2 Jan 2006 15:04:05 GMT"}, 7),
        ({"retry-after": "Mon, 02 Jan 2006 15:04:12 GMT"}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "-1"}, None),
        ({"retry-after": "nan"}, None),
    ],
)
def test_retry_after_has_three_forms(headers, seconds):
    assert retry_after(headers) == seconds


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (fails(401), r"needs an API key. Put it in \$OPENAI_API_KEY"),
        (fails(403), "403.*API key"),
        (fails(404, "The model does not exist"), "'tiny'. Use one of big, small"),
        (fails(404, "Not found"), "base_url"),
        (fails(429, "No funds", code="insufficient_quota"), "Add credit"),
        (fails(429, headers={"Retry-After": 86400}), "86,400 s"),
    ],
)
def test_what_dooms_every_document_stops_the_run(serve, fault, words):
    mock, engine = serve(fault, pages=models("big", "small"), batch_size=2)
    with pytest.raises(ModelError, match=words):
        list(Extractor(int, model=engine).map(["One."] * 500))
    assert len(mock.posts) <= 4


def test_an_unreachable_server_is_an_error_at_once_and_also_later():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # ours, and not listening
        with pytest.raises(ModelError, match=r"Cannot connect.*Check that it is running"):
            structgen.load("tiny", base_url=f"http://127.0.0.1:{unused.getsockname()[1]}")
    with MockServer() as mock:
        engine = structgen.load("tiny", base_url=mock.url)
    with engine, pytest.raises(ModelError, match="Cannot connect"):
        Extractor(int, model=engine).run("One.")


@pytest.mark.parametrize(
    "answer",
    [
        fails(401, f"Incorrect API key: {KEY}"),
        fails(400, f"Bad header 'Bearer {KEY}'"),
        fails(500, f"{'x' * 390} {KEY}"),
        fails(403, f"{KEY[:14]}***{KEY[-8:]} may not"),
        says(None, refusal=f"Not with {KEY}"),
        says(f"Your key is {KEY}"),
    ],
)
def test_the_key_is_sent_and_never_shown(serve, answer, monkeypatch, caplog):
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    caplog.set_level(logging.DEBUG)
    mock, engine = serve(answer, api_key_env="MY_KEY")
    with pytest.raises(structgen.StructgenError) as caught:
        Extractor(int, model=engine)("One.")
    error = caught.value
    assert {exchange.headers["Authorization"] for exchange in mock.seen} == {f"Bearer {KEY}"}
    shown = [*traceback.format_exception(error), repr(vars(error)), repr(vars(engine)), caplog.text]
    assert not [text for text in shown if KEY[8:14] in text or KEY[-8:] in text]
    assert error.__context__ is None


def test_a_key_that_no_header_can_hold_is_refused_unseen(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\nmore")
    with pytest.raises(
        structgen.OptionError, match=r"^\$OPENAI_API_KEY holds a line break"
    ) as caught:
        serve("Hi")
    assert KEY not in str(caught.value)


def test_no_other_host_is_asked(serve, monkeypatch):
    with MockServer("Hi") as other:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        moved = fails(307, headers={"Location": f"{other.url}/v1/chat/completions"})
        _, engine = serve(moved, pages={"/v1/models": moved})
        with pytest.raises(ModelError, match=f"redirects to {other.url}"):
            engine.generate(HELLO)
    assert other.seen == []


def test_a_silent_server_times_out(serve):
    mock, engine = serve(Exchange.wait_for_hang_up, timeout=0.2)
    assert "timed out" in Extractor(int, model=engine).run("One.").error
    assert mock.hung_up.wait(PATIENCE)
    assert len(mock.posts) <= 2


def test_no_more_than_batch_size_requests_are_in_flight(serve):
    together, room = threading.Barrier(3, timeout=PATIENCE), threading.Semaphore(3)

    def echo(exchange):
        had_room = room.acquire(blocking=False)
        together.wait()
        room.release()
        says(exchange.body["messages"][0]["content"] if had_room else "crowded")(exchange)

    _, engine = serve(echo, batch_size=3)
    texts = list(map(str, range(24)))
    assert engine.generate([[{"role": "user", "content": text}] for text in texts]) == texts


def test_leaving_a_stream_drops_its_connection_and_frees_its_place(serve):
    def endless(exchange):
        exchange.stream(deltas("Once"))
        exchange.wait_for_hang_up()

    mock, engine = serve(endless, "Hi", batch_size=1)
    pieces = engine.stream(HELLO)
    assert next(pieces) == "Onc"
    pieces.close()
    assert mock.hung_up.wait(PATIENCE)
    assert engine.generate(HELLO) == "Hi"


def test_a_broken_stream_is_resumed_without_repeating_itself(serve):
    _, engine = serve(lambda exchange: exchange.stream(deltas("Once up")), "Once upon a time")
    assert "".join(engine.stream(HELLO)) == "Once upon a time"


def test_closing_fails_what_is_unfinished(serve):
    _, engine = serve(Exchange.wait_for_hang_up, batch_size=1)
    futures = engine.submit([Request(HELLO)] * 3)
    engine.close()
    assert all("closed" in str(future.exception(PATIENCE)) for future in futures)
    with pytest.raises(ModelError, match="closed"):
        engine.generate(HELLO)


@pytest.mark.parametrize(
    "fault",
    [
        fails(400, "request exceeds the available context size", type="exceed_context_size_error"),
        fails(400, "The maximum context length is 4096 tokens. However, you requested 9000"),
        fails(400, "Too long", code="context_length_exceeded"),
        fails(413),
    ],
)
def test_an_overflow_is_a_context_error(serve, fault):
    _, engine = serve(fault)
    with pytest.raises(ContextError, match="Shorten or split"):
        engine.generate(HELLO)
