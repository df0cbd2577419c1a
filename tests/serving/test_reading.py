"""`allow_missing` and `locale`, at the server and the endpoint handler."""

import json

import pytest

from structgen import OptionError
from structgen.serving import EndpointHandler
from structgen.serving.reading import Reading
from structgen.testing import scripted
from tests.support.doubts import AMBIGUOUS, BILL, DUE, NO_TOTAL, OTHER
from tests.support.serving import client_of, events
from tests.support.tuned import doubts

WHOLE, GAP = {"due": DUE, "total": 5}, {"due": DUE, "total": None}
# Values of a schema with a pattern are validated in a trial first.
GUARDED = BILL | {"propertyNames": {"pattern": "^[a-z]+$"}}


def ask(client, text, schema=BILL, **body):
    return client.post("/v1/extract", json={"text": text, "schema": schema, **body})


@pytest.mark.parametrize("schema", [BILL, GUARDED, "Bill"])
def test_a_request_may_allow_gaps(schema):
    with client_of(scripted([json.dumps(GAP), "null"]), {"Bill": BILL}) as client:
        options = {"allow_missing": True, "examples": [["Due 2020-01-31.", GAP], ["Hello.", None]]}
        gap = ask(client, NO_TOTAL, schema, **options).json()
        nothing = events(ask(client, OTHER, schema, **options, stream=True))[-1][1]
        forced = ask(client, NO_TOTAL, schema).json()

    assert [(each["status"], each["value"]) for each in (gap, nothing)] == [
        ("ok", GAP),
        ("ok", None),
    ]
    assert forced["value"]["total"] is not None


def test_a_locale_settles_an_ambiguous_date():
    with client_of(scripted([json.dumps(WHOLE)])) as client:
        open_one, settled = ask(client, AMBIGUOUS).json(), ask(client, AMBIGUOUS, locale="nl-NL")
        refusal = ask(client, AMBIGUOUS, locale="../nl")
        described = client.get("/openapi.json").json()["components"]["schemas"]

    assert (doubts(open_one), open_one["needs_review"]) == ({"/due": "ambiguous"}, True)
    assert doubts(settled.json()) == {}
    assert (refusal.status_code, refusal.json()["error"]["param"]) == (422, "locale")
    assert {"allow_missing", "locale"} <= described["ExtractBody"]["properties"].keys()
    assert '"not_stated", "ambiguous"' in json.dumps(described["Evidence"])


def test_the_servers_options_serve_the_requests_that_name_none():
    with client_of(scripted([json.dumps(GAP)]), reading=Reading(True, "nl")) as client:
        usual = ask(client, "Due 8-9-2022.").json()
        strict = ask(client, "Due 8-9-2022.", allow_missing=False).json()

    assert (usual["value"], doubts(usual)) == (GAP, {})
    assert strict["value"]["total"] is not None


def test_with_either_parameter_the_endpoint_extracts_and_gives_records():
    def call(says, inputs, **parameters):
        with scripted(says) as engine:
            parameters["schema"] = BILL
            return EndpointHandler(engine)({"inputs": inputs, "parameters": parameters})

    gaps = call([json.dumps(GAP), "null"], [NO_TOTAL, OTHER], allow_missing="true")
    open_one = call([json.dumps(WHOLE)], AMBIGUOUS, allow_missing=False)
    settled = call([json.dumps(WHOLE)], AMBIGUOUS, locale="nl")

    assert list(map(json.loads, gaps["generated_text"])) == [GAP, None]
    assert [doubts(each["records"][0]) for each in (open_one, settled)] == [
        {"/due": "ambiguous"},
        {},
    ]


@pytest.mark.parametrize(
    ("parameters", "prompt_format", "words"),
    [
        ({"locale": "nl"}, None, "Send a schema with it"),
        ({"schema": BILL, "locale": "dutch"}, None, "not known"),
        ({"schema": BILL, "allow_missing": 1}, None, "use true or false"),
        ({"schema": BILL, "allow_missing": True, "stop": "}"}, None, "Leave out stop"),
        ({"schema": BILL, "allow_missing": True}, "Q: {prompt}", "has a prompt_format"),
    ],
)
def test_what_an_extraction_cannot_take_is_refused(parameters, prompt_format, words):
    with scripted(["null"]) as engine, pytest.raises(OptionError, match=words):
        EndpointHandler(engine, prompt_format)({"inputs": OTHER, "parameters": parameters})
