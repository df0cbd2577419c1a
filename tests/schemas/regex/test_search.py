import re
from itertools import islice, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from structgen.errors import SchemaError
from structgen.schemas.regex import search
from structgen.schemas.regex.derivatives import after
from structgen.schemas.regex.parse import parse_pattern
from structgen.schemas.regex.search import completions, matches
from structgen.schemas.regex.tree import both, concat, either, literal, negate, repeat

LONGEST = 5
TEXTS = {"".join(text) for size in range(LONGEST + 1) for text in product("ab", repeat=size)}


def tree(source):
    return parse_pattern(source, search=False).regex


def joined(left, right):
    return {a + b for a in left for b in right} & TEXTS


def repeated(part, least, more):
    most = None if more is None else least + more
    found, power = set(), {""}
    for count in range((LONGEST + least if most is None else most) + 1):
        found |= power if count >= least else set()
        power = joined(power, part[1])
    return repeat(part[0], least, most), found


# Each tree comes with its short members, worked out on plain sets.
languages = st.recursive(
    st.sampled_from(["", "a", "b", "ab"]).map(lambda text: (literal(text), {text}))
    | st.just((tree("(?s).*"), TEXTS)),
    lambda inner: st.one_of(
        st.builds(lambda a, b: (concat(a[0], b[0]), joined(a[1], b[1])), inner, inner),
        st.builds(lambda a, b: (either(a[0], b[0]), a[1] | b[1]), inner, inner),
        st.builds(lambda a, b: (both(a[0], b[0]), a[1] & b[1]), inner, inner),
        st.builds(lambda a: (negate(a[0]), TEXTS - a[1]), inner),
        st.builds(repeated, inner, st.integers(0, 2), st.none() | st.integers(0, 2)),
    ),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(languages, st.text("ab", max_size=2), st.integers(0, 4))
def test_search_agrees_with_set_arithmetic(language, prefix, least):
    regex, members = language
    assert {text for text in TEXTS if matches(regex, text)} == members

    found = list(completions(both(regex, tree("[ab]*")), prefix, least, LONGEST))

    expected = [t[len(prefix) :] for t in members if t.startswith(prefix) and len(t) >= least]
    assert found == sorted(expected, key=lambda text: (len(text), text))


@pytest.mark.parametrize(
    "source", [r"\w{1,5000}", r"(\w+ ?){1,500}", r"(?=.*\d)(?!.*aa).*", r".*a.{30}", "(ab)*"]
)
def test_long_completions(source):
    text = next(completions(tree(source), min_length=1000))
    assert len(text) == 1000
    assert re.fullmatch(source, text)


def test_states_stay_small_under_nested_counts():
    assert after(tree(r"(\w+ ?){1,500}"), "word " * 60).size < 30


def test_plain_characters_come_first():
    assert list(islice(completions(tree(r"[\n\"é!Z0b]")), 9)) == list('b0Z!"é\n')


def test_the_search_ends_where_no_bound_says_so():
    assert list(completions(both(tree("a*"), negate(tree("aaa+"))))) == ["", "a", "aa"]
    assert not list(completions(both(tree("(aa)*"), tree("a(aa)*"))))


def test_the_search_gives_up_on_endless_detours(monkeypatch):
    monkeypatch.setattr(search, "MAX_DETOURS", 500)
    with pytest.raises(SchemaError, match="search limit"):
        next(completions(both(tree("[ab]*a[ab]{20}"), tree("[ab]*b[ab]{20}"))))
