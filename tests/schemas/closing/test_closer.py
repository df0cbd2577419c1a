import json
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal
from ipaddress import IPv6Address
from uuid import UUID

import pytest
from pydantic import HttpUrl, TypeAdapter

from structgen.schemas.closing import MAX_DEPTH, Closer, Ending, shortest_length
from structgen.schemas.formats import format_pattern
from structgen.schemas.partial import Partial
from structgen.schemas.regex.parse import parse_pattern
from structgen.schemas.shape import (
    ANY,
    BOOLEAN,
    NULL,
    Array,
    Entries,
    Enum,
    Number,
    Object,
    Property,
    Reference,
    String,
    Union,
)
from structgen.schemas.spelling import admits

INTEGER = Number("integer")
AB = Enum(("a", "b"))


def record(**fields):
    """A name that ends with an underscore is optional."""
    return Object(tuple(Property(n.rstrip("_"), s, not n.endswith("_")) for n, s in fields.items()))


def mapping(key, value=INTEGER, **limits):
    return Object(entries=(Entries(key, value),), **limits)


def matching(source, **limits):
    return String(pattern=parse_pattern(source).regex, **limits)


def recursive(build):
    reference = Reference("node")
    reference.target = build(reference)
    return reference


def closed(shape, prefix, document=None):
    prefix = prefix.encode() if isinstance(prefix, str) else prefix
    ending = Closer(shape, document).ending(prefix)
    return ending and (prefix + ending.text).decode()


PERSON = record(name=String(), nick_=String(), age=Union((INTEGER, NULL)), tags=Array(String()))


@pytest.mark.parametrize(
    ("prefix", "text", "cut"),
    [
        (b" ", b'{"name": "", "age": null, "tags": []}', ("/name", "/age", "/tags")),
        (b'{"name": "A', b'", "age": null, "tags": []}', ("/name", "/age", "/tags")),
        (b'{"name": "A",', b' "age": null, "tags": []}', ("/age", "/tags")),
        (b'{"name": "A", "n', b'ick": "", "age": null, "tags": []}', ("/nick", "/age", "/tags")),
        (b'{"name": "A", "age"', b': null, "tags": []}', ("/age", "/tags")),
        (b'{"name": "A", "age": 3', b', "tags": []}', ("/age", "/tags")),
        (b'{"name": "A", "age": 3, "tags": ["x"', b"]}", ("/tags",)),
        (b'{"name": "A", "age": 3, "tags": ["x",', b' ""]}', ("/tags/1", "/tags")),
        (b'{"name": "A", "age": 3, "tags": []', b"}", ()),
        (b'{"name": "A", "age": 3, "tags": []}', b"", ()),
    ],
)
def test_endings_and_what_they_cut(prefix, text, cut):
    assert Closer(PERSON).ending(prefix) == Ending(text, cut)


@pytest.mark.parametrize(
    ("shape", "prefix", "expected"),
    [
        (BOOLEAN, "", "false"),
        (BOOLEAN, "t", "true"),
        (Array(AB, min_items=2), '[\n  "\\u0061"\n', '[\n  "\\u0061"\n, "a"]'),
        (Enum(([1, {"a": 2}], [1, 2, 3, 4, 5])), "[1,", '[1, {"a": 2}]'),
        (String(min_length=3), '"é', '"éaa"'),
        (String(), b'"\\', '"\\""'),
        (String(), b'"\\u001', '"\\u0010"'),
        (matching("^[é東]{2}$"), b'"\xe6', '"東é"'),
        (matching("^x\ny$"), b'"x\\', '"x\\ny"'),
        (matching("^(ab)+$", min_length=3), '"a', '"abab"'),
        (Number("integer", multiple_of=Decimal(25)), "17", "175"),
        (Array(AB, min_items=2, unique=True), '["a", "', '["a", "b"]'),
        (Array(String(), unique=True), '["x", "x', '["x", "xa"]'),
        (Array(None, (AB, Enum(("a",))), 2, unique=True), '["', '["b", "a"]'),
        (Array(Array(AB, max_items=1), min_items=3, unique=True), "", '[[], ["a"], ["b"]]'),
        (Array(record(k=AB), unique=True), '[{"k": "a"}, {', '[{"k": "a"}, {"k": "b"}]'),
        (mapping(AB, min_members=2), '{"b": 1', '{"b": 1, "a": 0}'),
        (mapping(String()), '{"k": 1, "k', '{"k": 1, "ka": 0}'),
        (Union((record(a=AB, b=AB), record(a=String()))), '{"a": "c",', None),
        (Union((record(a=AB, b=AB), record(a=String()))), '{"a": "a",', '{"a": "a", "b": "a"}'),
        (recursive(lambda n: record(x=Union((n, AB)))), '{"x": {', '{"x": {"x": "a"}}'),
        (Array(AB, unique=True), '["a", "b",', None),
        (Array(AB, unique=True), '["a", "a"', None),
        (Array(AB, max_items=1), '["a",', None),
        (Array(Number("integer", multiple_of=Decimal(7))), "[8, ", None),
        (mapping(String()), '{"k": 1, "k"', None),
        (mapping(String(), max_members=1), '{"k": 1,', None),
        (String(max_length=1), b'"a\xc3', None),
        (String(), b'"\xed\xa0', None),
        (String(), b'"\\\xc3', None),
        (String(), b'"a\n', None),
        (String(), b'"a\n"', None),
        (String(), b'"\\udc00"', None),
        (PERSON, '{"age"', None),
        (PERSON, '{"name": "A"}', None),
        (PERSON, "Sure!", None),
    ],
)
def test_constraints_shape_the_ending(shape, prefix, expected):
    assert closed(shape, prefix) == expected


def test_a_full_list_and_a_bare_number_are_not_cut():
    assert Closer(Array(AB, max_items=1)).ending(b'["a"') == Ending(b"]")
    assert Closer(INTEGER).ending(b"12") == Ending(b"")


@pytest.mark.parametrize(
    ("item", "python_type", "prefix"),
    [
        (Union((BOOLEAN, INTEGER)), bool | int, "[false, true, "),
        (Number(), float, "[0.0, 1.0, 2"),
        (Number("decimal", quoted=True), Decimal, '["0.0", "1.00", "1'),
        (Array(INTEGER, unique=True), frozenset[int], "[[0, 1], [1, 0"),
    ],
)
def test_fills_stay_distinct_in_a_python_set(item, python_type, prefix):
    text = closed(Array(item, min_items=6, unique=True), prefix)
    assert len(TypeAdapter(set[python_type]).validate_json(text)) == len(json.loads(text)) == 6


@pytest.mark.parametrize(
    ("name", "python_type"),
    [("duration", timedelta), ("uuid", UUID), ("ipv6", IPv6Address), ("http-url", HttpUrl)],
)
def test_two_spellings_of_one_value_count_once(name, python_type):
    item = String(pattern=format_pattern(name), hint=name)
    text = closed(Array(item, min_items=60, unique=True), "")
    assert len(TypeAdapter(set[python_type]).validate_json(text)) == 60


def test_a_branch_does_not_see_the_items_of_another():
    closer = Closer(Array(Enum(("a", "b", "c")), min_items=3, unique=True))
    fork = Partial().feed(b'["a", ')
    assert closer.ending(fork.feed(b'"b"')).text == b', "c"]'
    assert closer.ending(fork.feed(b'"c"')).text == b', "b"]'


def test_a_set_of_recursive_values():
    tree = recursive(lambda node: Union((NULL, BOOLEAN, Array(node, min_items=2, unique=True))))
    shape = Array(tree, min_items=12, unique=True)
    assert admits(shape, json.loads(closed(shape, "[[")))


def test_too_few_distinct_values_is_found_out_quickly():
    letters = Enum(tuple("abcdefghijklmnopqrstuvwxyz"))
    assert shortest_length(Array(letters, min_items=27, unique=True)) is None
    assert shortest_length(Array(None, (letters,) * 27, 27, unique=True)) is None
    assert shortest_length(mapping(letters, min_members=27)) is None


def test_quotes_come_from_the_document():
    document = "Ada Lovelace wrote 43 notes in Zürich."
    quote = String(quote=True)
    assert closed(quote, '"Ada Lo', document) == '"Ada Lovelace"'
    assert closed(quote, '"in ', document) == '"in Zürich"'
    assert closed(quote, b'"Z\xc3', document) == '"Zürich"'
    assert closed(matching(r"\d.*s", quote=True), "", document) == '"43 notes"'
    assert closed(Array(quote), '["Love"', document) is None


def test_a_quote_that_the_document_lacks_is_a_dead_alternative():
    year = matching(r"\d{4}", quote=True)
    document = "no year here " * 2000
    assert closed(record(year=year), "", document) is None
    assert closed(record(year=year), "", "in 1843") == '{"year": "1843"}'
    assert closed(record(year_=year), "{", document) == "{}"
    assert closed(Union((year, Enum(("not stated",)))), "", document) == '"not stated"'


def test_look_alike_unions_nest_without_blowing_up():
    shape = recursive(lambda n: Union((NULL, record(x=n, a=AB), record(x=n, b=AB))))
    prefix = '{"x": ' * 90 + "null" + ', "b": "a"}' * 45
    assert closed(shape, prefix) == prefix + ', "a": "a"}' * 45


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"k": ', "}")])
def test_depth_has_a_limit(opening, closing):
    deepest = opening * MAX_DEPTH + "0"
    assert closed(ANY, deepest) == deepest + closing * MAX_DEPTH
    assert closed(ANY, deepest + closing * MAX_DEPTH) is not None
    assert closed(ANY, opening + deepest) is None
    assert closed(ANY, opening * 900 + "0" + closing * 899) is None


def test_huge_bounds_are_measured_but_not_built():
    shape, length = INTEGER, 1
    for _ in range(4):
        shape, length = Array(shape, min_items=1000), (length + 2) * 1000
    assert shortest_length(shape) == length
    assert closed(shape, "") is None
    assert closed(Array(shape), "[") == "[]"
    assert shortest_length(String(min_length=10**9)) == 10**9 + 2
    assert shortest_length(mapping(String(), min_members=10**9)) > 10**9


def test_threads_share_what_is_worked_out():
    shape = Array(record(id=String(max_length=2)), min_items=300, unique=True)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            texts = set(pool.map(lambda _: closed(shape, "["), range(8)))
    finally:
        sys.setswitchinterval(interval)
    (text,) = texts
    assert admits(shape, json.loads(text))
