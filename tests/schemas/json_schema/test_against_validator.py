"""Generated schemas, with the `jsonschema` library as the oracle."""

import random

import jsonschema
import pytest

from structgen.errors import SchemaError
from structgen.schemas.json_schema import read_json_schema
from structgen.schemas.spelling import admits

SCALARS = [None, True, False, 0, 1, 2, 3, -1, 1.5, "", "a", "b", "ab", "2020-01-01"]
VALUES = [
    *SCALARS,
    [],
    {},
    *([value] for value in SCALARS),
    *([first, second] for first in (1, "a", None) for second in (1, 2, "a", True)),
    *({key: value} for key in ("a", "b", "c") for value in [*SCALARS, {}, [1]]),
    *({"a": first, key: second} for key in "bc" for first in (1, "a") for second in (2, "b", None)),
]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object", "object"]
DRAFTS = [
    jsonschema.Draft7Validator,
    jsonschema.Draft201909Validator,
    jsonschema.Draft202012Validator,
]


def generate(rng, depth):
    def inner():
        return generate(rng, depth - 1) if rng.random() < 0.9 else rng.random() < 0.5

    def several():
        return [inner() for _ in range(rng.randint(1, 3))]

    counts = ("Length", "Items", "Properties")
    bounds = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
    plain = [
        lambda: {"type": rng.choice(TYPES)},
        lambda: {"type": rng.choice(TYPES)},
        lambda: {"type": rng.sample(TYPES[:-1], 3)},
        lambda: {"enum": rng.sample(SCALARS, 3) + rng.sample(VALUES, rng.randint(0, 1))},
        lambda: {"const": rng.choice(SCALARS)},
        lambda: {rng.choice(("min", "max")) + rng.choice(counts): rng.randint(0, 2)},
        lambda: {rng.choice(bounds): rng.randint(0, 2)},
        lambda: {"required": rng.sample("abc", rng.randint(1, 2))},
        lambda: rng.choice([{"multipleOf": 2}, {"uniqueItems": True}, {"format": "date"}]),
        lambda: {"pattern": rng.choice(["^a", "b$"])},
        lambda: {rng.choice(["dependencies", "dependentRequired"]): {"a": ["b"]}},
    ]
    single = "items contains additionalProperties propertyNames not not unevaluatedProperties"
    nested = [
        lambda: {rng.choice(["allOf", "anyOf", "oneOf", "oneOf", "prefixItems"]): several()},
        lambda: {rng.choice([*single.split(), "unevaluatedItems"]): inner()},
        lambda: {"properties": {key: inner() for key in rng.sample("abc", 2)}},
        lambda: {"patternProperties": {rng.choice(["^a", "[bc]"]): inner()}},
        lambda: {"if": inner(), "then": inner(), "else": inner()},
        lambda: {rng.choice(["dependencies", "dependentSchemas"]): {"a": inner()}},
    ]
    schema = {}
    for _ in range(rng.randint(1, 3)):
        schema |= rng.choice(nested if depth and rng.random() < 0.6 else plain)()
    return schema


def check(seed):
    """How many values the shape admits, after checking that each of them is valid."""
    rng = random.Random(seed)
    draft = rng.choice(DRAFTS)
    schema = {"$schema": draft.META_SCHEMA["$id"], **generate(rng, 2)}
    try:
        shape = read_json_schema(schema)
    except SchemaError:
        return 0
    oracle = draft(schema, format_checker=draft.FORMAT_CHECKER)
    admitted = [value for value in VALUES if admits(shape, value)]
    assert [value for value in admitted if not oracle.is_valid(value)] == [], schema
    return len(admitted)


@pytest.mark.parametrize("start", [0, 200, 400])
def test_a_shape_is_never_wider_than_its_schema(start):
    admitted = [check(seed) for seed in range(start, start + 200)]
    assert sum(map(bool, admitted)) > 120
