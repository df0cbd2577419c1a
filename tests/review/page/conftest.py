import itertools

import pytest

from structgen.review.page.writing import review_page
from structgen.schemas.schema import Schema
from tests.support.reviewing import PERSON, Reviewer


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
