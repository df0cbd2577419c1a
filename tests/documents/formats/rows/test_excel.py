import datetime
import re
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest

from structgen.documents.io import limits
from structgen.documents.io.archives import COMPOUND_FILE
from structgen.errors import InputError, OptionError

SHEET = "xl/worksheets/sheet1.xml"
TABLE = [("id", "text"), ("007", "Ada is 36.")]


def save(*rows, formats=(), hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, lines in (sheets or {"Data": rows}).items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for line in lines:
            sheet.append(line)
        for number, code in enumerate(formats, 2):
            sheet.cell(number, 1).number_format = code
    book.save("a.xlsx")
    return "a.xlsx"


def edit(path, change, member=SHEET):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, change(data) if name == member else data)
    return path


def test_ids_are_what_the_sheet_shows(pairs):
    cases = [
        ("007", "@", "007"),
        (7, "00000", "00007"),
        (1234567, "00000", "1234567"),
        (1234, "000\\-00\\-00", "000-12-34"),
        (7, '"INV-"000;@', "INV-007"),
        (7, "0", 7),
        (7, "0.00", 7),
        (1e15, "General", 10**15),
        (7.5, "000", 7.5),
        (datetime.date(2024, 1, 2), "dd/mm/yy", "2024-01-02"),
        (datetime.datetime(2024, 1, 2, 3, 4), "dd/mm/yy hh:mm", "2024-01-02 03:04:00"),
        (None, "General", None),
    ]
    path = save(TABLE[0], *[(case[0], "a") for case in cases], formats=[case[1] for case in cases])
    assert repr([own_id for own_id, _ in pairs(path)]) == repr([case[2] for case in cases])


def test_any_cell_can_be_a_text(pairs):
    path = save(["text"], [42], [datetime.date(2024, 1, 2)], ["a_x000D_\nb"])
    assert pairs(path) == [(1, "42"), (2, "2024-01-02"), (3, "a\nb")]


def test_a_title_a_margin_gaps_and_a_wrong_declared_size(read):
    path = save([], [None, "Orders"], [], [None, " ID", "Text "], [], [None, "007", "a", "note"])
    (row,) = read(edit(path, lambda xml: re.sub(rb'ref="\w+:\w+"', b'ref="A1:A1"', xml)))
    assert (row.id, row.text, row.source) == ("007", "a", "a.xlsx:Data:6")


def test_errors_and_formulas_without_a_result_spoil_only_their_rows(read):
    rows = read(save(TABLE[0], (1, "#N/A"), ("=1+1", '="a"'), (3, "c", "=1/0")))
    assert 'a.xlsx, sheet "Data", row 2: "text" holds the error #N/A' in rows[0].error
    assert "formula whose result was never saved" in rows[1].error
    assert (rows[2].text, rows[2].error) == ("c", None)


def test_each_sheet_with_the_column_is_read_and_the_others_are_named(read, caplog):
    sheets = {"Notes": [["Exported from the shop"]], "Jan": [["text"], ["a"]], "Blank": []}
    sheets |= {"Feb": [["n", "TEXT"], [5, "b"]], "Mar": [["text"]], "Old": [["text"], ["c"]]}
    rows = read(path := save(hidden=["Old"], **sheets))
    assert [(each.id, each.source) for each in rows] == [(1, "a.xlsx:Jan:2"), (2, "a.xlsx:Feb:2")]
    assert 'hidden sheets, which are not read: "Old"' in caplog.text
    assert 'without a "text" column, which are not read: "Notes".' in caplog.text
    assert [each.text for each in read(path, sheet="old")] == ["c"]
    with pytest.raises(OptionError, match=r'no sheet "Apr"; it has "Notes", "Jan".*`sheet`'):
        read(path, sheet="Apr")


def test_a_column_of_another_name_needs_one_possible_sheet(pairs):
    table = [("id", "remark"), (1, "Came late")]
    assert pairs(save(Notes=[["From the shop"], ["In March"]], Jan=table)) == [(1, "Came late")]
    with pytest.raises(OptionError, match=r'"Jan", "Feb".*`text_field`.*`sheet`'):
        pairs(save(Jan=table, Feb=table))


@pytest.mark.parametrize("name", ["A.XLSX", "download", "a.csv"])
def test_a_workbook_under_any_name(pairs, name):
    assert pairs(name, Path(save(*TABLE)).read_bytes()) == TABLE[1:]


def test_the_rows_before_damage_are_read(read):
    path = save(*TABLE, *[(n, "a") for n in range(2000)])
    first, *_, last = read(edit(path, lambda xml: xml[:-500]))
    assert first.text == "Ada is 36."
    assert "corrupt" in last.error


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: save(), "is empty"),
        (lambda path: save(TABLE[0]), "has a header but no rows"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:999]), "corrupt"),
        (lambda path: path.write_text("id,text\n1,a\n"), "not an Excel workbook"),
        (lambda path: edit(path, lambda xml: b"<", "xl/workbook.xml"), "corrupt"),
        (
            lambda path: path.write_bytes(COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le")),
            "is encrypted",
        ),
        (
            lambda path: edit(path, lambda xml: xml.replace(b"<row", b"<a>" * 999 + b"<row")),
            "nested too deeply",
        ),
        (lambda path: edit(path, lambda xml: xml + b" " * 2_000_000), "it unpacks to"),
    ],
)
def test_a_file_without_rows_says_why(read, monkeypatch, spoil, words):
    monkeypatch.setattr(limits, "RATIO_APPLIES_FROM", limits.MIB)
    spoil(Path(save(*TABLE)))
    with pytest.raises(InputError, match=words):
        read("a.xlsx")


def test_the_extra_is_named(read, monkeypatch):
    path = save(*TABLE)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match=r"needs openpyxl.*\[excel\]"):
        read(path)


def test_a_bad_sheet_does_not_cost_those_after_it(read):
    path = save(A=TABLE, B=[("text",), ("Bo is 9.",)], C=TABLE)
    first, bad, last = read(path, id_field="id")
    assert (first.source, bad.source, last.source) == ("a.xlsx:A:2", "a.xlsx:B", "a.xlsx:C:2")
    assert 'sheet "B" has no "id" column' in bad.error


def test_a_padded_number_format_keeps_leading_zeros(pairs):
    path = save(("id", "text"), (7, "a"), (8, "b"), formats=["00000_ ", "0_);(0)"])
    assert pairs(path) == [("00007", "a"), (8, "b")]


def test_the_text_is_what_the_sheet_shows_and_the_id_is_its_value(pairs):
    book = openpyxl.load_workbook(save(TABLE[0], *[(1234, 1234.5)] * 4, (0.125, 0.125)))
    for row, code in enumerate(["#,##0", "#,##0.00 USD", ";;;", "0000/00", "0.0%"], 2):
        book.active.cell(row, 1).number_format = book.active.cell(row, 2).number_format = code
    book.save("a.xlsx")
    assert pairs("a.xlsx") == [
        (1234, "1,235"),
        (1234, "1,234.50 USD"),
        (1234, "1234.5"),
        ("0012/34", "0012/35"),
        (0.125, "12.5%"),
    ]


@pytest.mark.parametrize(
    ("number", "text"), [(4, "-45,293.00"), (44, "$(45,293.00)"), (62, "-45,293.00")]
)
def test_formats_that_a_file_gives_by_number(pairs, number, text):
    path = save(["text"], [-45293], formats=["0.00"])
    by_number = f'numFmtId="{number}"'.encode()
    edit(path, lambda xml: xml.replace(b'numFmtId="2"', by_number), "xl/styles.xml")
    assert pairs(path) == [(1, text)]


def test_a_date_in_a_built_in_format_of_east_asia(pairs):
    path = save(["text"], [45293], formats=["0.00"])
    edit(path, lambda xml: xml.replace(b'numFmtId="2"', b'numFmtId="31"'), "xl/styles.xml")
    assert pairs(path) == [(1, "2024-01-02")]


def merged(path, *ranges):
    """As a file has them: after the rows, in any order, and with what the covered cells held."""
    cells = "".join(f'<mergeCell ref="{each}"/>' for each in ranges)
    end = f"</sheetData><mergeCells>{cells}</mergeCells>".encode()
    return edit(path, lambda xml: xml.replace(b"</sheetData>", end))


def test_rows_under_a_merged_cell_get_its_value(pairs):
    rows = [("T-1", "a"), (None, "b"), ("old", "c"), (None, "d"), ("T-2", "e"), ("T-3", None)]
    path = merged(save(TABLE[0], *rows), "B6:C7", "A2:A4")
    expected = [("T-1", "a"), ("T-1", "b"), ("T-1", "c"), (None, "d"), ("T-2", "e"), ("T-3", "e")]
    assert pairs(path) == expected


def test_merges_that_only_make_a_header_or_a_row_taller(pairs):
    rows = [("id", "text", "Size"), (None, None, 2023, 2024), (1, "a"), (None, None), (2, "b")]
    path = merged(save(*rows), "A1:A2", "B1:B2", "C1:D1", "A3:A4", "B3:B4")
    assert pairs(path) == [(1, "a"), (2, "b")]


def test_no_merge_is_lost_between_the_blocks_that_are_searched(pairs, monkeypatch):
    rows = [(None if n % 2 else n, "a") for n in range(200)]
    path = merged(save(TABLE[0], *rows), *(f"A{n}:A{n + 1}" for n in range(2, 202, 2)))
    monkeypatch.setattr(limits, "MIB", 37)
    assert [own_id for own_id, _ in pairs(path)] == [n // 2 * 2 for n in range(200)]


def test_hidden_rows_are_read_with_a_warning(pairs, caplog):
    path = save(*TABLE, (2, "b"))
    edit(path, lambda xml: xml.replace(b'<row r="3"', b'<row hidden="1" r="3"'))
    assert pairs(path) == [TABLE[1], (2, "b")]
    assert "hidden rows, which are read too. The first is row 3." in caplog.text


def test_a_later_header_with_its_columns_in_another_order(pairs):
    assert pairs(save(*TABLE, ("Text", "ID"), ("b", 2))) == [TABLE[1], (2, "b")]
