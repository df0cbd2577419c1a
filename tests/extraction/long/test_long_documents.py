import asyncio
import json
import re
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, create_model, model_validator

import structgen
from structgen import Document, Extractor, Quote
from structgen.schemas import Hero
from structgen.testing import noise, script
from structgen.testing.pretend import LIMITS, pretend
from tests.support.mock_server import MockServer, models, says

FILLER = "Nothing of note is said in this sentence. "
NAMES = [f"{first} {last}" for first in ("Ada", "Bo", "Cy") for last in ("Lee", "Ng", "Orr", "Poe")]


def reader(answer, **limits):
    """A model that answers each piece as a function of its text."""
    actor = script._Actor()

    def logits(request, prompt, output):
        if request not in actor.lines:
            actor.lines[request] = script._line(json.dumps(answer(request.source)), request)
        return actor(request, prompt, output)

    return pretend(logits, limits=replace(LIMITS, **limits))


def run(schema, answer, text, **options):
    return Extractor(schema, model=reader(answer), chunk_tokens=200, **options).run(text)


def spread(*facts, gap=12):
    return (FILLER * gap).join(["", *(f"{fact} " for fact in facts), ""])


def find(pattern, text, otherwise=None):
    found = re.search(pattern, text)
    return found[1] if found else otherwise


class Payment(BaseModel):
    payee: Quote
    amount: int


class Deal(BaseModel):
    title: Quote
    price: int
    law: str | None
    signed: bool
    kind: Literal["sale", "lease"]


def read_deal(text):
    return {
        "title": find(r"(\w+ Agreement)", text, "Nothing"),
        "price": int(find(r"costs (\d+)", text, 0)),
        "law": find(r"law of (\w+)", text),
        "signed": "was signed" in text,
        "kind": "lease" if "lease" in text else "sale",
    }


def test_single_values_come_from_the_pieces_that_state_them():
    facts = "It was signed.", "It costs 4500 a year.", "It is a lease.", "The law of Ohio applies."
    text = "Hosting Agreement. " + spread(*facts)
    pages = (0, text.index("It costs"), len(text) - 5)
    result = run(Deal, read_deal, Document(text, pages=pages))
    assert result.status == "ok"
    expected = Deal(title="Hosting Agreement", price=4500, law="Ohio", signed=True, kind="lease")
    assert result.value == expected == Deal.model_validate_json(result.text)
    placed = {text[slice(*each.span)]: each.page for each in result.fields.values() if each.span}
    assert placed == {"Hosting Agreement": 1, "4500": 2, "lease": 2, "Ohio": 2}


def read_payments(text):
    found = re.findall(r"Paid (\w+ \w+) (\d+) euros", text)
    return [{"payee": payee, "amount": int(amount)} for payee, amount in found]


@pytest.mark.parametrize("gap", [0, 1, 12])
def test_a_list_has_every_item_once_and_keeps_real_repeats(gap):
    payments = [Payment(payee=name, amount=100 + n % 5) for n, name in enumerate(NAMES)] * 3
    text = spread(*(f"Paid {each.payee} {each.amount} euros." for each in payments), gap=gap)
    result = run(list[Payment], read_payments, text)
    assert result.value == payments
    starts = [result.fields[f"/{n}/payee"].span[0] for n in range(len(payments))]
    assert starts == [found.start(1) for found in re.finditer(r"Paid (\w)", text)]


@pytest.mark.parametrize(
    ("kind", "figures"), [(Decimal, ("12.50", "7.25")), (date, ("2027-01-14", "2027-02-01"))]
)
def test_equal_entries_at_different_places_stay_whatever_their_figure(kind, figures):
    def read(text):
        found = re.findall(r"Paid (\w+ \w+) ([\d.-]+) then", text)
        return [{"payee": payee, "figure": figure} for payee, figure in found]

    entry = create_model("Entry", payee=(Quote, ...), figure=(kind, ...))
    text = spread(*(f"Paid Ada Lee {figure} then." for figure in figures * 2))
    assert [each["figure"] for each in run(list[entry], read, text).data] == [*figures * 2]


@pytest.mark.parametrize("is_record", [True, False])
def test_equal_rows_of_a_table_stay_though_they_hold_only_words(is_record):
    def read(text):
        found = re.findall(r"^\| (\w+ \w+) \| (\w+) \|$", text, re.M)
        return [{"name": name, "team": team} if is_record else name for name, team in found]

    row = create_model("Row", name=(Quote, ...), team=(str, ...)) if is_record else Quote
    names = [f"{name}{letter}" for letter in "abcde" for name in NAMES]
    text = "".join(f"| {name} | Sales |\n" for name in [*names, names[3], names[20]])
    assert len(read(text)) == 62
    assert run(list[row], read, text).data == read(text)


def read_names(text):
    return list(dict.fromkeys(re.findall(r"Ask (\w+ \w+)\.", text)))


def test_a_name_that_recurs_is_listed_once():
    text = spread(*(f"Ask {name}." for name in NAMES[:3] * 2))
    assert run(list[Quote], read_names, text).value == NAMES[:3]


@pytest.mark.parametrize(("least", "most", "count"), [(0, 2, 2), (1, 9, 4)])
def test_a_joined_list_keeps_its_bounds(least, most, count):
    schema = Annotated[list[Quote], Field(min_length=least, max_length=most)]
    text = "Ask Di Roe. " + spread(*(f"Ask {name}." for name in NAMES[:3]))
    assert run(schema, read_names, text).value == ["Di Roe", *NAMES[:3]][:count]


def test_a_field_is_read_again_where_its_name_stands():
    def overlooks(text):
        return {"notice_period": find(r"is (\w+ days)", text) if len(text) < 500 else None}

    schema = create_model("Terms", notice_period=(Quote | None, ...))
    text = spread("The period of notice is thirty days.", gap=40)
    examples = [("It is a week.", {"notice_period": "a week"}), ("No.", {"notice_period": None})]
    extractor = Extractor(schema, model=reader(overlooks), chunk_tokens=900, examples=examples)
    assert text[slice(*extractor.run(text).fields["/notice_period"].span)] == "thirty days"
    # A passage has to answer, but what it makes up does not count.
    assert extractor(spread("No period of notice was agreed.", gap=40)).notice_period is None


def test_an_item_that_an_edge_cuts_is_kept_whole():
    names = [f"The {name} and Sons Trading House of the North" for name in NAMES]
    text = " ".join(f"<{name}>" for name in names)
    result = run(list[Quote], lambda text: re.findall(r"<([^<>]*\w)", text), text)
    assert result.value == names


def test_maps_are_joined_by_key():
    def read(text):
        return {each["payee"]: each["amount"] for each in read_payments(text)}

    text = spread("Paid Ada Lee 170 euros.", "Paid Bo Ng 180 euros.")
    assert run(dict[str, int], read, text).value == {"Ada Lee": 170, "Bo Ng": 180}


def test_a_required_quote_may_stand_in_one_piece_only():
    schema = Annotated[Quote, Field(pattern=r"^INV\d+$")]
    assert run(schema, lambda text: find(r"(INV\d+)", text), spread("See INV42.")).value == "INV42"
    assert "requires a quote" in run(schema, lambda text: None, spread("See none.")).error


class Period(BaseModel):
    start: int | None
    end: int | None

    @model_validator(mode="after")
    def check(self):
        if self.end is None:
            raise ValueError("it has no end")
        if self.start and self.start > self.end:
            raise ValueError("it ends before it starts")
        return self


def read_period(text):
    return {
        key: (year := find(rf"{key}s in (\d+)", text)) and int(year) for key in ("start", "end")
    }


def test_validators_judge_the_whole_and_a_refusal_is_told():
    whole = run(Period, read_period, spread("It starts in 1990.", "It ends in 1995."))
    assert (whole.status, whole.value) == ("ok", Period(start=1990, end=1995))
    mixed = run(Period, read_period, spread("It starts in 1999.", "It ends in 1995."))
    assert (mixed.status, mixed.value) == ("truncated", Period(start=None, end=1995))
    assert "ends before it starts" in mixed.error
    failed = run(Period, read_period, spread("It starts in 1999."))
    assert (failed.status, failed.value) == ("failed", None)
    assert failed.attempt == {"start": 1999, "end": None}
    assert [each.doubt for each in failed.fields.values()] == [None, "check"]


def test_a_piece_that_fails_is_named_and_the_rest_count():
    def read(text):
        if "poison" in text:
            raise RuntimeError("a fault")
        return read_names(text)

    result = run(list[Quote], read, spread("Ask Ada Lee.", "Here is poison.", "Ask Bo Ng."))
    assert (result.status, result.value) == ("truncated", ["Ada Lee", "Bo Ng"])
    assert re.match(r"In characters [\d,]+ to [\d,]+: .*a fault", result.error)
    assert result.fields[""].cut


def test_every_call_takes_a_text_longer_than_the_context():
    text = spread(*(f"Ask {name}." for name in NAMES))
    extractor = Extractor(list[Quote], model=reader(read_names, context_length=700, batch_size=2))

    async def gather():
        return [(await extractor.arun(text)).value] + [
            r.value async for r in extractor.amap([text])
        ]

    mapped = [result.value for result in extractor.map([text, "Ask Di Roe.", text])]
    assert mapped == [NAMES, ["Di Roe"], NAMES]
    assert list(extractor.stream(text)) == [NAMES]
    assert asyncio.run(gather()) == [NAMES, NAMES]


class Tree(BaseModel):
    name: Quote
    children: Annotated[list["Tree"], Field(max_length=2)]


@pytest.mark.parametrize(
    "schema",
    [
        Hero,
        Deal | Payment | None,
        Tree,
        tuple[int, Quote],
        Annotated[set[Literal["a", "b", "c"]], Field(min_length=2)],
        Annotated[dict[Literal["x", "y", "z"], list[bool]], Field(min_length=1, max_length=2)],
        {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "boolean"}}},
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_pieces_say_merges_to_a_valid_value(schema, seed):
    extractor = Extractor(schema, model=noise(seed), chunk_tokens=64, max_tokens=130)
    result = extractor.run(spread(*NAMES[:3], gap=2))
    assert result.status != "failed", result.error
    assert "refused" not in (result.error or "")


class Report(BaseModel):
    author: Quote
    risk: Literal["unknown", "low", "high"]
    count: int


def read_report(text):
    return {
        "author": find(r"by (Ada Lee)", text),
        "risk": "high" if "explode" in text else None,
        "count": 144 if "gross" in text else None,
    }


REPORT = spread("Hello.", "Signed by Ada Lee.", "It may explode.", "A gross came.")
GUESSES = {"author": "Nothing", "risk": "low", "count": 7}


def serve(text, guesses):
    """A server without probabilities, which guesses where its schema allows no null."""

    def answer(exchange):
        value = read_report(exchange.body["messages"][-1]["content"])
        if '"null"' not in json.dumps(exchange.body["response_format"]):
            value = {key: each or guesses.get(key) for key, each in value.items()}
        says(json.dumps(value))(exchange)

    with MockServer(answer, pages=models("mock")) as server:
        engine = structgen.load("mock", base_url=server.url)
        return Extractor(Report, model=engine, chunk_tokens=200).run(text)


@pytest.mark.parametrize("guesses", [GUESSES, {}])
def test_without_confidence_a_forced_guess_has_no_vote(guesses):
    result = serve(REPORT, guesses)
    assert (result.status, result.value) == ("ok", Report(author="Ada Lee", risk="high", count=144))


def test_a_forced_guess_fills_only_what_no_piece_states():
    text = REPORT.replace("gross", "cart")
    result = serve(text, GUESSES)
    assert (result.status, result.value) == ("ok", Report(author="Ada Lee", risk="high", count=7))
    assert text[slice(*result.fields["/author"].span)] == "Ada Lee"
    failed = serve(text, {})
    assert failed.status == "failed"
    assert "/count" in failed.error


def test_a_placeholder_loses_to_an_answer():
    def read(text):
        evasions = {"author": None, "risk": "unknown", "count": 0}
        return {key: each or evasions[key] for key, each in read_report(text).items()}

    assert run(Report, read, REPORT).value == Report(author="Ada Lee", risk="high", count=144)


def test_a_minimum_size_is_padded_only_if_the_text_falls_short():
    def names(least):
        schema = Annotated[list[Quote], Field(min_length=least)]
        return run(schema, read_names, spread("Hello.", "Ask Bo Ng.", "Ask Cy Ng.")).value

    assert names(1) == names(2) == ["Bo Ng", "Cy Ng"]
    assert names(3)[:-1] == ["Bo Ng", "Cy Ng"]

    def read(text):
        return dict.fromkeys(read_names(text), 1)

    schema = Annotated[dict[str, int], Field(min_length=1)]
    assert run(schema, read, spread("Hello.", "Ask Bo Ng.")).value == {"Bo Ng": 1}


def test_equal_items_without_a_place_are_told_apart_by_their_order():
    def read(text):
        return [100 + len(marks) for marks in re.findall(r"Tally (x+) here", text)]

    counts = [1, 2, 1, 3, 4, 2, 5, 3, 1, 6] * 4
    text = spread(*(f"Tally {'x' * count} here." for count in counts), gap=1)
    assert run(list[int], read, text).value == [100 + count for count in counts]


def test_a_word_that_all_items_share_does_not_double_them():
    def read(text):
        return [each | {"bank": "Acme"} for each in read_payments(text)]

    schema = create_model("Transfer", __base__=Payment, bank=(str, ...))
    facts = (
        f"Paid {name} {100 + n} euros." + " All by Acme." * (n % 6 == 4)
        for n, name in enumerate(NAMES * 5)
    )
    text = spread(*facts, gap=1)
    assert run(list[schema], read, text).data == read(text)


def test_a_bad_size_is_refused():
    with pytest.raises(structgen.OptionError, match="chunk_tokens is 3"):
        Extractor(int, chunk_tokens=3)
