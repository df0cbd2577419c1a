from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import Field, create_model

from structgen import Extractor
from tests.support.beliefs import believing


def run(text, beliefs, name="fee", kind=Decimal, **options):
    """`beliefs` are the model's chances for the JSON of one field."""
    engine = believing({f'{{"{name}": {raw}}}': share for raw, share in beliefs.items()})
    result = Extractor(create_model("Bill", **{name: kind}), model=engine, **options).run(text)
    return result.data[name], result.fields[f"/{name}"]


@pytest.mark.parametrize(("kind", "mark"), [(Decimal, '"'), (float, "")])
def test_an_amount_ends_where_the_text_ends_it(kind, mark):
    beliefs = {f"{mark}19.990000001{mark}": 0.999, f"{mark}19.99{mark}": 0.001}
    assert str(run("Only 19,99 € today.", beliefs, kind=kind)[0]) == "19.99"


def test_a_stated_amount_is_favoured_but_a_sure_model_may_work_one_out():
    text = "It was 20.50 and 30.25."
    assert run(text, {'"50.75"': 0.7, '"30.25"': 0.3})[0] == "30.25"
    assert run(text, {'"50.75"': 0.95, '"30.25"': 0.05})[0] == "50.75"


def test_the_amount_beside_the_name_of_the_field_is_favoured():
    assert run("Rent: 20.50\nFee: 30.25", {'"20.50"': 0.9, '"30.25"': 0.1})[0] == "30.25"


def test_a_percentage_is_not_favoured_for_an_amount():
    assert run("Fee 7 % | 30.25", {'"7"': 0.4, '"30.25"': 0.6})[0] == "30.25"


@pytest.mark.parametrize(
    "text",
    [
        "Netto: 20,50\nMwSt.: 10,00\nGesamtbetrag: 30,50",
        "Veroton 20,50\nVero 10,00\nMaksettava 30,50",
        "Lamppu 20,50\nKirja 4,00\n...\nMaksettava 30,50",
        "Lamp 20.50\nTOTAL 30.50\nCash 50.00\nChange 19.50",
    ],
)
def test_a_total_is_known_by_its_words_or_its_arithmetic(text):
    beliefs = {'"20.50"': 0.5, '"50.00"': 0.3, "null": 0.18, '"30.50"': 0.02}
    assert run(text, beliefs, "amount_due", Decimal | None)[0] == "30.50"


@pytest.mark.parametrize("name", ["subtotal", "total_tax", "total_weight"])
def test_a_field_for_a_part_is_not_led_to_the_total(name):
    text = "Veroton 20,50\nVero 10,00\nMaksettava 30,50"
    assert run(text, {'"20.50"': 0.9, '"30.50"': 0.1}, name)[0] == "20.50"


@pytest.mark.parametrize(("kind", "mark"), [(Decimal, '"'), (float | None, "")])
def test_the_sign_comes_from_the_text(kind, mark):
    value, evidence = run("Credit note: (250.50)", {f"{mark}250.50{mark}": 1}, kind=kind)
    assert (Decimal(value), evidence.span, evidence.doubt) == (Decimal("-250.5"), (14, 20), None)


def test_no_sign_is_added_against_the_schema_the_examples_or_the_text():
    beliefs, text = {'"250.50"': 1}, "Credit note: (250.50)"
    assert run(text, beliefs, kind=Annotated[Decimal, Field(ge=0)])[0] == "250.50"
    assert run(text, beliefs, examples=[("Credit: (1.00)", {"fee": "1.00"})])[0] == "250.50"
    assert run(f"Paid: 250.50. {text}", beliefs)[0] == "250.50"


@pytest.mark.parametrize(("text", "fee"), [("Up by 2 points.", None), ("It is $2.", "2")])
def test_a_small_number_speaks_for_an_amount_only_with_a_sign_of_one(text, fee):
    assert run(text, {'"2"': 0.3, "null": 0.7}, kind=Decimal | None)[0] == fee


def test_a_stream_never_shows_an_amount_without_its_sign():
    schema = create_model("Bill", fee=Decimal, note=str)
    engine = believing({'{"fee": "250.50", "note": "credit"}': 1})
    steps = Extractor(schema, model=engine).stream("Credit note: (250.50)")
    assert {step["fee"] for step in steps if step.get("fee")} == {"-250.50"}


PAID = "Net | 80.00\nVAT 25 % | | 20.00\nTotal | 100.00\nDeposit | -30.00\nBalance due | 70.00"


@pytest.mark.parametrize(
    ("name", "amount"), [("total", "100.00"), ("balance_due", "70.00"), ("tax", "20.00")]
)
def test_each_line_of_a_partly_paid_bill_goes_to_its_own_field(name, amount):
    beliefs = {'"80.00"': 0.85, '"20.00"': 0.05, '"100.00"': 0.05, '"70.00"': 0.05}
    assert run(PAID, beliefs, name)[0] == amount
