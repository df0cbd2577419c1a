import json

import pytest

from structgen.documents.labelled import labelled_rows
from structgen.errors import InputError
from structgen.schemas.schema import Schema
from tests.support.documents import pdf, shown

ANY = Schema(True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_as_any_other_input(tmp_path, encoding):
    lines = '{"id": "01", "text": "Zoë", "expected": 1}\r\n\r\n{"text": "b", "expected": null}'
    (path := tmp_path / "rows.jsonl").write_bytes(lines.encode(encoding))
    rows = [(row.id, row.text, row.expected) for row in labelled_rows(path, ANY)]
    assert rows == [("01", "Zoë", 1), (3, "b", None)]


@pytest.mark.parametrize("line", ["{", '{"text": "a"}', '{"expected": 1}', "[]"])
def test_a_fault_names_file_and_line(tmp_path, line):
    (path := tmp_path / "rows.jsonl").write_text(f'{{"text": "a", "expected": 1}}\n{line}\n')
    with pytest.raises(InputError, match=r"rows\.jsonl, line 2"):
        list(labelled_rows(path, ANY))


def test_pairs_mappings_and_rows_already_read():
    rows = list(labelled_rows([("a", 1), {"id": "x", "text": "b", "expected": 2}], ANY))
    assert [(row.id, row.text, row.expected) for row in rows] == [(0, "a", 1), ("x", "b", 2)]
    assert list(labelled_rows(rows, ANY)) == rows


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (["a"], "Use a .text, value. pair"),
        ([(1, 2)], "Make it a string"),
        ({"text": "a", "expected": 1}, "Pass a list"),
        (3, "Pass a list"),
    ],
)
def test_anything_else_is_refused(rows, words):
    with pytest.raises(InputError, match=words):
        list(labelled_rows(rows, ANY))


def test_an_array_of_rows_will_do(tmp_path):
    (path := tmp_path / "rows.json").write_text('[\n {"text": "a", "expected": [1]}\n]')
    assert [(row.id, row.expected) for row in labelled_rows(path, ANY)] == [(1, [1])]


def test_several_files_are_read_in_turn(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a", "expected": 1}')
    (tmp_path / "b.csv").write_text("text,value\nb,2\n")
    rows = labelled_rows([str(tmp_path / "a.jsonl"), tmp_path / "b.csv", ("c", 3)], Schema(int))
    assert [(row.text, row.expected) for row in rows] == [("a", 1), ("b", 2), ("c", 3)]
    with pytest.raises(InputError, match=r"The file b\.cvs does not exist"):
        list(labelled_rows(["b.cvs"], ANY))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "a.html").write_text("<p>Ada</p>")
    (tmp_path / "set" / "empty.txt").write_text("")
    (tmp_path / "set" / "mail.csv").write_text("id,text\n007,Bob\n008,Cy\n")
    return tmp_path / "set"


def test_a_file_is_found_from_the_labels_and_keeps_its_pages(folder):
    (folder / "b.pdf").write_bytes(pdf(shown(50, 700, "One"), shown(50, 700, "Two")))
    lines = [{"file": name, "expected": 1} for name in ("a.html", "b.pdf", "mail.csv:3")]
    (folder / "labels.jsonl").write_text("\n".join(map(json.dumps, lines)))

    page, report, mail = labelled_rows("set/labels.jsonl", ANY)

    assert (page.id, page.text.strip(), mail.text) == ("a.html", "Ada", "Cy")
    assert [report.text[start:][:3] for start in report.pages] == ["One", "Two"]


def test_rows_in_python_name_files_from_the_working_folder(folder):
    rows = [(folder / "a.html", 1), {"file": "set/a.html", "expected": 1}, ("set/a.html", 1)]
    assert [row.text.strip() for row in labelled_rows(rows, ANY)] == ["Ada", "Ada", "set/a.html"]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ("1,b.txt,", r"line 2 names \"b\.txt\", but there is no file set/b\.txt"),
        ("1,-,", "there is no file"),
        ("1,empty.txt,", r"line 2: set/empty\.txt is empty"),
        ("1,mail.csv,", r"not one of the 2 documents.*\"mail\.csv:2\""),
        ("1,mail.csv:9,", "not one of the 2 documents"),
        ("1,a.html:2,", "not one of the 1 doc"),
        ("8,,mail.csv:2", r"has the id \"8\", but mail\.csv:2 has \"007\""),
        ("1,,", 'has no "text", and names no "file"'),
    ],
)
def test_a_document_that_cannot_be_had_is_named(folder, cells, words):
    (folder / "labels.csv").write_text(f"id,file,source,value\n{cells},1\n")
    with pytest.raises(InputError, match=words):
        list(labelled_rows("set/labels.csv", ANY))


def test_a_source_may_start_from_the_working_folder_unless_that_is_ambiguous(folder):
    (folder / "labels.csv").write_text("id,source,value\n7,set/mail.csv:2,1\nx,a.html,2\n")
    assert [row.text.strip() for row in labelled_rows("set/labels.csv", ANY)] == ["Bob", "Ada"]

    (folder.parent / "a.html").write_text("<p>Eve</p>")
    with pytest.raises(InputError, match=r"may be set/a\.html or \./a\.html"):
        list(labelled_rows("set/labels.csv", ANY))


def test_a_row_that_is_not_relevant_is_null_or_else_left_out(caplog):
    rows = [{"text": text, "expected": None, "relevant": False} for text in "ab"] + [("c", 3)]
    schema = Schema(int)
    assert [row.expected for row in labelled_rows(rows, schema.with_gaps)] == [None, None, 3]
    assert caplog.messages == []
    assert [row.expected for row in labelled_rows(rows, schema)] == [3]
    assert caplog.messages == [
        "Left out 2 rows marked as not relevant, since int cannot be null. The first: Row 0."
    ]
