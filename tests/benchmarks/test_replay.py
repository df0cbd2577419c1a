from dataclasses import replace

import pytest

from benchmarks.replay import GPU_LIMITS, Pace, record, replay
from tests.conftest import PERSON
from tests.support.jobs import echo

TEXTS = [f'Say {{"name": "Ada Lovelace", "age": {age}}}' for age in range(20, 28)]


@pytest.fixture(scope="module")
def play():
    with echo() as engine:
        recording, values = record(engine, PERSON, TEXTS)

    def run(recording=recording, **limits):
        limits = replace(GPU_LIMITS, **limits)
        return replay(recording, engine.tokenizer, limits, Pace(0, 0), PERSON, TEXTS)

    assert [value["age"] for value in values] == list(range(20, 28))
    return run, values


def test_a_replay_gives_the_recorded_answers_and_needs_the_recording(play):
    run, values = play
    assert run().values == values != run(recording={}).values


def test_nothing_is_guessed_where_that_costs_the_host_more_than_a_pass_is_worth(play):
    run, values = play
    guessing, plain = run(guess_tokens=0), run(guess_tokens=2 * GPU_LIMITS.overhead_tokens)
    assert guessing.values == plain.values == values
    assert guessing.passes < plain.passes
