"""Models that want anything but a valid value, and the check that they give one all the same."""

import json
import random
import warnings

import jsonschema
import numpy as np
from pydantic import TypeAdapter

from structgen.engines.request import Request
from structgen.filters import PrefixFilter, SchemaFilter
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Object
from structgen.testing.pretend import pretend
from tests.support.vocabularies import VOCABULARIES

TEMPERS = ("noise", "favourite", "eos_always", "eos_never", "never_closes")
SPARE_TOKENS = (0, 0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 120)


def hostile_logits(temper, vocabulary, seed):
    """Rows of logits, to be used in turn."""
    rng = np.random.default_rng(seed)
    table = 2 * rng.standard_normal((1 if temper == "favourite" else 61, vocabulary.size))
    pieces = vocabulary.token_bytes
    if temper == "favourite":
        troublesome = [
            i for i, piece in enumerate(pieces) if piece and piece[:1] in b'019[{\\ ,.-"'
        ]
        table[:, rng.choice(troublesome) if seed % 2 else rng.integers(len(pieces))] += 50
    elif temper == "never_closes":
        table[:, [i for i, piece in enumerate(pieces) if set(piece) & set(b'"]}')]] -= 6
    if temper != "noise":
        table[:, list(vocabulary.eos)] += 100 if temper == "eos_always" else -100
    return table


def judge(source):
    """A function that raises for an invalid text. It owes nothing to structgen."""
    if not isinstance(source, dict | bool):
        return TypeAdapter(source).validate_json
    draft = jsonschema.validators.validator_for(source)
    validator = draft(source, format_checker=draft.FORMAT_CHECKER)
    return lambda text: validator.validate(json.loads(text))


def check_outputs(source, count, seed=0, spare=SPARE_TOKENS):
    """Generate `count` hostile outputs on one of the vocabularies. Each must be valid."""
    rng = random.Random(seed)
    vocabulary = list(VOCABULARIES.values())[seed % len(VOCABULARIES)]()
    schema, validate = Schema(source), judge(source)
    filters = (SchemaFilter(schema),)
    if isinstance(schema.shape, Object) and rng.random() < 0.5:
        filters += (PrefixFilter(["{", " {"]),)
    tables = {}

    def logits(request, prompt, output):
        return tables[request.prompt][len(output) % len(tables[request.prompt])]

    engine = pretend(logits, vocabulary)
    try:
        minimum = engine.minimum_tokens(filters)
        requests = []
        for index in range(count):
            temper = TEMPERS[index % len(TEMPERS)]
            prompt = f"{temper} {index}"
            tables[prompt] = hostile_logits(temper, vocabulary, rng.randrange(2**32))
            budget = minimum + rng.choice(spare)
            requests.append(Request(prompt, filters, budget, prefer_eos=rng.random() < 0.5))
        completions = [future.result() for future in engine.submit(requests)]
    finally:
        engine.close()

    for request, completion in zip(requests, completions, strict=True):
        what = f"{completion.text!r} ({request.prompt}, budget {request.max_tokens})"
        assert completion.output_tokens <= request.max_tokens, f"over budget: {what}"
        try:
            with warnings.catch_warnings(action="ignore"):
                validate(completion.text)
        except Exception as error:
            raise AssertionError(f"invalid: {what}: {error}") from None
    return [completion.text for completion in completions]
