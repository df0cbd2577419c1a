"""Corrections follow their text, and what was discarded can be got back."""

import json
from pathlib import Path

import pytest

from tests.support.reviewing import (
    CONFIRM,
    EXTRACT,
    NEXT,
    PERSON,
    UNDO,
    Reviewer,
    entry,
    failed,
    reviewed,
)

pytestmark = pytest.mark.heavy

BO = {"name": "Bo", "age": 36}


@pytest.fixture(params=["--overwrite", "--update"])
def extracted(request, cli, profile):
    """Extracts from the rows of a table without ids, and opens the page."""

    def open_page(*texts):
        Path("rows.csv").write_text("\n".join(["text", *texts]))
        flag = request.param if Path("out.jsonl").exists() else "--overwrite"
        assert cli(*EXTRACT[:-1], "rows.csv", flag).code == 0
        reviewed(cli)
        return Reviewer.at(profile, "page.html")

    return open_page


def find(reviewer, words):
    reviewer.page.fill("#search", words)
    reviewer.press("Enter")


def names(reviewer):
    return {row["text"]: row["expected"]["name"] for row in reviewer.exported()}


def test_corrections_follow_the_text_when_rows_are_added_and_removed(extracted):
    first = extracted("Bo is 36.", "Cy is 36.", "Di is 36.")
    for name in ("Bo", "Cy"):
        find(first, f"{name} is")
        first.type("/name", name)

    second = extracted("New is 36.", "Bo is 36.", "Newer is 36.", "Di is 36.", "Cy is 36.")
    assert names(second) == {"Bo is 36.": "Bo", "Cy is 36.": "Cy"}
    assert [row["source"] for row in second.exported()] == ["rows.csv:3", "rows.csv:6"]
    find(second, "Bo is")
    second.type("/name", "Bob")
    find(second, "Cy is")
    second.page.click("#reset")

    assert names(extracted("Bo is 36.", "Cy is 36.")) == {"Bo is 36.": "Bob"}


def test_a_changed_document_is_not_given_the_old_correction_but_is_offered_it(extracted):
    extracted("Bo is 36.").type("/name", "Bo")
    changed = extracted("Bo is 36 now.")
    assert (changed.progress, changed.shown("/name")) == (0, "Ada")
    assert "1 record had another text" in changed.page.inner_text("#message")
    changed.page.click("#bring-back")
    assert (changed.shown("/name"), changed.texts(".item .tag")) == ("Bo", ["text changed"])
    changed.press(CONFIRM)
    assert names(changed) == {"Bo is 36 now.": "Bo"}


def test_equal_texts_keep_their_own_corrections_and_another_schema_gets_none(review):
    twins = review([entry(1), entry(2)])
    twins.write("Bo\n")
    twins.press(NEXT)
    twins.write("Cy\n")
    moved = review([entry(2), entry(3), entry(4)])
    assert sorted(value["name"] for value in moved.values) == ["Bo", "Cy"]
    wider = PERSON | {"properties": PERSON["properties"] | {"pet": {"type": "string"}}}
    assert review([entry(5)], wider).progress == 0


def test_an_export_is_imported_into_a_browser_that_has_nothing(review):
    big = {"name": "Ada", "age": 2**70}
    first = review([failed("a", text="Spam."), entry("b"), entry("c", "Ada!", big, {})])
    first.page.click("#irrelevant")
    first.write("Bo\n")
    first.press(CONFIRM, CONFIRM)
    export, rows = first.download(), first.exported()
    first.page.evaluate("localStorage.clear()")

    again = review([entry(1, "New."), entry(2, "Spam."), entry(3), entry(4, "Ada!", big, {})])
    assert "Imported 3 of 3 rows." in again.upload(export)
    again.page.reload()
    assert again.exported() == [row | {"id": id} for id, row in enumerate(rows, 2)]
    again.press(UNDO)
    assert again.progress == 0


def test_an_import_says_what_it_could_not_use_and_what_it_replaced(review, tmp_path):
    reviewer = review([entry("a"), entry("b", "Edited.", text_digest="0123")])
    reviewer.write("Cy\n")
    rows = [
        {"id": "a", "text": "Ada is 36.", "expected": BO},
        {"id": "a", "text": "Another text.", "expected": BO},
        {"id": "b", "text": "Unedited.", "expected": BO, "text_digest": "0123"},
        {"text": "Ada is 36."},
    ]
    path = tmp_path / "labelled.jsonl"
    path.write_text("\ufeff" + "\r\n".join([*map(json.dumps, rows), "", "{torn"]), encoding="utf-8")
    said = reviewer.upload(path)
    assert "Imported 2 of 5 rows. 1 correction made here gave way" in said
    assert "No record for line 2. Not a labelled row: lines 4, 6." in said
    assert (reviewer.values, reviewer.texts(".item .tag")[1]) == ([BO], "text changed")
    reviewer.page.click("#bring-back")
    assert reviewer.shown("/name") == "Cy"


def test_what_was_reset_comes_back_after_a_reload_and_in_another_tab(review):
    reviewer = review([entry()])
    reviewer.type("/name", "Bo")
    reviewer.page.click("#reset")
    reviewer.page.reload()
    assert reviewer.page.is_enabled("#undo")
    reviewer.press(UNDO)
    assert reviewer.values == [BO]
    reviewer.page.click("#reset")
    reviewer.page.close()

    later = review([entry()])
    later.page.click("#bring-back")
    assert (later.values, later.page.is_visible("#bring-back")) == ([BO], False)


@pytest.mark.parametrize("leave", ["Escape", "Cancel", "reload"])
def test_json_that_was_not_applied_is_there_again(review, leave):
    reviewer = review([entry("a"), entry("b", "Ada, 36.")])
    page = reviewer.page
    page.click("#edit-json")
    reviewer.press("Control+a")
    reviewer.write('{"name": "Bo", ')
    ways = {"Escape": lambda: reviewer.press("Escape"), "reload": page.reload}
    ways.get(leave, lambda: page.click("#text-cancel"))()
    page.click("#edit-json")
    assert (page.input_value("#text-input"), reviewer.progress) == ('{"name": "Bo", ', 0)
    page.click("#text-swap")
    assert json.loads(page.input_value("#text-input"))["name"] == "Ada"
    page.click("#text-swap")
    reviewer.press("Control+End")
    reviewer.write('"age": 36}')
    reviewer.press("Control+Enter")
    assert (reviewer.open_id, reviewer.values) == ("a", [BO])
    page.click("#edit-json")
    assert not page.is_visible("#text-swap")
