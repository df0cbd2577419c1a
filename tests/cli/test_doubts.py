"""`--allow-missing`, `--locale` and the doubts that they settle, in each command."""

import csv
import datetime as dt
import json
from itertools import islice

import jsonschema
import pyarrow.parquet
import pytest

from structgen import Extractor
from structgen.extraction import methods
from structgen.review.page import writing as pages
from tests.support import tuned
from tests.support.doubts import AMBIGUOUS, BILL, CLEAR, DUE, NO_TOTAL, OTHER, Biller

TEXTS = [NO_TOTAL, AMBIGUOUS, OTHER, CLEAR]
VALUES = [{"due": DUE, "total": None}, {"due": DUE, "total": 5}, None, {"due": DUE, "total": 5}]
EXTRACT = ("extract", "-s", "bill.json")
JOB = (*EXTRACT, "bills.jsonl")
SETTLED = ("--allow-missing", "--locale", "nl_NL")
NOT_STATED = "The schema demands a value that the text does not give."


@pytest.fixture(autouse=True)
def _bills(folder, monkeypatch):
    monkeypatch.setattr(methods, "METHODS", [Biller])
    (folder / "bill.json").write_text(json.dumps(BILL))
    rows = ({"text": text, "expected": value} for text, value in zip(TEXTS, VALUES, strict=True))
    (folder / "bills.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def table(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_the_summary_counts_each_doubt_and_names_its_fix(cli):
    ran = cli(*JOB)

    assert (ran.code, [tuned.doubts(record) for record in ran.records]) == (
        0,
        [
            {"/total": "not_stated"},
            {"/due": "ambiguous"},
            {"/due": "not_stated", "/total": "not_stated"},
            {},
        ],
    )
    first, *rest = ran.err.splitlines()
    assert first.endswith(": 4 ok; 3 to review.")
    assert rest == [
        f"  not_stated in 2 documents: {NOT_STATED} Pass --allow-missing to get null instead.",
        "  ambiguous in 1 document: The text can be read in two ways. Say where it is from, as in "
        "--locale en_GB.",
    ]


def test_a_threshold_is_one_cause_among_the_others(cli):
    lines = cli(*JOB, "--min-confidence", 0.7).err.splitlines()

    assert lines[0].endswith(": 4 ok; 4 to review.")
    assert lines[-1] == "  unsure in 2 documents: A value has a confidence below 0.7."


def test_the_options_settle_them(cli):
    ran = cli(*JOB, *SETTLED)

    assert (ran.code, [record["value"] for record in ran.records]) == (0, VALUES)
    assert ran.err.endswith(": 4 ok.\n")


def test_one_document_has_its_doubts_said_beside_its_value(cli):
    ran = cli(*EXTRACT, "--explain", stdin=OTHER.encode())

    assert (ran.code, json.loads(ran.out)) == (0, {"due": DUE, "total": 0})
    assert f"Needs review, as not_stated: /due, /total. {NOT_STATED} Pass --allow-" in ran.err
    assert "/total 0 0.60 not_stated" in " ".join(ran.err.split())


def test_one_document_about_something_else_prints_null(cli):
    ran = cli(*EXTRACT, "--allow-missing", "--explain", stdin=OTHER.encode())

    assert (ran.code, ran.out) == (0, "null\n")
    assert "(value) null 0.90" in " ".join(ran.err.split())


def test_the_notebook_shows_both_doubts():
    extractor = Extractor(BILL)

    assert ">not_stated<" in extractor.run(NO_TOTAL)._repr_html_()
    assert ">ambiguous<" in extractor.run(AMBIGUOUS)._repr_html_()


def test_the_doubts_column(cli):
    cli(*JOB, "-o", "out.csv")

    assert [row["doubts"] for row in table("out.csv")][:2] == [
        "total: not_stated",
        "due: ambiguous",
    ]


def test_tables_keep_the_schemas_columns_and_types(cli, folder):
    (folder / "maybe.json").write_text(json.dumps({"anyOf": [BILL, {"type": "null"}]}))
    cli(*JOB, "-o", "whole.parquet")
    cli("extract", "bills.jsonl", "-s", "maybe.json", "-o", "maybe.parquet")
    cli(*JOB, *SETTLED, "-o", "gaps.parquet")
    cli(*JOB, *SETTLED, "-o", "gaps.csv")

    whole, maybe, gaps = (
        pyarrow.parquet.read_table(f"{n}.parquet") for n in ("whole", "maybe", "gaps")
    )
    assert gaps.schema == maybe.schema == whole.schema
    assert gaps["total"].to_pylist() == [None, 5, None, 5]
    assert gaps["due"].to_pylist()[1:3] == [dt.date(2022, 9, 8), None]
    assert [(row["status"], row["due"], row["total"]) for row in table("gaps.csv")][::2] == [
        ("ok", DUE, ""),
        ("ok", "", ""),
    ]


def begin(cli, monkeypatch, *options):
    """A job that is interrupted after two records."""
    whole = Extractor.map

    def two(self, documents):
        yield from islice(whole(self, documents), 2)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Extractor, "map", two)
        assert cli(*JOB, "-o", "out.jsonl", *options).code == 130


@pytest.mark.parametrize(
    ("first", "then", "words"),
    [
        ((), ("--allow-missing",), "no --allow-missing"),
        (("--allow-missing",), (), "--allow-missing"),
        ((), ("--locale", "de"), "no --locale"),
        (("--locale", "de-DE"), ("--locale", "nl"), "another --locale, de_DE"),
    ],
)
def test_a_job_is_not_resumed_with_other_options(cli, monkeypatch, first, then, words):
    begin(cli, monkeypatch, *first)

    ran = cli(*JOB, "-o", "out.jsonl", "--resume", *then)

    assert ran.code == 2
    assert f"it was begun with {words}." in ran.err


def test_a_resumed_job_counts_the_doubts_of_both_runs(cli, monkeypatch):
    begin(cli, monkeypatch, "--locale", "nl-NL")

    ran = cli(*JOB, "-o", "out.jsonl", "--resume", "--locale", "nl_NL.UTF-8")

    assert "4 ok; 2 to review.\n  not_stated in 2 documents" in ran.err


def test_an_unknown_locale_is_refused_before_a_model_loads(cli):
    for command in (JOB, ("eval", "bills.jsonl", "-s", "bill.json"), ("serve", "--port", 0)):
        ran = cli(*command, "--locale", "dutch")
        assert (ran.code, ran.loads) == (2, [])
        assert "The locale 'dutch' is not known" in ran.err


def test_labels_may_have_gaps(cli, folder):
    cells = [["text", "due", "total"], [NO_TOTAL, DUE, ""], [OTHER, "", ""], [CLEAR, "", ""]]
    with open(folder / "labels.csv", "w", newline="") as file:
        csv.writer(file).writerows(cells)

    right = cli("eval", "bills.jsonl", "-s", "bill.json", *SETTLED, "--json")
    wrong = cli("eval", "labels.csv", "-s", "bill.json", *SETTLED)

    assert (right.code, right.err, json.loads(right.out)["f1"]) == (0, "", 1.0)
    assert wrong.out.startswith("F1 0.500 on 3 rows: precision 0.333, recall 1.000")
    assert cli(*JOB, "--examples", "labels.csv", "--allow-missing").code == 0
    assert "With allow_missing" in cli(*JOB, "--examples", "bills.jsonl").err


def test_schema_shows_where_null_may_stand(cli):
    shown = cli("schema", "bill.json", "--allow-missing", "--examples", "bills.jsonl").out
    json_schema = json.loads(cli("schema", "bill.json", "--allow-missing", "--json").out)

    assert "integer | null" in shown
    for value in VALUES:
        jsonschema.validate(value, json_schema)


@pytest.mark.parametrize(
    ("extracting", "reviewing", "has_gaps"),
    [((), (), False), ((), ("--allow-missing",), True), (("--allow-missing",), (), True)],
)
def test_the_review_page_allows_gaps_if_asked_or_if_the_records_have_some(
    cli, monkeypatch, extracting, reviewing, has_gaps
):
    seen, write = [], pages.review_page
    monkeypatch.setattr(pages, "review_page", lambda *given: seen.extend(given) or write(*given))
    cli(*JOB, "-o", "out.jsonl", *extracting)

    ran = cli("review", "out.jsonl", "-s", "bill.json", "-o", "page.html", *reviewing)

    entries, schema, *_ = seen
    assert [(each.source, each.text) for each in entries] == [("same", text) for text in TEXTS]
    assert (schema is schema.with_gaps) == has_gaps
    assert ("so the page allows that" in ran.err) == bool(extracting)


def test_a_trained_student_is_not_offered_a_locale(cli, folder):
    tuned.write_folder(folder / "model", BILL, calibrated=False)

    ran = cli("extract", "bills.jsonl", "--model", "model")

    assert "ambiguous in 1 document: The text can be read in two ways.\n" in ran.err
    assert "takes no locale" in cli("extract", "bills.jsonl", "--model", "model", *SETTLED).err
