"""Recurrent and hybrid models, on the real library."""

import numpy as np
import pytest

import structgen
from structgen.engines.backends.llamacpp import backend
from structgen.engines.decoding.backend import Decision, Extent, Feed
from tests.support.families import NULLS

pytestmark = pytest.mark.heavy

TEXTS = [f"alpha beta {'the ' * number}" for number in range(12)]


@pytest.fixture(params=["lfm2", "qwen35", "mamba"])
def load(request, tmp_path):
    from tests.support.tiny_gguf import write_gguf

    path = write_gguf(tmp_path / "tiny.gguf", architecture=request.param)
    return lambda **options: structgen.load(path, n_threads=1, **options)


@pytest.fixture
def seen(monkeypatch):
    """Fills with the tokens before each decision, and its logits."""
    seen, contexts, launch, choose = [], {}, backend.LlamaCppBackend.launch, backend.choose

    def launching(self, feeds):
        contexts.update({id(d): f.tokens[: d.index + 1] for f in feeds for d in f.decisions})
        launch(self, feeds)

    def choosing(logits, decision, mask):
        seen.append((contexts[id(decision)], logits.copy()))
        return choose(logits, decision, mask)

    monkeypatch.setattr(backend.LlamaCppBackend, "launch", launching)
    monkeypatch.setattr(backend, "choose", choosing)
    return seen


def assert_as_if_read_afresh(load, seen):
    with load(n_batch=1024) as engine:
        for tokens, logits in seen[:: len(seen) // 40]:
            whole = Extent(0, len(tokens))
            feed = Feed(None, len(tokens), tokens, 0, [Decision(len(tokens) - 1)], (whole,))
            engine.backend.launch([feed])
            engine.backend.sample([None])
            engine.backend.evict(whole)
            np.testing.assert_allclose(logits, seen[-1][1], atol=0.05)


def extractor(engine):
    return structgen.Extractor(NULLS, model=engine, examples=[("delta", dict.fromkeys("abcd"))])


def test_the_shared_prompt_is_read_once_and_a_fork_goes_back_to_a_kept_state(load, seen):
    with load() as engine:
        extract = extractor(engine)
        extract.run("first")
        before, seen[:] = engine.counters.tokens, []
        results = list(extract.map(TEXTS))
        read = (engine.counters.tokens - before) / len(TEXTS)
        assert read < results[0].usage.input_tokens / 2
        assert engine.counters.rejected > 0
    assert_as_if_read_afresh(load, seen)


@pytest.mark.parametrize("options", [{"batch_size": 1}, {"n_ctx": 1024, "batch_size": 200}])
def test_any_size_of_batch_gives_the_same_logits(load, seen, options):
    with load(**options) as engine:
        assert {result.status for result in extractor(engine).map(TEXTS)} == {"ok"}
    assert_as_if_read_afresh(load, seen)


def test_a_chats_earlier_turns_are_not_read_again(load, seen):
    with load() as engine:
        sampling, read = structgen.Sampling(temperature=0, ban_eos=True), []
        chat = engine.chat("x" * 200, max_new_tokens=12, sampling=sampling)
        for letter in "bcdf":
            before = engine.counters.tokens
            chat.send(letter * 100)
            read.append(engine.counters.tokens - before)
    assert max(read[1:]) < 200
    assert_as_if_read_afresh(load, seen)


@pytest.mark.parametrize("error", [MemoryError, RuntimeError])
def test_a_pass_that_fails_after_writing_is_computed_again(load, seen, error):
    with load() as engine:
        decode, failures = engine.backend._decode, [error] * 3

        def failing(rows):
            decode(rows)
            is_batch = len({row.lane for row in rows}) > 1
            if failures and is_batch and engine.counters.passes % 5 == 0:
                raise failures.pop()

        engine.backend._decode = failing
        assert {result.status for result in extractor(engine).map(TEXTS)} == {"ok"}
        assert not failures
    assert_as_if_read_afresh(load, seen)
