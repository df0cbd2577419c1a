"""What counts as reviewed, and how the list and the filters show it."""

import pytest

from tests.support.reviewing import CONFIRM, PERSON, entry, failed

pytestmark = pytest.mark.heavy

PEOPLE = {"type": "array", "items": PERSON}
NAMES = {"properties": {"name": {"type": ["string", "null"]}, "note": {"type": "string"}}}


def refused():
    made = entry(status="failed", error="Too old.", attempt=[{"name": "Ada", "age": 36}])
    made.record["value"] = None
    return made


@pytest.mark.parametrize(
    "unfinished",
    [failed(), refused(), entry(value=[], quotes={}, status="truncated")],
    ids=["no value", "refused", "truncated"],
)
def test_what_the_model_did_not_finish_is_confirmed_only_after_a_question(review, unfinished):
    reviewer = review([unfinished], PEOPLE)
    reviewer.page.click("#confirm")
    assert (reviewer.progress, reviewer.page.is_visible("#question-dialog")) == (0, True)
    reviewer.press("Enter", CONFIRM, CONFIRM)
    assert reviewer.progress == 0
    reviewer.press("Escape", CONFIRM)
    reviewer.page.click("#question-yes")
    assert reviewer.values == [unfinished.record.get("attempt", [])]


def test_a_failed_record_that_is_emptied_again_is_no_label(review):
    reviewer = review([failed()], PEOPLE)
    reviewer.page.click("#add")
    reviewer.choose("/0")
    reviewer.page.click("#remove")
    assert (reviewer.progress, reviewer.texts(".item .tag")) == (0, ["failed"])


def test_an_edit_that_is_taken_back_confirms_nothing(review):
    reviewer = review([entry()])
    reviewer.write("c\n")
    reviewer.page.click("#restore")
    assert (reviewer.shown("/name"), reviewer.progress) == ("Ada", 0)


def test_a_repaired_record_is_failed_no_more(review):
    reviewer = review([failed("a"), failed("b")])
    reviewer.type("/name", "Ada")
    assert "failed" in reviewer.texts("#record-tags .tag")
    reviewer.type("/age", "36")
    assert reviewer.texts("#record-tags .tag") == ["corrected"]
    assert reviewer.texts("#notices .bad") == []
    reviewer.page.select_option("#status-filter", "failed")
    assert reviewer.listed == ["b"]


def test_filters_see_corrections(review):
    entries = [entry(id, value={"name": None}) for id in "ab"]
    entries.append(entry("c", value={"name": "Ada"}))
    for each in entries:
        each.record["fields"]["/name"]["doubt"] = "unsure"
    reviewer = review(entries, NAMES)
    reviewer.type("/name", "Bo")
    reviewer.type("/note", "new")
    reviewer.open("Ada")
    reviewer.page.click("#set-null")
    listed = {"name is empty": "bc", "name": "a", "note": "a", "note is empty": "bc"}
    for label, ids in listed.items():
        reviewer.page.select_option("#field-filter", label=label)
        assert sorted(reviewer.listed) == list(ids), label
    reviewer.page.select_option("#field-filter", "")
    reviewer.page.select_option("#status-filter", "with a doubt")
    assert reviewer.listed == ["b"]


def test_a_document_is_marked_as_not_relevant_and_keeps_its_value_for_a_change_of_mind(review):
    reviewer = review([failed("a", text_digest="0123"), entry("b")])
    reviewer.type("/name", "Bo")
    reviewer.page.click("#irrelevant")
    reviewer.page.reload()
    row = {"id": "a", "text": "Ada is 36.", "expected": None, "source": "rows.jsonl:1"}
    assert reviewer.exported() == [row | {"text_digest": "0123", "relevant": False}]
    reviewer.page.select_option("#status-filter", "not relevant")
    reviewer.write("x\n")
    assert (reviewer.listed, reviewer.texts(".row")) == (["a"], [])
    reviewer.page.click("#irrelevant")
    assert reviewer.shown("/name") == "Bo"


def test_taking_that_mark_off_confirms_nothing(review):
    reviewer = review([entry()])
    for reviewed in (1, 0):
        reviewer.page.click("#irrelevant")
        assert reviewer.progress == reviewed
