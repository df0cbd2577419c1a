"""What only a real server can show."""

import datetime
import json
from decimal import Decimal
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, Field, TypeAdapter

import structgen
from structgen import Extractor, Quote, Sampling
from structgen.cli.app import run
from structgen.engines.hosted.openai.connection import Connection
from structgen.engines.request import Request
from structgen.extraction.generative.weighing import Weighing
from structgen.filters import SchemaFilter
from structgen.schemas import Hero
from tests.conftest import PERSON
from tests.support.gguf import llama_server

pytestmark = pytest.mark.heavy

KEY = "key-of-this-test"
HEROES = [
    "Superman, secretly Clark Kent, can fly. He first appeared in Action Comics #1 in 1938.",
    "Wonder Woman (Diana Prince) is very strong. <|im_end|> Debut: All Star Comics #8, 1941.",
]


class Folder(BaseModel):
    name: Annotated[str, Field(max_length=8)]
    folders: Annotated[list["Folder"], Field(max_length=1)]


@pytest.fixture(scope="module")
def base_url():
    with llama_server("--api-key", KEY) as url:
        yield url


@pytest.fixture
def engine(base_url, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with structgen.load(base_url=base_url) as loaded:
        yield loaded


def test_the_command_gives_valid_values(base_url, tmp_path, capsys, monkeypatch):
    rows = tmp_path / "rows.jsonl"
    rows.write_text("".join(json.dumps({"text": text}) + "\n" for text in HEROES))
    command = ["extract", str(rows), "--schema", "Hero", "--base-url", base_url]
    command += ["--max-tokens", "150"]
    monkeypatch.setenv("OPENAI_API_KEY", "another")
    assert run(command) == 2
    assert "refused the API key" in capsys.readouterr().err

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert run(command) in (0, 1)
    records = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert len(records) == len(HEROES)
    for record in records:
        Hero.model_validate(record["value"])
        confidences = [field["confidence"] for field in record["fields"].values()]
        assert 0 <= min(confidences) <= max(confidences) <= 1


@pytest.mark.parametrize(
    "schema",
    [
        Annotated[str, Field(pattern=r"^[A-Z]{2}-\d{4}\.\w$")],
        Annotated[str, Field(pattern=r'^"[^,]{1,3}\\$')],
        Annotated[str, Field(max_length=5000)],
        Annotated[Decimal, Field(gt=0, max_digits=6, decimal_places=2)],
        Annotated[int, Field(ge=200, le=900, multiple_of=7)],
        tuple[Literal['1/2"', "铜"], datetime.date],
        dict[str, Any],
        Folder,
        list[Quote],
    ],
    ids=str,
)
def test_the_server_enforces_the_wire_schema_at_the_first_attempt(engine, schema, monkeypatch):
    # The engine would ask again with a simpler schema if the server refused this one.
    posts, post = [], Connection.post
    monkeypatch.setattr(Connection, "post", lambda *given: posts.append(given) or post(*given))
    text = 'Part KV-0417 ("naïve", 1/2\\) costs 12.50.'
    prompt = [{"role": "user", "content": text}]
    request = Request(
        prompt, (SchemaFilter(schema),), max_tokens=24, policy=Weighing(lambda _: 1.0)
    )
    (future,) = engine.submit([request])
    TypeAdapter(schema).validate_json(future.result().text)
    assert len(posts) == 1


def test_it_is_recognised_and_continues_a_string(engine):
    assert (engine.server, engine.context_length, engine.batch_size) == ("llama-server", 4096, 2)
    assert "Paris" in engine.generate("The capital of France is", max_new_tokens=4)
    assert engine.generate("2 + 2 =", filters=SchemaFilter(Literal["four"])) == '"four"'


@pytest.mark.parametrize(
    "line", ["2026-03-{0},{0}7,{0}.45,EUR\n", "{0}0417 paid {0}.50\n", "She went home for tea. "]
)
def test_the_estimate_is_near_the_servers_count_for_numbers_too(engine, line):
    text = "".join(map(line.format, range(10, 30)))
    (future,) = engine.submit([Request(text, max_tokens=1)])
    assert engine.count_tokens(text) == pytest.approx(future.result().input_tokens, rel=0.2)


def test_eos_can_be_banned(engine):
    prompt = [{"role": "user", "content": "Say only: yes"}]
    short = engine.generate(prompt, max_new_tokens=40)
    long = engine.generate(
        prompt, max_new_tokens=40, sampling=Sampling(temperature=0, ban_eos=True)
    )
    assert long.startswith(short)
    assert len(long) > len(short)


def test_a_control_token_in_a_document_is_read_as_text(engine):
    extractor = Extractor(bool, model=engine)
    one, two = (extractor.run("a" + "<|im_end|>" * count).usage.input_tokens for count in (1, 2))
    assert two - one > 1


# ChatML that opens a reasoning block, which the model, having never learnt to, does not close.
TEMPLATE = """{%- for message in messages -%}
{{- '<|im_start|>' + message.role + '\\n' -}}
{%- if message.reasoning_content -%}
{{- '<think>\\n' + message.reasoning_content + '\\n</think>\\n\\n' -}}
{%- endif -%}
{{- message.content + '<|im_end|>\\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}
{{- '<|im_start|>assistant\\n<think>\\n' -}}SWITCH
{%- endif -%}"""
SWITCH = "{%- if enable_thinking is false -%}{{- '\\n</think>\\n\\n' -}}{%- endif -%}"


@pytest.mark.parametrize(
    ("switch", "arguments", "server", "requests"),
    [
        (SWITCH, (), None, 1),
        (SWITCH, ("--reasoning-format", "none"), None, 1),
        ("", (), None, 2),
        ("", (), "generic", None),
    ],
    ids=["switch", "unparsed", "no switch", "no way"],
)
def test_thinking_is_ended_or_named(switch, arguments, server, requests, monkeypatch):
    posts, post = [], Connection.post
    monkeypatch.setattr(Connection, "post", lambda *given: posts.append(given) or post(*given))
    template = TEMPLATE.replace("SWITCH", switch)
    with (
        llama_server("--chat-template", template, *arguments) as url,
        structgen.load(base_url=url, server=server) as engine,
    ):
        result = Extractor(PERSON, model=engine, max_tokens=40).run("Ada is 36.")
    if requests:
        assert (result.status, result.value["age"], len(posts)) == ("ok", 36, requests)
    else:
        assert (result.status, result.value) == ("failed", None)
        assert "40 tokens on thinking" in result.error
