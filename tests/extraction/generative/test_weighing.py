import json
import math
from decimal import Decimal

import pytest
from pydantic import BaseModel

import structgen
from structgen import Extractor, Sampling
from tests.support.beliefs import QUOTE, answer, believing, nullable, record


@pytest.mark.parametrize(
    ("document", "share", "expected"),
    [
        ("Rooms: 7, please.", 0.2, 7),
        ("Seven rooms, please.", 0.2, 7),
        ("Rooms: 7, please.", 0.01, None),
        ("Some rooms, please.", 0.8, None),
        ("Some rooms, please.", 0.99, 7),
    ],
)
def test_a_value_is_weighed_against_null_by_what_the_text_states(document, share, expected):
    answers = [({"n": 7}, share), ({"n": None}, 1 - share)]
    assert answer(record(n=nullable({"type": "integer"})), document, answers).value == {
        "n": expected
    }


def test_the_whole_value_counts_and_not_its_first_token():
    guesses = [({"a": name}, 0.09) for name in "abcdefghij"]
    schema = record(a=nullable({"enum": list("abcdefghij")}))
    assert answer(schema, "Nothing.", [*guesses, ({"a": None}, 0.2)]).value == {"a": None}


def test_a_list_does_not_quote_one_place_twice():
    schema, answers = {"type": "array", "items": QUOTE}, [(["Ada", "Ada"], 0.9), (["Ada"], 0.1)]
    assert answer(schema, "We met Ada.", answers).value == ["Ada"]
    assert answer(schema, "We met Ada and Ada.", answers).value == ["Ada", "Ada"]
    assert answer(schema, "We met Ada.", answers[:1]).value == ["Ada", "Ada"]


def test_the_items_of_a_list_may_share_a_quote():
    schema = {"type": "array", "items": record(unit=nullable(QUOTE))}
    same, other = [{"unit": "kg"}, {"unit": "kg"}], [{"unit": "kg"}, {"unit": None}]
    assert answer(schema, "In kg: 1, 2.", [(same, 0.6), (other, 0.4)]).value == same


def test_sampling_is_left_as_the_model_has_it():
    schema, answers = record(n=nullable({"type": "integer"})), [({"n": 7}, 0.5), ({"n": None}, 0.5)]
    runs = [answer(schema, "No.", answers, sampling=Sampling(seed=seed)) for seed in range(40)]
    assert 10 < sum(run.value["n"] == 7 for run in runs) < 30


def test_going_back_past_the_start_of_a_page_gives_the_same_answer():
    long = "".join(map(str, range(80)))
    answers = {json.dumps({"a": text, "b": 1}): 0.5 for text in (long, None)}
    engine = believing(answers)
    schema = record(a=nullable({"type": "string"}), b={"type": "integer"})
    steps = list(Extractor(schema, model=engine).stream("No such digits."))
    assert steps[-1] == {"a": None, "b": 1}
    assert not any(step.get("a") for step in steps)
    assert (engine.counters.preemptions, engine.backend.faults) == (1, [])


def test_confidence_is_the_probability_before_the_mask():
    schema = record(colour=QUOTE, note=nullable(QUOTE))
    answers = [({"colour": "red", "note": None}, 0.3), ({"colour": "green", "note": None}, 0.7)]
    fields = answer(schema, "It is red.", answers).fields
    assert fields["/colour"].confidence == pytest.approx(0.3, abs=0.01)
    assert fields["/note"].confidence == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("schema", "wanted"),
    [
        ({"const": "red"}, "blue"),
        ({"enum": ["abcdefg", "x"]}, "abc1234"),
        ({"type": "string", "maxLength": 3}, "123456"),
        ({"type": "integer", "maximum": 99, "minimum": 0}, 1234),
        (QUOTE, "Grace"),
    ],
)
def test_a_value_that_the_grammar_forced_is_not_a_sure_one(schema, wanted):
    engine = structgen.testing.scripted([json.dumps({"a": wanted})])
    result = Extractor(record(a=schema), model=engine).run("red abcdefg 123 12 Ada")
    assert result.status == "ok"
    assert math.isclose(result.confidence, 0, abs_tol=0.01)


DATE, TIME = ({"type": "string", "format": name} for name in ("date", "time"))


@pytest.mark.parametrize(
    ("document", "meant", "spelt", "expected"),
    [
        ("On 14 January 2027.", 0.001, "1401-01-27", "2027-01-14"),
        ("On 14 January.", 0.001, "1401-01-27", "2027-01-14"),
        ("On 14 January 2027.", 1e-9, "1401-01-27", "1401-01-27"),
        ("Built in 1801, and sold on 18 January 2027.", 0.001, "1801-01-27", "1801-01-27"),
        ("On 14 January 2027, at 1401 Elm Road.", 0.001, "1401-01-27", "2027-01-14"),
        ("On 14 January 2027.", 0.2, "2027-01-27", "2027-01-14"),
        ("A week after 14 January 2027.", 0.01, "2027-01-21", "2027-01-21"),
        ("Some day.", 0.2, "1401-01-27", "1401-01-27"),
    ],
)
def test_a_date_is_led_to_one_that_the_text_states(document, meant, spelt, expected):
    answers = [({"on": "2027-01-14"}, meant), ({"on": spelt}, 1 - meant)]
    assert answer(record(on=DATE), document, answers).value == {"on": expected}


def test_being_led_to_a_stated_date_does_not_count_against_it():
    answers = [({"on": "2027-01-14"}, 0.001), ({"on": "1401-01-27"}, 0.9), ({"on": None}, 0.099)]
    result = answer(record(on=nullable(DATE)), "On 14 January 2027.", answers)
    assert result.value == {"on": "2027-01-14"}
    assert result.fields["/on"].confidence < 0.01


def test_a_time_is_not_led_to_one_that_is_taken():
    def times(start, end):
        return {"start": f"{start}:00Z", "end": f"{end}:00Z"}

    answers = [(times("14:00", "14:00"), 0.3), (times("14:00", "17:30"), 0.1)]
    answers += [(times("14:00", "05:30"), 0.2), (times("20:00", "05:30"), 0.9)]
    value = answer(record(start=TIME, end=TIME), "From 2 pm to 5:30 pm.", answers).value
    assert value == times("14:00", "17:30")


def test_both_halves_of_a_date_time_are_led_but_no_plain_string():
    stated, spelt = "2026-11-27T18:40:00Z", "2711-11-26T06:40:00Z"
    answers = [(stated, 0.01), ("2026-11-27T06:40:00Z", 0.04), (spelt, 0.95)]
    text = "It leaves on 27 November 2026 at 6:40 pm."
    assert answer({"type": "string", "format": "date-time"}, text, answers).value == stated
    schema, pairs = record(at={"type": "string"}, on=DATE), [(stated, 0.3), (spelt, 0.7)]
    answers = [({"at": at, "on": "2026-11-27"}, share) for at, share in pairs]
    assert answer(schema, text, answers).value["at"] == spelt


def test_a_decimal_is_not_lost_for_want_of_its_quotes():
    class Bill(BaseModel):
        total: Decimal | None

    engine = believing(
        {'{"total": 12.5}': 0.899, '{"total": "12.5"}': 0.001, '{"total": null}': 0.1}
    )
    result = Extractor(Bill, model=engine).run("To pay: 12.5")
    assert result.value.total == Decimal("12.5")
    assert result.confidence > 0.8
