import pytest

from benchmarks import playback
from benchmarks.playback import GPU_LIMITS, Pace, record
from benchmarks.replay import rate_of_generate
from tests.conftest import PERSON
from tests.support.jobs import echo

AGES = range(20, 28 + playback.WARM_UP_ROWS)
TEXTS = [f'Say {{"name": "Ada Lovelace", "age": {age}}}' for age in AGES]


@pytest.fixture(scope="module")
def play():
    with echo() as engine:
        recording, values = record(engine, PERSON, TEXTS)

    def run(recording=recording, **limits):
        return playback.play(engine, recording, PERSON, TEXTS, Pace(0, 0), **limits)

    assert [value["age"] for value in values] == list(AGES)
    return run, recording, values


def test_a_replay_gives_the_recorded_answers_and_needs_the_recording(play):
    run, recording, values = play
    assert run().values == values != run(dict([next(iter(recording.items()))])).values


def test_nothing_is_guessed_where_that_costs_the_host_more_than_a_pass_is_worth(play):
    run, _, values = play
    guessing, plain = run(guess_tokens=0), run(guess_tokens=2 * GPU_LIMITS["overhead_tokens"])
    assert guessing.values == plain.values == values
    assert guessing.passes < plain.passes


def test_generate_reads_each_prompt_and_takes_a_pass_for_each_token(play):
    run = play[0]()._replace(prompt_tokens=90, answer_tokens=10)
    assert rate_of_generate(run, Pace(0.1, 0.001), batch_size=10) == pytest.approx(5)
