"""Hypothesis strategies for Python types, each with a strategy for its valid JSON values."""

import dataclasses
import datetime as dt
import enum
import ipaddress
from collections import deque
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from uuid import UUID

import pydantic
from hypothesis import strategies as st
from pydantic import BaseModel, Field, StringConstraints, create_model
from typing_extensions import TypedDict


class Typed(NamedTuple):
    type: Any
    values: st.SearchStrategy
    label: str

    def __repr__(self):
        return self.label


class Tree(BaseModel):
    label: str = Field(max_length=3)
    branches: list["Tree"] = []


CHARACTERS = st.characters(codec="utf-8") | st.sampled_from('a"\\\n/é語🙂')
TEXTS = st.text(CHARACTERS, max_size=6)
INTEGERS = st.integers(-(10**15), 10**15)
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
SCALARS = st.none() | st.booleans() | st.integers(-20, 200) | TEXTS
DATA = st.recursive(SCALARS, lambda s: st.lists(s) | st.dictionaries(TEXTS, s), max_leaves=4)
PATTERNS = (r"^[A-Z]{2}-\d{3}$", r"^(ab|c)+$", r"x\.y", r"^[a-z_]+@", r'^["\\é]*$', r"\d$")
_TREES = st.recursive(
    st.just({"label": ""}),
    lambda s: st.fixed_dictionaries({"label": st.just("é"), "branches": st.lists(s, max_size=2)}),
    max_leaves=4,
)
_MOMENTS = st.datetimes(dt.datetime(2, 1, 1), dt.datetime(9998, 1, 1))


def _plain(kind, values, spell=lambda value: value):
    return st.just(Typed(kind, values.map(spell), getattr(kind, "__name__", repr(kind))))


def _limited(kind, values, **limits):
    label = f"{getattr(kind, '__name__', kind)}({limits})"
    return Typed(Annotated[kind, Field(**limits)], values, label)


@st.composite
def _ranges(draw, kind, points, between, spell=lambda value: value):
    low, middle, high = sorted(draw(st.lists(points, min_size=3, max_size=3, unique=True)))
    limits = {draw(st.sampled_from(["gt", "ge"])): low, draw(st.sampled_from(["lt", "le"])): high}
    limits.pop(draw(st.sampled_from(["none", *limits])), None)
    inside = st.just(middle) | between(low, high).filter(lambda value: low < value < high)
    edges = [limits[name] for name in ("ge", "le") if name in limits]
    return _limited(kind, (inside | st.sampled_from([middle, *edges])).map(spell), **limits)


@st.composite
def _multiples(draw):
    kind, step = draw(st.sampled_from([(int, 3), (int, 7), (int, 250), (float, 0.25), (float, 5)]))
    low, count = draw(st.integers(-30, 30)), draw(st.integers(0, 40))
    values = st.integers(low, low + count).map(lambda n: n * step)
    return _limited(kind, values, multiple_of=step, ge=low * step, le=(low + count) * step)


@st.composite
def _decimals(draw):
    whole, places = draw(st.integers(1, 20)), draw(st.integers(0, 4))
    largest = 10 ** (whole + places) - 1
    values = st.integers(1, largest).map(lambda n: f"{Decimal(n).scaleb(-places):f}")
    return _limited(Decimal, values, max_digits=whole + places, decimal_places=places, gt=0)


@st.composite
def _strings(draw):
    least, extra = draw(st.integers(0, 4)), draw(st.integers(0, 4))
    if draw(st.booleans()):
        values = st.text(CHARACTERS, min_size=least, max_size=least + extra)
        return _limited(str, values, min_length=least, max_length=least + extra)
    pattern = draw(st.sampled_from(PATTERNS))
    values = st.from_regex(pattern, alphabet=st.sampled_from('ABabcxy019_.@-"\\é'))
    values = values.filter(lambda text: 1 <= len(text) <= 12)
    return _limited(str, values, pattern=pattern, min_length=1, max_length=12)


@st.composite
def _choices(draw, members=SCALARS):
    values = draw(st.lists(members, min_size=1, max_size=4, unique=True))
    if draw(st.booleans()) and all(isinstance(value, str) for value in values):
        kind = enum.Enum("Pick", {f"M{i}": value for i, value in enumerate(values)})
    else:
        kind = Literal[tuple(values)]
    return Typed(kind, st.sampled_from(values), f"one of {values}")


def _iso(value):
    return value.isoformat()


def _seconds(value):
    whole = abs(value) // dt.timedelta(seconds=1)
    return f"{'-' if value < dt.timedelta() else ''}PT{whole}.{abs(value).microseconds:06}S"


_DAYS = dt.timedelta(days=900)
_IN_UTC = _MOMENTS.map(lambda moment: moment.replace(tzinfo=dt.UTC))
_STRIPPED = Annotated[str, StringConstraints(strip_whitespace=True, min_length=2)]
_ROOMY = st.one_of(  # types with values enough for any set
    _plain(int, INTEGERS),
    _plain(str, TEXTS),
    _plain(float, FLOATS),
    _plain(Decimal, st.decimals(-(10**9), 10**9, places=3), lambda value: f"{value:f}"),
    _plain(dt.date, st.dates(), _iso),
    _plain(dt.time, st.times(), _iso),
    _plain(pydantic.NaiveDatetime, _MOMENTS, _iso),
    _plain(pydantic.AwareDatetime, _IN_UTC, _iso),
    _plain(dt.timedelta, st.timedeltas(-_DAYS, _DAYS), _seconds),
    _plain(UUID, st.uuids(), str),
    _plain(pydantic.UUID4, st.uuids(version=4), str),
    _plain(ipaddress.IPv4Address, st.ip_addresses(v=4), str),
    _plain(pydantic.IPvAnyAddress, st.ip_addresses(v=4), str),
    _plain(pydantic.HttpUrl, st.integers(0, 99), "https://example.org/a?b={}".format),
    _plain(pydantic.EmailStr, st.integers(0, 99), "ada.{}@example.org".format),
    _plain(Path, st.integers(0, 99), "/srv/my files/{}".format),
    _plain(_STRIPPED, st.text("ab", min_size=2, max_size=6)),
    _plain(bytes, TEXTS),
)
_LEAVES = st.one_of(
    _ROOMY.map(lambda typed: typed),  # as one choice, not as eighteen
    _plain(bool, st.booleans()),
    _plain(Any, DATA),
    _plain(Tree, _TREES),
    _ranges(int, st.integers(-1200, 1200) | INTEGERS, st.integers),
    _ranges(float, st.integers(-5000, 5000).map(lambda n: n / 1000), st.floats),
    _ranges(dt.date, st.dates(), st.dates, _iso),
    _ranges(dt.time, st.times(), st.times, _iso),
    _ranges(dt.datetime, _MOMENTS, st.datetimes, _iso),
    _ranges(dt.datetime, _IN_UTC, lambda low, high: st.just(low + (high - low) / 2), _iso),
    _ranges(dt.timedelta, st.timedeltas(-_DAYS, _DAYS), st.timedeltas, _seconds),
    _multiples(),
    _decimals(),
    _strings(),
    _choices(),
)


@st.composite
def _lists(draw, inner):
    item, least, extra = draw(inner), draw(st.integers(0, 2)), draw(st.none() | st.integers(0, 3))
    of = draw(st.sampled_from([list, deque, Sequence, tuple]))
    kind = tuple[item.type, ...] if of is tuple else of[item.type]
    most = None if extra is None else least + extra
    values = st.lists(item.values, min_size=least, max_size=least + 2 if most is None else most)
    limited = Annotated[kind, Field(min_length=least, max_length=most)]
    return Typed(limited, values, f"{of.__name__}[{item}]({least}, {most})")


@st.composite
def _sets(draw):
    item, least = draw(_ROOMY), draw(st.integers(0, 3))
    values = st.lists(item.values, min_size=least, max_size=least + 1, unique=True)
    kind = draw(st.sampled_from([set, frozenset]))[item.type]
    return Typed(Annotated[kind, Field(min_length=least)], values, f"set[{item}]({least})")


@st.composite
def _dicts(draw, inner):
    roomy = st.one_of(_plain(str, TEXTS), _plain(int, INTEGERS, str), _plain(UUID, st.uuids(), str))
    least = draw(st.integers(0, 2))
    key, value = draw(roomy if least > 1 else roomy | _choices(TEXTS)), draw(inner)
    values = st.dictionaries(key.values, value.values, min_size=least, max_size=least + 1)
    kind = Annotated[dict[key.type, value.type], Field(min_length=least)]
    return Typed(kind, values, f"dict[{key}, {value}]({least})")


@st.composite
def _tuples(draw, inner):
    items = draw(st.lists(inner, min_size=1, max_size=3))
    kind = tuple[tuple(item.type for item in items)]
    if draw(st.booleans()):
        kind = NamedTuple("Row", [(f"f{at}", item.type) for at, item in enumerate(items)])
    return Typed(kind, st.tuples(*(item.values for item in items)).map(list), f"tuple{items}")


@st.composite
def _unions(draw, inner):
    first, second = draw(inner), draw(inner | _plain(None, st.none()))
    return Typed(
        Annotated[first.type, 0] | second.type,
        first.values | second.values,
        f"({first} | {second})",
    )


@st.composite
def _records(draw, inner, tag=None):
    keys = draw(st.lists(TEXTS.filter(bool), max_size=3, unique=True))
    style = draw(
        st.sampled_from(["model", "dataclass", "dict"]) if tag is None else st.just("model")
    )
    fields, required, optional, labels = {}, {}, {}, []
    if tag is not None:
        fields["kind_tag"] = Annotated[Literal[tag], Field(default=tag)]
        required["kind_tag"] = st.just(tag)
    for index, key in enumerate(keys):
        member, needed = draw(inner), draw(st.booleans())
        default = {} if needed else {"default": None}
        fields[f"field_{index}"] = Annotated[member.type, Field(alias=key, **default)]
        (required if needed else optional)[key] = member.values
        labels.append(f"{key!r}{'' if needed else '?'}: {member}")
    if style == "model":
        kind = create_model("Record", **fields)
    elif style == "dataclass":
        kind = dataclasses.make_dataclass("Record", fields.items())
    else:
        kind = TypedDict("Record", fields)
    values = st.fixed_dictionaries(required, optional=optional)
    return Typed(kind, values, f"{style}({', '.join(labels)})")


@st.composite
def _tagged(draw, inner):
    first, second = draw(_records(inner, "a")), draw(_records(inner, "ab"))
    kind = Annotated[first.type | second.type, Field(discriminator="kind_tag")]
    return Typed(kind, first.values | second.values, f"tagged({first}, {second})")


def types(depth=2):
    if not depth:
        return _LEAVES
    inner = types(depth - 1)
    builders = (_lists, _dicts, _tuples, _unions, _records, _records, _tagged)
    options = [_LEAVES, _LEAVES, _sets(), *(build(inner) for build in builders)]
    return st.sampled_from(options).flatmap(lambda option: option)
