import numpy as np
import pytest

from structgen.engines.decoding import fairness
from structgen.engines.request import Request
from structgen.filters import Filter, Matcher
from structgen.testing.pretend import pretend, small_tokenizer

VOCABULARY = small_tokenizer().vocabulary


@pytest.fixture
def slow(monkeypatch):
    """A filter whose masks take 0.2 s each, on a clock that only they and the passes move."""
    now = [0.0]
    monkeypatch.setattr(fairness, "thread_time", lambda: now[0])
    monkeypatch.setattr(fairness, "perf_counter", lambda: now[0])

    class Anything(Matcher):
        complete = True
        exhausted = False

        def accepts(self, tokens):
            return len(tokens)

        def advance(self, token): ...
        def rollback(self, count): ...
        def mask(self):
            now[0] += 0.2
            return VOCABULARY.text_mask

    class Slow(Filter):
        def matcher(self, vocabulary):
            return Anything(vocabulary)

    return Slow(), now


def run(requests, now):
    """When each request ended, and the size of each pass."""
    logits, sizes, ended = np.zeros(VOCABULARY.size), [], {}
    logits[VOCABULARY.encode(b"a")] = 9
    with pretend(lambda *_: logits, drafts=False) as engine:
        forward = engine.backend.launch

        def timed(feeds):
            now[0] += 0.05
            sizes.append(len(feeds))
            ended.update({feed.request: now[0] for feed in feeds})
            return forward(feeds)

        engine.backend.launch = timed
        assert {future.result().text for future in engine.submit(requests)} == {"a" * 100}
    return [ended[request] for request in requests], sizes


def test_a_slow_filter_costs_its_batch_mate_little_and_still_gets_on(slow):
    costly, now = slow
    (_, quick), sizes = run([Request("x", (costly,), 100), Request("y", max_tokens=100)], now)
    assert quick < 1.5 * 100 * 0.05  # in step with the slow one, it would take five times as long
    assert 5 < sizes.count(2) < 20


def test_sequences_that_are_all_slow_stay_one_batch(slow):
    costly, now = slow
    _, sizes = run([Request(prompt, (costly,), 100) for prompt in "xyz"], now)
    assert sizes == [3] * 100


def test_a_sequence_pays_neither_for_waiting_nor_for_its_batch_mates(monkeypatch):
    clocks = {"perf_counter": 0.0, "thread_time": 0.0}
    for name in clocks:
        monkeypatch.setattr(fairness, name, lambda name=name: clocks[name])
    judge, quick = fairness.Fairness(), range(500)
    judge.start()
    for sequence, passed, computed in [
        *((each, 0.001, 0.001) for each in quick),
        ("kept waiting", 1.0, 0.001),
        ("slow", 1.0, 1.0),
    ]:
        clocks["perf_counter"] += passed
        clocks["thread_time"] += computed
        judge.charge(sequence)
    assert judge.resting([*quick, "kept waiting", "slow"]) == {"slow"}
