import pytest

from structgen.documents.labelled import labelled_rows
from structgen.errors import InputError
from structgen.schemas.schema import Schema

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
