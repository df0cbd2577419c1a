from decimal import Decimal
from typing import Any, Literal

import pytest
from pydantic import BaseModel

from structgen.schemas.schema import Schema
from structgen.schemas.shape import NULL, Object, Property, Reference, Union
from structgen.schemas.spelling import Unspellable, admits, spell


class Order(BaseModel):
    count: int
    price: Decimal
    note: str | None = None


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        (Order, {"price": 2.5, "count": 3.0}, '{"count": 3, "price": "2.5"}'),
        (
            Order,
            {"note": None, "price": "1.50", "count": 0},
            '{"count": 0, "price": "1.50", "note": null}',
        ),
        (Decimal | int, 3, "3"),
        (Literal[1, True], True, "true"),
        (Any, {"é": ["\n", 1]}, '{"é": ["\\n", 1]}'),
    ],
)
def test_any_spelling_in_and_one_spelling_out(kind, value, text):
    assert spell(Schema(kind).shape, value) == text


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([{"count": 1.5, "price": 1}], "/0/count: expected an integer, not 1.5"),
        ([{"count": True, "price": 1}], "/0/count: expected an integer, not true"),
        ([{"count": 1}], '/0: the key "price" is missing'),
        ([{"count": 1, "price": 1, "x": 1}], '/0: the key "x" is not allowed'),
        ([{"count": 1, "price": 1, "note": "\ud800"}], "/0/note: a lone surrogate"),
        ([{"count": 1, "price": "NaN"}], "/0/price: expected a number"),
    ],
)
def test_a_refusal_says_where_and_why(value, message):
    with pytest.raises(Unspellable, match=message):
        spell(Schema(list[Order] | None).shape, value)


def test_nested_look_alikes_are_not_tried_exponentially_often():
    node = Reference("node")
    members = [Object((Property("next", node), Property(name, NULL))) for name in "ab"]
    node.target = Union((*members, NULL))
    good, bad = None, 0
    for _ in range(60):
        good, bad = {"next": good, "b": None}, {"next": bad, "b": None}

    assert admits(node, good)
    assert not admits(node, bad)
