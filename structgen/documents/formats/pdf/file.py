"""A whole PDF in PDFium. This runs in the child process."""

from __future__ import annotations

import math
from contextlib import closing
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from structgen.documents.formats.layout.page import Page
from structgen.documents.formats.pdf.page import read_page
from structgen.documents.formats.scans.previews import PREVIEW_PIXELS, as_jpeg
from structgen.documents.io import limits
from structgen.documents.io.errands import Errand
from structgen.errors import InputError


def read(errand: Errand) -> tuple[list[Page], list[str]]:
    """The pages, and the names of the files attached."""
    name = errand.name
    with closing(_open(errand)) as document:
        if len(document) > limits.MAX_PDF_PAGES:
            raise limits.too_many(name, limits.MAX_PDF_PAGES, "pages")
        pages, size = [], 0
        for index in range(len(document)):
            errand.next_page()
            try:
                with closing(document[index]) as page:
                    pages.append(read_page(page, document.formenv))
            except pdfium.PdfiumError:
                pages.append(Page("", "corrupt"))
            if (size := size + len(pages[-1].text)) > limits.MAX_TEXT_BYTES:
                raise limits.too_large(f"The text of {name}", limits.MAX_TEXT_BYTES)
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL and len(pages) == 1:
            raise InputError(
                f"{name} is an XFA form, whose content only Adobe Reader shows. Print it to a new "
                "PDF from there."
            )
        count = document.count_attachments()
        return pages, [document.get_attachment(index).get_name() for index in range(count)]


def draw(errand: Errand, number: int) -> bytes:
    with closing(_open(errand)) as document, closing(document[number - 1]) as page:
        scale = math.sqrt(PREVIEW_PIXELS / math.prod(page.get_size()))
        return as_jpeg(page.render(scale).to_pil())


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
