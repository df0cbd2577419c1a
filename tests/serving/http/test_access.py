import logging

import pytest
from pydantic import BaseModel, field_validator

from structgen.serving.playground.api import LINKED_FILES
from structgen.testing import scripted
from tests.support.serving import ADA, HELLO, client_of, eventually, metrics

KEY = "s3cret-key"
BEARER = {"Authorization": f"Bearer {KEY}"}
PAGES = ["/", "/docs", "/openapi.json", "/metrics", "/v1/models", "/v1/schemas"]


class Fussy(BaseModel):
    name: str

    @field_validator("name")
    @classmethod
    def crash(cls, name):
        raise KeyError(name)


@pytest.fixture(scope="module")
def locked():
    with client_of(scripted(['{"name": "Ada"}']), {"Fussy": Fussy}, KEY) as client:
        yield client


@pytest.mark.parametrize("given", ["", "Bearer", f"Bearer {KEY}x", f"Basic {KEY}", KEY, "Bearer é"])
def test_every_route_but_health_needs_the_key(locked, given):
    headers = {"Authorization": given.encode()}
    answers = [locked.get(path, headers=headers) for path in [*PAGES, "/nowhere", "/health/"]]
    posts = ("/v1/extract", "/v1/chat/completions", "/health")
    answers += [locked.post(path, json=ADA, headers=headers) for path in posts]
    assert {each.status_code for each in answers} == {401}
    assert {each.headers["www-authenticate"] for each in answers} == {"Bearer"}
    assert locked.get("/health", headers=headers).json() == {"status": "ok"}
    assert locked.head("/health", headers=headers).status_code == 200


def test_the_key_opens_them(locked):
    assert {locked.get(path, headers=BEARER).status_code for path in PAGES} == {200}
    assert locked.get("/openapi.json", headers=BEARER).json()["security"] == [{"key": []}]
    assert "https:" not in locked.get("/docs", headers=BEARER).text
    assert locked.get("/nowhere", headers=BEARER).json()["error"]["code"] == "no_such_route"


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_a_browser_without_the_key_gets_the_page_that_asks_for_it(locked, path):
    answer = locked.get(path, headers={"Accept": "text/html"})
    assert answer.status_code == 401
    assert answer.text == locked.get(path, headers=BEARER).text
    assert "Fussy" not in answer.text


def test_of_the_api_pages_files_only_swaggers_own_are_open(locked):
    browser = {"Accept": "text/html"}
    assert {locked.get(path).status_code for path in LINKED_FILES} == {200}
    assert locked.get("/static-offline-docs/favicon.png", headers=browser).status_code == 401
    assert locked.get("/openapi.json", headers=browser).json()["error"]["code"] == "invalid_api_key"


@pytest.mark.parametrize("any_host", [False, True])
def test_without_a_key_other_sites_are_kept_out(any_host):
    with client_of(scripted(["Hi"]), any_host=any_host) as client:

        def status(**headers):
            return client.post("/v1/chat/completions", json=HELLO, headers=headers).status_code

        assert status(origin=str(client.base_url).rstrip("/")) == 200
        assert status(host="localhost:1") == status(host="[::1]:1") == 200
        assert status(origin="https://site.example") == status(origin="null") == 403
        rebound = status(host="site.example", origin="http://site.example")
        assert rebound == (200 if any_host else 403)


def test_neither_the_log_nor_the_metrics_hold_a_word_of_the_client(locked, caplog):
    caplog.set_level(logging.INFO)
    caplog.set_level(logging.WARNING, "httpx2")
    caplog.handler.setLevel(logging.INFO)
    locked.post(f"/v1/extract?key={KEY}", json=ADA, headers=BEARER)
    locked.post("/v1/extract", json=ADA | {"schema": {"type": "Ada"}}, headers=BEARER)
    locked.request("PURGE", "/Ada", headers={"Authorization": "Bearer Ada"})
    locked.post("/v1/extract", json=ADA | {"schema": "Fussy"}, headers=BEARER)
    eventually(lambda: caplog.text.count("POST /v1/extract") == 3)

    assert "POST /v1/extract 422" in caplog.text
    assert "other other 401" in caplog.text
    locked.headers.update(BEARER)
    counted = metrics(locked)
    del locked.headers["Authorization"]
    assert counted['structgen_requests_total{route="/v1/extract",status="422"}'] == 1
    assert [word for word in ("Ada", KEY, "PURGE") if word in f"{caplog.text} {counted}"] == []


def test_a_fault_of_the_server_is_logged_without_its_message(locked, caplog, monkeypatch):
    def broken(task, document):
        raise RuntimeError(document.text)

    monkeypatch.setattr("structgen.extraction.runner.Runner.start", broken)
    answer = locked.post("/v1/extract", json=ADA | {"schema": "Fussy"}, headers=BEARER)
    assert (answer.status_code, answer.json()["error"]["type"]) == (500, "server_error")
    assert "RuntimeError" in caplog.text
    assert "in broken" in caplog.text
    assert "Ada" not in caplog.text


def test_an_offer_to_upgrade_is_passed_over_in_silence(locked, caplog):
    offer = BEARER | {"Connection": "Upgrade", "Upgrade": "h2c"}
    assert locked.post("/v1/chat/completions", json=HELLO, headers=offer).status_code == 200
    assert not [record for record in caplog.records if record.name.startswith("uvicorn")]
