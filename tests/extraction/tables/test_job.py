"""The rest of the schema, validation, and the doors."""

import asyncio
import json
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import BaseModel, Field, TypeAdapter, model_validator

from benchmarks.invoices import has_lines, make_cases
from structgen import Document, Extractor, Quote
from structgen.extraction.generative.method import Generative
from structgen.schemas import Invoice
from structgen.testing import noise
from tests.support.documents import documents, pdf, shown
from tests.support.tables import html_table, listening, pdf_rows


class Line(BaseModel):
    description: str
    amount: Decimal


class Part(BaseModel):
    item: str
    amount: float


class Bill(BaseModel):
    seller: str
    lines: list[Line]
    total: Decimal


class Checked(Bill):
    @model_validator(mode="after")
    def adds_up(self):
        if sum(line.amount for line in self.lines) != self.total:
            raise ValueError("the amounts do not add up to the total")
        return self


def rows(count):
    return [[f"Bolt {n}", "2.50"] for n in range(count)]


def bill(count):
    table = [["Item", "Amount"], *rows(count), ["Total", f"{2.5 * count:.2f}"]]
    return "From Acme\n\n" + "\n".join(map(" | ".join, table)) + "\n\nThank you."


def rest(total):
    return {"seller": "Acme", "total": total}


def test_the_model_reads_as_little_of_400_rows_as_of_4_and_its_spans_are_mapped_back():
    engine = listening(rest("10.00"), rest("1000.00"))
    few, many = Extractor(Checked, model=engine).map([bill(4), bill(400)])

    assert [len(each.value.lines) for each in (few, many)] == [4, 400]
    assert engine.asked[1] == (
        "From Acme\n\nItem | Amount\nBolt 0 | 2.50\nBolt 1 | 2.50\nBolt 2 | 2.50\n[more rows]\n"
        "Total | 1000.00\n\nThank you."
    )
    assert many.usage.input_tokens < few.usage.input_tokens + 5
    assert json.loads(many.text) == many.data
    assert list(many.fields)[:2] == ["/seller", "/lines/0/description"]
    for pointer, words in {"/total": "1000.00", "/lines/399/description": "Bolt 399"}.items():
        assert bill(400)[slice(*many.fields[pointer].span)] == words


def test_what_each_page_repeats_is_left_out_too():
    def page(number, last):
        table = [["Item", "Amount"], *rows(10), [last, f"{25 * number}.00"]]
        return pdf_rows(table) + shown(50, 40, f"Acme, page {number} of 3")

    pages = page(1, "Carried forward"), page(2, "Carried forward"), page(3, "Total")
    engine = listening(rest("75.00"))
    result = Extractor(Checked, model=engine).run(documents("a.pdf", pdf(*pages))[0])

    assert (len(result.value.lines), result.fields["/total"].page) == (30, 3)
    assert [engine.asked[0].count(each) for each in ("Item", "Carried", "page 2")] == [1, 0, 0]


def test_a_validator_of_the_whole_has_the_model_answer_its_part_again():
    engine = listening(rest("2.50"), rest("12.50"))
    result = Extractor(Checked, model=engine).run(bill(5))
    assert (result.status, result.value.total) == ("ok", Decimal("12.50"))
    assert "do not add up" in engine.sent[1][-1]["content"]


def test_a_value_that_stays_refused_is_kept_as_the_attempt():
    engine = listening(rest("2.50"))
    result = Extractor(Checked, model=engine, retries=1).run(bill(5))
    assert (result.status, result.value, len(engine.asked)) == ("failed", None, 2)
    assert result.error.startswith("No valid Checked in 2 attempts")
    assert len(result.to_record()["attempt"]["lines"]) == 5
    checked = {at for at, each in result.fields.items() if each.doubt == "check"}
    assert checked == {"/total", *(f"/lines/{n}/amount" for n in range(5))}


def test_a_cut_answer_truncates_the_result_and_keeps_the_rows():
    result = Extractor(Bill, model=listening({"seller": "ab " * 99}), max_tokens=60).run(bill(9))
    assert (result.status, len(result.value.lines)) == ("truncated", 9)


def test_a_long_text_around_the_table_is_read_in_pieces():
    text = "These are the terms, which go on and on.\n" * 30 + bill(50)
    engine = listening(rest("125.00"))
    result = Extractor(Checked, model=engine, chunk_tokens=200).run(text)
    assert (result.status, len(result.value.lines)) == ("ok", 50)
    assert text[slice(*result.fields["/total"].span)] == "125.00"
    assert len(engine.asked) > 2
    assert not any("Bolt 9" in each for each in engine.asked)


def test_a_list_may_be_nested_and_nullable_under_a_nullable_root():
    class Body(BaseModel):
        lines: list[Line] | None

    class Letter(BaseModel):
        body: Body | None = None
        seller: str

    value = Extractor(Letter | None, model=listening({"seller": "Acme"}))(bill(5))
    assert (value.seller, len(value.body.lines)) == ("Acme", 5)


def test_a_quote_never_runs_over_the_rows_that_are_left_out():
    class Noted(BaseModel):
        lines: list[Line]
        note: Quote

    result = Extractor(Noted, model=listening({"note": "2.50\nTotal | 22.50"})).run(bill(9))
    assert result.value.note == "Total | 22.50" == bill(9)[slice(*result.fields["/note"].span)]


def test_rows_that_the_list_cannot_hold_are_left_to_the_model():
    engine = listening([{"description": "Bolt 0", "amount": "2.50"}])
    value = Extractor(Annotated[list[Line], Field(max_length=2)], model=engine)(bill(5))
    assert (len(value), engine.asked) == (1, [bill(5)])


def test_the_model_reads_all_if_the_document_has_no_tables_or_if_it_was_tuned(monkeypatch):
    engine = listening([])
    assert Extractor(list[Line], model=engine)(Document(bill(5), tables=None)) == []
    monkeypatch.setattr(Generative, "follows_conventions", False)
    assert Extractor(list[Line], model=engine)(bill(5)) == []


@pytest.mark.parametrize("schema", [Bill, list[Line]])
def test_streaming_and_async_give_the_same_value(schema):
    extractor = Extractor(schema, model=listening(rest("12.50")))
    expected = extractor.run(bill(5)).data

    async def others():
        mapped = [each.data async for each in extractor.amap([bill(5)] * 3)]
        return [(await extractor.arun(bill(5))).data, *mapped] + [
            each async for each in extractor.astream(bill(5))
        ]

    assert [*extractor.stream(bill(5)), *asyncio.run(others())] == [expected] * 6


def test_any_model_gives_a_valid_value_with_all_the_rows():
    result = Extractor(Invoice, model=noise(), max_tokens=200).run(bill(20))
    assert len(Invoice.model_validate_json(result.text).items) == 20


def test_the_command_line_reads_a_files_table(cli, folder):
    (folder / "a.html").write_text(html_table([["Item", "Amount"], ["A | B", "2.50"]]))
    (record,) = cli(
        "extract", "a.html", "-s", "Invoice", "-o", "-", "--format", "jsonl", says=["{}"]
    ).records
    assert record["value"]["items"][0]["description"] == "A | B"


def test_generated_invoices_give_their_lines():
    cases = make_cases(seed=0, count=30, most_rows=30)
    results = Extractor(Invoice, model=listening()).map(case.document for case in cases)
    assert list(map(has_lines, cases, results)) == [True] * 30


def test_eval_reads_the_table_of_a_file_that_a_label_names(cli, folder):
    (folder / "a.html").write_text(html_table([["Item", "Amount"], ["A | B", "2.50"]]))
    (folder / "lines.json").write_text(json.dumps(TypeAdapter(list[Part]).json_schema()))
    label = {"file": "a.html", "expected": [{"item": "A | B", "amount": 2.5}]}
    (folder / "labels.jsonl").write_text(json.dumps(label))
    assert json.loads(cli("eval", "labels.jsonl", "-s", "lines.json", "--json").out)["f1"] == 1
