"""What the decoding loop promises to a policy above it, and to a back end below it."""

import gc
import re

import numpy as np
import pytest

from structgen import ModelError
from structgen.engines.decoding.transcript import Transcript
from structgen.engines.policy import Move, Policy
from structgen.engines.request import Request
from structgen.filters import SchemaFilter
from structgen.filters.masks import only
from structgen.schemas import Hero
from structgen.testing.pretend import small_tokenizer
from tests.support.slots import slot_engine

VOCABULARY = small_tokenizer().vocabulary
ONE, TWO, EOS = *VOCABULARY.encode(b"12"), VOCABULARY.eos[0]


def three_digits(request, prompt, output):
    shares = np.full(VOCABULARY.size, 1e-12)
    shares[[ONE, TWO] if len(output) < 3 else EOS] = (0.6, 0.4) if len(output) < 3 else 1
    return np.log(shares)


class SecondThoughts(Policy):
    """Forks at the first token, and goes back after three unless the odds are at least `bar`."""

    def __init__(self, bar):
        self.bar, self.odds = bar, []

    def choose(self, output, pick, *, in_fork):
        return Move(pick.token) if len(output) else Move(ONE, alternative=TWO, odds=2.0)

    def stays(self, output, fork, seen):
        self.odds.append(fork.odds)
        return None if len(output) < 3 else fork.odds >= self.bar

    def score(self, output, token, pick):
        return dict(pick.candidates)[token]

    def scores_forced(self, output):
        return False

    def equivalents(self, output, index, token):
        return only(token, VOCABULARY.size)


@pytest.mark.parametrize(("bar", "text", "first"), [(0.7, "111", 0.6), (0.8, "211", 0.4)])
def test_a_policy_that_knows_nothing_of_extraction_can_fork_and_go_back(bar, text, first):
    policy, pieces, engine = SecondThoughts(bar), [], slot_engine(three_digits)
    request = Request("a", (SchemaFilter(int),), policy=policy, on_text=pieces.append)
    completion = engine.submit([request])[0].result()
    assert completion.text == "".join(pieces) == text
    assert policy.odds == pytest.approx([2.0, 1.2, 0.72])
    assert [score.probability for score in completion.scores] == pytest.approx([first, 0.6, 0.6])
    assert engine.backend.faults == []


def test_masks_are_made_between_launch_and_sample_even_for_drafts(monkeypatch):
    engine, events = slot_engine(), []
    sample, mask = engine.backend.sample, Transcript.mask
    engine.backend.before_pass = lambda feeds: events.append("(")
    engine.backend.sample = lambda masks: events.append(")") or sample(masks)
    monkeypatch.setattr(Transcript, "mask", lambda self: events.append("m") or mask(self))
    engine.generate(["Ada", "Bo"], filters=SchemaFilter(Hero), max_new_tokens=150)
    assert re.fullmatch(r"(\(m*\))+", "".join(events))
    assert events.count("m") == engine.counters.decisions
    assert engine.counters.rejected > 0


def test_a_filter_that_fails_while_the_pass_runs_fails_only_its_request(monkeypatch):
    engine, mask = slot_engine(three_digits), Transcript.mask
    monkeypatch.setattr(Transcript, "mask", lambda self: 1 / 0 if self.json else mask(self))
    broken, whole = engine.submit([Request("a", (SchemaFilter(int),)), Request("b")])
    with pytest.raises(ModelError, match="ZeroDivisionError"):
        broken.result()
    assert (whole.result().text, engine.backend.faults) == ("111", [])


@pytest.mark.parametrize("stage", ["launch", "sample"])
@pytest.mark.parametrize("fault", [MemoryError, RuntimeError])
def test_a_pass_that_fails_at_either_stage_is_repeated_with_the_same_answers(stage, fault):
    def answers(engine):
        return engine.generate(["Ada", "Bo"], filters=SchemaFilter(Hero), max_new_tokens=150)

    def fail_some(given):
        launched[:] = given if stage == "launch" else engine.backend.passes[-1]
        if len(launched) > 1 and any(len(feed.decisions) > 1 for feed in launched):
            failures.append(fault)
            raise fault
        return original(given)

    engine, launched, failures = slot_engine(), [], []
    original = getattr(engine.backend, stage)
    setattr(engine.backend, stage, fail_some)
    assert answers(engine) == answers(slot_engine())
    assert failures
    assert engine.backend.faults == []


def test_garbage_is_collected_rarely_while_an_engine_works_and_as_before_afterwards():
    during, engine, before = [], slot_engine(three_digits), gc.get_threshold()
    engine.backend.before_pass = lambda feeds: during.append(gc.get_threshold()[0])
    gc.set_threshold(555)
    try:
        with engine:
            engine.generate("a")
        assert (min(during) > 555, gc.get_threshold()[0]) == (True, 555)
    finally:
        gc.set_threshold(*before)
