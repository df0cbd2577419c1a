"""The pictures of pages, in a browser."""

import io
from email.message import EmailMessage
from pathlib import Path

import pytest
from PIL import Image

from tests.support.browser import expect
from tests.support.documents import pdf, shown
from tests.support.reviewing import EXTRACT, Reviewer, reviewed
from tests.support.scans import saved, saying

pytestmark = pytest.mark.heavy

TURN = "Shift+ArrowRight"
FILLER = [shown(72, 700, f"Nothing {word}") for word in ("here", "at all", "so far", "either")]
LETTER = pdf(shown(72, 700, "Ada met Grace Hopper", 20), *FILLER, shown(400, 100, "at 36", 20))


@pytest.fixture
def review(cli, profile):
    def open_page(content=LETTER, *flags, name="a.pdf"):
        Path(name).write_bytes(content)
        cli(*EXTRACT, name)
        reviewed(cli, *flags)
        return Reviewer.at(profile, "page.html")

    return open_page


def is_in_sight(page):
    mark, pane = (page.locator(each).bounding_box() for each in (".spot.active", "#pictures"))
    return all(
        pane[at] <= mark[at] and mark[at] + mark[size] <= pane[at] + pane[size]
        for at, size in (("x", "width"), ("y", "height"))
    )


def test_a_scan_opens_as_a_picture_and_any_other_page_as_text(review):
    scan = review(saved(saying("Ada is 36")), name="a.png").page
    assert (scan.is_visible("#pictures"), scan.is_visible("#document")) == (True, False)
    assert scan.get_attribute("#pictures img", "alt").startswith(
        "Page 1, scanned. Marked: name, age"
    )
    reviewer = review()
    assert not reviewer.page.is_visible("#pictures")
    reviewer.press(TURN)
    assert reviewer.page.get_attribute("#show-pictures", "aria-pressed") == "true"
    assert not reviewer.page.is_visible("#document")
    assert not review(b"Ada is 36", name="a.txt").page.is_visible("#views")


@pytest.mark.parametrize("size", [(1280, 760), (800, 600), (360, 640)])
def test_fields_and_marks_find_each_other(review, size):
    reviewer = review()
    page = reviewer.page
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    reviewer.press(TURN, "Shift+ArrowUp", "Shift+ArrowUp")
    assert page.text_content("#zoom-fit") == "200%"
    for pointer in ("/age", "/name"):
        reviewer.choose(pointer)
        assert is_in_sight(page)
    page.click(".spot[title='/age']")
    assert reviewer.active == "/age"
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]


def test_a_field_has_one_colour_and_others_have_theirs(review):
    page = review().page
    hues = [
        page.locator(kind).evaluate_all("all => all.map(it => it.style.getPropertyValue('--hue'))")
        for kind in (".spot", "mark", ".swatch")
    ]
    assert hues[0] == hues[1] == hues[2]
    assert len(set(hues[0])) == 2


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_turned_page_is_upright_with_its_ink_under_the_mark(review, degrees):
    reviewer = review(pdf(shown(100, 650, "Ada", 40), page=f"/Rotate {degrees}"))
    page = reviewer.page
    reviewer.press(TURN)
    expect(page.locator("#pictures img")).to_be_visible()
    page.locator("#pictures img").evaluate("image => image.decode()")
    paper, mark = (page.locator(each).bounding_box() for each in (".paper", ".spot"))
    assert paper["width"] / paper["height"] == pytest.approx(612 / 792, abs=0.01)
    assert (mark["x"] - paper["x"]) / paper["width"] == pytest.approx(100 / 612, abs=0.01)
    assert mark["width"] > mark["height"]
    pixels = Image.open(io.BytesIO(page.screenshot(clip=mark))).convert("L")
    assert sum(pixels.histogram()[:40]) > pixels.width * pixels.height / 20


def test_only_pages_near_sight_are_decoded(review):
    reviewer = review()
    first, last = (reviewer.page.locator("#pictures img").nth(at) for at in (0, -1))
    assert reviewer.page.locator("#pictures img[src]").count() == 0
    reviewer.press(TURN)
    for pointer, near, far in (("/name", first, last), ("/age", last, first)):
        reviewer.choose(pointer)
        expect(near).to_have_attribute("src")
        expect(far).not_to_have_attribute("src")


def test_words_selected_on_the_picture_become_the_value_and_are_marked(review):
    reviewer = review()
    page = reviewer.page
    reviewer.press(TURN)
    reviewer.choose("/name")
    paper = page.locator(".paper").first.bounding_box()
    scale = paper["width"] / 612
    grace, hopper = ((paper["x"] + x * scale, paper["y"] + 86 * scale) for x in (175, 240))
    page.mouse.dblclick(*hopper)
    assert page.is_visible("#use-here")
    reviewer.press("Escape")
    assert not page.is_visible("#use-here")
    page.mouse.move(*grace)
    page.mouse.down()
    page.mouse.move(*hopper)
    page.mouse.up()
    page.click("#use-here")
    assert reviewer.shown("/name") == "Grace Hopper"
    mark = page.locator(".spot.active").bounding_box()
    assert paper["x"] + 140 * scale < mark["x"] < grace[0] < hopper[0] < mark["x"] + mark["width"]


def test_a_value_that_is_selected_or_typed_has_its_page(review):
    reviewer = review()
    reviewer.select("/name", "at all")
    assert reviewer.texts(".row.active .facts") == ["p. 3"]
    reviewer.write("either\n")
    assert reviewer.texts(".row.active .facts") == ["p. 5"]


def test_evidence_that_no_picture_has_is_shown_in_the_text(review):
    mail = EmailMessage()
    mail["From"] = "a@b.c"
    mail.set_content("About Ada.")
    mail.add_attachment(pdf(shown(72, 700, "She is 36")), "application", "pdf", filename="<b>.pdf")
    reviewer = review(bytes(mail), name="a.eml")
    reviewer.press(TURN)
    assert reviewer.texts("figcaption") == ["Page 1 of <b>.pdf"]
    for pointer, pane in (("/name", "#document"), ("/age", "#pictures")):
        reviewer.choose(pointer)
        assert reviewer.page.is_visible(pane)


def test_pages_that_were_left_out_are_named(review, cli):
    review()
    sizes = [len(str(each)) for each in reviewed(cli)["pictures"]]
    reviewer = review(LETTER, "--picture-budget", (sizes[0] + sizes[-1]) / 1e6)
    assert reviewer.texts(".gap") == ["Pages 2 to 5: left out. See Text."]
    assert "No picture for 4 of 6 pages" in reviewer.page.text_content("#notices")
