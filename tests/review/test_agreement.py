import datetime
import json
from typing import Literal

import pytest
from pydantic import BaseModel

from structgen import Extractor
from structgen.review.agreement import agreement
from structgen.schemas.schema import Schema
from structgen.testing import scripted


class Order(BaseModel):
    customer: str
    count: int
    total: float
    due: datetime.date
    speed: Literal["express", "normal"]
    paid: bool


SHAPE = Schema.of(Order).shape
TEXT = "😀 MARIA  Okafor wants twelve lamps for $1,200.50 by 5 March 2027, Express."
VALUE = {"customer": "Maria Okafor", "count": 12, "total": 1200.5, "due": "2027-03-05"}
VALUE |= {"speed": "express", "paid": False}


@pytest.fixture(scope="module")
def record():
    with scripted([json.dumps(VALUE)]) as engine:
        return Extractor(Order, model=engine).run(TEXT).to_record()


def test_values_agree_with_their_other_spellings(record):
    assert sum(each["span"] is not None for each in record["fields"].values()) == 5
    assert agreement(record, SHAPE, TEXT) == (True, 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [("😀", "😀😀"), ("twelve", "eleven"), ("200", "300"), ("5 M", "6 M"), (", Express.", "")],
)
def test_one_wrong_span_is_enough(record, old, new):
    holds, found = agreement(record, SHAPE, TEXT.replace(old, new))
    assert not holds
    assert found > 0.5


def test_nothing_is_found_in_another_text(record):
    assert agreement(record, SHAPE, "Quite another matter. " * 5) == (False, 0)


@pytest.mark.parametrize("pointer", ["/speed", "/paid", "/unknown"])
def test_a_value_that_is_only_implied_needs_whole_words(pointer):
    record = {"value": VALUE, "fields": {pointer: {"span": [5, 12]}}}
    assert agreement(record, SHAPE, "Ship at once.") == (True, None)
    assert agreement(record, SHAPE, "Please ship at once.") == (False, None)


def test_a_span_may_hold_a_value_s_words_in_part_or_in_another_order():
    record = {"value": VALUE, "fields": {"/customer": {"span": [0, 13]}}}
    assert agreement(record, SHAPE, "Okafor, Maria wants lamps.") == (True, 1)
    assert not agreement(record, SHAPE, "Okafor, Mario wants lamps.").holds
    assert not agreement(record, SHAPE, "      Okafor, Maria wants lamps.").holds


def test_a_shifted_span_does_not_pass_for_holding_its_value_still():
    record = {"value": VALUE, "fields": {"/count": {"span": [0, 8]}}}
    assert agreement(record, SHAPE, "12 lamps").holds
    assert not agreement(record, SHAPE, " 12 lamps").holds
