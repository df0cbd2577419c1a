"""The whole route on a tiny random transformer: generated schemas, prompts and seeds."""

import functools
import json

import jsonschema
from hypothesis import given, settings
from hypothesis import strategies as st

import structgen
from tests.support.models import tiny_engine

scalars = st.one_of(
    st.sampled_from([{"type": kind} for kind in ("string", "integer", "number", "boolean")]),
    st.builds(lambda n: {"type": "integer", "minimum": n, "maximum": n + 9}, st.integers(-99, 99)),
    st.builds(lambda n: {"type": ["string", "null"], "maxLength": n}, st.integers(0, 6)),
    st.builds(
        lambda values: {"enum": values}, st.lists(st.text(max_size=3), min_size=1, max_size=1)
    ),
)
schemas = st.recursive(
    scalars,
    lambda inner: st.one_of(
        st.builds(
            lambda s, n: {"type": "array", "items": s, "minItems": n}, inner, st.integers(0, 2)
        ),
        st.builds(lambda members: {"anyOf": members}, st.lists(inner, min_size=2, max_size=3)),
        st.dictionaries(st.text(max_size=3), inner, min_size=1, max_size=3).map(
            lambda members: {"type": "object", "properties": members, "required": list(members)}
        ),
    ),
    max_leaves=5,
)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(schemas, st.lists(st.text(max_size=20), min_size=1, max_size=3), st.integers(0, 99))
def test_every_output_parses_and_validates(schema, texts, seed):
    shared = engine()
    budget = shared.minimum_tokens(structgen.Extractor(schema).filters) + seed % 40
    sampling = structgen.Sampling(temperature=seed % 3, seed=seed)
    extractor = structgen.Extractor(schema, model=shared, sampling=sampling, max_tokens=budget)
    for result in extractor.map(texts):
        assert result.status != "failed", result.error
        jsonschema.validate(json.loads(result.text), schema)
        assert result.usage.output_tokens <= budget


engine = functools.cache(tiny_engine)
