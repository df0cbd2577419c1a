"""The model `structgen-extract` gives OpenAI's clients the answer of /v1/extract."""

import json

import pytest

from structgen.serving.reading import Reading
from structgen.testing import noise, scripted
from tests.support.serving import ADA, PERSON, client_of, events

CHAT = "/v1/chat/completions"
MODEL = {"model": "structgen-extract"}
TEXT = {"role": "user", "content": ADA["text"]}
FORMAT = {"response_format": {"type": "json_schema", "json_schema": {"schema": PERSON}}}
TOOLS = {"tools": [{"type": "function", "function": {"name": "save", "parameters": PERSON}}]}
BO = {"name": "Bo", "age": 7}


@pytest.fixture(scope="module")
def client():
    """Its answers change with any token of the prompt."""
    with client_of(noise(), output_tokens=60) as client:
        yield client


def test_every_door_gives_the_same_record(client):
    more = {"instructions": "First names.", "examples": [["Bo Ek is 7.", BO]]}
    record = client.post("/v1/extract", json=ADA | more).json()
    assert record["value"] != client.post("/v1/extract", json=ADA).json()["value"]
    messages = [
        {"role": "system", "content": "First names."},
        {"role": "user", "content": "Bo Ek is 7."},
        {"role": "assistant", "content": json.dumps(BO)},
        TEXT,
    ]
    chat = MODEL | {"messages": messages}
    form = {"text": {"format": {"type": "json_schema", "schema": PERSON}}}

    said = client.post(CHAT, json=chat | FORMAT).json()
    called = client.post(CHAT, json=chat | TOOLS).json()
    response = client.post("/v1/responses", json=MODEL | form | {"input": messages}).json()
    chunks = [data for _, data in events(client.post(CHAT, json=chat | FORMAT | {"stream": True}))]

    texts = [
        said["choices"][0]["message"]["content"],
        called["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"],
        response["output"][0]["content"][0]["text"],
        "".join(each["choices"][0]["delta"].get("content", "") for each in chunks),
    ]
    assert [json.loads(text) for text in texts] == [record["value"]] * 4
    assert [each["record"] for each in (said, called, response, chunks[-1])] == [record] * 4


def test_a_server_that_allows_gaps_gives_none_here():
    gaps = Reading(allow_missing=True)
    with client_of(scripted(['{"name": "Ada", "age": null}']), reading=gaps) as client:
        assert client.post("/v1/extract", json=ADA).json()["value"]["age"] is None
        said = client.post(CHAT, json=MODEL | FORMAT | {"messages": [TEXT]}).json()
    assert isinstance(said["record"]["value"]["age"], int)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"response_format": None}, "needs a schema"),
        ({"temperature": 0.7}, "Leave out stop, temperature"),
        ({"messages": [TEXT, TEXT]}, "takes one text"),
        ({"messages": [TEXT, {"role": "assistant", "content": "Yes."}, TEXT]}, "is not JSON"),
        ({"messages": [TEXT, {"role": "assistant", "content": "1"}] * 501 + [TEXT]}, "at most 500"),
    ],
)
def test_what_is_no_extraction_is_refused(client, options, words):
    answer = client.post(CHAT, json=MODEL | FORMAT | {"messages": [TEXT]} | options)
    assert answer.status_code == 422
    assert words in answer.json()["error"]["message"]
