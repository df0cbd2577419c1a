"""What a person does in the playground."""

from urllib.parse import urlsplit

SAYS = '{"name": "Ada", "age": 36}'


def fill(page, **typed):
    for name, text in typed.items():
        page.fill(f"#{name}", text)


def enter_key(page, key):
    page.fill("#key", key)
    page.keyboard.press("Enter")


def extract(page):
    """Presses Extract and waits for the end. Returns the body that was sent."""
    with page.expect_request("**/v1/extract") as sent:
        page.click("#run")
    page.wait_for_selector("#run[aria-disabled=false]")
    return sent.value.post_data_json


def port_of(url):
    return urlsplit(url).port
