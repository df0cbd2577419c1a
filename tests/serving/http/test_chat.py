"""Through OpenAI's own client."""

import json
from typing import Literal

import openai
import pytest
from pydantic import BaseModel

import structgen
from structgen import Sampling
from structgen.testing import noise, scripted
from tests.support.models import REAL_MODEL
from tests.support.serving import HELLO, PERSON, connected


class Pet(BaseModel):
    kind: Literal["cat", "dog"]
    name: str


class Owner(BaseModel):
    name: str
    age: int
    pets: list[Pet]
    friend: Pet | None


ADA = Owner(name="Zoë 🎉\u2028", age=36, pets=[Pet(kind="cat", name="Tom")], friend=None)
FORMAT = {"type": "json_schema", "json_schema": {"name": "Person", "schema": PERSON}}
ASK = HELLO | {"model": "gpt-4o-mini"}


@pytest.fixture(scope="module")
def client():
    with connected(scripted([ADA.model_dump_json()])) as client:
        yield client


def test_parse_gives_the_model_and_usage(client):
    completion = client.chat.completions.parse(**ASK, response_format=Owner)
    assert completion.choices[0].message.parsed == ADA
    assert completion.choices[0].finish_reason == "stop"
    usage = completion.usage
    assert usage.total_tokens == usage.prompt_tokens + usage.completion_tokens > usage.prompt_tokens
    assert "pets" in client.seen[-1].prompt[0]["content"]

    again = [*HELLO["messages"], completion.choices[0].message, *HELLO["messages"]]
    client.chat.completions.parse(model="any", messages=again, response_format=Owner)
    assert [each["role"] for each in client.seen[-1].prompt[1:]] == ["user", "assistant", "user"]


def test_a_stream_adds_up_to_the_same_answer(client):
    whole = client.chat.completions.parse(**ASK, response_format=Owner)
    options = {"response_format": Owner, "stream_options": {"include_usage": True}}
    with client.chat.completions.stream(**ASK, **options) as stream:
        deltas = [event.delta for event in stream if event.type == "content.delta"]
        final = stream.get_final_completion()
    assert len(deltas) > 5
    assert "".join(deltas) == whole.choices[0].message.content
    assert (final.choices[0].message.parsed, final.usage) == (ADA, whole.usage)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("budget", ["max_tokens", "max_completion_tokens"])
def test_a_tiny_budget_gives_valid_content(client, budget, stream):
    named = {"name": "Owner", "schema": Owner.model_json_schema()}
    options = {budget: 45, "response_format": {"type": "json_schema", "json_schema": named}}
    answer = client.chat.completions.create(**ASK, **options, stream=stream)
    choices = [chunk.choices[0] for chunk in answer] if stream else answer.choices
    content = "".join((c.delta if stream else c.message).content or "" for c in choices)
    assert Owner.model_validate_json(content) != ADA
    assert choices[-1].finish_reason == "length"


@pytest.mark.parametrize("stream", [False, True])
def test_a_budget_below_any_value_names_the_minimum(client, stream):
    with pytest.raises(openai.UnprocessableEntityError, match=r"Person needs at least \d+ tokens"):
        client.chat.completions.create(**ASK, response_format=FORMAT, max_tokens=1, stream=stream)


def test_free_text_stops_at_a_stop_word_or_the_budget(client):
    stopped = client.chat.completions.create(**ASK, stop=":").choices[0]
    assert (stopped.message.content, stopped.finish_reason) == ('{"name"', "stop")
    cut = client.chat.completions.create(**ASK, max_tokens=2)
    assert (cut.choices[0].finish_reason, cut.usage.completion_tokens) == ("length", 2)


def test_json_object_is_an_object_whatever_the_model_wants():
    with connected(noise()) as client:
        options = {"response_format": {"type": "json_object"}, "max_tokens": 30}
        answer = client.chat.completions.create(**ASK, **options)
    assert isinstance(json.loads(answer.choices[0].message.content), dict)


@pytest.mark.parametrize(
    ("options", "sampling"),
    [
        ({}, Sampling(temperature=0)),
        ({"n": 1, "presence_penalty": 0, "user": "a", "stop": None}, Sampling(temperature=0)),
        ({"temperature": 0.5, "seed": 0}, Sampling(temperature=0.5, seed=0)),
        ({"top_p": 0.9, "extra_body": {"top_k": 5}}, Sampling(top_p=0.9, top_k=5)),
        ({"top_p": 0, "temperature": 1}, Sampling(temperature=0)),
    ],
)
def test_sampling_options_reach_the_engine(client, options, sampling):
    client.chat.completions.create(**ASK, **options, max_tokens=1)
    assert client.seen[-1].sampling == sampling


def test_every_part_of_a_conversation_reaches_the_model(client):
    parts = [{"type": "text", "text": "One"}, {"type": "text", "text": "Two"}]
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "name": "Bo", "content": parts},
    ]
    named = {"name": "Person", "description": "The speaker.", "schema": PERSON}
    form = {"type": "json_schema", "json_schema": named}
    client.chat.completions.create(model="any", messages=messages, response_format=form)
    system, user = client.seen[-1].prompt
    assert system["role"] == "system"
    assert system["content"].startswith("Be brief.\nThe speaker.\n")
    assert user == {"role": "user", "content": "Bo: One\nTwo"}


IMAGE = {"type": "image_url", "image_url": {"url": "file:///picture.png"}}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"n": 2}, "n is not supported"),
        ({"frequency_penalty": 0.5}, "Use repetition_penalty"),
        ({"functions": [{"name": "f"}]}, "Give them as tools"),
        ({"messages": [{"role": "user"}]}, "content is missing"),
        ({"logprobs": True}, "logprobs is not supported"),
        ({"extra_body": {"chat_template": "{{ 1 }}"}}, "chat_template is not supported"),
        ({"messages": [{"role": "user", "content": [IMAGE]}]}, "nothing is ever fetched"),
        ({"messages": []}, "messages"),
        ({"max_tokens": 50, "max_completion_tokens": 60}, "Give only one"),
        ({"response_format": {"type": "json_schema"}}, "Give json_schema"),
        ({"response_format": FORMAT | {"json_schema": {"schema": "Hero"}}}, "valid dictionary"),
    ],
)
def test_what_is_not_supported_is_refused(client, options, words):
    with pytest.raises(openai.UnprocessableEntityError, match=words):
        client.chat.completions.create(**ASK | options)


def test_the_one_model_answers_and_no_other_can_be_named(client):
    (listed,) = client.models.list().data
    assert client.models.retrieve(listed.id) == listed
    assert client.models.retrieve("structgen-extract").id == "structgen-extract"
    assert client.chat.completions.create(**ASK, max_tokens=1).model == listed.id
    for name in ("owner/other", "../model", "model.gguf"):
        with pytest.raises(openai.NotFoundError, match="loads nothing"):
            client.chat.completions.create(**ASK | {"model": name})
    with pytest.raises(openai.NotFoundError, match="other"):
        client.models.retrieve("other")


def test_on_a_real_model():
    class Person(BaseModel):
        name: str
        age: int

    ask = {"model": REAL_MODEL, "messages": [{"role": "user", "content": "Ada is 36 years old."}]}
    with connected(structgen.load(REAL_MODEL)) as client:
        whole = client.chat.completions.parse(**ask, response_format=Person).choices[0].message
        with client.chat.completions.stream(**ask, response_format=Person) as stream:
            streamed = stream.get_final_completion().choices[0].message
        assert client.models.retrieve(REAL_MODEL).id == REAL_MODEL
    assert whole.parsed == streamed.parsed == Person(name="Ada", age=36)
