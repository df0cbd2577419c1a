import re
from itertools import product
from random import Random
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field, TypeAdapter

from structgen.errors import SchemaError
from structgen.schemas.regex.parse import parse_pattern
from structgen.schemas.regex.search import matches
from tests.support.walks import walk

TEXTS = ["".join(text) for size in range(4) for text in product("abA1 \n", repeat=size)]
ATOMS = ["a", "b", "ab", ".", r"\d", r"\W", r"\s", "[^a]", r"[a-b\d]", r"\n"]
ASSERTIONS = ["^", "$", r"\A", r"\Z", r"\b", "(?<=a)", "(?<![ab])", "(?<!ab)"]
WRAPPERS = ["(?:{})*", "(?:{})+?", "({})?", "(?:{}){{2}}", "(?:{}){{1,4}}", "(?={})", "(?!{})"]
WRAPPERS += ["(?i:{})", "(?m:{})", "(?s:{})"]
patterns = st.recursive(
    st.sampled_from(ATOMS + ASSERTIONS),
    lambda inner: (
        st.lists(inner, min_size=2, max_size=4).map("".join)
        | st.builds("(?:{}|{})".format, inner, inner)
        | st.builds(str.format, st.sampled_from(WRAPPERS), inner)
    ),
    max_leaves=10,
)


@settings(derandomize=True, deadline=None, max_examples=250)
@given(patterns, st.booleans())
def test_trees_agree_with_re(source, search):
    oracle = re.compile(source).search if search else re.compile(source).fullmatch
    narrow = parse_pattern(source, search=search)
    wide = parse_pattern(source, search=search, widen=True)
    for text in TEXTS:
        expected = bool(oracle(text))
        # Of these texts, dialects dispute only `$` before a last newline.
        disputed = "$" in source and text.endswith("\n")
        if expected:
            assert matches(wide.regex, text), text
            assert disputed or matches(narrow.regex, text), text
        else:
            assert not narrow.exact or not matches(narrow.regex, text), text
            assert disputed or not wide.exact or not matches(wide.regex, text), text


@pytest.mark.parametrize(
    "source",
    [r"^\w+$", r"^\W\D\S$", r"^[^\w\s]+$", r"\b.\b", r"^\B.\B", r"(?i)^[^k-sß]é$", r"^\s.\d$"],
)
def test_both_engines_accept_what_is_written(source):
    rust, random = TypeAdapter(Annotated[str, Field(pattern=source)]), Random(0)
    for _ in range(100):
        text = walk(parse_pattern(source).regex, random, 6)
        assert rust.validate_python(text) == text
        assert re.search(source, text)


@pytest.mark.parametrize(
    "source",
    [r"^\p{L}\P{L}$", r"(?i)^\p{Lu}[^\p{Ll}]$", r"^\pN\p{Greek}$", "^[[:punct:]][[:^alpha:]]$"],
)
def test_rust_accepts_its_own_classes(source):
    rust, random = TypeAdapter(Annotated[str, Field(pattern=source)]), Random(0)
    for _ in range(100):
        text = walk(parse_pattern(source).regex, random, 6)
        assert rust.validate_python(text) == text


@pytest.mark.parametrize(
    ("source", "good", "bad"),
    [
        (r"^\w+$", ["Zoë", "東京", "a_1"], ["a b", "a\n", "½"]),
        (r"^\d$", ["7"], ["٣"]),
        (r"^(?<year>\d{4})-(?P<month>\d\d)\z", ["2024-01"], ["2024-1"]),
        (r"^\x41\u00e9\x{1F600}\u{41}\101\cJ\/\N{DIGIT ONE}$", ["Aé😀AA\n/1"], [""]),
        (r"(?x) ^ a \  b + $  # note", ["a bb"], ["ab"]),
        (r"^[]a-]+[^[\]]{,2}{x}$", ["]-a{x}", "abc{x}"], ["a[{x}"]),
        (r"^[\w-.]+$", ["a-."], [","]),
        (r"^[^]$", ["\n"], [""]),
        (r"(^|,)a(,|$)", ["a", "b,a,c"], ["ba"]),
        (r"^(\d{1,3}(\.|$)){4}$", ["1.22.3.4"], ["1234", "1.2.3"]),
        (r"^([a-z]+(,|$))+$", ["a,b,c,d"], ["a,,b"]),
        (r"^(?=.*[A-Z])(?!.*\s).{3,}$", ["abC"], ["abc", "a C"]),
        (r"^((?!foo).)*$", ["fo of"], ["a foo"]),
        (r"^[a-z-]+(?<!-)$", ["a-b"], ["a-"]),
    ],
)
def test_everyday_patterns_are_exact(source, good, bad):
    regex, exact = parse_pattern(source)
    assert exact
    assert [text for text in good + bad if matches(regex, text)] == good


@pytest.mark.parametrize(
    ("source", "good"),
    [(r"^(a|b)\1$", "aa"), (r"^.*(?<!\.exe)$", "a.txt"), ("^a++$", "aa"), ("[a-z&&[^a]]", "b")],
)
def test_what_cannot_be_stated_is_marked(source, good):
    regex, exact = parse_pattern(source)
    assert not exact
    assert matches(regex, good)


def test_widening_admits_what_any_dialect_does():
    assert matches(parse_pattern(r"^\d\w$", widen=True).regex, "٣½\n")
    assert matches(parse_pattern("(?i)k", widen=True).regex, "\u212a")


@pytest.mark.parametrize(
    "source", ["(", "a)", "[a", "*a", "[z-a]", "a{3,2}", "\\", r"\q", r"\p{Nope}", r"\2", "(" * 99]
)
def test_malformed_patterns_are_refused(source):
    with pytest.raises(SchemaError, match="at position"):
        parse_pattern(source)
