"""Corrections made on a page of an earlier release, whose readers gave other texts.

That release wrote the results and the browser's storage in made_by_159c7a1.json.
"""

import json
import os
from pathlib import Path
from unittest.mock import ANY

import pytest

import structgen
from tests.support.reviewing import CONFIRM, EXTRACT, Reviewer, reviewed, rewrite_records

pytestmark = pytest.mark.heavy

MADE = json.loads(Path(__file__).with_name("made_by_159c7a1.json").read_text())
LABELS = {"a.xml": {"name": "Ada", "age": 1036}, "b.eml": {"name": "Grace Hopper", "age": 85}}


@pytest.fixture
def review(cli, profile):
    for name, content in MADE["files"].items():
        Path(name).write_bytes(content.encode())
    reviewed(cli)
    first = Reviewer.at(profile, "page.html").page
    first.evaluate("(stored) => { Object.assign(localStorage, stored) }", MADE["storage"])

    def open_page():
        reviewed(cli)
        return Reviewer.at(profile, "page.html")

    return open_page


def labelled(*names):
    return [
        {"id": d.id, "text": d.text, "expected": LABELS[d.id], "source": d.id, "text_digest": ANY}
        for d in structgen.read(names)
    ]


def marks(reviewer, name):
    reviewer.open(name)
    return reviewer.texts("mark")


def test_they_are_whole_and_are_exported_with_the_text_as_it_is_read_now(review):
    reviewer = review()
    assert reviewer.exported() == labelled("a.xml", "b.eml")
    assert marks(reviewer, "a.xml") == ["Ada", "1,036"]
    assert marks(reviewer, "b.eml") == ["Grace Hopper", "85"]
    assert "is now read differently" in reviewer.page.text_content("#notices")
    assert reviewer.page.evaluate("({...localStorage})") == MADE["storage"]

    reviewer.type("/age", "86")
    reviewer.page.reload()
    assert marks(reviewer, "b.eml") == ["Grace Hopper"]


def test_they_need_no_resume_state(review):
    os.remove(".out.jsonl.resume")
    reviewer = review()
    assert reviewer.exported()[1:] == labelled("b.eml")
    reviewer.open("b.eml")
    assert "or has been edited" in reviewer.page.text_content("#notices")


def test_they_are_held_back_if_the_file_has_changed(review):
    original = Path("b.eml").read_bytes()
    Path("b.eml").write_bytes(original.replace(b"is 85", b"is not 85"))
    reviewer = review()
    assert reviewer.exported() == labelled("a.xml")
    reviewer.open("b.eml")
    assert reviewer.shown("/name") == "Grace Hopper"

    # What is confirmed for the edited file says nothing of the original.
    reviewer.press(CONFIRM)
    Path("b.eml").write_bytes(original)
    assert review().exported() == labelled("a.xml")


def test_those_of_records_without_a_digest_are_recovered_once(review):
    rewrite_records(lambda record: record.pop("text_digest"))
    reviewer = review()
    assert reviewer.exported()[-1:] == labelled("b.eml")
    reviewer.open("b.eml")
    reviewer.page.click("#reset")
    reviewer.page.reload()
    assert (reviewer.open_id, reviewer.shown("/name")) == ("b.eml", "Bo")


def test_they_follow_a_text_whose_id_has_changed(cli, profile):
    released = Path(__file__).parents[2] / "released/159c7a1/files"
    stored = json.loads((released / "browser_storage.json").read_text())
    row = json.loads((released / "labelled.jsonl").read_bytes())
    Path("rows.jsonl").write_text(
        "".join(json.dumps({"text": t}) + "\n" for t in ("New", row["text"]))
    )
    cli(*EXTRACT, "rows.jsonl")
    reviewed(cli)
    reviewer = Reviewer.at(profile, "page.html")
    reviewer.page.evaluate("(stored) => { Object.assign(localStorage, stored) }", stored)
    reviewer.page.reload()
    assert [(it["text"], it["expected"]) for it in reviewer.exported()] == [
        (row["text"], row["expected"])
    ]
    assert reviewer.page.evaluate("({...localStorage})") == stored

    # Such an item does not name its schema, and may be that of another.
    for value, is_offered in (
        ({"name": "Zoë", "age": 41, "pet": "eel"}, True),
        ({"a": "b"}, False),
    ):
        Path("person.json").write_text(json.dumps({"properties": {key: {} for key in value}}))
        rewrite_records(lambda record, value=value: record.update(value=value, fields={}))
        reviewed(cli)
        other = Reviewer.at(profile, "page.html")
        assert (other.progress, other.page.is_visible("#message")) == (0, is_offered)
