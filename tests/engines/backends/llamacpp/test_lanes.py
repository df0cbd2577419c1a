"""The book-keeping for llama.cpp's cache, against a memory that behaves as llama.cpp's does."""

import random
from dataclasses import replace

import pytest

import structgen
from structgen.engines.backends.llamacpp.lanes import Lanes
from structgen.engines.backends.llamacpp.state_lanes import StateLanes
from structgen.engines.decoding.backend import Extent, Feed
from structgen.engines.decoding.engine import TokenEngine
from structgen.engines.sampling import GREEDY
from structgen.schemas import Event
from structgen.testing.pretend import LIMITS, FunctionBackend, noise_logits, small_tokenizer


class LaneBackend(FunctionBackend):
    def __init__(self, limits, count):
        super().__init__(noise_logits(0, small_tokenizer().vocabulary.size), limits)
        self.lanes = (StateLanes if limits.has_states else Lanes)(self, count)
        self.cells = {lane: [] for lane in range(count)}
        self.computed = self.recomputed = self.most_cells = 0
        self.answers = []
        self.release, self.evict = self.lanes.release, self.lanes.evict
        self.can_resume = self.lanes.can_resume

    def share(self, source, target, length):
        assert not self.cells[target]
        assert length == len(self.cells[source]) or not self.limits.has_states
        self.cells[target] = self.cells[source][:length]

    def cut(self, lane, length):
        assert not (length and self.limits.has_states)
        del self.cells[lane][length:]

    def launch(self, feeds):
        for feed, (lane, held) in [(feed, self.lanes.prepare(feed)) for feed in feeds]:
            self.computed += len(feed.tokens) - held
            self.recomputed += feed.cached - held
            self.cells[lane] += [[token] for token in feed.tokens[held:]]
            assert [token for (token,) in self.cells[lane]] == feed.tokens
            self.lanes.written(feed)
        used = {id(cell) for cells in self.cells.values() for cell in cells}
        self.most_cells = max(self.most_cells, len(used))
        super().launch(feeds)


def work(limits, count):
    backend = LaneBackend(replace(LIMITS, batch_size=4, step_tokens=300, **limits), count)
    engine, chance = TokenEngine("lanes", backend, small_tokenizer()), random.Random(0)
    texts = [" ".join(chance.choices(["Ada", "met", "Linus", "12"], k=20)) for _ in range(8)]
    for turn in range(3):
        extractor = structgen.Extractor(Event, model=engine, instructions=f"{turn}", max_tokens=80)
        results = list(extractor.map(texts))
        assert all(result.status != "failed" for result in results)
        backend.answers += [result.text for result in results]
        session = engine.chat(max_new_tokens=10, sampling=GREEDY)
        backend.answers += [session.send(text[:30]) for text in texts]
    return backend


@pytest.mark.parametrize("has_states", [False, True])
@pytest.mark.parametrize("slots", [20_000, 1_200])
def test_what_the_scheduler_keeps_is_there_and_nothing_else(slots, has_states):
    backend = work({"cache_slots": slots, "has_states": has_states}, count=41)
    assert backend.recomputed == 0
    assert backend.most_cells <= slots
    assert slots == 1_200 or backend.most_cells > 1_200  # so the smaller cache has to evict


@pytest.mark.parametrize("has_states", [False, True])
def test_too_few_lanes_cost_only_recomputation(has_states):
    few, plenty = (work({"has_states": has_states}, count) for count in (5, 41))
    assert few.answers == plenty.answers
    assert few.computed > plenty.computed
    assert has_states or few.recomputed > 0  # with states, the scheduler itself goes back


@pytest.mark.parametrize("has_states", [False, True])
def test_a_lane_that_is_given_up_in_the_middle_of_its_first_pass_is_emptied(has_states):
    backend = LaneBackend(replace(LIMITS, has_states=has_states), 2)
    lane, _ = backend.lanes.prepare(Feed(None, 2, [5, 6], 0, [], (Extent(0, 2),), owner="a"))
    backend.cells[lane] += [[5], [6]]
    backend.release("a")
    assert not backend.cells[lane]
