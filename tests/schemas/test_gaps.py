"""`Schema.with_gaps`: what a value is when the text does not state all of it."""

import datetime as dt
import enum
import json
import pickle
import warnings
from collections import defaultdict, deque
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Generic, Literal, NamedTuple, TypedDict, TypeVar
from uuid import UUID

import jsonschema
import pydantic
import pytest
from pydantic import (
    AfterValidator,
    AliasPath,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    IPvAnyAddress,
    PrivateAttr,
    RootModel,
    SecretStr,
    field_validator,
    model_validator,
)

from structgen.schemas.schema import InvalidValue, Schema

T = TypeVar("T")


class Line(BaseModel, frozen=True):
    name: Annotated[str, AfterValidator(str.upper)]
    amount: Annotated[Decimal, Field(gt=0)]

    @model_validator(mode="after")
    def is_no_total(self):
        if self.name == "TOTAL":
            raise ValueError("a total is no line")
        return self


class Invoice(BaseModel):
    """A bill."""

    issued: dt.date
    due: dt.date
    total: Decimal
    lines: list[Line]
    _seen: list[str] = PrivateAttr(default_factory=list)

    @field_validator("due")
    @classmethod
    def is_later(cls, due, info):
        if due < info.data["issued"]:
            raise ValueError("it is due before it was issued")
        return due

    @field_validator("total")
    @classmethod
    def in_cents(cls, total):
        return total.quantize(Decimal("0.01"))

    @model_validator(mode="after")
    def adds_up(self):
        if sum(line.amount for line in self.lines) != self.total:
            raise ValueError("the lines do not add up")
        return self


LINE = {"name": "tea", "amount": "2"}
INVOICE = {"issued": "2025-03-01", "due": "2025-03-31", "total": "2", "lines": [LINE]}


def validated(kind, data):
    return Schema(kind).with_gaps.validate(json.dumps(data))


def problems(kind, data):
    with pytest.raises(InvalidValue) as caught:
        validated(kind, data)
    return dict(caught.value.problems)


def test_a_whole_value_is_validated_as_ever():
    assert validated(Invoice, INVOICE) == Invoice.model_validate(INVOICE)
    assert "do not add up" in problems(Invoice, INVOICE | {"total": "3"})[""]


def test_the_whole_value_may_be_null():
    assert validated(Invoice, None) is None
    assert Schema(Invoice).with_gaps.to_json(None) is None


def test_a_value_with_a_gap_is_of_the_users_class_and_its_other_fields_are_converted():
    invoice = validated(Invoice, INVOICE | {"issued": None, "total": "3"})

    assert type(invoice) is Invoice
    assert (invoice.issued, invoice.due) == (None, dt.date(2025, 3, 31))
    assert (str(invoice.total), invoice.lines) == ("3.00", [Line(**LINE)])
    assert invoice._seen == []
    assert pickle.loads(pickle.dumps(invoice)) == invoice == invoice.model_copy(deep=True)


def test_present_fields_and_whole_neighbours_are_still_refused():
    lines = [LINE | {"amount": None}, LINE | {"name": "total"}, {"name": None, "amount": "-1"}]

    found = problems(Invoice, INVOICE | {"due": "2024-01-01", "lines": lines})

    assert list(found) == ["/due", "/lines/1", "/lines/2/amount"]


def test_a_gap_deep_inside_spares_the_validators_around_it():
    invoice = validated(Invoice, INVOICE | {"lines": [{"name": "total", "amount": None}]})

    assert [(type(line), line.name, line.amount) for line in invoice.lines] == [
        (Line, "TOTAL", None)
    ]


def test_a_null_that_is_no_gap_is_refused():
    assert list(problems(Invoice, INVOICE | {"total": None, "lines": None})) == ["/lines"]


def test_a_field_that_takes_none_still_meets_its_validator():
    class Note(BaseModel):
        author: str
        topic: Annotated[str | None, AfterValidator(lambda topic: topic or "none")]

    assert validated(Note, {"author": None, "topic": None}).topic == "none"


@dataclass(frozen=True, slots=True)
class Box:
    width: int
    made: dt.date
    area: int = field(init=False)

    def __post_init__(self):
        object.__setattr__(self, "area", self.width**2)


@pydantic.dataclasses.dataclass(config=ConfigDict(strict=True))
class StrictBox:
    width: int
    made: dt.date


class BoxDict(TypedDict):
    width: int
    made: dt.date


class Aliased(BaseModel, strict=True):
    width: int = Field(validation_alias=AliasPath("size", "width"))
    made: dt.date = Field(alias="madeOn")


class Holder(BaseModel, Generic[T]):
    width: T
    made: dt.date


@pytest.mark.parametrize("kind", [Box, StrictBox, BoxDict, Aliased, Holder[int]])
def test_each_kind_of_record(kind):
    data = {"width": None, "made": "2025-03-01"}
    if kind is Aliased:
        data = {"size": {"width": None}, "madeOn": "2025-03-01"}

    value = validated(kind, data)

    assert type(value) is (dict if kind is BoxDict else kind)
    members = pydantic.TypeAdapter(dict if kind is BoxDict else kind).dump_python(value)
    assert (members["width"], members["made"]) == (None, dt.date(2025, 3, 1))
    assert Schema(kind).with_gaps.to_json(value) == data


class Pair(NamedTuple):
    line: Line
    count: int = 1


GAP = {"name": "tea", "amount": None}


@pytest.mark.parametrize(
    ("kind", "data", "container", "line_in"),
    [
        (Annotated[list[Line], Field(max_length=1)], [GAP], list, lambda it: it[0]),
        (frozenset[Line], [GAP], frozenset, lambda it: next(iter(it))),
        (deque[Line], [GAP], deque, lambda it: it[0]),
        (tuple[int, Line], [1, GAP], tuple, lambda it: it[1]),
        (tuple[Line, ...], [LINE, GAP], tuple, lambda it: it[1]),
        (Pair, [GAP], Pair, lambda it: it.line),
        (dict[int, Line], {"7": GAP}, dict, lambda it: it[7]),
        (defaultdict[str, list[Line]], {"a": [GAP]}, defaultdict, lambda it: it["a"][0]),
        (RootModel[list[Line]], [GAP], RootModel, lambda it: it.root[0]),
        (Line | None, GAP, Line, lambda it: it),
    ],
)
def test_each_kind_of_container(kind, data, container, line_in):
    value = validated(kind, data)

    assert isinstance(value, container)
    assert line_in(value) == Line.model_construct(name="TEA", amount=None)


class Cat(BaseModel):
    kind: Literal["cat", "kitten"]
    lives: int


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: int
    friends: "list[Pet]" = []


Pet = Annotated[Cat | Dog, Field(discriminator="kind")]


def test_unions_and_recursion():
    friends = [{"kind": None, "lives": 9}, {"kind": "dog", "tricks": None}]

    dog = validated(Pet, {"kind": "dog", "tricks": 1, "friends": friends})

    assert dog.friends == [
        Cat.model_construct(kind=None, lives=9),
        Dog.model_construct(kind="dog", tricks=None),
    ]


def test_a_default_that_is_worked_out_from_a_gap_is_missing_too():
    class Price(BaseModel):
        net: int
        gross: int = Field(default_factory=lambda data: 2 * data["net"])
        unit: str = "EUR"

    assert dict(validated(Price, {"net": None})) == {"net": None, "gross": None, "unit": "EUR"}


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


@pytest.mark.parametrize(
    "kind",
    [
        *(int, Decimal, dt.datetime, dt.timedelta, UUID, Colour, Literal[1, 2], int | str, bytes),
        *(SecretStr, IPvAnyAddress, tuple[int, int], Cat | Dog, Pair),
    ],
)
def test_dumping_a_gap_raises_no_warning(kind):
    value = validated(pydantic.create_model("Record", member=kind), {"member": None})

    with warnings.catch_warnings(action="error"):
        assert value.model_dump() == {"member": None}
        assert value.model_dump_json() == '{"member":null}'


@pytest.mark.parametrize("kind", [HttpUrl, Path, Pet])
def test_a_serializer_that_would_warn_of_none_is_spared_it_by_exclude_none(kind):
    record = pydantic.create_model("Record", member=kind)
    value = validated(record, {"member": None})

    with warnings.catch_warnings(action="error"):
        assert value.model_dump(exclude_none=True) == {}
        assert Schema(record).with_gaps.to_json(value) == {"member": None}


@pytest.mark.parametrize("source", [Invoice, Invoice.model_json_schema()])
def test_it_keeps_its_name_and_its_json_schema_fits(source):
    schema = pickle.loads(pickle.dumps(Schema(source, name="Bill").with_gaps))
    checker = jsonschema.Draft202012Validator(schema.json_schema)
    gaps = INVOICE | {"due": None, "total": None, "lines": [{"name": None, "amount": "2"}]}

    assert (schema.name, schema.description) == ("Bill", "A bill.")
    assert schema.with_gaps is schema
    for data in (None, gaps):
        assert checker.is_valid(data)
        assert schema.to_json(schema.validate(json.dumps(data))) == data
    for data in (gaps | {"lines": None}, gaps | {"lines": [None]}, gaps | {"issued": 5}):
        assert not checker.is_valid(data)
        with pytest.raises(InvalidValue):
            schema.validate(json.dumps(data))


def test_the_json_schema_of_a_recursive_union_fits():
    checker = jsonschema.Draft202012Validator(Schema(Pet).with_gaps.json_schema)
    dog = {"kind": "dog", "tricks": None, "friends": [{"kind": None, "lives": None}]}

    assert checker.is_valid(dog)
    assert checker.is_valid(None)
    assert not checker.is_valid(dog | {"kind": None})
