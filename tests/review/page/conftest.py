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
        return Reviewer.at(profile, path)

    return open_page
