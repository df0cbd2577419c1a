import csv
import io
import random
import tracemalloc

import pytest

from structgen.documents.formats.rows import delimited
from structgen.errors import InputError, OptionError

ROWS = [("007", 'Zoë said "hi", twice; then left.'), ("010", "Two\nlines\tfor 5 €"), ("3", "Été")]


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


CLEAN = saved([("id", "text"), *ROWS])


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("A.CSV", ";"), ("a.tsv", "\t")])
def test_encodings_line_ends_and_delimiters(pairs, name, delimiter, encoding, end):
    content = saved([("id", "text"), *ROWS], delimiter=delimiter).replace("\n", end)
    assert pairs(name, content.encode(encoding)) == ROWS


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("column", ["text", "Comment"])
@pytest.mark.parametrize(
    "layout",
    [
        lambda head, rows: [head, *rows],
        lambda head, rows: [["Orders, March; all shops"], [], head, *rows],
        lambda head, rows: [["Orders", ""], ["", ""], head, *rows],
        lambda head, rows: [["# Exported: 2024-01-02"], ["# Source: shop"], head, *rows],
        lambda head, rows: [[], head, rows[0], [], ["  "], *rows[1:], ["", ""], ["", ""]],
        lambda head, rows: [[f" {name.upper()} " for name in head], *rows],
        lambda head, rows: [[*row, ""] for row in (head, *rows)],
        lambda head, rows: [["", *head], *([n, *row] for n, row in enumerate(rows))],
        lambda head, rows: [row[::-1] for row in (head, *rows)],
        lambda head, rows: [head, rows[0], [f"\ufeff{head[0]}", head[1]], *rows[1:]],
    ],
    ids=[
        "plain",
        "title",
        "padded-title",
        "notes",
        "gaps",
        "names",
        "trailing",
        "index",
        "reversed",
        "joined",
    ],
)
def test_layouts(pairs, layout, column, delimiter):
    assert pairs("a.csv", saved(layout(("id", column), ROWS), delimiter=delimiter)) == ROWS


@pytest.mark.parametrize("seed", range(30))
def test_whatever_is_written_as_csv_is_read_back(pairs, seed):
    rng = random.Random(seed)
    pieces = ["Ada", "text", " ", ",", ";", "\t", "|", '"', "\n", "\\", "é"]
    rows = [(f"0{n}", "".join(rng.choices(pieces, k=9)) + "x") for n in range(rng.randint(1, 9))]
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    table = [*[["A title"]] * rng.randint(0, 1), ("id", "text"), *rows]
    assert pairs("a.csv", saved(table, delimiter=rng.choice(",;\t|"), quoting=quoting)) == rows


def test_a_declared_or_stated_delimiter(read, pairs):
    (row,) = read("a.csv", "sep=^\nid^text\n1^a, b; c\n")
    assert (row.text, row.source) == ("a, b; c", "a.csv:3")
    assert pairs("a.csv", "id:text\n1:a, b\n", delimiter=":") == [("1", "a, b")]
    assert pairs("a.txt", "id\ttext\n1\ta\n", delimiter="tab", input_format="csv") == [("1", "a")]


def test_a_space_after_each_comma(pairs):
    assert pairs("a.csv", 'id, text\n1, "a, b"\n2, c\n') == [("1", "a, b"), ("2", "c")]
    assert pairs("a.csv", "id,text\n1,  indented\n") == [("1", "  indented")]


@pytest.mark.parametrize("header", ["text", "Report, March\n\ntext", "review"])
def test_one_column_keeps_its_unquoted_commas(pairs, header):
    content = f'{header}\nGood, and cheap.\n"Bad; dear"\nFine, I think.\n'
    expected = [(1, "Good, and cheap."), (2, "Bad; dear"), (3, "Fine, I think.")]
    assert pairs("a.csv", content) == expected


def test_a_short_windows_1252_file(pairs):
    assert pairs("a.csv", b"text\n\xe9") == [(1, "é")]
    assert pairs("a.csv", "id,text\nÉté à Zürich,Ça".encode("cp1252")) == [("Été à Zürich", "Ça")]
    assert pairs("a.csv", b"Gr\xf6\xdfe;n\n\x80;1", text_field="größe") == [(1, "€")]


def test_ids_do_not_depend_on_the_layout_but_sources_do(read):
    rows = read("a.csv", 'Title\n\ntext,n\n"a\nb",1\n\nc,2\n')
    assert [(each.id, each.source) for each in rows] == [(1, "a.csv:4"), (2, "a.csv:7")]


def test_what_is_above_the_header_is_mentioned(read, caplog):
    read("a.csv", f"Title\n\n{CLEAN}")
    assert caplog.messages == ["a.csv has its header in line 3; what is above is not read."]


def test_a_very_long_cell(pairs):
    text = "Ada, who is 36.\n" * 100_000
    assert pairs("a.csv", saved([("id", "text"), ("1", text)])) == [("1", text)]


def test_the_only_possible_column_is_read_and_named(pairs, caplog):
    content = "id,date,kind,score,Feedback\n1,2024-01-02 10:00,text,4.5,Came late\n"
    assert pairs("a.csv", content) == [("1", "Came late")]
    assert '"Feedback" is read. Name another with `text_field`' in caplog.text


def test_the_word_text_in_a_cell_is_no_header(pairs):
    assert pairs("a.csv", "from,type,said\nAda,text,ok\nBo,text,see you\n") == [
        (1, "ok"),
        (2, "see you"),
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,first,second\n1,Ada is 36.,Bo is 4.\n", r'"first", "second".*`text_field`'),
        ("id,title,body\n1,Ada,Ada is 36.\n", r'"title", "body".*`text_field`'),
        ("id,text,Text \n1,a,b\n", r'2 columns named "text": numbers 2, 3.*`text_field`'),
        ("id,text,id\n1,a,2\n", r'2 columns named "id".*`id_field`'),
        ("id,amount\n1,5\n", r'no "text" column; it has "id", "amount"'),
        ("1,Ada is 36.\n2,Bo is 4.\n", "may have no header"),
        ("Ada is 36.\nBo is 4.\n", "may have no header"),
    ],
)
def test_an_ambiguity_names_its_cause_and_the_option(read, content, words):
    with pytest.raises(OptionError, match=words):
        read("a.csv", content)


def test_a_column_goes_by_its_name_or_its_number(pairs):
    content = "Ticket No,text,text,2\n01,a,b,c\n"
    assert pairs("a.csv", content, text_field="3", id_field="ticket_no") == [("01", "b")]
    assert pairs("a.csv", content, text_field="2") == [(1, "c")]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b"2,one, two", "has 3 cells, but the header has 2"),
        (b"2", "has 1 cell, but the header has 2"),
        (b"2, ", "empty text"),
        (b'2,"never closed', "quote that is not closed"),
        (b"2,\xcf\xf0\xe8\xe2\xe5\xf2", 'as in `encoding="cp1251"`'),
        (b"2,\0\1" + b"\1" * 2 + b"x" * 60, "binary data"),
    ],
)
@pytest.mark.parametrize("last", [b"4,d", b'4,"d"'])
def test_a_bad_row_spoils_only_itself(read, line, words, last):
    rows = read("a.csv", b"\n".join([b"id,text", b"1,a", line, b"3,c", last]))
    assert [(each.text, each.source[-1]) for each in rows] == [
        ("a", "2"),
        ("", "3"),
        ("c", "4"),
        ("d", "5"),
    ]
    assert rows[1].error.startswith("a.csv, line 3 ")
    assert words in rows[1].error


def test_a_row_may_lack_cells_after_its_text(pairs):
    assert pairs("a.csv", "id,text,note\n1,a\n2,b,c,,\n") == [("1", "a"), ("2", "b")]


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("a.csv", 'id,text\n1,"Best" pizza\n2,b', '"Best" pizza'),
        ("a.csv", 'id,text\n1,A 5" nail\n2,b', 'A 5" nail'),
        ("a.csv", 'id,text\n1,"Say \\"hi\\", Ada"\n2,b', 'Say "hi", Ada'),
        ("a.tsv", 'id\ttext\n1\t"Open, she said\n2\tb', '"Open, she said'),
    ],
)
def test_quotes_that_can_mean_only_one_thing(pairs, name, content, text):
    assert pairs(name, content) == [("1", text), ("2", "b")]


def test_an_open_quote_gives_up_at_the_limit_for_a_row(read, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROW_LENGTH", 50)
    rows = read("a.csv", 'id,text\n1,"a\n' + "2,b\n" * 40 + f"3,{'c' * 99}\n4,d\n")
    assert [each.text for each in rows] == ["", *"b" * 40, "", "d"]
    assert "line 43 is too large" in rows[-2].error


def test_open_quotes_cannot_make_reading_quadratic(read):
    *_, last = rows = read("a.csv", "id,text\n" + 'a","b\n' * 20_000)
    assert "too many quotes open" in last.error
    assert len(rows) < 100


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b",,\n,,\n", "is empty"),
        (b"id,text\n\n,\n", "has a header but no rows"),
        (b"id,feedback\n", "has a header but no rows"),
        (b"a," * 100_001 + b"\n1,2", "100,000 cells in a row"),
        (random.Random(0).randbytes(999), "binary data"),
        ("Имя;Текст\nАнна;Привет\n".encode("cp1251"), "encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_without_rows_says_why(read, content, words):
    with pytest.raises(InputError, match=words):
        read("a.csv", content)


@pytest.mark.parametrize(
    "text",
    ["Spaß…", "“Café…”", "NESCAFÉ® café", "Maß“ für", "«\xa0arrêté\xa0»\xa0!", "à\xa0«\xa0a"],
)
def test_windows_1252_that_is_partly_valid_utf_8(pairs, text):
    content = f"text\nGröße\n{text}\n".encode("cp1252")
    assert pairs("a.csv", content) == [(1, "Größe"), (2, text)]


def test_utf_8_rows_in_a_windows_1252_file_fail_and_are_not_garbled(read):
    rows = read("a.csv", b"text\n" + b"Gr\xf6\xdfe\n" * 4 + "был\nZoë\na — b\nplain".encode())
    assert [each.text for each in rows] == [*["Größe"] * 4, "", "", "", "plain"]
    assert all("Save it as UTF-8" in each.error for each in rows[4:7])


def test_a_late_bad_byte_in_utf_8_spoils_only_its_row(read):
    *_, bad, last = read("a.csv", "text\nZoë\n".encode() + b"Ada\n" * 5000 + b"Zo\xc3\nZo\xc3\xab")
    assert "line 5003 is not valid utf-8" in bad.error
    assert last.text == "Zoë"


@pytest.mark.parametrize(
    "opening",
    ["Report, March 2024\nid,comment", "Exported by,Ada\nDay,Monday\n\nticket,body", "No.,Remark"],
)
def test_a_header_without_the_usual_name(read, opening):
    rows = read("a.csv", f"{opening}\n1,Came late\n2,Was broken\n")
    assert [each.text for each in rows] == ["Came late", "Was broken"]


def test_a_row_with_one_sign_of_a_header_is_data(pairs):
    content = "state,said\nOR,Came late\nID,Was broken\n\nWA,Fine by me\nCA,Too dear\n"
    assert len(pairs("a.csv", content)) == 4
    content = "kind,said\nnote,Came late\n\ncomment,Was broken\nother,Too dear\n"
    assert len(pairs("a.csv", content)) == 3


def test_one_column_of_phrases_with_commas(pairs):
    expected = [(1, "Good, and cheap"), (2, "Late, sadly")]
    assert pairs("a.csv", "comment\nGood, and cheap\nLate, sadly\n") == expected


def test_escaped_quotes_in_a_cell_of_several_lines(pairs):
    content = 'id,text\n1,"She said \\"no\\"\nand left, sadly"\n2,"a\nb \\"c\\""\n3,d\n'
    expected = [("1", 'She said "no"\nand left, sadly'), ("2", 'a\nb "c"'), ("3", "d")]
    assert pairs("a.csv", content) == expected


def test_a_space_after_a_quoted_cell(pairs):
    assert pairs("a.csv", 'text,id\n"Ada, ""36""" ,1\n') == [("1", 'Ada, "36"')]


def test_a_header_with_stray_spaces_is_known_without_an_extension(pairs):
    assert pairs("export", "ID , Text \n1,Ada\n") == [("1", "Ada")]
    prose = "It has pictures, text, and tables.\nMore"
    assert pairs("note", prose) == [("note", prose)]


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize(
    "later",
    [
        "id,who,text\n2,Bo,b c",
        " TEXT ,Id\nb c,2",
        "id,Created at,who,text\n2,May,Bo,b c",
        "comment,id\nb c,2",
    ],
)
def test_a_later_header_names_the_columns_below_it(pairs, caplog, later, delimiter):
    content = f"id,text,who\n1,a,Al\n{later}\nid,text,who\n3,d,Cy\n".replace(",", delimiter)
    assert pairs("a.csv", content) == [("1", "a"), ("2", "b c"), ("3", "d")]
    assert "a.csv has another header in line 3" in caplog.text


def test_a_later_header_under_options_and_without_ids(pairs):
    content = "No,Said,By\n1,a,Al\nBy,No,Said\nBo,2,b\n"
    assert pairs("a.csv", content, text_field="2", id_field="1") == [("1", "a"), ("2", "b")]
    assert pairs("a.csv", content, text_field="said") == [(1, "a"), (2, "b")]
    assert pairs("a.csv", "id,text,who\n2,a,Al\nwho,text\nBo,b\n") == [("2", "a"), (None, "b")]


def test_rows_fail_under_a_later_header_that_lacks_the_text(read):
    first, bad, last = read("a.csv", "id,text,who\n1,a,Al\nid,who\n2,Bo\nid,text\n3,c\n")
    assert (first.text, last.text) == ("a", "c")
    assert 'line 4: The header in line 3 has no "text" column' in bad.error


def test_rows_that_hold_names_of_columns_are_data(pairs):
    content = "name,type,text\nName,text,Enter your name\ntype,name,Pick one\n"
    assert pairs("a.csv", content) == [(1, "Enter your name"), (2, "Pick one")]


def test_a_row_that_may_be_a_header_is_named(pairs, caplog):
    assert len(pairs("a.csv", "text,who\na,Al\nwhen,text\nMay,b\n")) == 3
    assert "line 3 is read as a row, but may be another header" in caplog.text


@pytest.mark.parametrize("shift", range(4))
@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize(
    "cell",
    [
        "9,no row\n" * 30,
        'a ""b"",\n' * 30,
        '""' * 99 + "\n9,no row\n",
        "9,no row\n" + "a" * 200 + '","' + "\n9,no row",
        '\\"a\\",' * 40 + "\n9,no row",
    ],
    ids=["lines", "quotes", "long-line", "next-cell", "backslashes"],
)
def test_a_row_that_is_too_large_is_skipped_to_its_end(read, monkeypatch, cell, delimiter, shift):
    monkeypatch.setattr(delimited, "MAX_ROW_LENGTH", 50 + shift)
    content = f'id,text\n1,"{cell}"\n2,"b\nc"\n3,d\n'.replace(",", delimiter)
    large, *rows = read("a.csv", content)
    assert large.id == "1"
    assert "line 2 is too large" in large.error
    line = 3 + cell.count("\n")
    assert [(each.text, each.source) for each in rows] == [
        ("b\nc", f"a.csv:{line}"),
        ("d", f"a.csv:{line + 2}"),
    ]


def test_skipping_a_row_takes_no_more_memory_than_the_limit(read, monkeypatch, tmp_path):
    monkeypatch.setattr(delimited, "MAX_ROW_LENGTH", 10_000)
    (tmp_path / "a.csv").write_text('id,text\n1,"' + f"{'a' * 999}\n" * 20_000 + '"\n2,b\n')
    tracemalloc.start()
    try:
        assert [each.text for each in read("a.csv")] == ["", "b"]
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()
