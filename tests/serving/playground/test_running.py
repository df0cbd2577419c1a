"""The playground, against a real server."""

import json

import pytest

from structgen.serving.reading import Reading
from structgen.testing import scripted
from tests.support.browser import expect
from tests.support.doubts import BILL
from tests.support.playground import enter_key, extract
from tests.support.reviewing import PERSON
from tests.support.serving import serving

pytestmark = pytest.mark.heavy

ADA = json.dumps({"name": "<b>Ada</b>", "age": 36})
DONE = "#outcome .tag"


def test_a_named_schema_behind_a_key(profile):
    with scripted([ADA]) as engine, serving(engine, {"Person": PERSON}, "secret") as url:
        page = profile.new_page()
        page.goto(url)
        page.fill("#key", "wrong")
        page.keyboard.press("Enter")
        page.wait_for_selector("text=The server refused that key.")
        page.fill("#key", "secret")
        page.keyboard.press("Enter")
        page.wait_for_selector("option[value='Person (server)']", state="attached")
        page.fill("#text", "😀 <b>Ada</b> is 36.")
        page.fill("#instructions", "Who?")
        with page.expect_request("**/v1/extract") as request:
            page.keyboard.press("Control+Enter")

        assert page.text_content(DONE) == "ok"
        sent = request.value.post_data_json
        assert (sent["schema"], sent["instructions"]) == ("Person", "Who?")
        assert page.locator("mark").all_text_contents() == ["<b>Ada</b>", "36"]
        page.click("mark >> text=36")
        assert page.text_content(".row.active .key") == "age"
        assert page.locator("b").count() == 0


def test_every_sample_runs_and_bad_input_is_explained(profile):
    with scripted(["{}"]) as engine, serving(engine) as url:
        page = profile.new_page()
        page.goto(url)
        for name in ("Invoice", "Event", "Contact", "Hero"):
            page.select_option("#schema-choice", f"{name} (sample)")
            page.click("#run")
            assert page.text_content(DONE) == "ok"
            assert page.text_content("#document") == page.input_value("#text") != ""

        wrong_type = '"word" is not a type. Use string, number'
        for schema, complaint in (("{", "not JSON"), ('{"type": "word"}', wrong_type)):
            page.fill("#schema", schema)
            page.click("#run")
            assert complaint in page.text_content("#notices p")
    page.fill("#schema", "{}")
    page.click("#run")
    assert "cannot be reached" in page.text_content("#notices p")


def test_the_api_link_opens_a_new_tab_that_can_call_the_server(profile):
    with scripted([ADA]) as engine, serving(engine, api_key="secret") as url:
        page = profile.new_page()
        page.goto(url)
        enter_key(page, "secret")
        page.fill("#text", "Confidential.")
        with page.expect_popup() as opened:
            page.click("a >> text=API")
        api = opened.value
        api.click("[data-path='/v1/extract']")
        api.click("text=Try it out")
        api.click("button >> text=Execute")

        expect(api.locator(".live-responses-table .response")).to_contain_text('"status": "ok"')
        assert "secret" not in api.text_content("#api")
        assert api.evaluate("Object.values(sessionStorage)") == ["secret"]
        page.reload()
        assert page.input_value("#text") == "Confidential."


def test_the_api_page_asks_for_the_key_itself(profile):
    with scripted([ADA]) as engine, serving(engine, api_key="secret") as url:
        page = profile.new_page()
        page.goto(f"{url}/docs")
        page.click("#key-cancel")
        expect(page.locator("#notices")).to_contain_text("Reload the page to enter it.")
        page.reload()
        enter_key(page, "secret")
        expect(page.locator("#api")).to_contain_text("/v1/schemas")


def test_gaps_a_locale_and_doubts(profile):
    says = ['{"due": "2022-09-08", "total": 5}', '{"due": "2022-09-08", "total": null}', "null"]
    with scripted(says) as engine, serving(engine, {"Bill": BILL}) as url:
        page = profile.new_page()
        page.goto(url)
        page.wait_for_selector("option[value='Bill (server)']", state="attached")

        def run(text):
            page.fill("#text", text)
            page.click("#run")
            assert page.text_content(DONE) == "ok"
            return page.locator(".row .content").all_text_contents()

        assert run("Due 8-9-2022: 5.") == ["2022-09-08", "5"]
        assert page.get_attribute(".row .tag", "title") == "The text can be read in two ways"
        page.select_option("#allow-missing", "yes")
        page.fill("#locale", "nl-NL")
        assert run("Due 8-9-2022.") == ["2022-09-08", "null"]
        assert page.locator(".row .tag").count() == 0
        assert run("It rains.") == ["null"]


def test_a_servers_allow_missing_can_be_turned_off(page):
    says = ['{"due": "2022-09-08", "total": null}', '{"due": "2022-09-08", "total": 5}']
    reading = Reading(allow_missing=True)
    with scripted(says) as engine, serving(engine, {"Bill": BILL}, reading=reading) as url:
        page.goto(url)
        page.wait_for_selector("option[value='Bill (server)']", state="attached")
        page.fill("#text", "Due 2022-09-08.")
        assert "allow_missing" not in extract(page)
        assert page.text_content(".row .content >> nth=1") == "null"
        page.select_option("#allow-missing", "no")
        assert extract(page)["allow_missing"] is False
        assert page.text_content(".row .content >> nth=1") == "5"
