import copy
import json
import threading
from unittest import mock

import numpy as np
import pytest

import structgen
from structgen import Sampling
from structgen.engines.decoding.context_budget import fit
from structgen.engines.decoding.worker import Worker
from structgen.engines.options import make_requests
from structgen.engines.request import Request
from structgen.filters import ChoiceFilter, PrefixFilter, RegexFilter, SchemaFilter
from structgen.schemas import Hero
from structgen.testing import noise, scripted
from structgen.testing.pretend import pretend
from tests.support.slots import slot_engine

PAIR = [SchemaFilter(Hero), PrefixFilter(["{", " {"])]
CHAT = [{"role": "user", "content": "Hello"}]


def test_one_call_mixes_filtered_and_unfiltered_prompts():
    free, hero, choice = noise().generate(
        ["a", "a", "a"], filters=[None, PAIR, [ChoiceFilter(["yes", "no"])]], max_new_tokens=200
    )
    assert not free.lstrip().startswith("{")
    assert Hero.model_validate_json(hero)
    assert choice in ("yes", "no")


def test_one_list_of_filters_serves_every_prompt():
    texts = noise().generate(["a", "b", "c"], filters=[RegexFilter("[0-9]{3}")])
    assert [len(text) for text in texts if text.isdigit()] == [3, 3, 3]


def test_one_prompt_gives_one_text_and_many_a_list():
    engine = scripted(["fine"])
    assert engine.generate("a") == engine.generate(CHAT) == "fine"
    assert engine.generate(iter(["a", CHAT])) == ["fine", "fine"]
    assert engine.generate([]) == []


def test_prefer_eos_ends_as_soon_as_the_filters_allow():
    engine, filters = scripted(["12345"]), [RegexFilter("[0-9]{2,}")]
    assert engine.generate("a", filters=filters) == "12345"
    assert engine.generate("a", filters=filters, filter_prefer_eos=True) == "12"
    assert engine.generate("a", filters=[SchemaFilter(int)], filter_prefer_eos=True) == "12345"


def test_the_prompt_is_echoed_on_request():
    assert scripted([" world"]).generate("Hello", completion_only=False) == "Hello world"


def test_max_new_tokens_is_per_prompt_too():
    assert scripted(["123456"]).generate(["a", "b"], max_new_tokens=[2, 4]) == ["12", "1234"]


def test_a_stop_string_may_span_tokens_and_stops_only_its_own_sequence():
    engine = scripted(["one toneSTOP two", "no such word", "in tone"])
    texts = engine.generate(["a", "b", "c"], stop_conditions=["eSTOP", "n t"])
    assert texts == ["one ton", "no such word", "i"]


def test_a_stop_token_ends_the_text():
    engine = scripted(["12,34"])
    assert engine.generate("a", stop_conditions=engine.tokenizer.encode(",")) == "12"


def test_a_stop_string_inside_json_still_leaves_a_valid_value():
    engine = scripted(['["a note", "the end", "more"]'])
    text = engine.generate("a", filters=[SchemaFilter(list[str])], stop_conditions="e end")
    assert json.loads(text) == ["a note", "th"]


def test_pieces_are_whole_characters_and_never_part_of_a_stop_string():
    pieces = []
    request = Request("a", stop_strings=("END",), on_text=pieces.append)
    (done,) = scripted(["né 日本🙏 EN END more"]).submit([request])
    assert done.result().text == "".join(pieces) == "né 日本🙏 EN "
    assert len(pieces) > 4


def test_a_stream_echoes_and_joins_to_the_text():
    engine = scripted(["né 日本🙏"])
    pieces = list(engine.stream("Say ", completion_only=False))
    assert pieces == ["Say ", *"né 日本🙏"]


def test_leaving_a_stream_early_frees_its_sequence():
    engine = slot_engine(batch_size=1)
    endless = {"sampling": Sampling(ban_eos=True), "max_new_tokens": 15_000}
    for _ in engine.stream("a", **endless):
        break
    engine.generate("b", max_new_tokens=1)  # waits for the only place
    assert engine.counters.tokens < 5_000


def test_a_stream_refuses_bad_options_at_once():
    with pytest.raises(structgen.OptionError, match="not an option"):
        noise().stream("a", temperature=1)


def test_a_banned_end_lets_only_the_budget_or_the_filters_end_a_text():
    engine, sampling = scripted(["12"]), Sampling(temperature=0, ban_eos=True)
    (done,) = engine.submit([Request("a", max_tokens=9, sampling=sampling)])
    assert (done.result().ending, done.result().output_tokens) == ("budget", 9)
    assert len(engine.generate("a", filters=RegexFilter("[0-9]{1,5}"), sampling=sampling)) == 5


def test_a_repetition_penalty_falls_on_the_prompt_and_the_output():
    digits = [noise().tokenizer.encode(digit)[0] for digit in "0123"]
    logits = np.zeros(noise().tokenizer.vocabulary.size)
    logits[digits] = [9, 8, 7, 6]
    engine, sampling = pretend(lambda *_: logits), Sampling(temperature=0, repetition_penalty=2)
    assert engine.generate("1", sampling=sampling, max_new_tokens=5) == "02300"


def test_a_long_prompt_loses_its_start_only_on_request():
    engine, prompt = slot_engine(context_length=50), "0123456789" * 9
    text = engine.generate(prompt, truncate_prompt=True, max_new_tokens=10)
    assert text == engine.generate(prompt[-40:], max_new_tokens=10)


def test_a_seed_fixes_the_text_wherever_the_prompt_stands():
    engine, seeds = noise(), [Sampling(seed=seed) for seed in (0, 1, 0)]
    first, other, again = engine.generate(["a"] * 3, sampling=seeds, max_new_tokens=20)
    assert first == again == engine.generate("a", sampling=seeds[0], max_new_tokens=20) != other
    assert len(set(engine.generate(["a"] * 3, sampling=Sampling(), max_new_tokens=20))) > 1


def test_the_context_bounds_the_answer_and_the_prompt():
    engine = slot_engine(context_length=200)
    (done,) = engine.submit([Request("0" * 60, tuple(PAIR), max_tokens=9000)])
    assert done.result().ending == "context"
    assert Hero.model_validate_json(done.result().text)
    for prompt, filters in (("0" * 200, None), ("0" * 190, PAIR)):
        with pytest.raises(structgen.ContextError, match="200-token context"):
            engine.generate(prompt, filters=filters)


@pytest.mark.parametrize(
    ("prompts", "options", "message"),
    [
        ("a", {"temperature": 1}, "'temperature' is not an option"),
        ("a", {"max_new_tokens": 0}, "whole number"),
        ("a", {"max_new_tokens": 5, "filters": PAIR}, r"at least \d+ tokens"),
        (["a", "b"], {"filters": [None]}, "1 entries for 2 prompts"),
        ("a", {"filters": [Hero]}, "SchemaFilter"),
        ("a", {"sampling": 0.5}, "Sampling"),
        ("a", {"stop_conditions": [""]}, "non-empty"),
        ([CHAT], {"completion_only": False}, "string prompts"),
        ([3], {}, "use a string"),
        ("", {}, "empty"),
    ],
)
def test_bad_arguments_are_named(prompts, options, message):
    with pytest.raises(structgen.StructgenError, match=message):
        noise().generate(prompts, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"temperature": -1},
        {"temperature": float("nan")},
        {"top_k": -1},
        {"top_p": 0},
        {"top_a": 1.1},
        {"min_p": -0.1},
        {"repetition_penalty": 0},
        {"ban_eos": 1},
        {"seed": "1"},
    ],
)
def test_sampling_refuses_values_out_of_range(options):
    with pytest.raises(structgen.OptionError, match=next(iter(options))):
        Sampling(**options)


@pytest.mark.parametrize("prompts", [None, CHAT[0]])
def test_what_is_neither_a_prompt_nor_many_is_refused(prompts):
    with pytest.raises(structgen.InputError, match="list of messages"):
        noise().generate(prompts)


@pytest.mark.parametrize("token", [-1, 10**9])
def test_a_stop_token_that_could_never_come_is_refused(token):
    with pytest.raises(structgen.OptionError, match="no token"):
        noise().generate("a", stop_conditions=[token])


def test_the_token_zero_alone_is_a_stop_condition():
    (request,) = make_requests(["a"], {"stop_conditions": 0})
    assert request.stop_tokens == {0}


@pytest.mark.parametrize(
    "options", [{"stop_conditions": [True]}, {"negative_prompt": 0, "cfg_scale": 2}]
)
def test_what_only_passes_for_a_token_or_a_prompt_is_refused(options):
    with pytest.raises(structgen.StructgenError, match="; use "):
        noise().generate("a", **options)


def test_an_empty_negative_prompt_needs_a_token_that_begins_a_text():
    tokenizer = copy.copy(noise().tokenizer)
    tokenizer.bos = None
    with pytest.raises(structgen.StructgenError, match="negative_prompt is empty"):
        fit(Request("a", negative_prompt="", cfg_scale=2), tokenizer, 100, "tiny")


def test_each_of_two_closers_waits_until_the_worker_has_let_go():
    letting_go, go_on = threading.Event(), threading.Event()
    scheduler = mock.Mock(idle=True, abandon=lambda _: (letting_go.set(), go_on.wait()))
    worker = Worker(scheduler)
    worker.submit([])
    first, second = (threading.Thread(target=worker.stop) for _ in range(2))
    first.start()
    letting_go.wait()
    second.start()
    second.join(0.1)
    waited = second.is_alive()
    go_on.set()
    first.join()
    second.join()
    assert waited
