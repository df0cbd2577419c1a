import json
import warnings
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, field_validator

import structgen
from structgen import Extractor
from structgen.schemas import Hero, Invoice
from structgen.testing import noise, scripted
from tests.support.slots import slot_engine


def begins(part, whole):
    if isinstance(part, str):
        return isinstance(whole, str) and whole.startswith(part)
    if isinstance(part, dict):
        return isinstance(whole, dict) and begins(
            [list(item) for item in part.items()], [list(item) for item in whole.items()]
        )
    if isinstance(part, list) and part:
        last = len(part) - 1
        return len(whole) > last and part[:last] == whole[:last] and begins(part[last], whole[last])
    return isinstance(whole, list) if part == [] else part == whole


def test_the_value_grows_to_the_final_one():
    value = {"names": ["Zoë 🙏 and the others", "Bo"], "counts": [1234, 56]}
    engine = scripted([json.dumps(value)])
    steps = list(Extractor(dict[str, list[str] | list[int]], model=engine).stream("text"))
    assert len(steps) > 5
    assert steps[-1] == value
    assert all(a != b and begins(a, b) for a, b in pairwise(steps))


@settings(max_examples=24, deadline=None, derandomize=True)
@given(
    st.sampled_from([Hero, Invoice, set[int], dict[str, list[bool]]]),
    st.integers(0, 1000),
    st.integers(130, 260),
)
def test_no_closing_takes_back_what_was_shown(schema, seed, budget):
    extractor = Extractor(schema, model=noise(seed), max_tokens=budget)
    with warnings.catch_warnings(action="ignore", category=structgen.TruncatedWarning):
        steps = list(extractor.stream("text"))
    assert steps[-1] == json.loads(extractor.run("text").text)
    assert all(begins(a, b) for a, b in pairwise(steps))


class Even(BaseModel):
    note: str
    number: int

    @field_validator("number")
    @classmethod
    def is_even(cls, number):
        assert number % 2 == 0
        return number


def test_an_attempt_that_a_validator_refuses_is_never_shown():
    wrong, right = '{"note": "wrong", "number": 1}', '{"note": "right", "number": 2}'
    steps = list(Extractor(Even, model=scripted([wrong, right])).stream("text"))
    assert steps == [json.loads(right)]
    with pytest.raises(structgen.ExtractionError, match="number"):
        list(Extractor(Even, model=scripted([wrong])).stream("text"))


def test_leaving_early_frees_the_sequence():
    engine = slot_engine(batch_size=1)
    long_text = {"type": "array", "items": {"type": "integer"}, "minItems": 2000}
    steps = Extractor(long_text, model=engine, max_tokens=15_000).stream("text")
    next(steps)
    steps.close()
    engine.generate("next", max_new_tokens=1)
    assert len(engine.backend.passes) < 2000
