import asyncio
import json
import re
from dataclasses import replace
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, create_model, model_validator

import structgen
from structgen import Document, Extractor, Quote
from structgen.schemas import Hero
from structgen.testing import noise, script
from structgen.testing.pretend import LIMITS, pretend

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
    result = Extractor(schema, model=reader(overlooks), chunk_tokens=900).run(text)
    assert text[slice(*result.fields["/notice_period"].span)] == "thirty days"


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


def test_a_bad_size_is_refused():
    with pytest.raises(structgen.OptionError, match="chunk_tokens is 3"):
        Extractor(int, chunk_tokens=3)
