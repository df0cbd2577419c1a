import json
import math
from decimal import Decimal
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, Field

from structgen import InputError, Quote
from structgen.engines.hosted.replies.reply import Reply
from structgen.engines.hosted.wire.dialects import GENERIC, LLAMA_SERVER, OPENAI
from structgen.engines.request import Request, Score
from structgen.errors import Rejected
from structgen.extraction.generative.weighing import Weighing
from structgen.filters import SchemaFilter
from structgen.schemas import Hero
from structgen.schemas.partial import Partial


class Person(BaseModel):
    name: str
    age: int


class Bake(BaseModel):
    action: Literal["bake"]
    minutes: int
    celsius: float


class Rest(BaseModel):
    action: Literal["rest"]
    minutes: int


class Shop(BaseModel):
    tags: Annotated[set[Literal["a", "b", "c"]], Field(min_length=2)]
    code: Annotated[str, Field(pattern=r"^[A-Z]{2}-\d{4}$")]
    price: Annotated[Decimal, Field(gt=5)]
    place: tuple[str, Annotated[int, Field(ge=100)]]
    rest: dict[str, Any]


class Defaults(BaseModel):
    size: int = 1


ROOM = {
    "type": "object",
    "properties": {"floor": {"type": "integer"}, "name": {"type": "string"}},
    "required": ["name"],
    "additionalProperties": False,
}
HERO = {
    "name": 'Su"per\\man 🙏 é\n',
    "secret_identity": "Clark Kent",
    "superpowers": ["flight", "strength"],
    "first_appearance": {"title": "Action Comics", "issue_number": 1, "year": 1938},
    "gender": "male",
}
SHOP = {
    "tags": ["c", "a"],
    "code": "KV-0417",
    "price": "12.5",
    "place": ["C", 140],
    "rest": {"on": True, "x/y": [-1.5e-07, None, {}]},
}
STEPS = [{"action": "rest", "minutes": 45}, {"action": "bake", "minutes": 25, "celsius": 220.5}]
VALUES = [
    (Hero, HERO),
    (Shop, SHOP),
    (list[Bake | Rest], STEPS),
    (ROOM, {"floor": 12, "name": "Heron"}),
    (dict[str, list[int]], {"a": [10, 20], "b": []}),
    (str, "a\tb"),
]


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return [reversed_keys(each) for each in value] if isinstance(value, list) else value


SPELLINGS = [
    lambda value: json.dumps(value, ensure_ascii=False, separators=(",", ":")),
    lambda value: "\n " + json.dumps(reversed_keys(value), indent=2),
]


def start(schema, dialect=GENERIC, prompt="Ada Lovelace\nis 36.", **options):
    filters = () if schema is None else (SchemaFilter(schema),)
    return Reply(Request(prompt, filters, **options), dialect)


def read(schema, text, ending="complete", **options):
    """As an extraction, which has one attempt. Its pieces must join to its text."""
    pieces = []
    reply = start(
        schema,
        policy=Weighing(lambda _: 1.0),
        caller_validates=True,
        on_text=pieces.append,
        **options,
    )
    for character in text:
        reply.add(character)
    completion = reply.finish(ending, 3, 4)
    assert "".join(pieces) == completion.text
    return completion


@pytest.mark.parametrize("dialect", [LLAMA_SERVER, OPENAI])
@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(("schema", "value"), VALUES)
def test_a_reply_cut_anywhere_is_closed_and_says_what_was_cut(schema, value, spelling, dialect):
    is_wrapped = start(schema, dialect).wire.wrapped
    text = spelling({"value": value} if is_wrapped else value)
    whole = read(schema, text, dialect=dialect)
    assert (json.loads(whole.text), whole.truncated) == (value, False)
    spans = Partial().feed(whole.text.encode()).spans()
    said = {at: whole.text.encode()[slice(*span)] for at, span in spans.items()}

    for end in range(len(text.rstrip("}\n") if is_wrapped else text)):
        closed = read(schema, text[:end], "budget", dialect=dialect)
        SchemaFilter(schema).schema.validate(closed.text)
        assert (closed.truncated, closed.ending) == (True, "budget")
        data = closed.text.encode()
        found = {at: data[slice(*span)] for at, span in Partial().feed(data).spans().items()}
        assert set(closed.cut) <= found.keys()
        for at, leaf in found.items():
            if leaf[:1] not in b"[{" and at not in closed.cut:
                assert leaf == said[at], text[:end]


@pytest.mark.parametrize(
    ("text", "expected", "cut"),
    [
        ('{"name": "Ada \\u00e', '{"name": "Ada ", "age": 0}', ("/name", "/age")),
        ('{"name": "Ada \\ud83d', '{"name": "Ada ", "age": 0}', ("/name", "/age")),
        ('{"name": "Ada", "ag', '{"name": "Ada", "age": 0}', ("/age",)),
        ('{"name": "Ada", "age": 3', '{"name": "Ada", "age": 3}', ("/age",)),
        ('{"age":36,"na', '{"name": "", "age": 36}', ("/name",)),
        ('{"name": "Ada", "age": 36}\n\n', '{"name": "Ada", "age": 36}', ()),
    ],
)
def test_what_was_said_is_kept(text, expected, cut):
    closed = read(Person, text, "budget")
    assert (closed.text, closed.cut, closed.truncated) == (expected, cut, bool(cut))


def test_a_bare_number_is_whole_only_if_the_model_ended_it():
    assert read(int, "12").cut == ()
    assert read(int, "12", "budget").cut == ("",)


@pytest.mark.parametrize(
    ("text", "ending", "reason"),
    [
        ("Sure! Ada is 36.", "complete", "not JSON"),
        ("Sure! Ada is", "budget", "not JSON"),
        ("", "complete", "ends before"),
        ('{"name": "Ada"', "complete", "ends before"),
        ('{"name": "Ada"}', "complete", '"age" is missing'),
        ('{"name": "Ada", "age": "old"}', "complete", "/age: expected an integer"),
        ('{"name": 5, "age": 3', "budget", "/name: expected a string"),
        ('{"name": "Ada", "age": NaN}', "complete", "not JSON"),
        ('{"name": "Ada", "age": 36} or 37', "complete", "goes on"),
        ('{"who": "Ada"}', "complete", '"who" is not allowed'),
        ("[" * 2000, "budget", "too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_reply_that_ignores_the_schema_is_rejected(text, ending, reason):
    with pytest.raises(Rejected) as caught:
        read(Person, text, ending)
    error = caught.value
    assert reason in error.reason
    assert (error.text, error.input_tokens, error.output_tokens) == (text, 3, 4)


@pytest.mark.parametrize(
    ("schema", "text", "expected"),
    [
        (Person, '```json\n{"age": 36, "name": "A"}\n```\n', '{"name": "A", "age": 36}'),
        (list[int], "<think>[9]</think>\n[1]", "[1]"),
        (set[int], "[1, 2, 1]", "[1, 2]"),
        (Decimal, "12.5", '"12.5"'),
        (Defaults, '{"size": 2, "why": "so"}', '{"size": 2}'),
        (Annotated[str, Field(pattern="^[0-9]$")] | Literal["none"], '"none"', '"none"'),
        (Quote, '"ada lovelace is"', '"Ada Lovelace\\nis"'),
    ],
)
def test_other_forms_of_a_valid_value_are_respelt(schema, text, expected):
    completion = read(schema, text)
    assert (completion.text, completion.truncated) == (expected, False)


def test_an_unrelated_object_is_not_taken_for_the_defaults():
    with pytest.raises(Rejected, match="not allowed"):
        read(Defaults, '{"answer": 7}')


def test_a_key_with_two_values_keeps_the_first_and_is_cut():
    completion = read(dict[str, int], '{"a": 1, "a": 2, "b": 3, "b": 3}')
    assert (completion.text, completion.cut) == ('{"a": 1, "b": 3}', ("/a",))


def test_strict_modes_stand_ins_are_taken_back():
    assert read(ROOM, '{"floor":null,"name":"a"}', dialect=OPENAI).text == '{"name": "a"}'
    assert read(list[int], '{"value":[1]}', dialect=OPENAI).text == "[1]"
    assert read(list[int], "[1]", dialect=OPENAI).text == "[1]"
    with pytest.raises(Rejected):
        read(ROOM, '{"floor":null,"name":"a"}')


@pytest.mark.parametrize(
    ("schema", "text"),
    [(list[Quote], '["Ada", "Byron"]'), (Quote, '"Love"'), (dict[Quote, int], '{"Byron": 1}')],
)
def test_quotes_are_checked_against_the_document(schema, text):
    with pytest.raises(Rejected, match="not a quote"):
        read(schema, text)


def test_a_cut_quote_ends_with_its_word():
    assert read(list[Quote], '["Ada Love', "budget").text == '["Ada Lovelace"]'
    assert read(list[Quote], '["Ada", "Byr', "budget").text == '["Ada"]'
    with pytest.raises(InputError, match="requires a quote"):
        start(Quote, prompt=" ")


def test_a_value_streams_as_it_grows_and_a_retry_goes_on_from_there():
    pieces = []
    reply = start(Person, on_text=pieces.append)
    for piece in ['{\n "name":"A', 'da",\n"age"', ': "old"}']:
        reply.add(piece)
    assert pieces == ['{"name": "A', 'da"']
    assert reply.finish("complete", 1, 2) is None
    assert not reply.request.sampling.greedy
    reply.add('{"age": 36, "name": "Ada"}')
    completion = reply.finish("complete", 1, 2)
    assert "".join(pieces) == completion.text == '{"name": "Ada", "age": 36}'
    assert (completion.input_tokens, completion.output_tokens) == (2, 4)


def test_a_retry_cannot_take_back_what_was_streamed():
    reply = start(Person, on_text=lambda piece: None)
    reply.add('{"name": "Ada", ')
    for _ in range(2):
        assert reply.finish("complete", 0, 0) is None
        reply.add('{"name": "Bob", "age": 1}')
    with pytest.raises(Rejected, match=r"3 attempts.*streamed already"):
        reply.finish("complete", 0, 0)


def test_stop_strings_are_left_out_however_they_are_split():
    assert read(None, "one, two. three", stop_strings=("o. t", "ee")).text == "one, tw"
    assert read(None, "one, two.", stop_strings=("o. t",)).text == "one, two."
    closed = read(Person, '{\n"name":"Ada, Lady","age":3}', stop_strings=("\n", ", L"))
    assert (closed.text, closed.ending) == ('{"name": "Ada", "age": 0}', "stop")


def test_halves_of_a_character_are_joined():
    assert read(None, "a\ud83d\ude4fb\udc00").text == "a🙏b\ufffd"


def test_scores_follow_their_values_to_their_new_places():
    reply = start(Person, policy=Weighing(lambda _: 1.0))
    tokens = [('{"age":', 0.1), (" 3", 0.5), ("6", 0.5), (",", 0.8), ('"name":', 0.1)]
    for token, chance in [*tokens, ('"A"', 0.9), ("}", 0.1)]:
        reply.add(token, [Score(0, len(token), chance)])
    completion = reply.finish("complete", 0, 0)
    found = {completion.text[each.start : each.end]: each.probability for each in completion.scores}
    assert found == {'"A"': 0.9, "36": pytest.approx(0.2)}
    assert math.isnan(read(int, "1").scores[0].probability)
