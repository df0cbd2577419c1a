from typing import Any, Literal

import pytest
from pydantic import BaseModel, create_model

from structgen.schemas.schema import Schema
from structgen.tuning.students.encoder.fields import Fields


class Line(BaseModel):
    name: str
    count: int | None


class Tagged(BaseModel):
    name: str
    tags: list[str]


class Vote(BaseModel):
    side: Literal["for", "against"]


class Chain(BaseModel):
    name: str
    next: "Chain | None"


def fields_of(**members):
    return Fields.of(Schema.of(create_model("Whole", **members)).shape)


def test_fields_are_found_in_objects_and_lists():
    fields = fields_of(one=Line | None, tags=list[str] | None, lines=list[Line], either=int | str)

    assert fields.beyond == {}
    assert [(each.path, each.many, each.within) for each in fields.found] == [
        (("one", "name"), False, None),
        (("one", "count"), False, None),
        (("tags",), True, None),
        (("lines", "name"), False, ("lines",)),
        (("lines", "count"), False, ("lines",)),
        (("either",), False, None),
    ]


@pytest.mark.parametrize(
    ("kind", "pointer", "why"),
    [
        (dict[str, int], "/odd", "is a map with free keys"),
        (tuple[int, str], "/odd", "is a tuple"),
        (list[list[int]], "/odd", "is a list within a list"),
        (list[Tagged], "/odd/tags", "is a list within a list"),
        (Line | int, "/odd", "may take several forms"),
        (Any, "/odd", "may take several forms"),
        (Chain, "/odd/next/next", "contains itself"),
        (list[Vote], "/odd", "has items of which no field stands in the text"),
    ],
)
def test_a_field_beyond_the_encoder_is_named(kind, pointer, why):
    beyond = fields_of(fine=int, odd=kind).beyond
    assert list(beyond) == [pointer]
    assert beyond[pointer].startswith(why)


def test_every_such_field_is_named():
    assert list(fields_of(a=dict[str, int], b=list[Vote]).beyond) == ["/a", "/b"]


def test_a_schema_without_fields():
    assert fields_of(nothing=None).beyond == {"": "has no field to fill"}
