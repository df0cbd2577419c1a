"""For generated schemas: every output is valid, and every valid value can be said."""

import json

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from structgen import Extractor
from structgen.schemas.schema import Schema
from structgen.schemas.spelling import admits
from structgen.testing import scripted
from tests.support.generated_schemas import schemas
from tests.support.generated_types import types
from tests.support.hostile import check_outputs, judge

QUICK = settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)
SOURCES = pytest.mark.parametrize("sources", [types(), schemas()], ids=["types", "json_schemas"])


@SOURCES
@QUICK
@given(data=st.data(), seed=st.integers(0, 2**32))
def test_a_hostile_model_gives_valid_values_within_budget(sources, data, seed):
    assert len(check_outputs(data.draw(sources).type, 5, seed)) == 5


@SOURCES
@QUICK
@given(data=st.data())
def test_a_valid_value_can_be_said(sources, data):
    typed = data.draw(sources)
    text = json.dumps(data.draw(typed.values))
    judge(typed.type)(text)
    schema = Schema(typed.type)

    result = Extractor(schema, model=scripted([text])).run(text)

    assert result.status == "ok", result
    assert schema.to_json(result.value) == schema.to_json(schema.validate(text))


@QUICK
@given(data=st.data())
def test_the_plain_data_of_a_value_validates_again(data):
    typed = data.draw(types())
    schema = Schema(typed.type)
    value = schema.validate(json.dumps(data.draw(typed.values)))

    assert schema.validate(json.dumps(schema.to_json(value))) == value


def _with_one_null(value):
    """Each way to put null in the place of one member of an object."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from (value | {key: each} for each in (None, *_with_one_null(member)))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ([*value[:at], each, *value[at + 1 :]] for each in _with_one_null(item))


@SOURCES
@QUICK
@given(data=st.data())
def test_each_gap_that_the_grammar_allows_is_valid(sources, data):
    typed = data.draw(sources)
    whole = Schema(typed.type)
    schema, text = whole.with_gaps, json.dumps(value := data.draw(typed.values))

    assert schema.validate(text) == whole.validate(text)
    for gapped in (None, *_with_one_null(value)):
        if admits(schema.shape, gapped):
            assert admits(schema.shape, schema.to_json(schema.validate(json.dumps(gapped))))
