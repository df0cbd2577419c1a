import pytest

from structgen import Extractor, SchemaError
from structgen.filters import SchemaFilter
from structgen.testing import scripted

FIELDS = {"name": {"type": "string"}}
PERSON = {"type": "object", "properties": FIELDS}


def extractor(schema):
    return Extractor(schema, model=scripted(['{"name": "Ada"}']))


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"name": "string"}, '\'name\' is no keyword.*"properties": {"name"'),
        ({"title": "string", "age": {"type": "integer"}}, "'age' is no keyword"),
        ({"type": "object", "propertes": FIELDS}, "'propertes' at #.*Did you mean 'properties'"),
        (
            {"type": "object", "Properties": FIELDS, "additionalProperties": False},
            "Did you mean 'properties'",
        ),
        ({"name": "p", "strict": True, "schema": PERSON}, "wrapped.*under 'schema'"),
        ({"type": "json_schema", "json_schema": {"schema": PERSON}}, "'json_schema.schema'"),
        ({"type": "function", "function": {"parameters": PERSON}}, "'function.parameters'"),
        ({"name": "p", "input_schema": PERSON}, "under 'input_schema'"),
    ],
)
def test_a_schema_whose_fields_do_not_count_is_refused(schema, message):
    with pytest.raises(SchemaError, match=message):
        extractor(schema)


def test_a_filter_still_takes_any_legal_schema():
    assert SchemaFilter({"name": "string"}).spell([1]) == "[1]"


@pytest.mark.parametrize(
    ("schema", "warning"),
    [
        ({"type": "object"}, "names no fields"),
        (PERSON | {"requried": ["name"]}, "'requried' at # "),
        (
            {"properties": {"name": {"type": "string", "maxLenght": 9}}},
            "'maxLenght' at #/properties/name ",
        ),
    ],
)
def test_a_lesser_slip_is_a_warning(schema, warning, caplog):
    assert extractor(schema)("Ada") == {"name": "Ada"}
    (message,) = caplog.messages
    assert warning in message


@pytest.mark.parametrize(
    "schema",
    [
        PERSON | {"version": 2, "x-requried": True, "example": {"propertes": 1}},
        {"properties": FIELDS | {"propertes": {"nullable": True}, "schema": PERSON}},
        {"$ref": "#/$defs/person", "$defs": {"person": PERSON}},
        {"type": "object", "additionalProperties": {"type": "string"}},
    ],
)
def test_a_sound_schema_gets_no_message(schema, caplog):
    assert extractor(schema)("Ada") == {"name": "Ada"}
    assert not caplog.messages
