import json
from itertools import pairwise
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from structgen import Extractor, Quote, evaluate
from structgen.extraction.examples import read_examples
from structgen.schemas.quoting import occurrences
from structgen.schemas.schema import Schema
from structgen.testing import noise, scripted
from tests.extraction.test_streaming import begins


class Office(BaseModel):
    city: Quote | None
    note: str


def office(city):
    return scripted([json.dumps({"city": city, "note": "in San Francisco"})])


@pytest.mark.parametrize("parser", ["llguidance", "lmfe"])
@pytest.mark.parametrize(
    ("own", "written"),
    [
        ("San\nFrancisco", "San Francisco"),
        ("San \r\n  Francisco", "San Francisco"),
        ("San\u00a0Francisco", "San Francisco"),
        ("L’Haÿ–les–Roses", "L'Haÿ-les-Roses"),
        ("Coeur\nd’Alene", "Coeur d'Alene"),
        ("Coeur\nd’Alene", "Coeur d’Alene"),
        ("Coeur\nd’Alene", "Coeur\nd'Alene"),
        ("the “Big\nApple”", 'the "Big Apple"'),
    ],
)
def test_a_tidied_quote_is_given_in_the_documents_spelling(own, written, parser):
    text = f"Our office is in {own}, by the sea."
    result = Extractor(Office, model=office(written), parser=parser, retries=0).run(text)
    assert result.value == Office(city=own, note="in San Francisco")
    assert text[slice(*result.fields["/city"].span)] == own


def test_a_quote_may_end_before_a_particle():
    text = "김민준은 부산에서 근무합니다."
    result = Extractor(list[Quote], model=scripted(['["김민준", "부산"]'])).run(text)
    assert [text[slice(*each.span)] for each in result.fields.values()] == ["김민준", "부산"]


def test_the_spelling_that_fits_a_maximum_length_is_taken():
    short = Annotated[Quote, Field(max_length=8)]
    assert Extractor(short, model=scripted(['"New York"']))("New   York, New\nYork") == "New\nYork"


def test_a_stream_never_shows_the_tidied_spelling():
    steps = list(Extractor(Office, model=office("San Francisco Bay")).stream("San\nFrancisco Bay"))
    assert steps[-1]["city"] == "San\nFrancisco Bay"
    assert len(steps) > 3
    assert all(begins(a, b) for a, b in pairwise(steps))


def test_a_label_may_be_tidied_too():
    (example,) = read_examples([("in San\nFrancisco", "San Francisco")], Schema.of(Quote))
    assert json.loads(example.answer) == "San\nFrancisco"


def test_a_tidied_label_counts_as_the_documents_spelling():
    extractor = Extractor(Office, model=office("L’Aquila"))
    rows = [("It is in L’Aquila.", {"city": "L'Aquila"})]  # a label may leave out a field
    report = evaluate(extractor, rows)
    assert (report.fields["/city"].f1, list(report.misfits)) == (1, [])


@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    st.text("ab \n\t’'–\u0301\u00a0\udfff", max_size=14),
    st.sampled_from([{}, {"min_length": 3}, {"min_length": 3, "max_length": 4}, {"pattern": " "}]),
    st.sampled_from([list, set]),
    st.integers(0, 99),
)
def test_whatever_is_written_ends_as_valid_quotes(middle, limits, container, seed):
    text = f"a b{middle}a\nb"
    schema = Annotated[container[Annotated[Quote, Field(**limits)]], Field(min_length=1)]
    result = Extractor(schema, model=noise(seed), retries=0, max_tokens=60).run(text)
    assert result.status != "failed", result.error
    assert all(occurrences(text, quote) for quote in result.value)
