"""Schemas that would take minutes, or for ever, in the server's own process."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from structgen.engines import load
from structgen.schemas.regex.parse import parse_pattern
from structgen.serving.http.trials import process
from structgen.serving.http.trials.patterns import cost
from structgen.testing import scripted
from tests.support.mock_server import MockServer
from tests.support.serving import ADA, HELLO, client_of, eventually

LOOKING = "".join(f"(?=.*{letter})" for letter in "abcdefghijklmnopqrstuvwx")
BACKTRACKING = {"type": "string", "pattern": "^(a+)+$"}
TRAP = "a" * 60 + "!"


def nested(depth):
    return {"type": "array", "items": nested(depth - 1)} if depth else {"type": "null"}


@pytest.fixture(scope="module")
def client():
    with client_of(scripted([json.dumps(TRAP)]), schema_seconds=1) as client:
        yield client


@pytest.mark.parametrize(
    ("schema", "status", "words"),
    [
        ({"description": "x" * 70_000}, 413, "the limit is 65,536"),
        (nested(48), 422, "the limit is 48 levels"),
        ({"type": "string", "pattern": r"^(\w{1,20} ?){1,200}$"}, 422, "the limit is 2,000"),
        ({"patternProperties": {"((ab?){50}c?){50}": {}}}, 422, "the limit is 2,000"),
        ({"type": "string", "pattern": f"^{LOOKING}.{{30,200}}$"}, 422, "more than 1 s"),
        (BACKTRACKING | {"enum": [TRAP, "a"]}, 422, "more than 1 s"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_costly_schema_is_refused_on_both_routes(client, schema, status, words):
    form = {"type": "json_schema", "json_schema": {"name": "any", "schema": schema}}
    for answer in (
        client.post("/v1/extract", json=ADA | {"schema": schema}),
        client.post("/v1/chat/completions", json=HELLO | {"response_format": form}),
    ):
        assert answer.status_code == status
        assert words in answer.json()["error"]["message"]


def test_a_schema_at_the_depth_limit_is_taken(client):
    assert client.post("/v1/extract", json=ADA | {"schema": nested(47)}).status_code == 200


def test_a_value_longer_than_the_token_limit_is_refused():
    with client_of(scripted(["[]"]), output_tokens=50) as client:
        schema = {"type": "array", "minItems": 100}
        answer = client.post("/v1/extract", json=ADA | {"schema": schema})
    assert "the limit is 50" in answer.json()["error"]["message"]


def test_an_example_or_an_answer_that_hangs_the_validator_is_refused(client):
    example = ADA | {"schema": BACKTRACKING, "examples": [["text", TRAP]]}
    answer = ADA | {"schema": {"anyOf": [BACKTRACKING, {"const": TRAP}]}}
    assert "Checking the examples" in client.post("/v1/extract", json=example).text
    assert "Validating the answer" in client.post("/v1/extract", json=answer).text
    fine = client.post("/v1/extract", json=ADA | {"schema": {"type": "string", "pattern": "a!$"}})
    assert fine.json()["value"] == TRAP


def test_a_hosted_engine_does_not_wait_for_a_long_trial(monkeypatch):
    asked, ask = [], process.Trials._ask

    def watched(trials, line):
        asked.append((threading.current_thread().name.split("_")[0], *json.loads(line)[:2]))
        return ask(trials, line)

    monkeypatch.setattr(process.Trials, "_ask", watched)
    schema = {"properties": {"v": {"anyOf": [BACKTRACKING, {"const": TRAP}]}}, "type": "object"}
    form = {"type": "json_schema", "json_schema": {"schema": schema}}
    with (
        MockServer(json.dumps({"v": TRAP})) as behind,
        client_of(load("any", base_url=behind.url), schema_seconds=1) as client,
    ):
        answer = client.post("/v1/chat/completions", json=HELLO | {"response_format": form})
    assert "Validating the answer" in answer.json()["error"]["message"]
    assert [thread for thread, *what in asked if what == [1, "value"]] == ["structgen-request"]


def workers():
    found = set()
    for each in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "trials.worker" in " ".join(each.cmdline()):
                found.add(each)
    return found


def test_others_are_served_however_many_trials_hang(monkeypatch):
    monkeypatch.setattr(process, "_FIRST_TRY", 0.2 / 600)
    monkeypatch.setattr(process, "_SHORT_AT_ONCE", 1)
    monkeypatch.setattr(process, "_LONG_AT_ONCE", 1)
    before, seen = workers(), set()
    hanging = [ADA | {"schema": BACKTRACKING | {"enum": [TRAP + end]}} for end in "12"]

    def killed_all():
        for each in workers() - before:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        return all(each.done() for each in stuck)

    with client_of(scripted(["{}"]), schema_seconds=600) as client, ThreadPoolExecutor() as pool:
        stuck = [pool.submit(client.post, "/v1/extract", json=body) for body in hanging]
        try:  # the parent of all trials, two short ones, and a long one
            eventually(lambda: seen.update(workers() - before) or len(seen) == 4)
            assert client.post("/v1/extract", json=ADA).status_code == 200
            assert not any(each.done() for each in stuck)
        finally:
            eventually(killed_all)
        assert 422 in [each.result().status_code for each in stuck]
        assert client.post("/v1/extract", json=ADA | {"schema": nested(1)}).status_code == 200
    assert workers() == before


@pytest.mark.parametrize(
    ("pattern", "parts"),
    [("^[a-z]{1,5000}$", 1), ("^(ab){10}$", 20), ("^(a{3,4}b){10}$", 50), ("^(a{3,4}b)+$", 2)],
)
def test_counts_multiply_only_inside_one_another(pattern, parts):
    assert cost(parse_pattern(pattern).regex) == parts
