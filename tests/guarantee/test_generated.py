"""For generated schemas: every output is valid, and every valid value can be said."""

import json

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from structgen import Extractor
from structgen.schemas.schema import Schema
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
