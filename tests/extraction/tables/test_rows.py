"""Which rows are items. The model says nothing here, so all that is found was found by code."""

import textwrap

import pytest

from structgen import Extractor
from structgen.schemas import Invoice
from tests.support.documents import documents, pdf, shown
from tests.support.tables import html_table, listening, pdf_rows

HEADER = "Description | Qty | Unit price | Amount\n"
LINES = "Lamp | 2 | 15.10 | 30.20\nDesk | 1 | 120.35 | 120.35\n"
BOTH = [("Lamp", "30.20"), ("Desk", "120.35")]


def run(document):
    text = textwrap.dedent(document) if isinstance(document, str) else document
    return Extractor(Invoice, model=listening()).run(text)


def lines(result):
    return [(item.description, item.amount and str(item.amount)) for item in result.value.items]


def doubts(result):
    return {at: e.doubt for at, e in result.fields.items() if e.doubt and at.startswith("/items")}


@pytest.mark.parametrize(
    "ending",
    [
        "Subtotal |  |  | 150.55\nShipping |  |  | 5.00\nVAT |  |  | 31.11\nTotal |  |  | 186.66",
        "|  | Välisumma | 150.55\n|  | Toimitus | 5.00\n|  | Maksettava | 155.55",
        "Arvonlisävero 20 % |  |  | 30.11\nMaksettava |  |  | 180.66",
        "Yhteensä | 3 |  | 150.55",
        "Total | 150.55",
        "\nRate | Net | VAT | Gross\n20% | 150.55 | 30.11 | 180.66",
    ],
)
def test_totals_are_no_items_in_any_language(ending):
    result = run(HEADER + LINES + ending)
    assert (lines(result), doubts(result)) == (BOTH, {})


@pytest.mark.parametrize("name", ["Total Care shampoo", "Tax advice", "Transport", "Report", "Fee"])
def test_an_item_may_be_named_like_a_total(name):
    result = run(f"Item | Amount\nLamp | 30.20\n{name} | 12.00\nTotal | 42.20")
    assert lines(result) == [("Lamp", "30.20"), (name, "12.00")]


def test_an_item_may_equal_the_sum_of_those_before_it():
    rows = "Item | Amount\nPen | 10.00\nInk | 20.00\nPad | 30.00\n"
    assert len(run(rows + "Total | 60.00").value.items) == 3
    assert doubts(run(rows + "Total | 60.00")) == {}
    assert doubts(run(rows))["/items/2/amount"] == "ambiguous"


def test_a_charge_that_the_subtotal_includes_is_an_item():
    result = run(HEADER + LINES + "Discount |  |  | (10.00)\nSubtotal |  |  | 140.55")
    assert (lines(result), doubts(result)) == ([*BOTH, ("Discount", "-10.00")], {})
    assert result.value.items[2].quantity is None


def test_sections_have_headings_and_subtotals_of_their_own():
    result = run("""\
        Item | Amount
        Goods
        Lamp | 30.20
        Desk | 120.35
        Subtotal | 150.55
        Work
        Fitting | 40.00
        Subtotal | 40.00
        VAT | 38.11
        Total before tax | 190.55""")
    assert (lines(result), doubts(result)) == ([*BOTH, ("Fitting", "40.00")], {})


def test_a_row_without_numbers_between_items_does_not_end_the_list():
    result = run(f"{HEADER}Gift | free | free | free\n{LINES}Wrap | free | - | free\n{LINES}")
    assert [name for name, _ in lines(result)] == ["Gift", "Lamp", "Desk", "Wrap", "Lamp", "Desk"]


def test_a_line_that_is_left_out_is_marked_unless_the_sum_shows_that_none_is_missing():
    text = f"{HEADER}Lamp | 2 | 15.10 | 30.20\nSpare bulb |  |  |\nDesk | 1 | 120.35 | 120.35\n"
    result = run(text)
    assert (lines(result), doubts(result)) == (BOTH, {"/items": "ambiguous"})
    assert text[slice(*result.fields["/items"].span)].startswith("Spare bulb")
    assert result.needs_review
    assert "Spare bulb" in result._repr_html_()
    assert doubts(run(text + "Total |  |  | 150.55")) == {}


def test_a_row_that_has_lost_its_columns_is_read_by_the_model_if_the_sum_needs_it():
    text = f"{HEADER}Lamp | 2 | 15.10 | 30.20\nRug 3 5.00 15.00\nDesk | 1 | 120.35 | 120.35\n"
    rug = {"description": "Rug", "quantity": 3, "unit_price": "5.00", "amount": "15.00"}
    engine = listening({"items": [rug]}, {})
    result = Extractor(Invoice, model=engine).run(text + "Total |  |  | 165.55")
    assert lines(result) == [BOTH[0], ("Rug", "15.00"), BOTH[1]]
    assert engine.asked[0] == f"{HEADER}Rug 3 5.00 15.00"
    assert result.fields["/items/1/description"].span == (text.index("Rug"), text.index(" 3 5"))
    assert doubts(run(text)) == {"/items": "ambiguous"}


@pytest.mark.parametrize("carried", ["Carried forward", "Siirto"])
@pytest.mark.parametrize("repeats_header", [True, False])
def test_a_table_crosses_pages(carried, repeats_header):
    header = [["Item", "Qty", "Amount"]]
    first = [*header, ["Lamp", "2", "30.20"], ["Desk", "1", "120.35"], [carried, "", "150.55"]]
    second = [[carried, "", "150.55"], ["Rug", "3", "15.00"], ["Total", "", "165.55"]]
    footer = pdf_rows([["Acme Ltd", "Capital 9,000.00", "1"]], top=100)
    pages = pdf_rows(first, top=200) + footer, pdf_rows(header * repeats_header + second)
    result = run(documents("a.pdf", pdf(*pages))[0])
    assert (lines(result), doubts(result)) == ([*BOTH, ("Rug", "15.00")], {})
    assert [result.fields[f"/items/{n}/amount"].page for n in range(3)] == [1, 1, 2]


def test_a_description_that_wraps_is_joined_and_a_heading_is_not():
    rows = pdf_rows([["Item", "Qty", "Amount"], ["Lamp with a", "2", "30.20"]], pitch=24)
    rows += pdf_rows([["Furniture"], ["Desk", "1", "120.35"], ["Total", "", "150.55"]], top=640)
    (document,) = documents("a.pdf", pdf(rows + shown(50, 665, "Tiffany shade")))
    result = run(document)
    assert lines(result) == [("Lamp with a Tiffany shade", "30.20"), BOTH[1]]
    assert document.text[slice(*result.fields["/items/0/description"].span)] == "Lamp with a"


def test_one_layout_table_may_hold_other_things_above_and_below_the_items():
    rows = [
        ["Payment method", "Cheque no."],
        ["Cheque", "1000"],
        ["Item", "Price"],
        ["Lamp", "$30.20"],
        ["Desk", "$120.35"],
        ["", "Total: $150.55"],
    ]
    assert lines(run(documents("a.html", html_table(rows))[0])) == BOTH


def test_tables_under_other_headings_are_one_list_if_their_sum_is_stated():
    text = (
        f"{HEADER}{LINES}\nWork\n\nService | Hours | Rate | Amount\nFitting | 2 | 20.00 | 40.00\n"
    )
    assert lines(run(text)) == [*BOTH, ("Fitting", "40.00")]
    assert doubts(run(text))["/items/2/amount"] == "ambiguous"
    summed = run(text + "\nTotal: 190.55")
    assert (lines(summed), doubts(summed)) == (lines(run(text)), {})


def test_a_second_table_with_the_same_header_is_kept_with_a_doubt():
    result = run(
        f"{HEADER}{LINES}Total |  |  | 150.55\n\nStill to come\n\n{HEADER}Rug | 3 | 5.00 | 15.00"
    )
    assert lines(result) == [*BOTH, ("Rug", "15.00")]
    assert {at.split("/")[2] for at in doubts(result)} == {"2"}


def test_a_summary_of_the_table_is_not_added_to_it():
    text = f"Product | Amount\nFurniture | 150.55\n\nIn detail\n\n{HEADER}{LINES}"
    assert lines(run(text)) == BOTH
