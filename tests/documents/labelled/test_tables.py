import csv
import datetime as dt
import json
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

import openpyxl
import pytest
from pydantic import BaseModel, ConfigDict, Field, create_model

from structgen.documents import Document
from structgen.documents.labelled import labelled_rows
from structgen.documents.writers import Layout
from structgen.documents.writers.columns import Table
from structgen.errors import InputError
from structgen.extraction.result import Result
from structgen.schemas.schema import Schema

Colour = Literal["red", "dark blue"]


class Person(BaseModel):
    name: str
    age: int | None


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: list[str]


class Order(BaseModel):
    model_config = ConfigDict(extra="allow")
    id: str
    text: str
    status: Colour | None
    total: Decimal
    weight: float
    paid: bool | None
    day: dt.date
    buyer: Person | None
    pet: Cat | Dog
    guests: list[Person]
    counts: dict[str, int]


ORDER = {
    "id": "007",
    "text": '=SUM("a;b",\n1)',
    "status": "dark blue",
    "total": "-1.234",
    "weight": 1.234,
    "paid": False,
    "day": "2024-02-01",
    "buyer": {"name": "'Zoë", "age": None},
    "pet": {"kind": "cat", "lives": 9},
    "guests": [{"name": "Bob", "age": 4}],
    "counts": {"a": 1},
    "a/b": [1],
}
SPARSE = ORDER | {"text": "", "status": None, "paid": None, "buyer": None, "guests": []}
SPARSE |= {"pet": {"kind": "dog", "tricks": []}, "counts": {}}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def values(content, schema=Person):
    Path("labels.csv").write_text(content)
    return [row.expected for row in labelled_rows("labels.csv", Schema.of(schema))]


def value_of(kind, cell, form="csv"):
    rows = [["text", "x"], ["Some text.", cell]]
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save("labels.xlsx")
    else:
        with open("labels.csv", "w", newline="") as file:
            csv.writer(file, delimiter=";" if form == "semicolons" else ",").writerows(rows)
    path = "labels.xlsx" if form == "xlsx" else "labels.csv"
    (row,) = labelled_rows(path, Schema(create_model("Row", x=(kind, ...))))
    return row.expected.get("x", "left out")


def export(form, schema, data):
    Path("in.txt").write_text("An order.")
    with open(f"out.{form}", "wb") as file:
        writer = Layout(form, Table(schema.shape, reviewed=True)).writer(file.write)
        for value in data:
            document = Document("An order.", id="in.txt", source="in.txt")
            result = Result(document=document, status="ok" if value else "failed", data=value)
            writer.write(result.to_record() | {"needs_review": False})
        writer.close()
    return f"out.{form}"


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_what_extract_writes_comes_back_as_labels(form, caplog):
    schema = Schema.of(Order)
    rows = list(labelled_rows(export(form, schema, [ORDER, SPARSE]), schema))

    assert [row.expected for row in rows] == [ORDER, SPARSE]
    assert {(row.id, row.text) for row in rows} == {("in.txt", "An order.")}
    assert not caplog.records


def test_a_record_s_id_does_not_stand_in_for_a_field():
    written = Path(export("csv", Schema.of(Order), [ORDER])).read_text()
    with pytest.raises(InputError, match=r'no column for "value\.id".*"valeu\.id" is meant'):
        values(written.replace("value.id", "valeu.id"), Order)


def test_a_failed_record_is_no_label():
    schema = Schema.of(Person)
    with pytest.raises(InputError, match='line 2 has the status "failed" and no values'):
        list(labelled_rows(export("csv", schema, [None]), schema))


@pytest.mark.parametrize(
    ("kind", "cell", "form", "value"),
    [
        (int, " 036 ", "csv", 36),
        (int, "36.0", "csv", 36),
        (int, "1,234", "csv", 1234),
        (int, "", "csv", "left out"),
        (float, "$1,234.50", "csv", 1234.5),
        (float, "\u22121.234,5 €", "csv", -1234.5),
        (float, "1\u202f234,5", "semicolons", 1234.5),
        (float, "0.125", "semicolons", 0.125),
        (Decimal, "7,50", "semicolons", "7.50"),
        (Decimal, 7.5, "xlsx", "7.5"),
        (bool, "Yes", "csv", True),
        (bool, "0", "csv", False),
        (bool, False, "xlsx", False),
        (Colour, "Dark_Blue", "csv", "dark blue"),
        (Literal["A+", "A-", "A"], "a-", "csv", "A-"),
        (Literal["café", "bar"], "cafe\u0301", "csv", "café"),
        (Literal["1", "2"], 2, "xlsx", "2"),
        (Literal[1, 2], "2.0", "csv", 2),
        (dt.date, "13/02/2024", "csv", "2024-02-13"),
        (dt.date, "1.2.2024", "csv", "2024-02-01"),
        (dt.date, "Feb 1, 2024", "csv", "2024-02-01"),
        (dt.date, "2024-02-01 00:00:00", "csv", "2024-02-01"),
        (dt.date, dt.datetime(2024, 2, 1), "xlsx", "2024-02-01"),
        (dt.datetime, "2024-02-01 9:30", "csv", "2024-02-01T09:30:00"),
        (dt.time, "2:30 PM", "csv", "14:30:00"),
        (Annotated[str, Field(pattern=r"^\d\d:\d\d$")], dt.time(9, 30), "xlsx", "09:30"),
        (str, "007", "csv", "007"),
        (str, 7, "xlsx", "7"),
        (str | None, "null", "csv", "null"),
        (str | None, " ", "csv", None),
        (int | str, "7", "csv", 7),
        (int | str, "007", "csv", "007"),
        (list[str], "", "csv", []),
        (list[str], "Earth, Wind & Fire; Queen", "csv", ["Earth, Wind & Fire", "Queen"]),
        (list[str], "['a', \"b's\"]", "csv", ["a", "b's"]),
        (list[int], 3, "xlsx", [3]),
        (list[Colour], "red, dark blue", "csv", ["red", "dark blue"]),
    ],
)
def test_a_cell_becomes_a_value_of_its_field(kind, cell, form, value):
    assert json.dumps(value_of(kind, cell, form)) == json.dumps(value)


@pytest.mark.parametrize(
    ("kind", "cell", "form", "words"),
    [
        (float, "1,234", "csv", "may be 1234 or 1.234"),
        (float, "1.234", "semicolons", "may be 1.234 or 1234"),
        (int, "1,000", "csv", "may be 1000 or 1"),
        (int, "3.5", "csv", "Write an integer"),
        (int | None, "n/a", "csv", "Write an integer; an empty cell means no value"),
        (int, True, "xlsx", "Write an integer"),
        (float, "19%", "csv", "Write a number"),
        (float, "#DIV/0!", "xlsx", "holds the error"),
        (bool, "maybe", "csv", "one of true, false"),
        (Colour, "dark bleu", "csv", 'If "dark blue" is meant'),
        (dt.date, "01/02/2024", "csv", 'may be "2024-02-01" or "2024-01-02"'),
        (dt.date, "1/13/24", "csv", "Write it as 2024-02-29"),
        (dt.date, "2024-02-01 10:00", "csv", "Write it as 2024-02-29"),
        (str, dt.datetime(2024, 1, 2), "xlsx", "Format the cell as text"),
        (str, 1.2345e17, "xlsx", "Format the cell as text"),
        (list[str], "Ada, Bob", "csv", "one item or several"),
        (list[str], "['a' 'b']", "csv", "not JSON"),
        (list[Person], "Ada", "csv", "not a list in JSON"),
    ],
)
def test_a_cell_is_never_guessed(kind, cell, form, words):
    with pytest.raises(InputError, match=f'(line|row) 2: "x" .*{words}'):
        value_of(kind, cell, form)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("text,nmae,age\na,Ada,3\n", 'no column for "name" of Person. If "nmae" is meant'),
        ("text,name\na,Ada\n", 'no column for "age" of Person. Add'),
        ("body,name,age\na,Ada,3\n", 'no "text" or "file" column; it has "body", "name"'),
        ("text,name,age,age\na,Ada,3,4\n", '2 columns named "age"'),
        ("text,name,age\n", "a header but no rows"),
        ("text,name,age\nHi, Ada,Ada,3\n", "line 2 has 4 cells, but the header has 3"),
        ("text,name,age\nHi\nAda,Ada,3\n", "line 2 has 1 cell, but"),
        ("text,name,age\na,A,x\nb,B,1\nc,C,y\nd,D,z\n", "line 2: .* Faults follow in lines 4, 5."),
    ],
)
def test_a_fault_of_the_table_is_named(content, words):
    with pytest.raises(InputError, match=words):
        values(content)


def test_a_table_may_be_laid_out_as_people_do(caplog):
    content = "Our labels\n\nAge; Notes ;Text;NAME;\n36;check;Ada is 36.;Ada;\n;;;;\n;;Bob;Bob;\n"

    assert values(content) == [{"name": "Ada", "age": 36}, {"name": "Bob", "age": None}]
    assert "header in line 3" in caplog.text
    assert 'which are not read: "Notes"' in caplog.text


def test_a_field_may_share_its_name_with_a_column_of_the_row():
    note = create_model("Note", text=(str, ...), status=(str, ...))

    assert values("text,value.text,status\na,b,failed\n", note) == [
        {"text": "b", "status": "failed"}
    ]
    with pytest.raises(InputError, match=r'no column for "value\.text"'):
        values("text,status\na,b\n", note)


def test_an_object_or_the_whole_value_may_have_one_column():
    sale = create_model("Sale", buyer=(Person, ...))
    ada = {"name": "Ada", "age": 3}

    assert values(f'text,buyer\na,"{ada}"\n', sale) == [{"buyer": ada}]
    assert values(f'text,expected\na,"{ada}"\n') == [ada]


def test_every_sheet_with_labels_is_read(caplog):
    book = openpyxl.Workbook()
    book.active.append(["Write each name as the text has it."])
    for title in ("Ada", "Bob"):
        (sheet := book.create_sheet(title)).append(["id", "text", "name", "age"])
        sheet.append([7, f"{title} is 3.", title, 3])
        sheet["A2"].number_format = "000"
    book.save("labels.xlsx")

    rows = list(labelled_rows("labels.xlsx", Schema.of(Person)))

    assert [(row.id, row.expected["name"]) for row in rows] == [("007", "Ada"), ("007", "Bob")]
    assert rows[1].place == 'labels.xlsx, sheet "Bob", row 2'
    assert 'not read: "Sheet"' in caplog.text


def test_the_records_of_a_data_frame_have_a_key_for_each_field():
    rows = [{"text": "a", "name": "A", "age": 3.0}, {"text": "b", "name": "B", "age": float("nan")}]

    found = [row.expected for row in labelled_rows(rows, Schema.of(Person))]

    assert json.dumps(found) == '[{"name": "A", "age": 3}, {"name": "B", "age": null}]'


def test_a_sheet_s_labels_are_values_and_reach_down_a_merged_cell():
    book = openpyxl.Workbook()
    for row in (["text", "x"], [0.125, 0.125], ["The same.", None]):
        book.active.append(row)
    book.active["A2"].number_format = book.active["B2"].number_format = "0%"
    book.active.merge_cells("B2:B3")
    book.save("labels.xlsx")

    rows = labelled_rows("labels.xlsx", Schema(create_model("Row", x=(float | None, ...))))

    assert [(row.text, row.expected["x"]) for row in rows] == [("13%", 0.125), ("The same.", 0.125)]


def test_a_later_header_names_the_columns_below_it():
    first = "text,name,age\na,A,1\n"
    assert values(f"{first}age,text,name\n2,b,B\n")[1:] == [{"name": "B", "age": 2}]
    with pytest.raises(InputError, match='line 3 has no column for "age"'):
        values(f"{first}name,text,year\nB,b,2\n")
