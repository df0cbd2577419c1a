"""A whole PDF in PDFium. This runs in the child process."""

from __future__ import annotations

import math
from contextlib import closing
from functools import partial
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from structgen.documents.formats.layout.page import Page
from structgen.documents.formats.pdf.contents import Contents
from structgen.documents.formats.pdf.drawings import drawings_of
from structgen.documents.formats.pdf.embedded import attached_to_document, attached_to_page
from structgen.documents.formats.pdf.page import read_page
from structgen.documents.formats.scans.recognition import Recognition
from structgen.documents.formats.scans.sizes import most_pixels
from structgen.documents.io import limits
from structgen.documents.io.errands import Errand
from structgen.errors import InputError
from structgen.extras import import_extra

_FEWEST_PIXELS_READ = 2_000_000


def read(errand: Errand, ocr: str, store: str | None) -> Contents:
    name, contents, size = errand.name, Contents(), 0

    def recognise(index: int) -> Recognition | None:
        if ocr == "never":
            return None
        from structgen.documents.formats.scans.store import MissingRecogniser, recognised

        try:
            return recognised(errand, index + 1, partial(_to_recognise, errand, index), store)
        except MissingRecogniser as error:
            if ocr == "always":
                raise InputError(f"{name} cannot be read with --ocr always. {error}") from None
            contents.no_recogniser = str(error)
            return None

    with closing(_open(errand)) as document:
        if len(document) > limits.MAX_PDF_PAGES:
            raise limits.too_many(name, limits.MAX_PDF_PAGES, "pages")
        contents.attachments += attached_to_document(document)
        for index in range(len(document)):
            errand.next_page()
            try:
                with closing(document[index]) as page:
                    scan = partial(recognise, index)
                    read = read_page(page, document.formenv, scan, trusts_layer=ocr != "always")
                    contents.attachments += attached_to_page(page)
            except pdfium.PdfiumError:
                read = Page("", "corrupt")
            contents.pages.append(read)
            if (size := size + len(read.text)) > limits.MAX_TEXT_BYTES:
                raise limits.too_large(f"The text of {name}", limits.MAX_TEXT_BYTES)
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL and len(document) == 1:
            raise InputError(
                f"{name} is an XFA form, whose content only Adobe Reader shows. Print it to a new "
                "PDF from there."
            )
    return contents


def draw(errand: Errand, number: int) -> bytes:
    from structgen.documents.formats.scans.previews import PREVIEW_PIXELS, as_jpeg

    import_extra("PIL", "pdf", f"Drawing a page of {errand.name}", InputError)
    with closing(_open(errand)) as document, closing(document[number - 1]) as page:
        return as_jpeg(_drawn(page, PREVIEW_PIXELS))


def _to_recognise(errand: Errand, index: int) -> Any:
    """The file is opened anew, so that whatever PDFium keeps of a page is freed with it."""
    with closing(_open(errand)) as document, closing(document[index]) as page:
        # No finer than its finest picture: more pixels would add time, and no detail.
        pixels = math.prod(page.get_size()) * drawings_of(page).finest_density
        return _drawn(page, limits.PIXELS_READ, max(pixels, _FEWEST_PIXELS_READ))


def _drawn(page: Any, pixels_a_page: int, enough: float = math.inf) -> Any:
    width, height = page.get_size()
    pixels = min(most_pixels(width, height, pixels_a_page), enough)
    return page.render(math.sqrt(pixels / (width * height))).to_pil().convert("RGB")


def _open(errand: Errand) -> Any:
    try:
        document = pdfium.PdfDocument(errand.content)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError(
                f"{errand.name} is encrypted. Save a copy without the password, as in "
                "`qpdf --password=... --decrypt in.pdf out.pdf`."
            ) from None
        raise InputError(f"{errand.name} is corrupt or cut short. Get a new copy.") from None
    document.init_forms()
    return document
