"""Entries for a review page, and a person who uses it."""

import json
from pathlib import Path

from lxml import html

from structgen.review.page.writing import Entry

PERSON = {
    "title": "Person",
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer", "minimum": 0}},
    "required": ["name", "age"],
}

EXTRACT = ("extract", "-s", "person.json", "-o", "out.jsonl", "--overwrite")
REVIEW = ("review", "out.jsonl", "-s", "person.json", "-o", "page.html")
CONFIRM, UNDO, NEXT = "Control+Enter", "Control+z", "PageDown"

_ENDS = """(root, wanted) => {
  const nodes = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const start = root.textContent.indexOf(wanted);
  const boxes = [];
  for (let passed = 0; nodes.nextNode(); passed += nodes.currentNode.length) {
    for (const at of [start, start + wanted.length - 1].slice(boxes.length)) {
      if (at >= passed + nodes.currentNode.length) break;
      const letter = new Range();
      letter.setStart(nodes.currentNode, at - passed);
      letter.setEnd(nodes.currentNode, at - passed + 1);
      boxes.push(letter.getBoundingClientRect());
    }
  }
  return boxes.map((box, last) => [last ? box.right - 1 : box.left + 1, box.top + box.height / 2]);
}"""


def entry(id="a", text="Ada is 36.", value=None, quotes=None, sure=0.9, source="same", **record):
    """`quotes` gives each pointer's evidence; by default, each member's own text."""
    value = {"name": "Ada", "age": 36} if value is None else value
    quotes = {f"/{key}": str(each) for key, each in value.items()} if quotes is None else quotes
    fields = {
        pointer: {"span": _span(text or "", quote), "page": None, "confidence": sure, "cut": False}
        for pointer, quote in quotes.items()
    }
    whole = {"id": id, "source": "rows.jsonl:1", "status": "ok", "value": value, "error": None}
    return Entry(whole | {"fields": fields} | record, text, source)


def failed(id="failed", **record):
    made = entry(id, quotes={}, **{"status": "failed", "error": "It kept refusing."} | record)
    made.record["value"] = None
    return made


def _span(text, quote):
    return [text.index(quote), text.index(quote) + len(quote)] if quote in text else None


def reviewed(cli, *arguments, **options):
    """The data of the page that the command writes, and what the command says under "err"."""
    ran = cli(*REVIEW, *arguments, **options)
    assert ran.code == 0, ran.err
    data = html.fromstring(Path("page.html").read_bytes()).get_element_by_id("data").text
    return json.loads(data) | {"err": ran.err}


def rewrite_records(change):
    """`change` alters each record of out.jsonl in place."""
    records = [json.loads(line) for line in Path("out.jsonl").read_bytes().splitlines()]
    for record in records:
        change(record)
    Path("out.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))


class Reviewer:
    def __init__(self, page):
        self.page = page

    @classmethod
    def at(cls, profile, path):
        page = profile.new_page()
        page.goto(Path(path).resolve().as_uri())
        return cls(page)

    def open(self, name):
        self.page.locator(".item", has_text=name).click()

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    @property
    def listed(self):
        return self.texts(".item .name")

    @property
    def open_id(self):
        return self.page.text_content("#record-id")

    @property
    def active(self):
        return self.page.get_attribute(".row.active", "data-pointer")

    def row(self, pointer):
        return self.page.locator(f".row[data-pointer={json.dumps(pointer)}]")

    def shown(self, pointer):
        return self.row(pointer).locator(".content").text_content()

    def choose(self, pointer):
        self.row(pointer).locator(".key").click()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type(self, pointer, text):
        self.choose(pointer)
        self.page.click("#edit")
        self.enter(text)

    def enter(self, text):
        self.page.fill(".editor", text)
        self.press("Enter")

    def write(self, keys):
        self.page.keyboard.type(keys)

    def drag_over(self, text):
        first, last = self.page.locator("#document").evaluate(_ENDS, text)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        self.page.mouse.move(*last, steps=2)
        self.page.mouse.up()

    def select(self, pointer, text):
        self.choose(pointer)
        self.drag_over(text)
        self.page.click("#use-here")

    def upload(self, path):
        """Returns what the page says of the file."""
        with self.page.expect_file_chooser() as chooser:
            self.page.click("#import")
        chooser.value.set_files(path)
        return self.page.wait_for_selector("#message:has-text('Imported')").text_content()

    def download(self, button="#export"):
        with self.page.expect_download() as download:
            self.page.click(button)
        return download.value.path()

    @property
    def values(self):
        return [row["expected"] for row in self.exported()]

    @property
    def progress(self):
        return int(self.page.text_content("#progress-text").split()[0].replace(",", ""))

    def exported(self):
        lines = self.download().read_text(encoding="utf-8").splitlines()
        return [json.loads(line) for line in lines]
