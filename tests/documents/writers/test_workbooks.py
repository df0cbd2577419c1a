import datetime as dt
import json
import sys
from decimal import Decimal

import openpyxl
import pytest
from pydantic import create_model

from structgen.documents.writers import FORMATS
from structgen.documents.writers.xlsx import survey
from structgen.errors import OptionError
from tests.support.exports import HOSTILE, Invoice, Tax, invoice, record, sheets_of, write_table


@pytest.fixture
def written(tmp_path):
    return lambda schema, *records: write_table(tmp_path / "a.xlsx", "xlsx", schema, records)


def one(kind):
    return create_model("One", x=(kind, ...))


def picked(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_each_list_of_objects_has_a_sheet_that_joins_though_ids_repeat(written):
    records = record(invoice(), "007"), record(None, None), record(invoice(), "007")
    sheets = sheets_of(written(Invoice, *records))
    assert list(sheets) == ["documents", "lines", "lines.taxes"]
    assert picked(sheets["documents"], "id", "record", "status", "lines", "tags") == [
        ("007", 1, "ok", 2, "new; urgent"),
        (None, 2, "failed", None, None),
        ("007", 3, "ok", 2, "new; urgent"),
    ]
    assert picked(sheets["lines"], "id", "record", "item", "value.id", "amount", "taxes") == [
        ("007", number, *line)
        for number in (1, 3)
        for line in [(1, "01", 12.5, 2), (2, "02", -3, 0)]
    ]
    assert picked(sheets["lines.taxes"], "record", "lines.item", "item", "rate") == [
        (number, 1, *tax) for number in (1, 3) for tax in [(1, 0.19), (2, 0.07)]
    ]


def test_header_is_frozen_and_filtered_and_doubts_are_tinted(written):
    doubted = record(invoice(), doubts=["/issued", "/tags/1", "/lines/1/amount"])
    book = openpyxl.load_workbook(written(Invoice, record(invoice()), doubted))
    tinted = [
        (sheet.title, sheet.cell(1, cell.column).value, cell.row)
        for sheet in book
        for row in sheet.iter_rows(min_row=2)
        for cell in row
        if cell.fill.fill_type
    ]
    in_documents = [("documents", name, 3) for name in ("issued", "tags", "lines")]
    assert tinted == [*in_documents, ("lines", "amount", 5)]
    for sheet in book:
        assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("B2", sheet.dimensions)


@pytest.mark.parametrize(
    ("kind", "value", "content"),
    [
        (int, 999_999_999_999_999, 999_999_999_999_999),
        (int, 10**15 + 1, "1000000000000001"),
        (float, 0.1, 0.1),
        (float, 0.1 + 0.2, "0.30000000000000004"),
        (Decimal, "-12.50", -12.5),
        (Decimal, "1234567890123456.7", "1234567890123456.7"),
        (dt.date, "1900-03-01", dt.datetime(1900, 3, 1)),
        (dt.date, "1900-02-28", "1900-02-28"),
        (dt.time, "09:30:00", dt.time(9, 30)),
        (dt.datetime, "2024-02-29T09:30:01", dt.datetime(2024, 2, 29, 9, 30, 1)),
        (dt.datetime, "2024-02-29T09:30:00+01:00", "2024-02-29T09:30:00+01:00"),
        (dt.datetime, "2024-02-29T09:30:00.000001", "2024-02-29T09:30:00.000001"),
    ],
)
def test_a_value_is_typed_only_if_that_is_exact(written, caplog, kind, value, content):
    (row,) = sheets_of(written(one(kind), record({"x": value})))["documents"]
    assert row["x"] == content
    assert ('"x"' in caplog.text) == isinstance(content, str)


@pytest.mark.parametrize(
    ("kind", "value", "content"),
    [
        (list[int], [1, 2], "1; 2"),
        (list[str], ["Lee, Kai"], "Lee, Kai;"),
        (list[str], ["a; b", "c"], '["a; b", "c"]'),
        (list[str], [], None),
        (list[str] | None, [], "[]"),
    ],
)
def test_a_list_is_readable_where_that_is_not_ambiguous(written, kind, value, content):
    assert sheets_of(written(one(kind), record({"x": value})))["documents"][0]["x"] == content


def test_every_text_is_whole_in_its_cell_or_among_the_exact_texts(written):
    path = written(one(str), *(record({"x": text}) for text in HOSTILE))
    sheets = sheets_of(path)
    exact = {}
    for row in sheets["exact texts"]:
        exact[row["record"]] = exact.get(row["record"], "") + json.loads(row["json"])
    assert [exact.get(row["record"], row["x"]) for row in sheets["documents"]] == HOSTILE
    assert len(exact) < 10
    cells = [row[3] for row in openpyxl.load_workbook(path).active.iter_rows()]
    assert {cell.data_type for cell in cells} == {"s"}
    assert max(len(cell.value.encode("utf-16-le")) // 2 for cell in cells) == 32_767


def test_sheets_get_names_that_excel_allows(written):
    names = ["a/b", "a:b", "History", "DOCUMENTS", "x" * 40, "x" * 41]
    schema = create_model("Many", **dict.fromkeys(names, (list[Tax], ...)))
    titles = list(sheets_of(written(schema, record(None))))[1:]
    assert titles == ["a-b", "a-b_2", "History_2", "DOCUMENTS_2", "x" * 31, "x" * 29 + "_2"]


@pytest.mark.parametrize(
    ("limit", "message"), [("MOST_ROWS", '"lines.*" .* 4 rows'), ("MOST_COLUMNS", "4 columns")]
)
def test_a_sheet_that_is_too_large_is_refused(written, monkeypatch, limit, message):
    monkeypatch.setattr(survey, limit, 4)
    with pytest.raises(OptionError, match=f"{message} that Excel allows. Write .csv"):
        written(Invoice, record(invoice()), record(invoice()))


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(OptionError, match=r"pip install '\.\[excel\]'"):
        FORMATS["xlsx"].require()
