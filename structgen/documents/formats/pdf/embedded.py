"""The files that a PDF carries, as a whole or pinned to a page."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from structgen.documents.formats.lines import visible
from structgen.documents.formats.pdf.contents import Attachment


def attached_to_document(document: Any) -> Iterator[Attachment]:
    for index in range(document.count_attachments()):
        yield _attachment(document.get_attachment(index))


def attached_to_page(page: Any) -> Iterator[Attachment]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            if file := raw.FPDFAnnot_GetFileAttachment(annotation):
                yield _attachment(pdfium.PdfAttachment(file, page.pdf))
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _attachment(file: Any) -> Attachment:
    name = " ".join(visible(file.get_name()).split())
    if name.lower().endswith(".xml"):
        with suppress(pdfium.PdfiumError):  # it is then named as not read
            return Attachment(name, bytes(file.get_data()))
    return Attachment(name, None)
