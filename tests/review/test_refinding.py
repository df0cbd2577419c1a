"""Results whose files give another text than they did, with or without having changed."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from structgen.documents.formats.table import Format
from structgen.errors import InputError
from structgen.extraction.result import Result
from tests.support.documents import pdf, shown
from tests.support.reviewing import EXTRACT, reviewed, rewrite_records
from tests.support.scans import saved, saying

SAYS = [json.dumps({"name": "Ada Lovelace", "age": 36})]
BOTH = {"/name": "Ada Lovelace", "/age": "36"}


@pytest.fixture
def extract(cli, monkeypatch):
    """Extracts as if the reader had given `text`. An `early` record has no doubts."""
    read, to_record = Format.read, Result.to_record

    def without_doubts(result):
        record = to_record(result)
        for evidence in record["fields"].values():
            del evidence["doubt"]
        return record

    def call(path, text, *, early=True, keeps_state=False):
        def misread(*arguments):
            for document in read(*arguments):
                if document.source != "ada.txt" and text is None:
                    raise InputError("It cannot be read.")
                yield replace(document, text=text or document.text)

        with monkeypatch.context() as then:
            then.setattr(Format, "read", misread)
            then.setattr(Result, "to_record", without_doubts if early else to_record)
            assert cli(*EXTRACT, path, *["ada.txt"] * (text is None), says=SAYS).code < 2
        if not keeps_state:
            os.remove(".out.jsonl.resume")

    return call


def write(text, name="a.html"):
    Path(name).write_text(f"<html><p>{text}</p></html>")
    return name


def outcome(page):
    record = page["records"][0]
    spans = ((pointer, each["span"]) for pointer, each in record["fields"])
    marked = {pointer: record["text"][slice(*span)] for pointer, span in spans if span}
    return record["sourceState"], marked


@pytest.mark.parametrize(
    ("now", "keeps_state", "expected"),
    [
        ("So: Ada Lovelace is 36.", True, ("reread", BOTH)),
        ("So: Ada Lovelace is 36.", False, ("reread", BOTH)),
        ("So: Ada Lovelace is 63.", True, ("reread", {"/name": "Ada Lovelace"})),
        ("So: Ada Lovelace is 63.", False, ("changed", {"/name": "Ada Lovelace"})),
        ("So: Bo is 63.", True, ("reread", {})),
        ("So: Bo is 36.", False, ("changed", {})),
    ],
)
def test_values_are_found_again(cli, extract, now, keeps_state, expected):
    extract(write(now), "Ada Lovelace is 36.", keeps_state=keeps_state)
    page = reviewed(cli)
    assert outcome(page) == expected
    assert ("The file is unchanged" in page["err"]) == keeps_state
    assert page["records"][0]["note"] in page["err"]


def test_a_value_that_is_not_found_again_is_said_to_be_so(cli, extract):
    extract(write("So: Ada Lovelace is 63."), "Ada Lovelace is 36.", keeps_state=True)
    page = reviewed(cli)
    assert [p for p, each in page["records"][0]["fields"] if each.get("isLost")] == ["/age"]
    assert "1 value. The first is /age in a.html." in page["err"]


def test_evidence_stays_where_it_was_in_a_text_that_has_grown(cli, extract):
    extract(write("Ada Lovelace is 36. Age: 36"), "Ada Lovelace is 36.")
    assert dict(reviewed(cli)["records"][0]["fields"])["/age"]["span"] == [16, 18]


def test_the_page_of_a_value_is_found_again_too(cli, extract):
    Path("a.pdf").write_bytes(pdf(shown(72, 700, "Ada Lovelace " * 3), shown(72, 700, "is 36")))
    extract("a.pdf", "Ada Lovelace is 36")
    assert [each["page"] for _, each in reviewed(cli)["records"][0]["fields"]] == [1, 2]


@pytest.mark.parametrize(("early", "keeps_state"), [(True, True), (False, False)])
def test_an_edit_is_no_new_reading(cli, extract, early, keeps_state):
    extract(
        write("Ada Lovelace is 36."), "Ada Lovelace is 36.", early=early, keeps_state=keeps_state
    )
    write("It is false that Ada Lovelace is 36.")
    assert outcome(reviewed(cli)) == ("changed", {})


def test_the_state_of_another_job_proves_nothing(cli, extract):
    extract(write("Ada Lovelace is 36."), "Ada Lovelace is 36.")
    results = Path("out.jsonl").read_bytes()
    extract(write("Dear diary."), "Dear diary.", keeps_state=True)
    Path("out.jsonl").write_bytes(results)
    assert reviewed(cli)["records"][0]["text"] is None


def test_the_state_vouches_for_an_array_of_records_too(cli, monkeypatch):
    write("Ada is 36.", "a.html"), write("Ada is 36!", "b.html")
    cli(*EXTRACT, "a.html", "b.html", "--format", "json")
    read = Format.read
    monkeypatch.setattr(Format, "read", lambda *a: (replace(d, text="Hm.") for d in read(*a)))
    assert [record["sourceState"] for record in reviewed(cli)["records"]] == ["reread"] * 2


def test_a_scan_may_be_recognised_differently(cli, extract):
    Path("a.png").write_bytes(saved(saying("Today Ada Lovelace is 36")))
    extract("a.png", "Todny, Ada Lovelace is 36", early=False)
    page = reviewed(cli)
    assert outcome(page) == ("reread", BOTH)
    assert len(page["pictures"]) == 1


@pytest.mark.parametrize(
    ("name", "keeps_state", "is_shown"),
    [("a.html", False, True), (".a.html", False, False), (".a.html", True, True)],
)
def test_a_file_that_failed_to_be_read_is_shown_once_it_can_be(
    cli, extract, name, keeps_state, is_shown
):
    extract(write("Ada is 36.", name), None, keeps_state=keeps_state)
    page = reviewed(cli)
    assert page["records"][0]["text"] == ("Ada is 36." if is_shown else None)
    assert ("but there is now" in page["err"]) == is_shown


def test_a_row_does_not_stand_in_for_one_that_failed(cli):
    Path("t.jsonl").write_text('{"text": ""}\n{"text": "Ada is 36."}\n')
    cli(*EXTRACT, "t.jsonl")
    Path("t.jsonl").write_text('{"text": "Ada is 36."}\n')
    assert [record["text"] for record in reviewed(cli)["records"]] == [None, "Ada is 36."]


def test_a_wrong_column_does_not_stand_in_for_an_empty_one(cli):
    Path("t.csv").write_text("id,text,body\na,Title,Ada is 36.\nb,Title,\n")
    cli(*EXTRACT, "t.csv", "--text-field", "body")
    rewrite_records(lambda record: record.pop("read_with"))
    os.remove(".out.jsonl.resume")
    assert [record["text"] for record in reviewed(cli)["records"]] == ["Ada is 36.", None]


def test_a_quote_is_found_across_a_new_line_break(cli, extract):
    schema = json.loads(Path("person.json").read_text())
    schema["properties"]["name"]["x-quote"] = True
    Path("person.json").write_text(json.dumps(schema))
    extract(write("So: Ada<br>Lovelace is 36."), "Ada Lovelace is 36.")
    rewrite_records(lambda record: record.pop("text_digest"))
    assert outcome(reviewed(cli)) == ("reread", BOTH | {"/name": "Ada\nLovelace"})
