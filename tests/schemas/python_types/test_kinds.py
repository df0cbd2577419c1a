"""Each kind of type: its right value can be said, its wrong ones cannot, and noise stays valid."""

import collections
import dataclasses
import datetime as dt
import enum
import ipaddress
import json
import re
import typing
from collections.abc import Hashable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

import pydantic
import pytest
from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StringConstraints,
    computed_field,
    field_serializer,
)
from pydantic_core import core_schema

from structgen.schemas.schema import Schema
from structgen.schemas.spelling import admits, spell
from tests.support.hostile import check_outputs

T = TypeVar("T")
SAME = AfterValidator(lambda value: value)
NOON = dt.datetime(2024, 5, 1, 12, tzinfo=dt.timezone(dt.timedelta(hours=2)))
HOUR = dt.timedelta(hours=1)


def limited(kind, *more, **limits):
    return Annotated[kind, *more, Field(**limits)]


class Page(BaseModel, Generic[T]):
    items: list[T]


class Point(NamedTuple):
    x: int
    label: str = ""


class Tidy(BaseModel, str_max_length=4, str_min_length=2, str_strip_whitespace=True):
    word: str
    longer: str = Field(max_length=6)


class Exact(BaseModel, strict=True):
    day: dt.date
    pair: tuple[int, float]
    price: Decimal
    counts: dict[int, set[int]]
    address: ipaddress.IPv4Address
    link: pydantic.HttpUrl


class Routed(BaseModel):
    first: str = Field(validation_alias=AliasPath("names", 0))
    last: str = Field(validation_alias=AliasPath("names", 2))
    city: str = Field(validation_alias=AliasPath("home", "city"))
    age: int = Field(validation_alias=AliasChoices(AliasPath("facts", "age"), "years", "age"))


class ByName(BaseModel, validate_by_alias=False, validate_by_name=True):
    size: int = Field(alias="Size")


class Borrower(BaseModel):
    text: str
    count: int = Field(0, validation_alias=AliasChoices("count", "text"))


class Presented(BaseModel, extra="forbid"):
    day: dt.date = Field(serialization_alias="Day")
    hidden: int = Field(exclude=True)

    @computed_field
    def year(self) -> int:
        return self.day.year

    @field_serializer("day")
    def _pretty(self, day):
        return f"{day:%d/%m}"


class Open(BaseModel, extra="allow"):
    __pydantic_extra__: dict[Annotated[str, Field(max_length=4)], int]
    name: str = ""


class Binary(BaseModel, val_json_bytes="base64"):
    data: bytes = Field(min_length=2, max_length=4)


class Hexadecimal(BaseModel, val_json_bytes="hex"):
    data: bytes = Field(max_length=2)


class Flag(BaseModel, frozen=True):
    on: bool = False


class Leaf(BaseModel):
    kind: Literal["leaf"] = Field("leaf", alias="Kind")


class Fork(BaseModel):
    kind: Literal["fork"] = Field("fork", alias="Kind")
    parts: list[Annotated["Leaf | Fork", Field(discriminator="kind")]]


class Hooked(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    name: str
    hook: typing.Callable[[], None] = print
    lock: range | None = None


@dataclasses.dataclass
class Derived:
    width: int
    area: int = dataclasses.field(init=False, default=0)


class Code(str):
    @classmethod
    def __get_pydantic_core_schema__(cls, source, handler):
        return core_schema.no_info_plain_validator_function(cls)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema, handler):
        return {"type": "string", "pattern": "^[a-f]{3}$"}


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 10


Lower = Annotated[str, StringConstraints(to_lower=True, strip_whitespace=True, max_length=1)]
Chosen = Annotated[
    Annotated[Leaf, pydantic.Tag("leaf")] | Annotated[Fork, pydantic.Tag("fork")],
    pydantic.Discriminator(lambda value: value.get("Kind")),
]
ROUTED = {"names": ["A", None, "L"], "home": {"city": "Oslo"}, "years": 3}
EXACT = {"day": "2024-02-29", "pair": [1, 2], "price": "1.10", "counts": {"1": [2]}}
EXACT |= {"address": "10.0.0.1", "link": "https://example.org/"}

# The type, a valid value, and invalid ones.
KINDS = {
    "generic": (Page[Level], {"items": [10]}, {"items": [2]}),
    "named_tuple": (Point, [1, "a"], [], [1, "a", 2]),
    "string_config": (Tidy, {"word": "ab", "longer": "abc de"}, {"word": " a", "longer": "ab"}),
    "strict": (Exact, EXACT, {}),
    "alias_paths": (Routed, ROUTED, ROUTED | {"names": ["A"]}),
    "by_name": (ByName, {"size": 1}, {"Size": 1}),
    "shared_alias": (Borrower, {"text": "a", "count": 1}, {"text": "a"}),
    "output_settings": (Presented, {"day": "2024-01-02", "hidden": 1}, {"Day": "2024-01-02"}),
    "extras": (Open, {"name": "a", "more": 1}, {"more": "a"}, {"longer": 1}, {"name": 1}),
    "recursive_tags": (Fork, {"Kind": "fork", "parts": [{"Kind": "leaf"}]}, {"parts": [{}]}),
    "function_tags": (Chosen, {"Kind": "leaf"}, {}),
    "own_json_schema": (Code, "abc", "xyz", 1),
    "skipped_validation": (pydantic.SkipValidation[int], 1, "a"),
    "init_false": (Derived, {"width": 1}, {"width": 1, "area": 2}),
    "deque": (limited(collections.deque[int], min_length=1), [1], []),
    "sequence": (limited(Sequence[int], max_length=1), [1], [1, 2]),
    "mapping": (Mapping[int, bool], {"-3": True}, {"a": True}),
    "counter": (collections.Counter[str], {"a": 2}, {"a": "x"}),
    "defaultdict": (collections.defaultdict[str, list[int]], {"a": [1]}, {"a": 1}),
    "enum_keys": (dict[Level, str], {"10": "a"}, {"2": "a"}),
    "bool_keys": (dict[bool, float], {"true": 1.5}, {"maybe": 1}),
    "date_keys": (dict[dt.date, None], {"2024-02-29": None}, {"2023-02-29": None}),
    "secret": (limited(pydantic.SecretStr, min_length=3), "abc", "ab"),
    "secret_number": (pydantic.Secret[int], 7, "x"),
    "json": (pydantic.Json[Page[int]], '{"items": [1, 2]}', '{"items": ["a"]}', "{"),
    "any_json": (pydantic.Json, '{"a": [1, null]}', "[1,"),
    "hashable": (Hashable, "a", [1]),
    "bytes": (limited(bytes, max_length=4), "éé", "ééé"),
    "base64_config": (Binary, {"data": "YWJjZA=="}, {"data": "YQ=="}, {"data": "YWJjZGU="}),
    "hex_config": (Hexadecimal, {"data": "ff00"}, {"data": "ff0011"}),
    "base64_text": (pydantic.Base64Str, "aGk=", "/w=="),
    "base64_bytes": (pydantic.Base64Bytes, "/w==", "a"),
    "network": (ipaddress.IPv6Network, "2001:db8::/32", "2001:db8::1/32"),
    "interface": (pydantic.IPvAnyInterface, "10.0.0.1/8", "10.0.0.1/33"),
    "dsn": (pydantic.PostgresDsn, "postgres://db.example.org/a", "http://example.org/"),
    "hostless_dsn": (pydantic.MongoDsn, "mongodb://db.example.org/a", "mongodb:a"),
    "short_url": (
        limited(pydantic.HttpUrl, max_length=16),
        "http://ab.org/c",
        "http://似似似.org/",
    ),
    "file_url": (pydantic.FileUrl, "file:///srv/a", "http://example.org/"),
    "name_email": (pydantic.NameEmail, "Ada <ada@example.org>", "Ada"),
    "short_email": (limited(pydantic.EmailStr, max_length=9), "a@bc.org", "ada@example.org"),
    "path": (Path, "/srv/a b", 1),
    "regex": (re.Pattern, "ab", "("),
    "compiled_pattern": (limited(str, pattern=re.compile("^ab$", re.I)), "aB", "b"),
    "fraction": (Fraction, "-3/4", "1/0"),
    "complex": (complex, "1+2j", "i+"),
    "zone": (ZoneInfo, "UTC", "Mars/Base"),
    "byte_size": (pydantic.ByteSize, 1024, "1 parsec"),
    "cents": (limited(float, multiple_of=0.01, ge=0, lt=100), 19.99, 0.005, 100),
    "wrapped_bounds": (limited(int, SAME, gt=3, multiple_of=2), 4, 2, 5),
    "stacked_bounds": (limited(limited(int, ge=3, multiple_of=4), SAME, multiple_of=6), 12, 0, 8),
    "chained_pattern": (limited(str, SAME, pattern="^a", min_length=2), "ab", "a", "ba"),
    "before": (limited(int, BeforeValidator(int), le=3), 3, 4),
    "plain": (Annotated[int, PlainValidator(int)], 3, "x"),
    "bounded_union": (limited(int | float, gt=3), 3.5, 3),
    "bounded_literal": (limited(Literal[1, 5], gt=3), 5, 1),
    "date_bounds": (limited(dt.date, gt=dt.date(2024, 2, 28)), "2024-02-29", "2024-02-28"),
    "past": (pydantic.PastDate, "2001-01-01", str(dt.date.today())),
    "future": (pydantic.FutureDatetime, "2999-01-01T00:00:00Z", "2001-01-01T00:00:00"),
    "aware_bound": (
        limited(pydantic.AwareDatetime, ge=NOON),
        "2024-05-01T10:00:00Z",
        "2024-05-01T09:59:59.999Z",
        "2024-05-01T13:00:00+05:00",
    ),
    "time_bound": (limited(dt.time, gt=dt.time(9)), "09:00:01", "09:00:00.0000001", "09:00"),
    "duration_bounds": (
        limited(dt.timedelta, gt=0 * HOUR, le=8 * HOUR),
        "PT7H30M",
        "PT8H1S",
        "P0D",
    ),
    "mixed_set": (limited(set[int | float | bool], min_length=3), [0, 1, 2.5], [1, 1.0, 2]),
    "decimal_set": (limited(set[Decimal], min_length=3), ["1", "2", "3"], ["1", "1", "2"]),
    "tidied_set": (limited(set[Lower], min_length=3), ["a", "b", "c"], ["a", "A", "b"]),
    "model_set": (
        limited(set[Flag], min_length=2),
        [{"on": False}, {"on": True}],
        [{}, {"on": False}],
    ),
    "any_set": (set[Any], [1], [[1]]),
}


@pytest.mark.parametrize("name", KINDS)
def test_the_shape_admits_the_right_value_and_no_wrong_one(name):
    kind, right, *wrong = KINDS[name]
    schema = Schema(kind)

    value = schema.validate(spell(schema.shape, right))

    assert schema.validate(spell(schema.shape, schema.to_json(value))) == value
    assert [each for each in wrong if admits(schema.shape, each)] == []


@pytest.mark.parametrize("name", KINDS)
def test_hostile_outputs_are_valid(name):
    assert len(check_outputs(KINDS[name][0], 5, seed=len(name), spare=(0, 10, 30))) == 5


def test_what_json_cannot_hold_is_left_to_its_default():
    schema = Schema(Hooked)

    assert [field.name for field in schema.shape.properties] == ["name", "lock"]
    assert schema.to_json(schema.validate('{"name": "a"}')) == {"name": "a", "lock": None}


def test_the_standard_typed_dict_works_on_every_python():
    class Base(typing.TypedDict):
        name: str

    class Film(Base, total=False):
        year: Annotated[int, Field(gt=1800)]
        sequel: "Film | None"

    schema = Schema(list[Film])

    assert schema.validate(json.dumps([{"name": "Up"}])) == [{"name": "Up"}]
    assert not admits(schema.shape, [{"year": 2009}])
    assert admits(schema.shape, [{"name": "a", "sequel": {"name": "b", "year": 1999}}])
    assert not admits(schema.shape, [{"name": "a", "sequel": {"name": "b", "year": 99}}])
