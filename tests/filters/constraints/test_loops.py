import json

import pytest

from structgen.filters import SchemaFilter
from tests.support.sequences import say, start
from tests.support.vocabularies import byte_level

TEXT = {"type": "string"}
LIST = {"type": "array"}
LINE = {"item": "Blue widget", "quantity": 1, "currency": "EUR"}


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


@pytest.mark.parametrize(
    ("schema", "said", "kept"),
    [
        (LIST, ["speed"] + ["flight"] * 50, ["speed", "flight"]),
        (LIST, ["flight", "speed", "x-ray vision"] * 20, ["flight", "speed", "x-ray vision"]),
        (LIST, [LINE | {"item": "Nut"}] + [LINE] * 20, [LINE | {"item": "Nut"}, LINE]),
        (LIST, [7] + [0] * 200, [7, 0]),
        (LIST, [[1, 2]] * 100, [[1, 2]]),
        (LIST, [""] * 100, [""]),
        (LIST | {"minItems": 20, "items": TEXT}, ["flight"] * 80, ["flight"] * 20),
        (TEXT, "He is" + " very fast and" * 40, "He is very fast and"),
        (TEXT, "Wow" + "!" * 300, "Wow!"),
        (TEXT, "x" + "日本" * 100, "x日本"),
        (TEXT, "x" + "\n" * 100, "x\n"),
        (TEXT | {"minLength": 150}, "a" * 400, "a" * 150),
    ],
)
def test_a_loop_is_cut_back_to_its_first_turn(schema, said, kept):
    output = say(schema, dumps(said), source="Blue widget, in EUR. He has flight and speed.")
    assert json.loads(output.text) == kept
    assert output.truncated
    assert output.cut


@pytest.mark.parametrize(
    ("schema", "value", "source"),
    [
        (LIST, [0] * 12, ""),
        (LIST, [None] * 24, ""),
        (LIST, [False] * 24, ""),
        (LIST, [[0] * 5] * 5, ""),
        (LIST, [[0] * 10] * 10, ""),
        (LIST, [{"x": 0, "y": 0}] * 12, ""),
        (LIST | {"items": {"enum": ["positive", "negative"]}}, ["positive"] * 24, ""),
        (LIST, [LINE] * 10, "All in EUR.\n" + "1 x WIDGET, blue\n" * 10),
        (LIST, [2.5] * 100, "2.50; " * 100),
        (LIST, [1.5] * 60, "".join(f"day {day}: 1,50\n" for day in range(60))),
        (LIST, [True] * 60, "".join(f"test {test}: yes\n" for test in range(60))),
        (LIST, ["2024-01-05"] * 10, "Order 05. " + "Sold on 5 Jan 2024.\n" * 10),
        (LIST, [None] * 60, "| - " * 60),
        (LIST, [10**30, 2**128, "0" * 64], ""),
        (LIST, [10**38], f"{10**38:,} atoms"),
        (LIST, ["東京タワー"] * 20, "東京タワーと" * 20),
        (LIST, [f"item {index}" for index in range(100)], ""),
        (LIST | {"minItems": 100}, ["flight"] * 100, ""),
        (TEXT, "ha " * 4, ""),
        (TEXT, "ha " * 60, "She went: " + "Ha ha\n" * 30),
        (TEXT, "0" * 64, ""),
        (TEXT | {"minLength": 300}, "a" * 300, ""),
        (TEXT | {"pattern": "^(ab){100}$"}, "ab" * 100, ""),
    ],
)
def test_honest_repeats_are_no_loop(schema, value, source):
    output = say(schema, dumps(value), source=source)
    assert (json.loads(output.text), output.truncated) == (value, False)


def test_repeating_more_often_than_the_source_is_a_loop():
    assert say(LIST, dumps([LINE] * 30), source="1 x blue widget\n" * 10).truncated


def test_repeating_more_often_than_any_word_of_the_source_is_a_loop():
    assert say(LIST, dumps([True] * 200), source="passed: yes\n" * 60).truncated


@pytest.mark.parametrize("number", ["4" + "0" * 38, "-" + "123" * 13, f'"{"9" * 39}"'])
def test_a_number_that_runs_on_to_its_last_digit_is_cut(number):
    output = say(LIST, f"[1, {number}, 2]", source="It holds 4000 litres.")
    assert (output.cut, output.truncated) == (("/1",), True)
    assert json.loads(output.text)[2] == 2


def test_a_filters_document_counts_as_source():
    assert not say(SchemaFilter(LIST, document="flight, " * 30), dumps(["flight"] * 30)).truncated


@pytest.mark.parametrize(("item", "most"), [(LINE, 5), ("super strength", 6)])
def test_few_turns_are_wasted(item, most):
    constraint = start(LIST)
    for token in byte_level().encode(dumps([item] * most).encode()):
        constraint.advance(token)
    assert constraint.looping


def test_recursion_is_stopped_where_it_can_still_be_closed():
    assert not say({}, "[" * 100 + "]" * 100).truncated
    assert say({}, "[" * 300).text.count(b"[") in range(98, 101)
    assert not say({}, dumps([f"[{index}" for index in range(150)])).truncated
