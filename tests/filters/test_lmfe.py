import datetime as dt
import json
from decimal import Decimal
from random import Random
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, EmailStr, Field, HttpUrl, TypeAdapter

from structgen.errors import SchemaError
from structgen.filters import SchemaFilter
from structgen.filters.constraints.constraint import Constraint, minimum_tokens
from structgen.filters.masks import unpack
from structgen.schemas.builtin import Hero
from structgen.schemas.quote import Quote
from tests.support.vocabularies import byte_level, sentencepiece

DOCUMENT = 'Zoë said "hello"\nin 東京, twice.'


class Reading(BaseModel):
    level: float = Field(gt=-0.5, le=10)
    axis: int = Field(ge=0, le=180, multiple_of=7)
    price: Decimal = Field(max_digits=5, decimal_places=2)
    code: str = Field(pattern=r"^\w+$", min_length=2, max_length=4)
    day: dt.date | None = None
    mark: Literal['a"b', "東", 1, 12, None] = None


class Links(BaseModel):
    mail: EmailStr
    site: HttpUrl


class Cited(BaseModel):
    short: Annotated[Quote, Field(min_length=4, max_length=9)]
    others: list[Quote]
    impossible: Annotated[Quote, Field(min_length=99)] | None = None


class Left(BaseModel):
    child: "Left | Right | None"
    left: bool


class Right(BaseModel):
    child: "Left | Right | None"
    right: bool


Left.model_rebuild()
COUNTED = {
    "type": "object",
    "properties": {"a": {"type": "null"}, "b": {"const": [1, {"c": 2}]}, "d": {"type": "boolean"}},
    "required": ["b"],
    "additionalProperties": {"type": "string", "minLength": 1, "maxLength": 3},
    "minProperties": 2,
    "maxProperties": 3,
}
TYPES = [Hero, Reading, Links, Cited, Left, int, set[int], dict[str, Any], tuple[str, bool]]
each_vocabulary = pytest.mark.parametrize("make", [byte_level, sentencepiece])


def pick(allowed, vocabulary, random):
    """A random token, often one that ends something, so that a walk gets through the schema."""
    closers = [t for t in allowed if not set(vocabulary.token_bytes[t]).isdisjoint(b'",]}')]
    return random.choice(closers if closers and random.random() < 0.3 else allowed)


@each_vocabulary
@pytest.mark.parametrize("schema", [*TYPES, COUNTED], ids=lambda schema: str(schema)[-20:])
def test_masks_equal_llguidance(schema, make):
    vocabulary, random = make(), Random(0)
    text_mask = vocabulary.text_mask
    for _ in range(2):
        ours, theirs = (
            SchemaFilter(schema, parser, DOCUMENT).matcher(vocabulary)
            for parser in ("lmfe", "llguidance")
        )
        text = b""
        for _ in range(80):
            allowed = unpack(ours.mask() & text_mask)
            assert allowed == [t for t in unpack(text_mask) if ours.accepts([t])], text
            assert allowed == [t for t in unpack(text_mask) if theirs.accepts([t])], text
            assert ours.complete == theirs.complete, text
            assert ours.accepts(ours.forced()) == len(ours.forced())
            if not allowed:
                assert ours.complete
                break
            ours.advance(random.choice(allowed))
            ours.rollback(1)
            token = pick(allowed, vocabulary, random)
            ours.advance(token)
            theirs.advance(token)
            text += vocabulary.token_bytes[token]


@each_vocabulary
@pytest.mark.parametrize("schema", TYPES, ids=lambda schema: str(schema)[-20:])
def test_noise_gives_a_valid_value_at_any_budget(schema, make):
    vocabulary, random = make(), Random(0)
    filters = [SchemaFilter(schema, "lmfe", DOCUMENT)]
    least = minimum_tokens(filters, vocabulary)
    for budget in (least, least + 1, least + 7, least + 30, least + 200):
        constraint = Constraint(filters, vocabulary, budget)
        while len(constraint.pieces) < budget and not constraint.looping:
            token = pick(unpack(constraint.mask()), vocabulary, random)
            if token in vocabulary.eos:
                break
            constraint.advance(token)
        output = constraint.close()
        assert output.tokens <= budget
        TypeAdapter(schema).validate_json(output.text)


def says(schema, text):
    vocabulary = byte_level()
    matcher = SchemaFilter(schema, "lmfe").matcher(vocabulary)
    for token in vocabulary.encode(text.encode()):
        if token not in unpack(matcher.mask()):
            return False
        matcher.advance(token)
    return matcher.complete


def test_lists_have_no_hidden_cap():
    assert says(list[int], json.dumps(list(range(100))))


@pytest.mark.parametrize("text", ["[1,]", "[1,  2]", "[1]\n", "[1e2]", f"[{'1' * 40}]"])
def test_loose_json_is_refused(text):
    assert not says(list[int], text)


def test_look_alike_members_do_not_multiply_with_depth():
    value = None
    for level in range(40):
        value = {"child": value, "left" if level % 2 else "right": True}
    assert says(Left, json.dumps(value))


def test_keys_are_forced():
    vocabulary = byte_level()
    matcher = SchemaFilter(Hero, "lmfe").matcher(vocabulary)
    matcher.advance(vocabulary.encode(b"{")[0])
    assert vocabulary.decode(matcher.forced()).startswith(b'"n')


def test_a_quote_with_a_pattern_is_refused_with_its_path():
    class Order(BaseModel):
        codes: list[Annotated[Quote, Field(pattern="^A")]]

    with pytest.raises(SchemaError, match=r"Order\.codes\[\] is a quote with a pattern"):
        SchemaFilter(Order, "lmfe")
