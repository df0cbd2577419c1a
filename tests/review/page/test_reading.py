"""What the review page shows, and finding one's way in it."""

import json

import pytest

from tests.support.reviewing import CONFIRM, NEXT, UNDO, entry, failed

pytestmark = pytest.mark.heavy

MARKUP = '</script><!--<script><img src=x onerror="document.title=1"><b>&amp;'


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("😀👩‍👩‍👧 e\u0301 🇳🇴\r\n𝒜da 😀 is 36.", "𝒜da 😀"),
        ("😀 اسمها ليلى حسن وعمرها 36 عامًا.", "ليلى حسن"),
    ],
    ids=["emoji", "arabic"],
)
def test_spans_count_code_points(review, text, name):
    reviewer = review([entry(text=text, value={"name": name, "age": 36})])
    assert reviewer.texts("mark") == [name, "36"]
    assert reviewer.texts("#document") == [text]


def test_each_line_runs_in_its_own_direction(review):
    reviewer = review([entry(text="Note\nשמה עדה והיא בת 36", value={"name": "עדה", "age": 36})])
    name, age = (mark.bounding_box() for mark in reviewer.page.locator("mark").all())
    pane = reviewer.page.locator("#document").bounding_box()
    assert pane["x"] + pane["width"] / 2 < age["x"] < name["x"]


def test_a_click_on_either_finds_the_other_where_spans_overlap(review):
    value = {"all": "one two three", "in": "two", "same": "two", "across": "three four"}
    reviewer = review([entry(text="one two three four", value=value)], {"type": "object"})
    for key, quote in value.items():
        reviewer.row(f"/{key}").locator(".content").click()
        assert "".join(reviewer.texts("mark.active")) == quote

    found = []
    for _ in range(3):
        reviewer.page.click("mark mark >> text=two")
        found.append(reviewer.active)
    assert found == ["/in", "/same", "/all"]


def test_users_text_stays_text_and_is_exported_unchanged(review, profile):
    requests = []
    profile.on("request", lambda request: requests.append(request.url))
    text = f"{MARKUP}\u2028\x00\r\n\x85 \ud83d end"
    value = {"z": MARKUP, "1": 2**70 + 1, "__proto__": {MARKUP: [1.0, 1e-07]}, "a/~": "\u2028\x00"}
    schema = {"title": MARKUP, "properties": {"z": {"type": "string", "description": MARKUP}}}
    schema["additionalProperties"] = {}
    hostile = entry(MARKUP, text, value, {"/z": MARKUP}, sure=0, error=MARKUP, not_read=[MARKUP])
    hostile.record["source"] = f"{MARKUP}:1"
    reviewer = review([hostile, entry(2**63 + 1, value=value, quotes={})], schema, MARKUP)

    assert reviewer.page.locator("img, b").count() == 0
    assert reviewer.page.title() == f"{MARKUP} · structgen review"
    shown = "#title, #record-id, #schema-name, #notices p, mark, .row.active .content"
    assert reviewer.texts(shown) == [MARKUP] * 7
    assert reviewer.listed == [MARKUP, str(2**63 + 1)]
    reviewer.press(CONFIRM, CONFIRM)
    reviewer.page.reload()
    first, second = reviewer.exported()
    row = {"id": MARKUP, "text": text, "expected": value}
    assert json.dumps(first) == json.dumps(row | {"source": f"{MARKUP}:1", "text_digest": None})
    assert second["id"] == 2**63 + 1
    assert set(requests) == {reviewer.page.url.split("#")[0]}


def test_records_with_a_doubt_come_first_and_show_it(review):
    doubtful = entry("doubtful")
    doubtful.record["fields"]["/age"]["doubt"] = "unsure"
    reviewer = review([entry("low", sure=0.2), doubtful, failed()])
    assert reviewer.listed == ["failed", "doubtful", "low"]
    reviewer.page.select_option("#status-filter", "with a doubt")
    assert (reviewer.listed, reviewer.active) == (["doubtful"], "/age")
    assert (
        reviewer.texts(".item .tag") == reviewer.texts('[data-pointer="/age"] .tag') == ["unsure"]
    )


def test_order_and_filters(review):
    other = entry("other", "Bo is old.", {"name": "Bo", "age": None}, sure=0.7)
    other.record["fields"]["/name"]["confidence"] = 1
    entries = [entry("unknown", sure=None), entry("sure"), other, entry("low", sure=0.2), failed()]
    reviewer = review([*entries, entry("cut", sure=None, status="truncated")])
    page = reviewer.page
    assert reviewer.listed == ["failed", "cut", "low", "other", "sure", "unknown"]
    assert (reviewer.open_id, reviewer.texts("#notices p")[0]) == ("failed", "It kept refusing.")

    page.select_option("#field-filter", label="name")
    assert reviewer.listed == ["cut", "low", "sure", "other", "unknown"]
    page.select_option("#field-filter", label="age is empty")
    assert (reviewer.listed, reviewer.active) == (["other"], "/age")
    page.select_option("#field-filter", "")
    page.select_option("#status-filter", "truncated")
    assert reviewer.listed == ["cut"]
    page.fill("#search", "IS OLD")
    assert page.text_content("#nothing") == "No record matches the filters."
    page.select_option("#status-filter", "")
    assert (reviewer.listed, reviewer.open_id) == (["other"], "other")


def test_the_theme_follows_the_system_until_it_is_switched(review):
    page = review([entry()]).page

    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    page.wait_for_selector("[data-theme=dark]")
    assert is_dark()
    page.click("#theme")
    page.reload()
    assert not is_dark()


def test_a_narrow_window_shows_cut_fields_and_pages_without_scrolling_sideways(review):
    long = entry("x" * 300, "y" * 300, {"name": "y" * 300, "age": 1})
    long.record["fields"]["/name"] |= {"page": 3, "cut": True}
    reviewer = review([long])
    reviewer.page.set_viewport_size({"width": 340, "height": 700})
    assert reviewer.page.evaluate("document.documentElement.scrollWidth") == 340
    assert reviewer.texts(".facts > *") == ["cut", "p. 3", "90%", "not in text", "90%"]


def test_a_source_that_is_not_the_same_is_flagged_and_not_highlighted(review):
    reviewer = review([entry("a", source="changed"), entry("b", None, source="missing")])
    for word in ("has changed", "not found"):
        assert word in reviewer.page.text_content("#notices")
        assert (reviewer.texts("mark"), reviewer.shown("/name")) == ([], "Ada")
        reviewer.press(NEXT)


def test_no_records(review):
    reviewer = review([])
    reviewer.press(NEXT, "ArrowDown", CONFIRM, "Enter", UNDO, "x", "Delete", "Shift+Enter")
    assert reviewer.page.text_content("#nothing") == "There are no records."


def test_only_what_is_in_sight_is_drawn(review):
    many = [entry(n, f"Ada is 36, says row {n}.", sure=1 - n / 5000) for n in range(5000)]
    long = entry("long", "Filler 😀 line.\n" * 70_000 + "Ada is 36.", sure=0)
    long.record["value"]["more"] = list(range(5000))
    reviewer = review([*many, long], {"type": "object"})
    page = reviewer.page
    assert page.locator("*").count() < 3000
    reviewer.choose("/age")
    mark, pane = (page.locator(each).bounding_box() for each in ("mark.active", "#document"))
    assert reviewer.texts("mark") == ["Ada", "36"]
    assert pane["y"] <= mark["y"] <= pane["y"] + pane["height"]

    page.locator("#list").evaluate("list => list.scrollTop = list.scrollHeight")
    page.click(".item .name >> text='0'")
    assert (reviewer.open_id, page.locator("*").count() < 600) == ("0", True)
    page.fill("#search", "row 1234.")
    assert reviewer.listed == ["1234"]


COUNT_WORK = """window.work = 0;
for (const [owner, name] of [[Storage.prototype, "getItem"], [document, "createElement"]]) {
  const own = owner[name];
  owner[name] = function (...given) { return window.work++, own.apply(this, given); };
}"""


def test_a_step_takes_no_more_work_among_5000_records_than_among_100(review, profile, tmp_path):
    profile.add_init_script(COUNT_WORK)
    work = {}
    for size in (100, 5000):
        entries = [entry(n, f"Ada is 36, row {n} of {size}.") for n in range(size)]
        rows = [{"text": each.text, "expected": {"name": "Bo", "age": 1}} for each in entries[9:]]
        (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        reviewer = review(entries)
        reviewer.upload(tmp_path / "rows.jsonl")
        reviewer.page.evaluate("window.work = 0")
        reviewer.press(NEXT, "C", "y", "Enter", CONFIRM, CONFIRM, UNDO)
        work[size] = reviewer.page.evaluate("window.work")
        assert reviewer.page.locator("*").count() < 600
        assert reviewer.progress == len(reviewer.exported()) == size - 8
    assert 0 < work[5000] < 1.2 * work[100]
