"""The copied code is run, and what the server then gets is compared with what the page sent."""

import json
import os
import subprocess
import sys

import pytest

from structgen.serving.http.bodies import Uploads
from structgen.testing import scripted
from tests.support.browser import expect
from tests.support.playground import SAYS, enter_key, extract, fill
from tests.support.serving import serving

pytestmark = pytest.mark.heavy

TEXT = (
    "Ada is 36. It's \"$HOME\" `touch ran` $(touch ran) !! \\ \\n %s @file '''\nJSON\n"
    "\ndata: true null\t\x1b[0m\x7f\x85\u2028\u202e\U000e0041 é 😀"
)
SCHEMA = """{"type": "object", "additionalProperties": false, "required": ["name", "age"],
  "properties": {"name": {"type": "string", "default": null, "examples": ["true", true]},
  "age": {"type": "integer", "maximum": 12345678901234567891, "minimum": 1.0}}}"""
RUN_BY = {"curl": ["sh"], "python": [sys.executable, "-"]}


@pytest.fixture
def received(monkeypatch):
    bodies, read = [], Uploads.read

    async def recording(uploads, receive):
        bodies.append(await read(uploads, receive))
        return bodies[-1]

    monkeypatch.setattr(Uploads, "read", recording)
    return bodies


def copied(page, language):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click(f"#copy-{language}")
    expect(page.locator("#copied")).to_contain_text(f"Copied as {language}", ignore_case=True)
    return page.evaluate("navigator.clipboard.readText()")


def run(page, language, folder, **variables):
    return subprocess.run(
        RUN_BY[language],
        input=copied(page, language),
        env={"PATH": os.environ["PATH"], **variables},
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
        timeout=60,
    )


@pytest.mark.parametrize("key", [None, "s3cret' \"$x"])
def test_both_send_what_the_page_sent(page, received, tmp_path, key):
    variables = {"STRUCTGEN_API_KEY": key} if key else {}
    with scripted([SAYS]) as engine, serving(engine, api_key=key) as url:
        page.goto(url)
        if key:
            enter_key(page, key)
        fill(page, text=TEXT, schema=SCHEMA, instructions="Don't guess.", locale="de")
        extract(page)
        page.fill("#text", "Typed since, and never sent.")
        curl, python = (run(page, each, tmp_path, **variables) for each in RUN_BY)

    by_page, by_curl, by_python = received
    assert json.loads(by_page)["text"] == TEXT
    assert by_curl == by_page
    assert by_python.decode() == json.dumps(json.loads(by_page))
    assert "event: record" in curl.stdout
    assert json.loads(python.stdout)["value"] == json.loads(SAYS)
    assert list(tmp_path.iterdir()) == []
    for code in (copied(page, each) for each in RUN_BY):
        assert "s3cret" not in code
        assert code.replace("\n", "").isprintable()


def test_a_refused_request_too_long_for_an_argument_can_be_copied(page, url, received, tmp_path):
    page.goto(url)
    page.fill("#text", "Ada is 36. " * 20_000)
    extract(page)
    curl, python = (run(page, each, tmp_path) for each in RUN_BY)
    assert received[1] == received[0]
    assert "input_too_long" in curl.stdout
    assert (python.returncode, "input_too_long" in python.stderr) == (1, True)


def test_without_a_clipboard_the_code_is_shown_selected(page, url):
    page.add_init_script("delete Navigator.prototype.clipboard")  # as over plain HTTP
    page.goto(url)
    extract(page)
    page.click("#copy-curl")
    selected = page.locator("#code:visible").evaluate(
        "it => it.value.slice(it.selectionStart, it.selectionEnd)"
    )
    assert selected.startswith(f"curl --no-buffer '{url}/v1/extract'")
    assert selected.endswith("\nJSON\n")
