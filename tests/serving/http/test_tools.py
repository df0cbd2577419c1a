"""Tool calls on the chat route, through OpenAI's own client."""

import json

import jsonschema
import openai
import pytest

import structgen
from structgen.extraction.generative.tool_choice import REPORT
from structgen.testing import noise, scripted
from tests.support.mock_server import MockServer
from tests.support.serving import HELLO, PERSON, connected

ASK = HELLO | {"model": "any"}
ADA = '{"name": "Ada", "age": 36}'
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def tool(name, parameters=None, **more):
    return {"type": "function", "function": {"name": name, "parameters": parameters, **more}}


def named(name):
    return {"type": "function", "function": {"name": name}}


def called(name, arguments, result, id="call_1"):
    call = {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": id, "content": result},
    ]


TOOLS = [tool("weather", CITY, description="Today's weather."), tool("save", PERSON)]


def ask(client, stream=False, **options):
    """The one choice; of a stream, as the client adds it up."""
    if not stream:
        return client.chat.completions.create(**ASK | options).choices[0]
    with client.chat.completions.stream(**ASK | options) as events:
        return events.until_done().current_completion_snapshot.choices[0]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"tools": TOOLS, "tool_choice": named("save")}, [ADA]),
        ({"tools": TOOLS[1:], "tool_choice": "required"}, [ADA]),
        ({"tools": TOOLS, "tool_choice": "required"}, ['"save"', ADA]),
        ({"tools": TOOLS, "stop": "Ada"}, ['"save"', ADA]),
    ],
)
def test_a_tool_is_called(options, says, stream):
    with connected(scripted(says)) as client:
        choice = ask(client, stream, **options)
    (call,) = choice.message.tool_calls
    assert (call.function.name, call.function.arguments) == ("save", ADA)
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
    assert call.id.startswith("call_")
    assert len(client.seen) == len(says)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"tool_choice": "none"}, ["Hi."]),
        ({}, ['"none"', "Hi."]),
        ({"response_format": {"type": "json_object"}}, ['"none"', '{"a": 1}']),
    ],
)
def test_or_the_model_replies(options, says, stream):
    with connected(scripted(says)) as client:
        choice = ask(client, stream, tools=TOOLS, **options)
    assert (choice.message.content, choice.finish_reason) == (says[-1], "stop")
    assert not choice.message.tool_calls


def test_the_choice_sees_the_tools_and_counts_as_usage():
    with connected(scripted(['"save"', ADA, ADA])) as client:
        chosen = client.chat.completions.create(**ASK, tools=TOOLS)
        given = client.chat.completions.create(**ASK, tools=TOOLS, tool_choice=named("save"))
    shown = [each["content"] for each in client.seen[0].prompt]
    assert "- weather(city): Today's weather.\n- save(name, age):" in "".join(shown)
    assert chosen.usage.prompt_tokens > given.usage.prompt_tokens
    assert chosen.usage.completion_tokens > given.usage.completion_tokens


def test_arguments_are_valid_whatever_the_model_and_the_budget():
    tools = [*TOOLS, tool("now"), tool("stop", {"type": "object", "properties": {}})]
    schemas = {"weather": CITY, "save": PERSON, "now": {"const": {}}, "stop": {"const": {}}}
    seen = set()
    with connected(noise()) as client:
        for number in range(24):
            messages = [{"role": "user", "content": f"Request {number}"}]
            chosen = named([*schemas][number % 4]) if number % 3 else "required"
            options = {"tool_choice": chosen, "max_tokens": 20 + number, "temperature": 1}
            choice = ask(client, number % 2, messages=messages, tools=tools, seed=number, **options)
            function = choice.message.tool_calls[0].function
            jsonschema.validate(json.loads(function.arguments), schemas[function.name])
            seen |= {function.name, choice.finish_reason}
    assert seen == {*schemas, "length", "tool_calls"}


def test_a_call_goes_back_as_the_client_gave_it():
    strict = [tool("save", PERSON | {"additionalProperties": False}, strict=True)]
    with connected(scripted([ADA, "Done."])) as client:
        message = ask(client, stream=True, tools=strict, tool_choice="required").message
        result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "Saved."}
        after = [message, result, {"role": "user", "content": "Thanks"}]
        assert ask(client, messages=[*HELLO["messages"], *after]).message.content == "Done."
    content = f"Hello\n\nsave was called with {ADA} and returned:\nSaved.\n\nThanks"
    assert client.seen[-1].prompt == [{"role": "user", "content": content}]


def test_a_call_that_was_made_twice_is_not_made_again_if_anything_else_may_be():
    twice = [*HELLO["messages"], *called("save", ADA, "ok") * 2]
    with connected(scripted([ADA])) as client:
        assert ask(client, messages=twice, tools=TOOLS[1:]).finish_reason == "stop"
        other = ask(client, messages=twice, tools=TOOLS, tool_choice="required")
        only = ask(client, messages=twice, tools=TOOLS[1:], tool_choice="required")
    assert [each.message.tool_calls[0].function.name for each in (other, only)] == [
        "weather",
        "save",
    ]


@pytest.mark.parametrize(
    ("calls", "offered"),
    [
        ("weather save weather save", "now"),
        ("weather save weather", "save now"),
        ("weather weather save", "weather save now"),
    ],
)
def test_tools_that_go_round_in_a_circle_are_left_out_until_a_call_is_new(calls, offered):
    made = [message for name in calls.split() for message in called(name, "{}", "ok")]
    with connected(scripted(['"none"'])) as client:
        ask(client, messages=[*HELLO["messages"], *made], tools=[*TOOLS, tool("now")])
    assert client.seen[0].filters[0].schema.shape.values == (*offered.split(), "none")


def test_only_a_message_is_asked_to_report_a_result():
    messages = [{"role": "system", "content": "Be brief."}, *called("save", ADA, "ok")]
    with connected(scripted([ADA])) as client:
        ask(client, messages=messages)
        ask(client, messages=messages, tools=TOOLS, tool_choice=named("save"))
    told, calling = (each.prompt[0]["content"] for each in client.seen)
    assert told == f"Be brief.\n\n{REPORT}"
    assert REPORT not in calling


@pytest.mark.parametrize(
    ("parameters", "arguments"),
    [
        ({"properties": {}, "description": "The time.", "$defs": {}, "required": []}, "{}"),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "type": ["object"]}, "{}"),
        ({"additionalProperties": True}, ADA),
        ({"anyOf": [PERSON, CITY]}, ADA),
    ],
)
def test_a_tool_that_names_no_arguments_gets_none(parameters, arguments):
    with connected(scripted([ADA])) as client:
        choice = ask(client, tools=[tool("f", parameters)], tool_choice="required")
    assert choice.message.tool_calls[0].function.arguments == arguments


def test_any_tool_can_be_shown_and_chosen():
    name, referring = "語" * 128, {"$ref": "#/$defs/Person", "$defs": {"Person": PERSON}}
    with connected(scripted([f'"{name}"', ADA])) as client:
        choice = ask(client, tools=[tool(name, referring)])
    assert choice.message.tool_calls[0].function.name == name
    assert any(f"- {name}(name, age)" in each["content"] for each in client.seen[0].prompt)


def test_a_server_behind_ours_chooses_too():
    says = ['"save"', ADA]
    with (
        MockServer(*says) as behind,
        connected(structgen.load("any", base_url=behind.url)) as client,
    ):
        function = ask(client, tools=TOOLS).message.tool_calls[0].function
    assert (function.name, json.loads(function.arguments)) == ("save", json.loads(ADA))


@pytest.fixture(scope="module")
def client():
    with connected(scripted([ADA])) as client:
        yield client


CALL, RESULT = called("save", ADA, "ok")
# In this draft, a reference hides the keywords beside it.
A_STRING = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "$ref": "#/definitions/Name",
    "definitions": {"Name": {"type": "string"}},
}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tool_choice": "required"}, "tools has no such function"),
        ({"tools": TOOLS, "tool_choice": named("other")}, "is other, but tools has no such"),
        ({"tools": TOOLS, "tool_choice": "any"}, 'Use "none", "auto"'),
        ({"tools": TOOLS * 2}, "two functions named weather"),
        ({"tools": [tool("a b")]}, "tools.0.function.name"),
        ({"tools": [{"type": "custom", "custom": {"name": "a"}}]}, "tools.0.type"),
        ({"tools": [tool("f", {"type": "string"})]}, "Arguments are an object"),
        ({"tools": [tool("f", A_STRING)]}, "Arguments are an object"),
        ({"tools": [tool("f", CITY["properties"])]}, "of f: .*city.* is no keyword"),
        ({"tools": TOOLS, "model": "structgen-extract", "stop": "a"}, "Leave out stop"),
        ({"tools": [*TOOLS, tool("f", {"$ref": "#/nowhere"})]}, "The parameters of f: "),
        ({"messages": [RESULT]}, "answers no call"),
        ({"messages": [CALL]}, "has no result"),
        ({"messages": [CALL, CALL, RESULT]}, "Two calls have the id"),
        ({"messages": [CALL | {"role": "user"}]}, "Give tool_calls with the role"),
        ({"messages": [{"role": "tool", "content": "ok"}]}, "Give tool_call_id"),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_a_fault_is_named_before_the_model_is_asked(client, options, words, stream):
    with pytest.raises(openai.UnprocessableEntityError, match=words):
        client.chat.completions.create(**ASK | options, stream=stream)
    assert client.seen == []


def test_a_schema_that_is_too_large_is_named_by_its_tool(client):
    with pytest.raises(openai.APIStatusError, match="of f: The schema has") as raised:
        ask(client, tools=[*TOOLS, tool("f", CITY | {"$comment": "a" * 70_000})])
    assert (raised.value.status_code, raised.value.param) == (413, "tools")
