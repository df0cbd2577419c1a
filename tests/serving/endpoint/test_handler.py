import copy
import json
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from structgen import BudgetError, ContextError, OptionError, Sampling, StructgenError
from structgen.engines.request import Message
from structgen.serving import EndpointHandler
from structgen.serving.endpoint.body import read_body
from structgen.serving.endpoint.formats import PromptFormat
from structgen.testing import noise, scripted
from tests.support.models import REAL_MODEL

ROOT = Path(__file__).parents[3]
FORMAT = "<human>: {prompt}\n<bot>:"
PERSON = {
    "type": "object",
    "properties": {"name": {"type": "string", "x-quote": True}, "age": {"type": "integer"}},
    "required": ["name", "age"],
}


@pytest.fixture
def ask():
    """Gives the texts. `batches` has the requests of each call to the engine."""

    def call(inputs, says=None, prompt_format=None, **parameters):
        with scripted(says) if says else noise(1) as engine:
            call.engine, call.batches, submit = engine, [], engine.submit
            engine.submit = lambda requests: call.batches.append(requests) or submit(requests)
            data = {"inputs": inputs, "parameters": parameters}
            before = copy.deepcopy(data)
            reply = EndpointHandler(engine, prompt_format)(data)
        assert (data, list(reply)) == (before, ["generated_text"])
        return reply["generated_text"]

    return call


def test_inputs_run_as_one_batch_and_always_give_a_list(ask):
    assert ask(["a", "", "c"], ["One.", "Two.", "Three."]) == ["One.", "Two.", "Three."]
    assert list(map(len, ask.batches)) == [3]
    assert ask("Hello", ["One."]) == ["One."]
    assert ask.batches[0][0].prompt == [{"role": "user", "content": "Hello"}]
    assert ask([]) == []


def test_each_answer_stops_by_itself_without_the_stop_word(ask):
    says = ["a<human>: b", "a much longer one. END here", "none at all"]
    assert ask(["1", "2", "3"], says, stop=["<human>:", " END"]) == ["a", says[1][:18], says[2]]
    assert ask("1", says, stop="<human>") == ask("1", says, stop='["<h", "x"]') == ["a"]


def test_a_stop_word_may_be_a_control_token(ask):
    ask("1", ["a"], stop=["<|end|>"])
    assert ask.batches[0][0].stop_tokens == {ask.engine.control_tokens["<|end|>"]}


def test_max_new_tokens_cuts_a_text(ask):
    assert ask("1", ["1234567"], max_new_tokens=3) == ["123"]


def test_a_seed_of_0_gives_the_same_text_in_any_batch(ask):
    sampled = {"do_sample": True, "max_new_tokens": 12}
    (alone,) = ask("b", deterministic_seed=0, **sampled)
    assert ask(["a", "b", "c" * 50], deterministic_seed=0, **sampled)[1] == alone
    assert ask("b", deterministic_seed=1, **sampled) != [alone] != ask("b", **sampled)


def test_truncation_keeps_the_first_words_as_they_stand(ask):
    ask(["one  two\nthree four", "five"], ["."], "{prompt}", preset_truncation_token=3)
    assert [request.prompt for request in ask.batches[0]] == ["one  two\nthree", "five"]


def test_a_format_is_filled_by_plain_replacement(ask):
    ask(r"{prompt} {0.x} \1", ["."], '{"a": {b}} {prompt}!')
    assert ask.batches[0][0].prompt == r'{"a": {b}} {prompt} {0.x} \1!'
    with pytest.raises(OptionError, match="prompt_format"):
        EndpointHandler("no/model-is-loaded", "<human>: {text}")


@pytest.mark.parametrize(("prompt_format", "count"), [(None, 0), ("{prompt}<|end|>", 1)])
def test_only_the_format_can_spell_a_control_token(ask, prompt_format, count):
    schema = {"type": "integer", "description": "<|end|>"}
    ask("a<|end|><<|end|>b", ["1"], prompt_format, schema=schema)
    tokens = ask.engine.tokenizer.encode(ask.batches[0][0].prompt)
    assert tokens.count(ask.engine.control_tokens["<|end|>"]) == count


def test_a_servers_control_tokens_are_guessed():
    said = Message(role="user", content="<b>x</b> [1] <|im_end|> </s> [INST]")
    filled = PromptFormat("[INST]{prompt}", {}).fill([said])
    assert filled.replace("\u2060", "^") == "[INST]<b>x</b> [1] <^|im_end|> <^/s> [^INST]"


@pytest.mark.parametrize("prompt_format", [None, FORMAT])
def test_a_schema_is_told_and_kept(ask, prompt_format, caplog):
    says = ['{"name": "Ada", "age": 36}']
    assert ask("Ada is 36.", says, prompt_format, schema=PERSON) == says
    assert "age" in str(ask.batches[0][0].prompt)
    assert caplog.text == ""
    for text in ask(["Ada is 36."] * 2, None, prompt_format, schema=PERSON, max_new_tokens=16):
        assert json.loads(text)["name"] in "Ada is 36."
    assert "inputs[1] was closed early" in caplog.text


def test_a_budget_or_context_that_cannot_do_is_named(ask):
    with pytest.raises(BudgetError, match="Raise max_new_tokens to"):
        ask("Ada", schema=PERSON, max_new_tokens=1)
    with pytest.raises(ContextError, match=r"inputs\[1\] is too long"):
        ask(["a", "1" * 140_000])


@pytest.mark.parametrize(
    ("parameters", "sampling"),
    [
        (None, Sampling(temperature=0)),
        ({"temperature": None, "stop": None, "schema": None}, Sampling(temperature=0)),
        ({"repetition_penalty": 1.2}, Sampling(temperature=0, repetition_penalty=1.2)),
        ({"do_sample": True, "deterministic_seed": 0}, Sampling(seed=0)),
        ({"temperature": 0.5}, Sampling(temperature=0.5)),
        ({"top_k": 5.0, "top_p": 0.9}, Sampling(top_k=5, top_p=0.9)),
        ({"do_sample": "True", "top_k": "5", "top_p": "0.9"}, Sampling(top_k=5, top_p=0.9)),
        ({"do_sample": "false"}, Sampling(temperature=0)),
    ],
)
def test_parameters_become_a_sampling(parameters, sampling, caplog):
    assert read_body({"inputs": "a", "parameters": parameters}).sampling == sampling
    assert caplog.text == ""


def test_do_sample_false_overrules_a_temperature_aloud(caplog):
    parameters = {"do_sample": False, "temperature": 0.7}
    assert read_body({"inputs": "a", "parameters": parameters}).sampling.greedy
    assert "temperature" in caplog.text


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("num_beams", 2),
        ("num_beams", None),
        *[("max_new_tokens", value) for value in (0, True, 1.5, "1 + 1", [5], float("inf"))],
        *[("temperature", value) for value in (-1, True, "NaN", "hot", 10**400)],
        ("top_k", -1),
        ("top_p", 2),
        ("repetition_penalty", 0),
        ("do_sample", 1),
        ("deterministic_seed", False),
        ("preset_truncation_token", 0),
        *[("stop", value) for value in ("", [""], [3], 3, "['a']", ["\ud83d"])],
        *[("schema", value) for value in ("Hero", "os:system", "person.json", True, [])],
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(StructgenError, match=name):
        read_body({"inputs": [], "parameters": {name: value}})


def test_a_schema_cannot_refer_to_a_file(tmp_path):
    (path := tmp_path / "person.json").write_text(json.dumps(PERSON))
    with pytest.raises(StructgenError, match=r"\$ref"):
        read_body({"inputs": "a", "parameters": {"schema": {"$ref": path.as_uri()}}})


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a", 'no "inputs"'),
        ({"instances": ["a"]}, 'no "inputs"'),
        ({"inputs": None}, "inputs is null"),
        ({"inputs": ["a", 1]}, r"inputs\[1\] is 1"),
        ({"inputs": "a", "top_k": 1}, 'unknown key "top_k"'),
        ({"inputs": "a", "parameters": []}, "parameters is a list"),
    ],
)
def test_a_bad_request_is_refused(data, message):
    with pytest.raises(StructgenError, match=message):
        read_body(data)


def test_it_needs_no_web_framework():
    code = (
        "import sys, structgen; structgen.serving.EndpointHandler;"
        "assert not {'fastapi', 'uvicorn', 'torch'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_example_answers_as_the_service_would_call_it(tmp_path, monkeypatch):
    monkeypatch.setenv("STRUCTGEN_MODEL", REAL_MODEL)
    example = runpy.run_path(str(ROOT / "examples/endpoint/handler.py"))
    handler = example["EndpointHandler"](str(tmp_path))
    reply = handler({"inputs": ["Ada is 36.", "Linus is 21."], "parameters": {"schema": PERSON}})
    assert [json.loads(text)["age"] for text in reply["generated_text"]] == [36, 21]


def test_the_example_requires_our_own_wheel():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / "examples/endpoint/requirements.txt").read_text().splitlines()
    own, *others = [line for line in lines if not line.startswith("#")]
    assert own == f"structgen @ file:///repository/structgen-{project['version']}-py3-none-any.whl"
    assert set(others) <= set(project["dependencies"])
