"""A picture file becomes a document, with a page for each one that it holds."""

from __future__ import annotations

from collections.abc import Iterator

from structgen.documents.document import Document
from structgen.documents.formats.layout.document import document_of
from structgen.documents.formats.layout.faults import (
    IF_WRITTEN,
    pages_not_read,
    refuse_without_text,
)
from structgen.documents.formats.scans.folder import store_folder
from structgen.documents.formats.scans.previews import drawer
from structgen.documents.io import child
from structgen.documents.io.files import File
from structgen.documents.options import ReadOptions
from structgen.errors import InputError
from structgen.extras import import_extra


class NoText(InputError):
    """The picture is sound, and shows no words."""


def read_image(file: File, options: ReadOptions, fewest_pixels: int = 0) -> Iterator[Document]:
    name = file.name
    if options.ocr == "never":
        raise InputError(f"{name} is a picture, which only OCR can read. Leave out --ocr never.")
    import_extra("PIL", "ocr", f"Reading {name}", InputError)
    pages = child.call(
        f"{__package__}.pictures:read", file.binary(), name, store_folder(), fewest_pixels
    )
    if not any(page.text or page.fault not in (None, "wordless") for page in pages):
        raise NoText(f"{name} is a picture in which no text was found. {IF_WRITTEN}")
    refuse_without_text(pages, name)
    gaps = list(pages_not_read(pages, name))
    yield document_of(pages, name, gaps, drawer(f"{__package__}.pictures:draw", file, options))
