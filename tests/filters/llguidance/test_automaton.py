"""What is remembered of a schema, and the quotes held on top of it, against llguidance alone."""

import json
from random import Random

import pytest
from hypothesis import given, settings

from structgen import Quote
from structgen.filters import SchemaFilter
from structgen.filters.llguidance import automaton, matcher
from structgen.filters.llguidance.parser import LLGuidanceParser
from structgen.filters.llguidance.quotes import QuoteMatcher
from structgen.filters.masks import unpack
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.schema import Schema
from tests.support.generated_schemas import schemas
from tests.support.sequences import can_say
from tests.support.vocabularies import VOCABULARIES, byte_level_json

TEXT = {"type": "string"}
QUOTE = TEXT | {"x-quote": True}
NULL = {"type": "null"}


def record(**fields):
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields)[:2],
        "additionalProperties": False,
    }


def some(items, **limits):
    return {"type": "array", "items": items, **limits}


PLAIN_QUOTES = [
    QUOTE,
    some(QUOTE, maxItems=3),
    some(some(QUOTE | {"minLength": 3, "maxLength": 9}, minItems=1)),
    record(name={"anyOf": [QUOTE, NULL]}, a=TEXT | {"maxLength": 2}, b=some(QUOTE), text=QUOTE),
    some(record(a=QUOTE | {"maxLength": 5}, b={"enum": ["x", "y"]}, id={"type": "integer"})),
    {"type": "object", "additionalProperties": QUOTE},
    {"type": "array", "prefixItems": [TEXT, QUOTE], "items": {"type": "boolean"}},
]
OTHER_QUOTES = [
    QUOTE | {"pattern": "^[a-z]+$"},
    {"anyOf": [QUOTE, {"const": "none"}]},
    {"anyOf": [record(a=QUOTE, b=NULL), record(a=TEXT, c=NULL)]},
    dict[Quote, int],
]
DOCUMENTS = [
    "Batman, the hero, first appeared in the year 1939. The hero",
    'She said "hello"\nand left \\ Zürich, 日本語 😀 a", "b"]',
    "a a a aa a\ud800 x y ",
]


def assert_alike(schema, vocabulary, document, random, walks):
    parser = LLGuidanceParser(Schema.of(schema).shape, "it")
    tokens = unpack(vocabulary.text_mask)
    for _ in range(walks):
        ours = parser.matcher(vocabulary, document)
        theirs, said = parser.document_matcher(vocabulary, document), []
        for _ in range(30):
            text = vocabulary.decode(said)
            allowed = [token for token in tokens if theirs.accepts([token])]
            if random.random() < 0.5:  # a mask that is known changes how a token is looked up
                assert [token for token in tokens if ours.accepts([token])] == allowed, text
            assert ours.complete == theirs.complete, text
            forced = ours.forced()
            assert theirs.forced_bytes().startswith(vocabulary.decode(forced)), text
            assert isinstance(ours, QuoteMatcher) or forced == theirs.forced(), text
            if not forced:
                offered = unpack(ours.mask() & vocabulary.text_mask)
                assert set(offered) <= set(allowed), text
                assert set(offered) >= set(unpack(theirs.mask() & vocabulary.text_mask)), text
            if not allowed:
                assert ours.exhausted
                break
            marked = [t for t in allowed if set(vocabulary.token_bytes[t]) & set(b'",]}')]
            said.append(random.choice(marked if marked and random.random() < 0.4 else allowed))
            run = [said[-1], *random.choices(tokens, k=2)]
            assert ours.accepts(run) == theirs.accepts(run), text
            back = random.randint(1, min(len(said), 3)) if random.random() < 0.1 else 0
            for each in (ours, theirs):
                each.advance(run[0])
                each.rollback(back)
            del said[len(said) - back :]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(schemas())
def test_texts_in_one_situation_go_on_alike(generated):
    assert_alike(generated.type, VOCABULARIES["byte_level"](), "", Random(0), walks=4)


@pytest.mark.parametrize("build", VOCABULARIES.values())
@pytest.mark.parametrize("schema", PLAIN_QUOTES, ids=range(len(PLAIN_QUOTES)))
def test_quotes_are_those_of_a_grammar_that_holds_the_document(schema, build):
    for document in DOCUMENTS:
        assert isinstance(SchemaFilter(schema, document=document).matcher(build()), QuoteMatcher)
        assert_alike(schema, build(), document, Random(1), walks=5)


@pytest.mark.parametrize("schema", OTHER_QUOTES, ids=range(len(OTHER_QUOTES)))
def test_a_quote_that_its_place_does_not_give_away_has_a_grammar_of_its_own(schema):
    found = SchemaFilter(schema, document=DOCUMENTS[0]).matcher(VOCABULARIES["byte_level"]())
    assert isinstance(found, matcher.GrammarMatcher)


def test_the_rest_of_a_word_is_forced():
    vocabulary = VOCABULARIES["byte_level"]()
    quoting = SchemaFilter(QUOTE, document="a Qxzjqxzjqxzj b").matcher(vocabulary)
    said = vocabulary.encode(b'"Q')
    for token in said:
        quoting.advance(token)
    while forced := quoting.forced():
        said += forced
        quoting.advance(*forced)
    assert vocabulary.decode(said) == b'"Qxzjqxzjqxzj'


def test_a_mask_does_not_outlast_a_rollback():
    vocabulary = VOCABULARIES["sentencepiece"]()
    parser = LLGuidanceParser(Schema.of(list[list[str]]).shape, "it")
    used, fresh = (parser.document_matcher(vocabulary, "") for _ in range(2))
    for token in (first := vocabulary.encode(b'[["x"]')):
        used.advance(token)
    used.mask()
    used.rollback(len(first))
    for token in vocabulary.encode(b' [["said"'):
        used.advance(token)
        fresh.advance(token)
    assert unpack(used.mask()) == unpack(fresh.mask())


def say(schema_filter, vocabulary, value):
    following = schema_filter.matcher(vocabulary)
    for token in vocabulary.encode(json.dumps(value).encode()):
        following.forced()
        following.mask()
        assert following.accepts([token])
        following.advance(token)
    assert following.complete


def test_llguidance_is_not_asked_about_another_document(monkeypatch):
    vocabulary = Vocabulary(byte_level_json(), eos=[0])
    general = SchemaFilter(record(name=QUOTE, note=TEXT))
    say(general.for_document("It is Batman"), vocabulary, {"name": "Batman", "note": "a hero"})
    monkeypatch.delattr(automaton, "GrammarMatcher")
    monkeypatch.delattr(LLGuidanceParser, "document_matcher")
    say(general.for_document("Clark Kent"), vocabulary, {"name": "Clark Kent", "note": "the zero"})


def test_an_automaton_that_is_full_starts_anew(monkeypatch):
    monkeypatch.setattr(automaton, "_MOST_BYTES", 20_000)
    vocabulary = Vocabulary(byte_level_json(), eos=[0])
    numbers = SchemaFilter(some({"type": "integer"}))
    known = numbers.matcher(vocabulary)._automaton
    for first in range(0, 1000, 50):
        say(numbers, vocabulary, list(range(first, first + 50)))
        assert len(known._states) <= 20
    assert not can_say(numbers, "[01]")
