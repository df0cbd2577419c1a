import datetime
import io
from decimal import Decimal
from email.message import EmailMessage

import openpyxl
import pytest

from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.tables.cells import CellReader
from tests.support.documents import documents


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book, book.active


def attached(book):
    message = EmailMessage()
    message.set_content("Anbei die Rechnung über 19,50 €.")
    book.save(saved := io.BytesIO())
    message.add_attachment(saved.getvalue(), "application", "octet-stream", filename="a.xlsx")
    (document,) = documents("a.eml", bytes(message))
    return document


def lines(document):
    return document.text.partition("[Sheet: Sheet]\n")[2].splitlines()


def grid(document):
    (table,) = document.tables
    return [[cell and document.text[slice(*cell)] for cell in row.cells] for row in table.rows]


def test_cells_read_as_the_sheet_shows_them_but_for_dates():
    book, sheet = workbook([1234.5, 0.125, datetime.date(2024, 1, 2), "#DIV/0!"])
    for cell, code in zip(sheet[1], ["[$€-407]#,##0.00", "0.0%", "d/m/yy", "0"], strict=True):
        cell.number_format = code
    assert lines(attached(book)) == ["€1,234.50 | 12.5% | 2024-01-02 | #DIV/0!"]


@pytest.mark.parametrize(
    ("value", "code"),
    [
        ("1234", "#,##0"),
        ("1.234", '0.000" kg"'),
        ("-1234.5", "[$€-407]#,##0.00"),
        ("-1234.5", '#,##0.00\\ "EUR"'),
        ("-1234.5", "[$CHF]\\ #,##0.00;[$CHF]\\ \\-#,##0.00"),
        ("-1234.5", '"$"#,##0.00_);\\("$"#,##0.00\\)'),
        ("-1234.5", '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'),
        ("-1234", "#,##0_);\\(#,##0\\)"),
        ("-5", "#,##0_);\\(#,##0\\)"),
        ("-1234.5", "#,##0.00;#,##0.00\\-"),
        ("-1234.5", "#,##0.00;[Red]#,##0.00"),
        ("-5", '"$"0;"$"\\(0\\)'),
        ("-5", "[$CHF]\\ #,##0.00"),
        ("-1234", "#,##0;#,##0\\-"),
        ("-1234", '#,##0;"▲"#,##0'),
        ("0", '#,##0;-#,##0;"-"'),
        ("0.5", "#.00"),
    ],
)
def test_the_table_reader_gets_the_amount(value, code):
    book, sheet = workbook(["Desk", float(value)])
    sheet["B1"].number_format = code
    (table,) = (document := attached(book)).tables
    reader = CellReader(document.text, Conventions(document.text, None))
    assert reader.cell(table.rows[0].cells[1], table).number == Decimal(value)


def test_hidden_sheets_are_left_out_and_named():
    book, _ = workbook(["Desk", 480])
    for title, state in (("Cost", "hidden"), ("Macro", "veryHidden")):
        book.create_sheet(title).append(["Desk", 395])
        book[title].sheet_state = state
    document = attached(book)
    assert lines(document) == ["Desk | 480"]
    (gap,) = document.not_read
    assert 'a.xlsx has hidden sheets, which are not read: "Cost", "Macro"' in gap


def test_hidden_rows_and_columns_are_marked():
    book, sheet = workbook(["Item", "Cost"], ["Rug", 1], ["Mat", 2], ["Desk", 3])
    sheet.row_dimensions[2].hidden = sheet.row_dimensions[3].hidden = True
    sheet.column_dimensions.group("B", "F", hidden=True)
    document = attached(book)
    assert lines(document) == [
        '[Column 2, which begins with "Cost", is hidden]',
        *("Item | Cost", "[The next 2 rows are hidden]", "Rug | 1", "Mat | 2", "Desk | 3"),
    ]
    assert len(grid(document)) == 4


def test_cells_without_a_text_are_named():
    book, sheet = workbook(["Desk", 395, 480], ["Sum", "=B1"], ["Rug", "=B2"])
    sheet["B1"].number_format = ";;;"
    document = attached(book)
    assert lines(document)[:2] == ["Desk |  | 480", "Sum | #N/A"]
    hidden, unsaved = document.not_read
    assert 'number format hides, the first in row 1 of the sheet "Sheet"' in hidden
    assert "never saved, the first in row 2" in unsaved


def test_a_merged_cell_stands_once_and_counts_in_each_row():
    book, sheet = workbook(["T-1", "Desk", 5], [None, "Rug"], ["T-2"], [None, "Mat", 7])
    for cells in ("A1:A2", "C1:C2", "A3:A4"):
        sheet.merge_cells(cells)
    document = attached(book)
    assert lines(document) == ["T-1 | Desk | 5", "| Rug", "T-2", "T-2 | Mat | 7"]
    assert grid(document) == [["T-1", "Desk", "5"], ["T-1", "Rug", "5"], ["T-2", "Mat", "7"]]
