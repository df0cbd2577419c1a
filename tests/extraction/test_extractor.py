import asyncio
import copy
import itertools
import json
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pydantic import BaseModel, field_validator

import structgen
from structgen import Document, Extractor, Quote
from structgen.extraction.extractor import runner_of
from structgen.filters import PrefixFilter, SchemaFilter
from structgen.schemas import Hero
from structgen.testing import noise, scripted
from tests.support.slots import slot_engine


class Person(BaseModel):
    name: str
    age: int


class Shout(BaseModel):
    word: str

    @field_validator("word")
    @classmethod
    def is_loud(cls, word):
        if not word.isupper():
            raise ValueError("write it in capitals")
        return word


def person(name="Ada", age=36):
    return json.dumps({"name": name, "age": age})


def people(count):
    return scripted([person("x" * (n * 7 % 11), n) for n in range(count)])


def spy(engine):
    requests, submit = [], engine.submit
    engine.submit = lambda batch: requests.extend(batch) or submit(batch)
    return requests


def test_run_gives_the_value_its_text_and_usage():
    result = Extractor(Person, model=scripted([person()])).run("Ada is 36.")
    assert (result.status, result.error, result.text) == ("ok", None, person())
    assert result.value == Person(name="Ada", age=36)
    assert result.usage.input_tokens > result.usage.output_tokens > 5


def test_a_json_schema_gives_plain_data():
    extractor = Extractor(Person.model_json_schema(), model=scripted([person()]))
    assert extractor("text") == {"name": "Ada", "age": 36}


@pytest.mark.parametrize(
    ("schema", "rest"),
    [(Hero, [PrefixFilter(["{", " {"])]), (list[int], [PrefixFilter(["[", " ["])]), (int, [])],
)
def test_the_filters_are_visible_without_a_model(schema, rest):
    assert Extractor(schema, model="no/model").filters == (SchemaFilter(schema), *rest)


def test_a_truncated_value_is_valid_marked_and_warned_of():
    extractor = Extractor(Person, model=scripted([person("Ada " * 9)]), max_tokens=24)
    result = extractor.run("Ada " * 9)
    assert result.status == "truncated"
    assert "max_tokens" in result.error
    assert result.usage.output_tokens <= 24
    assert [(e.cut, e.confidence) for e in result.fields.values()] == [(True, 0), (True, 0)]
    with pytest.warns(structgen.TruncatedWarning) as caught:
        assert extractor("Ada " * 9) == result.value
    assert caught[0].filename == __file__


def test_a_budget_below_the_shortest_value_names_the_minimum():
    with pytest.raises(structgen.BudgetError, match=r"Person needs at least \d+ tokens"):
        Extractor(Person, model=noise(), max_tokens=3).run("text")


def test_fifty_objects_need_no_option():
    rows = [{"name": f"Person number {n}", "age": n} for n in range(50)]
    result = Extractor(list[Person], model=scripted([json.dumps(rows)])).run("Everyone.")
    assert (result.status, len(result.value)) == ("ok", 50)


def test_a_complaint_is_shown_to_the_model_and_it_tries_again():
    engine = scripted(['{"word": "quiet"}', '{"word": "LOUD"}'])
    requests = spy(engine)
    result = Extractor(Shout, model=engine).run("text")
    assert (result.status, result.value.word) == ("ok", "LOUD")
    assert "quiet" in requests[1].prompt[-2]["content"]
    assert "write it in capitals" in requests[1].prompt[-1]["content"]


def test_retries_are_bounded_and_end_in_a_failure_with_the_last_attempt():
    engine = scripted([f'{{"word": "no {n}"}}' for n in range(9)])
    with pytest.raises(structgen.ExtractionError, match=r"3 attempts.*capitals") as caught:
        Extractor(Shout, model=engine)("text")
    result = caught.value.result
    assert (result.status, result.value, result.text) == ("failed", None, '{"word": "no 2"}')


def test_a_validator_may_itself_extract_on_the_same_engine():
    engine = scripted(['{"word": "a"}', "true"])

    class Checked(BaseModel):
        word: str

        @field_validator("word")
        @classmethod
        def ask(cls, word):
            assert Extractor(bool, model=engine)(word)
            return word

    assert Extractor(Checked, model=engine)("text").word == "a"


def test_map_keeps_the_order_and_numbers_the_results():
    results = list(Extractor(Person, model=people(150)).map(["text"] * 150))
    assert [(r.id, r.value.age) for r in results] == [(n, n) for n in range(150)]


def test_map_is_lazy_and_leaving_it_cancels_the_rest():
    engine, counter = people(3), itertools.count()
    results = Extractor(Person, model=engine).map(str(n) for n in counter)
    assert next(counter) == 0
    assert next(results).status == "ok"
    results.close()
    assert next(counter) < 300


def test_one_bad_text_costs_one_result():
    engine = slot_engine(context_length=400)
    texts = ["fine", None, Document("", id="d", error="Unreadable."), "fine"]
    results = list(Extractor(bool, model=engine).map(texts))
    assert [r.status for r in results] == ["ok", "failed", "failed", "ok"]
    assert "Text 1 is None" in results[1].error
    assert (results[2].id, results[2].error) == ("d", "Unreadable.")


def test_a_required_quote_from_an_empty_document_fails_clearly():
    result = Extractor(list[Quote] | Quote, model=noise()).run("")
    assert result.value == []
    result = Extractor(Quote, model=noise()).run("  ")
    assert result.status == "failed"
    assert "quote" in result.error


def test_results_before_a_broken_input_are_not_lost():
    def texts():
        yield from ("a", "b")
        raise OSError("disk")

    results = Extractor(Person, model=people(2)).map(texts())
    assert [next(results).value.age for _ in range(2)] == [0, 1]
    with pytest.raises(OSError, match="disk"):
        next(results)


def hold_first_pass(engine, count):
    """Let no pass run until `count` requests have been submitted."""
    arrived, submit = threading.Semaphore(0), engine.submit

    def counting(batch):
        futures = submit(batch)
        arrived.release(len(batch))
        return futures

    def wait(feeds):
        for _ in range(0 if engine.backend.passes else count):
            assert arrived.acquire(timeout=60)

    engine.submit, engine.backend.before_pass = counting, wait


@pytest.mark.parametrize("door", ["threads", "tasks"])
def test_concurrent_callers_share_batches(door):
    texts = [f"text {n}" for n in range(8)]
    expected = [Extractor(Person, model=slot_engine(), max_tokens=40).run(t) for t in texts]
    engine = slot_engine()
    hold_first_pass(engine, 8)
    extractor = Extractor(Person, model=engine, max_tokens=40)

    async def gather():
        return await asyncio.gather(*map(extractor.arun, texts))

    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(extractor.run, texts)) if door == "threads" else asyncio.run(gather())
    assert found == expected
    assert max(map(len, engine.backend.passes)) == 8


def test_amap_answers_while_its_input_is_still_waiting():
    async def main():
        answered = asyncio.Event()

        async def texts():
            yield "first"
            await answered.wait()
            for _ in range(199):
                yield "more"

        ages = []
        async for result in Extractor(Person, model=people(200)).amap(texts()):
            answered.set()
            ages.append(result.value.age)
        return ages

    assert asyncio.run(main()) == list(range(200))


def test_cancelling_a_task_frees_its_sequence():
    engine = slot_engine()
    hold_first_pass(engine, 2)
    extractor = Extractor(Person, model=engine, max_tokens=40)
    runner_of(extractor)

    async def main():
        doomed = asyncio.create_task(extractor.arun("doomed"))
        await asyncio.sleep(0)
        doomed.cancel()
        with pytest.raises(asyncio.CancelledError):
            await doomed
        return await extractor.arun("kept")

    assert asyncio.run(main()).value
    assert {feed.request.source for feeds in engine.backend.passes[1:] for feed in feeds} == {
        "kept"
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_tokens": 0}, "budget"),
        ({"sampling": 0.7}, "Sampling"),
        ({"parser": "outlines"}, "llguidance"),
        ({"retries": -1}, "retries"),
        ({"model": 3}, "hub name"),
    ],
)
def test_bad_options_are_refused_at_once(options, message):
    with pytest.raises(structgen.OptionError, match=message):
        Extractor(Person, **options)


def test_the_wrong_kind_of_input_is_refused():
    extractor = Extractor(Person, model=noise())
    with pytest.raises(structgen.InputError, match="many texts"):
        extractor.map("one text")
    with pytest.raises(structgen.InputError, match="not a string"):
        extractor.run(b"bytes")


def test_a_document_without_a_text_costs_one_result():
    extractor = Extractor(Person, model=scripted([person()]))
    empty, whole = extractor.map([Document(None, id="a"), Document("Ada", id="b")])
    assert (empty.id, empty.status, whole.status) == ("a", "failed", "ok")
    with pytest.raises(structgen.InputError, match="None, not a string"):
        extractor.run(Document(None))


@pytest.mark.parametrize("texts", [None, {"a": "Ada"}, np.array([["a", "Ada"]])])
def test_map_refuses_what_is_no_column_of_texts(texts):
    with pytest.raises(structgen.InputError, match="map takes many texts"):
        Extractor(Person).map(texts)


def test_it_can_be_pickled_and_copied():
    examples = iter([("Bo, 3", {"name": "Bo", "age": 3})])
    named = Extractor(Person, model="some/model", examples=examples, parser="lmfe", retries=0)
    sent = pickle.loads(pickle.dumps(named))
    assert (sent._settings, sent._model) == (named._settings, "some/model")

    loaded = Extractor(Person, model=people(2))
    assert [loaded("Ada").age, copy.deepcopy(loaded)("Ada").age] == [0, 1]
    with pytest.raises(structgen.OptionError, match="cannot be pickled"):
        pickle.dumps(loaded)
