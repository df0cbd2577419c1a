import dataclasses
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Annotated, Any, Literal

import pydantic
import pytest
from pydantic import AfterValidator, BaseModel, Field, create_model

from structgen.errors import SchemaError
from structgen.schemas import Contact, Event, Hero, Invoice, Quote
from structgen.schemas.schema import InvalidValue, Schema
from structgen.schemas.shape import String, nodes


class Endless(BaseModel):
    again: "Endless"


class Unfinished(BaseModel):
    part: "Missing"  # noqa: F821


class Novel:
    @classmethod
    def __get_pydantic_core_schema__(cls, source, handler):
        return {"type": "arguments", "arguments_schema": [], "serialization": {"type": "any"}}


@pytest.mark.parametrize(
    ("kind", "complaint"),
    [
        (Callable[[], int], "JSON cannot hold"),
        (Iterable[int], "Use a list"),
        (pydantic.ImportString, "must not choose what is imported"),
        (Novel, "'arguments' is not supported"),
        (set[list[int]], "a set cannot hold a list"),
        (set[Hero], "Make that class frozen"),
        (dict[tuple[int, int], str], "cannot be a key"),
        (Annotated[int, Field(gt=3, lt=4)], "no value meets"),
        (Annotated[str, Field(min_length=3, max_length=2)], "min_length 3 is above"),
        (Annotated[str, Field(gt="a")], "gt cannot be enforced"),
        (Annotated[Any, Field(min_length=1)], "cannot be enforced on Any"),
        (Annotated[Fraction, Field(gt=1)], "cannot be enforced"),
        (Annotated[int, Field(json_schema_extra={"x-quote": True})], "only a string"),
    ],
)
def test_a_refusal_names_the_field(kind, complaint):
    inner = create_model("Inner", odd=kind)

    with pytest.raises(SchemaError, match=rf"^Outer\.rows\[\]\.odd\S*: .*{complaint}"):
        Schema(create_model("Outer", rows=Annotated[list[inner], Field(min_length=1)]))


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        (Endless, "no finite value"),
        (Unfinished, "Missing"),
        (range, "Pydantic cannot use range"),
        ("Hero", "not the string"),
        (42, "Pydantic cannot use 42"),
    ],
)
def test_what_is_no_schema_is_refused_in_one_line(source, complaint):
    with pytest.raises(SchemaError, match=complaint) as caught:
        Schema.of(source)
    assert "\n" not in str(caught.value)


def test_descriptions_reach_the_shape():
    @dataclasses.dataclass
    class Bare:
        size: Annotated[int, Field(description="in metres")]

    class Described(BaseModel):
        """A thing."""

        part: Bare = Field(description="its part")

    schema = Schema(Described)
    (part,) = schema.shape.properties

    assert (schema.name, schema.description) == ("Described", "A thing.")
    assert (schema.shape.description, part.description) == ("A thing.", "its part")
    assert (part.shape.description, part.shape.properties[0].description) == (None, "in metres")


def test_quotes_are_marked_in_the_shape_and_in_the_json_schema():
    class Cited(BaseModel):
        short: Quote = Field(max_length=9, description="a few words")
        many: list[Quote]
        maybe: str | None = Field(None, json_schema_extra={"x-quote": True})
        free: str = ""

    schema = Schema(Cited)
    strings = [node for node in nodes(schema.shape) if isinstance(node, String)]

    assert sorted((s.quote, s.max_length or 0) for s in strings) == [(0, 0), (1, 0), (1, 0), (1, 9)]
    assert schema.json_schema["properties"]["short"]["x-quote"] is True
    assert type(schema.validate('{"short": "a", "many": []}').short) is str
    assert schema.has_quotes
    assert not Schema(Hero).has_quotes


def test_problems_point_into_the_data():
    with pytest.raises(InvalidValue) as caught:
        Schema(dict[str, list[Contact | int]]).validate('{"a/b": [{"name": 1}]}')

    assert {"/a~1b/0/name", "/a~1b/0/email"} <= {at for at, _ in caught.value.problems}
    assert "\n" not in str(caught.value)


def test_any_exception_in_a_validator_is_an_invalid_value():
    schema = Schema(Annotated[int, AfterValidator(lambda number: 1 // number)])

    with pytest.raises(InvalidValue, match="ZeroDivisionError"):
        schema.validate("0")


@pytest.mark.parametrize("text", ["NaN", "1e999", "1,", '"1"'])
def test_a_json_schema_takes_only_json(text):
    with pytest.raises(InvalidValue):
        Schema({"type": "number"}).validate(text)


def test_only_python_code_and_back_references_may_refuse():
    checked = Annotated[str, AfterValidator(str.strip)]
    doubled = Annotated[str, pydantic.Field(pattern=re.compile(r"^(.)\1$"))]
    never = [Hero, Contact, Event, Invoice, pydantic.HttpUrl, {"pattern": "^(?=a).+$"}]

    assert not any(Schema(source).may_refuse for source in never)
    assert all(Schema(source).may_refuse for source in [list[checked], doubled])


def test_types_are_read_once_unless_they_follow_the_clock():
    assert Schema.of(list[Hero]) is Schema.of(list[Hero]) is Schema.of(Schema.of(list[Hero]))
    assert Schema.of(pydantic.PastDate) is not Schema.of(pydantic.PastDate)
    assert Schema.of(Literal[1, 2]).shape.values != Schema.of(Literal[2, 1]).shape.values


def test_quote_is_imported_without_pydantic():
    code = "import sys; from structgen.schemas import Quote; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
