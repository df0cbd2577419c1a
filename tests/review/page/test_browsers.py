"""Corrections on a page that was opened as a file outlast the browser, whichever it is."""

import pytest

from structgen.review.page.writing import review_page
from structgen.schemas.schema import Schema
from tests.support.browser import lasting_chromium
from tests.support.firefox import firefox
from tests.support.reviewing import CONFIRM, PERSON, entry

pytestmark = pytest.mark.heavy

LISTED = "[...document.querySelectorAll('.item .preview, .item .tag')].map((it) => it.textContent)"


# Chromium has one storage for all files, and Firefox has one for each path.
@pytest.mark.parametrize(
    ("browser", "follows_a_move"), [(lasting_chromium, True), (firefox, False)]
)
def test_corrections_last_under_file(tmp_path, browser, follows_a_move):
    path, profile = tmp_path / "review.html", tmp_path / "profile"

    def write(*texts):
        entries = [entry(row, text) for row, text in enumerate(texts)]
        path.write_text(review_page(entries, Schema(PERSON), "out.jsonl"), encoding="utf-8")

    def listed(page, path):
        page.goto("about:blank")
        page.goto(path.as_uri())
        return page.evaluate(LISTED)

    write("Ada is 36.", "Ada, 36.")
    with browser(profile) as page:
        assert listed(page, path) == ["Ada · 36"] * 2
        page.click(".row .content")
        for key in ("c", "y", "ArrowDown", "7", CONFIRM, CONFIRM):
            page.keyboard.press(key)
    reviewed = ["corrected", "cy · 7", "confirmed", "Ada · 36"]

    with browser(profile) as page:
        assert listed(page, path) == reviewed
        write("Ada, new, is 36.", "Ada is 36.", "Ada, 36.")
        assert listed(page, path) == ["Ada · 36", *reviewed]
        moved = listed(page, path.rename(tmp_path / "moved.html"))
        assert moved == ["Ada · 36", *(reviewed if follows_a_move else ["Ada · 36"] * 2)]
        assert listed(page, (tmp_path / "moved.html").rename(path)) == ["Ada · 36", *reviewed]
