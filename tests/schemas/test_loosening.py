from __future__ import annotations

from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, Field

from structgen.schemas.loosening import with_nulls
from structgen.schemas.schema import Schema
from structgen.schemas.spelling import Unspellable, spell


class Card(BaseModel):
    kind: Literal["card"]
    digits: int


class Cash(BaseModel):
    kind: Literal["cash"]


class Part(BaseModel):
    name: str
    parts: list[Part]


class Order(BaseModel):
    total: float
    card: Card
    payment: Annotated[Card | Cash, Field(discriminator="kind")]
    parts: list[Part]
    tags: Annotated[list[str], Field(min_length=1)]
    by_shop: dict[str, Card]
    count: int = 1


CARD = {"kind": "card", "digits": 7}
ORDER = {
    "total": 1.5,
    "card": CARD,
    "payment": CARD,
    "parts": [],
    "tags": ["a"],
    "by_shop": {},
}


@pytest.mark.parametrize(
    "gap",
    [
        {"total": None},
        {"count": None},
        {"tags": None},
        {"payment": None},
        {"card": CARD | {"digits": None}},
        {"payment": CARD | {"digits": None}},
        {"by_shop": {"a": CARD | {"digits": None}}},
        {"parts": [{"name": "a", "parts": [{"name": None, "parts": []}]}]},
    ],
)
def test_a_field_may_be_null_at_any_depth(gap):
    shape = Schema(Order).shape

    assert "null" in spell(with_nulls(shape), ORDER | gap)
    with pytest.raises(Unspellable):
        spell(shape, ORDER | gap)


@pytest.mark.parametrize(
    "value",
    [
        None,
        ORDER | {"card": None},
        ORDER | {"card": CARD | {"kind": None}},
        ORDER | {"parts": None},
        ORDER | {"parts": [None]},
        ORDER | {"by_shop": None},
    ],
)
def test_what_has_another_way_to_say_nothing_stays(value):
    with pytest.raises(Unspellable):
        spell(with_nulls(Schema(Order).shape), value)


@pytest.mark.parametrize("kind", [int, list[str], Cash, dict[str, Any], Any])
def test_a_shape_that_needs_no_change_is_kept(kind):
    shape = Schema(kind).shape

    assert with_nulls(shape) is shape


def test_a_second_time_changes_nothing():
    once = with_nulls(Schema(Order).shape)

    assert with_nulls(once) is once
