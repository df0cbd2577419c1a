"""Every prefix of a valid text has an ending, and what that ending makes is valid."""

import dataclasses
import json
from decimal import Decimal

from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from structgen.schemas.closing import Closer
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
from structgen.schemas.spelling import admits, spell

DOCUMENT = 'Zoë said "hi"\nin 東京 😀 at 10.'
TREE = Reference("tree")
TREE.target = Object((Property("k", Array(TREE, unique=True)), Property("up", TREE, False)))


def matching(source, **limits):
    return String(pattern=parse_pattern(source).regex, **limits)


# Shapes with values that they admit. Keys are the ones that admit only strings.
KEYS = [
    (String(), ["", "x", 'q"\\/', "é\n\x01東😀"]),
    (String(2, 3), ["xy", "😀😀", "\t\x1f\\"]),
    (matching(r"^[c-eé東]+-\d$", max_length=4), ["c-1", "é東-0", "東-9"]),
    (matching(r"\n", min_length=3), ["\nxy", "é😀\n"]),
    (String(max_length=12, quote=True), ["Zoë", '"hi"\nin', "京 😀", "10"]),
    (Enum(("x", "xy", "é\n")), ["x", "xy", "é\n"]),
    (Number("integer", Decimal(1), Decimal(12), quoted=True), ["1", "12", "7"]),
]
LEAVES = [
    *KEYS,
    (NULL, [None]),
    (BOOLEAN, [True, False]),
    (Enum((2, 25, [2, "x"], {"a": None})), [2, 25, [2, "x"], {"a": None}]),
    (Number(), [0, -2.5, 1234.125]),
    (Number("integer", Decimal(-200), Decimal(900), multiple_of=Decimal(35)), [-175, 70, 875]),
    (Number("float", Decimal("0.5"), Decimal(2), exclusive_minimum=True), [0.51, 2]),
    (ANY, [None, [[], {"": [3]}], {"a": "b", "ab": False}]),
    (TREE, [{"k": []}, {"k": [{"k": []}, {"k": [], "up": {"k": []}}]}]),
]


@st.composite
def cases(draw, depth=3):
    """A shape and a few values, most of which it admits."""
    kind = draw(st.sampled_from(["array", "object", "union", "leaf"])) if depth else "leaf"
    if kind == "leaf":
        shape, values = draw(st.sampled_from(LEAVES))
        return shape, draw(st.permutations(values))
    parts = draw(st.lists(cases(depth - 1), min_size=1, max_size=3))
    if kind == "union":
        values = [value for _, values in parts for value in values]
        return Union(tuple(shape for shape, _ in parts)), draw(st.permutations(values))
    (last, repeated), *fixed = parts
    counts = draw(st.lists(st.integers(0, 3), min_size=1, max_size=3, unique=True))
    if kind == "array":
        shape = Array(last, tuple(shape for shape, _ in fixed), unique=draw(st.booleans()))
        values = [[values[0] for _, values in fixed] + repeated[:count] for count in counts]
        limits = ("min_items", "max_items")
    else:
        fields = [
            Property(name, shape, draw(st.booleans()))
            for name, (shape, _) in zip(["a", "aé/"], fixed, strict=False)
        ]
        key, keys = draw(st.sampled_from(KEYS))
        shape = Object(tuple(fields), (Entries(key, last),) if any(counts) else ())
        named = {
            field.name: values[0]
            for field, (_, values) in zip(fields, fixed, strict=True)
            if field.required or draw(st.booleans())
        }
        values = [named | dict(zip(keys[:count], repeated, strict=False)) for count in counts]
        limits = ("min_members", "max_members")
    least = draw(st.sampled_from([min(map(len, values)), 0]))
    most = draw(st.sampled_from([max(map(len, values)), None]))
    return dataclasses.replace(shape, **dict(zip(limits, (least, most), strict=True))), values


@settings(max_examples=300, derandomize=True, deadline=None, suppress_health_check=[*HealthCheck])
@given(cases())
def test_every_prefix_closes_to_a_valid_value(case):
    shape, (value, *_) = case
    assume(admits(shape, value))
    closer, partial = Closer(shape, DOCUMENT), Partial()
    assert closer.shortest_length() == len(closer.ending(b"").text)

    for byte in b" " + spell(shape, value).encode():
        partial = partial.feed(bytes([byte]))
        ending = closer.ending(partial)

        assert ending is not None, partial.text
        text = partial.text + ending.text
        assert admits(shape, json.loads(text)), text
        assert Closer(shape, DOCUMENT).ending(text).text == b""
        assert set(ending.cut) <= set(partial.feed(ending.text).spans())
    assert ending.text == b""


@settings(max_examples=200, derandomize=True, deadline=None, suppress_health_check=[*HealthCheck])
@given(cases(), st.randoms(use_true_random=True))
def test_a_text_with_a_piece_repeated_or_missing_closes_validly_or_not_at_all(case, random):
    shape, (value, *_) = case
    assume(admits(shape, value))
    text = spell(shape, value).encode()

    for _ in range(30):
        stop, resume, end = (random.randint(0, len(text)) for _ in range(3))
        prefix = text[:stop] + text[resume:end]
        if ending := Closer(shape, DOCUMENT).ending(prefix):
            assert admits(shape, json.loads(prefix + ending.text)), prefix
