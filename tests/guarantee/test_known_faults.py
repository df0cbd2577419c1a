"""The kinds of type that constrained decoders get wrong, each with a right value."""

import dataclasses
import datetime as dt
import enum
import json
from decimal import Decimal
from typing import Annotated, Any, Literal

import pytest
from pydantic import (
    UUID4,
    AfterValidator,
    BaseModel,
    Field,
    HttpUrl,
    NaiveDatetime,
    RootModel,
    TypeAdapter,
    create_model,
)
from pydantic.alias_generators import to_pascal

from structgen import Extractor
from structgen.testing import noise, scripted
from tests.support.hostile import check_outputs


class Screen(enum.Enum):
    SMALL = '13"'
    WIDE = "34″ ultra\\wide"


class Walk(BaseModel):
    by: Literal["foot"] = "foot"
    km: int


class Ride(BaseModel):
    by: Literal["bus"] = "bus"
    km: int
    line: str


class Comment(BaseModel):
    text: str
    replies: list["Comment"]


class Guest(BaseModel, alias_generator=to_pascal, extra="forbid"):
    room_number: int
    name: str = Field(alias="имя")


@dataclasses.dataclass(kw_only=True)
class Bicycle:
    gears: int | None = None
    make: str
    extras: list[str] = dataclasses.field(default_factory=list)
    colour: str | None = None


class Password(BaseModel, regex_engine="python-re"):
    word: str = Field(pattern=r"^(?!admin)(?=.*\d)\w{5,9}$")


def _even(number):
    if number % 2:
        raise ValueError("must be even")
    return number


def record(**fields):
    return create_model("Record", **fields)


def limited(kind, **limits):
    return Annotated[kind, Field(**limits)]


def thread(depth):
    return {"text": f"level {depth}", "replies": [thread(depth - 1)] if depth else []}


DECIDABLE = {
    "runaway digits": (record(stars=int, mass=float), {"stars": 100000000000, "mass": 0.0005}),
    "long list": (RootModel[list[str]], [f"stop {n * n}" for n in range(40)]),
    "signed range": (
        record(tilt=limited(float, gt=-2, lt=2), turn=limited(int, ge=-90, le=90, multiple_of=15)),
        {"tilt": -0.05, "turn": -75},
    ),
    "money": (
        record(fee=limited(Decimal, ge=0, max_digits=5, decimal_places=2), rate=Decimal),
        {"fee": "310.20", "rate": "0.12345678901234567"},
    ),
    "leap day": (
        record(on=dt.date, at=NaiveDatetime),
        {"on": "2000-02-29", "at": "2000-03-01T23:59:00"},
    ),
    "link and id": (
        record(key=UUID4, page=HttpUrl),
        {"key": "0b9f3c1e-5d2a-4e77-9c10-3a6b8d4f2e91", "page": "http://example.org:8080/a?b=c#d"},
    ),
    "scalar literals": (
        record(v=Literal[7], w=Literal[1, 12, 120], x=Literal[False], y=Literal["none", None, 0]),
        {"v": 7, "w": 12, "x": False, "y": None},
    ),
    "escaped choices": (
        record(screen=Screen, mood=Literal["🙂", "🙃", "好"]),
        {"screen": "34″ ultra\\wide", "mood": "🙃"},
    ),
    "set and tuple": (
        record(days=limited(set[Literal["mo", "tu", "we"]], min_length=2), seat=tuple[int, str]),
        {"days": ["we", "mo"], "seat": [12, "F"]},
    ),
    "free dict": (dict[str, Any], {"a": [1, {"b": None}], "c": 2.5, "d": True, "e": "f"}),
    "enum keys": (dict[Screen, int], {'13"': 4}),
    "defaulted tags": (
        list[limited(Walk | Ride, discriminator="by")],
        [{"by": "bus", "km": 9, "line": "N4"}, {"by": "foot", "km": 1}],
    ),
    "recursive root": (Comment, thread(8)),
    "aliases": (Guest, {"RoomNumber": 12, "имя": "Вера"}),
    "shorthand patterns": (
        record(
            plate=limited(str, pattern=r"^\d{2}\s[A-Z]+$"), file=limited(str, pattern=r"\w\.md")
        ),
        {"plate": "07 XK", "file": "see read_me.md first"},
    ),
    "bounded text": (limited(str, min_length=5, max_length=5), '🎉"\n\\語'),
    "optional fields": (Bicycle, {"make": "Ridge", "extras": [], "colour": None}),
}
UNDECIDABLE = {
    "validator": (record(n=Annotated[int, AfterValidator(_even)]), {"n": 4}, {"n": 3}),
    "look-ahead": (Password, {"word": "tiger7"}, {"word": "admin7"}),
}
CASES = DECIDABLE | UNDECIDABLE


@pytest.mark.parametrize("name", CASES)
def test_the_right_value_comes_back(name):
    kind, expected, *_ = CASES[name]
    text = json.dumps(expected)

    result = Extractor(kind, model=scripted([text])).run("A short text.")

    assert (result.status, result.value) == ("ok", TypeAdapter(kind).validate_json(text))


@pytest.mark.parametrize("budget", [120, 600])
@pytest.mark.parametrize("name", DECIDABLE)
def test_noise_gives_a_valid_value(name, budget):
    kind, _ = DECIDABLE[name]

    result = Extractor(kind, model=noise(budget), max_tokens=budget).run("A short text.")

    assert result.value == TypeAdapter(kind).validate_json(result.text)
    assert result.usage.output_tokens <= budget


@pytest.mark.parametrize("name", UNDECIDABLE)
def test_a_value_is_never_built_around_its_validator(name):
    kind, _, wrong = UNDECIDABLE[name]

    result = Extractor(kind, model=scripted([json.dumps(wrong)])).run("A short text.")

    assert result.status == "failed" or result.value == TypeAdapter(kind).validate_json(result.text)
    assert result.status == "failed" or json.loads(result.text) != wrong


@pytest.mark.parametrize("kind", [Any, Comment, {"type": "array", "items": {"$ref": "#"}}])
def test_a_large_budget_does_not_nest_deeper_than_a_parser_reads(kind):
    deep = "[" * 400 if kind is not Comment else '{"text": "", "replies": [' * 400

    result = Extractor(kind, model=scripted([deep]), max_tokens=5000).run("A short text.")

    assert result.status == "truncated", result.error
    assert len(check_outputs(kind, 5, spare=(600,))) == 5
