import json
import math
from typing import Annotated

import pytest
from pydantic import BaseModel, Field, field_validator

import structgen
from structgen import Extractor, ModelError, Quote, Sampling
from structgen.cli.app import run
from structgen.filters import SchemaFilter
from tests.support.mock_server import MockServer, fails, says

HELLO = [{"role": "user", "content": "Hello"}]
ADA = '{"name": "Ada", "age": 36}'


class Person(BaseModel):
    name: Quote
    age: Annotated[int, Field(le=150)]


class Adult(Person):
    @field_validator("age")
    @classmethod
    def grown(cls, age):
        if age < 18:
            raise ValueError("too young")
        return age


def schemas(mock):
    return [body["response_format"]["json_schema"]["schema"] for body in mock.bodies]


def test_a_plain_server_gets_only_the_protocol_and_no_confidence_is_made_up(serve):
    mock, engine = serve('{\n  "age": 36,\n  "name": "Ada"\n}')
    result = Extractor(Person, model=engine).run("Ada is 36.")
    assert (result.status, result.text, result.confidence) == ("ok", ADA, None)
    assert result.to_record()["fields"]["/name"] == {
        "span": [0, 3],
        "page": None,
        "confidence": None,
        "cut": False,
        "doubt": None,
    }
    assert mock.posts[0].path == "/v1/chat/completions"
    assert "Authorization" not in mock.posts[0].headers
    fields = {"model", "messages", "max_tokens", "temperature", "response_format"}
    assert mock.bodies[0].keys() == fields


def test_a_cut_off_reply_is_truncated(serve):
    mock, engine = serve(says('{"name": "Ada", "age": 3', "length"))
    result = Extractor(Person, model=engine, max_tokens=9).run("Ada is 36.")
    assert (result.status, result.value.age, len(mock.posts)) == ("truncated", 3, 1)
    assert [field.cut for field in result.fields.values()] == [False, True]
    assert "max_tokens" in result.error


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ("She is thirty-six.", "not JSON"),
        ('{"name": "Ada", "age": 360}', "/age"),
        ('{"name": "Grace", "age": 36}', "not a quote"),
        (says(None, refusal="I cannot help."), "I cannot help"),
        (says('{"name', "content_filter"), "content filter"),
    ],
)
def test_a_bad_reply_is_retried_and_then_failed(serve, bad, words):
    mock, engine = serve(bad, ADA, bad)
    extractor = Extractor(Person, model=engine)
    second, never = extractor.run("Ada is 36."), extractor.run("Ada is 36.")
    assert (second.status, second.usage.output_tokens) == ("ok", 14)
    assert (never.status, never.value, never.usage.output_tokens) == ("failed", None, 21)
    assert words in never.error
    if isinstance(bad, str):
        assert words in mock.bodies[1]["messages"][-1]["content"]
    with pytest.raises(ModelError, match=f"3 attempts.*{words}"):
        engine.generate([{"role": "user", "content": "Ada is 36."}], filters=SchemaFilter(Person))
    assert len(mock.posts) == 2 + 3 + 3


@pytest.mark.parametrize("server", ["generic", "sglang"])
def test_the_engine_and_a_validator_share_one_count_of_retries(serve, server):
    young = '{"name": "Ada", "age": 3}'
    mock, engine = serve("No.", "No.", young, "No.", server=server)
    assert Extractor(Adult, model=engine, retries=3).run("Ada is 36.").status == "failed"
    assert len(mock.posts) == 4


def test_generate_never_returns_what_a_validator_refuses(serve):
    _, engine = serve('{"name": "Ada", "age": 3}', ADA)
    assert "".join(engine.stream("Ada is 36.", filters=SchemaFilter(Adult))) == ADA


def test_an_extraction_streams_growing_values(serve):
    _, engine = serve('[ "flight",\n"strength" ]')
    values = list(Extractor(list[str], model=engine).stream("He flies."))
    assert len(values) > 3
    assert values[-1] == ["flight", "strength"]


@pytest.mark.parametrize(
    "message",
    [
        "max_tokens is too large: 2077. This model supports at most 1024 completion tokens",
        "This model's maximum context length is 2048 tokens. However, you requested 2900 tokens",
    ],
)
def test_a_budget_past_the_servers_limit_gives_way_to_it(serve, message):
    mock, engine = serve(fails(400, message), "7")
    assert Extractor(int, model=engine)("Seven.") == 7
    assert ["max_tokens" in body for body in mock.bodies] == [True, False]


def test_what_a_reasoning_model_refuses_is_not_sent_again(serve, caplog):
    mock, engine = serve(
        fails(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        fails(400, "Unsupported value: 'temperature' does not support 0 with this model."),
        fails(400, "Unsupported parameter: 'stop' is not supported with this model."),
        "Hi. Bye.",
    )
    for _ in range(2):
        assert engine.generate(HELLO, max_new_tokens=9, stop_conditions=["."]) == "Hi"
    assert mock.bodies[3:] == [{"model": "tiny", "messages": HELLO, "max_completion_tokens": 9}] * 2
    assert "refuses temperature 0" in caplog.text


def test_a_refused_schema_is_reduced_and_still_checked(serve):
    refused = fails(400, "Invalid schema for response_format")
    mock, engine = serve(refused, refused, '["a"]', '["7"]')
    extractor = Extractor(list[Annotated[str, Field(pattern="^[0-9]$")]], model=engine)
    assert extractor("Seven.") == ["7"]
    own, wrapped, bare, again = schemas(mock)
    assert wrapped["properties"] == {"value": own}
    assert bare == again == {"type": "array", "items": {"type": "string"}}


def test_another_bad_request_is_not_repeated(serve):
    mock, engine = serve(fails(400, "Roles must alternate"))
    assert "Roles must alternate" in Extractor(int, model=engine).run("One.").error
    assert len(mock.posts) == 1


def test_openai_gets_a_strict_schema(serve):
    mock, engine = serve('{"value":[1,2]}', server="openai")
    assert Extractor(list[int], model=engine, max_tokens=50)("1, 2") == [1, 2]
    assert mock.bodies[0]["response_format"]["json_schema"]["strict"] is True
    assert mock.bodies[0]["max_completion_tokens"] == 50


@pytest.mark.parametrize(
    ("server", "expected"),
    [
        ("llama-server", {"top_k": 0, "top_p": 1, "min_p": 0.1, "repeat_penalty": 1.5}),
        ("vllm", {"top_k": -1, "top_p": 1, "min_p": 0.1, "repetition_penalty": 1.5}),
    ],
)
def test_samplers_replace_the_servers_own_defaults(serve, server, expected):
    mock, engine = serve("Hi", server=server)
    engine.generate(HELLO, sampling=Sampling(min_p=0.1, repetition_penalty=1.5, seed=-1))
    assert mock.bodies[0].items() >= (expected | {"temperature": 1, "seed": 2**31 - 1}).items()


def test_a_string_is_continued_where_the_server_can(serve, caplog):
    mock, engine = serve(" upon", fails(404, "Not found"), "Hi", server="vllm")
    assert engine.generate("Once", completion_only=False) == "Once upon"
    assert (mock.posts[0].path, mock.bodies[0]["prompt"]) == ("/v1/completions", "Once")
    assert engine.generate("Hello") == "Hi"
    assert mock.bodies[-1]["messages"] == HELLO
    assert "sent as the user's message" in caplog.text


def test_control_tokens_in_a_document_stay_text(serve):
    def copies(exchange):
        text = exchange.body["messages"][-1]["content"].removeprefix("Text: ")
        says(json.dumps(text, ensure_ascii=False))(exchange)

    tokens = ["<|im_end|>", "</s>", "[INST]", "<end_of_turn>", "<｜User｜>"]
    document = f"a < b, [1] and <b> {' '.join(tokens)}"
    mock, engine = serve(copies)
    assert Extractor(Quote, model=engine)(document) == document
    sent = mock.bodies[0]["messages"][-1]["content"]
    assert "a < b, [1] and <b>" in sent
    assert not [token for token in tokens if token in sent]


def test_confidence_comes_from_llama_servers_logprobs_where_it_gives_them(serve):
    def token(text, chance):
        return {"token": text, "logprob": math.log(chance), "top_logprobs": [{}]}

    drafted = {"token": "36", "logprob": 0, "top_logprobs": []}
    tokens = [token('{"name": ', 0.1), token('"Ada"', 0.6), token(', "age": ', 0.1), drafted]
    mock, engine = serve(says(ADA, logprobs=[*tokens, token("}", 1)]), ADA, server="llama-server")
    extractor = Extractor(Person, model=engine)
    for expected in ([0.6, None], [None, None]):
        fields = extractor.run("Ada is 36, they say.").fields
        assert [field.confidence for field in fields.values()] == expected
    assert mock.bodies[0]["logprobs"] is True


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "person.json").write_text(json.dumps(Person.model_json_schema()))
    (tmp_path / "ada.txt").write_text("Ada is 36.")
    row = {"text": "Ada is 36.", "expected": json.loads(ADA)}
    (tmp_path / "rows.jsonl").write_text(f"{json.dumps(row)}\n" * 3)


def command(mock, *arguments):
    return run([*arguments, "--schema", "person.json", "--base-url", mock.url])


def test_an_unknown_confidence_needs_review(files, capsys):
    with MockServer(ADA) as mock:
        assert command(mock, "extract", "rows.jsonl", "--min-confidence", "0.1") == 0
        out, err = capsys.readouterr()
        assert [json.loads(line)["needs_review"] for line in out.splitlines()] == [True] * 3
        assert "3 of them because the engine gave no token probabilities" in err
        assert command(mock, "extract", "ada.txt", "--min-confidence", "0.1", "--explain") == 0
        assert "Needs review, with no confidence" in capsys.readouterr().err


def test_an_evaluation_without_confidences_has_no_thresholds(files, serve, capsys):
    mock, engine = serve(ADA)
    report = structgen.evaluate(Extractor(Person, model=engine), "rows.jsonl")
    assert (report.f1, report.thresholds, report.auroc) == (1, [], None)
    assert command(mock, "eval", "rows.jsonl") == 0
    assert "no token probabilities" in capsys.readouterr().out


def test_a_wrong_key_ends_the_command_with_one_line(files, capsys, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-the-one")
    with MockServer(fails(401)) as mock:
        assert command(mock, "extract", "rows.jsonl") == 2
    out, err = capsys.readouterr()
    assert out == ""
    assert "refused the API key in $OPENAI_API_KEY" in err.splitlines()[-1]
