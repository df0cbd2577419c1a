"""The command around `tune`, which is replaced here by one that trains nothing."""

import json
import shlex
import threading
from pathlib import Path

import pytest

from structgen.cli.display import progress
from structgen.tuning import run
from structgen.tuning.concluding import conclude
from tests.support.findings import findings
from tests.support.tuned import write_folder

LABELS = [{"name": f"Ada {n}", "age": n} for n in range(100)]
ANSWERS = [({"name": "[red]Bo\x9b2J", "age": 0}, 1.0), *((label, 1.0) for label in LABELS[1:50])]
TUNE = ("tune", "-s", "person.json", "-o", "my model")


@pytest.fixture
def calls(monkeypatch, folder):
    made = []

    def tune(schema, labelled, **options):
        made.append(options | {"schema": schema.name, "labelled": labelled})
        print("from a validator")
        untuned = [({"name": "Bo", "age": label["age"]}, 0.5) for label in LABELS[:20]]
        return conclude(findings(schema, LABELS, ANSWERS, untuned=untuned), folder)

    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setattr(run, "tune", tune)
    return made


def test_the_report_ends_with_the_next_command(cli, calls):
    ran = cli(*TUNE, "a.jsonl")

    lines = [" ".join(line.split()) for line in ran.out.splitlines()]
    assert (ran.code, ran.err) == (0, "from a validator\n")
    assert lines[0] == "Tuned my model for Person in 2 min."
    assert lines[2] == "Tuning helps: F1 0.975 against 0.500 untuned, on the same 20 rows."
    assert "Field F1 95% interval F1 on 20 Untuned on 20 Labels" in lines
    assert "/name 0.980 0.90 to 1.00 0.950 0.000 100" in lines
    assert "untuned acme/untuned-base 20 0.500 0.975 0.25" in lines
    assert "95% 100% of values, of which 99.0% were right" in lines
    assert "99% too few labels to promise it: label about 648 more rows" in lines
    assert '/home/ada/rows.jsonl, line 1 /name "Ada 0" "[red]Bo\\x9b2J"' in lines
    assert shlex.split(lines[-1])[3:] == ["--model", "my model", "--precision", "0.95"]


def test_json(cli, calls):
    report = json.loads(cli(*TUNE, "a.jsonl", "--json").out)
    assert (report["f1"], report["untuned"]["rows"], report["helps"]) == (0.99, 20, True)
    assert report["suspect_labels"][0]["label"] == "Ada 0"


def test_the_options_reach_tune(cli, calls):
    options = "--student lora -m tiny --instructions Look. --minutes 0.5 --seed 7 --resume"
    cli(*TUNE, "a.jsonl", "b.csv", *options.split(), "--device", "cpu")
    del calls[0]["on_progress"]
    assert calls == [
        {
            "schema": "Person",
            "labelled": [Path("a.jsonl"), Path("b.csv")],
            "output": "my model",
            "student": "lora",
            "model": "tiny",
            "instructions": "Look.",
            "minutes": 0.5,
            "seed": 7,
            "device": "cpu",
            "resume": True,
            "overwrite": False,
            "unlabelled": None,
            "teacher": None,
        }
    ]


def test_a_tuned_folder_stands_for_its_schema(cli, calls):
    write_folder("earlier", json.loads(Path("person.json").read_text()))
    assert cli("tune", "a.jsonl", "-s", "earlier", "-o", "model").code == 0
    assert calls[0]["schema"] == "Person"


def test_a_teacher_is_only_named_unless_it_is_on_a_server(cli, calls):
    Path("mail.csv").write_text("id,body\n1,Ada is 36.\n")
    teaching = "--unlabelled", "mail.csv", "--text-field", "body", "--teacher", "big"

    local = cli(*TUNE, *teaching)
    served = cli(*TUNE, *teaching, "--base-url", "http://localhost:8080/v1")

    assert (local.loads, calls[0]["teacher"], calls[0]["labelled"]) == ([], "big", None)
    assert [document.text for document in calls[0]["unlabelled"]] == ["Ada is 36."]
    assert served.loads == [(("big",), {"base_url": "http://localhost:8080/v1", "patience": 180})]
    assert not isinstance(calls[1]["teacher"], str)


def test_a_glob_does_not_take_the_teachers_answers_for_texts(cli, calls):
    for name in ("my mail.jsonl", "my model.taught.jsonl"):
        Path(name).write_text(json.dumps({"text": name}) + "\n")
    cli(*TUNE, "--unlabelled", "my *.jsonl", "--teacher", "big")
    assert [document.text for document in calls[0]["unlabelled"]] == ["my mail.jsonl"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "nothing to learn from"),
        (["--unlabelled", "ada.txt"], "Add --teacher"),
        (["a.jsonl", "--teacher", "big"], "--teacher is for texts that a teacher labels"),
        (["a.jsonl", "--base-url", "http://localhost:8080/v1"], "--base-url is for"),
        (["--unlabelled", "none.txt", "--teacher", "big"], "none.txt"),
        (["a.jsonl", "--student", "tree"], "'tree' is not one of"),
    ],
)
def test_bad_options_are_refused_in_one_line(cli, calls, options, words):
    ran = cli(*TUNE, *options)
    assert (ran.code, ran.out, calls, ran.err.count("\n")) == (2, "", [], 1)
    assert words in ran.err


def test_progress_goes_to_a_log_and_an_interrupt_says_how_to_go_on(cli, monkeypatch):
    said, told = [], threading.Event()

    def say(line):
        said.append(line)
        if line.startswith("Training the encoder ... 40%"):
            told.set()

    def tune(*_, on_progress, **__):
        on_progress("Training the encoder", 0.4)
        told.wait(30)
        raise KeyboardInterrupt

    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0.01)
    monkeypatch.setattr(progress, "say", say)
    monkeypatch.setattr(run, "tune", tune)
    ran = cli(*TUNE, "a.jsonl")

    assert told.is_set(), said
    assert (ran.code, ran.out) == (130, "")
    assert ran.err == "Interrupted. Run the same command with --resume to go on.\n"
