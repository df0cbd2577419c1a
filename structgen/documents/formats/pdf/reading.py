"""A PDF becomes the text of its pages in reading order, and then that of the XML it carries."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import BinaryIO

from structgen.documents.document import Document
from structgen.documents.formats.layout.document import document_of
from structgen.documents.formats.layout.faults import pages_not_read, refuse_without_text
from structgen.documents.formats.layout.page import Page
from structgen.documents.formats.lines import with_parts
from structgen.documents.formats.pdf.contents import Contents
from structgen.documents.formats.scans.folder import store_folder
from structgen.documents.formats.scans.previews import drawer
from structgen.documents.io import child, limits
from structgen.documents.io.files import File, in_memory
from structgen.documents.options import ReadOptions
from structgen.errors import InputError
from structgen.extras import import_extra


def read_pdf(file: File, options: ReadOptions) -> Iterator[Document]:
    name = file.name
    if b"%PDF" not in file.binary().read(1024):
        raise InputError(f"{name} is corrupt, or not a PDF at all. Get a new copy, or rename it.")
    contents = _contents(file, options)
    pages, gaps = contents.pages, []
    if _is_cut_short(file.binary()):  # PDFium gives the lost pages as blank ones
        pages = [page if page.text or page.fault else Page("", "corrupt") for page in pages]
        gaps.append(f"{name} is cut short, so its end may be missing. Get a new copy.")
    to_recognise = contents.no_recogniser or "To have it recognised, leave out --ocr never."
    attachments = dict.fromkeys(contents.attachments)
    if not any(each.xml for each in attachments):
        refuse_without_text(pages, name, to_recognise)
    gaps += pages_not_read(pages, name, to_recognise)
    if others := [each.name for each in attachments if each.xml is None]:
        names = ", ".join(map(repr, others))[:200]
        gaps.append(
            f"{name} is read without its attachments: {names}. Save each as a file of its own."
        )
    document = document_of(pages, name, gaps, drawer(f"{__package__}.file:draw", file, options))
    for attached_name, xml in attachments:
        if xml is not None:
            document = _with_xml(document, attached_name, xml)
    if not document.text.strip():
        raise InputError(" ".join(document.not_read))
    yield document


def _contents(file: File, options: ReadOptions) -> Contents:
    """Only the child needs PDFium. It is imported here only to tell why that might have failed."""
    check = partial(import_extra, "pypdfium2", "pdf", f"Reading {file.name}", InputError)
    if find_spec("pypdfium2") is None:
        check()
    try:
        contents: Contents = child.call(
            f"{__package__}.file:read", file.binary(), file.name, options.ocr, store_folder()
        )
    except InputError:
        check()
        raise
    return contents


def _is_cut_short(content: BinaryIO) -> bool:
    content.seek(max(content.seek(0, os.SEEK_END) - limits.MIB, 0))
    tail = content.read()
    return tail.rfind(b"%%EOF") <= tail.rfind(b"endobj")


def _with_xml(document: Document, name: str, data: bytes) -> Document:
    from structgen.documents.formats.xml import read_xml

    lacks = f"{document.source} is read without"
    try:
        xml = next(read_xml(in_memory(name, data), ReadOptions(format="xml")))
    except InputError as error:
        cause = str(error).removesuffix(", or pass --input-format text.").rstrip(".")
        return replace(document, not_read=(*document.not_read, f"{lacks} an attachment: {cause}."))
    text = f"{document.text}\n\n[Attachment: {name}]\n{xml.text}"
    if len(text) > limits.MAX_TEXT_BYTES:
        raise limits.too_large(f"The text of {document.source}", limits.MAX_TEXT_BYTES)
    gaps = (f"{lacks} part of an attachment: {gap}" for gap in xml.not_read)
    return with_parts(replace(document, text=text, not_read=(*document.not_read, *gaps)), [xml])
