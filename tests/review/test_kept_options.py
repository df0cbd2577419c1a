"""A job keeps the options that it read its input with, and `review` reads with them."""

import json
import os
from pathlib import Path

import pytest

from structgen.documents import sources
from tests.support.documents import pdf, shown
from tests.support.reviewing import EXTRACT, REVIEW, reviewed, rewrite_records

RUSSIAN = "Аде исполнилось 36 лет."
OPTIONS = ("--encoding", "cp1251", "--delimiter", "#", "--text-field", "body")


@pytest.fixture(autouse=True)
def table(folder):
    Path("t.csv").write_bytes(f"id#body#secret\na#{RUSSIAN}#hush\n".encode("cp1251"))


@pytest.fixture
def readings(monkeypatch):
    """The path and the options of each reading."""
    seen, real = [], sources.Source._read

    def read(source):
        seen.append((os.path.basename(source._path), source._options))
        return real(source)

    monkeypatch.setattr(sources.Source, "_read", read)
    return seen


def texts(page):
    return [(record["sourceState"], record["text"]) for record in page["records"]]


def test_joined_jobs_are_each_read_in_their_own_way(cli, readings):
    Path("both.jsonl").write_text('{"text": "Ada, first.", "more": "Ada, second."}\n')
    jobs = [("t.csv", *OPTIONS), ("both.jsonl",), ("both.jsonl", "--text-field", "more")]
    runs = [cli("extract", "-s", "person.json", *job) for job in jobs]
    assert [run.records[0].get("read_with", "none") for run in runs] == [
        {"encoding": "cp1251", "text_field": "body", "delimiter": "#"},
        "none",
        {"text_field": "more"},
    ]
    Path("out.jsonl").write_text("".join(run.out for run in runs), encoding="utf-8")
    readings.clear()
    assert texts(reviewed(cli)) == [("same", t) for t in (RUSSIAN, "Ada, first.", "Ada, second.")]
    assert len(readings) == 3


def test_a_flag_wins_over_its_own_option_alone(cli):
    cli(*EXTRACT, "t.csv", *OPTIONS)
    Path("t.csv").write_text(f"id#body\na#{RUSSIAN}\n", encoding="utf-8")
    assert texts(reviewed(cli))[0][0] != "same"
    assert texts(reviewed(cli, "--encoding", "utf-8")) == [("same", RUSSIAN)]


def test_another_column_of_an_unchanged_file_is_not_the_document(cli):
    cli(*EXTRACT, "t.csv", *OPTIONS)
    page = reviewed(cli, "--text-field", "secret")
    assert texts(page)[0][0] == "changed"
    assert "It was extracted with --text-field body" in page["err"]


def test_the_resume_state_of_an_earlier_job_has_the_options(cli, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("structgen.documents.writers.json.encode_json", _without_options)
        cli(*EXTRACT, "t.csv", *OPTIONS)
    assert "read_with" not in Path("out.jsonl").read_text()
    assert texts(reviewed(cli)) == [("same", RUSSIAN)]


def _without_options(record):
    return json.dumps({key: record[key] for key in record if key != "read_with"}).encode()


@pytest.mark.parametrize("flag", [(), ("--ocr", "auto")])
def test_kept_options_are_not_second_guessed(cli, readings, flag):
    cli(*EXTRACT, "rows.jsonl", "--ocr", "always")
    os.remove(".out.jsonl.resume")
    Path("rows.jsonl").write_text('{"text": "New.", "other": "Newer."}\n')
    readings.clear()
    reviewed(cli, *flag)
    assert [options.ocr for _, options in readings] == ["auto" if flag else "always"]


def test_neither_a_guess_nor_a_stray_file_is_worth_ocr(cli, readings):
    cli(*EXTRACT, "rows.jsonl")
    os.remove(".out.jsonl.resume")
    Path("rows.jsonl").write_text('{"text": "New.", "other": "Newer."}\n')
    os.mkdir("more")
    Path("more/stray.pdf").write_bytes(pdf(shown(72, 700, "Something else")))
    readings.clear()
    reviewed(cli, "-i", "more")
    modes = [(name, options.ocr) for name, options in readings]
    assert modes == [("rows.jsonl", "auto"), ("rows.jsonl", "never"), ("stray.pdf", "never")]


@pytest.mark.parametrize("digest", [{}, {"text_digest": "0" * 16}, {"text_digest": None}])
@pytest.mark.parametrize("status", ["ok", "failed"])
def test_a_record_cannot_pick_a_column_to_be_shown(cli, digest, status):
    options = {"encoding": "cp1251", "delimiter": "#", "text_field": "secret"}
    record = {"id": "a", "source": "t.csv:2", "status": status, "value": {"name": "?", "age": 1}}
    Path("out.jsonl").write_text(json.dumps(record | digest | {"read_with": options}))
    assert texts(reviewed(cli))[0][1] is None
    assert texts(reviewed(cli, "-i", "t.csv"))[0][1] == "hush"


@pytest.mark.parametrize(
    ("kept", "message"),
    [
        ([], '"read_with" is []. Make it an object.'),
        ({"sheet": 3}, '"sheet" is 3. Make it a string.'),
        ({"ocr": "often"}, "use one of auto, always, never"),
        ({"encoding": "a\0b"}, "There is no text encoding"),
        ({"input_format": "exe"}, "use one of text"),
    ],
)
def test_bad_options_are_refused_with_their_place(cli, kept, message):
    cli(*EXTRACT, "ada.txt")
    rewrite_records(lambda record: record.update(read_with=kept))
    ran = cli(*REVIEW)
    assert (ran.code, "out.jsonl, line 1" in ran.err, message in ran.err) == (2, True, True)


def test_unknown_options_are_ignored(cli):
    cli(*EXTRACT, "ada.txt")
    rewrite_records(lambda record: record.update(read_with={"are_keywords": 1, "sheet": None}))
    assert texts(reviewed(cli)) == [("same", "Ada is 36.\n")]


@pytest.mark.parametrize("settings", [None, {"ocr": 1}])
def test_a_damaged_resume_state_is_done_without(cli, settings):
    cli(*EXTRACT, "ada.txt")
    header = {"format_version": 1, "settings": settings, "inputs": {}}
    Path(".out.jsonl.resume").write_text(json.dumps(header) + "\n")
    page = reviewed(cli)
    assert texts(page) == [("same", "Ada is 36.\n")]
    assert "Warning: The resume state" in page["err"]
