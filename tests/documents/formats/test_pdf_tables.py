"""Rows keep their columns: in the text and in the tables, with and without an order of drawing."""

import io
import math
import random
import textwrap

import pypdfium2
import pytest
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from structgen.documents.formats.layout.document import document_of
from structgen.documents.formats.layout.geometry import UNORDERED
from structgen.documents.formats.layout.page import Annotations, lay_out
from structgen.documents.formats.pdf.drawings import drawings_of
from structgen.documents.formats.pdf.words import placed_words
from structgen.documents.printed import View
from tests.support.documents import column, documents, pdf, shown
from tests.support.tables import grids, pdf_rows

LONG = "Rent for the north office and the yard behind it, as agreed in March"
NO_ROW_IS_FULL = [
    ["", "Details", "Paid out so far", "Paid in", "Status"],
    ["01/03/25", LONG, "1,900.00", "", "Open"],
    ["02/03/25", "Refund", "", "35.00", "Paid"],
    ["", "Late fee", "12.00", "4.00", "Open"],
    ["04/03/25", "", "8.00", "120.00"],
    ["05/03/25", f"Second {LONG.lower()}", "", "7.50", "Paid"],
    ["06/03/25", "Stamps", "3.00", "2.00"],
]
RULES = {
    "grid": [("GRID", (0, 0), (-1, -1), 0.5, "black")],
    "rows": [("LINEBELOW", (0, 0), (-1, -1), 0.5, "black")],
    "none": [],
}
ALLERGENS = [
    ["Product", "Gluten", "Milk and eggs", "Tree nuts", "Soy"],
    ["Oat bar", "yes", "", "no", "1"],
    ["Rice cake", "", "no", "yes", "2"],
]


def printed(rows, widths, rules="none", height="TOP", numbers=2):
    """`numbers` is the alignment of the third and fourth column."""
    data = [
        [
            Paragraph(text, ParagraphStyle("", alignment=numbers * (at in (2, 3))))
            for at, text in enumerate(row + [""] * (len(widths) - len(row)))
        ]
        for row in rows
    ]
    style = [("VALIGN", (0, 0), (-1, -1), height), *RULES[rules]]
    SimpleDocTemplate(saved := io.BytesIO()).build([Table(data, widths, style=style)])
    return saved.getvalue()


def as_printed(content):
    return documents("a.pdf", content)[0]


def as_scanned(content):
    """The words in no order, and measured as roughly as in a picture."""
    dice, pages = random.Random(0), []
    for page in pypdfium2.PdfDocument(content):
        text_page = page.get_textpage()
        words = [
            word._replace(
                x=word.x + dice.uniform(-0.5, 0.5),
                y=word.y + dice.uniform(-0.3, 0.3),
                size=word.size * dice.uniform(0.92, 1.08),
                order=UNORDERED,
                edges=(),
            )
            for word in placed_words(text_page.raw)
        ]
        dice.shuffle(words)
        pages.append(lay_out(words, drawings_of(page).strokes, Annotations(), View()))
    return document_of(pages, "a.pdf", [])


def check(document, rows):
    lines = [[cell.strip() for cell in line.split("|")] for line in document.text.splitlines()]
    assert lines == rows
    assert grids(document) == [rows]


@pytest.mark.parametrize("read", [as_printed, as_scanned])
@pytest.mark.parametrize("numbers", [0, 1, 2], ids=["left", "centre", "right"])
@pytest.mark.parametrize("height", ["TOP", "MIDDLE", "BOTTOM"])
@pytest.mark.parametrize("rules", RULES)
def test_empty_and_wrapped_cells(rules, height, numbers, read):
    content = printed(NO_ROW_IS_FULL, [70, 150, 62, 70, 60], rules, height, numbers)
    check(read(content), NO_ROW_IS_FULL)


def test_centred_headings_that_stand_beside_their_values():
    rows = [["No.", "Qty", "Site"], ["1", "", "A"], ["2", "5", "B"], ["3", "7"]]
    content = pdf_rows(rows[:1], (90, 190, 290)) + pdf_rows(rows[1:], (50, 150, 250), top=680)
    check(as_printed(pdf(content)), rows)


def test_a_heading_between_rows_and_a_row_of_one_value():
    rows = [["Item", "Qty", "Net"], ["Bolt", "2", "4.00"], ["Other goods"], ["Nut", "", "2.00"]]
    rows += [["", "", "9.00"], ["", "1", "3.00"]]
    check(as_printed(pdf(pdf_rows(rows))), rows)


def test_a_space_does_not_part_a_cell_because_another_starts_there():
    rows = [
        ["Item", "Net"],
        ["Nut", "999,00 kr"],
        ["Hex bolt", "1 999,00 kr"],
        ["Pin", "999,00 kr"],
    ]
    content = "".join(
        shown(50, 700 - 20 * at, item)
        + shown(300 - stringWidth(net, "Helvetica", 10), 700 - 20 * at, net)
        for at, (item, net) in enumerate(rows)
    )
    check(as_printed(pdf(content)), rows)


def turned_table(degrees, is_ruled, wrap=20):
    """The columns are 40 points wide, and the header lies between 700 and 780."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    content = shown(50, 705, "Product")
    for at, heading in enumerate(ALLERGENS[0][1:]):
        for index, line in enumerate(textwrap.wrap(heading, wrap)):
            back = stringWidth(line, "Helvetica", 10) * (sin < 0)
            x, y = 162 + 40 * at + 11 * index * sin - back * cos, 705 - back * sin
            content += shown(
                f"{x:.2f}", f"{y:.2f}", line, turn=f"{cos:.4f} {sin:.4f} {-sin:.4f} {cos:.4f}"
            )
    content += pdf_rows(ALLERGENS[1:], (50, 158, 198, 238, 278), top=686)
    if is_ruled:
        top = 780 if abs(degrees) == 90 else 700
        content += "".join(f"{x} 660 m {x} {top} l S " for x in (45, 145, 185, 225, 265, 305))
        content += "".join(f"45 {y} m 305 {y} l S " for y in (660, 680, 700, top))
    return content


@pytest.mark.parametrize("is_ruled", [True, False])
@pytest.mark.parametrize(
    ("degrees", "wrap"), [(90, 20), (90, 8), (-90, 20), (-90, 8), (45, 20), (-45, 20), (60, 20)]
)
def test_turned_headings(degrees, wrap, is_ruled):
    document = as_printed(pdf(turned_table(degrees, is_ruled, wrap)))
    check(document, ALLERGENS)
    (page,) = document.printed
    start = document.text.index("Gluten")
    ((box, _),) = page.words_in(document.text, start, start + 6)
    assert box.bottom - box.top > 20 / 792


@pytest.mark.parametrize(
    "other",
    [
        shown(25, 705, "Copy 7", turn="0 1 -1 0"),
        shown(560, 705, "Copy 7", turn="0 1 -1 0"),
        shown(100, 702, "Copy 7", 30, ".7 .7 -.7 .7"),
        shown(110, 655, "Copy 7", turn="0 1 -1 0"),
    ],
    ids=["left margin", "right margin", "watermark", "across the rows"],
)
def test_other_turned_text_joins_no_row(other):
    document = as_printed(pdf(turned_table(90, is_ruled=False) + other))
    assert grids(document) == [ALLERGENS]
    assert document.text.endswith("\n\nCopy 7")


def test_a_scan_tells_two_columns_of_prose_from_two_of_a_table():
    lines = textwrap.wrap(" ".join([LONG.lower()] * 6), 40)
    prose = column(72, 700, lines[:6]) + column(300, 700, lines[6:])
    assert as_scanned(pdf(prose)).text.split() == " ".join(lines).split()
    rows = [[f"{name} {LONG.lower()}", LONG] for name in ("First", "Second", "Third", "Fourth")]
    check(as_scanned(printed(rows, [220, 220])), rows)


def test_a_scanned_receipt_keeps_its_lines():
    items = [["1643", "1", "8.00"], ["STARTER"], ["70561", "2", "36.00"], ["HD40 OIL"]]
    content = pdf_rows(items, (50, 150, 200), pitch=11)
    content += pdf_rows([["Total", "3", "44.00"], ["Cash", "", "50.00"]], (50, 150, 200), 650, 14)
    lines = as_scanned(pdf(content)).text.splitlines()
    assert lines[:4] == [" | ".join(item) for item in items]


def test_a_grid_keeps_a_column_that_is_empty_on_its_page():
    rows = [["05/03/25", "Rent", "", "7.50", "Paid"], ["06/03/25", "Stamps", "", "2.00"]]
    check(as_printed(printed(rows, [70, 150, 62, 70, 60], "grid")), rows)


def test_columns_that_only_a_space_parts():
    def drawn(rows):
        return pdf(
            "".join(
                shown(50, 700 - 14 * at, item)
                + shown(set_right(number), 700 - 14 * at, number)
                + shown(303, 700 - 14 * at, word)
                for at, (item, number, word) in enumerate(rows)
            )
        )

    def set_right(number):
        return 300 - stringWidth(number, "Helvetica", 10)

    rows = [["Bolt", "1,200.50", "Open"], ["Nut", "7", "Cancelled"], ["Pin", "35.00", "Paid"]]
    check(as_printed(drawn(rows)), rows)
    weights = [["Bolt", "1,200", "kg"], ["Nut", "7", "kg"], ["Pin", "35", "kg"]]
    check(as_printed(drawn(weights)), [[a, f"{b} {c}"] for a, b, c in weights])
