"""Scans of small PDFs, so that a test knows what each says and where."""

import io

import pypdfium2 as pdfium

from tests.support.documents import pdf, shown

ROWS = [["Item", "Colour", "Price"], ["Hex bolt", "dark grey", "12.50"], ["Nut", "red", "0.75"]]
BILL = "Invoice 4711 from Northern Timber\n\n" + "\n".join(map(" | ".join, ROWS))
_SMALL = "/CropBox[50 620 400 740]"  # a part of the page, which is quicker to recognise


def small_pdf(*pages, **parts):
    return pdf(*pages, page=_SMALL + parts.pop("page", ""), **parts)


def bill():
    cells = (
        shown(72 + 110 * at, 680 - 16 * index, text, 11)
        for index, row in enumerate(ROWS)
        for at, text in enumerate(row)
    )
    return small_pdf(shown(72, 715, "Invoice 4711 from Northern Timber", 11) + "".join(cells))


def scan_of(data, scale=2.5):
    """The first page's picture."""
    with pdfium.PdfDocument(data) as document:
        return document[0].render(scale).to_pil().convert("RGB")


def saying(text):
    return scan_of(small_pdf(shown(72, 700, text, 14)), 1.5)


def saved(picture, format="PNG", **options):
    picture.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def bound(*files):
    """One PDF with the pages of several."""
    whole = pdfium.PdfDocument.new()
    for data in files:
        whole.import_pages(pdfium.PdfDocument(data))
    whole.save(file := io.BytesIO())
    return file.getvalue()
