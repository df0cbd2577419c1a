"""What structgen reads from the private parts of Pydantic and jsonschema.

Run these against a new release before raising its upper bound in pyproject.toml.
"""

import ipaddress
import json
import re
import typing
from pathlib import Path
from typing import Annotated, Any

import pydantic
import pytest
from pydantic import AfterValidator, Field, WithJsonSchema

from structgen import Quote
from structgen.schemas.schema import Schema
from structgen.schemas.shape import alternatives
from structgen.schemas.spelling import admits


@pytest.mark.parametrize(
    ("kind", "hint"),
    [
        (pydantic.EmailStr, "email"),
        (pydantic.NameEmail, "name-email"),
        (pydantic.IPvAnyNetwork, "ipvanynetwork"),
        (ipaddress.IPv6Interface, "ipv6interface"),
        (pydantic.Base64Str, "base64-ascii"),
        (pydantic.SecretStr, None),
        (Path, "path"),
        (re.Pattern, "regex"),
    ],
)
def test_pydantics_own_validators_are_recognised(kind, hint):
    schema = Schema(kind)
    assert {option.hint for option in alternatives(schema.shape)} == {hint}
    assert not schema.may_refuse


def test_a_users_validator_of_the_same_name_is_not():
    def path_validator(text):
        return text

    schema = Schema(Annotated[str, AfterValidator(path_validator)])
    assert schema.shape.hint is None
    assert schema.may_refuse


def test_json_schema_keywords_are_read_from_annotations():
    assert Schema(Annotated[int, Field(description="years")]).description == "years"
    assert Schema(Annotated[str, Field(json_schema_extra={"x-quote": True})]).has_quotes
    assert Schema(Quote).json_schema == {"type": "string", "x-quote": True}
    declared = Schema(Annotated[Any, WithJsonSchema({"type": "integer"})]).shape
    assert (admits(declared, 1), admits(declared, "1")) == (True, False)


class Tree(typing.TypedDict, total=False):
    size: typing.Required[Annotated[int, Field(ge=1)]]
    below: typing.Optional[typing.List["Tree"]]  # noqa: UP006, UP045
    first: typing.Required[Annotated["Tree | None", Field(description="the eldest")]]


def test_a_standard_typed_dict_is_found_inside_every_kind_of_wrapper():
    schema = Schema(Annotated[list[Tree] | None, Field(description="trees")])
    leaf = {"size": 1, "first": None}
    value = [{"size": 2, "below": [leaf], "first": leaf}]
    assert schema.validate(json.dumps(value)) == value
    assert admits(schema.shape, value)
    assert not admits(schema.shape, [{"size": 2, "below": [leaf | {"size": 0}], "first": None}])


def test_a_constant_is_checked_against_the_reference_nearest_to_it():
    inner = {
        "$id": "inner",
        "$defs": {"item": {"type": "string"}},
        "properties": {"a": {"items": {"$ref": "#/$defs/item"}, "enum": [[1], ["x"]]}},
    }
    root = {"$id": "urn:root", "$defs": {"item": {"type": "integer"}}, "items": inner}
    shape = Schema(root).shape
    assert (admits(shape, [{"a": ["x"]}]), admits(shape, [{"a": [1]}])) == (True, False)
