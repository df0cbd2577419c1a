import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from structgen.documents.writers.xlsx import survey
from tests.released.record import RELEASES
from tests.support.exports import Invoice, invoice, record, sheets_of, write_lines
from tests.support.jobs import exit_code
from tests.support.tuned import write_folder

ADA = {"name": "Ada", "age": 36}
INVOICE = ("-s", "tests.support.exports:Invoice")


def table(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.fixture
def export(cli):
    write_lines("out.jsonl", [record(ADA, 1), record(None, 2)])
    return lambda *more, **given: cli("export", "out.jsonl", "-s", "person.json", *more, **given)


@pytest.mark.parametrize("options", [(), ("--min-confidence", "0.5")])
def test_the_table_is_that_of_extract_with_two_more_columns(cli, options):
    for name in ("a.jsonl", "a.csv"):
        cli("extract", "rows.jsonl", "-s", "person.json", "-o", name, *options)
    ran = cli("export", "a.jsonl", "-s", "person.json", "-o", "b.csv")
    assert (ran.code, ran.loads, ran.err) == (0, [], "Wrote b.csv, with 3 records.\n")
    lines = Path("b.csv").read_text().splitlines()
    assert [line.rsplit(",", 2)[0] for line in lines] == Path("a.csv").read_text().splitlines()
    assert lines[0].endswith(",text_digest,review")
    assert lines[1].endswith(",not reviewed")
    piped = cli("export", "-", "-s", "person.json", stdin="a.jsonl")
    assert piped.out == Path("a.jsonl").read_text()


@pytest.mark.parametrize("name", ["whole.json", "whole.jsonl"])
@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_results_and_corrections_of_a_release_are_exported(cli, release, name):
    shutil.copytree(release / "files", ".", dirs_exist_ok=True)
    arguments = ("-s", "person.py:Person", "--corrections", "labelled.jsonl", "-o", "a.parquet")
    assert cli("export", name, *arguments).code == 0
    then, now = (pq.read_table(each).to_pylist() for each in ("whole.parquet", "a.parquet"))
    then[1]["age"] = 41
    assert [(r["id"], r["name"], r["age"]) for r in now] == [
        (r["id"], r["name"], r["age"]) for r in then
    ]
    assert [row["review"] for row in now[:3]] == ["not reviewed", "corrected", "not reviewed"]


def test_no_model_library_is_imported(export):
    code = (
        "import sys; from structgen.cli.app import run;"
        "assert run('export out.jsonl -s person.json -o a.xlsx'.split()) == 0;"
        "assert not {'torch', 'transformers', 'pandas'} & set(sys.modules)"
    )
    root = {"PYTHONPATH": str(Path(__file__).parents[3])}
    assert subprocess.run([sys.executable, "-c", code], env=os.environ | root).returncode == 0


def test_a_correction_that_is_not_applied_is_told_and_the_rest_is_written(export):
    write_lines("a.jsonl", [{"id": 9, "expected": ADA}])
    write_lines("b.jsonl", [{"id": 2, "expected": ADA}])
    ran = export("--corrections", "a.jsonl", "--corrections", "b.jsonl", "-o", "a.xlsx")
    assert ran.code == 1
    assert "Not applied: a.jsonl, line 1 matches no record" in ran.err
    assert "2 records: 1 corrected, 1 not reviewed. 1 correction could not" in ran.err
    rows = sheets_of("a.xlsx")["documents"]
    assert [(row["status"], row["review"]) for row in rows] == [
        ("ok", "not reviewed"),
        ("ok", "corrected"),
    ]


def test_nulls_are_allowed_if_the_records_have_such_or_if_asked(export):
    write_lines("a.jsonl", [{"id": 1, "expected": ADA | {"age": None}}])
    assert "pass --allow-missing" in export("--corrections", "a.jsonl").err
    assert export("--corrections", "a.jsonl", "--allow-missing").code == 0
    write_lines("out.jsonl", [record(ADA, 1), record(None, 2, status="ok")])
    assert export("--corrections", "a.jsonl").records[0]["value"]["age"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o old.csv", "--overwrite"),
        ("-o out.jsonl --overwrite", "is the input"),
        ("-o person.json --overwrite", "is the input"),
        ("-o rows.csv --overwrite", "is the input"),
        ("-o old.csv --overwrite --corrections old.csv", "is the input"),
        ("-o old.csv --overwrite --corrections ages.csv", 'An "id" column'),
        ("-o old.csv --overwrite --corrections empty.jsonl", "empty"),
        ("-o old.csv --overwrite -s tests.support.exports:Invoice", "do not fit the schema"),
        ("-o old.csv --overwrite --explode name", "leave the option out"),
        ("-o a.xlsx --explode name", "has a sheet for each list"),
        ("-o a.xls", "tells no format"),
        ("-o nowhere/a.csv", "cannot be written"),
        ("--corrections - --corrections -", "only once"),
    ],
)
def test_a_refusal_changes_no_file(export, folder, arguments, message):
    for name, text in {"old.csv": "old", "rows.csv": "text\na\n", "empty.jsonl": ""}.items():
        Path(name).write_text(text)
    Path("ages.csv").write_text("name,age\nAda,37\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    ran = export(*arguments.split())
    assert ran.code == 2
    assert message in ran.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_fault_while_writing_leaves_the_old_file(export, folder, monkeypatch):
    assert export("-o", "a.xlsx").code == 0
    before = {path: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setattr(survey, "MOST_ROWS", 2)
    assert "Excel allows" in export("-o", "a.xlsx", "--overwrite").err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx"])
def test_a_full_disk_leaves_one_message_and_no_file(export, name):
    before = {*os.listdir(), "stderr.txt"}
    assert exit_code("export", "out.jsonl", "-s", "person.json", "-o", name, room=4000) == 2
    (message,) = Path("stderr.txt").read_text().splitlines()
    assert "cannot be written" in message
    assert set(os.listdir()) == before


def test_a_tuned_folder_gives_the_schema(cli):
    write_lines("a.jsonl", [record(invoice())])
    write_folder("tuned", Invoice)
    cli("export", "a.jsonl", "-s", "tuned", "-o", "a.xlsx")
    assert [row["amount"] for row in sheets_of("a.xlsx")["lines"]] == [12.5, -3]


def test_explode_gives_each_item_a_row_with_its_own_evidence(cli):
    doubted = record(invoice(), 1, doubts=["/number", "/lines/1/amount"])
    write_lines("a.jsonl", [doubted, record(invoice(lines=[]), 2), record(None, 3)])

    def exploded(field, *names):
        rows = table(cli("export", "a.jsonl", *INVOICE, "--explode", field, "--format", "csv").out)
        return [",".join(row[name] for name in ("id", "item", *names)) for row in rows]

    assert exploded("lines", "number", "lines.amount", "doubts") == [
        "1,1,0042,12.50,number: unsure",
        "1,2,0042,-3,number: unsure; lines.1.amount: unsure",
        "2,,0042,,",
        "3,,,,",
    ]
    nested = exploded("lines.taxes", "lines.id", "lines.taxes.rate")
    assert nested == ["1,1,01,0.19", "1,2,01,0.07", "1,,02,", "2,,,", "3,,,"]
    assert exploded("tags", "tags")[:2] == ["1,1,new", "1,2,urgent"]
    assert 'Use "lines"' in cli("export", "a.jsonl", *INVOICE, "--explode", "line").err


def test_a_list_that_is_the_whole_value_explodes_too(cli):
    whole = Invoice.model_json_schema()
    Path("s.json").write_text(json.dumps({"type": "array", "items": whole["$defs"]["Tax"]}))
    write_lines("a.jsonl", [record([{"rate": 0.5}, {"rate": 1}])])
    cli("export", "a.jsonl", "-s", "s.json", "--explode", "value", "-o", "a.parquet")
    assert pq.read_table("a.parquet")["rate"].to_pylist() == [0.5, 1.0]


@pytest.mark.parametrize("name", ["b.csv", "b.jsonl"])
def test_exploded_rows_are_not_taken_for_documents(cli, name):
    write_lines("a.jsonl", [record(invoice())])
    cli("export", "a.jsonl", *INVOICE, "--explode", "tags", "-o", name)
    given = [name] if name == "b.jsonl" else ["a.jsonl", "--corrections", name]
    ran = cli("export", *given, *INVOICE)
    assert ran.code == 2
    assert "--explode" in ran.err
