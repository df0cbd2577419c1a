from decimal import Decimal
from typing import NamedTuple

import pytest
from pydantic import BaseModel, Field

from structgen import Extractor
from structgen.testing import scripted


class Item(BaseModel):
    name: str
    count: int = Field(le=99)
    price: Decimal | None = None
    note: str = ""


def said(text):
    return Extractor(Item, model=scripted([text])).run("Tea, boxed")


@pytest.mark.parametrize("price", ["1249.50", "12345678901234567.89"])
def test_a_decimal_keeps_its_digits(price):
    assert str(said(f'{{"name": "Tea", "count": 1, "price": {price}}}').value.price) == price


@pytest.mark.parametrize(
    ("text", "name"),
    [('{"name": "Te', "Te"), ('{"count": 1}', ""), ('{"name": null}', ""), ("Sorry!", "")],
)
def test_off_script_a_string_just_ends(text, name):
    result = said(text)
    assert (result.status, result.value.name) == ("ok", name)
    assert result.fields["/name"].confidence < 0.5


def test_a_refused_field_does_not_spoil_the_others_whatever_their_order():
    result = said('{"note": "boxed", "count": 360, "name": "Tea"}')
    assert result.value == Item(name="Tea", count=36, note="boxed")
    assert [round(field.confidence) for field in result.fields.values()] == [1, 0, 1]


def test_a_refused_item_does_not_end_its_list():
    engine = scripted(['[{"name": "Tea", "count": 360}, {"name": "Jam", "count": 2}]'])
    assert [item.count for item in Extractor(list[Item], model=engine)("Tea")] == [36, 2]


def test_an_undeclared_key_is_skipped():
    assert said('{"name": "Tea", "shop": 1, "count": 2}').text == '{"name": "Tea", "count": 2}'


def test_without_filters_an_unfinished_text_ends_where_it_ends():
    assert scripted(['{"name": "Te']).generate("a") == '{"name": "Te'


def test_a_constant_beside_a_record_keeps_its_keys():
    record = {"type": "object", "properties": {"a": {}}, "additionalProperties": False}
    schema = {"anyOf": [record, {"const": {"b": 1.5}}]}
    assert Extractor(schema, model=scripted(['{"b": 1.5}']))("text") == {"b": 1.5}


def test_any_form_that_validates_is_said_in_the_grammars_own():
    class Point(NamedTuple):
        x: int
        label: str

    assert Extractor(Point, model=scripted(['{"label": "z", "x": 1}']))("text") == Point(1, "z")
