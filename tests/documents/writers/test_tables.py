import csv
import datetime as dt
import io
import json
from decimal import Decimal
from typing import Annotated, Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, create_model

from structgen.documents import Document
from structgen.documents.writers import Layout, parquet
from structgen.documents.writers.columns import Table
from structgen.extraction.evidence import Evidence
from structgen.extraction.result import Result
from structgen.schemas import Hero
from structgen.schemas.schema import Schema

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\0=1", "\n+A1", "＝1", "'=1"]
HERO = {
    "name": "Ada",
    "secret_identity": "",
    "superpowers": ["sums", "looms"],
    "first_appearance": {"title": 'Notes, "G"', "issue_number": -7, "year": 1843},
    "gender": "female",
}


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: list[str]


class Tree(BaseModel):
    label: str
    children: list["Tree"]
    twin: "Tree | None"


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    cat: Cat | None


def record(value, id=1, **fields):
    status = "failed" if value is None else "ok"
    document = Document("", id=id, source="rows:1")
    return Result(document=document, status=status, data=value, fields=fields).to_record()


def written(format, schema, records):
    pieces = []
    writer = Layout(format, Table(Schema.of(schema).shape)).writer(pieces.append)
    for each in records:
        writer.write(each)
    writer.close()
    return b"".join(pieces)


def as_csv(schema, *records):
    return list(csv.DictReader(io.StringIO(written("csv", schema, records).decode(), newline="")))


def as_parquet(schema, *records):
    return pq.read_table(pa.BufferReader(written("parquet", schema, records)))


def value_columns(schema):
    names = list(Table(Schema.of(schema).shape).columns)
    return names[3 : names.index("other_values")]


def strings(*names):
    return {"type": "object", "properties": {name: {"type": "string"} for name in names}}


def test_csv_has_the_schemas_columns_though_the_first_row_failed():
    sure, unknown = Evidence(span=(0, 3), confidence=0.5), Evidence(confidence=None)
    whole = record(HERO, "007", **{"/name": sure, "/gender": unknown})
    failed, row = as_csv(Hero, record(None), whole)
    assert (failed["status"], failed["name"], failed["min_confidence"]) == ("failed", "", "")
    assert json.loads(row.pop("fields")) == whole["fields"]
    assert list(row.items()) == [
        ("id", "007"),
        ("source", "rows:1"),
        ("status", "ok"),
        ("name", "Ada"),
        ("secret_identity", ""),
        ("superpowers", '["sums", "looms"]'),
        ("first_appearance.title", 'Notes, "G"'),
        ("first_appearance.issue_number", "-7"),
        ("first_appearance.year", "1843"),
        ("gender", "female"),
        ("other_values", ""),
        ("error", ""),
        ("not_read", ""),
        ("min_confidence", "0.5"),
        ("usage.input_tokens", "0"),
        ("usage.output_tokens", "0"),
        ("format_version", "1"),
        ("doubts", ""),
        ("attempt", ""),
    ]


def test_a_field_keeps_the_name_of_a_column_that_came_later():
    made = record({"doubts": "many"}, **{"/doubts": Evidence(doubt="unsure")})
    (row,) = as_csv(strings("doubts"), made)
    assert (row["doubts"], row["structgen.doubts"]) == ("many", "doubts: unsure")


@pytest.mark.parametrize("text", FORMULAS)
def test_no_cell_id_or_header_is_a_formula(text):
    (row,) = as_csv(strings(text), record({text: text}, id=text) | {"source": text, "error": text})
    assert {row[name] for name in ("id", "source", f"'{text}", "error")} == {f"'{text}"}


@pytest.mark.parametrize(
    ("schema", "value", "cell"),
    [
        (int, -5, "-5"),
        (int, -(10**30), f"-{10**30}"),
        (float, -1e-7, "-1e-07"),
        (Decimal, "-12.50", "-12.50"),
        (Decimal, "-1+A1", "'-1+A1"),
        (int | str, -5, "-5"),
        (int | str, "-x", "'-x"),
        (bool, False, "false"),
        (str, "it's a-b", "it's a-b"),
        (str, "a\ud83d", "a\\ud83d"),
        (str, "a;b\r\nc", "a;b\r\nc"),
        (Any, "=1", "'=1"),
    ],
)
def test_cells(schema, value, cell):
    (row,) = as_csv(schema, record(value, id=-3))
    assert (row["id"], row["value"]) == ("-3", cell)


@pytest.mark.heavy
def test_libreoffice_finds_numbers_and_no_formula(libreoffice, tmp_path, monkeypatch):
    import openpyxl

    schema = strings("=2+2")
    schema["properties"]["n"] = {"type": "number"}
    records = [record({"=2+2": text, "n": -1.5}, id=text) for text in [*FORMULAS, "a;=1"]]
    (tmp_path / "out.csv").write_bytes(written("csv", schema, records) + b"=1+1\n")
    monkeypatch.chdir(tmp_path)
    libreoffice("out.csv", "xlsx", "--infilter=CSV:44/59/9,34,76,1")
    *rows, unescaped = openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows()
    assert unescaped[0].data_type == "f"
    assert [cell.value for row in rows for cell in row if cell.data_type == "f"] == []
    assert [row[4].value for row in rows[1:]] == [-1.5] * len(records)


def test_an_empty_text_is_not_null_and_a_semicolon_is_quoted():
    text = written("csv", strings("a", "b", "c"), [record({"a": "", "c": "x;=1"})])
    assert b',ok,"",,"x;=1",' in text


def test_names_never_collide():
    schema = strings("id", "Status", "value.id", "a.b", "A", "")
    schema["properties"] |= {"a": strings("b"), "usage": strings("input_tokens", "kind")}
    assert value_columns(schema) == [
        *("value.id", "value.Status", "value.id_2", "a.b", "A", "value", "a.b_2"),
        *("value.usage.input_tokens", "usage.kind"),
    ]


def test_unions_share_columns_and_recursion_ends():
    assert value_columns(Cat | Dog | None) == ["kind", "lives", "tricks"]
    assert value_columns(Cat | str) == ["value"]
    assert value_columns(Tree.model_json_schema()) == ["label", "children", "twin"]
    assert value_columns({"properties": {"a": strings("a")}, "type": "object"}) == ["a.a"]
    leaf = {"label": "b", "children": [], "twin": None}
    (row,) = as_parquet(Tree, record({"label": "a", "children": [leaf], "twin": leaf})).to_pylist()
    assert (row["label"], json.loads(row["children"]), json.loads(row["twin"])) == (
        "a",
        [leaf],
        leaf,
    )


def test_shared_parts_do_not_multiply_without_end():
    model = Cat
    for level in range(30):
        model = create_model(f"Level{level}", left=(model | None, ...), right=(model | None, ...))
    assert len(value_columns(model)) < 2000


@pytest.mark.parametrize("read", [as_csv, lambda *given: as_parquet(*given).to_pylist()])
def test_what_has_no_column_is_kept(read):
    first, second = read(
        Open, record({"cat": {"lives": 9, "a/b": 1}, "x": [2]}), record({"cat": "changed"})
    )
    assert json.loads(first["other_values"]) == {"/cat/a~1b": 1, "/x": [2]}
    assert json.loads(second["other_values"]) == {"/cat": "changed"}


NOON = dt.datetime(2024, 2, 29, 12)
CAT = pa.struct({"kind": pa.string(), "lives": pa.int64()})
PRICE = Annotated[Decimal, Field(decimal_places=2)]


@pytest.mark.parametrize(
    ("schema", "value", "arrow", "stored"),
    [
        (str, "a\ud83d", pa.string(), "a\\ud83d"),
        (bool | None, True, pa.bool_(), True),
        (int, -(2**63), pa.int64(), -(2**63)),
        ({"type": "integer"}, 3.0, pa.int64(), 3),
        (Literal[1, 2], 2, pa.int64(), 2),
        (int | float, 1, pa.float64(), 1.0),
        (Decimal, "-0.125", pa.decimal128(38, 9), Decimal("-0.125")),
        (PRICE, "1E+3", pa.decimal128(38, 2), Decimal(1000)),
        (Annotated[dt.date, Field(gt=dt.date.min)], "2024-02-29", pa.date32(), NOON.date()),
        (dt.time, "12:00:00", pa.time64("us"), NOON.time()),
        (
            AwareDatetime,
            "2024-02-29T13:00:00+01:00",
            pa.timestamp("us", "UTC"),
            NOON.replace(tzinfo=dt.UTC),
        ),
        (list[int | None], [1, None], pa.list_(pa.int64()), [1, None]),
        (list[Cat], [{"kind": "cat", "lives": 9}], pa.list_(CAT), [{"kind": "cat", "lives": 9}]),
        (dict[str, bool], {"a": True}, pa.map_(pa.string(), pa.bool_()), [("a", True)]),
        (int | str, 5, pa.string(), "5"),
        (tuple[str, int], ["a", 1], pa.string(), '["a", 1]'),
        (Any, "a", pa.string(), '"a"'),
        (list[Open], [{"cat": None, "x": 1}], pa.list_(pa.string()), ['{"cat": null, "x": 1}']),
    ],
)
def test_parquet_types_come_from_the_schema(caplog, schema, value, arrow, stored):
    assert as_parquet(schema, record(None))["value"].type == arrow
    column = as_parquet(schema, record(None), record(value))["value"]
    assert (column.type, column.to_pylist(), caplog.text) == (arrow, [None, stored], "")


@pytest.mark.parametrize(
    ("schema", "values", "stored"),
    [
        (int, [1, 2**63], [Decimal(1), Decimal(2**63)]),
        (int, [1, 10**38], ["1", str(10**38)]),
        (int, [1, "007"], ["1", "007"]),
        (float, [0.5, 2**53 + 1], [Decimal("0.5"), Decimal(2**53 + 1)]),
        (Decimal, ["1", "1E-20"], [Decimal(1), Decimal("1E-20")]),
        (Decimal, ["1E+30", "1E-20"], None),
        (dt.datetime, ["2024-02-29T12:00:00", "2024-02-29T12:00:00Z"], None),
        (dt.datetime, ["0001-01-01T00:00:00+01:00"], None),
        (dt.time, ["12:00:00.123456789"], None),
        (dt.date, ["2024-02-29", "leap day"], None),
        (list[int], [[1], [2**63]], [[Decimal(1)], [Decimal(2**63)]]),
        (list[int], [[1], "none"], ["[1]", '"none"']),
        (list[Cat], [[{"x": 1}]], [['{"x": 1}']]),
    ],
)
def test_a_value_that_does_not_fit_widens_its_column(caplog, schema, values, stored):
    found = as_parquet(schema, *map(record, values))["value"].to_pylist()
    assert found == (stored or values)
    assert 'The column "value" has the type' in caplog.text


def test_date_times_without_an_offset_get_none(caplog):
    column = as_parquet(dt.datetime, record("2024-02-29T12:00:00"))["value"]
    assert (column.to_pylist(), caplog.text) == ([NOON], "")


@pytest.mark.parametrize(
    ("ids", "stored"),
    [([1, None, -2], [1, None, -2]), (["007", 8, 1.5, None], ["007", "8", "1.5", None])],
)
def test_parquet_ids(ids, stored):
    assert as_parquet(int, *(record(1, id) for id in ids))["id"].to_pylist() == stored


def test_parquet_keeps_evidence_and_order_over_row_groups(monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 2)
    monkeypatch.setattr(parquet, "_GROUP_ROWS", 4)
    evidence = {"/name": Evidence(span=(0, 3), page=2, confidence=None, cut=True)}
    records = [record(HERO, id, **evidence) for id in range(9)]
    file = pq.ParquetFile(pa.BufferReader(written("parquet", Hero, records)))
    rows = file.read().to_pylist()
    assert (file.num_row_groups, [row["id"] for row in rows]) == (3, list(range(9)))
    assert dict(rows[8]["fields"]) == {"/name": records[8]["fields"]["/name"] | {"boxes": None}}
    assert (rows[8]["first_appearance.year"], rows[8]["min_confidence"]) == (1843, None)
