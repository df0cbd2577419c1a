import pytest
from pydantic import BaseModel, field_validator

from structgen import Extractor
from structgen.testing import scripted
from tests.support.beliefs import QUOTE, answer, nullable, record

INTEGER, STRING = {"type": "integer"}, {"type": "string"}


def evidence(schema, text, value, wish):
    result = answer(record(a=schema), text, [({"a": value}, 1 - wish), ({"a": None}, wish)])
    assert (result.status, result.value) == ("ok", {"a": value})
    return result.fields["/a"]


@pytest.mark.parametrize(
    ("schema", "value"),
    [(INTEGER, 7), (STRING, "Ada"), ({"type": "boolean"}, True), ({"enum": ["x", "y"]}, "y")],
)
def test_a_value_is_doubted_if_the_model_wished_for_null(schema, value):
    assert evidence(schema, "Good day.", value, wish=0.9).doubt == "not_stated"
    assert evidence(schema, "Good day.", value, wish=0.001).doubt is None


def test_a_value_that_the_text_states_needs_a_stronger_wish():
    assert evidence(INTEGER, "Rooms: 7", 7, wish=0.6).doubt is None
    assert evidence(INTEGER, "Some rooms", 7, wish=0.6).doubt == "not_stated"


def test_a_doubted_count_has_no_span_where_the_text_has_it_by_chance():
    found = evidence(INTEGER, "Seat 0 is free.", 0, wish=0.999)
    assert (found.doubt, found.span) == ("not_stated", None)
    assert found.confidence < 0.01
    assert evidence(QUOTE, "Hello there", "Hello", wish=0.999).span == (0, 5)


def test_a_value_that_is_the_whole_answer_is_doubted_too():
    assert answer(INTEGER, "Good day.", [(7, 0.1), (None, 0.9)]).fields[""].doubt == "not_stated"


def test_prose_is_not_doubted_for_having_many_wordings():
    answers = [({"gist": f"{word} {n}"}, 0.0049) for word in ("Sad", "Glad") for n in range(100)]
    result = answer(record(gist=STRING), "Good day.", [*answers, ({"gist": None}, 0.02)])
    assert result.fields["/gist"].doubt is None


@pytest.mark.parametrize("words", ["N/A", "unknown", "Not specified", ""])
def test_words_that_stand_for_nothing_are_doubted(words):
    assert evidence(STRING, "Good day.", words, wish=0).doubt == "not_stated"


def test_such_words_count_if_they_are_the_texts_own():
    assert evidence(STRING, "Cause of fire: unknown", "unknown", wish=0).doubt is None


def test_a_field_that_may_be_null_is_not_doubted():
    assert evidence(nullable(INTEGER), "Rooms: 7", 7, wish=0.6).doubt is None


def test_a_failed_result_keeps_the_doubts_of_its_attempt():
    class Pair(BaseModel):
        name: str
        count: int

        @field_validator("count")
        @classmethod
        def refuse(cls, count):
            raise ValueError("too many")

    result = Extractor(Pair, model=scripted('{"name": "N/A", "count": 3}')).run("3 cups")
    assert [each.doubt for each in result.fields.values()] == ["not_stated", "check"]


@pytest.mark.parametrize("text", ["Date: Mon, 3 May 2021 10:15:07 +0000", "We meet at 13:00."])
def test_a_part_of_a_time_does_not_speak_for_a_count(text):
    assert evidence(INTEGER, text, 0, wish=0.2).doubt == "not_stated"


@pytest.mark.parametrize(("text", "count"), [("We have no pets.", 0), ("With a small pet.", 1)])
def test_a_count_may_be_stated_without_a_number(text, count):
    answers = [({"pets": count}, 0.5), ({"pets": None}, 0.5)]
    found = answer(record(pets=INTEGER), text, answers).fields["/pets"]
    assert found.doubt is None
    assert text[slice(*found.span)] in ("no", "a")
