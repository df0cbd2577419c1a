import datetime
import decimal
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from structgen.documents.reading import Inputs, ReadOptions
from structgen.errors import InputError, OptionError


def save(columns, **options):
    pq.write_table(pa.table(columns), "a.parquet", **options)
    return "a.parquet"


@pytest.mark.parametrize(
    "kind", [pa.string(), pa.large_string(), pa.binary(), pa.dictionary(pa.int8(), pa.string())]
)
def test_each_way_to_store_a_string(pairs, kind):
    texts = pa.array(["Zoë", "b", "c"]).cast(kind)
    path = save({"ID": ["007", "8", None], " Text": texts}, row_group_size=2)
    assert pairs(path) == [("007", "Zoë"), ("8", "b"), (None, "c")]
    assert Inputs([path], ReadOptions()).count() == 3


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (2**60, 2**60),
        (7.0, 7),
        (float("nan"), None),
        (decimal.Decimal("7.50"), "7.50"),
        (datetime.date(2024, 1, 2), "2024-01-02"),
    ],
)
def test_ids(pairs, stored, expected):
    assert repr(pairs(save({"id": [stored], "text": ["a"]}))) == repr([(expected, "a")])


def test_a_bad_cell_spoils_only_its_row(read):
    rows = read(save({"text": [None, b"\xff\xfe", b"c"]}))
    assert "a.parquet, row 1 has an empty text" in rows[0].error
    assert "binary data" in rows[1].error
    assert (rows[2].id, rows[2].text, rows[2].source) == (3, "c", "a.parquet:3")
    assert "is a list" in read(save({"text": [["a"]]}))[0].error


def test_a_column_of_another_name(pairs):
    columns = {"n": [1.5], "kind": ["mail"], "tags": [["a b"]], "a.b": ["Came late"]}
    assert pairs(save(columns)) == [(1, "Came late")]
    with pytest.raises(OptionError, match=r'"a.b", "other".*`text_field`'):
        pairs(path := save(columns | {"other": ["On time"]}))
    assert pairs(path, text_field="other", id_field="kind") == [("mail", "On time")]


def test_two_columns_of_one_name(pairs):
    pq.write_table(pa.table([["a"], ["b"]], names=["text", "text"]), "a.parquet")
    with pytest.raises(OptionError, match="2 columns named"):
        pairs("a.parquet")
    assert pairs("a.parquet", text_field="2") == [(1, "b")]


def test_a_damaged_row_group_spoils_only_itself(read):
    path = Path(save({"text": list("abcdef")}, row_group_size=2, use_dictionary=False))
    start = pq.read_metadata(path).row_group(1).column(0).data_page_offset
    data = path.read_bytes()
    rows = read(path, data[:start] + b"\xff" * 12 + data[start + 12 :])
    assert [each.text for each in rows] == ["a", "b", "", "e", "f"]
    assert "from row 3 to row 4, is corrupt" in rows[2].error


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data[:-20], "corrupt or cut short"),
        (lambda data: b"id,text\n1,a\n", "not Parquet"),
        (lambda data: b"PARE" + data[4:-4] + b"PARE", "is encrypted"),
        (lambda data: Path(save({"text": []})).read_bytes(), "has no rows"),
    ],
)
def test_a_file_without_rows_says_why(read, spoil, words):
    with pytest.raises(InputError, match=words):
        read("a.parquet", spoil(Path(save({"text": ["a"]})).read_bytes()))


def test_the_extra_is_named(read, monkeypatch):
    path = save({"text": ["a"]})
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match=r"needs pyarrow.*\[parquet\]"):
        read(path)
