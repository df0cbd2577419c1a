import json
from concurrent.futures import ThreadPoolExecutor
from random import Random

import jsonschema
import pytest

from structgen.errors import BudgetError
from structgen.filters import ChoiceFilter, PrefixFilter, RegexFilter, SchemaFilter
from structgen.filters.constraints import closing
from structgen.filters.constraints.constraint import Constraint, minimum_tokens
from structgen.filters.constraints.endings import Endings
from structgen.filters.llguidance import matcher
from structgen.filters.masks import unpack
from structgen.filters.vocabulary import Vocabulary
from tests.support.sequences import babble, pick, say, start
from tests.support.vocabularies import VOCABULARIES, byte_level, byte_level_json


def record(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


TEXT = {"type": "string"}
DIGIT = {"type": "integer", "minimum": 0, "maximum": 3}
SET = {"type": "array", "items": DIGIT, "uniqueItems": True}
LIST = {"type": "array", "items": DIGIT}
PERSON = record(name=TEXT, tags={"type": "array", "items": TEXT}, year={"type": "integer"})
SCHEMAS = {
    "record": PERSON,
    "anything": {},
    "number": {"type": "number", "exclusiveMinimum": -2.5, "maximum": 100},
    "bare multiple": {"type": "integer", "multipleOf": 7, "minimum": 1, "maximum": 200},
    "multiples": {"type": "array", "items": record(a={"type": "integer", "multipleOf": 13})},
    "multiple or constant": {
        "type": "array",
        "items": {"anyOf": [{"type": "integer", "multipleOf": 7, "maximum": 50}, {"const": 12}]},
    },
    "set": SET | {"minItems": 3},
    "set of sets": {"type": "array", "items": SET | {"maxItems": 1}, "uniqueItems": True},
    "set of labels": {"type": "array", "items": {"enum": ["male", "female"]}, "uniqueItems": True},
    "map": {
        "type": "object",
        "propertyNames": {"enum": ["a", "b", "name"]},
        "additionalProperties": DIGIT,
        "minProperties": 2,
    },
    "late tag": {
        "anyOf": [record(a=SET, b={"const": "set"}), record(a=LIST, b={"const": "list"})],
    },
    "late tag after a multiple": {
        "anyOf": [
            record(a={"type": "integer", "multipleOf": 7}, b={"const": "weeks"}),
            record(a={"type": "integer"}, b={"const": "days"}),
        ],
    },
    "pattern": {"type": "string", "pattern": '^[a"\n日]+-[0-9]{2}$', "minLength": 6},
    "date": {"type": "string", "format": "date"},
    "tree": record(a={"type": "array", "items": {"$ref": "#"}}),
}
every_schema = pytest.mark.parametrize("schema", SCHEMAS.values(), ids=list(SCHEMAS))


@pytest.fixture(params=VOCABULARIES.values(), ids=list(VOCABULARIES))
def vocabulary(request):
    return request.param()


@every_schema
def test_noise_gives_a_valid_value_at_every_budget(schema, vocabulary):
    filters = [SchemaFilter(schema)]
    least = minimum_tokens(filters, vocabulary)
    validator = jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker())
    for budget in [*range(least, least + 20), 80]:
        constraint = Constraint(filters, vocabulary, budget)
        output = babble(constraint, vocabulary, budget, Random(budget))

        validator.validate(json.loads(output.text, object_pairs_hook=with_distinct_keys))
        assert output.tokens == len(output.pieces) + len(vocabulary.encode(output.ending)) <= budget
        assert output.truncated == bool(output.cut)


def with_distinct_keys(pairs):
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


@every_schema
def test_masks_agree_with_asking_about_each_token(schema, vocabulary):
    constraint, random = start(schema, vocabulary=vocabulary), Random(1)
    for _ in range(25):
        allowed = [token for token in range(vocabulary.size) if constraint.allows(token)]
        forced = constraint.forced()
        assert unpack(constraint.mask()) == (forced[:1] or allowed)
        assert set(forced[:1]) <= set(allowed)
        if constraint.finished or constraint.looping:
            break
        constraint.advance(
            pick([t for t in allowed if t not in vocabulary.eos] or [3], vocabulary, random)
        )


@pytest.mark.parametrize("name", [name for name in SCHEMAS if "multiple" in name or "tag" in name])
def test_every_allowed_token_leads_to_a_valid_end(name):
    vocabulary, schema = byte_level(), SchemaFilter(SCHEMAS[name])
    for seed in range(6):
        constraint, random = start(schema), Random(seed)
        while len(constraint.pieces) < 20 and not (constraint.finished or constraint.looping):
            tokens = [t for t in unpack(constraint.mask()) if t not in vocabulary.eos]
            if not tokens:
                break
            for token in tokens:
                constraint.advance(token)
                assert schema.closer.ending(b"".join(constraint.pieces)), constraint.pieces
                constraint.rollback(1)
            constraint.advance(pick(tokens, vocabulary, random))


@every_schema
def test_rollback_is_the_same_as_never_having_advanced(schema, vocabulary):
    def state(constraint):
        mask = unpack(constraint.mask())
        return mask, constraint.forced(), constraint.finished, constraint.close(), constraint.pieces

    constraint, random, said = start(schema, vocabulary=vocabulary), Random(2), []
    for _ in range(8):
        for _ in range(6):
            if tokens := [t for t in unpack(constraint.mask()) if t not in vocabulary.eos]:
                said.append(pick(tokens, vocabulary, random))
                constraint.advance(said[-1])
        count = random.randint(0, min(len(said), 6))
        constraint.rollback(count)
        del said[len(said) - count :]

        replay = start(schema, vocabulary=vocabulary)
        for token in said:
            replay.advance(token)
        assert state(constraint) == state(replay)


def test_an_answer_that_exactly_fits_is_not_stopped(vocabulary):
    text = '{"name": "Superman", "tags": ["flight"], "year": 1938}'
    size = len(vocabulary.encode(text.encode()))

    whole = say(PERSON, text, size, vocabulary)
    short = say(PERSON, text, size - 1, vocabulary)

    assert (whole.text.decode(), whole.tokens, whole.truncated) == (text, size, False)
    assert short.truncated
    assert short.cut == ("/year",)
    assert json.loads(short.text)["tags"] == ["flight"]


def test_a_long_way_back_makes_few_endings_and_keeps_all_that_fits(monkeypatch):
    schema = {"type": "array", "items": {"type": "integer"}, "minItems": 300}
    text = json.dumps(list(range(10**5, 10**5 + 300))).encode()
    budget = minimum_tokens([SchemaFilter(schema)], byte_level()) + 100
    constraint = start(schema, max_tokens=budget)
    for token in byte_level().encode(text)[:budget]:
        constraint.advance(token)
    tried, within = [], Endings.within
    monkeypatch.setattr(Endings, "within", lambda *args: tried.append(args) or within(*args))

    output = constraint.close()
    assert 0 < len(tried) < 100
    monkeypatch.setattr(closing, "_NEAR", budget)
    assert constraint.close() == output


def test_a_budget_below_the_shortest_value_names_the_minimum():
    least = minimum_tokens([SchemaFilter(PERSON)], byte_level())
    with pytest.raises(BudgetError, match=f"needs at least {least} tokens, but max_tokens is 3"):
        start(PERSON, max_tokens=3)


def test_a_bare_number_that_fills_the_budget_is_cut_unless_the_model_ended_it():
    constraint = start({"type": "integer"}, "7", max_tokens=1)
    assert constraint.close().cut == ("",)
    assert not constraint.close(eos=True).truncated


@pytest.mark.parametrize(
    ("filters", "text", "finished"),
    [
        ([PrefixFilter(["Yes"])], "Yes", True),
        ([RegexFilter("a+")], "a", True),
        ([ChoiceFilter(["no", "none"])], "no", True),
        ([SchemaFilter({"type": "integer"})], "1", False),
        ([SchemaFilter({"enum": [1, 12]})], "1", False),
        ([], "", False),
    ],
)
def test_prefer_eos_ends_as_soon_as_it_may_but_lets_a_number_grow(filters, text, finished):
    eager = start(filters, text, prefer_eos=True)
    assert eager.finished == finished
    assert (unpack(eager.mask()) == [0, 2]) == finished
    assert not start(filters, text).finished


def test_without_filters_every_token_is_taken():
    constraint = start([], "a")
    constraint.advance(1)
    constraint.advance(byte_level().encode(b"b")[0])
    assert (constraint.close().text, constraint.close().truncated) == (b"ab", False)


@pytest.mark.parametrize("filters", [[PrefixFilter(["a"])], [RegexFilter(r"[\s\S]*")]])
def test_control_tokens_are_never_allowed(filters, vocabulary):
    allowed = unpack(start(filters, "a", vocabulary=vocabulary).mask())
    assert {token for token in allowed if not vocabulary.token_bytes[token]} == set(vocabulary.eos)


def test_forced_text_is_split_naturally_and_holds_back_what_could_merge(vocabulary):
    constraint = start(record(secret_identity=TEXT), '{"', vocabulary=vocabulary)
    natural = vocabulary.encode(b'secret_identity": "Clark"}')

    forced = constraint.forced()

    assert forced == natural[: len(forced)]
    assert b"secret" in vocabulary.decode(forced)
    assert b'"' not in vocabulary.decode(forced)


@pytest.mark.parametrize("text", ["a <|im_end|> b", "</s><s>", " x▁y", "e\u0301\ufb01"])
def test_forced_text_stays_plain_bytes(text, vocabulary):
    constraint = start({"const": text}, vocabulary=vocabulary)
    while not constraint.finished:
        constraint.advance(unpack(constraint.mask())[-1])
    assert json.loads(constraint.close().text) == text
    assert not constraint.close().truncated


def test_a_refused_token_ends_the_sequence_validly():
    constraint = start(PERSON, '{"name": "Bat')
    constraint.advance(byte_level().encode(b"\n")[0])

    assert constraint.looping
    assert json.loads(constraint.close().text)["name"] == "Bat"
    constraint.rollback(1)
    assert not constraint.looping


def test_a_matcher_at_its_limit_never_looks_finished(monkeypatch):
    from llguidance import LLParserLimits

    filters = [SchemaFilter({"type": "string", "maxLength": 300})]
    monkeypatch.setattr(matcher, "_limits", lambda _: LLParserLimits(max_lexer_states=60))
    vocabulary = Vocabulary(byte_level_json(), eos=[2])
    constraint = start(filters, '"', vocabulary=vocabulary)
    [letter] = vocabulary.encode(b"q")
    while letter in unpack(constraint.mask()):
        constraint.advance(letter)

    assert len(constraint.pieces) < 60
    assert not constraint.finished
    assert unpack(constraint.mask()) == [2]
    assert constraint.close().truncated
    assert set(json.loads(constraint.close().text)) <= {"q"}


def test_threads_share_a_vocabulary_and_its_grammars():
    def run(vocabulary, seed):
        filters = [SchemaFilter(record(a={"const": seed % 3}, b=SET)), PrefixFilter(["{", " {"])]
        return babble(Constraint(filters, vocabulary, 30), vocabulary, 30, Random(seed))

    cold = Vocabulary(byte_level_json(), eos=[2, 0], size=500)
    with ThreadPoolExecutor(8) as pool:
        outputs = list(pool.map(lambda seed: run(cold, seed), range(32)))

    assert outputs == [run(byte_level(), seed) for seed in range(32)]
