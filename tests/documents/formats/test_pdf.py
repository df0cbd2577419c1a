import random
import subprocess
import sys
import textwrap
import zlib
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from structgen.documents.io import child, limits
from structgen.errors import InputError
from tests.support.documents import PICTURE, SAMPLES, column, documents, pdf, shown, text_of

ROWS = [["Item", "Colour", "Price"], ["Hex bolt", "dark grey", "12.50"], ["Nut", "red", "0.75"]]
TABLE = "Item | Colour | Price\nHex bolt | dark grey | 12.50\nNut | red | 0.75"
PROSE = (
    "The supplier shall deliver the goods to the warehouse named in the order within thirty days "
    "of its date, and shall bear the risk of loss until the buyer has signed for them. The buyer "
    "shall inspect the goods without undue delay and shall report any defect in writing, failing "
    "which the goods count as accepted. Either party may end this agreement by giving ninety days "
    "of notice to the other, and any order placed before that day remains in force until filled."
)
HELLO = pdf(shown(72, 700, "Hello"))


def read(*pages, **parts):
    return text_of("a.pdf", pdf(*pages, **parts))


def cells(rows, y=700, pitch=14, width=150):
    return [
        shown(72 + width * at, y - pitch * index, text)
        for index, row in enumerate(rows)
        for at, text in enumerate(row)
        if text
    ]


def by_columns(rows, y=700, pitch=14, width=150):
    columns = enumerate(zip(*rows, strict=True))
    return "".join(column(72 + width * at, y, texts, pitch) for at, texts in columns)


def flat(text):
    return " ".join(text.split())


def test_each_page_is_mapped_even_a_blank_one():
    (document,) = documents("A.PDF", pdf(shown(72, 700, "one"), "", shown(72, 700, "three")))
    assert len(document.pages) == 3
    assert [document.page_at(document.text.index(word)) for word in ("one", "three")] == [1, 3]


@pytest.mark.parametrize(
    "content",
    ["".join(cells(ROWS)), by_columns(ROWS), "".join(random.Random(1).sample(cells(ROWS), 9))],
    ids=["by rows", "by columns", "shuffled"],
)
def test_a_table_keeps_its_rows_however_it_is_drawn(content):
    assert read(content) == TABLE


def test_wordy_cells_and_empty_cells_drawn_by_columns():
    rows = [
        ["Rent for the north office", "", "900.00"],
        ["Refund of the late fee", "35.00", "935.00"],
        ["paper and ink for printers", "12.00", ""],
    ]
    assert read(by_columns(rows, pitch=12)).splitlines() == [
        "Rent for the north office |  | 900.00",
        "Refund of the late fee | 35.00 | 935.00",
        "paper and ink for printers | 12.00",
    ]


@pytest.mark.parametrize("drop", [0, 12, 24], ids=["top", "middle", "bottom"])
def test_a_cell_that_wraps_stays_in_its_row(drop):
    wrapped = column(222, 680, ["Grade A2", "Steel with a hexago-", "nal head"])
    row = shown(72, 680 - drop, "Bolt") + wrapped + shown(372, 680 - drop, "12.50")
    content = "".join(cells(ROWS[:1])) + row + "".join(cells(ROWS[2:], 636))
    assert read(content).splitlines()[1] == "Bolt | Grade A2 Steel with a hexagonal head | 12.50"


@pytest.mark.parametrize(("count", "width", "offset"), [(2, 45, 0), (2, 45, 5), (3, 30, 0)])
def test_columns_of_prose_between_a_title_and_a_table(count, width, offset):
    lines = textwrap.wrap(PROSE, width)
    each, title = -(-len(lines) // count), "General terms of supply for all orders placed this year"
    body = "".join(
        column(72 + 5.2 * width * at, 680 - offset * at, lines[at * each :][:each])
        for at in range(count)
    )
    text = read(shown(130, 700, title, 14) + body + by_columns(ROWS, 570))
    assert flat(text) == flat(f"{title} {PROSE} {TABLE}")


def test_columns_of_prose_drawn_across():
    lines = textwrap.wrap(PROSE, 45)[:10]
    content = "".join(cells(zip(lines[:5], lines[5:], strict=True), pitch=12, width=240))
    assert flat(read(content)) == " ".join(lines)


def test_the_wide_spaces_of_justified_text_are_not_cells():
    content = ""
    for index, count in enumerate((7, 3, 6, 2)):
        step = 100 / (count - 1) if count > 2 else 60
        content += "".join(shown(172 - step * at, 700 - 12 * index, "ab") for at in range(count))
    assert read(content).splitlines() == [" ".join(["ab"] * count) for count in (7, 3, 6, 2)]


def test_a_sidebar_is_not_mixed_into_the_prose():
    sidebar = column(72, 700, ["Skills", "Python", "Welding", "French", "Driving"])
    text = read(sidebar + column(200, 700, textwrap.wrap(PROSE, 70)))
    assert flat(text) == f"Skills Python Welding French Driving {PROSE}"


@pytest.mark.parametrize(
    ("rotation", "turn"),
    [
        (90, "1 0 0 1 0 0"),
        (90, "0 1 -1 0 792 0"),
        (180, "-1 0 0 -1 612 792"),
        (0, "0 -1 1 0 -200 792"),
    ],
)
def test_rotated_pages(rotation, turn):
    assert read(f"{turn} cm {by_columns(ROWS)}", page=f"/Rotate {rotation}") == TABLE


def test_a_watermark_and_a_stamp_follow_the_text():
    marks = shown(100, 650, "DRAFT", 40, ".7 .7 -.7 .7") + shown(30, 650, "Copy 7", turn="0 1 -1 0")
    assert read(marks + by_columns(ROWS)) == f"{TABLE}\n\nCopy 7\n\nDRAFT"


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["an inter-", "national deal"], "an international deal"),
        (["a well-", "known name"], "a well-known name"),
        (["a co-op and a co-", "op"], "a co-op and a co-op"),
        (["order AB-", "1234 for Baden-", "Baden"], "order AB-1234 for Baden-Baden"),
        (["the state-of-the-", "art self-ref-", "erence"], "the state-of-the-art self-reference"),
        (["pre-", "and post-war"], "pre- and post-war"),
    ],
)
def test_hyphens_at_the_end_of_a_line(lines, text):
    assert flat(read(column(72, 700, lines))) == text


def test_ligatures_and_accents_that_are_drawn_apart():
    font = "/Encoding<</Differences[65/fi/ffl/dieresis]>>"
    assert read(shown(72, 700, "Anal baBe MCuller"), font=font) == "final baffle Müller"


def test_japanese_in_columns_and_hebrew_from_the_right():
    pairs = " ".join(f"<{65 + at:x}> <{ord(each):04x}>" for at, each in enumerate("東京大阪אבג"))
    letters = f"7 beginbfchar {pairs} endbfchar"
    font = {
        "font": "/ToUnicode 4 0 R",
        "objects": [f"<</Length {len(letters)}>>\nstream\n{letters}\nendstream"],
    }
    assert read(column(300, 700, "AB", 10) + column(285, 700, "CD", 10), **font) == "東京\n大阪"
    assert read(shown(300, 700, "GF") + shown(318, 700, "FE"), **font) == "אב בג"


def test_form_fields_comments_and_links():
    widget = "<</Type/Annot/Subtype/Widget/T({})/Rect[140 {} 300 {}]{}>>".format
    objects = [
        widget("name", 696, 711, "/FT/Tx/V<FEFF005A006F00EB>"),
        widget("member", 676, 691, "/FT/Btn/V/Yes/AS/Yes/AP<</N<</Yes 3 0 R/Off 3 0 R>>>>"),
        widget("size", 656, 671, "/FT/Ch/Ff 131072/V(2)/Opt[[(1)(Small)][(2)(Large)]]"),
        "<</Type/Annot/Subtype/Text/T(Legal)/Contents(Check this)/Rect[0 0 9 9]>>",
        "<</Type/Annot/Subtype/Link/A<</S/URI/URI(https://example.com)>>/Rect[0 0 9 9]>>",
    ]
    text = read(
        column(72, 700, ["Name", "Member", "Size"], 20),
        objects=objects,
        page="/Annots[4 0 R 5 0 R 6 0 R 7 0 R 8 0 R]",
        catalog="/AcroForm<</Fields[4 0 R 5 0 R 6 0 R]>>",
    )
    assert text == (
        "Name | Zoë\nMember | [x]\nSize | Large\n\n"
        "[Comment by Legal: Check this]\n[Link: https://example.com]"
    )


def test_scanned_pages_among_others_are_named(caplog):
    mixed = pdf(shown(72, 700, "Cover"), PICTURE, PICTURE, "", PICTURE)
    assert text_of("a.pdf", mixed, ocr="never").strip() == "Cover"
    assert "a scan or a picture: pages 2-3, 5. To have it recognised" in caplog.text


def test_a_file_that_opens_though_it_is_cut_short_says_so(caplog):
    whole = pdf(shown(72, 700, "one"), shown(72, 700, "two"))
    cut = whole[: whole.rindex(b"7 0 obj")].replace(b"1 0 obj", b"trailer<</Root 1 0 R>>\n1 0 obj")
    assert text_of("a.pdf", cut).strip() == "one"
    assert "cut short" in caplog.text
    assert "corrupt: page 2" in caplog.text


def test_a_scan_with_a_text_layer_is_read(caplog):
    text = read(f"{PICTURE} 3 Tr 1 .01 -.01 1 0 0 cm {column(72, 700, textwrap.wrap(PROSE, 90))}")
    assert (flat(text), caplog.text) == (PROSE, "")


BAD = {
    "is empty. Check": lambda: b"",
    "is empty: its pages are blank": lambda: pdf(""),
    "not a PDF at all": lambda: random.Random(0).randbytes(2000),
    "corrupt or cut short": lambda: HELLO[:150],
    "is encrypted.*password": lambda: (SAMPLES / "locked.pdf").read_bytes(),
    "is a scan.*leave out --ocr never": lambda: pdf(PICTURE, PICTURE),
    "is a scan": lambda: pdf(PICTURE + shown(72, 20, "Scanned with CamScanner")),
    "fonts do not say.*--ocr": lambda: pdf(
        shown(72, 700, "\x03\x04\x05\x06"), font="/Encoding<</Differences[3/g1/g2/g3/g4]>>"
    ),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_files(message):
    with pytest.raises(InputError, match=rf"a\.pdf.*{message}"):
        documents("a.pdf", BAD[message](), ocr="never")


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(InputError, match=r"pip install '\.\[pdf\]'"):
        documents("a.pdf", HELLO)


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda number: read(shown(72, 700, f"n{number}")), range(12)))
    assert texts == [f"n{number}" for number in range(12)]


def test_a_reader_that_was_killed_is_replaced():
    assert text_of("a.pdf", HELLO) == "Hello"
    (worker,) = [p for p in psutil.Process().children() if "io.errands" in " ".join(p.cmdline())]
    worker.kill()
    worker.wait()
    assert text_of("a.pdf", HELLO) == "Hello"


@pytest.fixture
def lower_limit(monkeypatch):
    """Sets a limit here and in a fresh reader process."""

    def lower(name, value):
        start = subprocess.Popen
        program = (
            f"from structgen.documents.io import limits; limits.{name} = {value};"
            "from structgen.documents.io.errands import serve; serve()"
        )
        monkeypatch.setattr(limits, name, value)
        monkeypatch.setattr(
            subprocess, "Popen", lambda _, **given: start([sys.executable, "-c", program], **given)
        )

    monkeypatch.setattr(child, "_children", workers := {})
    yield lower
    for worker in workers.values():
        worker.stop()


def test_a_page_that_unpacks_to_gigabytes_costs_one_document(lower_limit):
    lower_limit("MAX_PDF_MEMORY", 64 * limits.MIB)
    packer = zlib.compressobj(9)
    block = packer.compress(b" " * 2**24) + packer.flush(zlib.Z_FULL_FLUSH)
    bomb = (block + block[2:] * 200).decode("latin-1")
    with pytest.raises(InputError, match="too large: unpacked, it passes the limit of 64 MiB"):
        read(bomb, stream="/Filter/FlateDecode")
    assert text_of("a.pdf", HELLO) == "Hello"


def test_the_reader_stops_at_the_limit_of_time(lower_limit):
    lower_limit("MAX_PDF_SECONDS_A_PAGE", 0)
    with pytest.raises(InputError, match="too complex: reading it passes the limit of time"):
        read(column(72, 700, [PROSE] * 2000))
