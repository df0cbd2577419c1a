"""The value is never shown as more than it is."""

import json
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from structgen.serving.http.server import _Connection
from structgen.testing import scripted
from structgen.testing.pretend import pretend, small_tokenizer
from tests.support.browser import expect
from tests.support.playground import SAYS, extract, fill
from tests.support.serving import PERSON, serving

pytestmark = pytest.mark.heavy

SCHEMA = json.dumps(PERSON)
OPENING = b'{"name": "Superman", "age": 1'


@pytest.fixture
def halting(page, monkeypatch):
    """The page, on a server whose model halts before the end of a value until it is `released`.

    It does so only for a text with the word Superman in it.
    """
    vocabulary, released, connections = small_tokenizer().vocabulary, threading.Event(), []

    def logits(request, prompt, output):
        rest = OPENING.removeprefix(vocabulary.decode(output))
        if not rest and "Superman" in request.source:
            released.wait(30)
        scores = np.zeros(vocabulary.size)
        scores[vocabulary.encode(rest[:1] or b"}")[0]] = 30
        return scores

    def cut():
        for each in connections:
            each.loop.call_soon_threadsafe(each.transport.abort)

    made = _Connection.connection_made
    monkeypatch.setattr(
        _Connection, "connection_made", lambda own, to: connections.append(own) or made(own, to)
    )
    with pretend(logits, drafts=False) as engine, serving(engine) as url:
        engine.context_length = 2048
        page.goto(url)
        page.fill("#schema", SCHEMA)
        yield SimpleNamespace(release=released.set, cut=cut)
        released.set()


def test_a_value_is_out_of_date_for_as_long_as_the_form_differs(page, url):
    page.goto(url)
    form = {"text": "Ada is 36.", "schema": SCHEMA, "instructions": "", "locale": ""}
    fill(page, **form)
    extract(page)
    tags = page.locator("#outcome .tag")
    for name, text in form.items():
        page.fill(f"#{name}", f"{text}x")
        assert tags.all_text_contents() == ["out of date"], name
        page.fill(f"#{name}", text)
        assert tags.all_text_contents() == ["ok"], name

    page.fill("#schema", json.dumps(PERSON, indent=4))
    assert tags.all_text_contents() == ["ok"]
    page.fill("#schema", "{")
    page.click("#run")
    assert tags.all_text_contents() == ["out of date"]
    page.fill("#schema", '{"type": "word"}')
    extract(page)
    assert (page.text_content("#outcome"), page.locator(".row").count()) == ("No value", 0)


def test_an_edit_during_a_run_dates_its_value(page, halting):
    page.click("#run")
    page.wait_for_selector("mark >> text=Superman")
    page.fill("#text", "Somebody else.")
    halting.release()
    assert page.text_content("#outcome .tag") == "out of date"


def test_the_value_streams_in_and_can_be_stopped(page, halting):
    page.click("#run")
    page.wait_for_selector("mark >> text=Superman")
    assert page.locator(".row .content").all_text_contents() == ["Superman"]
    assert page.text_content("#outcome") == "Extracting…"
    page.press("#stop", "Enter")
    expect(page.locator("#outcome")).to_have_text("incomplete Stopped before the end")
    expect(page.locator("#stop")).to_be_focused()
    assert page.is_enabled("#run")


def test_a_value_whose_server_went_away_is_incomplete(page, halting):
    page.click("#run")
    page.wait_for_selector("mark >> text=Superman")
    halting.cut()
    expect(page.locator("#outcome")).to_have_text("incomplete Broken off before the end")
    assert "connection to the server broke" in page.text_content("#notices")
    assert page.is_hidden("#raw")
    page.fill("#instructions", "Who?")
    assert page.locator("#outcome .tag").all_text_contents() == ["incomplete", "out of date"]


def test_an_opening_brace_is_not_shown_as_an_empty_value(page, url):
    begun = 'event: partial\ndata: {"value": {}, "fields": {}}\n\n'
    page.route("**/v1/extract", lambda route: route.fulfill(body=begun))
    page.goto(url)
    extract(page)
    assert (page.text_content("#outcome"), page.locator(".row").count()) == ("No value", 0)


def test_a_fields_colour_does_not_depend_on_earlier_schemas(page):
    def colours(schema):
        fill(page, text="Ada is 36.", schema=json.dumps(schema))
        extract(page)
        return page.eval_on_selector_all("mark", "all => all.map(it => it.style.cssText)")

    with scripted([SAYS, '"Ada"']) as engine, serving(engine) as url:
        page.goto(url)
        first, second = colours(PERSON)
        assert colours({"type": "string"}) == [first] != [second]


def test_a_long_text_shows_its_progress(page, halting):
    page.fill("#text", "Nothing much happens here. " * 600 + "Superman is 1.")
    page.click("#run")
    bar = page.locator("#progress[value]:not([value='0'])")
    done, total = bar.evaluate("it => [it.value, it.max]")
    assert 0 < done < total
    assert bar.is_visible()
    expect(page.locator("#outcome")).to_contain_text(f" of {total} pieces read")
    halting.release()
    assert page.text_content("#outcome .tag") == "ok"
    assert page.is_hidden("#progress")


@pytest.mark.parametrize("place", ["#run", "#text", ".row .content >> nth=0"])
def test_the_keyboards_focus_survives_a_run(page, halting, place):
    page.press("#run", "Enter")
    page.wait_for_selector("mark >> text=Superman")
    expect(page.locator("#run")).to_be_focused()
    page.focus(place)
    halting.release()
    assert page.text_content("#outcome .tag") == "ok"
    expect(page.locator(place)).to_be_focused()
