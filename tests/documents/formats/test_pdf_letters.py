"""What a PDF's glyphs say: right to left, raised, drawn twice, or struck."""

import pytest

from tests.support.browser import chromium, close_chromium
from tests.support.documents import column, documents, pdf, shown, text_of
from tests.support.tables import grids, pdf_rows

LAM_ALEF = "لا"
LEFTWARD = [
    "اسم العميل: سلام عبد الله",
    "المبلغ الإجمالي 980.50 درهم خلال ثلاثة أيام",
    "سالم والعالم لا الآن لأن في محمد",
    "شركة Acme Trading Ltd في دبي (الفرع الثاني) رقم 12",
    "اشترى iPhone 15 Pro بسعر 3,499.00 درهم.",
    "الضريبة 15% بتاريخ 2024-01-15 أو 15/01/2024",
    "شركة Microsoft Corporation International.",
    "سلام، فاکتور شماره ۱۲۳۴ «کالا» را",
    "שלום עולם, החשבונית (מספר 12345) על סך 250 ₪.",
    "הנחה של 15% ב-2024 עבור Google Cloud כאן",
]
RIGHTWARD = {
    "The customer سلام عبد الله paid (in cash).": "The customer سلام عبد الله paid (in cash).",
    "10<sup>6</sup>, $12<sup>99</sup> or 10<sup>-3</sup> g": "10^6, $12^99 or 10^-3 g",
    "Was <s>100 EUR</s>, now <u>80</u> or <s>12</s>15": "Was ~~100 EUR~~, now 80 or ~~12~~15",
    "<span style='text-shadow:1px 1px gray'>fill 11 that that</span>": "fill 11 that that",
    "<span style='text-shadow:2px 2px gray'>will fill 1,100</span>": "will fill 1,100",
}
PAGE = (
    "<!DOCTYPE html><html><head><meta charset=utf-8><style>p{font-family:'DejaVu Sans'}</style>"
    "</head><body><p>&nbsp;</p>"  # LibreOffice does not print the first paragraph
    + "".join(f"<p dir=rtl>{line}</p>" for line in LEFTWARD)
    + "".join(f"<p>{line}</p>" for line in RIGHTWARD)
)


def read(content, **parts):
    return text_of("a.pdf", pdf(content, **parts))


def width(text, size=10):
    from reportlab.pdfbase.pdfmetrics import stringWidth

    return stringWidth(text, "Helvetica", size)


def read_glyphs(glyphs):
    """They are drawn from left to right, in a font that gives each its letters."""
    codes = {glyph: 65 + at for at, glyph in enumerate(dict.fromkeys(glyphs))} | {" ": 32}
    pairs = " ".join(f"<{n:x}> <{text.encode('utf-16-be').hex()}>" for text, n in codes.items())
    table = f"{len(codes)} beginbfchar {pairs} endbfchar"
    content = shown(72, 700, "".join(chr(codes[glyph]) for glyph in glyphs))
    stream = f"<</Length {len(table)}>>\nstream\n{table}\nendstream"
    return read(content, font="/ToUnicode 4 0 R", objects=[stream])


@pytest.mark.parametrize(
    ("glyphs", "text"),
    [
        (["م", LAM_ALEF, "س", " ", *"ملاس"], "سالم سلام"),
        (["م", "\ufefc", "س", " ", *"ملاس"], "سالم سلام"),  # a ligature with a code of its own
        (["د", "م", "مح", " ", LAM_ALEF], "لا محمد"),
        (["لله", "ا", " ", *"دبع"], "عبد الله"),
        (["ה", "אל", " ", "ם", "ו", "ל", "ש"], "שלום אלה"),
        ([*"12 (בג) אב"], "בא (גב) 12"),
        ([*"12 )בג( אב"], "בא (גב) 12"),  # the brackets have the codes that were typed
        ([*".Acme 15 Pro הנוקה םש לש"], "של שם הקונה Acme 15 Pro."),
        ([*"%15 ةبيرض"], "ضريبة 15%"),
        ([*"15% החנה"], "הנחה 15%"),
        ([*"Paid by ןהכ 2 דוד in full"], "Paid by דוד 2 כהן in full"),
    ],
)
def test_glyphs_from_the_right(glyphs, text):
    assert read_glyphs(glyphs) == text


@pytest.mark.parametrize("size", [6, 8.3, 10])
@pytest.mark.parametrize(
    ("base", "raised", "text"),
    [("10", "6", "10^6"), ("10", "-3", "10^-3"), ("$12", "99", "$12^99"), ("m", "2", "m2")],
)
def test_a_raised_number_stays_apart(base, raised, text, size):
    x = 72 + width(base)
    content = shown(72, 700, base) + shown(x, 704, raised, size)
    assert read(content + shown(x + width(raised, size), 700, ", then")) == f"{text}, then"


def test_the_mark_of_a_footnote_does_not_join_the_number_after_it():
    assert (
        read(shown(72, 703.5, "1", 7) + shown(72 + width("1", 7), 700, "500 each")) == "1 500 each"
    )


LINE = "I will fill 11 that that 1,100.00"


def pieces(by):
    parts = {"line": [LINE], "word": [f"{word} " for word in LINE.split()], "letter": LINE}[by]
    return [(72 + width("".join(parts[:at])), part) for at, part in enumerate(parts)]


@pytest.mark.parametrize("by", ["line", "word", "letter"])
@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    "offsets",
    [[(0, 0)], [(0.3, 0)], [(-0.4, 0.4)], [(1.2, -1.2)], [(0.3, 0), (0, 0.3), (0.3, 0.3)]],
)
def test_text_that_is_drawn_again_reads_once(by, at_once, offsets):
    copies = [
        [shown(x + right, 700 + up, text) for x, text in pieces(by)]
        for right, up in [(0, 0), *offsets]
    ]
    order = zip(*copies, strict=True) if at_once else copies
    assert read("".join(each for group in order for each in group)) == LINE


@pytest.mark.parametrize("turn", ["1 0 0 1", "0 1 -1 0", ".707 .707 -.707 .707"])
def test_real_repeats_stay_beside_a_copy(turn):
    bold = shown(72, 700, "Total") + shown(72.3, 700, "Total")
    assert read(shown(200, 300, LINE, turn=turn) + bold).split() in (
        ["Total", *LINE.split()],
        [*LINE.split(), "Total"],
    )


def test_a_table_that_is_drawn_twice():
    rows = [["Item", "Qty", "Net"], ["Water", "11", "400.00"], ["Sewage", "3", "290.00"]]
    (document,) = documents("a.pdf", pdf(pdf_rows(rows) + pdf_rows(rows, (50.3, 250.3, 400.3))))
    assert grids(document) == [rows]


RENT = shown(72, 700, "Rent is 1,400 net, 1,250 now")
START, END = 72 + width("Rent is "), 72 + width("Rent is 1,400 net")
STRUCK = "Rent is ~~1,400 net~~, 1,250 now"


@pytest.mark.parametrize(
    "stroke", [f"{START} 703 m {END} 703 l S", f"{START} 702.4 {END - START} .7 re f"]
)
@pytest.mark.parametrize("turn", ["1 0 0 1 0 0", "0 1 -1 0 792 0"])
def test_struck_text(stroke, turn):
    assert read(f"{turn} cm {RENT}{stroke}") == STRUCK


@pytest.mark.parametrize(
    ("kind", "text"), [("StrikeOut", STRUCK), ("Highlight", STRUCK.replace("~", ""))]
)
def test_text_that_an_annotation_strikes(kind, text):
    corners = f"{START} 709 {END} 709 {START} 697.5 {END} 697.5"
    mark = f"<</Type/Annot/Subtype/{kind}/Rect[{START} 697 {END} 709]/QuadPoints[{corners}]>>"
    assert read(RENT, objects=[mark], page="/Annots[4 0 R]") == text


@pytest.mark.parametrize(
    "stroke",
    [
        f"{START} 699 m {END} 699 l S",
        f"{START} 708.5 m {END} 708.5 l S",
        f"{START} 698 {END - START} 11 re f",
        "30 703 m 560 703 l S",
        "72 703 m 560 703 l S",
    ],
    ids=["underline", "overline", "highlight", "behind a heading", "after a heading"],
)
def test_lines_that_strike_nothing(stroke):
    assert read(f"{stroke} {RENT}") == STRUCK.replace("~", "")


def test_a_row_that_is_struck_keeps_its_cells():
    rows = [["Item", "Qty", "Net"], ["Hex bolt", "2", "4.00"], ["Nut", "3", "2.00"]]
    (document,) = documents("a.pdf", pdf(pdf_rows(rows) + "40 683 m 500 683 l S"))
    assert grids(document) == [[rows[0], ["~~Hex bolt~~", "~~2~~", "~~4.00~~"], rows[2]]]


def test_words_keep_their_places_around_a_strike():
    content = f"{RENT}{START} 703 m {END} 703 l S {column(72, 688, ['net 1,400'])}"
    (document,) = documents("a.pdf", pdf(content))
    (page,) = document.printed
    words = [document.text[start:end] for start, end in zip(*page.words[:2], strict=True)]
    assert words == ["Rent", "is", "1,400", "net~~,", "1,250", "now", "net", "1,400"]


def check(content):
    lines = [line for line in text_of("a.pdf", content).splitlines() if line]
    assert lines == [*LEFTWARD, *RIGHTWARD.values()]


@pytest.mark.heavy
def test_a_page_that_a_browser_printed():
    try:
        with chromium().new_page() as page:
            page.set_content(PAGE)
            check(page.pdf())
    finally:
        close_chromium()


@pytest.mark.heavy
def test_a_page_that_libreoffice_printed(libreoffice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.html").write_text(PAGE)
    libreoffice("a.html", "pdf")
    check((tmp_path / "a.pdf").read_bytes())
