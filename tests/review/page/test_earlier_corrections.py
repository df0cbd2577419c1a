"""Corrections made on a page of an earlier release, whose readers gave other texts.

That release wrote the results and the browser's storage in made_by_159c7a1.json.
"""

import json
import os
from pathlib import Path

import pytest

import structgen
from tests.support.reviewing import Reviewer, reviewed, rewrite_records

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
    return [{"id": d.id, "text": d.text, "expected": LABELS[d.id]} for d in structgen.read(names)]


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
    reviewer.press("c")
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
