import asyncio
import json
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel

from structgen import Extractor, Quote
from tests.support.beliefs import believing


class Order(BaseModel):
    """An order by mail."""

    buyer: Quote | None


def model(off_topic, sure):
    """It finds the buyer Ada with the chance `sure`, and has this verdict on the topic."""
    answers = {
        json.dumps({"buyer": name}): share for name, share in (("Ada", sure), ("?", 1 - sure))
    }
    answers = answers if sure else {'{"buyer": null}': 1}
    return believing(answers, {"false": off_topic, "true": 1 - off_topic})


@pytest.mark.parametrize(
    ("off_topic", "sure", "is_null"),
    [
        (0.95, 0.99, True),
        (0.6, 0.99, False),
        (0.6, 0.1, True),
        (0.4, 0.1, False),
        (0.4, 0, True),
        (0.1, 0.1, False),
        (0.1, 0, False),
    ],
)
def test_the_verdict_on_the_topic_is_weighed_against_what_was_found(off_topic, sure, is_null):
    result = Extractor(Order | None, model=model(off_topic, sure)).run("We met Ada there.")
    assert (result.status, result.value is None) == ("ok", is_null)
    if is_null:
        assert result.confidence == pytest.approx(off_topic, abs=0.01)


def test_every_way_to_ask_gives_the_null():
    orders = Extractor(Order, model=model(0.6, 0.1), allow_missing=True)
    assert [each.value for each in orders.map(["Ada", "Ada too"])] == [None, None]
    assert list(orders.stream("Ada")) == [None]
    assert asyncio.run(orders.arun("Ada")).value is None


def test_a_record_that_cannot_be_null_is_not_questioned():
    assert Extractor(Order, model=model(0.99, 0.1))("Ada") == Order(buyer="Ada")


def test_an_example_with_null_says_what_null_means():
    orders = Extractor(Order | None, model=model(0.99, 0.9), examples=[("It rains.", None)])
    assert orders("Ada") == Order(buyer="Ada")


def test_a_long_text_about_something_else_is_not_read_to_its_end():
    orders = Extractor(Order | None, model=model(0.99, 0.9), chunk_tokens=64)
    short, long = (orders.run("It rains on Ada. " * count) for count in (100, 2000))
    assert long.value is None
    assert long.usage == short.usage


def test_a_validator_that_refuses_null_is_obeyed():
    def needed(order):
        if order is None:
            raise ValueError("no order")
        return order

    schema = Annotated[Order | None, AfterValidator(needed)]
    assert Extractor(schema, model=model(0.99, 0.9))("Ada") == Order(buyer="Ada")


def test_the_question_counts_as_usage():
    plain, asked = (Extractor(s, model=model(0.1, 0.9)).run("Ada") for s in (Order, Order | None))
    assert asked.value == plain.value
    assert asked.usage.input_tokens > plain.usage.input_tokens
