"""Scans that show more than lines of text, or that have an unusual shape."""

import io
from types import SimpleNamespace

import cv2
import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from structgen.documents.formats.layout.geometry import UNORDERED
from structgen.documents.formats.layout.page import Annotations, lay_out
from structgen.documents.formats.pdf import file as pdf_file
from structgen.documents.formats.scans import recognising
from structgen.documents.formats.scans.ink import Blot, Ink
from structgen.documents.formats.scans.legibility import judge
from structgen.documents.formats.scans.marks import dark_marks
from structgen.documents.formats.scans.models import Letter
from structgen.documents.formats.scans.ticks import tick_boxes
from structgen.documents.formats.scans.words import Word, words_of
from structgen.documents.printed import Placed, View
from structgen.errors import InputError
from tests.support.documents import documents, pdf, shown, text_of
from tests.support.scans import BILL, bill, bound, saved, saying, scan_of, small_pdf


@pytest.fixture(autouse=True)
def _no_telemetry(monkeypatch):
    """Some tests recognise in this process, not in the child that has this set."""
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")


def scanned(content, scale=2.5):
    return text_of("a.png", saved(scan_of(small_pdf(content), scale)))


def stroke(*corners):
    return "{} {} m {} {} l S\n".format(*corners)


@pytest.mark.parametrize("scale", [1.5, 2.8])
def test_a_ruled_table_with_a_dark_header(scale):
    rows = [["No", "Item", "Price"], ["1", "Hex bolt", "0.75"], ["5", "Delivery", "9.00"]]
    content = "60 704 270 17 re f\n"
    for at, row in enumerate(rows):
        y = 709 - 17 * at
        cells = "".join(map(shown, (70 if at == 0 else 81, 94, 204), [y] * 3, row))
        content += f"{int(at == 0)} g {cells}" + stroke(60, y - 5, 330, y - 5)
    content += "".join(stroke(x, 670, x, 721) for x in (60, 90, 200, 330))
    assert scanned(content, scale) == "\n".join(map(" | ".join, rows))


def test_the_stems_of_a_headings_letters_are_no_rules():
    small = shown(60, 680, "Mill Lane", 8) + shown(60, 668, "Leeds", 8) + shown(60, 656, "UK", 8)
    picture = scan_of(small_pdf("0.5 0 0 1 0 0 cm " + shown(130, 700, "THE HILL", 22)), 3)
    picture = ImageChops.darker(picture, scan_of(small_pdf(small), 3))
    found = recognising.recognise(picture)
    assert "HILL" in "".join(word.text for word in found.words)
    assert found.strokes == []


def test_a_strike_is_marked_and_an_underline_is_not():
    content = shown(72, 700, "Was 1,400.00", 12) + stroke(98, 704, 146, 704)
    content += shown(72, 680, "Now 1,250.00", 12) + stroke(72, 678, 250, 678)
    assert scanned(content + shown(254, 680, "a month", 12)).replace(" | ", " ").split() == [
        *("Was", "~~1,400.00~~", "Now", "1,250.00", "a", "month")
    ]


@pytest.mark.parametrize("scale", [1.5, 3])
def test_tick_boxes(scale):
    content = "0.7 w 72 699 9 9 re S 72 679 9 9 re S 160 679 9 9 re S\n"
    content += stroke(72, 679, 81, 688) + stroke(72, 688, 81, 679)
    content += stroke(162, 683, 164, 681) + stroke(164, 681, 167, 686)
    content += shown(86, 700, "Delivery on order", 11)
    content += shown(86, 680, "Parking", 11) + shown(174, 680, "Storage", 11)
    assert scanned(content, scale) == "[ ] Delivery on order\n[x] Parking | [x] Storage"


@pytest.mark.parametrize("dots", ["." * 48, ". " * 24])
def test_leaders_are_not_read_into_values(dots):
    rows = [("Rent", "1,250.00"), ("Water", "85.50"), ("Keys", "7")]
    content = "".join(
        shown(72, y, label, 11) + shown(105, y, dots, 11) + shown(254, y, value, 11)
        for y, (label, value) in zip((710, 695, 680), rows, strict=True)
    )
    assert scanned(content) == "\n".join(map(" | ".join, rows))


def test_a_digit_that_the_finder_overlooks_is_read(monkeypatch):
    upright = recognising.upright

    def without_short_lines(pixels):
        found = upright(pixels)
        return found._replace(regions=[each for each in found.regions if each.is_long])

    monkeypatch.setattr(recognising, "upright", without_short_lines)
    picture = scan_of(small_pdf(shown(72, 700, "Quantity", 11) + shown(250, 700, "7", 11)))
    assert [word.text for word in recognising.recognise(picture).words] == ["Quantity", "7"]


def test_a_page_with_one_word():
    assert text_of("a.png", saved(scan_of(pdf(shown(290, 500, "Annex", 12))))) == "Annex"


def test_a_close_up():
    picture = Image.new("L", (3500, 2500), "white")
    ImageDraw.Draw(picture).text((200, 500), "EXIT", "black", font_size=1300)
    assert text_of("a.png", saved(picture)) == "EXIT"


def test_a_crop_without_a_margin():
    assert text_of("a.png", saved(saying("7").crop((31, 43, 46, 62)))) == "7"


def test_small_print_on_a_long_picture():
    picture, lines = Image.new("L", (200, 33_000), "white"), []
    for y in (20, 8_240, 16_490, 32_950):
        lines.append(f"Order {y} shipped")
        ImageDraw.Draw(picture).text((20, y), lines[-1], "black", font_size=14)
    assert text_of("a.png", saved(picture)).split() == " ".join(lines).split()


def test_a_picture_in_a_scaled_form_keeps_its_detail(monkeypatch):
    monkeypatch.setattr(pdf_file, "_FEWEST_PIXELS_READ", 1)
    picture = saying("Total 12.50")
    source, document = pdfium.PdfDocument(saved(picture, "PDF")), pdfium.PdfDocument.new()
    form = source.page_as_xobject(0, document).as_pageobject()
    form.transform(pdfium.PdfMatrix().scale(0.1, 0.1))
    (page := document.new_page(picture.width / 10, picture.height / 10)).insert_obj(form)
    page.gen_content()
    document.save(file := io.BytesIO())
    drawn = pdf_file._to_recognise(SimpleNamespace(content=file), 0)
    assert drawn.size == pytest.approx(picture.size, abs=1)


def test_a_page_that_gives_no_words_is_named_unless_it_is_blank():
    blurred = saved(scan_of(bill()).filter(ImageFilter.GaussianBlur(9)), "PDF")
    sound = saved(saying("Total 12.50"), "PDF")
    start = sound.index(b"\xff\xd8")
    broken = sound[:start] + bytes(600) + sound[start + 600 :]
    data = bound(bill(), blurred, saved(saying(""), "PDF"), broken)
    (document,) = documents("a.pdf", data)
    assert document.text.strip() == BILL
    wordless, corrupt = document.not_read
    assert "in which no text was found: page 2." in wordless
    assert "corrupt: page 4." in corrupt
    with pytest.raises(InputError, match="only pictures in which no text was found"):
        documents("a.pdf", blurred)


@pytest.mark.parametrize(("gap", "words"), [(2, ["40"]), (9, ["4", "0"])])
def test_the_model_cannot_split_a_number_where_there_is_no_space(gap, words):
    letters = [Letter("4", 16, 1, starts_word=True), Letter("0", 28 + gap, 1, starts_word=True)]
    ink = Ink([Blot(10, 22, 18), Blot(22 + gap, 34 + gap, 18)], 33, 25)
    assert [word.text for word in words_of(letters, ink)] == words


def judged(*lines):
    """A word's chance follows it after `@`."""
    split = [[f"{word}@1".split("@") for word in line.split()] for line in lines]
    kept, fault = judge([[Word(w[0], 0, 1, float(w[1])) for w in line] for line in split])
    return [" ".join(word.text for word in line) for line in kept], fault


def test_noise_that_the_model_is_fairly_sure_of_is_not_kept_beside_other_noise():
    noise = "m" + "\ufffd" * 7 + "@0 bm@0.3"
    assert judged(noise, "nmfehulmhmqump@0.03") == (["", ""], "illegible")


def laid(*rows):
    """Each is a height, and then the place and the text of each word."""
    words = [
        Placed(text, x, y, 5 * len(text), 10, 0, UNORDERED)
        for y, *cells in rows
        for x, text in cells
    ]
    return [line for line in lay_out(words, [], Annotations(), View()).text.splitlines() if line]


LOOSE_TABLE = [(700 - 24 * at, (50, "Nut"), (150, "10"), (300, "2.50")) for at in range(3)]


def test_lines_below_a_loose_table_are_not_taken_for_one_wrapped_row():
    lines = laid(
        *LOOSE_TABLE,
        (600, (50, "Keys"), (73, "returned")),
        (580, (50, "Chapter"), (88, "one"), (230, "3")),
    )
    assert lines[3] == "Keys returned"


def test_lines_that_each_end_in_a_number_are_two_rows():
    lines = laid(
        *LOOSE_TABLE,
        (600, (50, "Chapter"), (88, "one"), (300, "3")),
        (589, (50, "Chapter"), (88, "two"), (311, "11")),
    )
    assert [line.split(" | ")[0] for line in lines[3:]] == ["Chapter one", "Chapter two"]


def test_heavy_letters_that_run_together_are_not_struck():
    picture = scan_of(small_pdf(shown(72, 700, "Minimum amount, eleven sessions", 11)))
    heavy = picture.filter(ImageFilter.MinFilter(3)).filter(ImageFilter.GaussianBlur(1))
    assert text_of("a.png", saved(heavy)) == "Minimum amount, eleven sessions"


def test_a_square_letter_in_a_word_is_no_tick_box():
    marks = np.zeros((40, 120), np.uint8)
    for left in (10, 34, 58):
        cv2.rectangle(marks, (left, 10), (left + 18, 28), 1, 2)
    doubtful = Letter("0", 0, 0.5, starts_word=False)
    assert [box.is_letter(doubtful, "") for box in tick_boxes(marks, 26)] == [False, True, False]


@pytest.mark.parametrize(
    ("paper", "squares"),
    [(255, [(70, 0)]), (255, [(42, 0), (30, 255), (18, 0)]), (0, [(40, 255), (36, 0), (24, 255)])],
)
def test_other_squares_are_no_tick_boxes(paper, squares):
    pixels = np.full((160, 160, 3), paper, np.uint8)
    for side, shade in squares:
        pixels[80 - side // 2 : 80 + side // 2, 80 - side // 2 : 80 + side // 2] = shade
    assert list(tick_boxes(dark_marks(pixels), 40)) == []
