import json
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import Field

from structgen.filters import SchemaFilter
from tests.support.sequences import can_say, say, start
from tests.support.vocabularies import VOCABULARIES

SET = {"type": "array", "uniqueItems": True}
MAP = {"type": "object", "additionalProperties": {"type": "integer"}}


def tagged(tag, items, *, tag_first):
    properties = {"kind": {"const": tag}, "items": items}
    order = sorted(properties, reverse=tag_first)
    return {
        "type": "object",
        "properties": {key: properties[key] for key in order},
        "required": order,
    }


@pytest.mark.parametrize("vocabulary", VOCABULARIES.values())
@pytest.mark.parametrize(
    ("schema", "said", "kept"),
    [
        (SET, '["a", "b", "a", "c"]', '["a", "b", "c"]'),
        (SET, "[0, 1, 0, 1]", "[0, 1]"),
        (SET, "[1, 1.0, true]", "[1, true]"),
        (SET, '[{"a": 1, "b": 2}, {"b": 2, "a": 1}]', '[{"a": 1, "b": 2}]'),
        (SET | {"maxItems": 4}, '["a", "b", "a", "c", "d"]', '["a", "b", "c", "d"]'),
        (SET | {"items": SET}, '[["a"], ["a", "a"], ["c"]]', '[["a"], ["c"]]'),
        (MAP, '{"a": 1, "b": 2, "a": 1, "c": 3}', '{"a": 1, "b": 2, "c": 3}'),
        ({"anyOf": [SET, {"type": "array"}]}, "[1, 1]", "[1, 1]"),
    ],
)
def test_repeats_are_dropped(schema, said, kept, vocabulary):
    output = say(schema, said, vocabulary=vocabulary())
    assert (output.text.decode(), output.truncated) == (kept, False)


def test_a_dropped_item_does_not_count_towards_the_minimum():
    output = say(SET | {"minItems": 3, "items": {"type": "integer"}}, "[5, 2, 5]")
    assert len(set(json.loads(output.text))) == 3
    assert output.text.startswith(b"[5, 2, ")
    assert output.truncated


def test_a_key_with_a_second_value_is_marked():
    output = say(MAP, '{"a": 1, "b": 2, "a": 3}')
    assert (output.text, output.cut, output.truncated) == (b'{"a": 1, "b": 2}', ("/a",), True)


def test_many_repeats_in_a_row_are_a_loop():
    output = say(SET, '["a", "b"' + ', "b"' * 20 + "]")
    assert (output.text, output.truncated) == (b'["a", "b"]', True)


def test_only_the_unique_member_of_a_union_drops():
    schema = {"anyOf": [tagged("set", SET, tag_first=True), tagged("list", {}, tag_first=True)]}
    assert say(schema, '{"kind": "set", "items": [1, 1]}').text.endswith(b"[1]}")
    assert can_say(schema, '{"kind": "list", "items": [1, 1]}')


def test_a_repeat_rules_out_the_unique_member_of_a_union():
    schema = {"anyOf": [tagged("set", SET, tag_first=False), tagged("list", {}, tag_first=False)]}
    assert can_say(schema, '{"items": [1, 2], "kind": "set"}')
    assert can_say(schema, '{"items": [1, 1], "kind": "list"}')
    assert not can_say(schema, '{"items": [1, 1], "kind": "set"}')


@pytest.mark.parametrize("wrap", ["{}", "[0, {}]"])
def test_exactly_the_multiples_can_be_said(wrap):
    number = {"type": "integer", "multipleOf": 7, "minimum": -20, "maximum": 130}
    schema = number if wrap == "{}" else {"type": "array", "items": number}
    schema = SchemaFilter(schema)
    said = [n for n in range(-30, 150) if can_say(schema, wrap.format(n))]
    assert said == list(range(-14, 131, 7))


@pytest.mark.parametrize(
    ("schema", "wrap"),
    [
        (list[Annotated[Decimal, Field(multiple_of=7)]], '["0", "{}"]'),
        (dict[Annotated[int, Field(multiple_of=7)], list[int]], '{{"{}": [1]}}'),
    ],
)
def test_quoted_numbers_and_keys_keep_to_their_multiples(schema, wrap):
    schema = SchemaFilter(schema)
    assert [n for n in range(1, 30) if can_say(schema, wrap.format(n))] == [7, 14, 21, 28]


def test_a_plain_schema_is_never_scanned():
    assert start({"type": "array", "items": {"type": "integer"}}, "[1, 2")._scan.size == 0
