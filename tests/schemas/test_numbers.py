import json
import math
from decimal import Decimal
from itertools import islice, product
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from pydantic import Field, TypeAdapter, ValidationError

from structgen.errors import SchemaError
from structgen.schemas.numbers import needs_check, number_completions, number_pattern, spell_number
from structgen.schemas.regex.search import completions, matches
from structgen.schemas.shape import Number
from tests.support.walks import walk

quick = settings(derandomize=True, deadline=None, max_examples=100)
doubles = st.floats(allow_nan=False, allow_infinity=False)
decimals = st.builds(lambda n, e: Decimal(n).scaleb(e), st.integers(-999, 999), st.integers(-3, 1))


@st.composite
def shapes(draw, kind, bounds, steps, **more):
    low, high = sorted(Decimal(str(draw(bounds))) for _ in range(2))
    step = draw(st.sampled_from([None] * len(steps) + steps))
    return Number(
        kind,
        draw(st.sampled_from([low, None])),
        draw(st.sampled_from([high, None])),
        draw(st.booleans()),
        draw(st.booleans()),
        step and Decimal(step),
        **{name: draw(values) for name, values in more.items()},
    )


integer_shapes = shapes(
    "integer", st.integers(-1200, 1200) | st.integers(), ["1", "2", "7", "25", "40", "100", "997"]
)
float_shapes = shapes("float", doubles | decimals.map(float), ["0.1", "0.01", "0.25", "3"])
decimal_shapes = shapes(
    "decimal",
    decimals,
    ["0.01", "0.05", "1", "3"],
    max_digits=st.none() | st.integers(1, 6),
    decimal_places=st.none() | st.integers(0, 4),
    quoted=st.booleans(),
)
any_shape = integer_shapes | float_shapes | decimal_shapes


def oracle(shape):
    """Whether Pydantic and, unless it is a Decimal, jsonschema accept a text."""
    python = {"integer": int, "float": float, "decimal": Decimal}[shape.kind]
    stated = [
        (
            ("gt", "exclusiveMinimum") if shape.exclusive_minimum else ("ge", "minimum"),
            shape.minimum,
        ),
        (
            ("lt", "exclusiveMaximum") if shape.exclusive_maximum else ("le", "maximum"),
            shape.maximum,
        ),
        (("multiple_of", "multipleOf"), shape.multiple_of),
    ]
    stated = [(names, python(value)) for names, value in stated if value is not None]
    field = Field(
        **{names[0]: value for names, value in stated},
        max_digits=shape.max_digits,
        decimal_places=shape.decimal_places,
    )
    adapter = TypeAdapter(Annotated[python, field])
    validator = Draft202012Validator({names[1]: value for names, value in stated})

    def accepts(text):
        try:
            value = adapter.validate_json(f'"{text}"' if shape.quoted else text)
        except ValidationError:
            return False
        if python is Decimal:
            return True
        return (python is int or math.isfinite(value)) and validator.is_valid(json.loads(text))

    return accepts


@quick
@given(any_shape, st.randoms(use_true_random=True))
def test_whatever_is_written_is_valid(shape, random):
    accepts, pattern = oracle(shape), number_pattern(shape)
    for _ in range(8):
        text = walk(pattern, random)
        if text is None:
            assert not list(number_completions(shape))
            return
        assert needs_check(shape) or accepts(text), text
        prefix = text[: random.randint(0, len(text))]
        endings = list(islice(number_completions(shape, prefix), 5))
        assert endings or needs_check(shape)
        assert endings == sorted(endings, key=len)
        assert len({Decimal(prefix + ending) for ending in endings}) == len(endings)
        for ending in endings:
            assert accepts(prefix + ending), prefix + ending
            assert matches(pattern, prefix + ending)


@quick
@given(st.data(), any_shape)
def test_every_valid_value_can_be_written(data, shape):
    accepts = oracle(shape)
    bounds = [bound for bound in (shape.minimum, shape.maximum) if bound is not None]
    values = [*bounds, *data.draw(st.lists(decimals, min_size=10, max_size=10))]
    if shape.kind == "integer":
        values = [int(value) + offset for value in values for offset in (-1, 0, 1)]
    elif shape.kind == "float":
        values = [float(value) for value in values]
        if shape.multiple_of is None:
            values += [math.nextafter(v, to) for v in values for to in (-1e308, 1e308)]
            values.append(data.draw(doubles))
        else:
            values = [value for value in values if 1e-4 < abs(value) < 1e9]
    for value in values:
        plain = f"{value:f}" if isinstance(value, Decimal) else repr(value)
        if shape.kind == "float" and shape.multiple_of and Decimal(plain) % shape.multiple_of:
            continue  # a multiple only by a validator's rounding
        if accepts(plain):
            text = spell_number(shape, value)
            assert text is not None, value
            assert type(value)(text) == value
            assert next(number_completions(shape, text)) == ""
            for end in range(0, len(text), 3):
                assert next(number_completions(shape, text[:end]), None) is not None


@pytest.mark.parametrize(("low", "high"), [("-0.5", "0.25"), ("0.105", "10.1"), ("-11", "-0.9")])
def test_short_texts_match_exactly_when_in_range(low, high):
    pattern = number_pattern(Number("decimal", Decimal(low), Decimal(high), quoted=True))
    fractions = ["", *("." + "".join(d) for n in (1, 2, 3) for d in product("01259", repeat=n))]
    for parts in product(("", "-"), ("0", "1", "9", "10", "11", "12"), fractions):
        value = Decimal("".join(parts))
        expected = Decimal(low) <= value <= Decimal(high) and not (value == 0 and parts[0])
        assert matches(pattern, "".join(parts)) == expected, parts


@pytest.mark.parametrize("text", ["-0", "01", "1.", ".5", "1e309", "1e-400", "1" * 40, "+1", "NaN"])
def test_odd_and_endless_numbers_are_refused(text):
    assert not matches(number_pattern(Number()), text)
    assert not matches(number_pattern(Number("integer")), text)


def test_large_and_small_values_have_a_spelling():
    positive = Number(minimum=Decimal(0), exclusive_minimum=True)
    assert all(matches(number_pattern(positive), text) for text in ("6.02e23", "1e-30", "1e+16"))
    assert spell_number(Number("integer"), 2**128) == str(2**128)
    assert spell_number(Number("integer"), 5.0) == "5"
    assert spell_number(Number("decimal", quoted=True), "12.50") == "12.50"
    assert spell_number(Number("integer"), True) is None
    assert next(number_completions(Number("integer", Decimal(10**60)))) == str(10**60)


def test_multiples_are_found_by_arithmetic():
    days = Number("integer", multiple_of=Decimal(86400))
    assert next(number_completions(days, "123456")) == "9600"
    assert not list(
        number_completions(Number("integer", None, Decimal(999), False, False, Decimal(997)), "98")
    )


def test_round_multiples_need_no_check():
    shape = Number("integer", Decimal(-50), Decimal(180), multiple_of=Decimal(25))
    assert not needs_check(shape)
    assert sorted(map(int, completions(number_pattern(shape)))) == list(range(-50, 180, 25))


def test_an_unwritable_bound_is_refused():
    with pytest.raises(SchemaError, match="400 digits"):
        number_pattern(Number("integer", Decimal("1e999999")))
