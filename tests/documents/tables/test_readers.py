"""Each reader keeps its tables as ranges of the text that it has always given."""

import io
import pickle
from dataclasses import replace
from email.message import EmailMessage

import openpyxl
import pytest

from structgen import Document
from tests.support.documents import SAMPLES, documents, docx, pdf, shown
from tests.support.tables import grids, html_table, pdf_rows

ROWS = [["Item", "Qty", "Amount"], ["Lamp", "2", "30.00"], ["Desk", "1", "120.00"]]


def read(name, content):
    (document,) = documents(name, content)
    return document


def word_row(*cells, row=""):
    texts = (cell if isinstance(cell, tuple) else (cell, "") for cell in cells)
    inner = "".join(
        f"<w:tc><w:tcPr>{own}</w:tcPr><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:tc>"
        for text, own in texts
    )
    return f"<w:tr><w:trPr>{row}</w:trPr>{inner}</w:tr>"


def test_a_bar_in_a_cell_and_an_empty_first_cell_keep_their_columns():
    rows = [["a | b", "c"], ["", "d"]]
    document = read("a.html", f"<p>c</p>{html_table(rows)}")
    assert document.text == "c\n\na | b | c\n| d"
    assert grids(document) == [rows]


def test_a_cell_that_is_merged_downwards_stands_in_each_of_its_rows():
    page = "<table><tr><th>Room<th>Thing<tr><td rowspan=2>Hall<td>Lamp<tr><td>Rug<tr><td><td>Mat"
    body = (
        word_row("Room", "Thing", row="<w:tblHeader/>")
        + word_row(("Hall", '<w:vMerge w:val="restart"/>'), "Lamp")
        + word_row(("", "<w:vMerge/>"), "Rug")
        + word_row("", "Mat")
    )
    for document in (read("a.html", page), read("a.docx", docx(f"<w:tbl>{body}</w:tbl>"))):
        assert document.text.count("Hall") == 1
        assert grids(document) == [
            [["Room", "Thing"], ["Hall", "Lamp"], ["Hall", "Rug"], ["", "Mat"]]
        ]
        assert [row.is_header for row in document.tables[0].rows] == [True, False, False, False]


def test_a_table_in_a_layout_table_is_one_of_its_own():
    page = f"<table><tr><td>Logo<td>Shop<tr><td><td>{html_table(ROWS)}<tr><td>Thanks<td>Bye"
    assert grids(read("a.html", page)) == [[["Logo", "Shop"], ["Thanks", "Bye"]], ROWS]


def test_a_mail_has_the_tables_of_its_body_and_of_each_attachment():
    message = EmailMessage()
    message["Subject"] = "Three tables"
    message.set_content("See below.")
    message.add_alternative(html_table([["a | b", "c"], ["d", "e"]]), subtype="html")
    book = openpyxl.Workbook()
    book.active.append(["Nut", 1.125])
    book.save(saved := io.BytesIO())
    for name, data in (("a.pdf", pdf(pdf_rows(ROWS))), ("b.xlsx", saved.getvalue())):
        message.add_attachment(data, "application", "octet-stream", filename=name)

    document = read("a.eml", message.as_bytes())

    assert grids(document) == [[["a | b", "c"], ["d", "e"]], ROWS, [["Nut", "1.125"]]]
    assert [table.number_locale for table in document.tables] == [None, None, "en"]


def test_a_pdf_table_goes_on_past_a_footer_though_a_column_is_empty_there():
    places = (50, 250, 350, 450)
    first = [["Item", "Qty", "Off", "Amount"], ["Lamp", "2", "5%", "30.00"]]
    second = [["Desk", "1", "", "120.00"], ["Rug", "3", "", "60.00"]]
    footer = shown(50, 30, "Acme Ltd") + shown(480, 30, "Page 1")
    pages = pdf_rows(first, places, top=200) + footer, pdf_rows(second, places)
    document = read("a.pdf", pdf(*pages))
    assert "Desk | 1 | 120.00" in document.text
    assert grids(document)[0] == first + second


def test_cells_keep_their_places_when_broken_words_are_mended():
    prose = shown(50, 760, "A long descrip-") + shown(50, 748, "tion of what follows.")
    document = read("a.pdf", pdf(prose + pdf_rows(ROWS), pdf_rows(ROWS[:2])))
    assert "description" in document.text
    assert grids(document) == [ROWS + ROWS[:2]]


def test_a_heading_that_is_set_left_is_over_the_numbers_that_are_set_right():
    rows = pdf_rows(ROWS[:1], (50, 250, 400)) + pdf_rows(ROWS[1:], (50, 330, 500), top=680)
    assert grids(read("a.pdf", pdf(rows))) == [ROWS]


def test_a_currency_sign_that_stands_apart_makes_no_column():
    signs = shown(330, 680, "$") + shown(330, 660, "$")
    assert grids(read("a.pdf", pdf(pdf_rows(ROWS) + signs))) == [ROWS]


@pytest.mark.parametrize("name", ["agreement.pdf", "agreement.docx", "agreement.html"])
def test_the_tables_of_real_files_survive_pickling(name):
    document = read(name, (SAMPLES / name).read_bytes())
    copy = pickle.loads(pickle.dumps(document))
    assert copy.tables == document.tables != ()
    assert all(table.stands_in(copy.text) for table in copy.tables)


def test_tables_change_neither_equality_nor_repr():
    document = read("a.html", html_table(ROWS))
    plain = Document(document.text, id=document.id, source=document.source)
    assert (document, hash(document), repr(document)) == (plain, hash(plain), repr(plain))


def test_the_ranges_of_another_text_are_not_used():
    document = read("a.html", html_table(ROWS))
    assert grids(replace(document, text=f"Dear Ada,\n\n{document.text}")) == [ROWS]
    assert grids(replace(document, text="Dear Ada")) == []
    assert grids(replace(document, tables=None)) == []
