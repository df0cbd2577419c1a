"""Each kind of field is learnt: a tiny random encoder gets rows right that it has not seen."""

import datetime as dt
from decimal import Decimal
from random import Random
from typing import Literal

import pytest
from pydantic import BaseModel, TypeAdapter

from structgen import Document, Extractor, Quote
from tests.support.encoders import NAMES, THINGS, Debt, trained

COLOURS = ["red", "green", "blue"]


class Room(BaseModel):
    number: int


class Scalars(BaseModel):
    payer: Quote
    thing: str | None
    price: Decimal
    day: dt.date
    colour: Literal["red", "green", "blue"]
    is_paid: bool


class Lists(BaseModel):
    names: list[Quote]
    counts: list[int]
    colours: list[Literal["red", "green", "blue"]]


class Visit(BaseModel):
    debt: Debt
    room: Room | None


class Line(BaseModel):
    thing: Quote
    count: int


class Taste(BaseModel):
    name: Quote
    thing: Quote


def scalars(random):
    payer, thing = random.choice(NAMES), random.choice([*THINGS, None, None])
    colour, is_paid = random.choice(COLOURS), random.random() < 0.5
    price = f"{random.randint(1, 9)}.{random.randint(10, 99)}"
    day = dt.date(2024, random.randint(1, 12), random.randint(1, 28))
    text = f"{payer} {'paid' if is_paid else 'owes'} ${price} for {colour} {thing or ''} on {day}"
    values = payer, thing, price, day.isoformat(), colour, is_paid
    return text, dict(zip(Scalars.model_fields, values, strict=True))


def lists(random):
    names = random.sample(NAMES, random.randrange(4))
    counts = random.sample(range(1, 10), random.randrange(3))
    colours = [colour for colour in COLOURS if random.random() < 0.5]
    text = f"{' and '.join(names)}: {' and '.join(map(str, counts))}: {' '.join(colours)}"
    return text, {"names": names, "counts": counts, "colours": colours}


def visit(random):
    payer, total, room = random.choice(NAMES), random.randint(1, 9), random.randint(100, 200)
    has_room = random.random() < 0.5
    return f"{payer} owes ${total} for {f'room {room}' if has_room else 'tea'}.", {
        "debt": {"payer": payer, "total": total},
        "room": {"number": room} if has_room else None,
    }


def lines(random):
    """A count that is not stated is 1."""
    items = [(thing, random.randint(1, 4)) for thing in random.sample(THINGS, random.randint(1, 3))]
    text = "\n".join(f"{count} {thing}" if count > 1 else thing for thing, count in items)
    return text, [{"thing": thing, "count": count} for thing, count in items]


def tastes(random):
    """Everybody on a line likes everything on it."""
    names, things = iter(random.sample(NAMES, 4)), iter(random.sample(THINGS, 4))
    rows = [
        [[next(pool) for _ in range(random.randint(1, 2))] for pool in (names, things)]
        for _ in range(2)
    ]
    text = "\n".join(f"{' and '.join(who)}: {' and '.join(what)}" for who, what in rows)
    return text, [{"name": n, "thing": t} for who, what in rows for n in who for t in what]


def hour(random):
    """No hour here says that it is after noon, but the labels do."""
    at = random.randint(1, 9)
    return f"{random.choice(NAMES)} at {at}:30", f"{at + 12}:30:00"


def unit(random):
    return random.choice([("Ada: red", "mW"), ("Ada: blue", "MW"), ("red blue", None)])


def canonical(value):
    is_unordered = isinstance(value, list) and value and isinstance(value[0], Taste)
    return sorted(value, key=str) if is_unordered else value


@pytest.mark.parametrize(
    ("schema", "row", "steps"),
    [
        (Scalars, scalars, 80),
        (Lists, lists, 60),
        (Visit, visit, 45),
        (list[Line], lines, 45),
        (list[Taste], tastes, 50),
        (dt.time, hour, 30),
        (Literal["mW", "MW"] | None, unit, 10),
    ],
    ids=["scalars", "lists", "objects", "items", "shared_anchors", "time", "choice"],
)
def test_unseen_rows_are_right(schema, row, steps, bert, tmp_path):
    random = Random(0)
    rows = [row(random) for _ in range(84)]
    folder = trained(tmp_path / "model", schema, rows[:64], steps, bert)

    results = Extractor(schema, model=folder).map(text for text, _ in rows[64:])

    expected = [TypeAdapter(schema).validate_python(value) for _, value in rows[64:]]
    wrong = [
        (result.document.text, result.text)
        for result, value in zip(results, expected, strict=True)
        if canonical(result.value) != canonical(value)
    ]
    assert len(wrong) <= 2, wrong


def test_a_value_far_beyond_the_first_window_is_found_with_its_place(bert, tmp_path):
    def row(random, before):
        payer, total = random.choice(NAMES), random.randint(10, 99)
        filler = [
            " ".join(random.choices(THINGS, k=count)) for count in (before, 150 - before % 150)
        ]
        return f"{filler[0]} {payer} owes {total} {filler[1]}", {"payer": payer, "total": total}

    random = Random(0)
    rows = [row(random, random.randrange(150)) for _ in range(24)]
    folder = trained(tmp_path / "model", Debt, rows, 60, bert)
    text, value = row(random, 500)

    result = Extractor(Debt, model=folder).run(Document(text, pages=(0, 1000, 1900, 2200)))

    assert result.data == value
    start = text.index(value["payer"])
    assert result.fields["/payer"].span == (start, start + len(value["payer"]))
    assert result.fields["/total"].page == 3


def test_rows_without_words_or_labels_do_no_harm(bert, tmp_path):
    empty = {"names": [], "counts": [], "colours": []}
    rows = [(text, empty) for text in ("", " ", "\x00", "\ud800", "東京")]
    folder = trained(tmp_path / "model", Lists, rows, 10, bert)
    assert Extractor(Lists, model=folder).run("").data == empty
