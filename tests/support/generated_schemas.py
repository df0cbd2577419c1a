"""Hypothesis strategies for JSON Schemas, each with a strategy for some of its valid instances."""

from hypothesis import strategies as st

from tests.support.generated_types import CHARACTERS, DATA, PATTERNS, SCALARS, TEXTS, Typed

_FORMATS = {
    "date": st.dates().map(str),
    "date-time": st.datetimes().map(lambda moment: f"{moment.isoformat()}Z"),
    "uuid": st.uuids().map(str),
    "ipv4": st.ip_addresses(v=4).map(str),
    "email": st.just("ada@example.org"),
    "uri": st.just("https://example.org/a?b=1"),
}


def _schema(keywords, values):
    return Typed(keywords, values, repr(keywords))


@st.composite
def _numbers(draw):
    low, width = draw(st.integers(-1100, 1100)), draw(st.integers(2, 300))
    keywords = {
        "type": draw(st.sampled_from(["integer", "number"])),
        draw(st.sampled_from(["minimum", "exclusiveMinimum"])): low,
        draw(st.sampled_from(["maximum", "exclusiveMaximum"])): low + width,
    }
    inside = draw(st.integers(low + 1, low + width - 1))
    values = st.just(inside)
    steps = [step for step in (0.5, 2, 3, 7, 25) if inside % step == 0]
    if draw(st.booleans()):
        keywords["multipleOf"] = draw(st.sampled_from(steps))
    elif keywords["type"] == "number":
        values |= st.just(inside + 0.125)
    keywords.pop(draw(st.sampled_from(["none", *list(keywords)[1:]])), None)
    return _schema(keywords, values)


@st.composite
def _strings(draw):
    least, extra = draw(st.integers(0, 4)), draw(st.integers(0, 4))
    pattern, name = draw(st.sampled_from(PATTERNS)), draw(st.sampled_from(list(_FORMATS)))
    matching = st.from_regex(pattern, alphabet=st.sampled_from('ABabcxy019_.@-"\\é'))
    sized = st.text(CHARACTERS, min_size=least, max_size=least + extra)
    options = [
        ({"minLength": least, "maxLength": least + extra}, sized),
        ({"pattern": pattern, "maxLength": 12}, matching.filter(lambda text: len(text) <= 12)),
        ({"format": name}, _FORMATS[name]),
        ({"not": {"enum": ["", "a", '"']}}, st.just("aa")),
    ]
    keywords, values = draw(st.sampled_from(options))
    return _schema({"type": "string", **keywords}, values)


_LEAVES = st.one_of(
    _numbers(),
    _strings(),
    st.lists(DATA, min_size=1, max_size=4).map(lambda v: _schema({"enum": v}, st.sampled_from(v))),
    SCALARS.map(lambda value: _schema({"const": value}, st.just(value))),
    st.sampled_from(
        [
            _schema({}, DATA),
            _schema({"type": ["boolean", "null", "integer"]}, st.sampled_from([True, None, -7])),
            _schema(
                {"oneOf": [{"type": "string"}, {"type": "number"}]}, st.just("") | st.just(1.5)
            ),
            _schema({"allOf": [{"type": "integer"}, {"minimum": 3}]}, st.integers(3, 10**9)),
        ]
    ),
)


@st.composite
def _arrays(draw, inner):
    prefix, item = draw(st.lists(inner, max_size=2)), draw(inner)
    more = draw(st.integers(0, 2))
    keywords = {"type": "array", "items": item.type, "minItems": len(prefix) + more}
    if prefix:
        keywords["prefixItems"] = [part.type for part in prefix]
    if draw(st.booleans()):
        keywords["maxItems"] = len(prefix) + more + 1
    parts = [part.values for part in prefix] + [item.values] * more
    return _schema(keywords, st.tuples(*parts).map(list))


@st.composite
def _sets(draw):
    pools = [
        ({"type": "integer", "minimum": 0, "maximum": 3}, [0, 1, 2, 3]),
        ({"type": "number"}, [0, 1, 1.5, -2]),
        ({"type": "string", "maxLength": 1}, ["", "a", "é", '"']),
        ({"enum": [None, "a", "ab", [1]]}, [None, "a", "ab", [1]]),
        ({"type": "array", "items": {"type": "boolean"}}, [[], [True], [False], [True, True]]),
    ]
    (items, pool), least = draw(st.sampled_from(pools)), draw(st.integers(0, 4))
    keywords = {"type": "array", "items": items, "uniqueItems": True, "minItems": least}
    return _schema(keywords, st.permutations(pool))


@st.composite
def _objects(draw, inner):
    members = draw(st.dictionaries(TEXTS, inner, max_size=3))
    required = [key for key in members if draw(st.booleans())]
    properties = {key: member.type for key, member in members.items()}
    keywords = {"type": "object", "properties": properties, "required": required}
    needed = {key: members[key].values for key in required}
    optional = {key: member.values for key, member in members.items() if key not in required}
    free, style = draw(inner), draw(st.integers(0, 3))
    if style == 1:
        keywords |= {"additionalProperties": free.type, "minProperties": len(required) + 1}
        needed["another key"] = free.values
    elif style == 2:
        keywords |= {"patternProperties": {"^extra-[0-9]$": free.type}}
        keywords |= {"additionalProperties": False}
        optional["extra-1"] = free.values
    elif style == 3:
        keywords = {"type": "object", "additionalProperties": free.type, "maxProperties": 2}
        keywords |= {"propertyNames": {"enum": ["a", "b", "ab"]}, "minProperties": 2}
        needed, optional = {"ab": free.values, "a": free.values}, {}
    return _schema(keywords, st.fixed_dictionaries(needed, optional=optional))


@st.composite
def _unions(draw, inner):
    members = draw(st.lists(inner, min_size=2, max_size=3))
    values = st.one_of(member.values for member in members)
    return _schema({"anyOf": [member.type for member in members]}, values)


def _nested(depth):
    if not depth:
        return _LEAVES
    inner = _nested(depth - 1)
    options = [_LEAVES, _sets(), _arrays(inner), _objects(inner), _objects(inner), _unions(inner)]
    return st.sampled_from(options).flatmap(lambda option: option)


@st.composite
def schemas(draw):
    body = draw(_nested(2))
    if draw(st.integers(0, 4)):
        return body
    link = {"anyOf": [{"$ref": "#"}, {"type": "null"}]}
    keywords = {
        "$defs": {"body": body.type},
        "type": "object",
        "properties": {"value": {"$ref": "#/$defs/body"}, "next": link},
        "required": ["value", "next"],
    }
    last = st.fixed_dictionaries({"value": body.values, "next": st.none()})
    return _schema(keywords, st.fixed_dictionaries({"next": last, "value": body.values}))
