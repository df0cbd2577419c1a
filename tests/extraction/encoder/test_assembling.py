from decimal import Decimal
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from structgen import Quote
from structgen.extraction.encoder.assembling import Assembler
from structgen.extraction.encoder.form import Option, Picks
from structgen.schemas.schema import Schema
from structgen.schemas.spelling import spell


class Line(BaseModel):
    name: str
    count: int | None


def assembled(schema, picks, text="tea 7", banned=()):
    return Assembler(text, banned).assemble(Schema.of(schema).shape, picks)


def options(*values):
    return [Option(value, 0.5**n) for n, value in enumerate(values, 1)]


@pytest.mark.parametrize(
    ("schema", "values", "text"),
    [
        (int, [Decimal("7.5"), Decimal("7.0")], "7"),
        (float, [Decimal("7.50")], "7.5"),
        (Decimal, [Decimal("12345678901234567.89")], '"12345678901234567.89"'),
        (Annotated[Decimal, Field(decimal_places=1)], [Decimal("7.50")], '"7.5"'),
        (Annotated[int, Field(gt=7)], [None, Decimal(7), Decimal(8)], "8"),
        (int | None, [None, Decimal(7)], "null"),
        (Literal[1, 2], [True, 2], "2"),
        (Quote | Annotated[int, Field(gt=100)], [Decimal(12), "tea"], '"tea"'),
    ],
)
def test_the_best_option_that_fits_is_taken(schema, values, text):
    part = assembled(schema, Picks(fields={(): options(*values)}))
    assert (spell(Schema.of(schema).shape, part.value), part.filled) == (text, [])


def test_a_refused_number_does_not_return_in_another_spelling():
    picks = Picks(fields={(): options(Decimal("7.50"), Decimal(8))})
    assert assembled(Decimal, picks, banned={((), "7.50")}).value == "8"


def test_what_is_required_and_not_found_is_filled_in_and_named():
    part = assembled(Line, Picks(fields={("name",): options(None), ("count",): options(None)}))
    assert (part.value, part.filled) == ({"name": "", "count": None}, ["/name"])
    assert assembled(Quote, Picks(fields={(): options(None)}), text=" ") is None


def test_a_value_that_is_less_likely_than_nothing_is_named():
    fields = {("name",): options(None, "tea"), ("count",): options(None, Decimal(7))}
    part = assembled(Line, Picks(fields=fields))
    assert (part.value, part.unstated) == ({"name": "tea", "count": None}, ["/name"])


def test_an_object_that_may_be_missing_is_not_made_up():
    class Order(BaseModel):
        nullable: Line | None
        optional: Line = Line(name="none", count=None)

    fields = {
        (member, name): options(None, value)
        for member in Order.model_fields
        for name, value in (("name", "tea"), ("count", Decimal(7)))
    }
    assert assembled(Order, Picks(fields=fields)).value == {"nullable": None}


@pytest.mark.parametrize(
    ("limits", "value", "filled"),
    [
        ({}, ["a", "c"], []),
        ({"max_length": 1}, ["c"], []),
        ({"min_length": 3}, ["a", "b", "c"], []),
        ({"min_length": 4}, ["a", "b", "c", ""], ["/3"]),
    ],
)
def test_a_list_takes_its_likeliest_items_in_the_order_of_the_text(limits, value, filled):
    picks = Picks(lists={(): [Option("a", 0.6), Option("b", 0.1), Option("c", 0.9)]})
    part = assembled(Annotated[list[str], Field(**limits)], picks)
    assert (part.value, [at for at in part.filled if at]) == (value, filled)


def test_an_items_fields_have_their_places_and_share_its_chance():
    fields = {
        ("name",): [Option("tea", 1.0, (0, 3))],
        ("count",): [Option(Decimal(7), 0.5, (4, 5))],
    }
    part = assembled(list[Line], Picks(groups={(): [Picks(0.1, fields), Picks(0.8, fields)]}))

    assert part.value == [{"name": "tea", "count": 7}]
    assert part.chances == {"/0/name": 0.8, "/0/count": 0.4}
    assert part.places == {"/0/name": (0, 3), "/0/count": (4, 5)}


def test_an_empty_list_is_as_sure_as_its_best_item_is_unlikely():
    assert assembled(list[str], Picks(lists={(): [Option("a", 0.25)]})).chances == {"": 0.75}


@pytest.mark.parametrize(("chance", "count", "filled"), [(0.6, 0, []), (0.95, 1, ["/0/name"])])
def test_a_sure_item_is_kept_though_a_required_field_is_missing(chance, count, filled):
    fields = {("name",): options(None), ("count",): options(Decimal(7))}
    part = assembled(list[Line], Picks(groups={(): [Picks(chance, fields)]}))
    assert (len(part.value), part.filled) == (count, filled)


@pytest.mark.parametrize(
    ("least", "chance", "value"), [(1, 0.6, ["a"]), (1, 0.1, None), (2, 0.6, None)]
)
def test_a_list_that_may_be_null_is_not_padded(least, chance, value):
    picks = Picks(lists={(): [Option("a", chance)]})
    part = assembled(Annotated[list[str], Field(min_length=least)] | None, picks)
    assert (part.value, part.filled) == (value, [])
