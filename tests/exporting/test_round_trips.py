"""What `export` writes is read again, as corrections and as labels."""

import datetime as dt
import json
import subprocess
from decimal import Decimal
from pathlib import Path
from typing import Any

import openpyxl
import pytest
from pydantic import BaseModel

from structgen import InputError
from structgen.documents.labelled import labelled_rows
from structgen.exporting.export import Export
from structgen.schemas.schema import Schema
from tests.support.exports import HOSTILE, Invoice, Tax, invoice, record, write_lines

pytestmark = pytest.mark.usefixtures("folder")


class Mixed(BaseModel):
    text: str | None = None
    review: list[str] | None = None
    count: int | None = None
    share: float | None = None
    price: Decimal | None = None
    day: dt.date | None = None
    clock: dt.time | None = None
    moment: dt.datetime | None = None
    flag: bool | None = None
    taxes: list[Tax | None] | None = None
    anything: Any = None


SAMPLES = {
    "text": [*HOSTILE, ""],
    "review": [[], ["a, b"], ["a;b", " c"], ["=1", "007"], ["1"], [""], ["null"], ["a\nb"]],
    "count": [0, -1, 10**15 - 1, 10**20 + 1],
    "share": [0.1, 1 / 3, 1e-7, 1e22, 5e-324, 123456.789012345],
    "price": ["12.50", "-0.001", "1234567890123456.78", "1.234"],
    "day": ["0001-01-01", "1900-02-28", "1900-03-01", "9999-12-31"],
    "clock": ["00:00:00", "23:59:59", "09:30:00.000001"],
    "moment": ["2024-02-29T00:00:00", "2024-02-29T23:59:59", "2024-02-29T09:30:00+05:30"],
    "flag": [True, False],
    "taxes": [[], [None, {"rate": 0.5}]],
    "anything": ["5", 5, "a", {"a": [1]}, [], True],
}
VALUES = [dict.fromkeys(SAMPLES) | {key: each} for key in SAMPLES for each in SAMPLES[key]]


def export(schema, path, *corrections):
    task = Export(Schema.of(schema), Path(path).suffix[1:], corrections)
    with open(path, "wb") as file:
        return task.run("results.jsonl", path, file.write).review


def corrected(schema, *corrections):
    assert export(schema, "out.jsonl", *corrections).faults == []
    return [json.loads(line) for line in Path("out.jsonl").read_bytes().splitlines()]


def saved_by_libreoffice(path):
    profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved", path]
    subprocess.run(command, check=True, capture_output=True)
    return f"saved/{path}"


@pytest.mark.parametrize(
    ("path", "saved"),
    [
        *((f"a.{each}", str) for each in ("csv", "parquet", "xlsx")),
        pytest.param("a.xlsx", saved_by_libreoffice, marks=pytest.mark.heavy),
    ],
)
def test_a_table_that_nobody_changed_changes_nothing(path, saved):
    # A CSV file with such characters in it is refused as binary.
    values = [
        each for each in VALUES if path != "a.csv" or {*(each["text"] or "")}.isdisjoint("\0\1")
    ]
    records = [record(value, f"{n:03}") for n, value in enumerate([*values, None])]
    write_lines("results.jsonl", records)
    export(Mixed, path)
    assert corrected(Mixed, saved(path)) == [each | {"review": "not reviewed"} for each in records]


@pytest.mark.parametrize(
    "saved", [str, pytest.param(saved_by_libreoffice, marks=pytest.mark.heavy)]
)
def test_a_workbook_gives_back_each_text(saved):
    """Labels are read without the spaces around them, and with a line feed for a lone CR."""
    texts = [f"<{text}>" for text in HOSTILE if text != "a\rb"] + ["=1", "'=1", "007", "#N/A"]
    write_lines(
        "results.jsonl",
        [record(text, n, "Ada is 36.\n", "ada.txt") for n, text in enumerate(texts)],
    )
    export(str, "a.xlsx")
    assert [row.expected for row in labelled_rows(saved("a.xlsx"), Schema.of(str))] == texts


class Book:
    """An export of three invoices and a failure, to edit by the names of its columns."""

    def __init__(self):
        Path("rows.csv").write_text("id,text\na,Text a\nb,Text b\nb,Text b\nd,Text d\n")
        values = zip([invoice()] * 3 + [None], "abbd", strict=True)
        rows = [
            record(value, id, source=f"rows.csv:{n}") for n, (value, id) in enumerate(values, 2)
        ]
        write_lines("results.jsonl", rows)
        export(Invoice, "a.xlsx")
        self.book = openpyxl.load_workbook("a.xlsx")

    def put(self, title, row, cells):
        names = [cell.value for cell in self.book[title][1]]
        for name, content in cells.items():
            self.book[title].cell(row, names.index(name) + 1).value = content
        return self

    def saved(self):
        self.book.save("a.xlsx")
        return "a.xlsx"


def test_a_workbook_is_corrected_on_any_of_its_sheets():
    book = Book().put("documents", 3, {"review": "confirmed"})
    book.put("lines", 8, {"id": "a", "item": 1.5, "value.id": "03", "amount": 7})
    book.put("lines.taxes", 7, {"rate": 0.08})
    book.put("documents", 5, {"review": "not relevant"})
    first, second, third, last = records = corrected(Invoice, book.saved())
    reviews = ["corrected", "confirmed", "corrected", "not relevant"]
    assert [each["review"] for each in records] == reviews
    one, two = invoice()["lines"]
    assert first["value"] == invoice(lines=[one, {"id": "03", "amount": "7", "taxes": []}, two])
    assert third["value"]["lines"][0] == one | {"taxes": [{"rate": 0.19}, {"rate": 0.08}]}
    assert (second["value"], last["status"]) == (invoice(), "ok")


def test_a_workbook_serves_as_labels_once_unchecked_rows_are_deleted(caplog):
    book = Book().put("documents", 2, {"copies": 9})
    book.book["documents"].delete_rows(3, 3)
    (row,) = labelled_rows(book.saved(), Schema.of(Invoice))
    assert (row.text, row.expected) == ("Text a", invoice(copies=9))
    assert "belong to no row" in caplog.text
    Path("rows.csv").write_text("id,text\na,Another text\n")
    with pytest.raises(InputError, match="row 2 was made from another text"):
        list(labelled_rows("a.xlsx", Schema.of(Invoice)))


@pytest.mark.parametrize(
    ("title", "row", "cells", "message"),
    [
        ("lines", 3, {"amount": "lots"}, 'sheet "lines", row 3: "amount" is "lots"'),
        ("lines", 8, {"id": "b", "amount": 1}, "row 8 may belong to"),
        ("lines", 8, {"amount": 1}, 'row 8 has no "id"'),
        ("lines", 2, {"id": "d"}, 'has the id "d", but record 1 has "a"'),
        ("lines", 1, {"amount": "sum"}, 'needs one column for each of "amount"'),
        ("documents", 2, {"review": "not relevant"}, "but has values"),
        ("documents", 2, {"number": 'a… [whole in the sheet "exact texts"]'}, "only the start"),
    ],
)
def test_an_edit_that_cannot_be_read_is_refused_with_its_place(title, row, cells, message):
    with pytest.raises(InputError, match=message):
        corrected(Invoice, Book().put(title, row, cells).saved())


def test_a_missing_sheet_is_not_taken_for_empty_lists():
    book = Book()
    del book.book["lines.taxes"]
    with pytest.raises(InputError, match=r'has no sheet "lines\.taxes"'):
        corrected(Invoice, book.saved())
