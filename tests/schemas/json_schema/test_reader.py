import json

import pytest

from structgen.errors import SchemaError
from structgen.schemas.json_schema import read_json_schema, validator
from structgen.schemas.shape import ANY, NULL, Object, Reference, String, Union
from structgen.schemas.spelling import admits

DRAFT4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
DRAFT7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
AB = {"properties": {"a": WHOLE, "b": WHOLE}}
SHORT_TEXT = {"definitions": {"t": TEXT}, "$ref": "#/definitions/t", "maxLength": 1}


def when(tag):
    return {"if": {"properties": {"tag": {"const": tag}}}, "then": {"required": [f"k{tag}"]}}


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({**DRAFT4, "minimum": 1, "exclusiveMinimum": True}, [1.5], [1]),
        ({"minimum": 1, "exclusiveMinimum": True}, [1.5], [1]),
        ({**DRAFT4, "enum": ["a", "bb"], "maxLength": 1}, ["a"], ["bb"]),
        ({**DRAFT7, **SHORT_TEXT}, ["long"], [1]),
        (SHORT_TEXT, ["a"], ["long"]),
        ({"items": [WHOLE], "additionalItems": TEXT}, [[], [1, "a"]], [[1, 1]]),
        ({"prefixItems": [WHOLE], "items": False}, [[1]], [[1, 1], ["a"]]),
        ({"$defs": {"t": {"$anchor": "t", **TEXT}}, "items": {"$ref": "#t"}}, [["a"]], [[1]]),
        ({"$defs": {"t": {"$id": "t.json", **TEXT}}, "$ref": "t.json"}, ["a"], [1]),
        ({**TEXT, "not": {"enum": ["a", '"']}}, ["b"], ["a", '"']),
        ({**WHOLE, "not": {"const": 2}}, [1, 3], [2]),
        ({**WHOLE, "allOf": [{"multipleOf": 4}, {"multipleOf": 6}]}, [12], [4, 6]),
        ({**WHOLE, "oneOf": [{"minimum": 2}, {"maximum": 4}]}, [1, 5], [2, 4]),
        ({"oneOf": [{"items": TEXT}, {"items": WHOLE}]}, [["a"], [1, 2]], [[], [1, "a"]]),
        (
            {**AB, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
            [{"a": 1}],
            [{"a": 1, "b": 1}],
        ),
        ({**AB, "dependencies": {"a": ["b"]}}, [{}, {"a": 1, "b": 1}], [{"a": 1}]),
        ({**AB, "required": ["c"]}, [{"c": None}], [{}, {"c": 1, "d": 1}]),
        ({**AB, "additionalProperties": TEXT}, [{"a": 1, "z": "z"}], [{"a": "z"}, {"z": 1}]),
        ({"allOf": [AB], "unevaluatedProperties": False}, [{"a": 1}], [{"z": 1}]),
        ({"propertyNames": {"enum": ["x"]}}, [{"x": 1}], [{"y": 1}]),
        ({"patternProperties": {"^a": WHOLE, "z$": {"minimum": 5}}}, [{"az": 5}], [{"az": 4}]),
        ({**TEXT, "format": "date"}, ["2024-02-29"], ["2023-02-29"]),
        ({**TEXT, "format": "shoe-size", "colour": "red"}, ["any"], [1]),
        (
            {"type": "object", "allOf": [when(tag) for tag in range(12)], "required": ["tag"]},
            [{"tag": 3, "k3": 0}, {"tag": 99}],
            [{"tag": 3}],
        ),
    ],
)
def test_keywords_keep_their_meaning(schema, valid, invalid):
    shape = read_json_schema(schema)
    assert [value for value in valid + invalid if admits(shape, value)] == valid


def test_plain_schemas_come_out_plain():
    assert read_json_schema(True) is read_json_schema({}) is ANY
    name = {"anyOf": [{**TEXT, "x-quote": True}, {"type": "null"}], "description": "As written"}
    root = read_json_schema({"title": "T", "properties": {"name": name, "next": {"$ref": "#"}}})
    assert isinstance(root, Object)
    assert (root.title, root.entries) == ("T", ())
    first, second = root.properties
    assert isinstance(first.shape, Union)
    text, null = first.shape.members
    assert (type(text), text.quote, null, first.description) == (String, True, NULL, "As written")
    assert isinstance(second.shape, Reference)
    assert second.shape.target is root


def test_options_with_tags_are_not_multiplied():
    options = [{"properties": {"tag": {"const": n}}, "required": ["tag"]} for n in range(300)]
    assert len(read_json_schema({"oneOf": options}).members) == 300


def nest(levels):
    return json.loads('{"items": ' * levels + "{}" + "}" * levels)


def chain(levels, make):
    definitions = {f"d{n}": make({"$ref": f"#/$defs/d{n + 1}"}) for n in range(levels)}
    return {"$defs": {**definitions, f"d{levels}": TEXT}, "$ref": "#/$defs/d0"}


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (
            {"properties": {"a": {"$ref": "other.json"}}},
            r"'\$ref' at #/properties/a .* never opened",
        ),
        ({"$ref": "#/$defs/none"}, "does not exist"),
        ({"allOf": [{"$ref": "#"}]}, "leads back to itself"),
        ({"properties": {"a": {"$ref": "#"}}, "required": ["a"]}, "without end"),
        ({"properties": {"a": {"minLength": "3"}}}, "malformed at #/properties/a/minLength"),
        ({"odd": {"type": 5}, "$ref": "#/odd"}, "malformed at #/odd/type"),
        (
            {"properties": {"a": {"type": "str"}}},
            'at #/properties/a/type: "str" is not a type. Use string, number, integer, boolean, '
            "object, array or null",
        ),
        ({"type": ["string", None]}, "at #/type/1: null is not a type. Use string"),
        (
            {"$schema": "http://json-schema.org/draft-07/schema#", "items": {"type": "int"}},
            'at #/items/type: "int" is not a type',
        ),
        ({"type": ["null", "null"]}, "at #/type: .* Correct that keyword"),
        ({"properties": {"type": "string"}}, "at #/properties/type: .* Correct that keyword"),
        ({"pattern": "("}, "'pattern' at #"),
        ({"items": {"pattern": r"(.+)\1"}}, "'pattern' at #/items cannot be guaranteed"),
        ({"items": {**WHOLE, "not": {"multipleOf": 2}}}, "'multipleOf' at #/items/not cannot"),
        ({"contains": WHOLE}, "'contains' at # cannot"),
        ({**WHOLE, "x-quote": True}, "not on a string"),
        ({"properties": {"a": {"minimum": 2, "maximum": 1}}, "required": ["a"]}, "/a admits no"),
        ({"items": {"type": "boolean"}, "uniqueItems": True, "minItems": 3}, "admits no value"),
        (False, "admits no value"),
        ({"const": {1, 2}}, "not JSON"),
        (nest(100), "too deeply"),
        (nest(500), "too deeply"),
        (chain(300, lambda ref: {"items": ref}), "too deeply"),
        (chain(30, lambda ref: {"allOf": [ref, ref]}), "expands to more than"),
        (chain(30, lambda ref: {"prefixItems": [ref, ref], "minItems": 2}), "smallest value"),
        ({"dependentRequired": {f"a{n}": [f"b{n}"] for n in range(30)}}, "more than 256 cases"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_place_and_the_keyword(schema, message):
    with pytest.raises(SchemaError, match=message) as caught:
        read_json_schema(schema)
    assert "\n" not in str(caught.value)


def test_the_validator_gives_pointers():
    problems = validator({"properties": {"a/b": {"items": {"format": "date"}}}})
    assert problems({"a/b": ["2024-02-29"]}) == []
    assert [at for at, _ in problems({"a/b": ["2024-02-29", "2023-02-29"]})] == ["/a~1b/1"]
