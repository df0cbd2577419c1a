"""What can be told of a page without a browser."""

import json
from pathlib import Path

from lxml import html

from structgen.review.page.writing import review_page
from structgen.schemas.schema import Schema
from structgen.serving.playground import playground_page
from tests.support.reviewing import EXTRACT, PERSON, entry, reviewed


def parsed(*entries, title="results.jsonl"):
    return html.fromstring(review_page(entries, Schema(PERSON), title).encode())


def records_in(page):
    return json.loads(page.get_element_by_id("data").text)["records"]


def test_users_text_cannot_leave_the_data():
    text = "</script><!--<script>\x00\r\n\u2028\ud83d"
    page = parsed(entry(text, text), title=f"</title>{text}")
    assert len(page.findall(".//script")) == 2
    assert records_in(page)[0]["text"] == text


def test_the_key_of_stored_corrections_never_changes():
    keys = [record["key"] for record in records_in(parsed(entry(), entry(sure=0.1)))]
    assert keys == ["c9fcf701ff2f9d80ceca24b4-1", "c9fcf701ff2f9d80ceca24b4-2"]


def test_only_the_playground_may_call_a_server():
    review, playground = (
        page.xpath("//meta[@http-equiv]/@content")[0]
        for page in (parsed(), html.fromstring(playground_page()))
    )
    assert review.startswith("default-src 'none';")
    assert "connect-src" not in review
    assert "unsafe" not in review + playground
    assert playground.endswith("connect-src 'self'")


def test_amounts_are_read_under_the_locale_of_the_job(cli):
    Path("a.txt").write_text("Ada is 36, and has 1.250 books.")
    for flags, books in (((), None), (("--locale", "de_DE"), "1250")):
        cli(*EXTRACT, "a.txt", *flags)
        (record,) = reviewed(cli)["records"]
        assert [value for *_, value in record["stated"]] == ["36", books]
