"""The filters on their own, and in any company."""

import json
import pickle
import re
from dataclasses import dataclass
from random import Random

import pytest

from structgen.errors import FilterError, OptionError
from structgen.filters import ChoiceFilter, Filter, PrefixFilter, RegexFilter, SchemaFilter
from structgen.filters.base import Matcher
from structgen.filters.constraints.constraint import Constraint, minimum_tokens
from structgen.filters.masks import unpack
from tests.support.sequences import babble, can_say, say, start
from tests.support.vocabularies import VOCABULARIES, byte_level

NAMED = {
    "type": "object",
    "properties": {"name": {"type": "string"}},
    "required": ["name"],
    "additionalProperties": False,
}


@dataclass
class EndsWithBang(Filter):
    """A user's filter: unhashable, and with nothing but the required methods."""

    def matcher(self, vocabulary):
        return BangMatcher(vocabulary)


class BangMatcher(Matcher):
    def __init__(self, vocabulary):
        super().__init__(vocabulary)
        self.tokens = []

    def accepts(self, tokens):
        return len(tokens)

    def advance(self, token):
        self.tokens.append(token)

    def rollback(self, count):
        del self.tokens[-count:]

    @property
    def complete(self):
        return self.vocabulary.decode(self.tokens).endswith(b"!")


@pytest.mark.parametrize("build", VOCABULARIES.values())
@pytest.mark.parametrize(
    ("filters", "pattern"),
    [
        (
            [PrefixFilter(["The answer is 日本", "Here is some"])],
            "(The answer is 日本|Here is some).*",
        ),
        ([RegexFilter(r"[a-c日]{3,}/\d\d")], r"[a-c日]{3,}/\d\d"),
        ([ChoiceFilter(["yes", 'no "x"\n\\', "yes, indeed"])], r'yes|no "x"\n\\|yes, indeed'),
        ([RegexFilter("[ab]{4,}"), RegexFilter(".*ba")], "[ab]{2,}ba"),
        ([RegexFilter("[a-z ]+!"), PrefixFilter(["the hero", "1"])], "the hero[a-z ]*!"),
        ([SchemaFilter(NAMED), PrefixFilter(['{"name": "Bat'])], r'\{"name": "Bat.*"\}'),
        ([PrefixFilter(["{", " {"]), SchemaFilter(NAMED)], r' ?\{"name": ".*"\}'),
        ([SchemaFilter(NAMED), RegexFilter(".*man.*")], r' ?\{"name": ".*man.*"\}'),
        ([SchemaFilter({"type": "integer"}), ChoiceFilter(["1", "12x", "25"])], "1|25"),
        ([EndsWithBang(), PrefixFilter(["Hi"])], "Hi.*!"),
    ],
)
def test_noise_satisfies_every_filter_within_the_budget(filters, pattern, build):
    vocabulary = build()
    least = minimum_tokens(filters, vocabulary)
    for budget in range(least, least + 12):
        output = babble(Constraint(filters, vocabulary, budget), vocabulary, budget, Random(budget))
        assert re.fullmatch(pattern, output.text.decode(errors="replace"), re.DOTALL)
        assert output.tokens <= budget


def test_prefix_masks_agree_with_the_definition():
    prefixes = [b"Here is", b"He", b'{"name']
    for text in ["", "H", '{"n', "He"]:
        mask = start(PrefixFilter([p.decode() for p in prefixes]), text).mask()
        after = [(t, text.encode() + p) for t, p in enumerate(byte_level().token_bytes) if p]
        fitting = [t for t, a in after if any(a.startswith(p) or p.startswith(a) for p in prefixes)]
        assert [token for token in unpack(mask) if token not in byte_level().eos] == fitting


def test_a_long_prefix_is_forced():
    forced = start([SchemaFilter(NAMED), PrefixFilter(['{"name": "Batman and Robin'])]).forced()
    assert byte_level().decode(forced).startswith(b'{"name": "Batman and')


def test_strings_that_another_filter_refuses_are_no_dead_end():
    constraint = start([SchemaFilter({"type": "integer"}), ChoiceFilter(["1", "12x"])], "1")
    assert constraint.finished


def test_a_pattern_must_match_the_whole_text():
    assert can_say(RegexFilter("a|bc"), "bc")
    assert not can_say(RegexFilter("a|bc"), "abc")


def test_an_ending_shaped_by_a_prefix_marks_its_fields():
    output = say([SchemaFilter(NAMED), PrefixFilter(['{"name": "Bat'])], "")
    assert json.loads(output.text) == {"name": "Bat"}
    assert "/name" in output.cut


@pytest.mark.parametrize(
    "filters",
    [
        [SchemaFilter(NAMED), PrefixFilter(["["])],
        [SchemaFilter(NAMED), PrefixFilter(["[", "x"])],
        [RegexFilter("a+"), RegexFilter("b+")],
        [RegexFilter(r"[^\s\S]")],
        [ChoiceFilter(["a"]), ChoiceFilter(["ab"])],
        [SchemaFilter(NAMED), RegexFilter(".*x")],
    ],
)
def test_a_contradiction_is_refused(filters):
    with pytest.raises(FilterError, match="No text was found that satisfies"):
        start(filters)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: PrefixFilter("abc"), "takes a list of strings"),
        (lambda: ChoiceFilter([]), "empty list"),
        (lambda: ChoiceFilter(["a", 1]), "item 1 is 1"),
        (lambda: ChoiceFilter(["\ud800"]), "valid Unicode"),
        (lambda: RegexFilter("(a"), "RegexFilter: "),
        (lambda: RegexFilter(r"(.+)\1"), "back-reference"),
        (lambda: RegexFilter(re.compile("a")), "takes a str"),
        (lambda: start([NAMED]), "is not a filter"),
    ],
)
def test_a_malformed_filter_is_refused(build, message):
    with pytest.raises(FilterError, match=message):
        build()


def test_an_unknown_parser_is_refused():
    with pytest.raises(OptionError, match="no parser named 'regex'"):
        SchemaFilter(NAMED, parser="regex")


def test_filters_are_values():
    def build():
        return [
            SchemaFilter(dict(NAMED)),
            PrefixFilter(["a"]),
            ChoiceFilter(["a"]),
            RegexFilter("a"),
        ]

    assert build() == build() == pickle.loads(pickle.dumps(build()))
    assert len({*build(), *build()}) == 4
    assert SchemaFilter({"const": 1}) != SchemaFilter({"const": True})
    for each, name in zip(build(), ["schema", "strings", "strings", "pattern"], strict=True):
        with pytest.raises(AttributeError):
            setattr(each, name, None)
