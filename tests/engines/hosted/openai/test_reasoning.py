"""Models that think before they answer, and services that meter what is asked for."""

import pytest

import structgen
from structgen import Extractor, ModelError
from structgen.engines.hosted.openai.address import Address, read_address
from tests.conftest import PERSON
from tests.support.mock_server import MockServer, fails, models, says

ADA = '{"name": "Ada", "age": 36}'
HELLO = [{"role": "user", "content": "Hello"}]


def thinks(content=None, finish="length", **message):
    usage = {"completion_tokens": 900}
    if not message:
        usage["completion_tokens_details"] = {"reasoning_tokens": 890}
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    return lambda exchange: exchange.send(200, {"choices": [choice], "usage": usage})


@pytest.mark.parametrize(
    "reply",
    [
        thinks(),
        thinks("", reasoning_content="Hmm"),
        thinks('{"name": '),
        says("<think>Hm</think>{", "length"),
        says("", "length"),
        says("\n", "length"),
        says("<think>Is it {", "length"),
        says("<think>Hm</think>\n```json\n", "length"),
    ],
)
def test_a_budget_spent_before_the_answer_is_a_failure_and_no_value(serve, reply):
    mock, engine = serve(reply, server="vllm")
    result = Extractor(PERSON, model=engine, max_tokens=900).run("Ada is 36")
    assert (result.status, result.value) == ("failed", None)
    assert len(mock.posts) == 1 + ("reasoning_effort" in mock.bodies[-1])
    assert "thinking" in result.error
    assert "Raise max_tokens" in result.error


def test_free_text_fails_only_if_thinking_took_its_place(serve):
    _, engine = serve(says("", "length"), thinks(), server="vllm")
    assert engine.generate(HELLO) == ""
    with pytest.raises(ModelError, match="all of its 900 tokens on thinking"):
        engine.generate(HELLO, max_new_tokens=900)


@pytest.mark.parametrize("server", ["llama-server", "vllm", "sglang", "lmdeploy", "ollama"])
def test_a_local_server_is_told_not_to_think(serve, server):
    mock, engine = serve("Hi", server=server)
    engine.generate(HELLO)
    (body,) = mock.bodies
    if server == "ollama":
        assert body["reasoning_effort"] == "none"
    else:
        assert body["chat_template_kwargs"]["enable_thinking"] is False


def test_a_model_that_has_reasoned_is_asked_for_the_least_effort_that_it_takes(serve):
    refusal = fails(400, "Unsupported value: 'reasoning_effort' does not support 'none'")
    mock, engine = serve(thinks(), refusal, ADA, server="openai")
    results = [Extractor(PERSON, model=engine).run("Ada is 36") for _ in range(2)]
    assert [each.status for each in results] == ["ok", "ok"]
    efforts = [body.get("reasoning_effort") for body in mock.bodies]
    assert efforts == [None, "none", "minimal", "minimal"]


def test_a_server_that_takes_no_effort_is_not_asked_for_ever(serve):
    def reply(exchange):
        has_effort = "reasoning_effort" in exchange.body
        (fails(400, "Unknown field reasoning_effort") if has_effort else thinks())(exchange)

    mock, engine = serve(reply)
    assert "on thinking" in Extractor(PERSON, model=engine).run("Ada is 36").error
    assert len(mock.posts) == 5


def test_thinking_in_the_text_itself_is_asked_down_too(serve):
    mock, engine = serve(says("<think>Hm", "length"), ADA)
    assert Extractor(PERSON, model=engine).run("Ada is 36").status == "ok"
    assert [body.get("reasoning_effort") for body in mock.bodies] == [None, "none"]


def ends_in_thought(thought):
    def reply(exchange):
        if exchange.body.get("stream"):
            pieces = [{"choices": [{"delta": {"reasoning": each}}]} for each in thought]
            exchange.stream([*pieces, {"choices": [{"delta": {}, "finish_reason": "stop"}]}])
        else:
            thinks("", "stop", reasoning_content=thought)(exchange)

    return reply


def test_a_value_that_the_server_reports_as_reasoning_is_the_answer(serve):
    _, engine = serve(ends_in_thought('{"name": "Ada King", "age": 36}'))
    extractor, ada = Extractor(PERSON, model=engine), {"name": "Ada King", "age": 36}
    assert extractor("Ada King is 36") == list(extractor.stream("Ada King is 36"))[-1] == ada

    _, engine = serve(thinks(ADA, "stop", reasoning_content='{"name": "A draft", "age": 1}'))
    assert Extractor(PERSON, model=engine)("Ada is 36")["name"] == "Ada"


def test_a_reply_that_ends_after_its_thoughts_says_so(serve):
    _, engine = serve(ends_in_thought(f"It might be {ADA}"))
    assert "only thought" in Extractor(PERSON, model=engine).run("Ada is 36").error
    with pytest.raises(ModelError, match="only thought"):
        engine.generate(HELLO)

    _, engine = serve(ends_in_thought("\n\n"))
    assert engine.generate(HELLO) == ""


@pytest.mark.parametrize("content", ["", '{"name": "Ad'])
@pytest.mark.parametrize(
    ("usage", "fix"),
    [
        ({"completion_tokens": 40}, "Shorten the text"),
        ({"completion_tokens": 497}, "Raise max_tokens"),
        ({"completion_tokens": 40, "prompt_tokens": 100, "total_tokens": 600}, "Raise max_tokens"),
        (None, "Raise max_tokens"),
    ],
)
def test_without_a_known_context_the_count_tells_which_limit_was_met(serve, content, usage, fix):
    choice = {"message": {"content": content}, "finish_reason": "length"}
    _, engine = serve(lambda exchange: exchange.send(200, {"choices": [choice], "usage": usage}))
    assert fix in Extractor(PERSON, model=engine, max_tokens=500).run("Ada is 36").error


@pytest.mark.parametrize("refusal", [fails(400, "Invalid request"), fails(500)])
def test_asking_for_less_effort_breaks_nothing_that_worked(serve, refusal):
    def reply(exchange):
        (refusal if "reasoning_effort" in exchange.body else thinks(ADA, "stop"))(exchange)

    mock, engine = serve(reply)
    assert {Extractor(PERSON, model=engine).run("Ada is 36").status for _ in range(3)} == {"ok"}
    assert len(mock.posts) == 4


def test_a_server_that_takes_no_options_for_its_template_gets_none(serve):
    refusal = fails(400, "chat_template is not supported for Mistral tokenizers.")
    mock, engine = serve(refusal, "Hi", server="vllm")
    assert engine.generate(HELLO) == "Hi"
    assert "chat_template_kwargs" not in mock.bodies[1]


@pytest.mark.parametrize(("server", "most"), [("generic", 10), ("openai", 1)])
def test_a_long_text_takes_few_requests_with_modest_budgets(serve, server, most):
    mock, engine = serve('{"names": []}', server=server)
    names = {"names": {"type": "array", "items": {"type": "string"}}}
    schema = {"type": "object", "properties": names, "required": ["names"]}
    text = ("This is one more sentence of the text. " * 1500)[:50_000]
    assert Extractor(schema, model=engine).run(text).status == "ok"
    assert len(mock.posts) <= most
    assert max(b.get("max_tokens") or b["max_completion_tokens"] for b in mock.bodies) <= 16_384


@pytest.mark.parametrize(("options", "is_split"), [({}, True), ({"context_length": 16_384}, False)])
def test_a_text_that_could_overflow_an_unknown_context_is_split(serve, options, is_split):
    mock, engine = serve('{"names": []}', server="generic", **options)
    names = {"names": {"type": "array", "items": {"type": "string"}}}
    schema = {"type": "object", "properties": names, "required": ["names"]}
    text = "This is one more sentence of the text. " * 250
    assert 2048 < engine.count_tokens(text) < 3000
    assert Extractor(schema, model=engine).run(text).status == "ok"
    assert (len(mock.posts) > 1) == is_split


@pytest.mark.parametrize("host", ["a.openai.azure.com", "a.services.ai.azure.com"])
@pytest.mark.parametrize("path", ["", "/openai/", "/openai/v1/", "/openai/responses?api-version=1"])
def test_any_address_of_an_azure_resource_leads_to_its_api(host, path):
    assert read_address(f"https://{host}{path}") == Address(f"https://{host}/openai/v1", True)


@pytest.mark.parametrize(
    ("tail", "version"),
    [("", "2024-10-21"), ("/chat/completions?api-version=2025-preview", "2025-preview")],
)
def test_the_address_of_an_azure_deployment_is_used_as_it_is(tail, version, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "0123456789")
    with (
        MockServer(ADA, pages=models("a", "b")) as mock,
        structgen.load(base_url=f"{mock.url}/openai/deployments/mine{tail}") as engine,
    ):
        assert Extractor(PERSON, model=engine)("Ada is 36") == {"name": "Ada", "age": 36}
    (post,) = mock.seen
    assert post.path == f"/openai/deployments/mine/chat/completions?api-version={version}"
    assert (post.headers["api-key"], engine.name, engine.server) == ("0123456789", "mine", "openai")


def test_azure_needs_a_deployment():
    with MockServer() as mock, pytest.raises(ModelError, match="name of your deployment"):
        structgen.load(base_url=f"{mock.url}/openai/v1?api-version=preview")

    gone = fails(404, "The API deployment does not exist.", code="DeploymentNotFound")
    with (
        MockServer(gone) as mock,
        structgen.load(base_url=f"{mock.url}/openai/deployments/gpt") as engine,
        pytest.raises(ModelError, match=r"for 'gpt'\. Give the name of your deployment"),
    ):
        engine.generate(HELLO)
