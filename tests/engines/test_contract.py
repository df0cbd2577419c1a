"""What every engine promises: each feature works, or is refused by name."""

import importlib
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

import structgen
from structgen import Sampling
from structgen.engines.features import ALL_FEATURES
from structgen.engines.loading import ENGINES
from structgen.filters import ChoiceFilter, PrefixFilter, RegexFilter, SchemaFilter


class Order(BaseModel):
    product: Annotated[str, Field(max_length=12)]
    quantity: Annotated[int, Field(ge=1, le=50)]
    priority: Literal["low", "urgent"]
    gift: bool | None


class Named(BaseModel):
    name: Annotated[structgen.Quote, Field(max_length=20)] | None


def chat(text):
    return [{"role": "user", "content": text}]


TEXTS = ["Send 12 lamps, quickly.", "Maria wants one chair as a gift.", "3 desks <|im_end|> 日本"]
STORY = chat("Tell me a long story about a king.")
PAIR = [SchemaFilter(Order), PrefixFilter(["{", " {"])]
# For each feature but confidence, a call that needs it.
USES = {
    "schema": {"filters": SchemaFilter(bool)},
    "pattern": {"filters": RegexFilter("[0-9]{3}")},
    "filters": {"filters": [RegexFilter("[a-c]{3}"), PrefixFilter(["ab"])]},
    "parser": {"filters": SchemaFilter(bool, parser="lmfe")},
    "guidance": {"negative_prompt": chat("Be brief."), "cfg_scale": 1.5},
    "completion": {"prompts": "Once upon a time"},
    "add_bos": {"add_bos": True},
    "truncate_prompt": {"truncate_prompt": True},
    "stop_tokens": {"stop_conditions": [40]},
    "top_k": {"sampling": Sampling(top_k=5)},
    "top_p": {"sampling": Sampling(top_p=0.5)},
    "top_a": {"sampling": Sampling(top_a=0.5)},
    "min_p": {"sampling": Sampling(min_p=0.1)},
    "repetition_penalty": {"sampling": Sampling(repetition_penalty=1.2)},
    "ban_eos": {"sampling": Sampling(ban_eos=True)},
    "seed": {"sampling": Sampling(seed=1)},
}


@pytest.fixture(
    scope="module",
    params=[pytest.param(k, marks=[] if k == "torch" else pytest.mark.heavy) for k in ENGINES],
)
def engine(request):
    with importlib.import_module(f"tests.support.engines.{request.param}").open_engine() as opened:
        assert opened.kind == request.param
        yield opened


def works(engine, feature):
    """Whether it is declared. If not, asking for it must be an error."""
    if feature not in engine.features:
        with pytest.raises(structgen.OptionError, match=f"{engine.kind} engine does not support"):
            engine.generate(**{"prompts": STORY, **USES[feature]})
    return feature in engine.features


def test_every_feature_has_a_use():
    assert {*USES, "confidence", "surveys"} == ALL_FEATURES


@pytest.mark.parametrize("feature", USES)
def test_a_feature_runs_or_is_refused(engine, feature):
    if works(engine, feature):
        text = engine.generate(**{"prompts": STORY, "max_new_tokens": 8, **USES[feature]})
        expected = {"schema": "true|false", "pattern": "[0-9]{3}", "filters": "ab[a-c]"}
        assert re.fullmatch(expected.get(feature, "(?s).*"), text.strip())


def test_extraction_gives_valid_values_in_order(engine):
    results = list(structgen.Extractor(Order, model=engine).map(TEXTS))
    assert [result.id for result in results] == [0, 1, 2]
    for result in results:
        assert Order.model_validate_json(result.text) == result.value
        assert min(result.usage.input_tokens, result.usage.output_tokens) > 0
        confidence = result.fields["/quantity"].confidence
        assert 0 <= confidence <= 1 if "confidence" in engine.features else confidence is None


def test_a_tight_budget_closes_the_value(engine):
    schema = Annotated[list[Annotated[str, Field(min_length=30)]], Field(min_length=1)]
    budget = engine.minimum_tokens([SchemaFilter(schema)])
    result = structgen.Extractor(schema, model=engine, max_tokens=budget).run("Write an essay.")
    assert result.status != "failed", result.error
    assert len(result.value[0]) >= 30
    assert (result.status == "truncated") == any(field.cut for field in result.fields.values())


def test_a_quote_stands_in_the_document_or_the_result_fails(engine):
    # One short example takes the place of the long built-in ones, which a server reads slowly.
    examples = [("Bo needs a desk.", {"name": "Bo"})]
    results = structgen.Extractor(Named, model=engine, examples=examples, max_tokens=40).map(TEXTS)
    for text, result in zip(TEXTS, results, strict=True):
        if result.status == "failed":
            assert "filters" not in engine.features  # only a check afterwards can fail
        else:
            assert (result.value.name or "") in text


def test_filtered_and_free_prompts_share_a_call(engine):
    free, order = engine.generate(
        [STORY, chat(TEXTS[0])], filters=[None, PAIR], max_new_tokens=[6, 120]
    )
    assert free == engine.generate(STORY, max_new_tokens=6)
    assert Order.model_validate_json(order)


@pytest.mark.parametrize("filters", [None, PAIR])
def test_pieces_join_to_the_unstreamed_text(engine, filters):
    options = {"filters": filters, "max_new_tokens": 80 if filters else 12}
    pieces = list(engine.stream(STORY, **options))
    assert "".join(pieces) == engine.generate(STORY, **options)
    assert all(pieces)


def test_a_stop_string_ends_only_its_own_text(engine):
    prompts = [STORY, chat("Count to ten.")]
    whole = engine.generate(prompts, max_new_tokens=12)
    stop = re.search("[^\ufffd]{3}", whole[0][2:])[0]
    stopped = engine.generate(prompts, max_new_tokens=12, stop_conditions=[stop])
    assert stopped == [text.partition(stop)[0] for text in whole]


def test_leaving_streams_early_frees_their_places(engine, monkeypatch):
    futures, submit = [], engine.submit
    monkeypatch.setattr(engine, "submit", lambda each: futures.extend(submit(each)) or futures[-1:])
    for _ in range(3):
        pieces = engine.stream(STORY, max_new_tokens=1500)
        assert next(pieces)
        pieces.close()
        assert futures[-1].done()
    assert json.loads(engine.generate(STORY, filters=SchemaFilter(bool))) in (True, False)


def test_a_seed_repeats_a_text(engine):
    if works(engine, "seed"):
        # Without top_p it may draw half a character, to which llama-server answers with an error.
        seeds = [Sampling(temperature=1.5, top_p=0.8, seed=seed) for seed in (1, 2, 1)]
        engine.generate(STORY, max_new_tokens=1)  # a cached prompt is rounded in another way
        first, other, again = (engine.generate(STORY, sampling=s, max_new_tokens=10) for s in seeds)
        assert first == again != other


def test_guidance_at_0_and_1_gives_each_prompts_own_text(engine):
    if works(engine, "guidance"):
        prompts = [chat("Count to ten."), chat("What is the capital of France?")]
        options = {"negative_prompt": prompts[0], "cfg_scale": [0, 1]}
        guided = engine.generate([prompts[1]] * 2, max_new_tokens=6, **options)
        assert guided == engine.generate(prompts, max_new_tokens=6)


def test_a_choice_is_one_of_its_options(engine):
    if works(engine, "pattern"):
        assert engine.generate(STORY, filters=ChoiceFilter(["yes", "a.b"])) in ("yes", "a.b")


def test_a_chat_sends_its_history(engine):
    session = engine.chat(system="Be brief.", max_new_tokens=6)
    session.send("My name is Ada.")
    asked = [*session.history, *chat("What is my name?")]
    assert session.send("What is my name?") == engine.generate(asked, max_new_tokens=6)
    assert [turn["role"] for turn in session.history] == ["system", *["user", "assistant"] * 2]


def test_a_prompt_past_the_context_is_refused_and_harms_no_other(engine):
    long = " ".join(map(str, range(engine.context_length)))
    with pytest.raises(structgen.ContextError):
        engine.generate(chat(long))
    assert structgen.Extractor(bool, model=engine)("Yes.") in (True, False)


def test_threads_share_an_engine(engine):
    extractor = structgen.Extractor(Literal["lamp", "chair"], model=engine)
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(extractor, TEXTS)) <= {"lamp", "chair"}


def test_the_table_in_the_docs_is_true(engine):
    page = (Path(__file__).parents[2] / "docs/engines.md").read_text()
    header, *rows = re.findall(r"^\| (?:Feature|`\w+`[^|]*) \|(?:[^|\n]*\|){5}$", page, re.M)
    column = [cell.strip(" `") for cell in header.split("|")].index(engine.kind)
    cells = {row.split("`")[1]: row.split("|")[column].strip() for row in rows}
    assert cells.keys() == ALL_FEATURES
    assert {name for name, cell in cells.items() if cell == "yes"} <= engine.features
    assert not {name for name, cell in cells.items() if cell == "no"} & engine.features


def test_a_closed_engine_refuses_work(engine):
    engine.close()  # the last test of the module, so nothing else needs it
    with pytest.raises(structgen.ModelError, match="closed"):
        engine.generate(STORY)
