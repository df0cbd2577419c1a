import json

import pytest

from structgen.engines.request import Request
from structgen.extraction.generative.conversing import Conversing
from structgen.schemas.schema import Schema
from structgen.testing import noise, scripted
from tests.support.beliefs import QUOTE, believing, nullable, record

TEXT, DATE = {"type": "string"}, {"type": "string", "format": "date"}
CONTACT = record(name=TEXT, city=TEXT, phone=nullable(TEXT))


def reply(engine, source, *said, budget=256):
    """The value, what was streamed of it, and the prompt. The user speaks first."""
    roles = ["user", "assistant"] * len(said)
    messages = [{"role": role, "content": text} for role, text in zip(roles, said, strict=False)]
    schema, pieces = Schema(source), []
    conversing = Conversing(schema, messages, None)
    request = conversing.request(engine, Request(messages, max_tokens=budget), pieces.append)
    with engine:
        text = conversing.in_own_words(engine.submit([request])[0].result().text)
    assert text.startswith("".join(pieces))
    return schema.validate(text), "".join(pieces), [each["content"] for each in request.prompt]


def phone_in(text, share):
    ada = {"name": "Ada", "city": "Leeds"}
    beliefs = {"555": share, None: 1 - share}
    engine = believing({json.dumps(ada | {"phone": phone}): p for phone, p in beliefs.items()})
    return reply(engine, CONTACT, text)[0]["phone"]


def test_a_model_that_copies_is_kept_from_inventing():
    assert phone_in("Ada lives in Leeds.", 0.7) is None


@pytest.mark.parametrize("text", ["Make up a person.", "Tell me about Ada."])
def test_a_model_that_invents_may_go_on(text):
    assert phone_in(text, 0.7) == "555"
    assert phone_in(text, 0.3) is None


def test_a_stated_value_wins_over_a_likelier_null():
    assert phone_in("Call 555.", 0.3) == "555"


@pytest.mark.parametrize(
    ("kind", "text", "stated", "own"),
    [
        (DATE, "on 14 January 2027", "2027-01-14", "1410-01-14"),
        ({"type": "number"}, "for $1.50", 1.5, 3.0),
    ],
)
@pytest.mark.parametrize("copies", [False, True])
def test_only_a_model_that_copies_is_led_to_a_stated_value(kind, text, stated, own, copies):
    first = {"name": "Ada", "city": "Leeds"} if copies else {}
    source = record(**dict.fromkeys(first, TEXT), value=kind)
    beliefs = {json.dumps(first | {"value": each}): p for each, p in ((own, 0.7), (stated, 0.3))}
    value, _, _ = reply(believing(beliefs), source, f"Ada came to Leeds {text}.")
    assert value["value"] == (stated if copies else own)


def test_dates_are_shown_plain_and_strings_come_back_as_the_user_wrote_them():
    source = record(day=DATE, note=TEXT, quote=QUOTE, short=TEXT | {"maxLength": 10})
    says = dict.fromkeys(source["properties"], "2026-03-03")
    said = ["Paid on 2 May 2025", "Noted: 2 May 2025.", "3 March 2026 is next."]
    value, streamed, prompt = reply(scripted([json.dumps(says)]), source, *said)
    assert prompt[1:] == ["Paid on 2025-05-02", "Noted: 2 May 2025.", "2026-03-03 is next."]
    assert value == says | {"note": "3 March 2026", "quote": "3 March 2026"}
    assert json.loads(streamed) == value


def test_the_items_of_a_set_stay_distinct():
    source = record(day=DATE, days={"type": "array", "items": TEXT, "uniqueItems": True})
    says = {"day": "2026-03-03", "days": ["3 March 2026", "2026-03-03"]}
    assert reply(scripted([json.dumps(says)]), source, "On 3 March 2026.")[0] == says


def test_an_amount_keeps_the_sign_that_the_model_gave_it():
    source, asked = record(deposit={"type": "number"}), "My balance is -12.50. Settle it."
    value, streamed, _ = reply(scripted(['{"deposit": 12.5}']), source, asked)
    assert value == json.loads(streamed) == {"deposit": 12.5}


@pytest.mark.parametrize("budget", [70, 90, 130, 400])
@pytest.mark.parametrize("seed", range(6))
def test_any_model_streams_a_valid_value(seed, budget):
    amounts = {"type": "array", "items": {"type": "number"}}
    source = record(quote=QUOTE, day=nullable(DATE), amounts=amounts, note=nullable(TEXT))
    value, streamed, _ = reply(noise(seed), source, "Due 3 March 2026: €4.904,94", budget=budget)
    assert json.loads(streamed) == value
