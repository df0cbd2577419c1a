import json

import lxml.html
import pytest

from structgen import Document, Evidence, Extractor, Result
from structgen.testing import scripted

MARKUP = "<img src=x onerror=\"alert('$1')\"></div><script>&amp;"


def shown(text, spans, **more):
    value = {name: text[slice(*span)] for name, span in spans.items()}
    fields = {f"/{name}": Evidence(span=span, confidence=0.5) for name, span in spans.items()}
    given = {"document": Document(text), "status": "ok", "data": value, "fields": fields} | more
    return lxml.html.fromstring(Result(**given)._repr_html_().encode().decode())


def marked(page):
    """The text under each field's marks."""
    found = {}
    for mark in page.iter("mark"):
        for name in mark.get("title").split(", "):
            found[name] = found.get(name, "") + mark.text_content()
    return found


def rows(page):
    return [[cell.text_content() for cell in row] for row in page.iter("tr")][1:]


def test_an_extraction_shows_its_evidence_after_emoji_and_in_hebrew():
    text = "👩‍👩‍👧 שלום, דנה כהן is 36."
    with scripted([json.dumps({"name": "דנה כהן", "age": 36})]) as engine:
        result = Extractor(dict[str, str | int], model=engine).run(text)
    page = lxml.html.fromstring(result._repr_html_())
    assert marked(page) == {"/name": "דנה כהן", "/age": "36"}
    assert text in page.text_content()
    assert rows(page)[1] == ["/age", "36", f"{result.fields['/age'].confidence:.2f}"]


def test_spans_may_nest_cross_coincide_or_be_empty():
    text = "Ada King Lovelace wrote"
    spans = {"a": (0, 8), "b": (4, 17), "c": (4, 8), "d": (4, 8), "e": (20, 20)}
    page = shown(text, spans)
    assert marked(page) == {"/a": "Ada King", "/b": "King Lovelace", "/c": "King", "/d": "King"}
    assert text in page.text_content()


def test_markup_stays_text():
    document = Document(MARKUP, id=MARKUP + "1", source=MARKUP + "2")
    page = shown(MARKUP, {MARKUP.replace("/", ""): (0, 30)}, document=document, error=MARKUP)
    assert {element.tag for element in page.iter()}.isdisjoint({"img", "script", "style"})
    assert page.text_content().count(MARKUP) == 4
    assert marked(page) == {"/" + MARKUP.replace("/", ""): MARKUP[:30]}


def test_characters_that_html_cannot_hold_do_not_shift_a_mark():
    assert marked(shown("\ud83d\0 Ada", {"name": (3, 6)})) == {"/name": "Ada"}


def test_a_long_document_is_shown_in_excerpts_that_say_so():
    page = shown("word " * 5000 + "Ada" + " word" * 5000, {"name": (25_000, 25_003)})
    assert marked(page) == {"/name": "Ada"}
    assert page.text_content().count("characters left out") == 2
    assert len(page.text_content()) < 1000


@pytest.mark.parametrize("text", ["", "Ada is 36."])
def test_a_failed_result_shows_why(text):
    with scripted(["1"]) as engine:
        result = Extractor(int, model=engine).run(Document(text, id=7, error="It is torn."))
    content = lxml.html.fromstring(result._repr_html_()).text_content()
    assert content == f"7 failedIt is torn.{text}"


def test_a_field_tells_of_a_cut_a_page_and_an_unknown_confidence():
    fields = {"": Evidence(span=(0, 3), page=2, confidence=None, cut=True)}
    page = shown("Ada", {}, data="Ada", fields=fields, status="truncated")
    assert rows(page) == [["(value)", '"Ada"', "- cut page 2"]]


def test_what_was_not_read_is_shown_and_recorded():
    document = Document("Ada", not_read=("Page 2 is a scan.",))
    assert "Page 2 is a scan." in shown("Ada", {}, document=document).text_content()
    assert Result(document=document, status="ok").to_record()["not_read"] == ["Page 2 is a scan."]
