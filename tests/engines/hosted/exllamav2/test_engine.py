"""ExLlamaV2's own generator, on a tiny model. The torch engine on that model is the oracle."""

import threading
from concurrent.futures import wait
from dataclasses import replace

import numpy as np
import pytest
import torch
from pydantic import BaseModel

import structgen
from structgen import Sampling
from structgen.engines.request import Request
from structgen.errors import ContextError, ModelError, OptionError
from structgen.extraction.generative.weighing import Weighing
from structgen.filters import ChoiceFilter, Filter, PrefixFilter, RegexFilter, SchemaFilter
from structgen.schemas import Hero
from structgen.testing.pretend import pretend
from tests.support.engines.exllamav2 import open_engine, open_with_model
from tests.support.models import tiny_engine
from tests.support.stand_ins.predictor import Predictor
from tests.support.vocabularies import byte_level

pytestmark = pytest.mark.heavy

PAIR = [SchemaFilter(Hero), PrefixFilter(["{", " {"])]
ENDLESS = Sampling(temperature=0, ban_eos=True)
LONG = "It was written there, and then read by the hero. " * 50


class Person(BaseModel):
    name: structgen.Quote | None
    age: int | None
    tags: list[bool]


@pytest.fixture(scope="module")
def oracle():
    with tiny_engine() as engine:
        yield engine


@pytest.fixture
def engine():
    with open_engine() as engine:
        yield engine


def cheap(tokens):
    """A model that depends on all of its context, and costs next to nothing."""
    return np.random.default_rng(abs(hash(tuple(tokens)))).standard_normal(512).astype(np.float32)


def test_filtered_and_unfiltered_jobs_share_a_batch(oracle):
    prompts = ["Batman:", "The answer", LONG, "x"]
    filters = [PAIR, None, [ChoiceFilter(["yes", "no"])], [RegexFilter("[0-9]{2,}")]]
    options = {"filters": filters, "max_new_tokens": [120, 30, 9, 9], "filter_prefer_eos": True}
    with open_with_model() as (engine, model):
        texts = engine.generate(prompts, **options)
    assert texts == oracle.generate(prompts, **options)
    assert Hero.model_validate_json(texts[0])
    assert max(model.batches) == 4


def test_each_job_has_a_real_filter(monkeypatch):
    with open_engine() as engine:
        from exllamav2.generator import ExLlamaV2DynamicGenerator as Generator
        from exllamav2.generator.filters import ExLlamaV2Filter

        jobs, enqueue = [], Generator.enqueue
        monkeypatch.setattr(Generator, "enqueue", lambda *a: (jobs.append(a[1]), enqueue(*a)))
        engine.generate("a", filters=[ChoiceFilter(["yes", "no"])])
    assert {isinstance(each, ExLlamaV2Filter) for job in jobs for each in job.filters} == {True}


def test_a_tight_budget_is_closed_validly(engine):
    least = engine.minimum_tokens(PAIR)
    for text in engine.generate(["a"] * 3, filters=PAIR, max_new_tokens=[least, least + 1, 90]):
        assert Hero.model_validate_json(text)


def test_extraction_has_the_values_and_confidence_of_the_torch_engine(engine, oracle):
    texts = [f"{name} is {age}." for name in ("Ada", "Linus", "Grace") for age in (7, 36)]
    ours, theirs = (
        list(structgen.Extractor(Person, model=each, max_tokens=50).map(texts))
        for each in (engine, oracle)
    )
    assert [result.text for result in ours] == [result.text for result in theirs]
    for own, other in zip(ours, theirs, strict=True):
        expected = {key: field.confidence for key, field in other.fields.items()}
        found = {key: field.confidence for key, field in own.fields.items()}
        assert found == pytest.approx(expected, rel=0.01)
        assert own.confidence < 0.5  # after the mask, it would be near 1


def test_a_value_that_loses_to_null_is_taken_back():
    def predict(tokens):
        logits = cheap(tokens) / 9
        for token, piece in enumerate(byte_level().token_bytes):
            logits[token] += {b"[": 4, b'"': 3, b"n": 2}.get(piece.lstrip(), 0)
        return logits

    schema = {"type": "array", "items": {"type": ["string", "null"]}, "minItems": 6, "maxItems": 6}
    request = Request("a", (SchemaFilter(schema),), 80, policy=Weighing(lambda _: 1.0))
    with open_engine(predict=predict) as engine:
        same = pretend(lambda _, a, b: predict(a + b), engine.tokenizer.vocabulary)
        weighed, plain = engine.submit([request, replace(request, policy=None)])
        assert weighed.result().text == same.submit([request])[0].result().text
        assert (plain.result().text[:2], weighed.result().text[:5]) == ('["', "[null")


@pytest.mark.parametrize(
    "settings",
    [{}, {"top_k": 5}, {"top_p": 0.5}, {"top_a": 0.5}, {"min_p": 0.3}, {"repetition_penalty": 3}],
    ids=str,
)
def test_a_seed_gives_the_text_of_the_torch_engine(engine, oracle, settings):
    options = {"sampling": Sampling(seed=3, **settings), "max_new_tokens": 12}
    assert engine.generate(["a", "b"], **options) == oracle.generate(["a", "b"], **options)


def test_stops_end_only_their_own_sequence(engine):
    first, second = engine.generate(["a", "b"], max_new_tokens=20, sampling=ENDLESS)
    stop = next(s for at in range(5, 30) if (s := first[at : at + 4]).isascii() and s not in second)
    texts = engine.generate(["a", "b"], max_new_tokens=20, sampling=ENDLESS, stop_conditions=[stop])
    assert texts == [first.partition(stop)[0], second]


@pytest.mark.parametrize("filters", [None, PAIR])
def test_guidance_at_0_and_1_and_beyond(engine, oracle, filters):
    options = {"filters": filters, "max_new_tokens": 80 if filters else 12}
    guided = {"negative_prompt": "Be rude.", "cfg_scale": [0, 1, 2], **options}
    texts = engine.generate(["Be cheerful."] * 3, **guided)
    assert texts[:2] == engine.generate(["Be rude.", "Be cheerful."], **options)
    assert texts == oracle.generate(["Be cheerful."] * 3, **guided)
    assert len(set(texts)) == 3


@pytest.mark.parametrize(
    "options", [{}, {"filters": PAIR}, {"negative_prompt": "b", "cfg_scale": 1.5}], ids=str
)
def test_pieces_join_to_the_text(engine, options):
    pieces = list(engine.stream("a", max_new_tokens=90, sampling=ENDLESS, **options))
    assert len(pieces) > 1
    assert "".join(pieces) == engine.generate("a", max_new_tokens=90, sampling=ENDLESS, **options)


def test_leaving_a_stream_frees_its_place():
    with open_with_model(cheap, batch_size=1) as (engine, model):
        pieces = engine.stream("a", max_new_tokens=4000, sampling=ENDLESS)
        next(pieces)
        pieces.close()
        engine.generate("b", max_new_tokens=2)
        assert len(model.batches) < 2000


@pytest.mark.parametrize("flash_attention", [True, False])
def test_a_small_cache_and_long_answers_change_nothing(flash_attention):
    prompts = [LONG[: 150 * n] + str(n) for n in range(8)]
    options = {"max_new_tokens": 150, "sampling": ENDLESS}
    with open_engine(predict=cheap, cache_size=1280, flash_attention=flash_attention) as engine:
        same = pretend(lambda _, a, b: cheap(a + b), engine.tokenizer.vocabulary)
        for _ in range(2):
            assert engine.generate(prompts, **options) == same.generate(prompts, **options)


def test_a_large_budget_reserves_no_cache():
    with open_with_model(cheap) as (engine, model):
        engine.generate(list("abcdefgh"), filters=[RegexFilter("[0-9]{20}")], max_new_tokens=4000)
    assert max(model.batches) == 8


def test_forced_text_takes_no_passes_of_its_own():
    with open_with_model(cheap) as (engine, model):
        engine.generate("a", filters=[RegexFilter("[0-9]!@#%&!@#%&!@#%&[0-9]")])
    assert len(model.batches) <= 3


@pytest.mark.parametrize("flash_attention", [True, False])
def test_a_chat_reuses_its_history(flash_attention):
    with open_with_model(cheap, flash_attention=flash_attention) as (engine, model):
        chat = engine.chat(LONG, max_new_tokens=5)
        chat.send("Hello")
        first = model.fed
        chat.send("Again")
        assert model.fed - first < 60 < 300 < first


def test_a_filter_that_raises_fails_alone(engine):
    class Broken(Filter):
        def matcher(self, vocabulary):
            matcher = RegexFilter("[a-z]{30}").matcher(vocabulary)
            matcher.mask = lambda: 1 / 0
            return matcher

    expected = engine.generate("a", max_new_tokens=8)
    futures = engine.submit(
        [Request("a", filters, 8 + 30 * len(filters)) for filters in [(), (Broken(),), ()]]
    )
    assert futures[0].result().text == futures[2].result().text == expected
    with pytest.raises(ModelError, match="ZeroDivisionError"):
        futures[1].result()


@pytest.mark.parametrize(
    ("error", "message"),
    [(RuntimeError("illegal access"), "illegal access"), (torch.OutOfMemoryError(), "of memory")],
)
def test_a_pass_that_raises_fails_only_its_culprit(error, message):
    def predict(tokens):
        if tokens[0] == poison and len(tokens) == 5:
            raise error
        return cheap(tokens)

    with open_engine(predict=predict) as engine:
        (poison,) = engine.tokenizer.encode("b")
        expected = engine.generate(["a", "c"], max_new_tokens=9, sampling=ENDLESS)
        futures = engine.submit([Request(prompt, (), 9, ENDLESS) for prompt in "abc"])
        assert [futures[0].result().text, futures[2].result().text] == expected
        with pytest.raises(ModelError, match=message):
            futures[1].result()
        assert engine.generate(["a", "c"], max_new_tokens=9, sampling=ENDLESS) == expected


def test_the_context_can_be_filled_to_its_last_token():
    with open_engine(predict=cheap, max_seq_len=256, cache_size=256) as engine:
        (future,) = engine.submit([Request("a", (), 999, ENDLESS)])
        assert (future.result().ending, future.result().output_tokens) == ("context", 255)
        with pytest.raises(ContextError, match="max_seq_len"):
            engine.generate(LONG)
        engine.generate(LONG, truncate_prompt=True, max_new_tokens=3)


def test_a_guided_pair_that_the_cache_cannot_hold_is_refused():
    with (
        open_engine(predict=cheap, cache_size=768) as engine,
        pytest.raises(ContextError, match="half of cache_size"),
    ):
        engine.generate("~" * 600, negative_prompt="^" * 600, cfg_scale=2)


@pytest.mark.parametrize(
    ("options", "fix"),
    [({"flash_attention": False}, "flash-attn"), ({"batch_size": 1}, "batch_size")],
)
def test_guidance_needs_room_for_two_prompts(options, fix):
    with open_engine(**options) as engine:
        assert "guidance" not in engine.features
        with pytest.raises(OptionError, match=fix):
            engine.generate("a", negative_prompt="b", cfg_scale=2)


def test_closing_fails_what_is_unfinished_and_frees_the_gpu():
    started, predict = threading.Event(), Predictor()
    with open_with_model(lambda tokens: (started.set(), predict(tokens))[1]) as (engine, model):
        futures = engine.submit([Request("a", (), 4000, ENDLESS)])
        started.wait()
        engine.close()
        wait(futures)
        assert isinstance(futures[0].exception(), ModelError)
        assert not model.loaded
        with pytest.raises(ModelError, match="closed"):
            engine.generate("a")
