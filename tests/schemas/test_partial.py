import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from structgen.schemas.partial import Partial, Position, split_string, to_pointer

TEXTS = st.text('ab/~"\\\n\x01é東😀', max_size=4)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)
quick = settings(max_examples=100, derandomize=True, deadline=None)


def scan(text):
    return Partial().feed(text.encode())


def walk(value, path=()):
    yield to_pointer(path), value
    if isinstance(value, list | dict):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(child, (*path, step))


def grows_into(part, whole):
    if isinstance(part, str):
        return whole.startswith(part)
    if isinstance(part, list):
        return len(part) <= len(whole) and all(map(grows_into, part, whole))
    if isinstance(part, dict):
        return all(key in whole and grows_into(part[key], whole[key]) for key in part)
    return part == whole


@quick
@given(VALUES, st.integers(1, 7), st.booleans(), st.sampled_from([None, 2]))
def test_every_value_is_found_however_the_text_is_split(value, step, ascii_only, indent):
    text = json.dumps([value], ensure_ascii=ascii_only, indent=indent).encode()
    partial, ended = Partial(), []
    for start in range(0, len(text), step):
        partial = partial.feed(text[start : start + step])
        ended += partial.ended

    expected = dict(walk([value]))
    assert (partial.position, partial.text) == (Position.DONE, text)
    assert {found.pointer: found.data for found in ended} == expected
    assert {p: json.loads(text[a:b]) for p, (a, b) in partial.spans().items()} == expected


@quick
@given(VALUES, st.booleans())
def test_the_partial_value_only_grows(value, ascii_only):
    partial, before = Partial(), []
    for byte in json.dumps([value], ensure_ascii=ascii_only).encode():
        partial = partial.feed(bytes([byte]))
        assert grows_into(before, partial.value())
        before = partial.value()
    assert before == [value]


@pytest.mark.parametrize(
    ("text", "position", "pointer", "pending", "value"),
    [
        (" ", Position.BEFORE_VALUE, "", b"", None),
        ("{", Position.BEFORE_KEY, "", b"", {}),
        ('{"a": {"b', Position.IN_KEY, "/a", b'"b', {"a": {}}),
        ('{"a/b"', Position.AFTER_KEY, "/a~1b", b"", {}),
        ('{"a": [1, ', Position.BEFORE_VALUE, "/a/1", b"", {"a": [1]}),
        ('{"a": [1, -2.', Position.IN_NUMBER, "/a/1", b"-2.", {"a": [1]}),
        ('["x\\u00', Position.IN_STRING, "/0", b'"x\\u00', ["x"]),
        ("[tru", Position.IN_LITERAL, "/0", b"tru", []),
        ('{"a": [null', Position.AFTER_VALUE, "/a", b"", {"a": [None]}),
    ],
)
def test_where_a_text_stands(text, position, pointer, pending, value):
    partial = scan(text)
    assert (partial.position, partial.pointer) == (position, pointer)
    assert (partial.pending, partial.value()) == (pending, value)


def test_an_old_state_can_go_another_way():
    fork = scan('{"a": ["x", "y')
    one, other = fork.feed(b'es"]'), fork.feed(b'", 1')

    assert (one.value(), other.value()) == ({"a": ["x", "yes"]}, {"a": ["x", "y"]})
    item, member = one.ended
    assert [sibling.data for sibling in item.siblings] == ["x"]
    assert (member.key, member.frame.key_start, member.start, member.end) == ("a", 1, 6, 18)


def test_changing_a_partial_value_does_not_change_the_next():
    partial = scan("[[[1]], ")
    partial.value()[0][0].clear()
    assert partial.value() == [[[1]]]


def test_open_values_have_spans_too():
    assert scan(" 12").spans() == {"": (1, 3)}
    assert scan('[1, "a').spans() == {"": (0, 6), "/0": (1, 2), "/1": (4, 6)}


@pytest.mark.parametrize(
    "text", ["x", "[1,]", '{"a"}', '{"a":}', "[}", "{1", "[01]", "[nul1", "{}{", '["\\q"', "[1 2"]
)
def test_text_that_is_not_json_stays_broken(text):
    assert scan(text).position is Position.BROKEN
    assert scan(text).feed(b"]").position is Position.BROKEN


def test_depth_needs_no_recursion():
    partial = scan("[" * 5000)
    assert len(partial.path) == 5000
    assert isinstance(partial.feed(b"]" * 5000).value(), list)


def test_a_string_splits_after_its_last_whole_character():
    assert split_string('"a\\n東'.encode()[:-1]) == ("a\n", b"\xe6\x9d")
    assert split_string(b'"a\\\\\\') == ("a\\", b"\\")
    assert split_string(b'"a\\ud83d') == ("a", b"\\ud83d")
    assert split_string(b'"a\\qb') == ("a", b"\\qb")
