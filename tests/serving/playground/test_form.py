"""What the person has typed stays, through reloads, picks, the key dialog and restarts."""

import json

import pytest

from structgen.testing import scripted
from tests.support.browser import expect
from tests.support.playground import SAYS, enter_key, extract, fill, port_of
from tests.support.serving import PERSON, serving

pytestmark = pytest.mark.heavy

TYPED = {"text": "Ada 😀\nis 36.", "schema": '{"type": ', "instructions": "Who?", "locale": "de"}
PET = {"title": "Pet", "type": "object", "properties": {"name": {"type": "string"}}}


def typed(page):
    return {name: page.input_value(f"#{name}") for name in TYPED}


def listed(page, group):
    return page.locator(f"optgroup[label='{group}'] option").all_text_contents()


def test_a_reload_brings_back_the_form_which_only_its_tab_keeps(page, profile, url):
    page.goto(url)
    fresh = typed(page)
    fill(page, **TYPED)
    page.select_option("#allow-missing", "no")
    page.reload()
    assert typed(page) == TYPED
    assert page.input_value("#allow-missing") == "false"

    other = profile.new_page()
    other.goto(url)
    assert typed(other) == fresh
    assert profile.storage_state(indexed_db=True) == {"cookies": [], "origins": []}
    assert page.url == f"{url}/"


def test_the_form_and_the_key_can_be_forgotten(page):
    with scripted([SAYS]) as engine, serving(engine, api_key="secret") as url:
        page.goto(url)
        fresh = typed(page)
        enter_key(page, "secret")
        fill(page, **TYPED)
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.click("#forget")
        assert typed(page) == TYPED
        page.once("dialog", lambda dialog: dialog.accept())
        page.click("#forget")
        page.wait_for_selector("#key")
        assert typed(page) == fresh
        assert page.evaluate("sessionStorage.length") == 0


def test_a_form_that_the_browser_has_no_room_for_says_so(page, url):
    page.goto(url)
    page.evaluate("sessionStorage.filler = 'x'.repeat(5_200_000)")
    page.fill("#text", "An older text.")
    assert page.is_hidden("#unkept")
    page.fill("#text", "Ada is 36. " * 5000)
    assert page.is_visible("#unkept")
    page.reload()
    assert "Superman" in page.input_value("#text")


def test_no_edit_replaces_a_pasted_schema(page, url):
    page.goto(url)
    pasted = json.dumps(PERSON | {"title": "Hero"})
    page.fill("#schema", pasted)
    page.select_option("#schema-choice", "Hero (sample)")
    page.press("#schema", "x")
    edited = page.input_value("#schema")
    page.reload()

    assert listed(page, "Yours") == ["Hero (yours)", "Hero (yours, 2)", "New schema"]
    assert page.input_value("#schema") == edited
    page.select_option("#schema-choice", "Hero (yours)")
    assert page.input_value("#schema") == pasted


def test_a_picked_schema_is_shown_from_its_top(page, url):
    page.goto(url)
    assert page.eval_on_selector("#schema", "it => (it.scrollTop = 200) && it.scrollTop")
    page.select_option("#schema-choice", "Invoice (sample)")
    assert page.eval_on_selector("#schema", "it => it.scrollTop") == 0


def test_an_emptied_schema_and_an_undone_edit_leave_the_list(page, url):
    page.goto(url)
    page.press("#schema", "x")
    page.press("#schema", "Control+z")
    page.select_option("#schema-choice", "New schema")
    page.fill("#schema", "{}")
    assert listed(page, "Yours") == ["Untitled (yours)", "New schema"]
    page.fill("#schema", "")
    page.select_option("#schema-choice", "Event (sample)")
    assert listed(page, "Yours") == ["New schema"]


def test_a_servers_schema_is_told_from_the_sample_of_its_name(page):
    with scripted([SAYS]) as engine, serving(engine, {"Hero": PERSON}) as url:
        page.goto(url)
        expect(page.locator("#schema-choice :checked")).to_have_text("Hero (server)")
        assert "Superman" in page.input_value("#text")
        page.fill("#text", "Ada is 36.")
        page.reload()
        assert extract(page)["schema"] == "Hero"
        page.select_option("#schema-choice", "Hero (sample)")
        page.reload()
        assert "superpowers" in extract(page)["schema"]["properties"]


def test_the_form_stays_through_the_key_dialog(page):
    with scripted([SAYS]) as engine, serving(engine, {"Person": PERSON}, "secret") as url:
        page.goto(url)
        page.click("#key-cancel")
        before = typed(page)
        page.press("#run", "Enter")
        enter_key(page, "secret")

        assert page.text_content("#outcome .tag") == "ok"
        assert typed(page) == before
        assert page.text_content("#document") == before["text"]
        assert listed(page, "On this server") == ["Person (server)"]
        expect(page.locator("#run")).to_be_focused()


def test_the_page_catches_up_with_a_restarted_server(page):
    def restarted(model, schemas):
        engine.name = model
        return serving(engine, schemas, port=port_of(url))

    with scripted([SAYS]) as engine:
        engine.name = "first"
        with serving(engine, {"Thing": PERSON}) as url:
            page.goto(url)
            expect(page.locator("#model")).to_have_text("first")
            page.fill("#text", "Ada is 36.")
            extract(page)

        with restarted("second", {"Thing": PET}):
            assert extract(page)["schema"] == "Thing"
            assert page.text_content("#model") == "second"
            assert json.loads(page.input_value("#schema")) == PET
            assert page.text_content("#notices") == "The server's Thing has changed."
            assert page.text_content("#outcome .tag") == "ok"

        with restarted("third", {"Other": PERSON}):
            page.evaluate("dispatchEvent(new Event('focus'))")  # here every tab has the focus
            expect(page.locator("#outcome")).to_have_text("out of date From second")
            assert listed(page, "On this server") == ["Other (server)"]
            assert "no longer has Thing" in page.text_content("#notices")
            sent = extract(page)
            assert (sent["text"], sent["schema"]) == ("Ada is 36.", PET)
