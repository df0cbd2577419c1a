"""Corrections: making them, keeping them, and exporting them."""

import json

import pytest
from pydantic import BaseModel, field_validator

from structgen import engines
from structgen.cli.app import run
from structgen.documents.records import text_digest
from structgen.schemas import Invoice
from structgen.schemas.schema import Schema
from structgen.testing import scripted
from tests.support.reviewing import CONFIRM, NEXT, PERSON, Reviewer, entry, failed

pytestmark = pytest.mark.heavy


def test_correct_export_and_eval(profile, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "person.json").write_text(json.dumps(PERSON))
    texts = [("a", "😀 Bo is 7."), ("a", "Ada is 36."), (None, "Ada is 36 too."), ("d", "Unseen.")]
    rows = (json.dumps({"id": id, "text": text}) + "\n" for id, text in texts)
    (tmp_path / "rows.jsonl").write_text("".join(rows))

    def command(*arguments):
        with scripted(['{"name": "Ada", "age": 36}']) as engine:
            monkeypatch.setattr(engines, "load", lambda *given, **options: engine)
            assert run([*arguments, "--schema", "person.json"]) == 0
        return capsys.readouterr().out

    command("extract", "rows.jsonl", "-o", "results.jsonl")
    command("review", "results.jsonl", "-o", "page.html")
    reviewer = Reviewer(profile.new_page())
    reviewer.page.goto((tmp_path / "page.html").as_uri())
    reviewer.page.fill("#search", "Bo is")
    reviewer.select("/name", "Bo ")
    reviewer.type("/age", "7")
    reviewer.page.fill("#search", "is 36")
    reviewer.press("Escape", CONFIRM, CONFIRM)
    reviewer.page.reload()
    (tmp_path / "labelled.jsonl").write_bytes(reviewer.download().read_bytes())

    bo, *others = reviewer.exported()
    assert bo == {
        "id": "a",
        "text": "😀 Bo is 7.",
        "expected": {"name": "Bo", "age": 7},
        "source": "rows.jsonl:1",
        "text_digest": text_digest("😀 Bo is 7."),
    }
    assert [row["id"] for row in others] == ["a", None]
    report = json.loads(command("eval", "labelled.jsonl", "--json"))
    assert report["f1"] == pytest.approx(2 / 3, abs=0.001)
    assert command("extract", "rows.jsonl", "--examples", "labelled.jsonl").count("\n") == 4


def test_what_cannot_be_exported_says_why(review):
    reviewer = review([entry("bad"), entry("good"), entry("gone", None, source="missing")])
    reviewer.type("/age", "-1")
    assert reviewer.texts(".row .problem") == ["Expected an integer >= 0, not -1."]
    reviewer.press(CONFIRM, NEXT, CONFIRM, CONFIRM)

    assert [row["id"] for row in reviewer.exported()] == ["good"]
    assert "Left out 2 records (invalid: 1, no text: 1)" in reviewer.page.text_content("#message")
    reviewer.page.click("#show-held")
    assert reviewer.listed == ["bad", "gone"]


def test_a_record_without_a_text_does_not_ask_to_be_filled_in(review):
    reviewer = review([failed(text=None, source="missing")])
    reviewer.press(CONFIRM)
    assert "needs its text" in reviewer.page.text_content("#obstacle")


def test_a_failed_record_starts_from_its_last_attempt(review):
    refused = entry(status="failed", error="Too old.", attempt={"name": "Ada", "age": 36})
    refused.record["value"] = None
    refused.record["fields"]["/age"]["doubt"] = "check"
    reviewer = review([refused])
    assert (reviewer.active, reviewer.texts("mark")) == ("/age", ["Ada", "36"])
    reviewer.type("/age", "35")
    assert reviewer.exported()[0]["expected"] == {"name": "Ada", "age": 35}


def test_a_failed_record_is_filled_from_the_document(review):
    text = "😀 No. A-7 of March 3, 2026: blue\npaper, ٣ packs, total 1.234,50 €"
    reviewer = review([failed(text=text)], Invoice)
    reviewer.select("/number", " A-7")
    reviewer.select("/issue_date", "March 3, 2026")
    reviewer.select("/total", "total 1.234,50 €")
    reviewer.choose("/items")
    reviewer.page.click("#add")
    assert reviewer.texts(".row .problem") == ["Expected a string."]
    reviewer.select("/items/0/description", "blue\npaper")
    reviewer.select("/items/0/quantity", "٣ packs")

    assert reviewer.texts("mark")[:3] == ["A-7", "March 3, 2026", "blue\npaper"]
    invoice = Invoice.model_validate(reviewer.exported()[0]["expected"])
    assert (invoice.number, str(invoice.issue_date), invoice.total) == ("A-7", "2026-03-03", 1234.5)
    assert (invoice.items[0].description, invoice.items[0].quantity) == ("blue paper", 3)


def test_text_is_selected_with_the_mouse(review):
    reviewer = review([entry(text="😀 Ada met Bo, 36.")])
    page, mouse = reviewer.page, reviewer.page.mouse
    ada, age = (mark.bounding_box() for mark in page.locator("mark").all())
    reviewer.choose("/name")
    mouse.move(ada["x"] + 1, ada["y"] + 8)
    mouse.down()
    mouse.move(age["x"] + age["width"] - 1, age["y"] + 8, steps=3)
    mouse.up()
    page.click("#use-here")
    assert reviewer.shown("/name") == "Ada met Bo, 36"

    page.dblclick("mark mark")
    reviewer.press("Enter")
    assert reviewer.exported()[0]["expected"] == {"name": "36", "age": 36}


@pytest.mark.parametrize("leave", ["Tab", "reload", "#document", ".item >> nth=1", "#export"])
def test_a_value_is_kept_however_its_editor_is_left(review, leave):
    reviewer = review([entry("a"), entry("b")])
    page = reviewer.page
    reviewer.press("Enter", "B", "o")
    ways = {"Tab": lambda: reviewer.press("Tab"), "reload": page.reload}
    ways.get(leave, lambda: page.click(leave))()
    assert reviewer.texts(".item .preview") == ["Bo · 36", "Ada · 36"]


def test_a_click_that_ends_an_edit_finds_its_field_and_typing_replaces_that(review):
    reviewer = review([entry()])
    for pointer, typed in (("/name", "Jack Cox"), ("/age", "42")):
        reviewer.row(pointer).locator(".content").click()
        assert reviewer.active == pointer
        reviewer.page.keyboard.type(typed)
    assert reviewer.exported()[0]["expected"] == {"name": "Jack Cox", "age": 42}


def test_a_quote_is_widened_to_whole_words(review):
    schema = {"properties": {"name": {"type": "string", "x-quote": True}}}
    reviewer = review([entry(text="Ada met Grace Hopper.", value={"name": "Ada"})], schema)
    reviewer.type("/name", "Grace Hop")
    assert "whole words" in reviewer.page.text_content(".row .problem")
    reviewer.select("/name", "race Hop")
    assert reviewer.exported()[0]["expected"] == {"name": "Grace Hopper"}


def test_a_typed_quote_is_marked_near_the_one_that_it_replaces(review):
    schema = {"properties": {"name": {"type": "string", "x-quote": True}}}
    reviewer = review(
        [entry(text="😀 Bo, Bob and, far on, Ada with Bo.", value={"name": "Ada"})], schema
    )
    reviewer.write("Bo\n")
    assert reviewer.texts("mark.active") == ["Bo"]
    assert reviewer.page.locator("mark").evaluate("it => it.nextSibling.data") == "."


def test_an_item_is_inserted_in_the_middle_and_the_others_keep_their_evidence(review):
    people = [{"name": "Ada", "age": 36}, {"name": "Cy", "age": 9}]
    quotes = {"/0/name": "Ada", "/1/name": "Cy"}
    listed = entry(text="Ada, 36; Bo, 7; Cy, 9.", value=people, quotes=quotes)
    reviewer = review([listed], {"type": "array", "items": PERSON})
    reviewer.choose("/1/age")
    reviewer.page.click("#insert")
    reviewer.press("B", "o", "ArrowDown", "7", "Enter")
    assert reviewer.values == [[people[0], {"name": "Bo", "age": 7}, people[1]]]
    assert (reviewer.texts("mark"), reviewer.texts(".change")) == (["Ada", "Bo", "Cy"], ["added "])
    reviewer.choose("/0")
    reviewer.press("Delete", "Insert", "Shift+Enter")
    assert [reviewer.shown(f"/{n}/name") for n in range(4)] == ["null", "Bo", "Cy", "null"]


def test_choices_nulls_items_and_keys(review):
    properties = {
        "kind": {"enum": ["cat", "dog"]},
        "tame": {"type": "boolean"},
        "name": {"type": ["string", "null"]},
        "note": {"type": "string"},
        "age": {"type": "integer"},
        "toys": {"type": "array", "items": {"type": "string"}},
        "extra": {"type": "object", "additionalProperties": {"type": "number"}},
    }
    value = {"kind": "cat", "tame": False, "name": "x", "note": "y", "toys": ["ball", "rope"]}
    quotes = {"/toys/0": "ball", "/toys/1": "rope"}
    pet = entry(text="A ball, a rope, a bone.", value=value | {"extra": {}}, quotes=quotes)
    reviewer = review([pet], {"type": "object", "properties": properties})
    page = reviewer.page

    for pointer, choice in (("/kind", "dog"), ("/tame", "true")):
        reviewer.row(pointer).locator(".content").dblclick()
        page.select_option(".editor", label=choice)
    for pointer, button in (("/name", "#set-null"), ("/note", "#remove"), ("/toys/0", "#remove")):
        reviewer.choose(pointer)
        page.click(button)
    assert reviewer.texts("mark.active") == ["rope"]
    reviewer.select("/toys", "bone")
    reviewer.type("/age", "12345678901234567890123")
    reviewer.choose("/extra")
    page.click("#add")
    page.fill("#text-input", "__proto__")
    reviewer.press("Enter")
    reviewer.enter("0,5")

    assert reviewer.exported()[0]["expected"] == {
        "kind": "dog",
        "tame": True,
        "name": None,
        "age": 12345678901234567890123,
        "toys": ["rope", "bone"],
        "extra": {"__proto__": 0.5},
    }


def test_json_undo_restore_and_reset(review):
    reviewer = review([entry()])
    page = reviewer.page
    page.click("#edit-json")
    page.fill("#text-input", '{"name": "Bo",}')
    page.click("#text-apply")
    assert "not JSON" in page.text_content("#text-problem")
    page.fill("#text-input", '{"name": "Bo", "agee": 1}')
    page.click("#text-apply")
    problems = ["This key is required.", "The schema does not allow this key."]
    assert reviewer.texts(".row .problem") == problems

    page.click("#reset")
    assert (reviewer.shown("/name"), reviewer.texts("#record-tags .tag")) == ("Ada", ["ok"])
    page.click("#undo")
    assert (reviewer.shown("/name"), reviewer.texts("mark")) == ("Bo", [])
    reviewer.choose("/name")
    page.click("#restore")
    assert reviewer.texts("mark") == ["Ada"]


def test_corrections_follow_their_record_and_no_other(review):
    known = {"text_digest": text_digest("Ada is 36.")}
    review([entry(**known), entry(**known)]).type("/name", "Bo")

    again = review([entry("new"), entry(sure=0.1), entry()], title="renamed.jsonl")
    assert [row["expected"]["name"] for row in again.exported()] == ["Bo"]
    for digest in ({}, {"text_digest": "other"}):
        assert review([entry(text="Ada is 36!", **digest)]).shown("/name") == "Ada"

    changed = review([entry(text="Cy is 36.", source="changed", **known)])
    assert "text" not in changed.exported()[0]
    assert "For tables only" in changed.page.text_content("#message")
    changed.page.click("#confirm")
    assert changed.exported()[0]["text"] == "Cy is 36."


@pytest.mark.parametrize("digest", [{}, {"text_digest": "0123"}], ids=["no digest", "digest"])
def test_labels_outlive_a_new_extraction(review, digest):
    first = review([failed("a", **digest), entry("b", **digest), entry("c", **digest)])
    first.type("/name", "Bo")
    first.type("/age", "7")
    first.press(NEXT, CONFIRM)
    labels = first.values

    worse = entry("b", value={"name": "is", "age": 36}, sure=0, **digest)
    worse.record["source"] = "moved.jsonl:9"
    again = review([entry("a", value={"name": "Bo", "age": 7}, **digest), worse])
    assert (len(labels), again.values) == (2, labels)
    assert again.texts(".item .tag") == ["corrected", "confirmed"]
    assert "reviewed earlier" in again.page.text_content("#notices")
    again.page.click("#reset")
    assert (again.shown("/name"), again.texts("#notices p")) == ("is", [])


def test_a_correction_waits_for_its_missing_text(review):
    review([entry(text=None, source="missing")]).type("/name", "Bo")
    found = review([entry()])
    assert found.exported()[0]["expected"]["name"] == "Bo"
    found.page.click("#reset")
    found.page.reload()
    assert found.shown("/name") == "Ada"


def test_two_tabs_keep_each_others_work(review):
    one, other = (review([entry("a"), entry("b")]) for _ in range(2))
    one.type("/name", "Bo")
    other.page.wait_for_selector(".row.changed")
    other.type("/age", "1")
    other.press(NEXT)
    other.type("/age", "2")
    one.page.wait_for_selector("text=2 of 2 reviewed")
    expected = [row["expected"] for row in one.exported()]
    assert expected == [{"name": "Bo", "age": 1}, {"name": "Ada", "age": 2}]


@pytest.mark.parametrize(("last", "name"), [("Enter", "Bo"), ("Escape", "Cy")])
def test_an_edit_outlasts_a_visit_to_another_tab(review, last, name):
    one, other = (review([entry()]) for _ in range(2))
    one.page.evaluate("void (window.told = new Promise((go) => addEventListener('storage', go)))")
    one.press("Enter", "B")
    one.page.dispatch_event(".editor", "blur")  # under Playwright every tab has the focus
    other.type("/name", "Cy")
    one.page.evaluate("window.told.then(() => true)")
    one.press("o", last)
    assert (one.shown("/name"), one.exported()[0]["expected"]["name"]) == (name, name)


FILL = """for (let size = 1 << 22, key = 0; size; ) {
  try { localStorage.setItem(key++, "x".repeat(size)); } catch { size >>= 1; }
}"""
REFUSE = """Object.defineProperty(window, "localStorage", {
  get() { throw new DOMException("Denied", "SecurityError"); },
})"""


@pytest.mark.parametrize(
    ("script", "cause"), [(FILL, "is full"), (REFUSE, "no storage")], ids=["full", "refused"]
)
def test_without_storage_the_page_warns_and_still_exports(review, profile, script, cause):
    profile.add_init_script(script)
    reviewer = review([entry()])
    reviewer.type("/name", "Bo")
    assert cause in reviewer.page.inner_text("#storage-warning")
    assert reviewer.exported()[0]["expected"]["name"] == "Bo"


def test_the_page_says_that_it_cannot_run_validators(review):
    class Checked(BaseModel):
        name: str

        @field_validator("name")
        @classmethod
        def strip(cls, name):
            return name.strip()

    assert review([entry(value={"name": "Ada"})], Checked).page.is_visible("#validators")
    assert not review([entry()]).page.is_visible("#validators")


def test_gaps_can_be_filled_kept_and_made(review):
    gap = entry("gap", value={"name": "Ada", "age": None}, quotes={"/name": "Ada"}, sure=0.1)
    nothing, made_up = entry("nothing", quotes={"": "?"}, sure=0.2), entry("made-up", "Ada naps.")
    nothing.record["value"] = None
    made_up.record["fields"]["/age"]["doubt"] = "not_stated"
    reviewer = review([gap, nothing, made_up], Schema(PERSON).with_gaps)

    assert (reviewer.open_id, reviewer.active) == ("made-up", "/age")
    assert "the text gives none" in reviewer.row("/age").locator(".tag").get_attribute("title")
    reviewer.page.click("#set-null")
    reviewer.page.click(".item >> text=gap")
    assert reviewer.texts(".problem:visible") == []
    reviewer.select("/age", "36")
    reviewer.page.click(".item >> text=nothing")
    assert reviewer.shown("") == "null"
    reviewer.page.click("#add")
    reviewer.type("/name", "Ada")

    assert [row["expected"] for row in reviewer.exported()] == [
        {"name": "Ada", "age": 36},
        {"name": "Ada", "age": None},
        {"name": "Ada", "age": None},
    ]
