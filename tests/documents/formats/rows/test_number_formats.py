import csv
import datetime

import openpyxl
import pytest

from structgen.documents.formats.rows.number_formats import as_shown

ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'
SCALED = '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0'
PHONE = "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####"
# LibreOffice shows these alike.
SHOWN = [
    (0.1 + 0.2, "General", "0.3"),
    (0.125, "0.0%", "12.5%"),
    (12.5, "0.0\\%", "12.5%"),
    (2.675, "0.00", "2.68"),
    (2.5, "0", "3"),
    (-0.004, "0.00", "0.00"),
    (999.996, "#,##0.00", "1,000.00"),
    (0.5, "#.0#", ".5"),
    (1234.5, "[$€-407]#,##0.00", "€1,234.50"),
    (-1234.5, "[$€-407]#,##0.00", "-€1,234.50"),
    (1234.5, "[$-409]#,##0.00", "1,234.50"),
    (1234.5, "[$CHF]\\ #,##0.00", "CHF 1,234.50"),
    (1234.5, '#,##0.00\\ "EUR"', "1,234.50 EUR"),
    (3, '0.0" m; net"', "3.0 m; net"),
    (3.5, 'General" kg"', "3.5 kg"),
    (1234.5, ACCOUNTING, "$1,234.50"),
    (-1234.5, ACCOUNTING, "$(1,234.50)"),
    ("due", ACCOUNTING, "due"),
    ("Ada", '"Dr "@', "Dr Ada"),
    (-5, '0" CR";0" DR"', "5 DR"),
    (-5, "0.00;[Red]\\-0.00", "-5.00"),
    (0, '0;-0;"nil"', "nil"),
    (-0.5, "[<1]0%;0", "-50%"),
    (1234567, '#,##0,"K"', "1,235K"),
    (1234567, SCALED, "1.2M"),
    (1250, SCALED, "1.3K"),
    (12, SCALED, "12"),
    (501, "00000", "00501"),
    (5551234, PHONE, "555-1234"),
    (2125551234, PHONE, "(212) 555-1234"),
    (1234567000189, "00\\.000\\.000\\/0000\\-00", "01.234.567/0001-89"),
    (1.5, "# ?/?", "1 1/2"),
    (0.3333, "# ??/??", "1/3"),
    (0.99, "# ?/?", "1"),
    (0, "# ?/?", "0"),
    (2.5, "# ?/8", "2 4/8"),
    (2.5, "?/?", "5/2"),
    (0.00012345, "0.00E+00", "1.23E-04"),
    (99999, "0.00E+00", "1.00E+05"),
    (12345, "##0.0E+0", "12.3E+3"),
    (datetime.timedelta(hours=36, minutes=5, seconds=40), "[h]:mm", "36:05"),
    (datetime.timedelta(minutes=-90), "[mm]:ss", "-90:00"),
    (datetime.timedelta(seconds=61.26), "[h]:mm:ss.0", "0:01:01.3"),
    (True, "General", "TRUE"),
]


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        *SHOWN,
        (-5, "0.00;[Red]0.00", "-5.00"),
        (0, ACCOUNTING, "$0.00"),
        (-5, SCALED, "-5"),
        (12345678901234567890, "General", "12345678901234567890"),
        (1e300, "0.0E+0", "1.0E+300"),
        (5, "@", "5"),
        (5, ";;;", ""),
    ],
)
def test_a_value_in_its_format(value, code, text):
    assert as_shown(value, code) == text


@pytest.mark.heavy
def test_libreoffice_shows_the_same(libreoffice, read):
    book = openpyxl.Workbook()
    book.active.append(["text"])
    for row, (value, code, _) in enumerate(SHOWN, 2):
        book.active.cell(row, 1, value).number_format = code
    book.save("a.xlsx")
    libreoffice("a.xlsx", "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true,true")
    with open("a.csv", encoding="utf-8") as saved:
        _, *shown = (" ".join(cell.split()) for (cell,) in csv.reader(saved))
    assert [each.text for each in read("a.xlsx")] == shown
