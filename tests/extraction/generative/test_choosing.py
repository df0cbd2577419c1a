import json

import pytest

from structgen import Extractor, Sampling
from tests.support.beliefs import answer, believing, nullable, record

INTENTS = {"enum": ["snooze", "set", "weather", "wake"]}
# The model would like to say "sunny", which is no choice, and begins like two that are.
BELIEFS = {"sunny": 0.55, "snooze": 0.04, "set": 0.01, "weather": 0.3, "wake": 0.1}


@pytest.mark.parametrize("schema", [INTENTS, nullable(INTENTS)])
def test_the_likeliest_whole_choice_wins(schema):
    answers = [({"intent": name, "n": 1}, share) for name, share in BELIEFS.items()]
    result = answer(record(intent=schema, n={"type": "integer"}), "Will it rain?", answers)
    assert result.value == {"intent": "weather", "n": 1}


def test_a_choice_that_is_the_whole_answer_is_judged_whole():
    assert answer(INTENTS, "Will it rain?", BELIEFS.items()).value == "weather"


def test_each_choice_of_a_list_is_judged_whole():
    answers = [(["set", name], share) for name, share in BELIEFS.items()]
    result = answer({"type": "array", "items": INTENTS}, "Will it rain?", answers)
    assert result.value == ["set", "weather"]


def test_a_stream_never_shows_a_choice_that_lost():
    engine = believing({json.dumps({"intent": name}): share for name, share in BELIEFS.items()})
    steps = list(Extractor(record(intent=INTENTS), model=engine).stream("Will it rain?"))
    assert steps[-1] == {"intent": "weather"}
    assert all("weather".startswith(step.get("intent", "")) for step in steps)


def leaning(**options):
    for_text = {'"wake"': 0.5, '"weather"': 0.4, '"set"': 0.05, '"snooze"': 0.05}
    for_nothing = {'"wake"': 0.7, '"weather"': 0.1, '"set"': 0.1, '"snooze"': 0.1}
    return Extractor(INTENTS, model=believing(for_text, for_nothing), **options)


def test_a_choice_that_the_model_favours_for_any_text_is_discounted():
    assert leaning()("Will it rain?") == "weather"


def test_sampling_keeps_the_bias():
    values = {leaning(sampling=Sampling(seed=seed))("Will it rain?") for seed in range(12)}
    assert {"wake", "weather"} <= values
