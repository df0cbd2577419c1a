"""A tuned folder at the commands."""

import csv
import json
import shutil

import pyarrow.parquet
import pytest

from structgen.extraction.settings import ModelPlacement
from tests.support import tuned
from tests.support.tuned import TEXT, VALUE, LineReader, doubts, write_folder

JOB = ("extract", "bills.jsonl", "--model", "model", "--precision", 0.9)


@pytest.fixture(autouse=True)
def _model_and_bills(folder, monkeypatch):
    tuned.install(monkeypatch.setattr)
    write_folder("model")
    (folder / "bill.txt").write_text(TEXT)
    empty = dict.fromkeys(VALUE) | {"payer": "Bo", "tags": []}
    rows = [{"text": TEXT, "expected": VALUE}, {"text": "payer: Bo", "expected": empty}]
    (folder / "bills.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def test_records_name_their_doubts_and_keep_their_status(cli):
    ran = cli(*JOB, "--device", "cpu", "--batch-size", 4)
    assert (ran.code, ran.loads, ran.records[0]["value"]) == (0, [], VALUE)
    assert [(r["status"], r["needs_review"], doubts(r)) for r in ran.records] == [
        ("ok", True, {"/total": "unsure"}),
        ("ok", False, {}),
    ]
    assert "2 ok; 1 to review (confidence too low for a precision of 0.9)." in ran.err
    assert [each.placement for each in LineReader.loads] == [ModelPlacement("cpu", "auto", 4)]


def test_one_document_has_its_doubts_said_and_explained(cli, monkeypatch):
    monkeypatch.setenv("STRUCTGEN_MODEL", "model")
    ran = cli("extract", "bill.txt", "--precision", 0.9, "--explain")
    assert (ran.code, json.loads(ran.out)) == (0, VALUE)
    assert "precision of 0.9: /total (0.50)." in ran.err
    assert [line.split()[1] for line in ran.err.splitlines() if "unsure" in line] == ["/total"]
    assert cli("extract", "ada.txt", "-s", "person.json", "-m", "some/model").code == 0


def test_min_confidence_gives_doubts_too(cli):
    ran = cli(*JOB[:4], "--min-confidence", 0.8)
    assert doubts(ran.records[0]) == {"/total": "unsure", "/due": "unsure"}


def test_tables_hold_the_doubts(cli):
    assert [cli(*JOB, "-o", name).code for name in ("out.csv", "out.parquet")] == [0, 0]
    with open("out.csv", newline="") as file:
        row = next(csv.DictReader(file))
    assert (row["needs_review"], json.loads(row["fields"])["/total"]["doubt"]) == ("true", "unsure")
    row = pyarrow.parquet.read_table("out.parquet").to_pylist()[0]
    assert (row["needs_review"], dict(row["fields"])["/total"]["doubt"]) == (True, "unsure")


def test_a_job_resumes_with_a_copy_of_its_folder_and_with_nothing_else(cli, folder):
    assert cli(*JOB, "-o", "out.jsonl").code == 0
    shutil.copytree("model", "copy")
    (folder / "copy/README.md").write_text("Notes.")
    again = (*JOB, "-o", "out.jsonl", "--resume", "--model", "copy")
    assert "2 ok; 1 to review" in cli(*again).err
    assert "another --precision, 0.9" in cli(*again, "--precision", 0.8).err
    (folder / "copy/gains.json").write_text("{}")
    assert "another --model" in cli(*again).err


def test_eval_says_how_well_a_precision_was_kept(cli, folder):
    row = {"text": TEXT, "expected": VALUE | {"total": "1", "tags": ["a"]}}
    (folder / "wrong.jsonl").write_text(json.dumps(row))
    ran = cli("eval", "wrong.jsonl", *JOB[2:])
    assert "Accepted at precision 0.9: 75.0% of the values" in ran.out


def test_eval_review_and_schema_take_the_folder(cli, folder):
    assert json.loads(cli("eval", "bills.jsonl", "--model", "model", "--json").out)["f1"] == 1
    cli(*JOB, "-o", "out.jsonl")
    assert cli("review", "out.jsonl", "--schema", "model", "-o", "page.html").code == 0
    assert (folder / "page.html").read_text().count('"doubt":"unsure"') == 1
    assert json.loads(cli("schema", "model", "--json").out) == tuned.Bill.model_json_schema()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("extract bill.txt -m model -s person.json", "/name is new"),
        ("extract bill.txt -m model --engine torch", "Leave out --engine"),
        ("eval bills.jsonl -m model --instructions Guess", "takes no other instructions"),
        ("extract bill.txt -s person.json --precision 0.9", "structgen tune"),
        ("serve --port 0 --precision 0.9", "structgen tune"),
        ("serve --port 0 -m model -s person.json", "/name is new"),
        ("serve --port 0 -m model -s model -s person.json", "once at most"),
    ],
)
def test_refusals_come_before_any_model_loads(cli, command, words):
    ran = cli(*command.split())
    assert (ran.code, ran.out, ran.loads, LineReader.loads) == (2, "", [], [])
    assert words in ran.err
