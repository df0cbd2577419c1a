import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel, field_validator

import structgen
from structgen.testing import noise, scripted
from tests.support.mock_server import MockServer, fails
from tests.support.serving import ADA, PERSON, client_of, events, metrics

SAYS = '{"name": "Ada", "age": 36}'


class Adult(BaseModel):
    name: str
    age: int

    @field_validator("age")
    @classmethod
    def grown_up(cls, age):
        if age < 40:
            raise ValueError("too young")
        return age


@pytest.fixture(scope="module")
def client():
    with client_of(scripted([SAYS]), {"Person": PERSON, "Adult": Adult}) as client:
        yield client


def test_the_record_is_that_of_the_python_api(client):
    text = "🎉 Ada is 36."
    record = client.post("/v1/extract", json={"text": text, "schema": PERSON, "id": 7}).json()

    extractor = structgen.Extractor(PERSON, model=scripted([SAYS]))
    assert record == extractor.run(structgen.Document(text, id=7)).to_record()
    assert text[slice(*record["fields"]["/name"]["span"])] == "Ada"


def test_a_named_schema_keeps_its_validators(client):
    record = client.post("/v1/extract", json=ADA | {"schema": "Adult"}).json()
    assert record["status"] == "failed"
    assert "too young" in record["error"]
    listed = client.get("/v1/schemas").json()["data"]
    assert [each["id"] for each in listed] == ["Person", "Adult"]
    assert listed[0]["schema"] == PERSON


def test_a_name_is_never_imported_or_opened(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("schemas.py", "planted.py"):
        (tmp_path / name).write_text("open('ran', 'w').close()\nThing = int\n")
    (tmp_path / "thing.json").write_text('{"type": "integer"}')

    for name in ("Thing", "planted:Thing", "planted.py:Thing", "thing.json", "Hero"):
        answer = client.post("/v1/extract", json=ADA | {"schema": name})
        assert answer.status_code == 422
        assert "one of Person, Adult" in answer.json()["error"]["message"]
    assert client.post("/v1/extract", json=ADA | {"examples": "thing.json"}).status_code == 422
    assert not (tmp_path / "ran").exists()
    assert "planted" not in sys.modules


def test_an_outside_reference_is_never_followed(client, tmp_path):
    (path := tmp_path / "thing.json").write_text('{"type": "integer"}')
    with MockServer(pages={"/thing": {"type": "integer"}}) as other:
        for target in (f"{other.url}/thing", path.as_uri()):
            answer = client.post("/v1/extract", json=ADA | {"schema": {"$ref": target}})
            assert answer.status_code == 422
            assert "never opened" in answer.json()["error"]["message"]
    assert other.seen == []


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "no JSON object"),
        (b"[1]", "no JSON object"),
        (b'{"text": ', "not JSON"),
        (b'{"text": "\xff"}', "cannot be read as JSON"),
        (b"[" * 100_000, "cannot be read as JSON"),
        (b'{"text": "a", "schema": {"const": NaN}}', "not JSON"),
        (b'{"text": "a", "schema": "Person", "id": NaN}', "id: Use a string or a number"),
        ({"schema": PERSON}, "text is missing"),
        (ADA | {"text": 5}, "text: Input should be a valid string"),
        (ADA | {"schema": 5}, "schema: Use a JSON Schema"),
        (ADA | {"schema": {"type": "banana"}}, "malformed"),
        (ADA | {"model": "other/model"}, "model is not supported"),
        (ADA | {"max_tokens": True}, "max_tokens"),
        (ADA | {"max_tokens": 2}, "needs at least"),
        (ADA | {"max_tokens": 10**9}, "above the limit of 8,192"),
        (ADA | {"examples": [["Bo", 1]] * 501}, "at most 500"),
        (ADA | {"examples": [{"text": "Bo"}]}, "examples.0: Use"),
        (ADA | {"examples": [{"text": "Bo", "expected": {}}]}, "Row 0 does not fit Person"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_request_is_told_what_is_wrong(client, body, words):
    answer = client.post("/v1/extract", content=body if type(body) is bytes else json.dumps(body))
    assert answer.status_code == 422
    assert words in answer.json()["error"]["message"]


def test_lone_surrogates_come_back_as_they_went(client):
    body = json.dumps({"text": "\ud83d Ada is 36.", "schema": "Person", "id": "\udc00"})
    record = client.post("/v1/extract", content=body).json()
    assert (record["id"], record["fields"]["/name"]["span"]) == ("\udc00", [2, 5])


def test_instructions_and_examples_reach_the_prompt_and_warnings_the_client(client, caplog):
    def ask(**options):
        return client.post("/v1/extract", json=ADA | options).json()

    row = {"id": 1, "text": "Bo is 5.", "expected": {"name": "Bo", "age": 5}}
    one, two = ask(examples=[row]), ask(examples=[row, [row["text"], row["expected"]]])
    told = ask(examples=[row], instructions="Find the oldest of all the persons that are named.")
    assert two["usage"]["input_tokens"] > one["usage"]["input_tokens"]
    assert told["usage"]["input_tokens"] > one["usage"]["input_tokens"]
    assert "warnings" not in one

    misspelt = [{"text": "Bo is 50.", "expected": {"name": "Bo", "age": 50, "agee": 5}}]
    for _ in range(2):
        assert "/agee is no field" in ask(schema="Adult", examples=misspelt)["warnings"][0]
    assert "agee" not in caplog.text


def test_a_stream_grows_with_its_spans_and_ends_with_the_record():
    schema = {"type": "array", "items": PERSON}
    people = [{"name": f"Person{n}", "age": 20 + n} for n in range(20)]
    text = " ".join("{name} is {age}.".format(**each) for each in people)
    with client_of(scripted([json.dumps(people)])) as client:
        whole = client.post("/v1/extract", json={"text": text, "schema": schema}).json()
        answer = client.post("/v1/extract", json={"text": text, "schema": schema, "stream": True})
        refused = client.post("/v1/extract", json=ADA | {"stream": True, "max_tokens": 1})

    *partials, last = events(answer)
    assert answer.headers["content-type"].startswith("text/event-stream")
    assert last == ("record", whole)
    assert {name for name, _ in partials} == {"partial"}
    assert partials[-1][1]["fields"]["/0/name"] == {"span": [0, 7]}
    assert refused.status_code == 422


def test_concurrent_requests_get_their_own_answers_and_share_a_prefix():
    texts = [f"Person {n} is {n + 20}." for n in range(12)]
    alone = structgen.Extractor(PERSON, model=noise(), max_tokens=40).map(texts)
    with client_of(noise()) as client, ThreadPoolExecutor(12) as pool:
        bodies = [ADA | {"text": text, "max_tokens": 40} for text in texts]
        answers = pool.map(lambda body: client.post("/v1/extract", json=body).json(), bodies)
        assert [each["value"] for each in answers] == [result.value for result in alone]
        counted = metrics(client)
    prompts = counted['structgen_tokens_total{kind="input"}']
    written = counted['structgen_tokens_total{kind="output"}']
    assert counted["structgen_computed_tokens_total"] < prompts + written - 11 * 20


def test_a_long_document_leaves_most_of_the_batch_to_others():
    engine, most = scripted([SAYS]), []
    run = engine.backend.launch
    engine.backend.launch = lambda feeds: most.append(len(feeds)) or run(feeds)
    engine.context_length = 2048
    with client_of(engine) as client:
        text = "Nothing much happens here. " * 600 + "Ada is 36."
        record = client.post("/v1/extract", json=ADA | {"text": text}).json()
        too_much = client.post("/v1/extract", json=ADA | {"instructions": "Think. " * 2000})
    assert text[slice(*record["fields"]["/name"]["span"])] == "Ada"
    assert max(most) <= engine.batch_size // 8
    assert too_much.json()["error"]["code"] == "context_length_exceeded"


@pytest.mark.parametrize("allow_missing", [False, True])
def test_a_long_document_tells_its_progress_only_on_request(allow_missing):
    engine = scripted([SAYS])
    engine.context_length = 2048
    text = "Ada is 36. " + "Nothing much happens here. " * 300
    body = ADA | {"text": text, "stream": True, "allow_missing": allow_missing}
    with client_of(engine) as client:
        (unasked,) = events(client.post("/v1/extract", json=body))
        *told, last = events(client.post("/v1/extract", json=body | {"progress": True}))

    assert last == unasked
    assert {name for name, _ in told} == {"progress"}
    total = told[0][1]["total"]
    assert total > 3
    assert [each for _, each in told] == [{"done": n, "total": total} for n in range(total)]


def test_the_long_rest_of_a_document_with_a_table_tells_its_progress():
    engine = scripted(['{"title": "Staff"}'])
    engine.context_length = 2048
    fields = {"title": {"type": "string"}, "people": {"type": "array", "items": PERSON}}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    text = "| Name | Age |\n|---|---|\n| Ada | 36 |\n| Bo | 7 |\n\n" + "Staff come and go. " * 400
    body = {"text": text, "schema": schema, "stream": True, "progress": True}
    with client_of(engine) as client:
        *told, (_, record) = events(client.post("/v1/extract", json=body))

    assert record["value"]["people"] == [{"name": "Ada", "age": 36}, {"name": "Bo", "age": 7}]
    assert len(told) > 3
    assert [each["done"] for _, each in told] == list(range(told[-1][1]["total"]))


def test_progress_needs_a_stream_and_a_short_text_has_none():
    with client_of(scripted([SAYS])) as client:
        short = client.post("/v1/extract", json=ADA | {"stream": True, "progress": True})
        refused = client.post("/v1/extract", json=ADA | {"progress": True})
    assert {name for name, _ in events(short)} - {"partial"} == {"record"}
    assert refused.status_code == 422
    assert 'Add "stream": true' in refused.json()["error"]["message"]


def test_a_model_that_is_gone_gives_503_or_an_error_event():
    with MockServer(fails(401, "No key")) as other:
        engine = structgen.load("model", base_url=f"{other.url}/v1")
        with client_of(engine) as client:
            assert client.post("/v1/extract", json=ADA).status_code == 503
            ((name, data),) = events(client.post("/v1/extract", json=ADA | {"stream": True}))
            counted = metrics(client)
    assert (name, data["error"]["code"]) == ("error", "model_unavailable")
    assert counted['structgen_requests_total{route="/v1/extract",status="503"}'] == 2
