import io
import logging
import os
import struct
import subprocess
import sys
import zlib
from email.message import EmailMessage
from pathlib import Path

import numpy as np
import psutil
import pypdfium2 as pdfium
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFont, ImageOps

import structgen
from structgen.documents.formats.scans.legibility import judge
from structgen.documents.formats.scans.words import Word
from structgen.documents.io import child
from structgen.errors import InputError, OptionError
from tests.support.documents import documents, pdf, shown, text_of
from tests.support.scans import BILL, bill, bound, saved, saying, scan_of, small_pdf

TOTAL = "Total 12.50"


def places(document, word):
    start = document.text.index(word)
    (page,) = document.printed_in(start, start + len(word))
    ((box, _),) = page.words_in(document.text, start, start + len(word))
    return box.left, box.top, box.right, box.bottom


def test_a_scan_reads_as_the_page_that_it_was_printed_from():
    (original,), (scan,) = documents("a.pdf", bill()), documents("a.png", saved(scan_of(bill())))
    assert scan.text == original.text == BILL
    assert [table.rows for table in scan.tables] == [table.rows for table in original.tables] != []
    assert (scan.pages, scan.not_read) == ((0,), ())
    for word in ("Invoice", "4711", "grey", "0.75"):
        assert places(scan, word) == pytest.approx(places(original, word), abs=0.02)


@pytest.mark.parametrize(
    ("degrees", "turn"), [(90, 1), (180, 2), (270, 3), (2, 0), (-7, 0), (93, 1)]
)
def test_a_turned_page_is_read_and_its_boxes_stay_where_the_words_are(degrees, turn):
    page = scan_of(bill())
    (upright,) = documents("a.png", saved(page))
    left, top, right, bottom = places(upright, "12.50")
    mark = Image.new("L", page.size)
    corners = left * page.width, top * page.height, right * page.width, bottom * page.height
    ImageDraw.Draw(mark).rectangle(corners, 255)
    page = page.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    expected = np.array(mark.rotate(degrees, expand=True).getbbox()) / (page.size * 2)

    (turned,) = documents("a.png", saved(page))
    assert (turned.text, turned.printed[0].turn) == (BILL, turn)
    assert places(turned, "12.50") == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
@pytest.mark.parametrize("tag", [5, 6])
def test_the_orientation_tag_is_honoured(format, tag):
    stored = saying(TOTAL).transpose({5: Image.TRANSPOSE, 6: Image.ROTATE_90}[tag])
    (exif := Image.Exif())[ExifTags.Base.Orientation] = tag
    (photo,) = documents("photo", saved(stored, format, exif=exif), with_pictures=True)
    assert (photo.text, photo.printed[0].turn) == (TOTAL, 0)
    assert Image.open(io.BytesIO(photo.printed[0].picture())).size == saying(TOTAL).size


def _on_nothing(picture):
    """Black throughout, so that only its transparency shows the letters."""
    black = Image.new("L", picture.size)
    return Image.merge("LA", [black, ImageOps.invert(picture.convert("L"))])


KINDS = {
    "transparent.png": lambda page: saved(_on_nothing(page)),
    "palette.gif": lambda page: saved(page, "GIF"),
    "deep.tif": lambda page: saved(
        Image.fromarray(np.asarray(page.convert("L")).astype("uint16") * 200 + 9000), "TIFF"
    ),
    "print.JPG": lambda page: saved(page.convert("CMYK"), "JPEG"),
    "dark.webp": lambda page: saved(ImageOps.invert(page), "WEBP"),
    "plain.bmp": lambda page: saved(page, "BMP"),
    "misnamed.pdf": lambda page: saved(page, "JPEG"),
}


@pytest.mark.parametrize("name", KINDS)
def test_kinds_of_picture(name):
    assert text_of(name, KINDS[name](saying(TOTAL))) == TOTAL


def test_a_fax_has_its_lines_stretched_back():
    page = scan_of(small_pdf(shown(72, 700, TOTAL, 14)), 3)
    fax = page.resize((page.width, page.height // 2)).convert("1", dither=Image.Dither.NONE)
    data = saved(fax, "TIFF", dpi=(204, 102), compression="group4")
    (document,) = documents("a.tif", data, with_pictures=True)
    assert document.text == TOTAL
    assert Image.open(io.BytesIO(document.printed[0].picture())).size == page.size


def _tiff(*texts):
    first, *rest = map(saying, texts)
    return saved(first, "TIFF", save_all=True, append_images=rest)


def test_each_page_of_a_tiff_is_read():
    (document,) = documents("a.tiff", _tiff("First page", "", "Third page"))
    assert document.text == "First page\n\n\n\nThird page"
    assert document.page_at(document.text.index("Third")) == 3


def test_a_tiff_that_is_cut_short_gives_what_it_has():
    whole = _tiff("First page", "Second page")
    (document,) = documents("a.tiff", whole[: len(whole) * 3 // 4])
    assert document.text.strip() == "First page"
    assert "corrupt: page 2" in document.not_read[0]


def test_only_the_scanned_pages_of_a_pdf_are_recognised():
    (document,) = documents(
        "a.pdf", bound(pdf(shown(72, 700, "Cover")), saved(saying(TOTAL), "PDF"))
    )
    assert (document.text, document.not_read) == (f"Cover\n\n{TOTAL}", ())
    assert [page.is_recognised for page in document.printed] == [False, True]


def _over_a_scan(content, picture, **parts):
    """A page that draws `picture`, and then `content`."""
    pixels = zlib.compress(picture.convert("L").tobytes()).hex()
    size = f"/W {picture.width} /H {picture.height}"
    image = f"q 350 0 0 120 50 620 cm BI {size} /CS /G /BPC 8 /F [/AHx /Fl] ID {pixels}> EI Q\n"
    return small_pdf(image + content, **parts)


def test_a_stamp_in_the_margin_does_not_hide_a_scan_and_is_read_once():
    stamp = "Case 1:26-cv-00471-ABC Document 12-3 Filed 03/05/26 Page 1 of 1 PageID 0O1l"
    assert text_of("a.pdf", _over_a_scan(shown(60, 732, stamp, 7), saying(TOTAL))).split() == [
        *stamp.split(),
        *TOTAL.split(),
    ]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_boxes_are_on_the_page_as_it_is_shown(rotation):
    turned = f"/Rotate {rotation}"
    written = small_pdf(shown(72, 700, "Hello", 14), page=turned)
    page = scan_of(written)
    expected = np.array(ImageOps.invert(page).getbbox()) / (page.size * 2)
    for data in (written, _over_a_scan("", saying("Hello"), page=turned)):
        (document,) = documents("a.pdf", data)
        assert places(document, "Hello") == pytest.approx(expected, abs=0.04)
        assert document.printed[0].turn == -rotation // 90 % 4


def test_a_wrong_text_layer_is_replaced_on_request():
    rubbish = "T0ta1 l2,S0 " * 8
    data = _over_a_scan("3 Tr " + shown(90, 700, rubbish, 6), saying(TOTAL))
    assert text_of("a.pdf", data) == rubbish.strip()
    assert text_of("a.pdf", data, ocr="always") == TOTAL


def test_a_font_that_does_not_name_its_letters_is_recognised():
    codes = "<0000> <FFFF> endcodespacerange 1 beginbfrange <20> <7E> <E020> endbfrange"
    table = f"1 begincodespacerange {codes}"
    data = small_pdf(
        shown(72, 700, TOTAL, 14),
        font="/Encoding/WinAnsiEncoding/ToUnicode 4 0 R",
        objects=[f"<</Length {len(table)}>>\nstream\n{table}\nendstream"],
    )
    assert text_of("a.pdf", data) == TOTAL
    with pytest.raises(InputError, match="fonts do not say"):
        documents("a.pdf", data, ocr="never")


def _mail(*attachments):
    (message := EmailMessage()).set_content("See below.")
    for name, data, options in attachments:
        message.add_attachment(data, *options.pop("kind"), filename=name, **options)
    return bytes(message)


def test_scans_attached_to_a_mail_keep_their_boxes():
    data = _mail(
        ("one.jpg", saved(saying("First page"), "JPEG"), {"kind": ("image", "jpeg")}),
        ("two.pdf", saved(saying(TOTAL), "PDF"), {"kind": ("application", "pdf")}),
    )
    (mail,) = documents("a.eml", data)
    assert mail.text.endswith(
        f"[Attachment: one.jpg]\nFirst page\n\n[Attachment: two.pdf]\n{TOTAL}"
    )
    assert [page.attachment for page in mail.printed] == ["one.jpg", "two.pdf"]
    (alone,) = documents("two.pdf", saved(saying(TOTAL), "PDF"))
    assert places(mail, "12.50") == pytest.approx(places(alone, "12.50"), abs=0.01)
    (unread,) = documents("a.eml", data, ocr="never")
    assert len(unread.not_read) == 2


def test_a_pasted_picture_is_read_but_not_a_logo():
    def inline(name, picture):
        return (
            name,
            saved(picture),
            {"kind": ("image", "png"), "disposition": "inline", "cid": name},
        )

    pictures = (
        inline("logo", saying("Timber").crop((0, 30, 200, 80))),
        inline("shot", scan_of(bill())),
    )
    (mail,) = documents("a.eml", _mail(*pictures))
    assert mail.text.endswith(f"[Picture, not read: logo]\n\n[Attachment: shot]\n{BILL}")
    assert mail.not_read == ()


def _png_header(width, height):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(b"\0"))


BAD = {
    "too large: it has 60,000 by 50,000 pixels.*80,000,000": lambda: _png_header(60_000, 50_000),
    "is corrupt: its pages": lambda: saved(saying(TOTAL))[:600],
    "not a picture at all": lambda: b"Just some words.",
    "no text was found": lambda: saved(Image.new("RGB", (300, 200), "white")),
    "in which no text": lambda: saved(Image.new("RGB", (1, 1))),
    "picture in which": lambda: saved(Image.new("L", (60_000, 2))),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_pictures(message):
    with pytest.raises(InputError, match=rf"a\.png.*{message}"):
        documents("a.png", BAD[message]())


def test_the_option_is_checked_and_named_as_the_caller_writes_it(tmp_path):
    (path := tmp_path / "a.png").write_bytes(saved(saying(TOTAL)))
    with pytest.raises(OptionError, match="`ocr` is 'yes'; use one of auto, always, never"):
        structgen.read(path, ocr="yes")
    with pytest.raises(InputError, match='Leave out `ocr="never"`'):
        structgen.read(path, ocr="never")


@pytest.fixture
def lose_recogniser(monkeypatch):
    """From the call on, a fresh child process cannot import it."""

    def lose():
        start = subprocess.Popen
        program = (
            "import sys; sys.modules['rapidocr'] = None;"
            "from structgen.documents.io.errands import serve; serve()"
        )
        monkeypatch.setattr(child, "_children", children)
        monkeypatch.setattr(
            subprocess, "Popen", lambda _, **given: start([sys.executable, "-c", program], **given)
        )

    children = {}
    yield lose
    for each in children.values():
        each.stop()


def test_without_the_extra_its_install_command_is_given(lose_recogniser):
    lose_recogniser()
    command, scan = r"pip install '\.\[ocr\]'", saved(saying("Never seen"), "PDF")
    for name, data in (("a.pdf", scan), ("a.png", saved(saying("Never seen")))):
        with pytest.raises(InputError, match=rf"{name}.*{command}"):
            documents(name, data)
    (mixed,) = documents("a.pdf", bound(pdf(shown(72, 700, "Cover")), scan))
    assert mixed.text.strip() == "Cover"
    assert "page 2. Recognising text needs rapidocr" in mixed.not_read[0]


def test_a_page_is_recognised_once_and_kept_for_its_owner(lose_recogniser, tmp_path, monkeypatch):
    monkeypatch.setenv("STRUCTGEN_CACHE", str(tmp_path))
    files = {"a.pdf": saved(scan_of(bill()), "PDF"), "a.tif": _tiff("First page", "Second page")}
    first = [documents(name, data)[0] for name, data in files.items()]
    lose_recogniser()
    again = [documents(f"moved {name}", data)[0] for name, data in files.items()]
    assert [(d.text, d.printed) for d in again] == [(d.text, d.printed) for d in first]
    assert [path.stat().st_mode & 0o077 for path in tmp_path.rglob("*.gz")] == [0, 0, 0]


def test_a_damaged_store_is_made_anew(tmp_path, monkeypatch):
    monkeypatch.setenv("STRUCTGEN_CACHE", str(tmp_path))
    text_of("a.png", data := saved(saying(TOTAL)))
    (kept,) = tmp_path.rglob("*.gz")
    kept.write_bytes(torn := kept.read_bytes()[:20])
    assert text_of("a.png", data) == TOTAL
    assert kept.read_bytes() != torn


def test_a_store_that_cannot_be_written_gives_one_warning(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("STRUCTGEN_CACHE", str(tmp_path / "file"))
    assert [text_of("a.png", saved(saying(TOTAL))) for _ in range(2)] == [TOTAL, TOTAL]
    assert [record.levelno for record in caplog.records] == [logging.WARNING]
    assert "Set STRUCTGEN_CACHE" in caplog.text


def test_the_store_can_be_turned_off(tmp_path, monkeypatch, lose_recogniser):
    monkeypatch.setenv("STRUCTGEN_CACHE", "off")
    data = saved(saying("Not to be kept"))
    assert text_of("a.png", data) == "Not to be kept"
    lose_recogniser()
    with pytest.raises(InputError, match="needs rapidocr"):
        documents("a.png", data)


def test_the_runtime_is_told_not_to_report_to_its_makers(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setattr(child, "_children", children := {})
    text_of("a.pdf", bill())
    youngest = max(psutil.Process().children(), key=lambda each: (each.create_time(), each.pid))
    assert youngest.environ()["ORT_DISABLE_TELEMETRY"] == "1"
    children[os.getpid()].stop()


def _in_dejavu(*lines):
    (path,) = Path("/usr/share/fonts").rglob("DejaVuSans.ttf")
    page = Image.new("RGB", (900, 60 + 50 * len(lines)), "white")
    font = ImageFont.truetype(path, 28)
    ImageDraw.Draw(page).text((30, 30), "\n".join(lines), "black", font, spacing=22)
    return saved(page)


@pytest.mark.heavy
@pytest.mark.parametrize(
    "lines",
    [
        ["Договор аренды от 5 мая 2026 года", "Арендатор платит 1 400 рублей в месяц."],
        ["ТОВАРНЫЙ ЧЕК 5", "ОРЕХ 120.00", "ЧАЙ ЗЕЛЁНЫЙ 80.00", "ВСЕГО 200.00", "СПАСИБО"],
        ["Συμβόλαιο μίσθωσης της 5 Μαΐου 2026", "Το ενοίκιο είναι 1.400 ευρώ το μήνα."],
        ["عقد إيجار بتاريخ 5 مايو 2026", "يدفع المستأجر 1400 درهم كل شهر"],
        ["Hợp đồng thuê nhà được ký kết tại Hà Nội", "Người thuê phải trả tiền mỗi tháng một lần."],
    ],
)
def test_a_page_in_another_script_is_reported(lines):
    with pytest.raises(InputError, match=r"in a script that cannot be read\. OCR reads Latin"):
        documents("a.png", _in_dejavu(*lines))


@pytest.mark.heavy
def test_a_line_in_another_script_is_marked_among_the_others():
    lines = ["Die Miete beträgt 1.400 € im Monat.", "Шишкин Пётр Юрьевич", "Zakład Usług, Łódź"]
    (document,) = documents("a.png", _in_dejavu(*lines))
    assert document.text.splitlines() == [lines[0], "[illegible]", lines[2]]
    assert "is illegible, or in a script that cannot be read: page 1" in document.not_read[0]


@pytest.mark.heavy
def test_a_page_whose_lines_are_each_in_two_scripts_keeps_its_latin():
    page = _in_dejavu("Date of issue Дата выдачи 05.03.2026", "Total due Общий долг 1,050.00")
    (document,) = documents("a.png", page)
    assert document.text == "Date of issue [illegible] 05.03.2026\nTotal due [illegible] 1,050.00"
    assert document.not_read


INVOICE = b"<Invoice><ID>4711</ID><Total currencyID='EUR'>12.50</Total></Invoice>"


def _carrying(data, **files):
    document = pdfium.PdfDocument(data)
    for name, content in files.items():
        document.new_attachment(name.replace("_", ".")).set_data(content)
    document.save(file := io.BytesIO())
    return file.getvalue()


def test_xml_that_a_pdf_carries_follows_its_pages():
    data = _carrying(bill(), invoice_xml=INVOICE, terms_docx=b"PK", broken_xml=b"<a><b></a>")
    (document,) = documents("a.pdf", data)
    assert document.text == f"{BILL}\n\n[Attachment: invoice.xml]\n{text_of('a.xml', INVOICE)}"
    other, broken = document.not_read
    assert "without its attachments: 'terms.docx'" in other
    assert "without an attachment: broken.xml" in broken


def test_a_blank_pdf_that_carries_an_invoice_is_read():
    assert "ID: 4711" in text_of("a.pdf", _carrying(pdf(""), invoice_xml=INVOICE))


def test_a_file_pinned_to_a_page_is_not_passed_over():
    objects = [
        "<</Subtype/FileAttachment/Rect[0 0 9 9]/FS<</Type/Filespec/F(b.xlsx)/EF<</F 5 0 R>>>>>>",
        "<</Length 2>>\nstream\nPK\nendstream",
    ]
    (document,) = documents(
        "a.pdf", pdf(shown(72, 700, "Hi"), objects=objects, page="/Annots[4 0 R]")
    )
    assert "without its attachments: 'b.xlsx'" in document.not_read[0]


def test_a_doubtful_letter_on_its_own_is_kept_but_a_doubtful_word_is_not():
    sure = [Word(text, 0, 9, 0.99) for text in ("Delivered", "with", "many", "thanks")]
    kept, _ = judge([sure, [Word("p", 0, 9, 0.4)], [Word("xqz", 0, 9, 0.01)]])
    assert [[word.text for word in line] for line in kept[1:]] == [["p"], ["[illegible]"]]
