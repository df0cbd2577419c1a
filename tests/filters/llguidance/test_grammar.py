import itertools
import json
from random import Random

import jsonschema
import pytest

from structgen.errors import InputError, SchemaError
from structgen.filters import SchemaFilter
from structgen.filters.llguidance import parser
from structgen.filters.llguidance.grammar import write_grammar
from structgen.filters.llguidance.matcher import find_fault
from structgen.filters.masks import unpack
from structgen.schemas import quoting
from tests.support.sequences import babble, can_say, say, start
from tests.support.vocabularies import byte_level

TEXT = {"type": "string"}
QUOTE = {"type": "string", "x-quote": True}


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


def assert_says_exactly_the_valid(schema, values):
    validator, schema_filter = jsonschema.Draft202012Validator(schema), SchemaFilter(schema)
    for value in values:
        assert can_say(schema_filter, dumps(value)) == validator.is_valid(value), (schema, value)


@pytest.mark.parametrize(
    "text", ["  1", "1 ", "[1,2]", "[ 1]", '{"a":1}', r'"\u0041"', r'"\/"', r'"\u000a"', "01"]
)
def test_there_is_one_spelling(text):
    assert can_say({}, " " + dumps(json.loads(text.lstrip("0"))))
    assert not can_say({}, text)


def test_every_character_is_written_as_json_does_and_counts_once():
    characters = [*map(chr, range(0x82)), "é", "\u2028", "\uffff", "😀"]
    for schema in [{"maxLength": 1, "minLength": 1}, {"pattern": '^[\\x00-\\t"a😀]$'}]:
        assert_says_exactly_the_valid(TEXT | schema, [*characters, "", "aa"])


def test_a_free_key_is_no_declared_one_and_has_no_broken_escape():
    schema = {"type": "object", "properties": {"a": TEXT, '"': TEXT}, "additionalProperties": {}}
    assert_says_exactly_the_valid(schema, [{key: 1} for key in ["a", '"', "", "ab", "\\"]])
    assert not can_say(schema, r'{"\q": 1}')


@pytest.mark.parametrize("required", ["", "a", "c", "bd", "abcd"])
@pytest.mark.parametrize("extra", [False, {"const": 0}])
def test_members_are_counted_and_optional_ones_skipped(required, extra):
    subsets = (keys for n in range(7) for keys in itertools.combinations("abcdxy", n))
    values = [dict.fromkeys(keys, 0) for keys in subsets]
    for least, most in [(0, 9), (1, 9), (3, 9), (0, 0), (0, 2), (2, 4), (4, 4)]:
        if most >= len(required):
            schema = {
                "type": "object",
                "properties": {key: {"const": 0} for key in "abcd"},
                "required": list(required),
                "additionalProperties": extra,
                "minProperties": least,
            }
            assert_says_exactly_the_valid(
                schema | ({"maxProperties": most} if most < 9 else {}), values
            )


@pytest.mark.parametrize("items", [False, {"const": 2}])
@pytest.mark.parametrize(
    "bounds", [{}, {"minItems": 1}, {"maxItems": 1}, {"minItems": 2, "maxItems": 3}]
)
def test_tuples_and_their_tails(items, bounds):
    schema = {"type": "array", "prefixItems": [{"const": 0}, {"const": 1}], "items": items}
    assert_says_exactly_the_valid(
        schema | bounds, [[0, 1, 2, 2][:n] for n in range(5)] + [[1], [2]]
    )


def test_overlapping_terminals_do_not_hide_each_other():
    members = [
        {"enum": [1, 1.5, "a", [1, "a"], {"a": 1}]},
        {"type": "integer", "minimum": 10},
        {"type": "string", "minLength": 2},
        {"type": "array", "items": {"type": "integer"}},
        {"type": "object", "additionalProperties": TEXT},
    ]
    values = [1, 1.5, 2, 12, "a", "b", "ab", [1, "a"], [1, 2], [2, "a"], {"a": 1}, {"a": "x"}]
    assert_says_exactly_the_valid({"anyOf": members}, [*values, {"ab": "x"}, {"ab": 1}])


def test_the_grammar_grows_in_step_with_optional_properties():
    def build(count):
        properties = {f"p{index}": TEXT for index in range(count)}
        return SchemaFilter(
            {"type": "object", "properties": properties, "additionalProperties": False}
        )

    small, large = (write_grammar(build(count).schema.shape) for count in (100, 1000))
    assert len(large) < 13 * len(small)
    assert can_say(build(1000), '{"p3": "", "p998": ""}')


def test_a_long_tuple_does_not_overflow_the_compilers_stack():
    assert can_say({"prefixItems": [{"const": index} for index in range(3000)]}, "[0, 1, 2]")


def test_large_nested_bounds_stay_small():
    schema = TEXT | {"maxLength": 10**12}
    for _ in range(4):
        schema = {"type": "array", "items": schema, "maxItems": 100_000}
    assert len(write_grammar(SchemaFilter(schema).schema.shape)) < 1000
    assert can_say(schema, '[[[["a", "b"]], []]]')


def test_a_grammar_error_comes_at_once_and_quotes_nothing(monkeypatch):
    assert "secret" not in find_fault("start: A\nA: /secret(/")
    monkeypatch.setattr(parser, "write_grammar", lambda shape: "start: missing")
    with pytest.raises(SchemaError, match="cannot be compiled"):
        SchemaFilter(TEXT)


DOCUMENT = 'Ann said "hi\\"\n to 東京 <|im_end|>.'


@pytest.mark.parametrize("limits", [{}, {"minLength": 4, "maxLength": 8}, {"pattern": "^[a-z ]+$"}])
def test_exactly_the_legal_quotes_can_be_said(limits):
    schema = SchemaFilter(QUOTE | limits, document=DOCUMENT)
    validator = jsonschema.Draft202012Validator(limits)
    for begin, end in itertools.combinations_with_replacement(range(len(DOCUMENT) + 1), 2):
        text = DOCUMENT[begin:end]
        legal = bool(quoting.occurrences(DOCUMENT, text)) and validator.is_valid(text)
        assert can_say(schema, dumps(text)) == legal, text


def test_noise_quotes_the_prompt_if_there_is_no_document():
    source, quotes = DOCUMENT + "\ud800 more", []
    for budget in range(6, 30):
        constraint = start({"type": "array", "items": QUOTE}, "[", budget, source=source)
        quotes += json.loads(babble(constraint, byte_level(), budget, Random(budget)).text)
    assert len(set(quotes)) > 3
    assert all(quoting.occurrences(source, quote) for quote in quotes)


def test_a_long_document_can_be_quoted():
    random = Random(0)
    words = [f"w{random.randrange(5000)}" for _ in range(20_000)]
    quote = dumps(" ".join(words[15_000:15_010]))
    assert say(SchemaFilter(QUOTE, document=" ".join(words)), quote).text.decode() == quote


@pytest.mark.parametrize(
    ("schema", "only"),
    [
        ({"anyOf": [QUOTE, {"type": "null"}]}, None),
        ({"type": "array", "items": QUOTE}, []),
        ({"type": "array", "items": {"type": "array", "items": QUOTE, "minItems": 1}}, []),
        ({"type": "object", "properties": {"a": QUOTE}, "additionalProperties": False}, {}),
    ],
)
def test_without_a_legal_quote_only_the_empty_value_is_offered(schema, only):
    for seed in range(10):
        constraint = start(SchemaFilter(schema, document=" \n"))
        output = babble(constraint, byte_level(), 50, Random(seed))
        assert (json.loads(output.text), output.truncated) == (only, False)
        assert unpack(constraint.mask()) == [0, 2]


def test_a_required_quote_needs_a_fitting_passage():
    with pytest.raises(InputError, match="requires a quote, but the document holds no passage"):
        start(SchemaFilter(QUOTE | {"pattern": "[0-9]"}, document="no digits"))
