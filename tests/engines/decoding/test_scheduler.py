import gc
import os
import threading
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import structgen
from structgen import Sampling
from structgen.engines.decoding import worker
from structgen.engines.decoding.cache import MIN_SHARED
from structgen.engines.request import Request
from structgen.filters import SchemaFilter
from structgen.schemas import Contact, Hero
from structgen.testing.pretend import small_tokenizer
from tests.support.slots import slot_engine

PREFIX = "Every one of these prompts begins with the very same long sentence. "
VOCABULARY = small_tokenizer().vocabulary


def never_ending(request, prompt, output):
    logits = np.zeros(VOCABULARY.size)
    logits[VOCABULARY.encode(b"abcdefg"[(len(output) + sum(prompt)) % 7 :][:1])] = 9
    return logits


def sizes(engine):
    return [sum(len(f.tokens) - f.cached for f in feeds) for feeds in engine.backend.passes]


requests = st.builds(
    Request,
    st.builds(
        lambda a, b, c: PREFIX[:a] + PREFIX[:b] + c,
        st.sampled_from([0, 30, 68]),
        st.sampled_from([0, 40, 68]),
        st.text("abc ", min_size=1, max_size=40),
    ),
    filters=st.sampled_from([(), (SchemaFilter(list[int]),), (SchemaFilter(Hero),)]),
    max_tokens=st.integers(120, 170),
    sampling=st.sampled_from(
        [Sampling(temperature=0), Sampling(seed=1), Sampling(seed=2, top_k=5)]
    ),
)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(requests, min_size=1, max_size=6),
    st.integers(1, 6),
    st.sampled_from([3, 17, 500]),
    st.sampled_from([330, 500, 5000]),
)
def test_no_limit_draft_or_batch_mate_changes_an_answer(batch, batch_size, step, slots):
    alone = slot_engine(drafts=False, batch_size=1)
    expected = [alone.submit([request])[0].result() for request in batch]

    engine = slot_engine(batch_size=batch_size, step_tokens=step, cache_slots=slots)
    found = [future.result() for future in engine.submit(batch)]

    assert engine.backend.faults == []
    assert found == expected
    assert max(sizes(engine)) <= step
    assert max(map(len, engine.backend.passes)) <= batch_size


def test_a_finished_sequence_frees_its_place_at_once():
    engine = slot_engine(never_ending, batch_size=2)
    engine.generate(["long", "a", "b", "c"], max_new_tokens=[30, 10, 10, 10])
    assert [len(feeds) for feeds in engine.backend.passes] == [2] * 30


def test_a_shared_prefix_is_computed_once_and_kept_for_later_calls():
    engine = slot_engine(never_ending)
    shared = engine.count_tokens(PREFIX * 5)
    engine.generate([f"{PREFIX * 5}{n}!" for n in range(9)], max_new_tokens=1)
    assert sum(sizes(engine)) <= shared + 9 * 4

    engine.generate([f"Something unrelated, number {n}, " * 3 for n in range(20)], max_new_tokens=1)
    engine.backend.passes.clear()
    engine.generate(f"{PREFIX * 5}later", max_new_tokens=1)
    assert sum(sizes(engine)) <= 6


def test_a_prefix_too_short_to_share_is_not_waited_for_and_gets_no_page():
    engine = slot_engine(never_ending, drafts=False)
    system = {"role": "system", "content": "Hi"}
    chats = [[system, {"role": "user", "content": text}] for text in "abc"]
    assert 0 < engine.tokenizer.shared_length(chats[0], 1) < MIN_SHARED

    for future in engine.submit([Request(c, max_tokens=2, shared_messages=1) for c in chats]):
        future.result()

    assert [[len(f.context) for f in feeds] for feeds in engine.backend.passes] == [[1, 1, 1]] * 2


def test_forced_tokens_take_no_pass_of_their_own():
    engine = slot_engine(drafts=False)
    flags = {f"a_rather_long_key_{n}": {"type": "boolean"} for n in range(5)}
    schema = {"properties": flags, "required": list(flags)}
    (done,) = engine.submit([Request("x", (SchemaFilter(schema),), prefer_eos=True)])
    assert done.result().output_tokens > 80
    assert len(engine.backend.passes) <= 20


def test_a_long_prompt_does_not_stall_the_others():
    engine = slot_engine(never_ending, step_tokens=16)
    engine.generate(["hi", "0123456789" * 100], max_new_tokens=[20, 1])
    assert all(len(feeds) == 2 for feeds in engine.backend.passes[:20])


def test_a_full_cache_preempts_and_loses_nothing():
    prompts = [f"prompt {n}" for n in range(6)]
    expected = slot_engine(never_ending).generate(prompts, max_new_tokens=300)
    engine = slot_engine(never_ending, cache_slots=500)
    assert engine.generate(prompts, max_new_tokens=300) == expected
    assert engine.counters.preemptions > 0
    assert engine.backend.faults == []


def test_the_slots_in_use_do_not_grow_with_the_number_of_documents():
    def highest_slot(count):
        engine = slot_engine(never_ending, batch_size=4)
        engine.generate([f"{PREFIX}{n:04} " * 2 for n in range(count)], max_new_tokens=3)
        return max(sum(feed.context[-1]) for feeds in engine.backend.passes for feed in feeds)

    assert highest_slot(1000) <= 1.1 * highest_slot(100)


def test_a_step_that_runs_out_of_memory_is_retried_smaller():
    prompts = [f"{n} " * 40 for n in range(4)]
    expected = slot_engine().generate(prompts, max_new_tokens=5)
    engine = slot_engine()

    def allocate(feeds):
        if sum(len(feed.tokens) - feed.cached for feed in feeds) > 10:
            raise MemoryError

    engine.backend.before_pass = allocate
    assert engine.generate(prompts, max_new_tokens=5) == expected


@pytest.mark.parametrize(
    ("fault", "message"), [(MemoryError(), "out of memory"), (KeyError("x"), "KeyError")]
)
def test_a_fault_fails_only_the_request_that_causes_it(fault, message):
    engine = slot_engine(never_ending)

    def poisoned(feeds):
        if any(feed.request.prompt == "bad" for feed in feeds):
            raise fault

    engine.backend.before_pass = poisoned
    good, bad = engine.submit([Request("good", max_tokens=4), Request("bad", max_tokens=4)])
    assert len(good.result().text) == 4
    with pytest.raises(structgen.ModelError, match=message):
        bad.result()


def test_cancelling_frees_the_place():
    engine = slot_engine(never_ending, batch_size=1)
    started = threading.Event()
    engine.backend.before_pass = lambda feeds: started.set()
    endless, short = engine.submit([Request("a", max_tokens=19_000), Request("b", max_tokens=2)])
    started.wait()
    endless.cancel()
    assert len(short.result().text) == 2
    assert len(engine.backend.passes) < 19_000


def test_closing_fails_what_is_unfinished_and_refuses_more():
    with slot_engine(never_ending) as engine:
        (endless,) = engine.submit([Request("a", max_tokens=19_000)])
    with pytest.raises(structgen.ModelError, match="closed"):
        endless.result()
    with pytest.raises(structgen.ModelError, match="closed"):
        engine.generate("a")


def test_an_idle_engine_can_be_collected_and_wakes_again(monkeypatch):
    monkeypatch.setattr(worker, "IDLE_SECONDS", 0.01)
    engine = slot_engine()
    for _ in range(2):
        assert structgen.Extractor(Contact, model=engine, max_tokens=150).run("Ada").value
        if (thread := engine._worker._thread) is not None:
            thread.join()
    backend = weakref.ref(engine.backend)
    del engine
    gc.collect()
    assert backend() is None


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_does_its_own_work_and_not_its_parents():
    engine = slot_engine(never_ending, batch_size=1)
    parent, in_pass, release = os.getpid(), threading.Event(), threading.Event()
    engine.backend.before_pass = lambda _: os.getpid() == parent and (in_pass.set(), release.wait())
    (endless,) = engine.submit([Request("a", max_tokens=500)])
    in_pass.wait()
    if not (child := os.fork()):
        code = 1
        try:
            (short,) = engine.submit([Request("b", max_tokens=2)])
            code = int(len(short.result(timeout=60).text) != 2 or endless.done())
        finally:
            os._exit(code)
    release.set()
    assert os.waitpid(child, 0)[1] == 0
    assert endless.result().output_tokens == 500
