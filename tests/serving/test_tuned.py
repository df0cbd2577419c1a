"""A tuned folder behind the server, the playground and the endpoint handler."""

import json

import httpx2
import pytest

from structgen import Extractor, ModelError, OptionError, SchemaError
from structgen.extraction.tuned import TunedFolder
from structgen.serving import EndpointHandler
from structgen.serving.tuned import TunedModel
from structgen.testing import scripted
from tests.support import tuned
from tests.support.playground import SAYS, extract, fill, port_of
from tests.support.serving import ADA, HELLO, PERSON, client_of, events, serving
from tests.support.tuned import TEXT, VALUE, Bill, LineReader, doubts, write_folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    tuned.install(monkeypatch.setattr)
    return TunedFolder.find(write_folder(tmp_path / "bills"))


@pytest.fixture
def url(folder):
    model = TunedModel(folder, Extractor(model=folder.path, precision=0.9))
    with serving(model, {"Bill": folder.schema}) as url:
        yield url


@pytest.fixture
def client(url):
    with httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
        yield client


def test_a_request_needs_only_its_text_and_may_bring_a_precision(client):
    def ask(**body):
        return client.post("/v1/extract", json={"text": TEXT, **body})

    record = ask().json()
    assert (record["value"], record["needs_review"]) == (VALUE, True)
    assert doubts(record) == {"/total": "unsure"}
    assert ask(schema="Bill").json() == ask(schema=Bill.model_json_schema()).json() == record
    assert events(ask(stream=True)) == [("record", record)]
    assert ask(precision=0.4).json()["needs_review"] is False
    assert ask(precision=0.99).json()["warnings"] == ["Label 200 more rows."]
    assert len(LineReader.loads) == 1


def test_a_client_of_openai_gets_its_answer_too(client):
    form = {"format": {"type": "json_schema", "schema": Bill.model_json_schema()}}
    body = {"model": "structgen-extract", "input": TEXT, "text": form}
    record = client.post("/v1/responses", json=body).json()["record"]
    assert (record["value"], record["needs_review"]) == (VALUE, True)


def test_what_a_tuned_model_cannot_do_is_refused(client, folder):
    for route, body, words in [
        ("chat/completions", HELLO, "/v1/extract"),
        ("extract", ADA, "bills was tuned for another schema"),
        ("extract", {"text": TEXT, "instructions": "Guess."}, "takes no instructions"),
        ("extract", {"text": TEXT, "examples": [[TEXT, VALUE]]}, "takes no examples"),
        ("extract", {"text": TEXT, "precision": 95}, "between 0 and 1"),
    ]:
        response = client.post(f"/v1/{route}", json=body)
        assert (response.status_code, str(folder.path) in response.text) == (422, False)
        assert words in response.json()["error"]["message"]


def test_any_other_model_needs_a_schema_and_takes_no_precision():
    with client_of(scripted(["{}"])) as client:
        assert "schema is missing" in client.post("/v1/extract", json={"text": "a"}).text
        assert "structgen tune" in client.post("/v1/extract", json=ADA | {"precision": 0.9}).text


@pytest.mark.heavy
def test_the_playground_keeps_to_the_folders_schema_and_shows_doubts(url, profile):
    page = profile.new_page()
    page.goto(url)
    page.fill("#precision", "0.97")
    assert page.locator("#schema-choice option").all_text_contents() == ["Bill (server)"]
    assert page.is_hidden("#instructions")
    page.fill("#text", TEXT)
    page.click("#run")
    assert page.text_content("#outcome .tag") == "ok"
    assert page.locator(".row:has(.tag) .content").all_text_contents() == ["7.50", "a", "b"]


@pytest.mark.heavy
def test_the_playground_gives_back_what_a_tuned_model_had_no_use_for(folder, profile):
    page = profile.new_page()
    with scripted([SAYS]) as engine, serving(engine) as url:
        page.goto(url)
        fill(page, text=TEXT, schema=json.dumps(PERSON), instructions="Who?")
    with serving(
        TunedModel(folder, Extractor(model=folder.path)), {"Bill": folder.schema}, port=port_of(url)
    ):
        assert extract(page).keys() == {"text", "schema", "stream", "progress"}
        assert "tuned for Bill" in page.text_content("#notices")
        page.fill("#precision", "0.9")
    with scripted([SAYS]) as engine, serving(engine, port=port_of(url)):
        sent = extract(page)
        assert (sent["text"], sent["instructions"], "precision" in sent) == (TEXT, "Who?", False)
        page.select_option("#schema-choice", "Person (yours)")
        assert json.loads(page.input_value("#schema")) == PERSON


def test_the_endpoint_handler_gives_values_and_their_records(folder):
    handler = EndpointHandler(folder.path)
    reply = handler({"inputs": [TEXT, "payer: Bo"], "parameters": {"precision": "0.9"}})
    assert json.loads(reply["generated_text"][0]) == VALUE
    assert [doubts(record) for record in reply["records"]] == [{"/total": "unsure"}, {}]
    with pytest.raises(SchemaError, match="/name is new"):
        handler({"inputs": TEXT, "parameters": {"schema": PERSON}})
    with pytest.raises(OptionError, match="The parameters are precision"):
        handler({"inputs": TEXT, "parameters": {"temperature": 1}})
    with pytest.raises(ModelError, match=r"inputs\[1\] has no valid answer"):
        handler({"inputs": [TEXT, "total: much"]})


def test_a_request_may_allow_gaps_but_brings_no_locale(client, folder):
    def ask(**body):
        return client.post("/v1/extract", json={"text": TEXT, **body})

    assert ask(allow_missing=True).json()["value"] == VALUE
    assert [each.allow_missing for each in LineReader.loads] == [False, True]
    assert LineReader.loads[-1].schema.validate("null") is None
    refusal = ask(locale="de").json()["error"]
    assert (refusal["param"], "takes no locale" in refusal["message"]) == ("locale", True)


def test_the_endpoint_handler_may_allow_gaps_but_takes_no_locale(folder):
    handler = EndpointHandler(folder.path)
    for _ in range(2):
        handler({"inputs": TEXT, "parameters": {"allow_missing": "true"}})

    assert [each.allow_missing for each in LineReader.loads] == [False, True]
    with pytest.raises(OptionError, match=r"^bills is a tuned encoder model.*no locale"):
        handler({"inputs": TEXT, "parameters": {"locale": "de"}})
