"""A model that is given as the probabilities of its whole answers."""

import json

import numpy as np

from structgen import Extractor
from structgen.testing.pretend import small_tokenizer
from tests.support.slots import slot_engine

VOCABULARY = small_tokenizer().vocabulary
QUOTE = {"type": "string", "x-quote": True}


def believing(answers, unprompted=None, **limits):
    """An engine whose model gives these probabilities to whole answers.

    Those of `unprompted` are for requests that only measure it. Without them, it gets none.
    """

    def logits(request, prompt, output):
        beliefs = answers if request.source else unprompted or {}
        paths = [(VOCABULARY.encode(text.encode()), share) for text, share in beliefs.items()]
        shares = np.full(VOCABULARY.size, 1e-12)
        for tokens, share in paths:
            if tokens[: len(output)] == output and len(tokens) > len(output):
                shares[tokens[len(output)]] += share
        return np.log(shares)

    engine = slot_engine(logits, **limits)
    if unprompted is None:
        engine.features -= {"surveys"}
    return engine


def record(**fields):
    return {"type": "object", "properties": fields, "required": list(fields)}


def nullable(schema):
    return {"anyOf": [schema, {"type": "null"}]}


def answer(schema, document, answers, **options):
    engine = believing({json.dumps(value): share for value, share in answers})
    result = Extractor(schema, model=engine, **options).run(document)
    assert engine.backend.faults == []
    return result
