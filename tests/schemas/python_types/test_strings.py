from typing import Annotated

import pytest
from pydantic import HttpUrl, UrlConstraints

from structgen.schemas.schema import Schema
from structgen.schemas.spelling import admits

SHORT_URL = Annotated[HttpUrl, UrlConstraints(max_length=16)]


@pytest.mark.parametrize(
    ("kind", "url", "is_valid"),
    [
        (SHORT_URL, "https://a.org/ab", True),
        (SHORT_URL, "https://a.org/éé", False),
        (HttpUrl, "https://a.org/" + "a" * 2000, True),
        (HttpUrl, "https://a.org/" + "日" * 500, True),
        (HttpUrl, "https://a.org/" + "日" * 700, False),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_urls_length_is_counted_in_bytes(kind, url, is_valid):
    schema = Schema(kind)
    assert admits(schema.shape, url) == is_valid
    if is_valid:
        schema.validate(f'"{url}"')
