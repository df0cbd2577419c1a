"""Which column gives which field, and what a cell is worth for it."""

import datetime
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from structgen import Extractor, Quote
from structgen.schemas import Invoice
from tests.support.tables import listening


class Person(BaseModel):
    name: str
    born: datetime.date | None
    role: Literal["staff", "guest"]
    has_key: bool


class Part(BaseModel):
    name: str
    weight: float


class Bought(BaseModel):
    description: str
    amount: Decimal
    category: Literal["food", "tools"]


class Priced(BaseModel):
    description: str
    amount: Decimal
    currency: str | None


def run(schema, text, *answers, **options):
    engine = listening(*answers)
    return Extractor(schema, model=engine, **options).run(text), engine.asked


def stated(result, pointer):
    return result.document.text[slice(*result.fields[pointer].span)]


@pytest.mark.parametrize(
    "header",
    [
        "Pos. | Bezeichnung | Einzelpreis | Menge | MwSt. | Gesamtpreis\n",
        "Rivi | Tuote | À-hinta | Määrä | Alv | Yhteensä\n",
        "# | Item | Price | Amount | VAT | Total\n",
        "",
    ],
)
def test_headers_may_be_in_any_language_or_absent(header):
    rows = (
        "1 | Lampe | 1.015,10 € | 2 | 19 % | 2.030,20 €\n2 | Tisch | 20,00 € | 1,5 | 7 % | 30,00 €"
    )
    result, asked = run(Invoice, header + rows)
    assert [list(item.values()) for item in result.data["items"]] == [
        ["Lampe", "2", "1015.10", "2030.20"],
        ["Tisch", "1.5", "20.00", "30.00"],
    ]
    assert [stated(result, f"/items/0/{name}") for name in ("description", "amount")] == [
        "Lampe",
        "2.030,20",
    ]
    assert len(asked) == 1  # for the rest of the invoice


def test_a_description_tells_net_from_gross():
    class Line(BaseModel):
        name: str
        amount: Decimal = Field(description="including tax")

    text = "Item | Net amount | VAT amount | Gross amount\nPen | 10.00 | 2.00 | 12.00"
    assert run(list[Line], text)[0].data == [{"name": "Pen", "amount": "12.00"}]


def test_dates_choices_and_ticks_are_read_without_the_model():
    text = "Name | Born | Role | Has key\nAda | 10 Dec 1985 | Staff | [x]\nBo | - | GUEST | no"
    result, asked = run(list[Person], text)
    assert result.data == [
        {"name": "Ada", "born": "1985-12-10", "role": "staff", "has_key": True},
        {"name": "Bo", "born": None, "role": "guest", "has_key": False},
    ]
    assert (asked, result.needs_review, result.usage.input_tokens) == ([], False, 0)
    assert stated(result, "/0/born") == "10 Dec 1985"


def test_a_cell_that_can_be_read_in_two_ways_is_ambiguous_unless_a_locale_decides():
    text = "Name | Born | Role | Has key\nAda | 8/9/1985 | staff | yes"
    assert run(list[Person], text)[0].fields["/0/born"].doubt == "ambiguous"
    result, _ = run(list[Person], text, locale="en_US")
    assert (result.data[0]["born"], result.needs_review) == ("1985-08-09", False)


def test_an_empty_cell_of_a_required_field_is_not_stated():
    text = "Name | Weight | Bin\nBolt | 2.5 | 7\nNut |  | 8"
    result, _ = run(list[Part], text)
    assert (result.status, result.fields["/1/weight"].doubt) == ("ok", "not_stated")
    assert result.fields["/1/weight"].span is None
    assert run(list[Part], text, allow_missing=True)[0].data[1] == {"name": "Nut", "weight": None}


def test_the_model_is_asked_once_for_each_word_that_code_does_not_know():
    rows = (f"P{n} | | staff | {'nein' if n % 2 else 'ja'}" for n in range(10))
    text = "\n".join(["Name | Born | Role | Has key", *rows])
    result, asked = run(list[Person], text, [{"has_key": True}], [{"has_key": False}])
    assert [person.has_key for person in result.value] == [True, False] * 5
    assert len(asked) == 2
    assert stated(result, "/9/has_key") == "nein"
    assert result.fields["/9/has_key"].span[1] == len(text)


def test_a_struck_price_and_the_escapes_of_csv_are_no_part_of_a_value():
    text = 'Name,Weight\n"Bolt 2""",~~3.5~~ 2.5\nNut,1'
    assert run(list[Part], text)[0].data[0] == {"name": 'Bolt 2"', "weight": 2.5}


def test_a_quote_keeps_the_spelling_of_its_cell():
    class Quoted(BaseModel):
        name: Quote
        weight: int

    assert run(list[Quoted], "Name | Weight\nBig  bolt | 2.00")[0].data == [
        {"name": "Big  bolt", "weight": 2}
    ]


def parts(first):
    rows = (f"Osa {n} | {n + 10} | {n}.5" for n in range(first, first + 30))
    return "\n".join(["Nimike | Hylly | Paino", *rows])


def test_the_model_maps_the_columns_that_code_cannot_and_equal_headers_are_mapped_once():
    engine = listening([{"name": f"Osa {n}", "weight": n + 0.5} for n in (1, 2, 3)])
    extractor = Extractor(list[Part], model=engine)

    first, second = extractor.run(parts(1)), extractor.run(parts(50))

    assert [part.weight for part in first.value] == [n + 0.5 for n in range(1, 31)]
    assert [part.weight for part in second.value] == [n + 0.5 for n in range(50, 80)]
    assert len(engine.asked) == 1
    assert "Osa 4" not in engine.asked[0]
    assert first.confidence < run(list[Part], "Name | Weight\nBolt | 2.5")[0].confidence


def test_a_table_that_the_model_does_not_use_leaves_a_list_in_prose_to_it():
    text, answer = f"A bolt weighs 7 grams.\n\n{parts(1)}", [{"name": "bolt", "weight": 7.0}]
    result, asked = run(list[Part], text, answer)
    assert (result.data, asked[-1]) == (answer, text)


def test_a_layout_table_costs_no_question():
    text = "Number | A17\nCustomer | Ada\nCity | Leeds\n\nWe sent a bolt of 7 grams."
    assert run(list[Part], text, [])[1] == [text]


def test_a_field_that_no_column_gives_is_asked_of_each_row():
    text = "Item | Amount\nSaw | 9.00\nBread | 2.00\nAxe | 20.00\nMilk | 1.00"
    sample = [{"description": "Saw", "amount": "9.00", "category": "tools"}]
    each = ([{"category": name}] for name in ("tools", "food", "tools", "food"))
    result, asked = run(list[Bought], text, sample, *each)
    assert [item.category for item in result.value] == ["tools", "food", "tools", "food"]
    assert asked[-1] == "Item | Amount\nMilk | 1.00"


@pytest.mark.parametrize("currency", ["CHF", None])
def test_a_field_that_the_rows_do_not_state_costs_one_question(currency):
    rows = [(f"Saw {n}", f"{n}.10") for n in range(1, 21)]
    text = "All in CHF.\n\nItem | Amount\n" + "\n".join(map(" | ".join, rows))
    sample = [{"description": name, "amount": n, "currency": currency} for name, n in rows[:3]]
    result, asked = run(list[Priced], text, sample)
    assert ([item.currency for item in result.value], len(asked)) == ([currency] * 20, 1)
    assert result.fields["/19/currency"].span == (currency and (7, 10))


def test_two_lists_get_their_own_tables_but_are_not_guessed_between():
    class Stock(BaseModel):
        parts: list[Part]
        people: list[Person]

    class Twins(BaseModel):
        sent: list[Part]
        held: list[Part]

    table = "Name | Weight\nBolt | 2.5"
    result, asked = run(Stock, f"Name | Born | Role | Has key\nAda | | staff | yes\n\n{table}")
    assert (result.value.parts[0].name, result.value.people[0].name, asked) == ("Bolt", "Ada", [])
    assert run(Twins, table, {"sent": [], "held": []})[1] == [table]


def test_a_list_of_taxes_does_not_take_the_items():
    class Tax(BaseModel):
        name: str
        amount: Decimal

    class Taxed(BaseModel):
        taxes: list[Tax]

    text = "Item | Amount\nSaw | 9.00\nVAT | 1.80"
    assert run(Taxed, text, {"taxes": [{"name": "VAT", "amount": "1.80"}]})[1] == [text]


@pytest.mark.parametrize("cell", ["-₺1,65", "-R$ 1,65", "-kr1,65", "(1,65 €)", "1,65-"])
def test_a_negative_amount_keeps_its_sign(cell):
    assert run(list[Part], f"Name | Weight\nBolt | {cell}")[0].value[0].weight == -1.65


def test_a_mark_that_may_be_a_sign_makes_a_cell_ambiguous():
    assert run(list[Part], "Name | Weight\nBolt | 1.65 CR")[0].needs_review
