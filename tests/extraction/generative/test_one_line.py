import json

import numpy as np
import pytest

from structgen import Extractor
from structgen.filters.vocabulary import Vocabulary
from structgen.serving import EndpointHandler
from structgen.testing import scripted
from structgen.testing.pretend import pretend, small_tokenizer
from tests.support.serving import client_of

OPTIONAL = {"type": "object", "properties": {"name": {"type": "string"}}}
TEXT = "Ada is here."


def indenting(answers):
    """A model with these probabilities of whole answers. As real ones do, it has a token `{}`."""
    described = json.loads(small_tokenizer().vocabulary.tokenizer_json)
    described["model"]["vocab"]["{}"] = len(described["model"]["vocab"])
    described["model"]["merges"].append(["{", "}"])
    vocabulary = Vocabulary(json.dumps(described), eos=[0])
    paths = [(vocabulary.encode(text.encode()), share) for text, share in answers.items()]

    def logits(request, prompt, output):
        shares = np.full(vocabulary.size, 1e-12)
        shares[vocabulary.encode(b"}")] = 1e-9
        for tokens, share in paths:
            if tokens[: len(output)] == output and len(tokens) > len(output):
                shares[tokens[len(output)]] += share
        return np.log(shares)

    return pretend(logits, vocabulary)


def chat(engine):
    form = {"type": "json_schema", "json_schema": {"schema": OPTIONAL}}
    body = {"messages": [{"role": "user", "content": TEXT}], "response_format": form}
    with client_of(engine) as client:
        answer = client.post("/v1/chat/completions", json=body).json()
    return json.loads(answer["choices"][0]["message"]["content"])


def endpoint(engine):
    with engine:
        reply = EndpointHandler(engine)({"inputs": TEXT, "parameters": {"schema": OPTIONAL}})
    return json.loads(reply["generated_text"][0])


def extraction(engine):
    with engine:
        return Extractor(OPTIONAL, model=engine).run(TEXT).value


@pytest.mark.parametrize("door", [chat, endpoint, extraction])
@pytest.mark.parametrize(("empty", "value"), [(0.1, {"name": "Ada"}), (2, {})])
def test_a_wish_for_a_line_break_is_none_for_an_empty_object(door, empty, value):
    answers = {'{\n"name": "Ada"\n}': 1, '{"name": "Ada"}': 0.01, "{}": empty}
    assert door(indenting(answers)) == value


def test_a_model_without_a_token_for_an_empty_object_can_still_write_one():
    assert chat(scripted(["{}"])) == {}
