from decimal import Decimal

import pytest

from structgen.extraction.encoder.passage import Splitter
from structgen.extraction.encoder.readings import WAYS, Readings
from tests.support.encoders import tiny_wordpiece

SPLITTER = Splitter(tiny_wordpiece(), 64)


def read(kind, words, before="We said ", after=" then."):
    """What exactly these words may mean. Each reading has a way of its own, to be told apart by."""
    start, text = len(before), before + words + after
    passage = SPLITTER.passage(text)
    found = Readings(passage).at(kind, passage.words_at(start, start + len(words)))
    assert len({each.way for each in found} & set(range(WAYS))) == len(found)
    assert all(text[each.start : each.end] == words for each in found)
    return {each.value for each in found}


@pytest.mark.parametrize(
    ("words", "times"),
    [
        ("19:30", {"19:30"}),
        ("7:30", {"07:30", "19:30"}),
        ("7.30pm", {"19:30"}),
        ("730 a.m.", {"07:30"}),
        ("8", {"08:00", "20:00"}),
        ("12 am", {"00:00"}),
        ("12 pm", {"12:00"}),
        ("five pm", {"17:00"}),
        ("five o'clock", {"05:00", "17:00"}),
        ("six forty-five a.m.", {"06:45"}),
        ("seven in the evening", {"19:00"}),
        ("11 at night", {"23:00"}),
        ("2 at night", {"02:00"}),
        ("half past six", {"06:30", "18:30"}),
        ("quarter to 1 pm", {"12:45"}),
        ("ten to 12 am", {"23:50"}),
        ("noon", {"12:00"}),
        ("midnight", {"00:00"}),
        ("15 Uhr", {"15:00"}),
        ("15時20分", {"15:20"}),
        ("25:00", set()),
        ("7:75", set()),
    ],
)
def test_times(words, times):
    assert read("minute", words) == times


@pytest.mark.parametrize(
    ("kind", "words", "values"),
    [
        ("number", "42", {42}),
        ("number", "-3.5", {Decimal("-3.5")}),
        ("number", "1,234.50", {Decimal("1234.5")}),
        ("number", "1.234,50", {Decimal("1234.5")}),
        ("number", "twenty-one", {21}),
        ("number", "2 150.00", {2150}),
        ("date", "2024-03-04", {"2024-03-04"}),
        ("date", "4 March 2024", {"2024-03-04"}),
        ("date", "3/4/2024", {"2024-03-04", "2024-04-03"}),
        ("date", "31/12/1999", {"1999-12-31"}),
        ("date", "30 February 2024", set()),
        ("second", "19:30:15", {"19:30:15"}),
        ("moment", "4 March 2024", {"2024-03-04T00:00:00"}),
        ("moment", "4 March 2024 at 7:30 pm", {"2024-03-04T19:30:00"}),
        ("moment", "4 March 2024 at 7:30", {"2024-03-04T07:30:00", "2024-03-04T19:30:00"}),
        ("words", "green  tea", {"green  tea"}),
        ("words", "a \ud800 b", set()),
    ],
)
def test_other_kinds(kind, words, values):
    assert read(kind, words) == values


@pytest.mark.parametrize("letters", ["CAD", "qty"])
def test_a_number_is_read_after_a_few_letters(letters):
    assert read("number", "250.00", before=f"We said {letters}") == {250}


def test_a_quantity_before_a_price_is_also_read_apart():
    assert read("number", "2", after=" 150.00") == {2}
    assert read("number", "150.00", before="Tea 2 ") == {150}


@pytest.mark.parametrize(
    ("kind", "word", "values"),
    [("minute", "14h05", ["14:05", "14:00"]), ("number", "2x500g", [2, 500])],
)
def test_the_parts_of_one_word_can_be_told_apart(kind, word, values):
    found = Readings(SPLITTER.passage(word)).at(kind, (0, 0))
    assert [(each.way, each.value) for each in found[:2]] == list(enumerate(values))


def test_short_years_are_read_as_strptime_does():
    assert "1999-12-31" in read("date", "31/12/99")
    assert "2068-12-31" in read("date", "31/12/68")
