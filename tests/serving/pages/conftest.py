import itertools

import pytest

from structgen.schemas.schema import Schema
from structgen.serving.pages.review import review_page
from tests.support.browser import browsing, close_chromium
from tests.support.reviewing import PERSON, Reviewer


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """One browser serves all the tests of this folder."""
    try:
        return (yield)
    finally:
        if nextitem is None or nextitem.path.parent != item.path.parent:
            close_chromium()


@pytest.fixture
def profile():
    with browsing() as opened:
        yield opened


@pytest.fixture
def review(profile, tmp_path):
    """Writes a page and opens it in a new tab."""
    numbers = itertools.count()

    def open_page(entries, schema=PERSON, title="results.jsonl"):
        path = tmp_path / f"page-{next(numbers)}.html"
        path.write_text(review_page(entries, Schema.of(schema), title), encoding="utf-8")
        page = profile.new_page()
        page.goto(path.as_uri())
        return Reviewer(page)

    return open_page
