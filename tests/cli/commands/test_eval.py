import json

import pytest

from structgen.evaluation.learnt import write_learnt
from tests.support import tuned

ADA = {"id": "a", "text": "Ada is 36.", "expected": {"name": "Ada", "age": 36}}
BOB = {"id": "[b]", "text": "[red]Bob\x1b[2J is 36.", "expected": {"name": "[/Bob]", "age": 36}}


@pytest.fixture
def run(cli, folder):
    def call(rows, *options, **settings):
        lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
        (folder / "labelled.jsonl").write_text("".join(f"{line}\n" for line in lines))
        return cli("eval", "labelled.jsonl", "--schema", "person.json", *options, **settings)

    return call


def test_the_report(run):
    ran = run([ADA, BOB])

    lines = [" ".join(line.split()) for line in ran.out.splitlines()]
    assert (ran.code, ran.err) == (0, "")
    assert lines[:2] == [
        "F1 0.750 on 2 rows: precision 0.750, recall 0.750",
        "Validity: 2 ok, 0 truncated, 0 failed",
    ]
    assert "/name 0.500 0.500 0.500 2 2" in lines
    assert "any 100% 75% 100% 50%" in lines
    assert lines[-4:] == [
        "Row [b]: F1 0.500",
        "[red]Bob\\x1b[2J is 36.",
        "Field Expected Got",
        '/name "[/Bob]" "Ada"',
    ]


def test_json(run):
    report = json.loads(run([ADA, BOB], "--json", "--worst", 0).out)
    assert (report["f1"], report["fields"]["/age"]["recall"], report["worst"]) == (0.75, 1, [])


def test_rows_may_be_piped(cli):
    ran = cli("eval", "-", "-s", "person.json", "--json", stdin=json.dumps(ADA).encode())
    assert json.loads(ran.out)["f1"] == 1


def test_truncated_results_are_scored_and_exit_1(run):
    long = json.dumps({"name": "the quick brown fox jumps over a lazy dog, " * 2, "age": 1})
    ran = run([ADA], "--json", "--max-tokens", 25, says=[long])
    assert (ran.code, json.loads(ran.out)["validity"]["truncated"]) == (1, 1)


def test_examples_are_left_out(run, folder):
    (folder / "examples.jsonl").write_text(json.dumps(BOB))
    ran = run([ADA, BOB], "--examples", "examples.jsonl")
    assert "F1 1.000 on 1 row:" in ran.out
    assert "Left out 1 of the 2 rows" in ran.err


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([ADA, "{oops"], [], "labelled.jsonl, line 2"),
        ([ADA, {"text": "Cy"}], [], "labelled.jsonl, line 2"),
        ([ADA], ["--examples", "labelled.jsonl"], "none is left"),
        ([], [], "labelled.jsonl is empty"),
    ],
)
def test_bad_rows_are_refused_before_the_model_loads(run, rows, options, message):
    ran = run(rows, *options)
    assert (ran.code, ran.out, ran.loads, ran.err.count("\n")) == (2, "", [], 1)
    assert message in ran.err


def test_a_corrected_table_of_results_serves_as_labels_and_as_examples(cli, folder):
    (folder / "ada.txt").write_text("Ada is 37.")
    cli("extract", "ada.txt", "-s", "person.json", "-o", "out.csv")
    (folder / "out.csv").write_text((folder / "out.csv").read_text().replace(",36,", ",37,", 1))
    (folder / "more.csv").write_text("text,name,age\nAda is 36.,Ada,36\nAda is 37.,Ada,37\n")

    report = json.loads(cli("eval", "out.csv", "-s", "person.json", "--json").out)
    shown = cli("eval", "more.csv", "-s", "person.json", "--examples", "out.csv")

    assert (report["wholly_right"], report["worst"][0]["missed"]) == (0, {"/age": [37]})
    assert "F1 1.000 on 1 row" in shown.out


def test_a_tuned_folder_tells_of_learnt_rows_and_accepted_values(cli, folder, monkeypatch):
    tuned.install(monkeypatch.setattr)
    write_learnt(tuned.write_folder(folder / "model"), [tuned.TEXT, "another text"])
    rows = [(tuned.TEXT, tuned.VALUE), (f"{tuned.TEXT}.", tuned.VALUE | {"payer": None})]
    lines = (json.dumps({"text": text, "expected": value}) for text, value in rows)
    (folder / "bills.jsonl").write_text("\n".join(lines))

    ran = cli("eval", "bills.jsonl", "--model", "model", "--precision", 0.9)

    assert "trained on 1 of the 2 rows" in ran.err
    assert "Accepted at precision 0.9: 75.0% of the values, and 83.3% of those are right" in ran.out
