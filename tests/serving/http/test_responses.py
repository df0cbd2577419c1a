"""Through OpenAI's own client, whose types also check what we send."""

import json

import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import BaseModel, TypeAdapter

from structgen.testing import scripted
from structgen.testing.pretend import pretend
from tests.support.serving import PERSON, client_of, connected, events


class Person(BaseModel):
    name: str
    age: int


ADA = Person(name="Ada Lovelace", age=36)
ASK = {"model": "any", "input": "Hello"}
FORMAT = {"text": {"format": {"type": "json_schema", "name": "Person", "schema": PERSON}}}
SAVE = {"tools": [{"type": "function", "name": "save", "parameters": PERSON}]}
NAMED = SAVE | {"tool_choice": {"type": "function", "name": "save"}}


@pytest.fixture(scope="module")
def client():
    with connected(scripted([json.dumps(ADA.model_dump())])) as client:
        yield client


def test_parse_gives_the_value_and_its_output_may_come_back(client):
    response = client.responses.parse(**ASK, instructions="Be brief.", text_format=Person)
    assert (response.output_parsed, response.status) == (ADA, "completed")
    assert client.seen[-1].prompt[0]["content"].startswith("Be brief.\n")

    parts = [{"type": "input_text", "text": text} for text in ("One", "Two")]
    again = [*response.output, {"role": "user", "content": parts}]
    assert client.responses.create(model="any", input=again).output_text == response.output_text
    assert client.seen[-1].prompt == [
        {"role": "assistant", "content": response.output_text},
        {"role": "user", "content": "One\nTwo"},
    ]


def test_the_turns_are_such_as_any_chat_template_takes(client):
    """pydantic-ai asks again in this way."""
    roles = ["system", "user", "assistant", "developer", "user", "user"]
    items = [{"role": role, "content": str(at)} for at, role in enumerate(roles, 1)]
    client.responses.create(model="any", instructions="0", input=items)
    assert [tuple(each.values()) for each in client.seen[-1].prompt] == [
        ("system", "0\n\n1\n\n4"),
        ("user", "2"),
        ("assistant", "3"),
        ("user", "5\n\n6"),
    ]


def test_a_stream_adds_up_to_the_same_value(client):
    with client.responses.stream(**ASK, text_format=Person) as stream:
        deltas = [each.delta for each in stream if each.type == "response.output_text.delta"]
        final = stream.get_final_response()
    assert len(deltas) > 1
    assert Person.model_validate_json("".join(deltas)) == final.output_parsed == ADA


def test_a_function_is_called_and_its_result_comes_back(client):
    tools = [openai.pydantic_function_tool(Person)]
    with client.responses.stream(**ASK, tools=tools, tool_choice="required") as stream:
        (call,) = stream.get_final_response().output
    assert (call.name, call.parsed_arguments) == ("Person", ADA)

    result = {"type": "function_call_output", "call_id": call.call_id, "output": "Saved."}
    client.responses.create(model="any", input=[call, result])
    assert client.seen[-1].prompt[-1]["content"].endswith(f"{call.arguments} and returned:\nSaved.")


@pytest.mark.parametrize("budget", [None, 20])
@pytest.mark.parametrize("options", [{}, FORMAT, NAMED], ids=["text", "format", "call"])
def test_answers_and_events_have_the_types_of_the_protocol(options, budget):
    body = ASK | options | {"max_output_tokens": budget}
    with client_of(scripted([json.dumps(ADA.model_dump())])) as client:
        whole = Response.model_validate(client.post("/v1/responses", json=body).json())
        sent = events(client.post("/v1/responses", json=body | {"stream": True}))
    read = [TypeAdapter(ResponseStreamEvent).validate_python(data) for _, data in sent]
    status = "incomplete" if budget else "completed"
    assert [(e.sequence_number, e.type) for e in read] == list(enumerate(n for n, _ in sent))
    assert (read[0].type, read[-1].type) == ("response.created", f"response.{status}")
    assert (whole.status, whole.usage) == (status, read[-1].response.usage)

    text = whole.output[0].arguments if "tools" in options else whole.output_text
    assert "".join(each.delta for each in read if each.type.endswith(".delta")) == text
    if options:
        assert (Person.model_validate_json(text) == ADA) == (budget is None)


def test_a_failure_in_a_stream_is_an_event_and_raises_in_the_client():
    def broken(request, prompt, output):
        raise RuntimeError("no logits")

    with client_of(pretend(broken)) as client:
        _, last = events(client.post("/v1/responses", json=ASK | {"stream": True}))[-1]
    assert TypeAdapter(ResponseStreamEvent).validate_python(last).type == "error"
    with connected(pretend(broken)) as client, pytest.raises(openai.APIError, match="RuntimeError"):
        list(client.responses.create(**ASK, stream=True))


IMAGE = {"type": "input_image", "image_url": "file:///picture.png"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"previous_response_id": "resp_1"}, "send the whole conversation"),
        ({"store": True}, "store is not supported"),
        ({"reasoning": {"effort": "high"}}, "reasoning is not supported"),
        ({"tools": [{"type": "web_search"}]}, "tools.0"),
        ({"input": [{"role": "user", "content": [IMAGE]}]}, "nothing is ever fetched"),
        ({"input": [{"type": "item_reference", "id": "a"}]}, "function_call_output"),
        ({"input": []}, "input"),
        ({"text": {"format": {"type": "json_schema", "name": "a"}}}, "text.format.schema is miss"),
        ({"input": [{"role": "tool", "content": "ok"}]}, "input.0.role: "),
        (FORMAT | {"max_output_tokens": 1}, "Person needs at least .* Raise max_output_tokens"),
        ({"max_output_tokens": 10**6}, "max_output_tokens is above the limit"),
    ],
)
def test_what_is_not_supported_is_refused(client, options, words):
    with pytest.raises(openai.UnprocessableEntityError, match=words):
        client.responses.create(**ASK | options)
